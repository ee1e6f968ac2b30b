"""How far a run has come, on standard error."""

import sys
import time
from collections.abc import Iterable, Iterator

from piicrf.redact_files.parts import Part

# A terminal's line is written over, and a log gets a new one.
SECONDS_ON_A_TERMINAL, SECONDS_IN_A_LOG = 0.5, 10.0


class Progress:
    """`sizes` are the files' bytes, and 0 for a pipe. A short run says nothing."""

    def __init__(self, sizes: list[int], *, is_quiet: bool) -> None:
        self._sizes, self._total, self._is_quiet = sizes, sum(sizes), is_quiet
        self._files = self._bytes = self._records = 0
        self._is_terminal = sys.stderr.isatty()
        self._started = self._shown = time.monotonic()

    def watching(self, parts: Iterable[Part]) -> Iterator[Part]:
        """Pass on the next file's parts."""
        size, record = self._sizes[self._files], 0
        self._files += 1
        for part in parts:
            self._records += part.record != record
            record = part.record
            if time.monotonic() - self._shown >= (SECONDS_ON_A_TERMINAL if self._is_terminal else SECONDS_IN_A_LOG):
                self._show(self._bytes + part.share_read * size)
            yield part
        self._bytes += size

    def close(self) -> None:
        if self._is_terminal and self._shown > self._started:
            print("\r\x1b[K", end="", file=sys.stderr, flush=True)

    def _show(self, done: float) -> None:
        self._shown = time.monotonic()
        if self._is_quiet:
            return
        line = f"{self._records:,} records read in {self._shown - self._started:.0f} s"
        if self._total:
            line = f"{done / self._total:.0%}, file {self._files:,} of {len(self._sizes):,}, {line}"
        print(
            f"\r\x1b[K{line}" if self._is_terminal else line,
            end="" if self._is_terminal else "\n",
            file=sys.stderr,
            flush=True,
        )
