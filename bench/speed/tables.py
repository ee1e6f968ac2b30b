"""Results, and their Markdown."""

import operator
from dataclasses import dataclass, field

Cell = str | int | float | None
Row = dict[str, Cell]

_RELATIONS = {"at least": operator.ge, "at most": operator.le, "under": operator.lt}


@dataclass
class Section:
    title: str
    note: str
    rows: list[Row] = field(default_factory=list)
    targets: list[Row] = field(default_factory=list)

    def markdown(self) -> str:
        return "\n\n".join(filter(None, [f"### {self.title}", table(self.rows), self.note])) + "\n"


def target(what: str, measured: float | None, relation: str, bound: float) -> Row:
    result = "skipped" if measured is None else "met" if _RELATIONS[relation](measured, bound) else "missed"
    return {"What": what, "Measured": measured, "Target": f"{relation} {bound}", "Result": result}


def table(rows: list[Row]) -> str:
    columns = list(dict.fromkeys(column for row in rows for column in row))
    rules = ["---:" if any(isinstance(row.get(name), int | float) for row in rows) else "---" for name in columns]
    lines = [columns, rules, *([written(row.get(name)) for name in columns] for row in rows)]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines) if rows else ""


def written(cell: Cell) -> str:
    if cell is None or isinstance(cell, str):
        return cell or ""
    return f"{cell:,.{0 if isinstance(cell, int) or abs(cell) >= 100 else 1 if abs(cell) >= 10 else 2}f}"
