"""The labelled files of one evaluation."""

import sys
from collections.abc import Iterator, Sequence

from piicrf.corpora import Source
from piicrf.corpora.labels import LabelMapper
from piicrf.corpora.reading import GoodRow, mapper_for, read_rows
from piicrf.errors import PiicrfError
from piicrf.spans import Example

_PROGRESS_INTERVAL = 100  # texts
_CLEAR_LINE = "\r\x1b[K"


class Sources:
    """(name, examples) of each source. All are opened at once, so that a missing one fails before the model runs."""

    def __init__(self, specs: Sequence[str], skip_bad: bool) -> None:
        self.sources = {spec: Source.parse(spec) for spec in specs}
        if len(set(self.sources.values())) < len(specs):
            raise PiicrfError("a file is named twice, which would narrow the intervals; name each once")
        self._labellers = {spec: mapper_for(source) for spec, source in self.sources.items()}
        self._skip_bad = skip_bad
        self.skipped_rows = 0

    def __iter__(self) -> Iterator[tuple[str, Iterator[Example]]]:
        for spec, source in self.sources.items():
            yield spec, self._examples(source, self._labellers[spec])

    def _examples(self, source: Source, mapper: LabelMapper) -> Iterator[Example]:
        watched = sys.stderr.isatty()
        for number, (place, row) in enumerate(read_rows(source, mapper), 1):
            if isinstance(row, GoodRow):
                yield row.example
            elif self._skip_bad:
                self.skipped_rows += 1
            else:
                raise PiicrfError(f"{place}: {row} (--skip-bad leaves such rows out)")
            if watched and number % _PROGRESS_INTERVAL == 0:
                print(f"{_CLEAR_LINE}{source.path}: {number:,} rows\r", end="", file=sys.stderr, flush=True)
        if watched:
            print(_CLEAR_LINE, end="", file=sys.stderr, flush=True)
