"""Structured records, drawn from the field table in fields.txt. They get their syntax in `record_formats`."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from piicrf.synth.dice import Dice
from piicrf.synth.locale_tables import options
from piicrf.synth.pieces import Pieces
from piicrf.synth.scene import Scene, Stage
from piicrf.synth.syntax import Pattern, parse, slots_in

_PERSONAL_SHARE = 0.66
_ABBREVIATIONS = re.compile(r"\b(?:Id|Ssn|Dob|Url|Iban|Api|Tin|Ein|Vat|Dl|Sku|Cc|Db|Uuid)\b")
_OPAQUE_KEYS = ("value", "data", "field1", "col2", "text", "info", "f", "arg", "entry")
_NEED_NO_KEY = {"FULLNAME", "EMAIL", "PHONENUMBER", "ADDRESS", "URL", "SSN", "IBAN", "CREDITCARDNUMBER"}
_TEXT_KEYS = ("note", "comment", "message", "description", "text", "body", "content", "summary")
_PERSONAL_TABLES = (
    "user", "customer", "employee", "patient", "contact", "member", "client", "applicant", "profile", "record",
)  # fmt: skip
_TABLES = {
    "account": ("account", "user", "member", "profile"),
    "order": ("order", "item", "product", "invoice", "payment"),
    "service": ("service", "job", "event", "setting", "build", "request"),
    "content": ("item", "post", "task", "topic", "project"),
}


@dataclass(frozen=True)
class Field:
    keys: list[str]
    value: Pattern


@dataclass(frozen=True)
class Table:
    """`name` is a singular noun. Keys are lower-case words with spaces between."""

    name: str
    keys: list[str]
    rows: list[list[Pieces]]


def snake(key: str) -> str:
    return re.sub("[ -]", "_", key)


def kebab(key: str) -> str:
    return key.replace(" ", "-")


def pascal(key: str) -> str:
    return re.sub("[ -]", "", key.title())


def camel(key: str) -> str:
    return key[0] + pascal(key)[1:]


def constant(key: str) -> str:
    return snake(key).upper()


def heading(key: str) -> str:
    return _ABBREVIATIONS.sub(lambda match: match[0].upper(), key.title())


@cache
def field_table() -> dict[str, list[Field]]:
    themes: dict[str, list[Field]] = {}
    fields: list[Field] = []
    for line in (Path(__file__).parent / "fields.txt").read_text(encoding="utf-8").splitlines():
        if line.startswith("["):
            fields = themes.setdefault(line.strip("[]"), [])
        elif line and not line.startswith("## note:"):
            keys, value = line.split(" = ", 1)
            fields.append(Field(keys.split(", "), parse(value)))
    return themes


def draw_table(stage: Stage, rows: int, free_text: Callable[[], Pieces], language: str = "en") -> Table:
    """A few fields of one theme, mostly with personal ones among them. The keys may be English in any language."""
    dice, themes = stage.dice, field_table()
    if dice.chance(_PERSONAL_SHARE):
        theme = dice.weighted({"account": 5, "order": 2, "service": 2, "content": 1})
        name = dice.pick(_PERSONAL_TABLES if theme == "account" else _TABLES[theme])
        fields = dice.random.sample(themes["personal"], dice.one_of(1, 1, 2, 2, 3, 3, 4))
        fields += dice.random.sample(themes[theme], dice.one_of(0, 1, 1, 2))
        dice.random.shuffle(fields)
    else:
        theme = dice.pick(list(_TABLES))
        name = dice.pick(_TABLES[theme])
        fields = dice.random.sample(themes[theme], dice.between(2, 4))
    key_language = language if dice.chance(0.65) else "en"
    columns = {_key(dice, field, key_language): field.value for field in fields}
    scenes = [Scene(stage, language) for _ in range(rows)]
    values = [[scene.fill(value) for value in columns.values()] for scene in scenes]
    text_key = dice.pick(_TEXT_KEYS)
    if rows == 1 and text_key not in columns and dice.chance(0.1):
        return Table(name, [*columns, text_key], [[*values[0], free_text()]])
    return Table(name, list(columns), values)


@cache
def _local_keys(language: str) -> list[list[str]]:
    return [pair.split(":") for pair in options(language, "keys")]


def _key(dice: Dice, field: Field, language: str) -> str:
    names = {slot.name for slot in slots_in(field.value)}
    if dice.chance(0.05) and all(name in _NEED_NO_KEY or not name.isupper() for name in names):
        return dice.pick(_OPAQUE_KEYS)
    translated = [key for slot, key in _local_keys(language) if names == {slot}]
    if translated:
        return dice.pick(translated)
    return field.keys[0] if dice.chance(0.3) else dice.pick(field.keys)
