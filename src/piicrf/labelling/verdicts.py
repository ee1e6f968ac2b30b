"""The findings of the bundle and of a teacher as labels: exact where they agree, and partial where they do not."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from piicrf.labelling.findings import Finding, Level
from piicrf.spans import ANY_LABEL, LABEL_SEPARATOR, OUTSIDE, Span

# The part of a span's doubt that is left when only its type or its edges are in question.
_SURELY_MASKED = 0.25
_DISAGREEMENT = 1.0
_FIRST_TO_LAST_WORD = re.compile(r"[^\W_](?:.*[^\W_])?", re.DOTALL)


class Verdict(NamedTuple):
    """A label, and how much a person's look at it would add. A label of O is no span, but its doubt counts."""

    span: Span
    doubt: float


def verdicts(text: str, own: Sequence[Finding], taught: Sequence[Finding], looks_for: Collection[str]) -> list[Verdict]:
    """Sorted and disjoint. `own` are the bundle's findings, and `looks_for` the types that the teacher would mark."""
    result = [_judge(finding, _touching(taught, finding), looks_for) for finding in own]
    for finding in taught:
        if finding.is_masked:
            told = Span(0, 0, finding.label)
            near = _touching(own, finding)
            # Beside a span of the bundle's, the teacher's extra word is often a title or a cue.
            optional = told.optional or finding.level < Level.SURE or bool(near)
            label = _label(told.types, optional=optional)
            doubt = _DISAGREEMENT * (_SURELY_MASKED if told.optional else 1)
            result += [Verdict(Span(*place, label), doubt) for place in _uncovered(text, finding, near)]
    return sorted(result)


def _judge(finding: Finding, taught: Sequence[Finding], looks_for: Collection[str]) -> Verdict:
    types, optional = [finding.label], not finding.is_masked
    doubt = 4 * finding.confidence * (1 - finding.confidence) * (_SURELY_MASKED if finding.level >= Level.SURE else 1)
    second = max(taught, key=lambda other: other.confidence, default=None)
    if finding.level == Level.RULE:
        pass  # a pattern with its checksum, or the user's own rule
    elif second and second.is_masked:
        told = Span(0, 0, second.label)
        if finding.label not in told.types:
            types, optional = [*types, *told.types], optional or told.optional
            doubt += _DISAGREEMENT * _SURELY_MASKED
        elif optional:
            types, optional = list(told.types), told.optional
            doubt += _DISAGREEMENT
    elif finding.label in looks_for:
        types, optional = types if second or finding.is_masked else [], True
        doubt += _DISAGREEMENT * finding.is_masked
    else:
        optional = finding.level < Level.SURE
    return Verdict(Span(finding.start, finding.end, _label(types, optional=optional) if types else OUTSIDE), doubt)


def _label(types: Sequence[str], *, optional: bool) -> str:
    return LABEL_SEPARATOR.join([*types, *[OUTSIDE] * optional]) if types else ANY_LABEL


def _touching(findings: Sequence[Finding], one: Finding) -> Sequence[Finding]:
    first = bisect_right(findings, one.start, key=lambda finding: finding.end)
    return findings[first : bisect_left(findings, one.end, key=lambda finding: finding.start)]


def _uncovered(text: str, finding: Finding, others: Sequence[Finding]) -> Iterator[tuple[int, int]]:
    """The finding's words that lie outside the others."""
    starts, ends = [finding.start, *(other.end for other in others)], [*(other.start for other in others), finding.end]
    for start, end in zip(starts, ends, strict=True):
        if words := _FIRST_TO_LAST_WORD.search(text, start, end):
            yield words.span()
