"""The separator and the header of a CSV file."""

import csv
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

SEPARATORS = ",;\t|"
MAX_TITLE_LINES = 20
_MAX_HEADER_CHARACTERS = 1 << 16


class Header(NamedTuple):
    """The line that names the columns."""

    line: int
    separator: str
    names: list[str]


def find_header(
    lines: Iterable[str],
    is_header: Callable[[list[str]], bool],
    separators: str = SEPARATORS,
    spell: Callable[[str], str] = str,
) -> Header | None:
    """The first line whose cells, as `spell` writes them, satisfy `is_header`."""
    for number, line in enumerate(islice(lines, MAX_TITLE_LINES), 1):
        for separator in separators:
            written = line[:_MAX_HEADER_CHARACTERS].lstrip("\ufeff")
            names = list(map(spell, next(csv.reader([written], delimiter=separator, skipinitialspace=True), [])))
            if names and is_header(names):
                return Header(number, separator, names)
    return None


def separator_of(lines: Sequence[str]) -> tuple[str, int]:
    """The separator that gives most rows one width, and that width. csv.Sniffer is misled by titles and prose."""
    options = [(0, 1, ",")]
    for separator in SEPARATORS:
        widths: Counter[int] = Counter()
        rows = csv.reader(
            (line.lstrip("\ufeff") for line in lines), delimiter=separator, skipinitialspace=True, strict=True
        )
        with suppress(csv.Error):  # the lines may end inside a cell
            widths.update(len(cells) for cells in rows if "".join(cells).strip())
        options += [(count, width, separator) for width, count in widths.items() if width > 1]
    _, width, separator = max(options, key=lambda option: option[:2])
    return separator, width
