"""What became of each span and entity of one text."""

from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from piicrf.evaluation.metrics import Judgement, character_mask, count, is_covered
from piicrf.spans import Entity, Example, Span

CONTEXT = 60  # code points shown on each side of a mistake
MAX_EXCERPT = 400


@dataclass(frozen=True)
class Mistake:
    """A span that was not found exactly, or an entity that touches no required span."""

    start: int
    end: int
    gold: str | None
    found: str | None  # the type of the entity that overlaps the span most
    kind: str  # "missed", "wrong_boundary", "wrong_type" or "spurious"
    leaked: bool


def overlapping(entities: Sequence[Entity], start: int, end: int) -> Sequence[Entity]:
    """The sorted, disjoint entities that share a character with [start, end)."""
    first = bisect_right(entities, start, key=lambda entity: entity.end)
    return entities[first : bisect_left(entities, end, key=lambda entity: entity.start)]


def mistakes(example: Example, entities: Sequence[Entity], judgement: Judgement) -> Iterator[Mistake]:
    """Each mistake once: an entity that overlaps a span is told as part of that span's mistake."""
    masked = character_mask(example.text, entities)
    for span in judgement.missed:
        found = _main_type(span, overlapping(entities, span.start, span.end))
        kind = "missed" if found is None else "wrong_boundary" if found in span.types else "wrong_type"
        yield Mistake(span.start, span.end, span.label, found, kind, not is_covered(example.text, span, masked))
    required = character_mask(example.text, (span for span in example.spans if not span.optional))
    for entity in judgement.spurious:
        if not any(required[entity.start : entity.end]):
            yield Mistake(entity.start, entity.end, None, entity.label, "spurious", False)


def counts_by_label(example: Example, entities: Sequence[Entity], judgement: Judgement) -> Counter[tuple[str, str]]:
    """(label, field of `Counts`) -> count. A match goes to the span's label, and a wrong entity to its own."""
    counts: Counter[tuple[str, str]] = Counter()
    masked = character_mask(example.text, entities)
    for span, _ in judgement.matched:
        counts.update((span.label, field) for field in ("gold", "found", "exact", "covered"))
    for span in judgement.missed:
        counts[span.label, "gold"] += 1
        counts[span.label, "covered"] += is_covered(example.text, span, masked)
    spurious: defaultdict[str, list[Entity]] = defaultdict(list)
    for entity in judgement.spurious:
        spurious[entity.label].append(entity)
    for label, wrong in spurious.items():
        counts[label, "found"] += len(wrong)
        counts[label, "wrong_words"] += count(example, wrong).wrong_words
    return counts


def excerpt(text: str, entities: Sequence[Entity], mistake: Mistake) -> dict[str, Any]:
    """The text around a mistake, from `start`, with the entities in it."""
    start = max(0, mistake.start - CONTEXT)
    end = min(len(text), mistake.end + CONTEXT, start + MAX_EXCERPT)
    shown = [{"start": one.start, "end": one.end, "label": one.label} for one in overlapping(entities, start, end)]
    return {"start": start, "text": text[start:end], "continues": end < len(text), "entities": shown}


def _main_type(span: Span, entities: Sequence[Entity]) -> str | None:
    if not entities:
        return None
    return max(entities, key=lambda entity: min(entity.end, span.end) - max(entity.start, span.start)).label
