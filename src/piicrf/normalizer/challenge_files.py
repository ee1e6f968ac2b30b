"""The Text Normalization Challenge's tables, read a sentence at a time. Every token stays text."""

import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from itertools import islice
from pathlib import Path
from typing import Any, TextIO

from piicrf.corpora.csv_files import header_with, read_csv
from piicrf.corpora.rows import BadRow, text_of
from piicrf.corpora.text_files import lines_of, open_text
from piicrf.errors import PiicrfError
from piicrf.normalizer.pairs import Sentence
from piicrf.text.delimited import Header

_TEST_COLUMNS = ("sentence_id", "token_id", "before")
_MAX_SENTENCE_TOKENS = 100_000


@contextmanager
def open_input(file: str) -> Iterator[tuple[TextIO, str]]:
    """A stream and its name. A pipe is copied to a temporary file first, since its start is read more than once."""
    if file != "-" and Path(file).is_file():
        with open_text(Path(file)) as stream:
            yield stream, file
        return
    name = "standard input" if file == "-" else file
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder) / "input"
        with nullcontext(sys.stdin.buffer) if file == "-" else Path(file).open("rb") as pipe, copy.open("wb") as sink:
            shutil.copyfileobj(pipe, sink)
        try:
            with open_text(copy) as stream:
                yield stream, name
        except PiicrfError as error:
            raise PiicrfError(str(error).replace(str(copy), name)) from None


def find_header(stream: TextIO, name: str) -> Header | None:
    """The first line that names two of the challenge's columns. Leaves the stream at its start."""
    header = header_with(lines_of(stream, name), lambda names: len(names.intersection(_TEST_COLUMNS)) >= 2)
    stream.seek(0)
    return header


def read_sentences(stream: TextIO, name: str, *, labelled: bool, max_rows: int | None = None) -> Iterator[Sentence]:
    """`labelled` asks for the spoken forms and classes too."""
    header = _checked_header(stream, name, (*_TEST_COLUMNS, "after") if labelled else _TEST_COLUMNS)
    sentence, last = Sentence([], [], [], []), (-1, -1)
    for place, row in islice(read_csv(stream, name, header), max_rows):
        try:
            position = _position(row, last)
            if position[0] != last[0] and sentence.tokens:
                yield sentence
                sentence = Sentence([], [], [], [])
            last = position
            _add_row(sentence, row, labelled)
        except BadRow as problem:
            raise PiicrfError(f"{place}: {problem}") from None
    if sentence.tokens:
        yield sentence


def _checked_header(stream: TextIO, name: str, columns: tuple[str, ...]) -> Header:
    header = find_header(stream, name)
    if header is None:
        raise PiicrfError(f"{name} has no header; its first line must name the columns {', '.join(columns)}")
    for column in columns:
        if header.names.count(column) != 1:
            raise PiicrfError(
                f"{name}:{header.line}: {header.names.count(column) or 'no'} columns are called {column}; "
                f"the file needs one each of {', '.join(columns)}"
            )
    return header


def _position(row: Any, last: tuple[int, int]) -> tuple[int, int]:
    if isinstance(row, BadRow):
        raise row
    sentence_id, token_id = row["sentence_id"], row["token_id"]
    # A space before an id means one before the token too, which would be taken as part of it.
    if not (sentence_id.isdecimal() and token_id.isdecimal() and len(sentence_id) + len(token_id) < 100):
        raise BadRow("sentence_id and token_id must be whole numbers; remove any space after the separators")
    position = int(sentence_id), int(token_id)
    # Shuffled rows would lose their neighbours. Whole sentences may come in any order.
    if position <= last and (position[1] or position[0] == last[0]):
        raise BadRow("the row is repeated or out of order; sort the file by sentence_id, then token_id")
    return position


def _add_row(sentence: Sentence, row: dict[str, str], labelled: bool) -> None:
    if len(sentence.tokens) == _MAX_SENTENCE_TOKENS:
        raise BadRow(f"the sentence has more than {_MAX_SENTENCE_TOKENS:,} tokens; give each its own sentence_id")
    sentence.tokens.append(_text(row["before"]))
    sentence.ids.append(f"{row['sentence_id']}_{row['token_id']}")
    if labelled:
        sentence.spoken.append(_text(row["after"]))
        derived = "UNCHANGED" if row["after"] == row["before"] else "CHANGED"
        sentence.kinds.append(_text(row.get("class", "")).strip() or derived)


def _text(cell: str) -> str:
    if "\n" in cell or "\r" in cell:  # two bare quotation marks have swallowed the rows between them
        raise BadRow('a cell runs over several lines; write a quotation mark as """"')
    return cell if cell.isascii() else text_of(cell)
