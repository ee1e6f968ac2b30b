"""The report as plain text."""

from typing import Any

from piicrf.evaluation.report import wording
from piicrf.evaluation.report.figures import HEADLINE
from piicrf.evaluation.report.summary import Report
from piicrf.terminal import aligned

_ALL = "(all)"


def render(report: Report) -> str:
    """The tables that the command prints. They never hold an example's text."""
    model, data = report["model"], report["data"]
    skipped = f", {data['skipped_rows']:,} bad rows skipped" if data["skipped_rows"] else ""
    blocks = [
        f"{model['path']} ({model['policy']}, {model['operating_point']}, threshold {model['threshold']:g}): "
        f"{data['texts']:,} texts, {data['words']:,} words{skipped}; {report['intervals']['level']:.0%} intervals",
        _figures("Type", model["types"] | {_ALL: model["overall"]}),
    ]
    if len(model["sources"]) > 1:
        blocks.append(_figures("Source", model["sources"]))
    calibration = f"Expected calibration error: {_calibration_error(model)}"
    if baseline := report["baseline"]:
        blocks.append(f"{calibration} (baseline: {_calibration_error(baseline)})")
        blocks.append(f"Change from {baseline['path']} ({baseline['operating_point']}):")
        blocks.append(_changes(report["comparison"]["types"] | {_ALL: report["comparison"]["overall"]}))
    else:
        blocks.append(calibration)
    blocks.append("\n".join(f"Warning: {warning}" for warning in report["warnings"]))
    blocks.append("\n".join(map(wording.floor_result, report["floors"])))
    return "\n\n".join(filter(None, blocks))


def _calibration_error(model: dict[str, Any]) -> str:
    return wording.number(model["calibration"]["expected_calibration_error"])


def _figures(heading: str, rows: dict[str, Any]) -> str:
    titles = [wording.TITLES[figure] for figure in ("precision", "recall", "f1")]
    lines = [[heading, "Spans", *titles, "", wording.TITLES["leak_rate"], "", "False alarms"]]
    for name, row in rows.items():
        cells = [wording.value(row[figure], figure) for figure in ("precision", "recall")]
        for figure in ("f1", "leak_rate"):
            cells += [wording.value(row[figure], figure), _bracketed(row[figure], figure)]
        alarms = f"{row['false_alarms']:,} ({wording.value(row['false_alarm_rate'], 'false_alarm_rate')})"
        lines.append([name, f"{row['spans']:,}", *cells, alarms])
    return aligned(lines)


def _changes(rows: dict[str, Any]) -> str:
    lines = [["Type", *(cell for figure in HEADLINE for cell in (wording.TITLES[figure], "", ""))]]
    for name, row in rows.items():
        cells = []
        for figure in HEADLINE:
            change = row[figure]
            verdict = change["verdict"] if change and change["verdict"] != "unclear" else ""
            cells += [wording.value(change, figure), _bracketed(change, figure), verdict]
        lines.append([name, *cells])
    return aligned(lines)


def _bracketed(estimate: dict[str, Any] | None, figure: str) -> str:
    interval = wording.interval(estimate, figure)
    return f"[{interval}]" if interval else ""
