"""What the name of a column, or a JSON key, says of its values. The names are in columns.toml."""

import re
import tomllib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import Any, NamedTuple

from piicrf.policy.builtin import read_text
from piicrf.policy.rules import Pattern, compile_pattern
from piicrf.text.words import fold

KeyPath = tuple[str, ...]  # the plain keys above a value, or its column's plain name

MAX_NAME_LENGTH = 64
MAX_VALUE_LENGTH = 200  # a longer value is prose

_REMARK = re.compile(r"[(\[].*", re.DOTALL)
_WORD_START = re.compile(r"(?<=[a-z])(?=[A-Z0-9])|(?<=[A-Z])(?=[A-Z][a-z])")
_NAME_WORD = re.compile("[0-9A-Za-z\xc0-\u1fff\u3040-\ud7ff]+")
_ANY_ITEM, _ONE_ITEM = re.compile(r"\[\*?\]"), re.compile(r"\[[-0-9:?'\"]")
_NOT_A_NAME = re.compile(r"@|^[^A-Za-z\xc0-\U0010ffff]*[0-9]|(?:[0-9][^0-9]*){3}")


class Personal(NamedTuple):
    """One kind of personal column."""

    labels: tuple[str, ...]
    in_parts: bool
    names: Pattern
    value: Pattern


@dataclass(frozen=True)
class Heading:
    """What the keys above a value say."""

    context: str  # the name that the model reads before the value
    personal: tuple[Personal, ...]
    is_prose: bool
    is_event: bool
    is_quantity: bool
    is_thing: bool


class ColumnRule(NamedTuple):
    """A column or a JSON path that a policy file masks, or allows if it has no label."""

    keys: KeyPath  # "*" stands for any one key
    is_rooted: bool
    label: str = ""
    name: str = ""

    @staticmethod
    def readings(written: str) -> "list[ColumnRule]":
        """`a.b` is a path, or the name of one column. What is neither has no reading."""
        path = _ANY_ITEM.sub("", written)
        keys = tuple(key if key == "*" else plain(key) for key in path.removeprefix("$.").split("."))
        if not all(keys) or _ONE_ITEM.search(path):
            return []
        is_rooted = path.startswith("$.")
        return [ColumnRule(keys, is_rooted), *([] if is_rooted or "*" in keys else [ColumnRule((plain(path),), False)])]

    def covers(self, path: KeyPath) -> bool:
        """What masks a path masks all below it. What allows one does not, since nobody may know what is there."""
        last = len(path) - len(self.keys)
        starts = range(0 if self.label else max(last, 0), (min(last, 0) if self.is_rooted else last) + 1)
        return any(all(key in ("*", path[start + at]) for at, key in enumerate(self.keys)) for start in starts)


@cache
def _data() -> dict[str, Any]:
    return tomllib.loads(read_text("columns.toml"))


def _any_of(names: str) -> str:
    return f"(?:{'|'.join(names.split())})"


@cache
def _personal() -> list[Personal]:
    return [
        Personal(
            tuple(entry["labels"].split()),
            entry.get("in_parts", False),
            compile_pattern(f"(?:^|_){_any_of(entry['names'])}{_data()['suffix']}$"),
            compile_pattern(entry["value"]),
        )
        for entry in _data()["personal"]
    ]


@cache
def _patterns() -> dict[str, Pattern]:
    names = {kind: _any_of(listed) for kind, listed in _data()["names"].items()}
    personal = _any_of(" ".join(entry["names"] for entry in _data()["personal"]))
    word = "|".join((personal, *(names[kind] for kind in ("event", "quantity", "thing", "other", "qualifier"))))
    sources = {
        **{kind: f"(?:^|_){names[kind]}(?:_|$)" for kind in ("event", "birth")},
        **{kind: f"(?:^|_){names[kind]}$" for kind in ("quantity", "thing")},
        **{kind: f"^{names[kind]}$" for kind in ("prose", "vague")},
        "listed": f"^(?:{word})(?:_(?:{word}))*{_data()['suffix']}$",
        "personal": f"(?:^|_){personal}{_data()['suffix']}$",
    }
    return {kind: compile_pattern(source) for kind, source in sources.items()}


@cache
def _value_pattern(name: str) -> re.Pattern[str]:
    return re.compile(re.sub(r"\r?\n *", "", _data()["values"][name]), re.ASCII)


def column_labels() -> list[str]:
    return [label for kind in _personal() for label in kind.labels]


def _is(kind: str, name: str) -> bool:
    return _patterns()[kind].search(name) is not None


def plain(name: str) -> str:
    """`birthDate`, `Birth Date` and `BIRTH-DATE (ISO)` are all `birth_date`."""
    return _plain(name.strip(" \t\r\n")[-MAX_NAME_LENGTH:])


@lru_cache(maxsize=4096)
def _plain(name: str) -> str:
    return fold("_".join(_NAME_WORD.findall(_WORD_START.sub("_", _REMARK.sub("", name) or name))))


def heading_of(path: KeyPath) -> Heading:
    return _heading(path[-2:])


@lru_cache(maxsize=4096)
def _heading(path: KeyPath) -> Heading:
    key = path[-1] if path else ""
    is_prose = not key or _is("prose", key)
    if is_prose or (key.isascii() and key.isdigit()):  # a column without a name goes by its number
        return Heading("", (), is_prose, False, False, False)
    context = "_".join(path).strip("_") if _is("vague", key) else key
    personal = tuple(entry for entry in _personal() if entry.names.search(context))
    is_impersonal = not personal and not _is("birth", context)
    is_event, is_quantity, is_thing = (
        is_impersonal and (_is(kind, context) or _is(kind, key)) for kind in ("event", "quantity", "thing")
    )
    return Heading(context, personal, False, is_event, is_quantity, is_thing)


def is_grouped(value: str) -> bool:
    return _value_pattern("grouped").fullmatch(value) is not None


def kind_index(heading: Heading, value: str) -> int | None:
    """Which of the heading's personal kinds the value could be of."""
    encoded = value.encode(errors="replace")  # JSON can hold half an emoji, which RE2 cannot read
    return next((at for at, kind in enumerate(heading.personal) if kind.value.fullmatch(encoded)), None)


def shape_of(value: str) -> str:
    """One of the shapes in columns.toml, or "blank", or "prose"."""
    if len(value) > MAX_VALUE_LENGTH:
        return "prose"
    if _value_pattern("blank").fullmatch(value):
        return "blank"
    match = _value_pattern("shapes").fullmatch(value)
    return (match and match.lastgroup) or "prose"


def could_be_name(text: str) -> bool:
    """Whether a cell could name a column: it is short, and is no address, date or number."""
    return len(text) <= MAX_NAME_LENGTH and not _NOT_A_NAME.search(text)


def is_listed(text: str) -> bool:
    """Whether each word is one that columns.toml lists. So "Home City" is a column's name, and "Kansas City" is not."""
    return could_be_name(text) and _is("listed", plain(text))


def is_known(text: str) -> bool:
    """Whether a cell is listed, or names a personal column."""
    return could_be_name(text) and (_is("listed", name := plain(text)) or _is("personal", name))


def is_header(cells: Sequence[str]) -> bool:
    """Whether a row is surely a header: names that we know outweigh its values, and are a third of its cells."""
    filled = [cell for cell in cells if cell.strip(" \t")]
    known, values = sum(map(is_known, filled)), sum(not could_be_name(cell) for cell in filled)
    return known >= min(2, len(cells)) and known > values and 3 * known >= len(filled)
