"""The parts of a postal address, for the homes whose table has no row for them."""

import importlib
from functools import cache

from piicrf.synth.data_files import read_table
from piicrf.synth.values.names import plain_surname
from piicrf.synth.values.persona import Persona

_REAL_CITIES = {"en_US": "cities_us", "en_GB": "cities_gb"}
_WITH_STATES = {"en_GB", "en_CA", "en_AU", "en_IN", "en_IE", "de_DE", "de_AT", "nl_NL"}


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
    return dice.fake(home, "city")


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
    names = read_table("en/home_countries").get(persona.home)
    if persona.language == "en" and names and persona.dice.chance(0.3):
        return str(persona.dice.pick(names))
    return persona.in_language("country")


def postcode(persona: Persona) -> str:
    if persona.home == "en_US" and persona.dice.chance(0.12):
        return persona.dice.shape("#####-####")
    return persona.dice.fake(persona.home, "postcode")


def street(persona: Persona) -> str:
    dice, home = persona.dice, persona.home
    if not home.startswith("en") or (home != "en_IN" and dice.chance(0.5)):
        return dice.fake(home, "street_name")
    number = dice.between(4, 9) + 10 * dice.between(2, 12)
    name = dice.weighted({dice.word("street_names"): 6, plain_surname(dice): 3, f"{number}th": 1})
    side = dice.one_of("N ", "S ", "E. ", "W. ", "North ", "West ", "Old ") if dice.chance(0.12) else ""
    return f"{side}{name} {dice.word('street_kinds')}{dice.one_of(' NW', ' SE') if dice.chance(0.02) else ''}"


def building_number(persona: Persona) -> str:
    if persona.home in ("en_US", "en_CA"):
        return persona.dice.shape("%", "%#", "%#", "%##", "%##", "###", "%###", "%###", "####", "#####", "%#?")
    return persona.dice.shape("%", "%", "%#", "%#", "%#", "%#", "%##", "%##", "%#a", "%B", "%#-%#", "%#/%")


def forces_unit(persona: Persona) -> str:
    dice = persona.dice
    if dice.chance(0.5):
        return f"{dice.fake('en_US', 'military_ship')} {plain_surname(dice)}"
    return dice.fake("en_US", dice.one_of("military_apo", "military_dpo"))
