"""How each language and country writes names, addresses, numbers and dates. data/any/locale.toml explains the rows."""

import importlib
import re
from functools import cache
from typing import Any

from piicrf.synth.data_files import ANY_LANGUAGE, DATA, read_table
from piicrf.synth.dice import Dice

# In place of a country: people from abroad, whose names the language writes in its own script.
TRANSLITERATED = "XX"

# The Faker locales that people live in, by the language of the text. The first is the language's own.
HOMES: dict[str, dict[str, float]] = {
    "en": {"en_US": 66, "en_GB": 10, "en_CA": 5, "en_AU": 4, "en_IN": 3, "en_IE": 1},
    "de": {"de_DE": 75, "de_AT": 10, "de_CH": 8},
    "fr": {"fr_FR": 80, "fr_CA": 7, "fr_CH": 5},
    "es": {"es_ES": 70, "es_MX": 14, "es_CO": 6, "es_AR": 6},
    "pt": {"pt_BR": 60, "pt_PT": 35},
    "nl": {"nl_NL": 78, "nl_BE": 14},
    **{
        home[:2]: {home: 1}
        for home in ("it_IT", "da_DK", "pl_PL", "ru_RU", "zh_CN", "ja_JP", "ko_KR", "ar_SA", "hi_IN")
    },
}

_TOKEN = re.compile(r"\{(?P<reference>[a-z][^{}]*)\}|\\(?P<escape>.)|[#%?*]")


def main_home(language: str) -> str:
    return next(iter(HOMES.get(language, HOMES["en"])))


def faker_locale(home: str) -> str:
    return main_home(home[:2]) if home.endswith(TRANSLITERATED) else home


@cache
def tables() -> dict[str, dict[str, tuple[str, ...]]]:
    """The rows by heading and name. An option is there as many times as its weight says."""
    sections: dict[str, dict[str, tuple[str, ...]]] = {}
    for path in sorted(DATA.glob("*/locale.toml")):
        for headings, rows in read_table(f"{path.parent.name}/locale").items():
            for heading in headings.split():
                sections.setdefault(heading, {}).update({name: _repeated(row) for name, row in rows.items()})
    return sections


def _repeated(row: list[Any]) -> tuple[str, ...]:
    weighted = ((option, 1) if isinstance(option, str) else option for option in row)
    return tuple(text for text, weight in weighted for _ in range(weight))


@cache
def options(home: str, name: str) -> tuple[str, ...]:
    """Empty if no table has the row."""
    rows = (tables().get(heading, {}).get(name) for heading in (home, home[:2], ANY_LANGUAGE))
    return next(filter(None, rows), ())


def draw(dice: Dice, home: str, name: str) -> str:
    """One option of a row, filled in. Slots in capitals, such as {CITY}, stay for the scene to fill."""

    def filled(token: re.Match[str]) -> str:
        if token["escape"]:
            return token["escape"]
        return _referred(dice, home, token["reference"]) if token["reference"] else dice.shape(token[0])

    return _TOKEN.sub(filled, dice.pick(options(home, name)))


def _referred(dice: Dice, home: str, reference: str) -> str:
    match reference.split("."):
        case ["letters", letters]:
            return dice.pick(letters)
        case ["words", name]:
            return dice.word(name)
        case ["fake", method]:
            return dice.fake(faker_locale(home), method)
        case [provider, attribute]:
            return dice.pick(faker_list(faker_locale(home), provider, attribute))
        case [locale, provider, attribute]:
            return dice.pick(faker_list(locale, provider, attribute))
    return draw(dice, home, reference)


@cache
def faker_list(locale: str, provider: str, attribute: str) -> tuple[str, ...]:
    """One of Faker's lists, or nothing if the locale lacks it."""
    try:
        values = getattr(importlib.import_module(f"faker.providers.{provider}.{locale}").Provider, attribute, ())
    except ModuleNotFoundError:
        return ()
    if isinstance(values, property):
        return ()
    # Faker keeps weighted lists as dictionaries; others may come from sets, or pair each name with a code.
    ordered = values if isinstance(values, dict) else sorted(values)
    names = (value[-1] if isinstance(value, tuple) else value for value in ordered)
    return tuple(name.strip() for name in names if name.strip())
