"""The rules that a new model's tokenizer gets.

They go into tokenizer.json itself, so that every program that loads the bundle applies them.
"""

import json
import unicodedata
from typing import Any

from piicrf.text.tokens import LINE_BREAK_TOKEN, UNSPACED

LINE_MARK = LINE_BREAK_TOKEN.strip()
WORD_START = "▁"  # how a Unigram tokenizer writes the space before a word

_DASHES = "\u2010\u2011\u2012\u2013\u2014\u2015\u2212\ufe58\ufe63"
_REPLACEMENTS = {
    **{chr(code): chr(code - 0xFEE0) for code in range(0xFF01, 0xFF5F)},  # full-width ASCII
    **{chr(zero + digit): str(digit) for zero in (0x0660, 0x06F0, 0x0966) for digit in range(10)},
    **dict.fromkeys(_DASHES, "-"),
    **dict.fromkeys("\u2018\u2019\u02bc", "'"),
    # Tokenizers drop white space, and a model that cannot see a line's end runs its spans across lines.
    **dict.fromkeys("\n\v\f\x85\u2028\u2029", LINE_BREAK_TOKEN),
}
# A Unigram vocabulary is learned on NFKC text. These are the common characters that it therefore lacks.
_COMPATIBLE = "ª²³µº…№™℃\u0e33\u095b\u095c\u095d\u095e\ufb01\ufb02"
# A word that touches one of these, as in JSON or CSV, should get the pieces that it has after a space.
_OPENERS = '"([<>,;|=*«„“'

# WordPiece turns a whole word into one [UNK] if an emoji touches it, or if it has over 100 characters.
_EMOJI = r"[\x{2190}-\x{2BFF}\x{FE00}-\x{FE0F}\x{1F000}-\x{1FAFF}]"
_LONGEST_WORD = r".{1,100}"
# Punctuation and symbols, but for WORD_START.
_MARK = (
    r"[\x{21}-\x{2F}\x{3A}-\x{40}\x{5B}-\x{60}\x{7B}-\x{7E}\x{A1}-\x{BF}\x{D7}\x{F7}\x{60C}\x{61B}\x{61F}\x{6D4}"
    r"\x{964}\x{965}\x{2010}-\x{2580}\x{2582}-\x{2BFF}\x{3001}-\x{3004}\x{3008}-\x{303F}\x{30FB}\x{FE00}-\x{FE6F}"
    r"\x{1F000}-\x{1FAFF}]"
)
_UNSPACED = "[" + "".join(rf"\x{{{first:X}}}-\x{{{last:X}}}" for first, last in UNSPACED) + "]+"


def with_our_rules(tokenizer_json: str) -> str:
    """Stop a tokenizer from cutting or padding. BERT and Unigram ones also get to see line breaks and look-alikes."""
    spec: dict[str, Any] = json.loads(tokenizer_json) | {"truncation": None, "padding": None}
    stages = [(spec.get(stage) or {}).get("type") for stage in ("normalizer", "pre_tokenizer")]
    if stages == ["BertNormalizer", "BertPreTokenizer"]:
        splits = [spec["pre_tokenizer"], *map(_split, (_EMOJI, _LONGEST_WORD))]
        spec |= _stages(_REPLACEMENTS, spec["normalizer"], splits)
    elif spec["model"]["type"] == "Unigram":
        spec |= _unigram_stages()
        # Short decimals read back as the same number in every JSON parser, so ties fall the same way.
        spec["model"]["vocab"] = [[piece, round(score, 4)] for piece, score in spec["model"]["vocab"]]
    return json.dumps(spec, ensure_ascii=False)


def _unigram_stages() -> dict[str, Any]:
    """SentencePiece cuts words only at spaces, so a value could not be parted from the comma or the kana beside it."""
    compatible = {character: unicodedata.normalize("NFKC", character) for character in _COMPATIBLE}
    spaced = {mark: f"{mark} " for mark in _OPENERS}
    cleaner = {
        "type": "BertNormalizer",
        "clean_text": True,
        "handle_chinese_chars": False,
        "strip_accents": False,
        "lowercase": False,
    }
    splits = [
        {"type": "WhitespaceSplit"},
        {"type": "Metaspace", "replacement": WORD_START, "prepend_scheme": "always", "split": False},
        *map(_split, (f"{WORD_START}?{_MARK}", f"{WORD_START}?{_UNSPACED}", _LONGEST_WORD)),
    ]
    return _stages(_REPLACEMENTS | compatible | spaced | {WORD_START: "_"}, cleaner, splits)


def _stages(replacements: dict[str, str], normalizer: dict[str, Any], splits: list[Any]) -> dict[str, Any]:
    rules = [{"type": "Replace", "pattern": {"String": old}, "content": new} for old, new in replacements.items()]
    return {
        "normalizer": {"type": "Sequence", "normalizers": [*rules, normalizer]},
        "pre_tokenizer": {"type": "Sequence", "pretokenizers": splits},
    }


def _split(pattern: str) -> dict[str, Any]:
    return {"type": "Split", "pattern": {"Regex": pattern}, "behavior": "Isolated", "invert": False}
