"""Tables with a header: one text or one list of tokens a row."""

import csv
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import TextIO

from piicrf.corpora.rows import MAX_ROW_CHARACTERS, TOO_LONG, BadRow, Place, Record, field_name
from piicrf.corpora.span_rows import SPAN_FIELDS, TEXT_FIELDS
from piicrf.corpora.text_files import lines_of
from piicrf.corpora.token_rows import TAG_FIELDS, TOKEN_FIELDS
from piicrf.errors import PiicrfError
from piicrf.text.delimited import Header, find_header


def header_with(lines: Iterable[str], are_wanted: Callable[[set[str]], bool]) -> Header | None:
    """The first line whose plain field names are the wanted ones."""
    return find_header(lines, lambda names: are_wanted(set(names)), spell=field_name)


def names_labels(names: set[str]) -> bool:
    """Whether there is a text column and a label column."""
    pairs = ((TEXT_FIELDS, SPAN_FIELDS), (TOKEN_FIELDS, TAG_FIELDS))
    return any(names.intersection(content) and names.intersection(labels) for content, labels in pairs)


def read_csv(stream: TextIO, name: str, header: Header) -> Iterator[Record]:
    """The rows under the header, by column name."""
    for column in (*TEXT_FIELDS, *SPAN_FIELDS, *TOKEN_FIELDS, *TAG_FIELDS):
        if header.names.count(column) > 1:
            raise PiicrfError(f"{name}:{header.line}: two columns are called {column}; rename or remove one")
    csv.field_size_limit(max(csv.field_size_limit(), MAX_ROW_CHARACTERS))
    place, size = Place(name, header.line + 1), 0

    def lines() -> Iterator[str]:
        nonlocal size
        for line in islice(lines_of(stream, name), header.line, None):
            size += len(line)
            if size > MAX_ROW_CHARACTERS:
                raise PiicrfError(f"{place}: {TOO_LONG}, or close its quotation mark")
            yield line

    # Strict, or a stray quotation mark would swallow the rows after it.
    reader = csv.reader(lines(), delimiter=header.separator, strict=True)
    width = max(column for column, title in enumerate(header.names, 1) if title)
    try:
        for cells in reader:
            if "".join(cells).strip() and [cell.strip().lower() for cell in cells] != header.names:
                if len(cells) < width or "".join(cells[len(header.names) :]).strip():
                    problem = f"the row has {len(cells)} cells and the header {width}; quote cells that hold separators"
                    yield place, BadRow(problem)
                else:
                    yield place, dict(zip(header.names, cells, strict=False))
            place, size = Place(name, header.line + reader.line_num + 1), 0
    except csv.Error:
        raise PiicrfError(f'{place}: a quotation mark is not closed; inside a quoted cell, write it as ""') from None
