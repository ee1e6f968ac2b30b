"""What the readers share: limits, places, and a row before its labels are mapped."""

import ast
import json
import re
import warnings
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, NamedTuple

from piicrf.spans import Mention

MAX_ROW_CHARACTERS = 8_000_000
MAX_TEXT_CHARACTERS = 1_000_000
MAX_NESTING = 100
TOO_LONG = f"the row has more than {MAX_ROW_CHARACTERS:,} characters; split the document into several rows"
TOO_DEEP = f"the row is nested more than {MAX_NESTING} levels deep; remove the nested field"

# Python's parser needs a few hundred bytes a character.
_MAX_PYTHON_LITERAL = 500_000
_ARRAY_WITHOUT_COMMAS = re.compile(r"""\[\s*(\d+\s+\d|'[^']*'\s+['"]|"[^"]*"\s+['"])""")


class BadRow(Exception):
    """One row is unusable, and the rest of its file can still be read. Never quotes the row's text."""


class LeftOut(Exception):
    """The file itself says that a row is not to be learned. The message is worded to follow "rows ..."."""


class Place(NamedTuple):
    """A file, with a line and a row number where they apply (else 0)."""

    file: str
    line: int = 0
    row: int = 0

    def __str__(self) -> str:
        return self.file + (f":{self.line}" if self.line else "") + (f" (row {self.row})" if self.row else "")


Record = tuple[Place, Any]  # a decoded row, or the BadRow that stands for it


class Mark(NamedTuple):
    """A span with the file's own label."""

    start: int
    end: int
    label: str


@dataclass(slots=True)
class Draft:
    """A row in code points, with the file's own labels. `notes` are warnings, worded to follow "rows ..."."""

    text: str
    marks: list[Mark] = field(default_factory=list)
    clusters: list[list[Mention]] = field(default_factory=list)
    unmarked: tuple[str, ...] = ()
    annotated: bool = True  # False: any type may occur outside the marks
    has_label_field: bool = True
    notes: list[str] = field(default_factory=list)


@lru_cache(maxsize=1024)
def field_name(name: str) -> str:
    """A field's name without regard to letter case or padding."""
    return re.sub(r"[\s-]+", "_", name.strip().lower())


def fields_of(value: Any, what: str) -> dict[str, Any]:
    """An object's fields by their plain names. Null counts as absent, as Arrow has no other way to say it."""
    if not isinstance(value, dict):
        raise BadRow(f"{what} must be an object with named fields")
    return {field_name(str(key)): item for key, item in value.items() if item is not None}


def first_of(fields: Mapping[str, Any], names: Iterable[str]) -> Any:
    """The first of the named fields that is present, or None."""
    for name in names:
        if name in fields:
            return fields[name]
    return None


def list_of(value: Any, what: str) -> list[Any]:
    """A list, also where a table stores it as JSON or Python text, or Arrow stores it as columns."""
    if isinstance(value, str):
        value = _parse_cell(value.strip(), what)
    if value is None:
        return []
    if isinstance(value, dict) and all(isinstance(column, list) for column in value.values()):
        if len({len(column) for column in value.values()}) > 1:
            raise BadRow(f"the lists in {what} differ in length")
        return [dict(zip(value, cells, strict=True)) for cells in zip(*value.values(), strict=True)]
    if not isinstance(value, list | tuple):
        raise BadRow(f"{what} must be a list")
    return list(value)


def text_of(value: Any) -> str:
    """The row's text, once it is known to be text that a tokenizer takes."""
    if not isinstance(value, str):
        raise BadRow("the text must be a string")
    if len(value) > MAX_TEXT_CHARACTERS:
        raise BadRow(f"the text has more than {MAX_TEXT_CHARACTERS:,} characters; split it into several rows")
    try:
        value.encode()
    except UnicodeEncodeError as error:
        raise BadRow(f"the text is not valid Unicode at offset {error.start}; save the file as UTF-8") from None
    return value


def _parse_cell(cell: str, what: str) -> Any:
    if not cell:
        return None
    try:
        return json.loads(cell)
    except RecursionError:
        raise BadRow(TOO_DEEP) from None
    except ValueError:
        pass
    # Python would join the strings of a printed NumPy array into one.
    if len(cell) <= _MAX_PYTHON_LITERAL and not _ARRAY_WITHOUT_COMMAS.match(cell):
        try:
            with warnings.catch_warnings(action="ignore"):
                return ast.literal_eval(cell)
        except (ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
            pass
    raise BadRow(f"{what} cannot be read as a list; write it as JSON")
