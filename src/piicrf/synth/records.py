"""Structured records, drawn from the field table any/fields.toml. They get their syntax in `record_formats`."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

from piicrf.synth.data_files import read_table, word_list
from piicrf.synth.dice import Dice
from piicrf.synth.locale_tables import options
from piicrf.synth.scene import Scene, Stage
from piicrf.synth.segments import Segments
from piicrf.synth.syntax import Pattern, parse, slots_in

_PERSONAL_SHARE = 0.66
_ABBREVIATIONS = re.compile(r"\b(?:Id|Ssn|Dob|Url|Iban|Api|Tin|Ein|Vat|Dl|Sku|Cc|Db|Uuid)\b")
_NEED_NO_KEY = {"FULLNAME", "EMAIL", "PHONENUMBER", "ADDRESS", "URL", "SSN", "IBAN", "CREDITCARDNUMBER"}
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
    rows: list[list[Segments]]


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
    themes = read_table("any/fields").items()
    return {theme: [Field(field["keys"], parse(field["value"])) for field in fields] for theme, fields in themes}


def draw_table(stage: Stage, rows: int, free_text: Callable[[], Segments], language: str = "en") -> Table:
    """A few fields of one theme, mostly with personal ones among them. The keys may be English in any language."""
    dice, themes = stage.dice, field_table()
    if dice.chance(_PERSONAL_SHARE):
        theme = dice.weighted({"account": 5, "order": 2, "service": 2, "content": 1})
        name = dice.pick(word_list("personal_tables") if theme == "account" else _TABLES[theme])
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
    text_key = dice.word("text_keys")
    if rows == 1 and text_key not in columns and dice.chance(0.1):
        return Table(name, [*columns, text_key], [[*values[0], free_text()]])
    return Table(name, list(columns), values)


def _key(dice: Dice, field: Field, language: str) -> str:
    names = {slot.name for slot in slots_in(field.value)}
    if dice.chance(0.05) and all(name in _NEED_NO_KEY or not name.isupper() for name in names):
        return dice.word("opaque_keys")
    if len(names) == 1 and (translated := options(language, f"key_of_{min(names)}")):
        return dice.pick(translated)
    return field.keys[0] if dice.chance(0.3) else dice.pick(field.keys)
