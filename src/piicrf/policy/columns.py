"""Judging a column as a whole: by its name, or by what the model finds in most of its values."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass, field, replace
from functools import cached_property

from piicrf.policy.column_names import (
    ColumnRule,
    Heading,
    KeyPath,
    Personal,
    heading_of,
    is_grouped,
    kind_index,
    shape_of,
)
from piicrf.spans import Entity
from piicrf.text.words import WORD

RULE = "column"  # the name of the rule in what a column implies

_MAX_COLUMNS, _MAX_LOOKS = 10_000, 1000
_FEWEST_TO_MASK, _FEWEST_ALIKE, _FEWEST_TO_KEEP = 2, 3, 8
# The model finds a date or a short number by its context alone, which is the same all down a column. So the column
# is masked or kept whole, and a quarter of its dates are enough to mask it.
_SHARE_TO_MASK, _SHARE_TO_KEEP = 0.5, 0.25
_SHARE_OF_A_LAYOUT, _SHARE_OF_A_PHRASE = 0.2, 0.05
_MOST_WORDS_OF_A_THING, _MOST_THINGS = 5, 100

_DIGIT, _LETTER = re.compile("[0-9]"), re.compile("[A-Za-z]")
_CODE_LAYOUT = re.compile("#?(?:0+|[0_/-]*a[a0_/-]*)")
_SPACE = " \t\r\n"
_SPACED_WORD = re.compile(r"[^ \t\r\n,]+")


@dataclass(eq=False)
class Cell:
    """A value under its column's name. The entities in `found` have offsets in `text`."""

    path: KeyPath
    text: str
    found: list[Entity] = field(default_factory=list, kw_only=True)

    @property
    def heading(self) -> Heading:
        return heading_of(self.path)

    @cached_property
    def shape(self) -> str:
        return shape_of(self.text.strip(_SPACE))

    @property
    def named(self) -> Personal | None:
        """The kind that the column's name gives, if the value could be of it."""
        return None if self._kind_index is None else self.heading.personal[self._kind_index]

    @cached_property
    def _kind_index(self) -> int | None:
        """Cells are pickled, which compiled patterns would make slow."""
        return None if self.shape in ("blank", "prose") else kind_index(self.heading, self.text.strip(_SPACE))

    @property
    def context(self) -> str:
        """The name that the model reads before the value, if any."""
        heading = self.heading
        is_impersonal = heading.is_event or heading.is_quantity or heading.is_thing
        return "" if is_impersonal and self.shape != "date" and is_grouped(self.text.strip(_SPACE)) else heading.context

    @property
    def is_harmless(self) -> bool:
        """Whether the value is a measure, an event's date or a quantity."""
        if self.shape == "measure":
            return not self.named
        if self.shape in ("date", "epoch"):
            return self.heading.is_event
        return self.shape in ("short", "decimal") and self.heading.is_quantity

    @property
    def look(self) -> str:
        """What a thing shares with others in its column: its few words, or a code's layout. Empty for the rest."""
        if not self.heading.is_thing or self.shape in ("prose", "address", "blank"):
            return ""
        if self.is_phrase:
            return self.text if _word_count(self.text) <= _MOST_WORDS_OF_A_THING else ""
        return _LETTER.sub("a", _DIGIT.sub("0", self.text))

    @property
    def is_phrase(self) -> bool:
        return self.shape == "words" or (self.shape == "code" and " " in self.text)

    def is_found_whole(self) -> bool:
        return bool(self.found) and sum(_letters(entity.text) for entity in self.found) >= _letters(self.text)


@dataclass
class _Tally:
    values: int = 0
    found: int = 0
    shapes: Counter[str] = field(default_factory=Counter)
    # For each shape, the labels of the values that were found whole.
    labels: defaultdict[str, Counter[tuple[str, ...]]] = field(default_factory=lambda: defaultdict(Counter))
    looks: Counter[str] = field(default_factory=Counter)
    with_look: int = 0
    most_words: int = 0
    is_masked: bool = False

    def is_all(self, shape: str) -> bool:
        return self.shapes[shape] >= 0.9 * self.values

    def is_usual_thing(self, cell: Cell) -> bool:
        """Whether the value recurs or has a common layout, in a column of things.

        If the model finds most of the column, its name may be wrong. Then we believe the name only of a few words
        that fill the column, and of codes: not of dates, nor of digits in groups, as phone numbers have them.
        """
        is_plain = len(cell.found) < 2 and _word_count(cell.text) <= 2  # no full name, and no remark about someone
        share = _SHARE_OF_A_LAYOUT if not cell.is_phrase else 0 if is_plain else _SHARE_OF_A_PHRASE
        if self.looks[cell.look] < max(_FEWEST_ALIKE, share * self.values):
            return False
        if not self.is_mostly_found():
            return True
        if cell.is_phrase:
            return is_plain and len(self.looks) <= min(self.with_look // _FEWEST_ALIKE, _MOST_THINGS)
        return _CODE_LAYOUT.fullmatch(cell.look) is not None

    def is_mostly_found(self) -> bool:
        """Once this holds, it does so for the rest of a file."""
        share = _SHARE_TO_KEEP if self.is_all("date") else _SHARE_TO_MASK
        self.is_masked |= self.found >= max(_FEWEST_TO_MASK, share * self.values)
        return self.is_masked


class Columns:
    """The columns of one table or file. In JSON, the values under one path of keys are a column.

    `count` each cell once the detector has read it, and then ask for each cell's entities with `judged`.
    """

    def __init__(self) -> None:
        self._tallies: dict[KeyPath, _Tally] = {}

    def count(self, cell: Cell) -> None:
        """Note what the detector found in a value."""
        is_full = cell.path not in self._tallies and len(self._tallies) == _MAX_COLUMNS
        if is_full or cell.heading.is_prose or cell.shape == "blank":
            return
        tally = self._tallies.setdefault(cell.path, _Tally())
        tally.values += 1
        tally.shapes[cell.shape] += 1
        if (look := cell.look) and (look in tally.looks or len(tally.looks) < _MAX_LOOKS):
            tally.looks[look] += 1
            tally.with_look += 1
        if cell.shape != "prose" and cell.is_found_whole():
            tally.found += 1
            tally.labels[cell.shape][tuple(entity.label for entity in cell.found)] += 1
            tally.most_words = max(tally.most_words, _word_count(cell.text))

    def is_kept(self, cell: Cell) -> bool:
        """Whether the value stays, whatever the model found in it. Rules still apply."""
        if cell.is_harmless:
            return True
        tally = self._tallies.get(cell.path)
        if not tally or cell.named:
            return False
        if tally.is_usual_thing(cell):
            return True
        if tally.is_mostly_found() or cell.shape not in ("date", "short", "decimal"):
            return False
        is_rare = tally.found < _SHARE_TO_KEEP * tally.values
        return tally.values >= _FEWEST_TO_KEEP and tally.is_all(cell.shape) and is_rare

    def judged(self, cell: Cell) -> list[Entity]:
        """What is masked in a value, once its column has had its say. The entities may overlap."""
        if self.is_kept(cell):
            return [entity for entity in cell.found if entity.source == "rule"]
        return self.implied(cell) + cell.found

    def implied(self, cell: Cell) -> list[Entity]:
        """What the column says that the value is."""
        if not cell.named:
            return _labelled(cell.text, self._usual_labels(cell))
        return [] if cell.named.in_parts and cell.is_found_whole() else _labelled(cell.text, cell.named.labels)

    def _usual_labels(self, cell: Cell) -> tuple[str, ...]:
        """The labels of the values that look like this one, if the model found most of the column."""
        tally = self._tallies.get(cell.path)
        if not tally or cell.shape not in tally.labels:
            return ()
        if not tally.is_mostly_found() or _word_count(cell.text) > tally.most_words + 2:
            return ()
        return () if cell.shape != "date" and cell.is_found_whole() else tally.labels[cell.shape].most_common(1)[0][0]


def masked_whole(text: str, rule: ColumnRule) -> list[Entity]:
    """A value in a column that the user's policy masks."""
    is_blank = shape_of(text.strip(_SPACE)) == "blank"
    return [] if is_blank else [replace(one, rule=rule.name) for one in _labelled(text, (rule.label,))]


def _labelled(text: str, labels: tuple[str, ...]) -> list[Entity]:
    """Each label takes a word, and the last one takes the words that are left."""
    if not labels:
        return []
    places = [word.span() for word in _SPACED_WORD.finditer(text)][: len(labels)]
    last = places[-1][0] if len(places) > 1 else len(text) - len(text.lstrip(_SPACE))
    places[-1:] = [(last, len(text.rstrip(_SPACE)))]
    return [
        Entity(start, end, label, text[start:end], 1.0, "rule", RULE)
        for (start, end), label in zip(places, labels, strict=False)
    ]


def _word_count(text: str) -> int:
    return len(_SPACED_WORD.findall(text))


def _letters(text: str) -> int:
    return sum(map(len, WORD.findall(text)))
