"""How a long text is cut for the model: into stretches that are read and decoded apart, and those into windows."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

from piicrf.text.paragraphs import Paragraphs

# A line's end, or a sentence's. Four small letters before the full stop rule out "Mr." and "Blvd.".
_BREAK = re.compile(r"\n|[a-z]{4}[.!?] (?=[A-Z])")


class Window(NamedTuple):
    """Tokens [start, end) go through the model together; [keep_start, keep_end) take their emissions from it."""

    start: int
    end: int
    keep_start: int
    keep_end: int


@dataclass(frozen=True)
class Windowing:
    """`size` counts the two special tokens. Without `paragraphs`, a whole text is one stretch."""

    size: int = 256
    overlap: int = 64
    paragraphs: Paragraphs | None = None

    @classmethod
    def of(cls, size: int, paragraphs: Paragraphs | None = None) -> "Windowing":
        """With an overlap that leaves a token at the edge enough context, and runs few tokens twice."""
        return cls(size, min(size // 4, 32), paragraphs)

    def stretches(self, text: str, ids: Sequence[int], starts: Sequence[int]) -> Iterator[range]:
        """Where it can, a stretch fills most of one window, and ends with a line or a sentence.

        Such stretches need no overlap. `starts` are the tokens' places in the text.
        """
        if not self.paragraphs:
            yield range(len(ids))
            return
        after_marks = sorted({bisect_left(starts, mark.end()) for mark in _BREAK.finditer(text)})
        body, breaks = self.size - 2, [at for at in after_marks if self.paragraphs.may_part(ids, at)]
        for start, stop in pairwise([0, *self.paragraphs.cuts(ids), len(ids)]):
            while stop - start > body and (cut := _cut(ids, breaks, start, body)) < stop:
                yield range(start, cut)
                start = cut
            yield range(start, stop)

    def windows(self, stop: int, start: int = 0) -> list[Window]:
        """Each token of a stretch is kept once: neighbouring windows divide their overlap at its midpoint."""
        windows, kept = [], start
        while kept < stop:
            end = min(start + self.size - 2, stop)
            keep_end = end if end == stop else end - self.overlap // 2
            windows.append(Window(start, end, kept, keep_end))
            start, kept = end - self.overlap, keep_end
        return windows


def _cut(ids: Sequence[int], breaks: Sequence[int], start: int, body: int) -> int:
    """Of the breaks in a window's second half, the one with the highest rank. If it has none, the next one.

    The rank depends only on the tokens nearby. So after an edit the cuts soon fall where they did before, and the
    sidecar's cache knows the stretches that follow.
    """
    low, high = bisect_right(breaks, start + body // 2), bisect_right(breaks, start + body)
    if low == high:
        return breaks[high] if high < len(breaks) else len(ids)
    return max(breaks[low:high], key=lambda at: (_rank(ids[max(at - 6, 0) : at + 2]), at))


def _rank(ids: Sequence[int]) -> int:
    """FNV-1a, with a token id in place of each byte."""
    rank = 2166136261
    for token in ids:
        rank = (rank ^ token) * 16777619 % 2**32
    return rank
