"""The parts of a postal address, and their order in each country."""

import importlib
from functools import cache

from piicrf.synth.values.names import plain_surname
from piicrf.synth.values.persona import Maker, Persona

_COUNTRY_LOCALES = {"de": "de_DE", "fr": "fr_FR", "es": "es_ES", "nl": "nl_NL", "da": "da_DK"}
_HOME_COUNTRIES = {
    "en_US": ("USA", "United States", "US", "U.S.", "United States of America", "America", "U.S.A."),
    "en_GB": ("UK", "United Kingdom", "England", "Scotland", "Wales", "Great Britain", "U.K."),
    "en_CA": ("Canada",), "fr_CA": ("Canada",), "en_AU": ("Australia",), "en_IN": ("India",),
    "en_IE": ("Ireland",), "de_DE": ("Germany", "Deutschland"), "de_AT": ("Austria", "Österreich"),
    "de_CH": ("Switzerland", "Schweiz"), "fr_CH": ("Suisse",), "fr_FR": ("France",), "es_ES": ("Spain", "España"),
    "es_MX": ("Mexico", "México"), "nl_NL": ("Netherlands", "Nederland", "Holland"), "nl_BE": ("Belgium", "België"),
    "da_DK": ("Denmark", "Danmark"), "it_IT": ("Italy", "Italia"), "pt_BR": ("Brazil", "Brasil"),
    "sv_SE": ("Sweden", "Sverige"), "no_NO": ("Norway", "Norge"), "fi_FI": ("Finland", "Suomi"),
    "pl_PL": ("Poland", "Polska"),
}  # fmt: skip
_REAL_CITIES = {"en_US": "cities_us", "en_GB": "cities_gb", "fr_FR": "cities_fr"}
_WITH_STATES = {"en_GB", "en_CA", "en_AU", "en_IN", "en_IE", "de_DE", "de_AT", "es_ES", "es_MX", "nl_NL", "da_DK"}
_STREET_KINDS = (
    "Street", "Street", "St", "St.", "Avenue", "Avenue", "Ave", "Ave.", "Road", "Road", "Rd", "Rd.", "Lane", "Ln",
    "Drive", "Dr", "Boulevard", "Blvd", "Court", "Ct", "Way", "Place", "Terrace", "Close", "Crescent", "Parkway",
    "Circle", "Square", "Highway", "Trail",
)  # fmt: skip
_UNITS = {
    "en": ("Apt. %##", "Apt %?", "Apt %#", "Apartment %#", "Suite %##", "Suite %##", "Ste %##", "Unit %", "Flat %"),
    "de": ("Whg. %", "Top %#"),
    "fr": ("Appt %#", "Bât. ?"),
    "es": ("%º ?", "Piso %", "Depto. %#"),
    "nl": ("bus %",),
    "da": ("%. th", "%. tv"),
}
_POST_BOXES = {"en": ("PO Box %###", "P.O. Box %##"), "de": ("Postfach %###",), "fr": ("BP %##",)}


@cache
def cities_by_country() -> dict[str, list[str]]:
    cities: dict[str, list[str]] = {}
    for _, _, name, code, _ in importlib.import_module("faker.providers.geo").Provider.land_coords:
        cities.setdefault(code, []).append(name)
        cities.setdefault("", []).append(name)
    return cities


def city(persona: Persona) -> str:
    dice, home = persona.dice, persona.home
    match dice.weighted({"faker": 42, "home": 35, "famous": 15, "world": 8}):
        case "home" if home in _REAL_CITIES:
            return dice.word(_REAL_CITIES[home])
        case "home" if home[-2:] in cities_by_country():
            return dice.pick(cities_by_country()[home[-2:]])
        case "famous":
            return dice.word("cities_world")
        case "world":
            return dice.pick(cities_by_country()[""])
    # Faker's Italian cities come from a set, so their order changes from run to run.
    return dice.pick(cities_by_country()["IT"]) if home == "it_IT" else dice.fake(home, "city")


def state(persona: Persona) -> str:
    dice, home = persona.dice, persona.home
    if home in ("en_CA", "en_AU") and dice.chance(0.5):
        return dice.fake(home, "province_abbr" if home == "en_CA" else "state_abbr")
    if home in _WITH_STATES:
        return dice.fake(home, "administrative_unit")
    if home == "fr_FR":
        return dice.fake(home, "region")
    return dice.fake("en_US", "state" if dice.chance(0.62) else "state_abbr")


def country(persona: Persona) -> str:
    dice = persona.dice
    if persona.home in _HOME_COUNTRIES and dice.chance(0.3):
        return dice.pick(_HOME_COUNTRIES[persona.home])
    if persona.language == "en" and dice.chance(0.35):
        return dice.word("countries")
    return dice.fake(_COUNTRY_LOCALES.get(persona.language, "en_US"), "country")


def postcode(persona: Persona) -> str:
    if persona.home == "en_US" and persona.dice.chance(0.12):
        return persona.dice.shape("#####-####")
    return persona.dice.fake(persona.home, "postcode")


def street(persona: Persona) -> str:
    dice, home = persona.dice, persona.home
    if not home.startswith("en") or (home != "en_IN" and dice.chance(0.5)):
        name = dice.fake(home, "street_name")
        return f"ul. {name}" if home == "pl_PL" else name
    number = dice.between(4, 9) + 10 * dice.between(2, 12)
    name = dice.weighted({dice.word("street_names"): 6, plain_surname(dice): 3, f"{number}th": 1})
    side = dice.one_of("N ", "S ", "E. ", "W. ", "North ", "West ", "Old ") if dice.chance(0.12) else ""
    return f"{side}{name} {dice.pick(_STREET_KINDS)}{dice.one_of(' NW', ' SE') if dice.chance(0.02) else ''}"


def building_number(persona: Persona) -> str:
    if persona.home in ("en_US", "en_CA"):
        return persona.dice.shape("%", "%#", "%#", "%##", "%##", "###", "%###", "%###", "####", "#####", "%#?")
    return persona.dice.shape("%", "%", "%#", "%#", "%#", "%#", "%##", "%##", "%#a", "%B", "%#-%#", "%#/%")


def unit(persona: Persona) -> str:
    language = persona.language if persona.dice.chance(0.5) else persona.home[:2]
    return persona.dice.shape(*_UNITS.get(language, _UNITS["en"]))


def post_box(persona: Persona) -> str:
    return persona.dice.shape(*_POST_BOXES.get(persona.home[:2], _POST_BOXES["en"]))


def forces_unit(persona: Persona) -> str:
    dice = persona.dice
    if dice.chance(0.5):
        return f"{dice.fake('en_US', 'military_ship')} {plain_surname(dice)}"
    return dice.fake("en_US", dice.one_of("military_apo", "military_dpo"))


# The parts of a layout that are no type themselves, each with the type that it is labelled as.
ADDRESS_PARTS: dict[str, tuple[str, Maker]] = {
    "UNIT": ("BUILDINGNUM", unit),
    "POSTBOX": ("BUILDINGNUM", post_box),
    "FORCES_UNIT": ("STREET", forces_unit),
    "FORCES_OFFICE": ("CITY", lambda persona: persona.dice.one_of("APO", "FPO", "DPO")),
    "FORCES_REGION": ("STATE", lambda persona: persona.dice.fake("en_US", "military_state")),
}


def street_layout(persona: Persona) -> tuple[str, ...]:
    """Types, ADDRESS_PARTS and the separators between them."""
    dice, language = persona.dice, persona.home[:2]
    if language in _POST_BOXES and dice.chance(0.03):
        return ("POSTBOX",)
    if language in ("en", "fr"):
        layout: tuple[str, ...] = ("BUILDINGNUM", ", " if language == "fr" and dice.chance(0.3) else " ", "STREET")
    else:
        layout = ("STREET", ", " if language in ("es", "it", "pt") and dice.chance(0.5) else " ", "BUILDINGNUM")
    if not dice.chance(0.25):
        return layout
    if language == "en" and dice.chance(0.2):
        return ("UNIT", ", ", *layout)
    return (*layout, dice.one_of(", ", " "), "UNIT")


def address_layout(persona: Persona, line_break: str) -> tuple[str, ...]:
    dice = persona.dice
    if persona.home == "en_US" and dice.chance(0.08):
        return ("FORCES_UNIT", line_break, "FORCES_OFFICE", " ", "FORCES_REGION", " ", "ZIP")
    # Web forms put every country's address in the American order.
    if persona.home in ("en_US", "en_CA", "en_AU", "en_IN") or dice.chance(0.15):
        town: tuple[str, ...] = ("CITY", dice.one_of(", ", ", ", ", ", " "), "STATE")
        town += (dice.one_of(" ", " ", " ", ", "), "ZIP") if dice.chance(0.88) else ()
    elif persona.home.startswith("en"):
        town = ("CITY", dice.one_of(" ", line_break), "ZIP")
    else:
        town = ("ZIP", " ", "CITY") if dice.chance(0.8) else ("CITY", line_break, "ZIP")
    abroad = (line_break, "COUNTRY") if dice.chance(0.22) else ()
    if dice.chance(0.1):
        town, abroad = ("CITY", line_break, "COUNTRY"), (dice.one_of(" ", line_break), "ZIP")
    return (*street_layout(persona), line_break, *town, *abroad)
