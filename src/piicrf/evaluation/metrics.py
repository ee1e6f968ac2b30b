"""Entities against an example's spans, in counts that add up."""

import re
from bisect import bisect_left
from collections.abc import Iterable, Sequence
from dataclasses import astuple, dataclass

from piicrf.spans import ANY_LABEL, LABEL_SEPARATOR, Entity, Example, Span

WORD = re.compile(r"[^\W_]+")


@dataclass(frozen=True)
class Counts:
    gold: int = 0  # spans that must be masked
    found: int = 0  # entities that are judged; those that fill one partial span count as one
    exact: int = 0  # spans found with their start, end and type
    covered: int = 0  # spans with every letter and digit masked, under any type
    right_words: int = 0  # masked words that touch a span
    wrong_words: int = 0  # masked words that should have stayed

    def __add__(self, other: "Counts") -> "Counts":
        return Counts(*(mine + theirs for mine, theirs in zip(astuple(self), astuple(other), strict=True)))

    @property
    def f1(self) -> float:
        return _share(2 * self.exact, self.gold + self.found)

    @property
    def coverage(self) -> float:
        return _share(self.covered, self.gold)

    @property
    def word_precision(self) -> float:
        return _share(self.right_words, self.right_words + self.wrong_words)

    @property
    def mask_f1(self) -> float:
        return _share(2 * self.coverage * self.word_precision, self.coverage + self.word_precision)


@dataclass(frozen=True)
class Judgement:
    """One text's spans and entities, sorted by how they fared. What is in none of the fields counts neither way."""

    matched: list[tuple[Span, list[Entity]]]  # required spans found exactly, with the entities that did so
    missed: list[Span]
    spurious: list[Entity]


def judge(example: Example, entities: Sequence[Entity]) -> Judgement:
    """Match sorted, disjoint entities strictly.

    Entities of permitted types that fill a partial span match it. An entity is excused inside an optional span
    that permits its type, and outside all spans if its type is unmarked.
    """
    starts = [entity.start for entity in entities]
    matched, missed = [], []
    settled: set[Entity] = set()
    for span in example.spans:
        nearby = entities[bisect_left(starts, span.start) : bisect_left(starts, span.end)]
        inside = [e for e in nearby if e.end <= span.end and (span.label == ANY_LABEL or e.label in span.types)]
        if span.optional:
            settled.update(inside)
        elif _fills(example.text, span, inside):
            matched.append((span, inside))
            settled.update(inside)
        else:
            missed.append(span)
    required = character_mask(example.text, (span for span in example.spans if not span.optional))
    spurious = [
        entity
        for entity in entities
        if entity not in settled and (entity.label not in example.unmarked or any(required[entity.start : entity.end]))
    ]
    return Judgement(matched, missed, spurious)


def count(example: Example, entities: Sequence[Entity]) -> Counts:
    text, judgement = example.text, judge(example, entities)
    spans = [span for span in example.spans if not span.optional]
    masked, required = character_mask(text, entities), character_mask(text, spans)
    optional = character_mask(text, (span for span in example.spans if span.optional))
    unexcused = character_mask(text, judgement.spurious)
    right = wrong = 0
    for word in WORD.finditer(text):
        places = [place for place in range(*word.span()) if masked[place]]
        if any(required[place] for place in places):
            right += 1
        elif any(unexcused[place] and not optional[place] for place in places):
            wrong += 1
    return Counts(
        gold=len(spans),
        found=len(judgement.matched) + len(judgement.spurious),
        exact=len(judgement.matched),
        covered=sum(is_covered(text, span, masked) for span in spans),
        right_words=right,
        wrong_words=wrong,
    )


def character_mask(text: str, stretches: Iterable[Span | Entity]) -> bytearray:
    mask = bytearray(len(text))
    for stretch in stretches:
        mask[stretch.start : stretch.end] = b"\1" * (stretch.end - stretch.start)
    return mask


def is_covered(text: str, span: Span, masked: bytearray) -> bool:
    return all(all(masked[word.start() : word.end()]) for word in WORD.finditer(text, span.start, span.end))


def _fills(text: str, span: Span, inside: Sequence[Entity]) -> bool:
    if not inside or (inside[0].start, inside[-1].end) != (span.start, span.end):
        return False
    gaps = (text[left.end : right.start] for left, right in zip(inside, inside[1:], strict=False))
    return len(inside) == 1 or (LABEL_SEPARATOR in span.label and not any(map(WORD.search, gaps)))


def _share(part: float, whole: float) -> float:
    return part / whole if whole else 0.0
