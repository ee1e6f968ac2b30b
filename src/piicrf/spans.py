"""Spans and examples. Offsets are code points, end exclusive."""

from dataclasses import dataclass
from typing import Any

OUTSIDE = "O"
ANY_LABEL = "*"
LABEL_SEPARATOR = "|"

Mention = tuple[int, int]


@dataclass(frozen=True, order=True, slots=True)
class Span:
    """A labelled stretch of text.

    The label is a type, or a partial label: `FIRSTNAME|SURNAME` is one or more spans of those types,
    `COMPANYNAME|O` may also be nothing, and `*` says nothing at all about the stretch.
    """

    start: int
    end: int
    label: str

    @property
    def types(self) -> tuple[str, ...]:
        """The types that the label names."""
        return tuple(name for name in self.label.split(LABEL_SEPARATOR) if name not in (OUTSIDE, ANY_LABEL))

    @property
    def optional(self) -> bool:
        """Whether the stretch may be left unmasked."""
        return self.label == ANY_LABEL or OUTSIDE in self.label.split(LABEL_SEPARATOR)


@dataclass(frozen=True, slots=True)
class Example:
    """A text with its sorted, disjoint spans.

    `clusters` holds the mentions of each coreference cluster. `unmarked` names the types that the text's
    source does not label, so that they may occur outside the spans.
    """

    text: str
    spans: tuple[Span, ...] = ()
    clusters: tuple[tuple[Mention, ...], ...] = ()
    unmarked: tuple[str, ...] = ()

    def to_json(self) -> dict[str, Any]:
        """One row of the examples format."""
        row: dict[str, Any] = {
            "text": self.text,
            "spans": [{"start": span.start, "end": span.end, "label": span.label} for span in self.spans],
        }
        if self.clusters:
            row["clusters"] = [[list(mention) for mention in cluster] for cluster in self.clusters]
        if self.unmarked:
            row["unmarked"] = list(self.unmarked)
        return row


@dataclass(frozen=True, slots=True)
class Entity:
    """A detected span. The model's confidence is the span's probability under the CRF, and a rule's is 1."""

    start: int
    end: int
    label: str
    text: str
    confidence: float
    source: str = "model"  # or "rule"
    rule: str = ""  # the name of the rule that found it
