"""Harmless values that are computed. Those that are only listed are in data/any/words/."""

import importlib
import re
import sys
import uuid
from functools import cache

from piicrf.synth.data_files import read_table
from piicrf.synth.dice import ALPHANUMERIC, HEX, Dice
from piicrf.synth.stdlib import defined_names
from piicrf.synth.values import dates
from piicrf.synth.values.persona import Maker, Persona


@cache
def ordinary_words() -> tuple[str, ...]:
    provider = importlib.import_module("faker.providers.lorem.en_US").Provider
    words = {*provider.word_list, *provider.parts_of_speech["noun"], *provider.parts_of_speech["adjective"]}
    return tuple(sorted(word for word in words if word.isalpha() and word.islower() and len(word) > 2))


def ordinary_word(dice: Dice) -> str:
    return dice.pick(ordinary_words())


def _word(persona: Persona) -> str:
    return persona.in_language("word") if persona.language_row("word") else ordinary_word(persona.dice)


def _rare_word(persona: Persona) -> str:
    dice = persona.dice
    return dice.word("affixes").format(ordinary_word(dice)) if dice.chance(0.15) else dice.word("rare_words")


def _term(persona: Persona) -> str:
    dice = persona.dice
    match dice.weighted({"listed": 55, "composed": 25, "word": 10, "rare": 10}):
        case "composed":
            return f"{dice.word('code_nouns')} {dice.word('code_nouns')}".title()
        case "word":
            return _word(persona).title()
        case "rare":
            return dice.word("rare_words").title()
    return dice.word("terms")


def _hashtag(persona: Persona) -> str:
    tag = "#" + re.sub(r"\W", "", _term(persona))
    return persona.dice.one_of(tag, tag, tag.lower(), tag.lower(), tag.upper())


def _code_words(dice: Dice) -> list[str]:
    first = ordinary_word(dice) if dice.chance(0.35) else dice.word("code_nouns")
    return [first, dice.word("code_nouns")] if dice.chance(0.8) else [first]


def _snake_or_camel(dice: Dice, words: list[str]) -> str:
    return "_".join(words) if dice.chance(0.55) else words[0] + "".join(map(str.title, words[1:]))


def _identifier(persona: Persona) -> str:
    words = _code_words(persona.dice)
    return "_".join(words).upper() if persona.dice.chance(0.15) else _snake_or_camel(persona.dice, words)


def _function(persona: Persona) -> str:
    dice = persona.dice
    if dice.chance(0.4) and defined_names("def"):
        return dice.pick(defined_names("def"))
    return _snake_or_camel(dice, [dice.word("code_verbs"), *_code_words(dice)[-dice.between(1, 2) :]])


def _class_name(persona: Persona) -> str:
    dice = persona.dice
    if dice.chance(0.4) and defined_names("class"):
        return dice.pick(defined_names("class"))
    role = dice.one_of("", "", "Service", "Controller", "View", "Error", "Factory", "Manager", "Adapter", "Activity")
    return "".join(map(str.title, _code_words(dice))) + role


def _file_name(persona: Persona) -> str:
    dice = persona.dice
    stem = dice.one_of("_", "-", "_").join(_code_words(dice)) + dice.shape("", "", "", "", "_v%", "_20##", "_final")
    if dice.chance(0.15):
        stem = _class_name(persona) if dice.chance(0.7) else dice.shape("IMG_####", "scan###")
    return f"{stem}.{dice.word('extensions')}"


def _path(persona: Persona) -> str:
    dice = persona.dice
    folder = dice.word("folders")
    parts = [folder, dice.word("code_nouns"), _file_name(persona)]
    return ("\\" if "\\" in folder else "/").join(parts[: dice.between(2, 3)])


def _package(persona: Persona) -> str:
    dice = persona.dice
    if dice.chance(0.15):  # in Java's style, which looks like a web address read backwards
        root = dice.one_of("org", "com", "java", "android", "System")
        return ".".join([root, *_code_words(dice), _class_name(persona)])
    if dice.chance(0.15):
        return dice.pick(sorted(name for name in sys.stdlib_module_names if name[0] != "_"))
    return dice.word("packages")


def _price(persona: Persona) -> str:
    dice = persona.dice
    amount = dice.shape("%", "%#", "%##", "%.99", "%#.##", "%##.00", "%,###", "%#,000", "%,###.##")
    if persona.language != "en":
        amount = amount.translate(str.maketrans(",.", ".,"))
        return f"{amount} {persona.in_language('currency')}"
    return dice.one_of("${}", "${}", "${}", "${}", "€{}", "£{}", "{} USD", "EUR {}").format(amount)


def _job(persona: Persona) -> str:
    if persona.language_row("job"):
        return persona.in_language("job")
    if persona.dice.chance(0.45):
        return persona.dice.word("jobs")
    job = re.split(r"[,/(]", persona.dice.fake("en_US", "job"))[0].strip()
    return persona.dice.one_of(job, job.lower(), job.title())


def _hash(persona: Persona) -> str:
    dice = persona.dice
    length = dice.weighted({12: 5, 16: 4, 32: 5, 40: 2, 64: 1})
    if dice.chance(0.75):
        return dice.string(HEX, length)
    # With its algorithm, as in container images and lock files.
    digest = dice.one_of(f":{dice.string(HEX, length)}", f"-{dice.string(ALPHANUMERIC + '+/', length)}=")
    return dice.one_of("md5", "sha1", "sha256", "sha384", "sha512") + digest


def _shaped(*shapes: str) -> Maker:
    return lambda persona: persona.dice.shape(*shapes)


HARMLESS: dict[str, Maker] = {
    **{slot: _shaped(*shapes) for slot, shapes in read_table("any/shapes").items()},
    "date": dates.date,
    "time": dates.time,
    "timestamp": dates.timestamp,
    "weekday": dates.weekday,
    "month": dates.month,
    "year": lambda persona: str(dates.year(persona.dice)),
    "price": _price,
    "percent": lambda persona: persona.dice.shape("%", "%#", "%#", "%#.#") + "%",
    "quantity": lambda persona: f"{persona.dice.shape('%', '%#', '%#0', '%.#')} {persona.dice.word('units')}",
    "uuid": lambda persona: str(uuid.UUID(int=persona.dice.random.getrandbits(128), version=4)),
    "hash": _hash,
    "commit": lambda persona: persona.dice.string(HEX, persona.dice.weighted({7: 12, 8: 4, 10: 2, 12: 1, 40: 1})),
    "filename": _file_name,
    "path": _path,
    "identifier": _identifier,
    "classname": _class_name,
    "function": _function,
    "package": _package,
    "job": _job,
    "word": _word,
    "rareword": _rare_word,
    "Term": _term,
    "hashtag": _hashtag,
    "color": lambda persona: persona.dice.word("colors"),
}
