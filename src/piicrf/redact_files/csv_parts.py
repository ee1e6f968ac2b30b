"""Tables as parts, one for each row."""

import csv
import re
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import NamedTuple

from piicrf.corpora.rows import MAX_ROW_CHARACTERS, TOO_LONG
from piicrf.errors import PiicrfError
from piicrf.policy.column_names import could_be_name, is_header, is_listed, plain
from piicrf.redact_files import keys
from piicrf.redact_files.json_parts import unpacked
from piicrf.redact_files.parts import MAX_FIELDS, Field, Locator, Part, locator
from piicrf.text.delimited import Header, find_header, separator_of

_SAMPLED_LINES = 200
_DOUBLED_QUOTE = re.compile('""')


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
    separator, width = separator_of(sample)
    header = _header(sample, separator, width)
    names: list[str] = []
    for number, row in enumerate(_rows(chain(sample, lines), name, separator), 1):
        fields = []
        if header and row.cells == header.names:  # files that were joined repeat it
            names = [plain(cell) if could_be_name(cell) else "" for cell in row.cells]
            # The row may be the first of the data, so it is searched too.
            for cell, locate in zip(row.cells, _locators(row), strict=True):
                fields.append(Field((), cell, locate, is_cell=True, is_structure=is_listed(cell)))
        else:
            for column, (cell, locate) in enumerate(zip(row.cells, _locators(row), strict=True)):
                is_title = header and not names
                path = () if is_title else ("".join(names[column : column + 1]) or str(column),)
                value = Field(path, cell, locate, is_cell=True, is_structure=keys.is_structure(path, cell))
                is_quoted = row.written[locate(0) - 1 : locate(0)] == '"'
                is_whole = not is_quoted or len(fields) > MAX_FIELDS
                fields += [value] if is_whole else unpacked(value, lambda inner: inner.replace('"', '""'))
        yield Part(row.written, fields, number, row.line)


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
            if len(cells) > MAX_FIELDS:
                raise PiicrfError(f"{name}:{start}: the row has more than {MAX_FIELDS:,} cells; split the table")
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


def _header(lines: list[str], separator: str, width: int) -> Header | None:
    """The first row with names that we know; or else the first full row, unless it holds values."""
    first = find_header(lines, lambda cells: 2 * sum(bool(cell.strip()) for cell in cells) > width, separator)
    is_named = first and (any(map(is_listed, first.names)) or all(map(could_be_name, first.names)))
    return find_header(lines, is_header, separator) or (first if is_named else None)
