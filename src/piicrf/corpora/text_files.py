"""Text files as people save them: compressed or not, in UTF-8, UTF-16 or UTF-32, with any line ending."""

import io
import json
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any, TextIO

from xopen import xopen

from piicrf.corpora.rows import MAX_ROW_CHARACTERS, TOO_LONG
from piicrf.errors import PiicrfError

_OTHER_FILES = {
    b"PK\x03\x04": "a ZIP archive or an Office document; unpack it, or save it as CSV or text",
    b"\xd0\xcf\x11\xe0": "an Office document; save it as CSV or text, or a message as .eml",
    b"%PDF-": "a PDF document; extract its text first",
    b"{\\rtf": "an RTF document; save it as plain text",
    b"PAR1\x15": "a Parquet file; end its name in .parquet",
    b"version https://git-lfs": "a Git LFS pointer; fetch the data with `git lfs pull`",
}
_DAMAGED = "the text or the bzip2, xz, Zstandard or gzip file is cut short or damaged; copy it again"


@contextmanager
def open_bytes(path: Path | None) -> Iterator[Any]:
    """A file, or standard input for None, decompressed. A file that is plainly no text is refused."""
    name = path or "standard input"
    # Opened by its descriptor, the file has no name, so xopen goes by its content.
    with (
        path.open("rb") if path else nullcontext(sys.stdin) as named,
        open(named.fileno(), "rb", closefd=False) as file,
    ):
        raw: Any = xopen(file, "rb", threads=0)
        try:
            start = raw.peek(64)
        except Exception:  # each compression library has errors of its own
            raise PiicrfError(f"{name}: {_DAMAGED}") from None
        for magic, advice in _OTHER_FILES.items():
            if start.startswith(magic):
                raise PiicrfError(f"{name} is {advice}")
        yield raw


@contextmanager
def open_text(path: Path | None, encoding: str | None = None) -> Iterator[TextIO]:
    """As `open_bytes`. `encoding` takes the place of UTF-8, unless the file has a byte-order mark.

    Line endings are kept. Bytes that are not valid become lone surrogates, so that only their row is bad.
    """
    with open_bytes(path) as raw:
        unicode = json.detect_encoding(raw.peek(64))
        errors = "surrogateescape" if "8" in unicode else "surrogatepass"
        yield io.TextIOWrapper(raw, encoding if encoding and unicode == "utf-8" else unicode, errors, newline="")


def pieces_of(stream: TextIO, name: str, size: int) -> Iterator[str]:
    """Lines with their endings, cut into pieces where they are longer than `size`."""
    try:
        yield from iter(lambda: stream.readline(size), "")
    except Exception:
        raise PiicrfError(f"{name}: {_DAMAGED}") from None


def head_of(stream: TextIO, name: str, size: int) -> str:
    """The first `size` characters. Leaves the stream at its start."""
    head = io.StringIO(newline="")
    for piece in pieces_of(stream, name, size):
        head.write(piece)
        if head.tell() >= size:
            break
    stream.seek(0)
    return head.getvalue()[:size].lstrip("\ufeff")


def lines_of(stream: TextIO, name: str) -> Iterator[str]:
    """Lines with their endings. One past the limit ends the file's reading, since it may never end."""
    for number, line in enumerate(pieces_of(stream, name, MAX_ROW_CHARACTERS + 2), 1):
        if len(line) > MAX_ROW_CHARACTERS and len(line.rstrip("\r\n")) > MAX_ROW_CHARACTERS:
            raise PiicrfError(f"{name}:{number}: {TOO_LONG}")
        yield line.lstrip("\ufeff")  # files joined with cat keep their byte-order marks
