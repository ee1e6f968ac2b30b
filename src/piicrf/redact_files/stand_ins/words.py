"""Stand-ins made of words: names, places and companies, from Faker, in the original's script."""

import re
import threading
import unicodedata
from collections import defaultdict
from functools import cache
from importlib import import_module
from random import Random
from string import ascii_lowercase
from typing import Any

from faker import Faker

from piicrf.text.words import fold

# By the first word of a letter's Unicode name. Places and companies come from the first locale.
_LOCALES = {
    "LATIN": "en_US en en_GB en_IE en_IN de_DE es_ES fr_BE fr_FR it_IT nl_NL pt_BR sv_SE",
    "CYRILLIC": "ru_RU",
    "GREEK": "el_GR",
    "ARMENIAN": "hy_AM",
    "GEORGIAN": "ka_GE",
    "HEBREW": "he_IL",
    "ARABIC": "fa_IR ar_AA",
    "DEVANAGARI": "hi_IN ne_NP",
    "BENGALI": "bn_BD",
    "TAMIL": "ta_IN",
    "THAI": "th_TH",
    "HANGUL": "ko_KR",
    "CJK": "zh_CN",
    "HIRAGANA": "ja_JP",
    "KATAKANA": "ja_JP",
}
_KANA = ("HIRAGANA", "KATAKANA")
_TO_HIRAGANA = {code: code - 0x60 for code in range(ord("ァ"), ord("ヶ") + 1)}
_LISTS = ("first_{}names_female", "first_{}names_male", "last_{}names", "last_{}names_female")
_SMALLEST_POOL = 20
# Faker's method for each type, and the one for an abbreviation.
PLACES = {
    "CITY": ("city", "state_abbr"),
    "STATE": ("administrative_unit", "state_abbr"),
    "COUNTRY": ("country", "country_code"),
    "STREET": ("street_name", "street_name"),
    "COMPANYNAME": ("company", "last_name"),
}
_seeding = threading.Lock()

# Whether a name is a woman's first name, a man's, a surname, and a woman's surname.
_Uses = tuple[bool, ...]


def script_of(text: str) -> str:
    letter = next(filter(str.isalpha, unicodedata.normalize("NFKC", text)), "a")
    return unicodedata.name(letter, "").partition(" ")[0]


def in_case_of(original: str, text: str) -> str:
    return text.upper() if original.isupper() else text.lower() if original.islower() else text


def letter(original: str, dice: Random) -> str | None:
    """Another letter of the same script and case, or None for a script without names."""
    alphabet = _alphabet(script_of(original))
    return in_case_of(original, dice.choice(alphabet)) if alphabet else None


def name(word: str, label: str, dice: Random, *, double: bool) -> str | None:
    """A name that is used as `word` is. In Latin letters the label plays no part, since the model may vary it."""
    script = script_of(word)
    if len(word) == 1 and word.lower() != word.upper():
        return letter(word, dice)
    uses, pools = _names(script)
    pool = pools.get(uses.get(fold(word), ()), [])
    if len(pool) < _SMALLEST_POOL:
        pool = _pool_for_unknown(script, label == "SURNAME")
    if not pool:
        return None
    joint = "" if script in ("CJK", "HANGUL", *_KANA) else "-"
    return in_case_of(word, joint.join(dice.choices(pool, k=1 + double)))


def place(value: str, label: str, dice: Random) -> str | None:
    script = script_of(value)
    if script not in _LOCALES:
        return None
    faker = _faker(_LOCALES[script].split()[0])
    is_abbreviation = value.isascii() and value.isupper() and len(value) <= 3
    with _seeding:
        faker.seed_instance(dice.getrandbits(64))
        made = getattr(faker, PLACES[label][is_abbreviation], str)()
    if not made or (script != "LATIN" and re.search("[A-Za-z]", made)):  # the locale lacks them, and gives English
        return name(value, "SURNAME", dice, double=False)
    return in_case_of(value, made) if made.isascii() or script != "LATIN" else None


@cache
def months() -> list[list[str]]:
    """The names of the months in several languages, English first."""
    english = "January February March April May June July August September October November December"
    locales = ("de_DE", "es", "fr_FR", "it_IT", "nl_NL", "pt_PT", "da_DK", "pl_PL", "tr_TR", "ru_RU")
    return [english.split(), *(list(_provider("date_time", locale).MONTH_NAMES.values()) for locale in locales)]


@cache
def _faker(locale: str) -> Faker:
    return Faker(locale, use_weighting=False)


def _provider(kind: str, locale: str) -> Any:
    return import_module(f"faker.providers.{kind}.{locale}").Provider


@cache
def _names(script: str) -> tuple[dict[str, _Uses], dict[_Uses, list[str]]]:
    """The uses of each known name in lower case, and the names that have the same uses."""
    lists: list[set[str]] = [set() for _ in _LISTS]
    for locale in _LOCALES.get(script, "").split():
        for names, attribute in zip(lists, _LISTS, strict=True):
            names.update(getattr(_provider("person", locale), attribute.format("kana_" * (script in _KANA)), ()))
    uses, pools = {}, defaultdict(list)
    for listed in sorted(set.union(*lists)):
        written = listed.translate(_TO_HIRAGANA) if script == "HIRAGANA" else listed
        uses[fold(written)] = tuple(listed in names for names in lists)
        # Plain ASCII suits an e-mail address, and any encoding.
        is_plain = written.isascii() and written.isalpha() and written.istitle() and len(written) > 2
        if is_plain or (script != "LATIN" and " " not in written and script_of(written) == script):
            pools[uses[fold(written)]].append(written)
    return uses, pools


@cache
def _pool_for_unknown(script: str, is_surname: bool) -> list[str]:
    def fits(woman: bool, man: bool, surname: bool, _: bool) -> bool:
        if script == "LATIN":
            return surname and (woman or man)  # such as Morgan
        return surname if is_surname else woman or man

    return [each for uses, pool in _names(script)[1].items() if fits(*uses) for each in pool]


@cache
def _alphabet(script: str) -> str:
    if script == "LATIN":
        return ascii_lowercase
    return "".join(sorted(filter(str.isalpha, set("".join(_names(script)[0])))))
