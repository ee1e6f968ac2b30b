"""A file as a stream of parts, each with the values that are written in it."""

import re
from bisect import bisect_right
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple

from piicrf.policy.columns import Cell
from piicrf.text.json_syntax import NUMBER

Locator = Callable[[int], int]  # it must be one that pickle can write

# A field takes several hundred bytes, however short it is.
MAX_FIELDS = 50_000


class Edit(NamedTuple):
    start: int
    end: int
    replacement: str


@dataclass(eq=False)
class Field(Cell):
    """One value, decoded. `locate` turns an offset in `text` into one in the part as it is written."""

    locate: Locator = int
    quote: str = ""  # for a number, which is masked whole: what makes a string of its placeholder
    is_cell: bool = False
    is_whole_text: bool = False  # of a text file, in which nothing is decoded
    is_structure: bool = False  # a key, a message's role or the like, which the model does not read
    is_media: bool = False  # a picture or a sound, which only a column's rule can mask
    is_kept: bool = False  # its column is not personal, so it takes only what rules have found
    is_allowed: bool = False  # the policy file keeps its column
    edits: list[Edit] = field(default_factory=list)  # in `text`, once it is masked


@dataclass(slots=True)
class Part:
    """A stretch of a file. It is a whole record, unless the record is very long. The parts add up to the file."""

    written: str
    fields: list[Field]
    record: int
    line: int
    before: str = ""  # what the model reads around a stretch of a long text
    after: str = ""
    rebuild: Callable[[], Any] = str  # for a record that is no text: makes it again, from its masked fields
    file: str = ""
    share_read: float = 0  # of its file
    mapping: dict[str, str] = field(default_factory=dict)  # the record's, in its last part, once that is masked

    @property
    def weight(self) -> int:
        """Roughly the bytes that it holds."""
        return 100 + len(self.written) + sum(100 + len(value.text) for value in self.fields)


def spliced(written: str, fields: Iterable[Field]) -> str:
    """The text with the edits of the fields that are written in it."""
    pieces, position = [], 0
    for value in fields:
        for start, end, replacement in value.edits:
            quote = "" if NUMBER.fullmatch(replacement) else value.quote
            pieces += [written[position : value.locate(start)], quote, replacement, quote]
            position = value.locate(end)
    return "".join(pieces) + written[position:]


def locator(written: str, start: int, escape: re.Pattern[str] | None = None) -> Locator:
    """For a value that is written at `start`, with escapes that each stand for one character."""
    ends: list[int] = []
    shifts = [start]
    for match in escape.finditer(written) if escape else ():
        shifts.append(shifts[-1] + len(match[0]) - 1)
        ends.append(start + match.end() - shifts[-1])
    return partial(_shifted, ends, shifts)


def nested(outer: Locator, start: int, inner: Locator, offset: int) -> int:
    """Locates within a value that is written at `start` of another value."""
    return outer(start + inner(offset))


def _shifted(ends: list[int], shifts: list[int], offset: int) -> int:
    return offset + shifts[bisect_right(ends, offset)]
