"""A file as a stream of parts, each with the values that are written in it."""

import re
from bisect import bisect_right
from collections.abc import Callable
from dataclasses import dataclass

from piicrf.policy.columns import Cell

Locator = Callable[[int], int]


@dataclass(eq=False)
class Field(Cell):
    """One value, decoded. `locate` turns an offset in `text` into one in the part as it is written."""

    locate: Locator
    quote: str = ""  # for a JSON number: what makes a string of its placeholder
    is_cell: bool = False
    is_structure: bool = False  # such as a message's role, which is never masked


@dataclass(slots=True)
class Part:
    """A stretch of a file. It is a whole record, unless the record is very long. The parts add up to the file."""

    written: str
    fields: list[Field]
    record: int
    line: int


def locator(written: str, start: int, escape: re.Pattern[str] | None = None) -> Locator:
    """For a value that is written at `start`, with escapes that each stand for one character."""
    ends: list[int] = []
    shifts = [start]
    for match in escape.finditer(written) if escape else ():
        shifts.append(shifts[-1] + len(match[0]) - 1)
        ends.append(start + match.end() - shifts[-1])
    return lambda offset: offset + shifts[bisect_right(ends, offset)]
