"""Tables and times, as the commands print them."""

import time
from collections.abc import Sequence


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
