"""Limits that a model must meet for the command to succeed."""

from dataclasses import dataclass
from typing import Any

from piicrf.errors import PiicrfError
from piicrf.evaluation.report.figures import HEADLINE, MORE_IS_BETTER


@dataclass(frozen=True)
class Floor:
    """A limit on one figure: for one type, or overall if `label` is empty."""

    figure: str
    label: str
    limit: float

    @classmethod
    def parse(cls, figure: str, spec: str) -> "Floor":
        """Read `0.9` or `EMAIL=0.9`."""
        label, _, number = spec.rpartition("=")
        try:
            limit = float(number)
        except ValueError:
            limit = -1
        if not 0 <= limit <= 1:
            raise PiicrfError(f"{_flag(figure)} takes a number from 0 to 1, as in 0.05 or EMAIL=0.05, not {spec!r}")
        return cls(figure, label, limit)

    def check(self, model: dict[str, Any]) -> dict[str, Any]:
        """A figure that the data cannot give fails: a misspelt type must not pass a CI job."""
        row = model["types"].get(self.label) if self.label else model["overall"]
        estimate = row and row[self.figure]
        value = estimate["value"] if estimate else None
        passed = value is not None and (value >= self.limit if self.figure in MORE_IS_BETTER else value <= self.limit)
        rule = f"{_flag(self.figure)} {self.label + '=' if self.label else ''}{self.limit:g}"
        return {"rule": rule, "value": value, "passed": passed}


def check_not_worse(comparison: dict[str, Any]) -> list[dict[str, Any]]:
    """One result for each overall figure that both models have."""
    return [
        {"rule": f"--fail-if-worse ({name})", "value": change["value"], "passed": change["verdict"] != "worse"}
        for name in HEADLINE
        if (change := comparison["overall"][name])
    ]


def _flag(figure: str) -> str:
    return f"--{'min' if figure in MORE_IS_BETTER else 'max'}-{figure.replace('_', '-')}"
