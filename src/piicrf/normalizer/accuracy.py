"""Exact matches, by class."""

from collections import Counter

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
        width = max(map(len, [CHANGED, *self._tokens]))
        lines = [f"{'class':{width}}  {'tokens':>10}  {'right':>10}  accuracy"]
        for row, share in self.shares().items():
            lines.append(f"{row:{width}}  {self._tokens[row]:10,}  {self._right[row]:10,}  {share:8.2%}")
        return "\n".join(lines)
