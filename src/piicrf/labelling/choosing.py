"""Which texts are most worth a person's time: the doubtful ones, of many kinds, without near-duplicates."""

import heapq
import math
import re
import zlib
from collections import Counter, defaultdict, deque
from collections.abc import Sequence
from itertools import pairwise

from piicrf.labelling.verdicts import Verdict

# What a doubt is still worth after each chosen text that has the same value.
_SEEN_BEFORE = 0.2
# Opening a task costs a reviewer about as long as reading this many words.
_WORDS_TO_OPEN = 30
# Texts that share this much of their pairs of words are near-duplicates.
_NEAR = 0.6
_KEYS, _TEXTS_A_KEY = 4, 50
_WORD = re.compile(r"[^\W_]+")
_DIGITS = re.compile(r"\d+")


def choose(texts: Sequence[str], verdicts: Sequence[Sequence[Verdict]], count: int) -> list[int]:
    """The indexes of up to `count` texts, best first.

    A text is worth the doubt of its spans, for each word that a person must read. A value that is doubtful in many
    texts counts for more, until a text with it has been chosen.
    """
    doubts = [_doubts(text, own) for text, own in zip(texts, verdicts, strict=True)]
    holders = Counter(value for own in doubts for value in own)
    weights = {value: 1 + math.log(number) for value, number in holders.items()}
    costs = [_WORDS_TO_OPEN + len(text.split()) for text in texts]

    def rank(at: int) -> tuple[float, int, int]:
        worth = sum(doubt * weights[value] for value, doubt in doubts[at].items())
        return -worth / costs[at], zlib.crc32(texts[at].encode()), at  # ties do not favour the first file

    waiting = sorted(map(rank, range(len(texts))))
    chosen: list[int] = []
    seen = _Seen()
    while waiting and len(chosen) < count:
        # A text's worth only falls, so one that is still the best after an update is the best of all.
        at = heapq.heappop(waiting)[-1]
        if waiting and (updated := rank(at)) > waiting[0]:
            heapq.heappush(waiting, updated)
        # One template with other values is the same without its spans, unless the model found them unevenly.
        elif seen.add({_word_pairs(texts[at], verdicts[at]), _word_pairs(texts[at], ())}):
            chosen.append(at)
            for value in doubts[at]:
                weights[value] *= _SEEN_BEFORE
    return chosen


def _doubts(text: str, verdicts: Sequence[Verdict]) -> dict[str, float]:
    doubts: dict[str, float] = {}
    for span, doubt in verdicts:
        value = _plain(text[span.start : span.end])
        doubts[value] = max(doubt, doubts.get(value, 0))
    return doubts


def _plain(text: str) -> str:
    return _DIGITS.sub("0", text.casefold())


def _word_pairs(text: str, verdicts: Sequence[Verdict]) -> frozenset[int]:
    """The hashes of neighbouring words outside the spans. All numbers are alike."""
    edges = [0, *(edge for span, _ in verdicts for edge in (span.start, span.end)), len(text)]
    rest = " ".join(text[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True))
    words = ["", *(_WORD.findall(_plain(rest)) or _WORD.findall(_plain(text))), ""]
    return frozenset(zlib.crc32(f"{one} {other}".encode()) for one, other in pairwise(words))


class _Seen:
    """Similar sets almost surely share one of their smallest hashes, so each is compared with only a few others."""

    def __init__(self) -> None:
        self._by_key: defaultdict[int, deque[frozenset[int]]] = defaultdict(lambda: deque(maxlen=_TEXTS_A_KEY))

    def add(self, forms: set[frozenset[int]]) -> bool:
        """Whether a text is new in each of its forms."""
        buckets = [(pairs, self._by_key[key]) for pairs in forms for key in heapq.nsmallest(_KEYS, pairs)]
        for pairs, other in {(pairs, other) for pairs, bucket in buckets for other in bucket}:
            shared = len(pairs & other)
            if shared >= _NEAR * (len(pairs) + len(other) - shared):
                return False
        for pairs, bucket in buckets:
            bucket.append(pairs)
        return True
