"""The kinds of file, how a name shows them, and reading and writing those that are text."""

import codecs
import os
import re
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import IO, Any, Protocol

from piicrf.corpora.rows import MAX_ROW_CHARACTERS
from piicrf.corpora.text_files import open_text, pieces_of
from piicrf.errors import PiicrfError, say
from piicrf.redact_files.csv_parts import csv_parts
from piicrf.redact_files.json_parts import json_parts, jsonl_parts
from piicrf.redact_files.mail_parts import MailDocument
from piicrf.redact_files.parts import Part, spliced
from piicrf.redact_files.text_parts import text_parts

SUFFIXES = {
    "text": (".txt", ".md", ".rst", ".log", ".sql", ".html", ".htm", ".xml", ".yaml", ".yml"),
    "json": (".json",),
    "jsonl": (".jsonl", ".ndjson"),
    "csv": (".csv", ".tsv"),
    "parquet": (".parquet",),
    "eml": (".eml",),
}
COMPRESSIONS = (".gz", ".bz2", ".xz", ".zst")

_READERS = {"text": text_parts, "json": json_parts, "jsonl": jsonl_parts, "csv": csv_parts}
_PIECE_CHARACTERS = 1 << 16
_NOT_TEXT = re.compile("[\ud800-\udfff]")
_ROTATION = re.compile(r"(?<=\.log)[.-][\d-]+$")  # as in app.log.1


class Document(Protocol):
    """`parts` yields at least one part, and `write` is called once it has."""

    def parts(self) -> Iterator[Part]: ...

    def write(self, parts: Iterable[Part], sink: IO[bytes]) -> None: ...


def ending_of(name: str) -> str:
    """The end of a file's name that shows its kind, such as `.csv.gz`."""
    lower = name.lower()
    stem = _ROTATION.sub("", lower.removesuffix(next((end for end in COMPRESSIONS if lower.endswith(end)), "")))
    return name[len(name) - len(lower) + len(stem) - len(Path(stem).suffix) :]


def format_of(name: str) -> str | None:
    suffix = re.match(r"\.?[a-z]*", ending_of(name).lower())
    return next((kind for kind, suffixes in SUFFIXES.items() if suffix and suffix[0] in suffixes), None)


def files_in(folder: Path, kinds: Collection[str]) -> list[Path]:
    """The files of those kinds in the folder and its subfolders, in name order. The others are named to the user."""
    chosen: list[Path] = []
    left_out: list[Path] = []
    for parent, folders, names in os.walk(folder, onerror=_raise):
        closed = [name for name in folders if name.startswith(".") or Path(parent, name).is_symlink()]
        folders[:] = set(folders).difference(closed)
        for path in (Path(parent, name) for name in (*names, *closed)):
            is_taken = format_of(path.name) in kinds and path.is_file() and not path.name.startswith(".")
            (chosen if is_taken else left_out).append(path)
    if not chosen:
        endings = ", ".join(suffix for kind in kinds for suffix in SUFFIXES[kind])
        raise PiicrfError(f"{folder} holds no {endings} file; check the folder, or name a file")
    if left_out:
        named = "".join(f"\n  {path}" for path in sorted(left_out))
        say(f"left out of {folder}: {len(left_out):,} that are hidden, linked folders or of other kinds{named}")
    return sorted(chosen)


def _raise(error: OSError) -> None:
    raise error


def document(path: Path | None, kind: str, encoding: str | None) -> Document:
    """None is standard input."""
    if kind == "eml":
        return MailDocument(path, encoding)
    if kind != "parquet":
        return TextDocument(path, kind, encoding)
    if not path:
        raise PiicrfError("Parquet cannot be read from a pipe; name the file")
    try:
        from piicrf.redact_files.arrow_parts import ParquetDocument
    except ModuleNotFoundError:
        raise PiicrfError(
            f'{path}: Parquet needs pyarrow; install it from a clone with: pip install ".[parquet]"'
        ) from None
    return ParquetDocument(path)


class TextDocument:
    """Written again as it was, but for the masked characters."""

    def __init__(self, path: Path | None, kind: str, encoding: str | None) -> None:
        self._path, self._name, self._kind, self._encoding = path, str(path or "standard input"), kind, encoding

    def parts(self) -> Iterator[Part]:
        size = self._path.stat().st_size if self._path else 0
        with open_text(self._path, self._encoding) as stream:
            self._mark, self._encode = _encoder(stream)
            yield Part("", [], 0, 0, file=self._name)
            for part in _READERS[self._kind](self._pieces(stream), self._name):
                part.file = self._name
                with suppress(OSError, ZeroDivisionError):  # a pipe has no position and no size
                    part.share_read = os.lseek(stream.fileno(), 0, os.SEEK_CUR) / size
                yield part

    def write(self, parts: Iterable[Part], sink: IO[bytes]) -> None:
        sink.write(self._mark)
        for part in parts:
            try:
                sink.write(self._encode(spliced(part.written, part.fields)))
            except UnicodeEncodeError:
                raise PiicrfError(
                    f"{self._name}:{part.line}: its encoding cannot hold a stand-in; save the file as UTF-8"
                ) from None

    def _pieces(self, stream: Any) -> Iterator[str]:
        line, is_checked = 1, stream.encoding.startswith("utf")
        size = MAX_ROW_CHARACTERS + 1 if self._kind in ("csv", "jsonl") else _PIECE_CHARACTERS
        for piece in pieces_of(stream, self._name, size):
            if _NOT_TEXT.search(piece):
                raise PiicrfError(
                    f"{self._name}:{line}: the line is not valid {stream.encoding.upper()}; name the file's encoding, "
                    "such as --encoding cp1252 for what Excel saves, or save it as UTF-8"
                )
            if not is_checked and not piece.isascii():
                is_checked = True
                if _is_utf8(piece.encode(stream.encoding)):  # the model would not know the garbled names
                    raise PiicrfError(f"{self._name}:{line}: the line is UTF-8; redact this file without --encoding")
            line += piece.endswith(("\r", "\n"))
            yield piece


def _is_utf8(content: bytes) -> bool:
    return not _NOT_TEXT.search(content.decode(errors="surrogateescape"))


def _encoder(stream: Any) -> tuple[bytes, Callable[[str], bytes]]:
    """The byte-order mark, and the stream's own encoding. Python's encoders would change the mark's order."""
    start = stream.buffer.peek(4)
    for encoding in ("utf-32-le", "utf-32-be", "utf-16-le", "utf-16-be"):
        if start.startswith(mark := "\ufeff".encode(encoding)):
            return mark, codecs.getincrementalencoder(encoding)().encode
    return b"", codecs.getincrementalencoder(stream.encoding)().encode
