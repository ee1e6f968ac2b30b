"""The geometry of a line chart, in SVG units. The template draws it."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil, floor, log10, sqrt

WIDTH, HEIGHT = 520, 300
_LEFT, _RIGHT, _TOP, _BOTTOM = 58, WIDTH - 18, 14, HEIGHT - 44
_LETTER_WIDTH, _LINE_HEIGHT = 7, 13


@dataclass(frozen=True)
class Axis:
    """A scale from values to positions, ending on round ticks."""

    title: str
    ticks: tuple[float, ...]
    start: float
    end: float
    percent: bool
    power: float = 1  # below 1 stretches the low end

    def at(self, value: float) -> float:
        """The position of a value."""
        share = (value - self.ticks[0]) / (self.ticks[-1] - self.ticks[0])
        return round(self.start + float(share**self.power) * (self.end - self.start), 1)

    def label(self, tick: float) -> str:
        """A tick as it is printed."""
        return f"{100 * tick:g}%" if self.percent else f"{tick:,.10g}"


def round_ticks(values: Sequence[float]) -> tuple[float, ...]:
    """At most seven multiples of 1, 2 or 5 times a power of ten, which span zero and all the values."""
    low, high = min([0.0, *values]), max([0.0, *values])
    if low == high:
        high = 1.0
    power = 10.0 ** floor(log10((high - low) / 5))
    step = next(power * factor for factor in (1, 2, 5, 10) if power * factor * 5.000001 >= high - low)
    slack = 1e-9  # keeps 0.3 / 0.1 from gaining a tick
    return tuple(round(step * i, 12) for i in range(floor(low / step + slack), ceil(high / step - slack) + 1))


def root_ticks(values: Sequence[float]) -> tuple[float, ...]:
    """Round ticks from zero that stand well apart on a square-root scale."""
    top = round_ticks(values)[-1]
    ticks = [top]
    for exponent in range(ceil(log10(top)), floor(log10(top)) - 3, -1):
        for tick in (round(factor * 10.0**exponent, 12) for factor in (5, 2, 1)):
            if min(sqrt(ticks[-1]) - sqrt(tick), sqrt(tick)) >= sqrt(top) / 8:
                ticks.append(tick)
    return (0.0, *reversed(ticks))


@dataclass(frozen=True)
class Point:
    """A mark with its tooltip. A radius of 0 leaves it a bend in the line."""

    x: float
    y: float
    tooltip: str = ""
    radius: float = 3
    label: str = ""


@dataclass(frozen=True)
class Series:
    """Points drawn in one `style`, which is a class of the page's style sheet."""

    name: str
    style: str
    points: Sequence[Point]
    joined: bool = True


@dataclass(frozen=True)
class Label:
    """Text beside a point, placed by the left end of its baseline."""

    x: float
    y: float
    text: str
    style: str

    def overlaps(self, other: "Label") -> bool:
        """Whether the two would print over each other."""
        left, right = sorted((self, other), key=lambda label: label.x)
        return abs(self.y - other.y) < _LINE_HEIGHT and right.x < left.x + _LETTER_WIDTH * len(left.text)


@dataclass(frozen=True)
class Chart:
    """Series over two axes."""

    x: Axis
    y: Axis
    series: Sequence[Series]
    width: int = WIDTH
    height: int = HEIGHT

    def labels(self) -> list[Label]:
        """The points' labels. The last series has first choice, and a label with no room of its own moves up."""
        placed: list[Label] = []
        for series in reversed(self.series):
            for point in (point for point in series.points if point.label):
                x = min(self.x.at(point.x) + point.radius + 2, self.width - _LETTER_WIDTH * len(point.label))
                y = max(self.y.at(point.y) - point.radius - 2, _LINE_HEIGHT)
                places = (Label(x, y - lines * _LINE_HEIGHT, point.label, series.style) for lines in (0, 1))
                free = [label for label in places if label.y >= _LINE_HEIGHT and not any(map(label.overlaps, placed))]
                placed += free[:1]
        return placed


def chart(series: Sequence[Series], x_title: str, y_title: str, percent: str = "", root: bool = False) -> Chart | None:
    """A chart whose axes fit its series, or None if they are empty.

    `percent` names the axes that show shares. With `root`, both have a square-root scale.
    """
    ticks, power = (root_ticks, 0.5) if root else (round_ticks, 1)
    points = [point for one in series for point in one.points]
    if not points:
        return None
    return Chart(
        Axis(x_title, ticks([point.x for point in points]), _LEFT, _RIGHT, "x" in percent, power),
        Axis(y_title, ticks([point.y for point in points]), _BOTTOM, _TOP, "y" in percent, power),
        [one for one in series if one.points],
    )
