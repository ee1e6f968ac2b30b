"""Judging a column as a whole: by its name, or by what the model finds in most of its values."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from functools import cached_property

from piicrf.policy.column_names import Heading, KeyPath, Personal, fits, heading_of, shape_of
from piicrf.policy.policy import Policy
from piicrf.spans import Entity
from piicrf.text.words import WORD

_MAX_COLUMNS = 10_000
_FEWEST_TO_MASK, _FEWEST_TO_KEEP = 2, 8
# The model finds a date or a short number by its context alone, which is the same all down a column. So the column
# is masked or kept whole, and a quarter of its dates are enough to mask it.
_SHARE_TO_MASK, _SHARE_TO_KEEP = 0.5, 0.25

_SPACE = " \t\r\n"
_SPACED_WORD = re.compile(r"[^ \t\r\n,]+")


@dataclass(eq=False)
class Cell:
    """A value under its column's name. The entities in `found` have offsets in `text`."""

    path: KeyPath
    text: str
    found: list[Entity] = field(default_factory=list, kw_only=True)

    @cached_property
    def heading(self) -> Heading:
        return heading_of(self.path)

    @cached_property
    def shape(self) -> str:
        return shape_of(self.text.strip(_SPACE))

    @cached_property
    def named(self) -> Personal | None:
        """The kind that the column's name gives, if the value could be of it."""
        kinds = () if self.shape in ("blank", "prose") else self.heading.personal
        return next((kind for kind in kinds if fits(kind.value, self.text.strip(_SPACE))), None)

    def is_found_whole(self) -> bool:
        return bool(self.found) and sum(_letters(entity.text) for entity in self.found) >= _letters(self.text)


@dataclass
class _Tally:
    values: int = 0
    found: int = 0
    shapes: Counter[str] = field(default_factory=Counter)
    # For each shape, the labels of the values that were found whole.
    labels: defaultdict[str, Counter[tuple[str, ...]]] = field(default_factory=lambda: defaultdict(Counter))
    most_words: int = 0
    is_masked: bool = False

    def is_all(self, shape: str) -> bool:
        return self.shapes[shape] >= 0.9 * self.values


class Columns:
    """The columns of one table or file. In JSON, the values under one path of keys are a column.

    `count` each cell once the detector has read it, and then ask for each cell's entities with `judged`.
    """

    def __init__(self, policy: Policy) -> None:
        self._policy = policy
        self._tallies: dict[KeyPath, _Tally] = {}

    def is_harmless(self, cell: Cell) -> bool:
        """Whether the value is a number or a date that the model need not see."""
        if cell.shape == "measure":
            return not cell.named
        if cell.shape in ("date", "epoch"):
            return cell.heading.is_event
        return cell.shape in ("short", "decimal") and cell.heading.is_quantity

    def count(self, cell: Cell) -> None:
        """Note what the detector found in a value."""
        is_full = cell.path not in self._tallies and len(self._tallies) == _MAX_COLUMNS
        if is_full or cell.heading.is_prose or cell.shape == "blank":
            return
        tally = self._tallies.setdefault(cell.path, _Tally())
        tally.values += 1
        tally.shapes[cell.shape] += 1
        if cell.shape != "prose" and cell.is_found_whole():
            tally.found += 1
            tally.labels[cell.shape][tuple(entity.label for entity in cell.found)] += 1
            tally.most_words = max(tally.most_words, len(_SPACED_WORD.findall(cell.text)))

    def is_kept(self, cell: Cell) -> bool:
        """Whether the value stays, whatever the model found in it. Rules still apply."""
        if self.is_harmless(cell):
            return True
        tally = self._tallies.get(cell.path)
        if not tally or tally.is_masked or cell.named or cell.shape not in ("date", "short", "decimal"):
            return False
        is_rare = tally.found < _SHARE_TO_KEEP * tally.values
        return tally.values >= _FEWEST_TO_KEEP and tally.is_all(cell.shape) and is_rare

    def judged(self, cell: Cell) -> list[Entity]:
        """What is masked in a value, once its column has had its say. The entities may overlap."""
        if self.is_kept(cell):
            return [entity for entity in cell.found if entity.source == "rule"]
        if not cell.named:
            return _labelled(cell.text, self._usual_labels(cell)) + cell.found
        if cell.named.in_parts and cell.is_found_whole():
            return cell.found
        return _labelled(cell.text, cell.named.labels) + cell.found

    def _usual_labels(self, cell: Cell) -> tuple[str, ...]:
        """The labels of the values that look like this one, if the model found most of the column."""
        tally = self._tallies.get(cell.path)
        if not tally or cell.shape not in tally.labels:
            return ()
        share = _SHARE_TO_KEEP if tally.is_all("date") else _SHARE_TO_MASK
        tally.is_masked |= tally.found >= max(_FEWEST_TO_MASK, share * tally.values)
        if not tally.is_masked or len(_SPACED_WORD.findall(cell.text)) > tally.most_words + 2:
            return ()
        return () if cell.shape != "date" and cell.is_found_whole() else tally.labels[cell.shape].most_common(1)[0][0]


def _labelled(text: str, labels: tuple[str, ...]) -> list[Entity]:
    """Each label takes a word, and the last one takes the words that are left."""
    if not labels:
        return []
    places = [word.span() for word in _SPACED_WORD.finditer(text)][: len(labels)]
    last = places[-1][0] if len(places) > 1 else len(text) - len(text.lstrip(_SPACE))
    places[-1:] = [(last, len(text.rstrip(_SPACE)))]
    return [
        Entity(start, end, label, text[start:end], 1.0, "column")
        for (start, end), label in zip(places, labels, strict=False)
    ]


def _letters(text: str) -> int:
    return sum(map(len, WORD.findall(text)))
