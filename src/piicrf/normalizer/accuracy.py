"""Exact matches, by class."""

from collections import Counter

from piicrf.terminal import aligned

ALL, CHANGED = "all tokens", "changed tokens"


class Accuracy:
    def __init__(self) -> None:
        self._tokens: Counter[str] = Counter()
        self._right: Counter[str] = Counter()

    def add(self, kind: str, token: str, wanted: str, predicted: str) -> None:
        for row in {kind, ALL, CHANGED if wanted != token else ALL}:
            self._tokens[row] += 1
            self._right[row] += predicted == wanted

    def shares(self) -> dict[str, float]:
        """Each class, then the totals. A row without tokens is left out."""
        rows = [*sorted(self._tokens.keys() - {ALL, CHANGED}), ALL, CHANGED]
        return {row: self._right[row] / self._tokens[row] for row in rows if self._tokens[row]}

    def table(self) -> str:
        rows = [
            [row, f"{self._tokens[row]:,}", f"{self._right[row]:,}", f"{share:.2%}"]
            for row, share in self.shares().items()
        ]
        return aligned([["class", "tokens", "right", "accuracy"], *rows])
