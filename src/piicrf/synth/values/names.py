"""People's names, titles and handles."""

import importlib
import re
import unicodedata
from functools import cache

from faker.decode import unidecode

from piicrf.synth.dice import Dice
from piicrf.synth.locale_tables import faker_list
from piicrf.synth.values.persona import Persona

LATIN_LOCALES = (
    "cs_CZ", "da_DK", "de_AT", "de_DE", "en_GB", "en_IE", "en_IN", "en_KE", "en_NG", "en_NZ", "en_PK", "en_TH",
    "en_US", "es_ES", "es_MX", "et_EE", "fi_FI", "fr_BE", "fr_DZ", "fr_FR", "hr_HR", "hu_HU", "id_ID", "it_IT",
    "lt_LT", "nl_NL", "no_NO", "pt_BR", "ro_RO", "sl_SI", "sv_SE", "tr_TR", "tw_GH", "es_CO", "is_IS", "lv_LV",
    "pl_PL", "pt_PT", "sk_SK", "sw", "uz_UZ", "vi_VN", "yo_NG", "zu_ZA",
)  # fmt: skip
_OTHER_SCRIPTS = ("ru_RU", "el_GR", "ar_AA", "zh_CN", "ja_JP", "ko_KR")
_ROMANISED = ("ru_RU", "ru_RU", "uk_UA", "bg_BG", "el_GR", "zh_CN", "ko_KR")
# How often a name is made of two, so that no list can be learned by heart.
_INVENTED_SHARE = 0.16
_SYLLABLE_END = re.compile("(?<=[aeiouyаеиоуыяा-ौ])(?=[^\\W\\daeiouyаеиоуыя].)")
# How often a home's people have two surnames, and what stands between them.
_SECOND_SURNAMES = {
    "es": (0.5, (" ", " ", " ", " ", " ", " ", " ", "-", " de ", " de la ")),
    "pt": (0.45, (" ", " ", " ", " da ", " de ", " dos ")),
}


@cache
def name_pool(locale: str, attribute: str) -> tuple[str, ...]:
    """One of Faker's lists of names, or the American one where the locale has no useful list."""
    names = faker_list(locale, "person", attribute) or faker_list(locale, "person", f"unisex_{attribute}")
    return names if len(names) >= 10 else name_pool("en_US", attribute)


@cache
def _common(attribute: str) -> tuple[str, ...]:
    weights = getattr(importlib.import_module("faker.providers.person.en_US").Provider, attribute)
    return tuple(sorted(weights, key=lambda name: (-weights[name], name))[:120])


def _name(persona: Persona, row: str, attribute: str, foreign_share: float) -> str:
    name = _listed_name(persona, row, attribute, foreign_share)
    if persona.dice.chance(_INVENTED_SHARE):
        return spliced(persona.dice, name, _listed_name(persona, row, attribute, foreign_share))
    return name


def spliced(dice: Dice, first: str, second: str) -> str:
    """The start of one name and the end of another in the same script, parted between syllables where they show."""

    def cut(name: str) -> int:
        return dice.pick([end.start() for end in _SYLLABLE_END.finditer(name)] or [(len(name) + 1) // 2])

    scripts = {unicodedata.name(name[0], "").partition(" ")[0] for name in (first, second)}
    if len(scripts) > 1 or min(len(first), len(second)) < 2 or re.search("[ .'-]", first + second):
        return first
    return first[: cut(first)] + second[cut(second) :].lower()


def _nickname(dice: Dice, name: str) -> str:
    stem = re.match("[A-Z][^aeiou]*[aeiouy]+[^aeiouy]", name)
    if not stem or not name.isalpha():
        return name
    return stem[0] + dice.one_of("", "", "y", "ie", "s", "o", "z", f"{stem[0][-1]}y", f"{stem[0][-1]}ie")


def _listed_name(persona: Persona, row: str, attribute: str, foreign_share: float) -> str:
    dice = persona.dice
    if persona.own_script:
        return persona.local(row)
    if dice.chance(0.006):
        return dice.pick(name_pool(dice.pick(_OTHER_SCRIPTS), attribute))
    if dice.chance(foreign_share):
        if dice.chance(0.1):
            return slug(dice.pick(name_pool(dice.pick(_ROMANISED), attribute))).title()
        return dice.pick(name_pool(dice.pick(LATIN_LOCALES), attribute))
    if persona.home == "en_US" and dice.chance(0.25):
        return dice.pick(_common(attribute))
    return persona.local(row) if persona.has(row) else dice.pick(name_pool(persona.home, attribute))


def _gender(persona: Persona) -> str:
    return "female" if persona.female else "male"


def given_name(persona: Persona) -> str:
    return _name(persona, _gender(persona), f"first_names_{_gender(persona)}", 0.2)


def middle_name(persona: Persona) -> str:
    """A patronymic, where the home has them."""
    row = f"middle_{_gender(persona)}"
    return persona.local(row) if persona.has(row) else given_name(persona)


def first_name(persona: Persona) -> str:
    dice = persona.dice
    if persona.own_script:
        return given_name(persona)
    if dice.chance(1 if persona.language == "en" else 0.3):
        match dice.weighted({"usual": 66, "old": 8, "known": 7, "nickname": 10, "word": 4, "romanised": 5}):
            case "old":
                return dice.pick(name_pool("en", "first_names_female" if persona.female else "first_names_male"))
            case "known":
                return dice.word("known_first_names")
            case "nickname":
                return dice.word("nicknames") if dice.chance(0.6) else _nickname(dice, given_name(persona))
            case "word":
                return dice.word("word_first_names")
            case "romanised":
                return dice.word("romanised_first_names")
    name = given_name(persona)
    return f"{name}-{given_name(persona)}" if dice.chance(0.02) and name.isalpha() else name


def surname(persona: Persona) -> str:
    dice = persona.dice
    row = "surname_female" if persona.female and persona.has("surname_female") else "surname"
    name = _name(persona, row, "last_names", 0.28 if persona.language == "en" else 0.15)
    if persona.own_script:
        return name
    share, links = _SECOND_SURNAMES.get(persona.home[:2], (0, ()))
    if dice.chance(share):
        return name + dice.pick(links) + _name(persona, row, "last_names", 0)
    match dice.weighted({"usual": 76, "known": 7, "double": 3, "particle": 6, "word": 3, "romanised": 5}):
        case "known":
            return dice.word("known_surnames")
        case "double":
            return f"{name}-{_name(persona, row, 'last_names', 0.2)}"
        case "particle" if name.isascii() and name.isalpha():
            return dice.word("surname_particles") + name
        case "word" if persona.language == "en":
            return dice.word("word_surnames")
        case "romanised":
            return dice.word("romanised_surnames")
    return name


def title(persona: Persona) -> str:
    if persona.language == "en" and persona.dice.chance(0.2):
        return persona.dice.word("honorifics")
    return persona.in_language(f"title_{_gender(persona)}")


def slug(text: str) -> str:
    """Lower-case ASCII letters and digits only."""
    return re.sub(r"[^a-z0-9]", "", unidecode(text).lower())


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
