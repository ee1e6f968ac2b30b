"""How far a run has come, on standard error."""

import time
from collections.abc import Iterable, Iterator

from piicrf.redact_files.parts import Part
from piicrf.terminal import StatusLine


class Progress(StatusLine):
    """`sizes` are the files' bytes, and 0 for a pipe."""

    def __init__(self, sizes: list[int], *, is_quiet: bool) -> None:
        super().__init__()
        self._sizes, self._total, self._is_quiet = sizes, sum(sizes), is_quiet
        self._files = self._bytes = self._records = 0

    def watching(self, parts: Iterable[Part]) -> Iterator[Part]:
        """Pass on the next file's parts."""
        size, record = self._sizes[self._files], 0
        self._files += 1
        for part in parts:
            self._records += part.record != record
            record = part.record
            if self.is_due() and not self._is_quiet:
                self.show(self._line(self._bytes + part.share_read * size))
            yield part
        self._bytes += size

    def _line(self, done: float) -> str:
        line = f"{self._records:,} records read in {time.monotonic() - self.started:.0f} s"
        return (
            f"{done / self._total:.0%}, file {self._files:,} of {len(self._sizes):,}, {line}" if self._total else line
        )
