"""People's names, titles and handles."""

import importlib
import re
import unicodedata
from functools import cache

from piicrf.synth.dice import Dice
from piicrf.synth.values.persona import Persona

LATIN_LOCALES = (
    "cs_CZ", "da_DK", "de_AT", "de_DE", "en_GB", "en_IE", "en_IN", "en_KE", "en_NG", "en_NZ", "en_PK", "en_TH",
    "en_US", "es_ES", "es_MX", "et_EE", "fi_FI", "fr_BE", "fr_DZ", "fr_FR", "hr_HR", "hu_HU", "id_ID", "it_IT",
    "lt_LT", "nl_NL", "no_NO", "pt_BR", "ro_RO", "sl_SI", "sv_SE", "tr_TR", "tw_GH",
)  # fmt: skip
_OTHER_SCRIPTS = ("ru_RU", "el_GR", "ar_AA", "zh_CN", "ja_JP", "ko_KR")
_PARTICLES = ("van ", "van der ", "van den ", "de ", "De ", "de la ", "von ", "O'", "Mc", "Mac", "Al-", "El ", "Di ")
_TITLES = {
    "en": (("Mr.", "Mr.", "Mr", "Dr.", "Dr", "Prof."), ("Ms.", "Ms", "Mrs.", "Mrs", "Miss", "Dr.", "Professor")),
    "de": (("Herr", "Herr", "Dr.", "Herr Dr."), ("Frau", "Frau", "Dr.", "Frau Prof.")),
    "fr": (("M.", "Monsieur", "Dr", "Pr"), ("Mme", "Madame", "Dr", "Mlle")),
    "es": (("Sr.", "D.", "Dr."), ("Sra.", "Dña.", "Dra.")),
    "nl": (("dhr.", "meneer", "dr."), ("mevr.", "mevrouw", "dr.")),
    "da": (("hr.", "dr."), ("fru", "frk.")),
}


@cache
def name_pool(locale: str, attribute: str) -> tuple[str, ...]:
    """One of Faker's lists of names, or the American one where the locale has no useful list."""
    try:
        names = getattr(importlib.import_module(f"faker.providers.person.{locale}").Provider, attribute, ())
    except ModuleNotFoundError:
        names = ()
    if isinstance(names, property) or len(names) < 10:
        return name_pool("en_US", attribute)
    # Faker keeps weighted lists as dictionaries, commonest first; others may come from sets.
    return tuple(name.strip() for name in (names if isinstance(names, dict) else sorted(names)) if name.strip())


@cache
def _common(attribute: str) -> tuple[str, ...]:
    weights = getattr(importlib.import_module("faker.providers.person.en_US").Provider, attribute)
    return tuple(sorted(weights, key=lambda name: (-weights[name], name))[:120])


def _name(persona: Persona, attribute: str, foreign_share: float) -> str:
    dice = persona.dice
    if dice.chance(0.006):
        return dice.pick(name_pool(dice.pick(_OTHER_SCRIPTS), attribute))
    if dice.chance(foreign_share):
        return dice.pick(name_pool(dice.pick(LATIN_LOCALES), attribute))
    if persona.home == "en_US" and dice.chance(0.25):
        return dice.pick(_common(attribute))
    return dice.pick(name_pool(persona.home, attribute))


def given_name(persona: Persona) -> str:
    return _name(persona, "first_names_female" if persona.female else "first_names_male", 0.2)


def first_name(persona: Persona) -> str:
    dice = persona.dice
    if persona.language == "en":
        match dice.weighted({"usual": 66, "old": 8, "known": 7, "nickname": 10, "word": 4, "romanised": 5}):
            case "old":
                return dice.pick(name_pool("en", "first_names_female" if persona.female else "first_names_male"))
            case "known":
                return dice.word("known_first_names")
            case "nickname":
                return dice.word("nicknames")
            case "word":
                return dice.word("word_first_names")
            case "romanised":
                return dice.word("romanised_first_names")
    name = given_name(persona)
    return f"{name}-{given_name(persona)}" if dice.chance(0.02) and name.isalpha() else name


def surname(persona: Persona) -> str:
    dice = persona.dice
    name = _name(persona, "last_names", 0.28 if persona.language == "en" else 0.15)
    if persona.home.startswith("es") and dice.chance(0.35):
        return f"{name} {_name(persona, 'last_names', 0)}"
    match dice.weighted({"usual": 79, "known": 7, "double": 3, "particle": 3, "word": 3, "romanised": 5}):
        case "known":
            return dice.word("known_surnames")
        case "double":
            return f"{name}-{_name(persona, 'last_names', 0.2)}"
        case "particle" if name.isascii() and name.isalpha():
            return dice.pick(_PARTICLES) + name
        case "word" if persona.language == "en":
            return dice.word("word_surnames")
        case "romanised":
            return dice.word("romanised_surnames")
    return name


def title(persona: Persona) -> str:
    if persona.language == "en" and persona.dice.chance(0.2):
        return persona.dice.word("honorifics")
    return persona.dice.pick(_TITLES.get(persona.language, _TITLES["en"])[persona.female])


def slug(text: str) -> str:
    """Lower-case ASCII letters and digits only."""
    return re.sub(r"[^a-z0-9]", "", unicodedata.normalize("NFKD", text).casefold())


def plain_surname(dice: Dice) -> str:
    return dice.pick(name_pool("en_US" if dice.chance(0.75) else dice.pick(LATIN_LOCALES), "last_names"))


def account_name(persona: Persona) -> str:
    """The persona's name as a login or the start of an e-mail address."""
    dice = persona.dice
    first = slug(persona.values.get("FIRSTNAME") or first_name(persona)) or "alex"
    last = slug(persona.values.get("SURNAME") or surname(persona)) or "lee"
    name = dice.one_of(
        f"{first}.{last}", f"{first}.{last}", f"{first}_{last}", first + last, first[0] + last, f"{first[0]}.{last}",
        first + last[0], f"{last}.{first}", f"{first}-{last}", first, last + first[0],
    )  # fmt: skip
    return name + dice.shape("", "", "", "", "%", "##", "19##", "%##", "_##")
