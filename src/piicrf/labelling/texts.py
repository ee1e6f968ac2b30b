"""Unlabelled texts, from plain files, folders, JSON rows or a table's column."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple, TextIO

from piicrf.corpora.csv_files import header_with, read_csv
from piicrf.corpora.json_files import looks_like_json, read_json
from piicrf.corpora.rows import MAX_TEXT_CHARACTERS, BadRow, Place, Record, field_name, fields_of, first_of, text_of
from piicrf.corpora.span_rows import TEXT_FIELDS
from piicrf.corpora.text_files import head_of, open_text
from piicrf.errors import PiicrfError, say
from piicrf.redact_files.documents import files_in, format_of

_HEAD_CHARACTERS = 1 << 16


class Row(NamedTuple):
    text: str
    id: str | int  # the row's own, or else its place
    source: str


def files_of(paths: Iterable[Path]) -> list[Path]:
    """A folder gives the files of known kinds in it and its subfolders, in name order."""
    files: list[Path] = []
    for path in paths:
        if path.is_dir():
            files += files_in(path, ("text", "json", "jsonl", "csv"))
        elif path.is_file():
            files.append(path)
        else:
            raise PiicrfError(f"{path} is not a file or a folder; check the path, and save a pipe to a file")
    return files


def read_rows(files: Iterable[Path], column: str | None = None, id_column: str | None = None) -> list[Row]:
    """The rows that hold some text. The columns are also the fields of JSON rows."""
    names = (field_name(column),) if column else TEXT_FIELDS
    rows, empty = [], 0
    for file in files:
        with open_text(file) as stream:
            for place, record in _records(stream, file, names):
                try:
                    row = _row(record, place, names, id_column)
                except BadRow as problem:
                    raise PiicrfError(f"{place}: {problem}") from None
                if row.text.strip():
                    rows.append(row)
                else:
                    empty += 1
    if not rows:
        raise PiicrfError("the input holds no text; check the files and --column")
    if empty:
        say(f"left out, because their text is empty: {empty:,}")
    return rows


def _records(stream: TextIO, file: Path, names: tuple[str, ...]) -> Iterator[Record]:
    name, kind = str(file), format_of(file.name)
    head = head_of(stream, name, _HEAD_CHARACTERS)
    if kind in ("json", "jsonl") or (not kind and looks_like_json(head)):
        yield from read_json(stream, name, head)
    elif kind == "csv" and head.strip():
        lines = head.replace("\r\n", "\n").replace("\r", "\n").split("\n")
        if not (header := header_with(lines, lambda found: not found.isdisjoint(names))):
            raise PiicrfError(f"{name} has no column called {names[0]}; name the column of texts with --column")
        if header.names.count(names[0]) > 1:
            raise PiicrfError(f"{name}:{header.line}: two columns are called {names[0]}; rename or remove one")
        yield from read_csv(stream, name, header)
    else:
        # Further than the limit, so that a text past it is refused and not cut.
        yield Place(name), head_of(stream, name, 2 * MAX_TEXT_CHARACTERS)


def _row(record: Any, place: Place, names: tuple[str, ...], id_column: str | None) -> Row:
    if isinstance(record, BadRow):
        raise record
    if not place.line:  # a plain file
        if "\0" in record:
            raise BadRow("the file is not text; save it as plain text, JSON Lines or CSV")
        return Row(text_of(record), str(place), str(place))
    fields, source = fields_of(record, "a row"), str(place)
    if first_of(fields, names) is None and isinstance(fields.get("data"), dict):  # a Label Studio task
        record, fields = fields["data"], fields_of(fields["data"], "data")
        source = str(fields.get("source", source))
    if not set(names) & {field_name(str(key)) for key in record}:
        raise BadRow(f"the row has no field called {names[0]}; name the field of texts with --column")
    if id_column and field_name(id_column) not in fields:
        raise BadRow(f"the row has no {id_column}; check --id-column")
    text, identifier = first_of(fields, names), fields.get(field_name(id_column or "id"), "")
    if not isinstance(identifier, str | int):
        identifier = str(identifier)
    return Row(text_of("" if text is None else text), source if identifier == "" else identifier, source)
