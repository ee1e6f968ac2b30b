"""The labelled files of one evaluation."""

from collections.abc import Iterator, Sequence
from contextlib import closing

from piicrf.corpora import Source
from piicrf.corpora.labels import LabelMapper
from piicrf.corpora.reading import GoodRow, mapper_for, read_rows
from piicrf.errors import PiicrfError
from piicrf.spans import Example
from piicrf.terminal import StatusLine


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
        with closing(StatusLine()) as status:
            for number, (place, row) in enumerate(read_rows(source, mapper), 1):
                if isinstance(row, GoodRow):
                    yield row.example
                elif self._skip_bad:
                    self.skipped_rows += 1
                else:
                    raise PiicrfError(f"{place}: {row} (--skip-bad leaves such rows out)")
                if status.is_due():
                    status.show(f"{source.path}: {number:,} rows")
