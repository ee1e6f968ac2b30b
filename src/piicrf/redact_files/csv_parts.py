"""Tables as parts, one for each row."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain, islice
from typing import NamedTuple

from piicrf.corpora.csv_files import MAX_TITLE_LINES, SEPARATORS
from piicrf.corpora.rows import MAX_ROW_CHARACTERS, TOO_LONG
from piicrf.errors import PiicrfError
from piicrf.redact_files import keys
from piicrf.redact_files.json_parts import unpacked
from piicrf.redact_files.parts import Field, Locator, Part, locator

_SAMPLED_LINES = 200
_DOUBLED_QUOTE = re.compile('""')
_VALUE = re.compile(r"@|^\W*\d[\d\W]*$")


class _Row(NamedTuple):
    line: int
    written: str
    cells: list[str]


def csv_parts(lines: Iterable[str], name: str) -> Iterator[Part]:
    """The header gives the keys. Rows above it, and a table without one, are read without keys."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_ROW_CHARACTERS))
    lines = iter(lines)
    sample: list[str] = []
    for line in lines:
        sample.append(line)
        if len(sample) == _SAMPLED_LINES or sum(map(len, sample)) > MAX_ROW_CHARACTERS:
            break
    separator, width = _dialect(sample)
    rows = _rows(chain(sample, lines), name, separator)
    first_rows = list(islice(rows, MAX_TITLE_LINES))
    header = _header(first_rows, width)
    names: list[str] = []
    for number, row in enumerate(chain(first_rows, rows), 1):
        fields = []
        if header and row.cells == header.cells:  # files that were joined repeat it
            names = ["" if keys.may_be_data(cell) else keys.plain(cell) for cell in row.cells]
            # Without names that we know, the row may be the first of the data.
            is_sure = _sureness(row) > 0
            for cell, locate in zip(row.cells, _locators(row), strict=True):
                if keys.may_be_data(cell) or not (is_sure or keys.is_known(cell)):
                    fields.append(Field((), cell, locate, is_cell=True))
        else:
            for column, (cell, locate) in enumerate(zip(row.cells, _locators(row), strict=True)):
                is_title = header and not names
                path = () if is_title else ("".join(names[column : column + 1]) or str(column),)
                value = Field(path, cell, locate, is_cell=True, is_structure=keys.is_structure(path, cell))
                is_quoted = row.written[locate(0) - 1 : locate(0)] == '"'
                fields += unpacked(value, lambda inner: inner.replace('"', '""')) if is_quoted else [value]
        yield Part(row.written, fields, number, row.line)


def _dialect(sample: list[str]) -> tuple[str, int]:
    """The separator that gives most rows one width, and that width. csv.Sniffer is misled by titles and prose."""
    options = [(0, 1, ",")]
    for separator in SEPARATORS:
        widths: Counter[int] = Counter()
        with suppress(PiicrfError):  # the sample may end inside a cell
            widths.update(len(row.cells) for row in _rows(sample, "", separator) if "".join(row.cells).strip())
        options += [(count, width, separator) for width, count in widths.items() if width > 1]
    _, width, separator = max(options, key=lambda option: option[:2])
    return separator, width


def _rows(lines: Iterable[str], name: str, separator: str) -> Iterator[_Row]:
    taken: list[str] = []
    start, size = 1, 0

    def recorded() -> Iterator[str]:
        nonlocal size
        for line in lines:
            size += len(line)
            if size > MAX_ROW_CHARACTERS:
                raise PiicrfError(f"{name}:{start}: {TOO_LONG}, or close its quotation mark")
            taken.append(line)
            yield line if taken[1:2] else line.lstrip("\ufeff")

    try:
        for cells in csv.reader(recorded(), delimiter=separator, skipinitialspace=True, strict=True):
            yield _Row(start, "".join(taken), cells)
            start, size = start + len(taken), 0
            taken.clear()
    except csv.Error:
        raise PiicrfError(
            f'{name}:{start}: a quoted cell does not end at a separator; inside one, write a quotation mark as ""'
        ) from None


def _locators(row: _Row) -> Iterator[Locator]:
    position = len(row.written) - len(row.written.lstrip("\ufeff"))
    for cell in row.cells:
        while row.written.startswith(" ", position):
            position += 1
        if row.written.startswith('"', position):
            written = cell.replace('"', '""')
            yield locator(written, position + 1, _DOUBLED_QUOTE)
            position += len(written) + 3
        else:
            yield locator(cell, position)
            position += len(cell) + 1


def _header(rows: list[_Row], width: int) -> _Row | None:
    """The row with most names that we know; or else the first full row, unless it holds values."""
    best = max(rows, key=_sureness, default=None)
    if best and _sureness(best) > 0:
        return best
    first = next((row for row in rows if 2 * len(_filled(row)) > width), None)
    if first and (any(map(keys.is_known, first.cells)) or not any(map(_VALUE.search, first.cells))):
        return first
    return None


def _sureness(row: _Row) -> int:
    cells = _filled(row)
    known = sum(map(keys.is_known, cells))
    if known < min(2, len(row.cells)) or 3 * known < len(cells):
        return 0
    return known - sum(bool(_VALUE.search(cell)) for cell in cells)


def _filled(row: _Row) -> list[str]:
    return [cell for cell in row.cells if cell.strip()]
