"""The latency table as SVG. It has its own background, so it reads the same on dark and light pages."""

from pathlib import Path

from tables import Row, written

_OURS, _OTHERS = "#0969da", "#57606a"


def draw(rows: list[Row], path: Path) -> None:
    import matplotlib
    from matplotlib.figure import Figure

    timed = [row for row in rows if "p50 ms" in row]
    points = sorted((float(row["p50 ms"] or 0), float(row["p99 ms"] or 0), str(row["Contestant"])) for row in timed)
    figure = Figure(figsize=(8, 1 + 0.35 * len(points)), layout="constrained")
    axes = figure.subplots()
    for p50, p99, name in reversed(points):
        colour = _OURS if name.startswith("sidecar") else _OTHERS
        axes.plot([p50, p99], [name, name], "o-", color=colour, markerfacecolor="white")
        axes.plot([p50], [name], "o", color=colour)
        axes.annotate(f"{written(p50)}   ", (p50, name), ha="right", va="center")
        axes.annotate(f"   {written(p99)}", (p99, name), ha="left", va="center")
    axes.set(xscale="log", xlabel="Milliseconds for a text: median (filled) and 99th percentile")
    axes.xaxis.set_major_formatter("{x:,g}")
    axes.margins(0.15, 0.1)
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "piicrf"}):  # real text, and the same ids
        figure.savefig(path, metadata={"Date": None})
