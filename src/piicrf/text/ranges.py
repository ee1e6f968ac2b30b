"""Stretches of a text, for asking what covers a span or lies near it."""

from bisect import bisect_right
from collections.abc import Iterable
from itertools import accumulate


class Ranges:
    """Ranges that may overlap, in any order."""

    def __init__(self, ranges: Iterable[tuple[int, int]]) -> None:
        ordered = sorted(ranges)
        self._starts = [start for start, _ in ordered]
        self._reach = list(accumulate((end for _, end in ordered), max))

    def cover(self, start: int, end: int) -> bool:
        """Whether one range holds all of the span."""
        index = bisect_right(self._starts, start)
        return index > 0 and self._reach[index - 1] >= end

    def gaps(self, start: int, end: int, limit: int) -> list[tuple[int, int]]:
        """What parts the span from the nearest range on each side, where that is at most `limit` long."""
        index = bisect_right(self._starts, start)
        gaps = [(min(self._reach[index - 1], start), start)] if index else []
        gaps += [(end, max(self._starts[index], end))] if index < len(self._starts) else []
        return [(first, last) for first, last in gaps if last - first <= limit]
