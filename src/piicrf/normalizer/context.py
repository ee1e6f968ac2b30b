"""A token among its neighbours, each known by its shape and, if it is common, by its word."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import lru_cache

UNKNOWN = 0
Window = tuple[str, ...]  # the token in the middle; "" beyond the sentence's ends

_MIN_COUNT = 10
_MAX_ENTRIES = 3000
_SHAPE_LENGTH = 24


def window_at(tokens: Sequence[str], index: int, reach: int) -> Window:
    return tuple(tokens[at] if 0 <= at < len(tokens) else "" for at in range(index - reach, index + reach + 1))


def token_of(window: Window) -> str:
    return window[len(window) // 2]


def shape(token: str) -> str:
    """ "McCoy" is "AaAa", "2016" is "9999" and "$3.50" is "$9.99"."""
    return _shape(token[:_SHAPE_LENGTH])


@lru_cache(maxsize=65_536)
def _shape(token: str) -> str:
    kinds = "".join("9" if c.isdecimal() else "A" if c.isupper() else "a" if c.isalpha() else c for c in token)
    return re.sub(r"(a)a+|(A{5})A+|(9{5})9+", r"\1\2\3", kinds)


class Lexicon:
    """The words and shapes that have an embedding of their own."""

    def __init__(self, entries: Sequence[str]) -> None:
        self.entries = list(entries)
        self._ids = {entry: number for number, entry in enumerate(entries, 1)}

    @classmethod
    def of(cls, tokens: Iterable[str]) -> "Lexicon":
        counts: Counter[str] = Counter()
        for token, count in Counter(tokens).items():
            counts[f"shape {shape(token)}"] += count
            if token.isalpha():  # a number is to be read from its digits, not remembered
                counts[f"word {token.lower()}"] += count
        return cls(["shape ", *(entry for entry, count in counts.most_common(_MAX_ENTRIES) if count >= _MIN_COUNT)])

    def __len__(self) -> int:
        return len(self.entries) + 1

    def ids(self, token: str) -> tuple[int, int]:
        return self._ids.get(f"word {token.lower()}", UNKNOWN), self._ids.get(f"shape {shape(token)}", UNKNOWN)
