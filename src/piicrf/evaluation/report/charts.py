"""The page's charts, drawn by Matplotlib as inline SVG."""

import io
import re
from collections.abc import Sequence
from itertools import cycle
from typing import Any

import numpy as np
from markupsafe import Markup
from matplotlib import colormaps, rc_context
from matplotlib.axes import Axes
from matplotlib.colors import CenteredNorm
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from piicrf.evaluation.report import wording
from piicrf.spans import LABEL_SEPARATOR, OUTSIDE
from piicrf.tags import types_of

MAX_HEAT_MAP_TYPES = 30
MAX_CURVE_POINTS = 400
LABELLED_THRESHOLDS = (0.5, 0.7, 0.9, 0.99)
SAME_TYPE = "I- of the same type"

_COLOURS = {"model": "#1f62b8", "baseline": "#c65d0e"}
# Text stays text, whatever signs it holds, and the same report gives the same page.
_STYLE: Any = {"svg.fonttype": "none", "text.parse_math": False, "svg.hashsalt": "", "font.size": 9}
_CELL_INCHES, _MARGIN_INCHES = 0.19, 1.7

Models = dict[str, dict[str, Any]]  # "model", and perhaps "baseline" -> its part of the report


def draw(models: Models) -> dict[str, Markup | None]:
    """Each chart by its name, or None if it has nothing to show."""
    with rc_context(_STYLE):
        return {
            "trade_off": _trade_off(models),
            "reliability": _reliability(models),
            "loss": _curves(models, "Loss", {"loss": ("loss", "-")}),
            "validation": _curves(
                models, "On validation data", {"eval_f1": ("strict F1", ".-"), "eval_covered": ("spans covered", ".--")}
            ),
            "heat_map": _heat_map(*transition_table(models["model"])),
        }


def _trade_off(models: Models) -> Markup | None:
    """Leaks against false alarms at each threshold, and at the model's own operating points."""
    model = models["model"]
    if not (model["overall"]["leak_rate"] and model["overall"]["false_alarm_rate"]):
        return None
    axes = _axes("False alarm rate (share of words)", "Leak rate (share of spans)")

    def place(rates: dict[str, Any]) -> tuple[float, float]:
        return rates["false_alarm_rate"], rates["leak_rate"]

    for name, one in models.items():
        x, y = zip(*map(place, one["thresholds"]), strict=True)
        axes.plot(x, y, color=_COLOURS[name], label=f"{name}, by threshold")
        _dots(axes, x, y, [f"threshold {rates['threshold']:g}" for rates in one["thresholds"]], c=_COLOURS[name], s=14)
    for rates in model["thresholds"]:
        if rates["threshold"] in LABELLED_THRESHOLDS:
            axes.annotate(f"{rates['threshold']:g}", place(rates), (4, 4), textcoords="offset points")
    for (name, rates), marker in zip(model["operating_points"].items(), cycle("osD^"), strict=False):
        axes.plot(*place(rates), marker, color="black", fillstyle="none", markersize=9, label=name)
    for set_scale, axis in ((axes.set_xscale, axes.xaxis), (axes.set_yscale, axes.yaxis)):
        set_scale("function", functions=(lambda share: np.sqrt(np.maximum(share, 0)), np.square))
        axis.set_major_locator(MaxNLocator(4))
        axis.set_major_formatter(PercentFormatter(1))
    return _finished(axes)


def _reliability(models: Models) -> Markup | None:
    """The share of entities that are right, against their confidence. A larger dot has more entities."""
    binned = {name: bins for name, model in models.items() if (bins := model["calibration"]["bins"])}
    if not binned:
        return None
    axes = _axes("Confidence", "Exactly right")
    axes.plot([0, 1], [0, 1], "--", color="grey", label="perfect calibration")
    for name, bins in binned.items():
        x, y, counts = np.array([(one["confidence"], one["accuracy"], one["entities"]) for one in bins]).T
        axes.plot(x, y, color=_COLOURS[name], label=name)
        tips = [f"{one['entities']:,} entities, {one['accuracy']:.1%} right" for one in bins]
        _dots(axes, x, y, tips, c=_COLOURS[name], s=10 + 200 * counts / counts.sum())
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    return _finished(axes)


def _curves(models: Models, title: str, shown: dict[str, tuple[str, str]]) -> Markup | None:
    """Figures of the training run by step. `shown` gives each figure's name and line style."""
    curves = {(name, key): points for name in models for key in shown if (points := curve(models[name], key))}
    if not curves:
        return None
    axes = _axes("Step", title)
    for (name, key), points in curves.items():
        label, style = shown[key]
        x, y = zip(*points, strict=True)
        axes.plot(x, y, style if len(points) > 1 else ".", color=_COLOURS[name], label=f"{name}, {label}")
        _dots(axes, x, y, [f"step {step:,.0f}: {value:.3f}" for step, value in points], alpha=0)
    return _finished(axes)


def curve(model: dict[str, Any], key: str) -> list[list[float]]:
    """(step, value) pairs. A long curve is drawn through the means of neighbouring points."""
    pairs = np.array([(point["step"], point[key]) for point in model["training_curve"] if key in point], np.float64)
    parts = np.array_split(pairs, min(len(pairs), MAX_CURVE_POINTS)) if len(pairs) else []
    return [part.mean(axis=0).tolist() for part in parts]


def transition_table(model: dict[str, Any]) -> tuple[list[str], dict[str, list[float | None]]]:
    """The tags left, and for each tag entered its score from each of them. None is a forbidden move.

    I-X can be entered only from its own type, so all I- rows fold into one and no score is lost.
    """
    tags, scores = model["transitions"]["tags"], model["transitions"]["scores"]
    index = {tag: position for position, tag in enumerate(tags)}
    by_spans = [name for label in model["types"] for name in label.split(LABEL_SEPARATOR) if f"B-{name}" in index]
    shown = sorted(list(dict.fromkeys(by_spans + types_of(tags)))[:MAX_HEAT_MAP_TYPES])
    columns = [OUTSIDE] + [f"{prefix}-{name}" for prefix in "BI" for name in shown]

    def into(target: str) -> list[float | None]:
        return [scores[index[source]][index[target]] for source in columns]

    rows = {OUTSIDE: into(OUTSIDE)}
    rows[SAME_TYPE] = [None, *(scores[index[source]][index[f"I-{source[2:]}"]] for source in columns[1:])]
    return columns, rows | {f"B-{name}": into(f"B-{name}") for name in shown}


def _heat_map(columns: list[str], rows: dict[str, list[float | None]]) -> Markup:
    cells = _CELL_INCHES * np.array([len(columns), len(rows)])
    size = cells + _MARGIN_INCHES + (1, 0.1)  # room for the colour bar
    axes = Figure(tuple(size)).add_axes((*(_MARGIN_INCHES / size), *(cells / size)), xlabel="From", ylabel="To")
    tips = [
        f"{source} to {target}: {'forbidden' if score is None else wording.number(score, signed=True)}"
        for target, scores in rows.items()
        for source, score in zip(columns, scores, strict=True)
    ]
    y, x = np.indices((len(rows), len(columns)))
    colours = colormaps["RdBu"].resampled(41).with_extremes(bad="black")  # or the colour bar would be a bitmap
    colouring = {"cmap": colours, "norm": CenteredNorm(), "plotnonfinite": True}
    squares = _dots(axes, x, y, tips, c=np.array(list(rows.values()), float), marker="s", s=160, lw=0, **colouring)
    axes.set_xticks(range(len(columns)), columns, rotation=90, fontsize=7)
    axes.set_yticks(range(len(rows)), list(rows), fontsize=7)
    axes.set(xlim=(-0.5, len(columns) - 0.5), ylim=(len(rows) - 0.5, -0.5))
    axes.figure.colorbar(squares, cax=axes.inset_axes((1 + 0.2 / cells[0], 0, 0.15 / cells[0], 1)))
    return _svg(axes)


def _axes(x_title: str, y_title: str) -> Axes:
    axes = Figure((5.4, 3.2)).add_axes((0.14, 0.15, 0.82, 0.82), xlabel=x_title, ylabel=y_title, ymargin=0.15)
    axes.grid(color="#e1e5eb")
    axes.set_axisbelow(True)
    return axes


def _dots(axes: Axes, x: Any, y: Any, tooltips: Sequence[str], **style: Any) -> Any:
    """Matplotlib has no tooltips, so each dot gets its words as a link, which `_svg` turns into one."""
    return axes.scatter(x, y, urls=tooltips, clip_on=False, **style)


def _finished(axes: Axes) -> Markup:
    axes.set_xlim(left=0)
    axes.set_ylim(bottom=0)
    axes.legend()
    return _svg(axes)


def _svg(axes: Axes) -> Markup:
    """Matplotlib has escaped every text in it."""
    stream = io.StringIO()
    axes.figure.canvas.print_figure(stream, format="svg", metadata=dict.fromkeys(["Creator", "Date", "Format", "Type"]))
    svg = stream.getvalue()
    svg = re.sub(r'<a xlink:href="([^"]*)"[^>]*>', r"<g><title>\1</title>", svg[svg.index("<svg") :])
    return Markup(svg.replace("</a>", "</g>"))
