"""Text files as people save them: compressed or not, in UTF-8, UTF-16 or UTF-32, with any line ending."""

import codecs
import gzip
import io
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from piicrf.errors import PiicrfError
from piicrf.formats.rows import MAX_ROW_CHARACTERS, TOO_LONG

_OTHER_FILES = {
    b"PK\x03\x04": "a ZIP archive or an Excel workbook; unpack it, or save it as CSV",
    b"\xd0\xcf\x11\xe0": "an Office document; save it as CSV",
    b"\xfd7zXZ": "compressed with xz; unpack it, or use gzip",
    b"\x28\xb5\x2f\xfd": "compressed with Zstandard; unpack it, or use gzip",
    b"version https://git-lfs": "a Git LFS pointer; fetch the data with `git lfs pull`",
}


@contextmanager
def open_text(path: Path) -> Iterator[TextIO]:
    """Line endings are kept. Bytes that are not UTF-8 become lone surrogates, so that only their row is bad."""
    with path.open("rb") as file:
        compressed = file.read(2) == b"\x1f\x8b"
    try:
        with gzip.open(path) if compressed else path.open("rb") as raw:
            start = raw.read(64)
            raw.seek(0)
            for magic, advice in _OTHER_FILES.items():
                if start.startswith(magic):
                    raise PiicrfError(f"{path} is {advice}")
            encoding = _encoding(start)
            errors = "surrogateescape" if encoding == "utf-8-sig" else "surrogatepass"
            with io.TextIOWrapper(raw, encoding, errors, newline="") as stream:
                yield stream
    except (EOFError, zlib.error, gzip.BadGzipFile):
        raise PiicrfError(f"{path}: the gzip file is cut short or damaged; copy it again") from None
    except UnicodeDecodeError:
        raise PiicrfError(f"{path} is cut short, or is not text; save it as UTF-8") from None


def lines_of(stream: TextIO, name: str) -> Iterator[str]:
    """Lines with their endings. One past the limit ends the file's reading, since it may never end."""
    number = 0
    while line := stream.readline(MAX_ROW_CHARACTERS + 2):
        number += 1
        if len(line) > MAX_ROW_CHARACTERS and len(line.rstrip("\r\n")) > MAX_ROW_CHARACTERS:
            raise PiicrfError(f"{name}:{number}: {TOO_LONG}")
        yield line.lstrip("\ufeff")  # files joined with cat keep their byte-order marks


def _encoding(start: bytes) -> str:
    if start.startswith((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE)):
        return "utf-32"
    if start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf-16"
    if start[1::2].count(0) > len(start) / 4:
        return "utf-16-le"
    if start[::2].count(0) > len(start) / 4:
        return "utf-16-be"
    return "utf-8-sig"
