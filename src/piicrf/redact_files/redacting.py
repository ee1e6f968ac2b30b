"""Redacting a file or a folder. Outputs appear whole or not at all, and never in an input's place."""

import json
import sys
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import IO, Any, TextIO

from xopen import xopen

from piicrf.errors import PiicrfError, say
from piicrf.files import new_folder, replacing_file, require_apart
from piicrf.redact_files.documents import COMPRESSIONS, SUFFIXES, Document, document, files_in, format_of
from piicrf.redact_files.file_names import FileNames
from piicrf.redact_files.finding import Finder
from piicrf.redact_files.mail_parts import MailDocument
from piicrf.redact_files.masking import Style, masked
from piicrf.redact_files.parts import Part
from piicrf.redact_files.progress import Progress


@dataclass(frozen=True)
class FileRedactor:
    """Without a `format`, each file's name shows its kind. `encoding` is that of files that are not Unicode."""

    finder: Finder
    style: Style
    format: str | None = None
    encoding: str | None = None

    def run(self, source: Path | None, out: Path | None, mapping: Path | None) -> None:
        """None stands for standard input, standard output and no mapping."""
        files = files_in(source, [self.format] if self.format else SUFFIXES) if source and source.is_dir() else None
        _check_outputs(out, mapping, [source, *(files or ())] if source else [], is_folder=files is not None)
        if files and not out:
            raise PiicrfError(f"{source} is a folder; name a new folder for the result with --out")
        with ExitStack() as stack:
            if source and files and out:
                draft = stack.enter_context(new_folder(out))
                log = stack.enter_context(replacing_file(mapping, private=True)) if mapping else None
                self._redact_folder(source, files, draft, log)
                return
            output = stack.enter_context(replacing_file(out)) if out else sys.stdout
            log = stack.enter_context(replacing_file(mapping, private=True)) if mapping else None
            self._redact_file(source, output.buffer, out, log)
            # A full disk must show before anything is renamed. Then the old output goes, the mapping takes its name,
            # and the new output last, so that wherever the run is killed, no output lies beside another run's mapping.
            output.flush()
            if log and out:
                log.flush()
                out.unlink(missing_ok=True)

    def _redact_file(self, source: Path | None, sink: IO[bytes], out: Path | None, log: TextIO | None) -> None:
        if source and source.suffix.lower() == ".mbox" and not self.format:
            raise PiicrfError(f"{source} is a mailbox, whose messages are encoded; export them as .eml files")
        kind = self.format or (source and format_of(source.name)) or "text"
        documents = [document(source, kind, self.encoding)]
        with closing(Progress([source.stat().st_size if source else 0], is_quiet=sink.isatty())) as progress:
            for parts in self._judged(documents, progress):
                self._write(documents[0], parts, sink, out.name if out else "", log, seed=0)
        _report_dropped(documents)

    def _redact_folder(self, folder: Path, files: list[Path], draft: Path, log: TextIO | None) -> None:
        kinds = [format_of(file.name) or "text" for file in files]
        # JSON is Unicode by its standard, so one run can take it beside tables that are not.
        documents = [
            document(file, kind, None if kind.startswith("json") else self.encoding)
            for file, kind in zip(files, kinds, strict=True)
        ]
        paths = [file.relative_to(folder) for file in files]
        names = FileNames(folder, paths)
        with closing(Progress([file.stat().st_size for file in files], is_quiet=False)) as progress:
            for number, parts in enumerate(self._judged(documents, progress)):
                with (draft / f".{number}").open("xb") as sink:  # its name is not masked yet
                    self._write(
                        documents[number], names.noting(paths[number], parts), sink, paths[number].name, log, number
                    )
        for number, (path, new_path, mapping) in enumerate(names.masked(self.finder, self.style)):
            if (target := draft / new_path).exists():
                raise PiicrfError(f"{folder / path} and another file would get the same name; rename one")
            target.parent.mkdir(parents=True, exist_ok=True)
            (draft / f".{number}").rename(target)
            if log and mapping:
                _log(log, file=str(folder / path), renamed=str(new_path), line=0, record=0, mapping=mapping)
        _report_dropped(documents)

    def _judged(self, documents: list[Document], progress: Progress) -> Iterator[Iterator[Part]]:
        """Each document's parts."""
        detected = self.finder.detected(part for each in documents for part in each.parts())
        for _, parts in groupby(detected, lambda part: part.file):
            yield self.finder.judged(progress.watching(parts))

    def _write(
        self, source: Document, parts: Iterable[Part], sink: IO[bytes], name: str, log: TextIO | None, seed: int
    ) -> None:
        parts = masked(parts, self.finder.selection, self.style, str(seed))
        with _compressed(sink, name) as packed:
            source.write(_logged(parts, log) if log else parts, packed)


@contextmanager
def _compressed(sink: IO[bytes], name: str) -> Iterator[IO[bytes]]:
    if (suffix := Path(name).suffix.lower()) not in COMPRESSIONS:
        yield sink
        return
    packing: Any = suffix[1:]
    with xopen(sink, "wb", threads=0, format=packing) as packed:
        yield packed


def _logged(parts: Iterable[Part], log: TextIO) -> Iterator[Part]:
    """Pass on masked parts, and write each record's mapping."""
    for _, parts_of_record in groupby(parts, lambda part: part.record):
        line = 0
        for part in parts_of_record:
            line = line or part.line
            if part.mapping:
                _log(log, file=part.file, line=line, record=part.record, mapping=part.mapping)
            yield part


def _log(log: TextIO, **entry: object) -> None:
    log.write(json.dumps(entry) + "\n")


def _report_dropped(documents: list[Document]) -> None:
    if dropped := sum(each.dropped for each in documents if isinstance(each, MailDocument)):
        say(f"attachments dropped, because they cannot be searched: {dropped:,}")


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
