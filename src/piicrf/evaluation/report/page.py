"""The report as one HTML file, with no script and nothing to fetch."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from piicrf.evaluation.report import charts, wording
from piicrf.evaluation.report.figures import HEADLINE
from piicrf.evaluation.report.summary import Report


@dataclass(frozen=True)
class MarkedRun:
    """A run of an excerpt that is marked in one way."""

    text: str
    role: str  # "gold" or "alarm" inside the mistake, and otherwise empty
    found: str | None
    ends_entity: bool

    @property
    def classes(self) -> str:
        """The run's classes in the style sheet."""
        return f"{self.role} {'masked' if self.found else ''}".strip()


def render(report: Report) -> str:
    """The page. Every value is escaped by the template engine."""
    environment = Environment(
        loader=PackageLoader("piicrf.evaluation.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"thousands": "{:,}".format, "runs": marked_runs}
    environment.globals |= {"wording": wording, "HEADLINE": HEADLINE, "MAX_HEAT_MAP_TYPES": charts.MAX_HEAT_MAP_TYPES}
    models = {name: report[name] for name in ("baseline", "model") if report[name]}  # the model on top
    page = environment.get_template("report.html").render(report, charts=charts.draw(models))
    return page.encode(errors="replace").decode()  # JSON can carry a lone surrogate, and UTF-8 cannot


def marked_runs(mistake: dict[str, Any]) -> Iterator[MarkedRun]:
    """A mistake's excerpt, cut wherever its span or an entity starts or ends."""
    excerpt, role = mistake["excerpt"], "gold" if mistake["gold"] else "alarm"
    first, last = excerpt["start"], excerpt["start"] + len(excerpt["text"])
    edges = {marked[edge] for marked in [mistake, *excerpt["entities"]] for edge in ("start", "end")}
    for start, end in pairwise(sorted({first, last} | {edge for edge in edges if first < edge < last})):
        entity = next((one for one in excerpt["entities"] if one["start"] <= start < one["end"]), None)
        yield MarkedRun(
            excerpt["text"][start - first : end - first],
            role=role if mistake["start"] <= start < mistake["end"] else "",
            found=entity["label"] if entity else None,
            ends_entity=entity is not None and end == min(entity["end"], last),
        )
