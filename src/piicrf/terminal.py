"""Tables and progress, as the commands print them."""

import sys
import time
from collections.abc import Sequence

# A terminal's line is written over, and a log gets a new one.
SECONDS_ON_A_TERMINAL, SECONDS_IN_A_LOG = 0.5, 10.0
_CLEAR_LINE = "\r\x1b[K"


class StatusLine:
    """How far a run has come, on standard error. A short run says nothing."""

    def __init__(self) -> None:
        self._is_terminal = sys.stderr.isatty()
        self.started = self._shown = time.monotonic()

    def is_due(self) -> bool:
        return time.monotonic() - self._shown >= (SECONDS_ON_A_TERMINAL if self._is_terminal else SECONDS_IN_A_LOG)

    def show(self, line: str) -> None:
        self._shown = time.monotonic()
        print(f"{_CLEAR_LINE}{line}" if self._is_terminal else f"{line}\n", end="", file=sys.stderr, flush=True)

    def close(self) -> None:
        if self._is_terminal and self._shown > self.started:
            print(_CLEAR_LINE, end="", file=sys.stderr, flush=True)


def aligned(lines: Sequence[Sequence[str]]) -> str:
    """The first line has the titles. Titled columns go to the right; an untitled one hugs the one that it qualifies."""
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]

    def row(line: Sequence[str]) -> str:
        columns = zip(line[1:], widths[1:], lines[0][1:], strict=True)
        cells = (f"  {cell:>{width}}" if title else f" {cell:<{width}}" for cell, width, title in columns if width)
        return (line[0].ljust(widths[0]) + "".join(cells)).rstrip()

    return "\n".join(map(row, lines))


def time_left(started: float, done: int, total: int) -> str:
    """At the pace since the monotonic time `started`."""
    minutes, seconds = divmod(round((time.monotonic() - started) * (total - done) / max(1, done)), 60)
    return f"ETA {minutes}:{seconds:02}"
