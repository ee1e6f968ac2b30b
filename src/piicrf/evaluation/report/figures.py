"""Sums to figures with confidence intervals: overall, by type and by source."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Any

import numpy as np

from piicrf.evaluation.report.intervals import Draws, Totals, percentile_interval, ratio, wilson_interval
from piicrf.evaluation.report.tally import EVERY_LABEL
from piicrf.spans import LABEL_SEPARATOR

Row = Totals[str]  # by field

# The figures that are compared and that a floor can name. Of the others, less is better.
HEADLINE = ("f1", "leak_rate", "false_alarm_rate")
MORE_IS_BETTER = ("precision", "recall", "f1")


@dataclass(frozen=True)
class Rows:
    """One model's sums, grouped in each way that the report shows them."""

    overall: Row
    types: dict[str, Row]
    sources: dict[str, Row]


def group(totals: Totals[tuple[str, str, str]]) -> Rows:
    """Group a tally's sums. Types come by falling number of spans."""
    overall: Row = Totals()
    types: defaultdict[str, Row] = defaultdict(Totals)
    sources: defaultdict[str, Row] = defaultdict(Totals)
    homes = _homes(totals)
    for (source, label, field), draws in totals.items():
        rows = [overall, sources[source]] if label == EVERY_LABEL else [types[homes.get((source, label), label)]]
        for row in rows:
            row.add({field: 1}, draws)
    for row in types.values():
        row.add({"words": 1}, overall["words"])
    return Rows(overall, dict(sorted(types.items(), key=lambda item: (-item[1]["gold"][0], item[0]))), dict(sources))


def describe(row: Row) -> dict[str, Any]:
    """A row's counts and figures. A figure with nothing to divide by is None."""
    counts = {
        "spans": row["gold"],
        "found": row["found"],
        "exact": row["exact"],
        "leaks": row["gold"] - row["covered"],
        "false_alarms": row["wrong_words"],
    }
    return {name: int(draws[0]) for name, draws in counts.items()} | {
        name: _estimate(name, part, whole) for name, (part, whole) in _shares(row).items()
    }


def difference(row: Row, other: Row, fewest: int = 0) -> dict[str, Any]:
    """`row` minus `other` on the same resamples, with a verdict for `row` wherever the interval excludes zero.

    A figure that rests on under `fewest` cases gets no verdict: every resample of one span says the same.
    """
    mine, theirs = _shares(row), _shares(other)
    figures: dict[str, Any] = dict.fromkeys(HEADLINE)
    for name in HEADLINE:
        draws = _figure(name, ratio(*mine[name])) - _figure(name, ratio(*theirs[name]))
        if not np.isnan(draws[0]):
            low, high = percentile_interval(draws)
            unclear = low <= 0 <= high or max(mine[name][1][0], theirs[name][1][0]) < fewest
            verdict = "unclear" if unclear else "better" if (low > 0) == (name in MORE_IS_BETTER) else "worse"
            figures[name] = {"value": float(draws[0]), "low": low, "high": high, "verdict": verdict}
    return figures


def _homes(totals: Totals[tuple[str, str, str]]) -> dict[tuple[str, str], str]:
    """(source, type) -> the label whose row takes that type's wrong entities.

    Where a source says only FIRSTNAME|SURNAME, a wrong FIRSTNAME belongs in that row. In a row of its own it would
    show a precision of 0 there, and of 1 for the partial label, whatever the model did.
    """
    labelled = [key for key in totals if key[2] == "gold" and key[1] != EVERY_LABEL]
    homes = {
        (source, name): label
        for source, label, _ in sorted(labelled, key=lambda key: (totals[key][0], key))  # the commonest label wins
        for name in label.split(LABEL_SEPARATOR)
    }
    return homes | {(source, label): label for source, label, _ in labelled}


def _shares(row: Row) -> dict[str, tuple[Draws, Draws]]:
    """(part, whole) of the share behind each figure. F1 is a function of the share of matches among all spans."""
    return {
        "precision": (row["exact"], row["found"]),
        "recall": (row["exact"], row["gold"]),
        "f1": (row["exact"], row["gold"] + row["found"] - row["exact"]),
        "leak_rate": (row["gold"] - row["covered"], row["gold"]),
        "false_alarm_rate": (row["wrong_words"], row["words"]),
    }


def _figure(name: str, share: Draws) -> Draws:
    return 2 * share / (1 + share) if name == "f1" else share


def _estimate(name: str, part: Draws, whole: Draws) -> dict[str, float] | None:
    if not whole[0]:
        return None
    shares = ratio(part, whole)
    # No resample of "0 leaks in 5 spans" has a leak, so the bootstrap alone would call that certain.
    ends = (*percentile_interval(shares), *wilson_interval(shares[0], whole[0]))
    value, low, high = _figure(name, np.array([shares[0], min(ends), max(ends)])).round(12).tolist()
    return {"value": value, "low": low, "high": high}
