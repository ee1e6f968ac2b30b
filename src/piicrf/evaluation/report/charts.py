"""What each chart of the page shows."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from piicrf.evaluation.report import wording
from piicrf.evaluation.report.plot import Chart, Point, Series, chart
from piicrf.spans import LABEL_SEPARATOR, OUTSIDE
from piicrf.tags import types_of

MAX_HEAT_MAP_TYPES = 30
MAX_CURVE_POINTS = 400
LABELLED_THRESHOLDS = ("0.5", "0.7", "0.9", "0.99")
SAME_TYPE = "I- of the same type"

Models = dict[str, dict[str, Any]]  # "model", and perhaps "baseline" -> its part of the report


def trade_off(models: Models) -> Chart | None:
    """Leaks against false alarms at each threshold, and at the model's own operating points."""

    def point(rates: dict[str, Any], setting: str, radius: float, label: str = "") -> Point:
        shown = (f"{wording.TITLES[name]} {wording.number(rates[name], name)}" for name in rates if name != "threshold")
        return Point(rates["false_alarm_rate"], rates["leak_rate"], f"{setting}: {', '.join(shown)}", radius, label)

    model = models["model"]
    if not (model["overall"]["leak_rate"] and model["overall"]["false_alarm_rate"]):
        return None
    series = []
    for name, one in models.items():
        points = []
        for rates in one["thresholds"]:
            threshold = f"{rates['threshold']:g}"
            labelled = name == "model" and threshold in LABELLED_THRESHOLDS
            points.append(point(rates, f"threshold {threshold}", 3, threshold if labelled else ""))
        series.append(Series(f"{name}, by threshold", name, points))
    marks = [point(rates, name, 6, name) for name, rates in model["operating_points"].items()]
    series.append(Series("operating points", "ring", marks, joined=False))
    return chart(series, "False alarm rate (share of words)", "Leak rate (share of spans)", percent="xy", root=True)


def reliability(models: Models) -> Chart | None:
    """The share of entities that are right, against their confidence. A larger dot has more entities."""
    series = []
    for name, model in models.items():
        bins = model["calibration"]["bins"]
        total = sum(one["entities"] for one in bins)
        points = [
            Point(
                one["confidence"],
                one["accuracy"],
                f"{one['entities']:,} entities: confidence {one['confidence']:.3f}, right {one['accuracy']:.1%}",
                round(2 + 8 * (one["entities"] / total) ** 0.5, 1),
            )
            for one in bins
        ]
        series.append(Series(name, name, points))
    if not any(one.points for one in series):
        return None
    ideal = Series("perfect calibration", "guide", [Point(0, 0, radius=0), Point(1, 1, radius=0)])
    return chart([*series, ideal], "Confidence", "Exactly right", percent="y")


def loss(models: Models) -> Chart | None:
    """The training loss by step."""
    return chart([Series(name, name, _curve(model, "loss", 0)) for name, model in models.items()], "Step", "Loss")


def validation(models: Models) -> Chart | None:
    """Validation figures by step."""
    shown = (("eval_f1", "strict F1", ""), ("eval_covered", "spans covered", " dashed"))
    series = [
        Series(f"{name}, {title}", name + style, _curve(model, key, 3))
        for name, model in models.items()
        for key, title, style in shown
    ]
    return chart(series, "Step", "On validation data")


def _curve(model: dict[str, Any], key: str, radius: float) -> list[Point]:
    """A long curve is drawn through the means of neighbouring points."""
    pairs = np.array([(point["step"], point[key]) for point in model["training_curve"] if key in point], np.float64)
    parts = np.array_split(pairs, min(len(pairs), MAX_CURVE_POINTS)) if len(pairs) else []
    means = [part.mean(axis=0).tolist() for part in parts]
    radius = 3 if len(means) == 1 else radius  # one point makes no line
    return [Point(step, value, f"step {step:,.0f}: {value:.3f}", radius) for step, value in means]


@dataclass(frozen=True)
class HeatMap:
    """Transition scores, with a column for each tag left and a row for each tag entered."""

    columns: list[str]
    rows: dict[str, list[float | None]]  # None is a forbidden move
    scale: float  # the size of score that gets the full colour
    omitted_types: int


def heat_map(model: dict[str, Any]) -> HeatMap:
    """I-X can be entered only from its own type, so all I- rows fold into one and no score is lost."""
    tags, scores = model["transitions"]["tags"], model["transitions"]["scores"]
    index = {tag: position for position, tag in enumerate(tags)}
    types = types_of(tags)
    by_spans = [name for label in model["types"] for name in label.split(LABEL_SEPARATOR) if f"B-{name}" in index]
    shown = sorted(list(dict.fromkeys(by_spans + types))[:MAX_HEAT_MAP_TYPES])
    columns = [OUTSIDE] + [f"{prefix}-{name}" for prefix in "BI" for name in shown]

    def into(target: str) -> list[float | None]:
        return [scores[index[source]][index[target]] for source in columns]

    rows = {OUTSIDE: into(OUTSIDE)}
    rows[SAME_TYPE] = [None, *(scores[index[source]][index[f"I-{source[2:]}"]] for source in columns[1:])]
    rows |= {f"B-{name}": into(f"B-{name}") for name in shown}
    scale = max(abs(score) for row in rows.values() for score in row if score is not None)
    return HeatMap(columns, rows, scale or 1.0, len(types) - len(shown))
