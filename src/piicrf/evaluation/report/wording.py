"""How figures are named and printed, the same in the table and on the page."""

from typing import Any

TITLES = {
    "precision": "Precision",
    "recall": "Recall",
    "f1": "Strict F1",
    "leak_rate": "Leak rate",
    "false_alarm_rate": "False alarm rate",
}
UNDEFINED = "-"
_FORMATS = {"leak_rate": ".1%", "false_alarm_rate": ".2%"}


def number(value: float | None, figure: str = "f1", signed: bool = False) -> str:
    """A rate as a percentage, and anything else to three places. A rate prints as zero only if it is zero."""
    if value is None:
        return UNDEFINED
    spec = _FORMATS.get(figure, ".3f")
    zero = format(0, spec)
    if format(abs(value), spec) != zero:
        return format(value, ("+" if signed else "") + spec)
    return f"<{zero.removesuffix('0%')}1%" if value and figure in _FORMATS and not signed else zero


def value(estimate: dict[str, Any] | None, figure: str) -> str:
    """An estimate's value. A difference, known by its verdict, has a sign."""
    return number(estimate["value"], figure, "verdict" in estimate) if estimate else UNDEFINED


def interval(estimate: dict[str, Any] | None, figure: str) -> str:
    """An estimate's confidence interval. It has no width only where two models agree on every text."""
    if not estimate or estimate["low"] == estimate["high"]:
        return ""
    return " to ".join(number(estimate[end], figure, "verdict" in estimate) for end in ("low", "high"))


def floor_result(floor: dict[str, Any]) -> str:
    """One floor and how the model fared."""
    measured = "the data gives no such figure" if floor["value"] is None else f"measured {floor['value']:.6g}"
    return f"{'Passed' if floor['passed'] else 'FAILED'} {floor['rule']}: {measured}"
