"""Redacting a file or a folder. Outputs appear whole or not at all, and never in an input's place."""

import codecs
import io
import json
import os
import re
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import IO, Any, TextIO

from xopen import xopen

from piicrf.corpora.rows import MAX_ROW_CHARACTERS
from piicrf.corpora.text_files import open_text, pieces_of
from piicrf.detector import Detector
from piicrf.errors import PiicrfError, say
from piicrf.files import new_folder, replacing_file, require_apart
from piicrf.redact_files.csv_parts import csv_parts
from piicrf.redact_files.json_parts import json_parts, jsonl_parts
from piicrf.redact_files.masking import masked
from piicrf.redact_files.parts import Part
from piicrf.text.tokens import MAX_TEXT_LENGTH

# The files of a folder that each format takes.
SUFFIXES = {
    "text": (".txt", ".md", ".log"),
    "json": (".json",),
    "jsonl": (".jsonl", ".ndjson"),
    "csv": (".csv", ".tsv"),
}
_COMPRESSIONS = (".gz", ".bz2", ".xz", ".zst")
_PIECE_CHARACTERS = 1 << 16
_NOT_TEXT = re.compile("[\ud800-\udfff]")


@dataclass(frozen=True)
class FileRedactor:
    """`options` are those of `Detector.redact`, with a loaded policy."""

    detector: Detector
    options: Mapping[str, Any]
    format: str

    def run(self, source: Path | None, out: Path | None, mapping: Path | None) -> None:
        """None stands for standard input, standard output and no mapping."""
        files = self._files_in(source) if source and source.is_dir() else None
        _check_outputs(out, mapping, [source, *(files or ())] if source else [], is_folder=files is not None)
        with ExitStack() as stack:
            # The mapping is renamed first, so that no redacted file is ever there without it.
            if source and files:
                if not out:
                    raise PiicrfError(f"{source} is a folder; name a new folder for the result with --out")
                draft = stack.enter_context(new_folder(out))
                log = stack.enter_context(replacing_file(mapping, private=True)) if mapping else None
                for file in files:
                    target = draft / file.relative_to(source)
                    target.parent.mkdir(parents=True, exist_ok=True)
                    with target.open("xb") as sink:
                        self._redact(file, sink, target.suffix, log)
            else:
                output = stack.enter_context(replacing_file(out)) if out else sys.stdout
                log = stack.enter_context(replacing_file(mapping, private=True)) if mapping else None
                self._redact(source, output.buffer, out.suffix if out else "", log)

    def _files_in(self, folder: Path) -> list[Path]:
        chosen, others = [], 0
        for parent, folders, names in os.walk(folder, onerror=_raise):
            others += sum(Path(parent, name).is_symlink() for name in folders)
            for file in (Path(parent, name) for name in names):
                name = file.stem if file.suffix.lower() in _COMPRESSIONS else file.name
                is_hidden = any(part.startswith(".") for part in file.relative_to(folder).parts)
                if name.lower().endswith(SUFFIXES[self.format]) and file.is_file() and not is_hidden:
                    chosen.append(file)
                else:
                    others += 1
        endings = " or ".join(SUFFIXES[self.format])
        if not chosen:
            raise PiicrfError(f"{folder} holds no {endings} file; check --format")
        if others:
            say(f"not copied from {folder}: {others:,} that are hidden, or are not {endings} files")
        return sorted(chosen)

    def _redact(self, source: Path | None, sink: IO[bytes], suffix: str, log: TextIO | None) -> None:
        name = str(source or "standard input")
        with open_text(source) as stream, ExitStack() as stack:
            if suffix.lower() in _COMPRESSIONS:
                packing: Any = suffix.lower()[1:]
                sink = stack.enter_context(xopen(sink, "wb", threads=0, format=packing))
            encode = _encoder(stream, sink)
            for record, results in groupby(self._results(stream, name), lambda result: result[0].record):
                line, mapping = 0, {}
                for part, text, added in results:
                    sink.write(encode(text))
                    line = line or part.line
                    if log:
                        mapping.update(added)
                if log and mapping:
                    log.write(json.dumps({"file": name, "line": line, "record": record, "mapping": mapping}) + "\n")
            sink.flush()  # a full disk must show before the mapping takes its name

    def _results(self, stream: TextIO, name: str) -> Iterator[tuple[Part, str, dict[str, str]]]:
        if self.format == "text":
            text = _whole(stream, name)
            redaction = self.detector.redact(text, **self.options)
            return iter([(Part(text, [], 1, 1), redaction.text, redaction.mapping)])
        read = {"json": json_parts, "jsonl": jsonl_parts, "csv": csv_parts}[self.format]
        pieces = _valid_pieces(stream, name, _PIECE_CHARACTERS if self.format == "json" else MAX_ROW_CHARACTERS + 1)
        return masked(read(pieces, name), name, self.detector, self.options)


def _raise(error: OSError) -> None:
    raise error


def _valid_pieces(stream: TextIO, name: str, size: int) -> Iterator[str]:
    line = 1
    for piece in pieces_of(stream, name, size):
        if _NOT_TEXT.search(piece):
            raise PiicrfError(f"{name}:{line}: the line is not valid text; save the file as UTF-8")
        line += piece.endswith(("\r", "\n"))
        yield piece


def _whole(stream: TextIO, name: str) -> str:
    text = io.StringIO(newline="")
    for piece in _valid_pieces(stream, name, _PIECE_CHARACTERS):
        text.write(piece)
        if text.tell() > MAX_TEXT_LENGTH:
            raise PiicrfError(f"{name}: longer than the limit of {MAX_TEXT_LENGTH:,} characters; split it")
    return text.getvalue()


def _encoder(stream: Any, sink: IO[bytes]) -> Callable[[str], bytes]:
    """Writes as the stream is written. Python's own encoders would change a byte-order mark's order."""
    start = stream.buffer.peek(4)
    for encoding in ("utf-32-le", "utf-32-be", "utf-16-le", "utf-16-be"):
        if start.startswith(mark := "\ufeff".encode(encoding)):
            sink.write(mark)
            return codecs.getincrementalencoder(encoding)().encode
    return codecs.getincrementalencoder(stream.encoding)().encode


def _check_outputs(out: Path | None, mapping: Path | None, inputs: list[Path], *, is_folder: bool) -> None:
    for flag, path in (("--out", out), ("--mapping", mapping)):
        if not path:
            continue
        if any(path.resolve().is_relative_to(source.resolve()) for source in inputs[:1]):
            raise PiicrfError(f"{path} is the input, or lies inside it; choose another {flag}")
        require_apart([path], inputs)
        if path is out and is_folder:
            if path.exists() and (not path.is_dir() or any(path.iterdir())):
                raise PiicrfError(f"{path} exists; give --out a new or empty folder")
        elif path.exists() and not path.is_file():
            raise PiicrfError(f"{path} is a folder or a device; give {flag} the name of a file")
    if out and mapping and mapping.resolve().is_relative_to(out.resolve()):
        raise PiicrfError("the mapping holds the personal data, so it must not be in --out; choose another --mapping")
