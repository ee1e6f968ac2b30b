"""The latency table as SVG. It has its own background, so it reads the same on dark and light pages."""

import math
from html import escape

from tables import Row, written

_WIDTH, _LEFT, _RIGHT, _TOP, _PITCH = 760, 230, 700, 58, 32
_OURS, _OTHERS, _GRID, _INK = "#0969da", "#57606a", "#d8dee4", "#1f2328"


def svg(rows: list[Row]) -> str:
    timed = [row for row in rows if "p50 ms" in row]
    points = sorted((float(row["p50 ms"] or 0), float(row["p99 ms"] or 0), str(row["Contestant"])) for row in timed)
    low = math.log10(points[0][0] / 2)  # with room for a label
    high = math.log10(max(p99 for _, p99, _ in points) * 1.2)
    bottom = _TOP + _PITCH * len(points)

    def x(milliseconds: float) -> int:
        return round(_LEFT + (_RIGHT - _LEFT) * (math.log10(milliseconds) - low) / (high - low))

    def text(left: int, middle: int, content: str, anchor: str = "start", colour: str = _INK) -> str:
        return f'<text x="{left}" y="{middle + 4}" text-anchor="{anchor}" fill="{colour}">{escape(content)}</text>'

    def dot(left: int, middle: int, colour: str, filled: bool) -> str:
        fill = colour if filled else "#fff"
        return f'<circle cx="{left}" cy="{middle}" r="5" fill="{fill}" stroke="{colour}" stroke-width="2"/>'

    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{_WIDTH}" viewBox="0 0 {_WIDTH} {bottom + 36}" role="img" '
        'font-family="system-ui, sans-serif" font-size="13">',
        "<title>Median and 99th percentile latency of each contestant</title>",
        f'<rect width="{_WIDTH}" height="{bottom + 36}" rx="8" fill="#fff"/>',
        f'<g font-size="15" font-weight="600">{text(16, 28, "Milliseconds a text (log scale; lower is better)")}</g>',
        dot(_RIGHT - 90, 28, _OTHERS, True) + text(_RIGHT - 80, 28, "p50"),
        dot(_RIGHT - 30, 28, _OTHERS, False) + text(_RIGHT - 20, 28, "p99"),
    ]
    for tick in (step * 10.0**power for power in range(math.floor(low), math.ceil(high)) for step in (1, 2, 5)):
        if _LEFT <= x(tick) <= _RIGHT:
            parts.append(f'<path d="M{x(tick)} {_TOP}V{bottom}" stroke="{_GRID}"/>')
            parts.append(text(x(tick), bottom + 14, f"{tick:,g}", "middle", _OTHERS))
    for number, (p50, p99, name) in enumerate(points):
        y, colour = _TOP + _PITCH * number + _PITCH // 2, _OURS if name.startswith("sidecar") else _OTHERS
        parts += [
            text(16, y, name, colour=colour),
            f'<path d="M{x(p50)} {y}H{x(p99)}" stroke="{colour}" stroke-width="2"/>',
            dot(x(p99), y, colour, False) + dot(x(p50), y, colour, True),
            text(x(p50) - 10, y, written(p50), "end") + text(x(p99) + 10, y, written(p99)),
        ]
    return "\n".join([*parts, "</svg>\n"])
