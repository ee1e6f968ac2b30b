"""What differs between writing systems: where a word ends, how sentences join, and how long a text is."""

import re
import unicodedata

# Languages that write foreign names in a script of their own.
OWN_SCRIPT = ("ru", "zh", "ja", "ko", "ar", "hi")
SENTENCE_ENDS = ".?!。？！؟।"

_HAN = "\u3005\u3007\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003ffff"
_KANA = "\u3040-\u30ff\uff66-\uff9f"
_HANGUL = "\u1100-\u11ff\u3130-\u318f\uac00-\ud7af"
_THAI = "\u0e00-\u0e7f"
# Each of these characters counts as a word, since no space sets a name apart from its neighbours or its particle.
_LONE = re.compile(f"[{_HAN}{_KANA}{_HANGUL}{_THAI}]")
_LATIN = "a-zß-öø-ÿā-ž"
_WORD_PIECE = re.compile(
    f"[A-Z{_LATIN}][{_LATIN}]{{0,6}}|[A-Z]{{2}}|\\d{{1,2}}|[\u0400-\u04ff]{{1,6}}|[\u0620-\u065f]{{1,4}}|"
    f"[\u0900-\u0963]{{1,5}}|[{_KANA}{_THAI}]{{1,3}}|[{_HANGUL}]{{1,2}}|[{_HAN}]{{1,2}}|\\n+|\\S"
)
# Japanese writes foreign names in katakana. Chinese and Korean ones are long, or use characters kept for their sound.
_FOREIGN_NAME = {
    "ja": re.compile("[\u30a1-\u30fa]"),
    "zh": re.compile(
        "...|.[斯尔爾克特森逊顿曼夫尼诺姆茨拉奥翰丝莎洛里卡普朗勒雷]|[玛瑪乔喬彼保汤安亨威][丽麗治得罗姆娜利廉]"
    ),
    "ko": re.compile("..."),
}


def continues_word(character: str) -> bool:
    return (character.isalnum() or unicodedata.category(character) in ("Mn", "Mc")) and not _LONE.match(character)


def word_pieces(text: str) -> int:
    """Roughly how many tokens an encoder needs, if its vocabulary knows the language."""
    return len(_WORD_PIECE.findall(text))


def sentence_gap(text: str) -> str:
    """What separates this sentence from the next on one line."""
    return "" if text.endswith(("。", "？", "！")) else " "


def fits_origin(language: str, name: str, *, foreign: bool) -> bool:
    """False for a local name where a transliterated one is wanted, and the reverse, if the two can be told apart."""
    return language not in _FOREIGN_NAME or bool(_FOREIGN_NAME[language].search(name)) == foreign
