"""The content of report.json. The table and the page show nothing that is not in it."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from piicrf.errors import PiicrfError
from piicrf.evaluation.metrics import Counts
from piicrf.evaluation.report import figures
from piicrf.evaluation.report.intervals import LEVEL, RESAMPLES, Totals, text_weights
from piicrf.evaluation.report.models import Model
from piicrf.evaluation.report.tally import CALIBRATION_BINS, MISTAKE_GROUPS, Tally
from piicrf.policy.selection import Selection
from piicrf.spans import LABEL_SEPARATOR, Example
from piicrf.tags import types_of

FORMAT_VERSION = 1
FEW_TEXTS = 30
FEW_SPANS = 10

Report = dict[str, Any]


def evaluate(
    model: Model,
    sources: Iterable[tuple[str, Iterable[Example]]],
    selection: Selection,
    baseline: Model | None = None,
    keep_mistakes: bool = False,
) -> Report:
    """Measure a model, and a baseline on the same texts, over (name, examples) sources that are each read once."""
    tally = Tally(model.tagger, selection, keep_mistakes)
    baseline_tally = Tally(baseline.tagger, selection) if baseline else None
    _run([tally, baseline_tally] if baseline_tally else [tally], sources)
    rows = figures.group(tally.totals)
    report: Report = {
        "format_version": FORMAT_VERSION,
        "data": {"texts": int(rows.overall["texts"][0]), "words": int(rows.overall["words"][0]), "skipped_rows": 0},
        "intervals": {"level": LEVEL, "resamples": RESAMPLES},
        "warnings": _warnings(model, rows) + _untuned([model, baseline], selection),
        "floors": [],
        "model": _describe(model, tally, rows),
        "baseline": None,
        "comparison": None,
    }
    if baseline and baseline_tally:
        baseline_rows = figures.group(baseline_tally.totals)
        report["baseline"] = _describe(baseline, baseline_tally, baseline_rows)
        report["comparison"] = _compare(rows, baseline_rows)
    if keep_mistakes:
        report["mistakes"] = {
            group: {"count": tally.mistake_counts[group], "first": tally.mistakes[group]} for group in MISTAKE_GROUPS
        }
    return report


def _run(tallies: Sequence[Tally], sources: Iterable[tuple[str, Iterable[Example]]]) -> None:
    all_weights = text_weights()
    for source, examples in sources:
        number = 0
        for number, example in enumerate(examples, 1):
            weights = next(all_weights)
            try:
                for tally in tallies:
                    tally.add(source, number, example, weights)
            except PiicrfError as error:
                raise PiicrfError(f"{source}, example {number}: {error}") from None
        if not number:
            raise PiicrfError(f"{source} has no examples to evaluate; `piicrf check` shows what is read from it")


def _describe(model: Model, tally: Tally, rows: figures.Rows) -> dict[str, Any]:
    words = int(rows.overall["words"][0])
    confusions = sorted(tally.confusions.items(), key=lambda item: (-item[1], str(item[0])))
    moves = model.tagger.transitions.moves.astype(np.float64).round(4)
    return {
        "path": model.path,
        "kind": model.kind,
        "policy": tally.selection.policy.name,
        "operating_point": tally.selection.operating_point,
        "threshold": tally.threshold,
        "overall": figures.describe(rows.overall),
        "types": {label: figures.describe(row) for label, row in rows.types.items()},
        "sources": {
            name: {"texts": int(row["texts"][0])} | figures.describe(row) for name, row in rows.sources.items()
        },
        "confusions": [
            {"kind": kind, "gold": gold, "found": found, "count": count} for (kind, gold, found), count in confusions
        ],
        "thresholds": [{"threshold": value} | _rates(counts, words) for value, counts in tally.sweep.items()],
        "operating_points": {name: _rates(counts, words) for name, counts in tally.operating_points.items()},
        "calibration": _calibration(tally),
        "training_curve": model.training_curve,
        "transitions": {
            "tags": list(model.tagger.tags),
            "scores": [[score if score > -np.inf else None for score in row] for row in moves.tolist()],
        },
    }


def _rates(counts: Counts, words: int) -> dict[str, float | None]:
    return {
        "f1": counts.f1 if counts.gold + counts.found else None,
        "leak_rate": (counts.gold - counts.covered) / counts.gold if counts.gold else None,
        "false_alarm_rate": counts.wrong_words / words if words else None,
    }


def _calibration(tally: Tally) -> dict[str, Any]:
    bins = [
        {
            "low": index / CALIBRATION_BINS,
            "high": (index + 1) / CALIBRATION_BINS,
            "entities": count,
            "confidence": confidence / count,
            "accuracy": right / count,
        }
        for index, (count, confidence, right) in sorted(tally.calibration.items())
    ]
    total = sum(one["entities"] for one in bins)
    gap = sum(one["entities"] * abs(one["confidence"] - one["accuracy"]) for one in bins)
    return {"expected_calibration_error": gap / total if total else None, "bins": bins}


def _compare(rows: figures.Rows, baseline: figures.Rows) -> dict[str, Any]:
    absent: figures.Row = Totals()  # a type that only one of the models ever reported
    absent.add({"words": 1}, rows.overall["words"])
    return {
        "overall": figures.difference(rows.overall, baseline.overall),
        "types": {
            label: figures.difference(rows.types.get(label, absent), baseline.types.get(label, absent), FEW_SPANS)
            for label in rows.types | baseline.types
        },
    }


def _warnings(model: Model, rows: figures.Rows) -> list[str]:
    known = set(types_of(model.tagger.tags))
    warnings = []
    if unknown := [label for label in rows.types if known.isdisjoint(label.split(LABEL_SEPARATOR))]:
        warnings.append(
            f"The model has no type for these labels, so they never match exactly: {', '.join(unknown)}. "
            "A label map can rename them."
        )
    if rows.overall["texts"][0] < FEW_TEXTS:
        warnings.append(f"With fewer than {FEW_TEXTS} texts the intervals may be too narrow.")
    return warnings


def _untuned(models: Iterable[Model | None], selection: Selection) -> list[str]:
    return [
        f"{model.path} is a checkpoint, where {selection.operating_point} is plain decoding; quantizing fits it."
        for model in models
        if model and model.kind == "checkpoint" and selection.operating_point != Selection().operating_point
    ]
