"""Judging a column as a whole: by its name, or by what the model finds in most of its values."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection
from dataclasses import dataclass, field

from piicrf.redact_files import keys
from piicrf.redact_files.parts import Field, KeyPath
from piicrf.spans import Entity

_MAX_COLUMNS = 10_000
_MAX_VALUE_LENGTH = 200
_FEWEST_TO_MASK, _FEWEST_TO_KEEP = 2, 8
# The model finds a date or a short number by its context alone, which is the same all down a column. So the column
# is masked or kept whole, and a quarter of its dates are enough to mask it.
_SHARE_TO_MASK, _SHARE_TO_KEEP = 0.5, 0.25

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}\.?"
_DAY_OR_YEAR = r"(?:\d{4}|\d\d?)"
_SHAPES = re.compile(
    rf"(?P<date>(?:{_DAY_OR_YEAR}[-./]\d\d?[-./]{_DAY_OR_YEAR}|(?:19|20)\d\d[01]\d[0-3]\d"
    rf"|(?:\d\d?[ -]{_MONTH}|{_MONTH} \d\d?),?[ -]{_DAY_OR_YEAR})(?:[T ]\d\d?:[\d:. apmzutc+-]+)?)"
    r"|(?P<measure>-?\d{1,6}\.\d*[1-9]\d*(?:e-\d+)?|-?\de-\d+)|(?P<short>-?\d{1,6}(?:[.,]\d\d?)?)"
    r"|(?P<epoch>1\d{9}(?:\d{3}|\.\d+)?)|(?P<address>.*@.*)|(?P<number>[\d\W]+)|(?P<code>.*\d.*)|(?P<words>.+)",
    re.IGNORECASE,
)
_WORD = re.compile(r"[^\s,]+")


@dataclass
class _Tally:
    values: int = 0
    shapes: Counter[str] = field(default_factory=Counter)
    # For each shape, the labels of the values that were found whole.
    labels: defaultdict[str, Counter[tuple[str, ...]]] = field(default_factory=lambda: defaultdict(Counter))
    most_words: int = 0
    is_masked: bool = False

    @property
    def found(self) -> int:
        return sum(counts.total() for counts in self.labels.values())

    def is_all(self, shape: str) -> bool:
        return self.shapes[shape] >= 0.9 * self.values


class Columns:
    """The columns of one file. In JSON, the values under one path of keys are a column."""

    def __init__(self, types: Collection[str]) -> None:
        self._types = types
        self._tallies: dict[KeyPath, _Tally] = {}

    def count(self, value: Field) -> None:
        """Note what the detector found in a value."""
        shape = _shape(value)
        if keys.is_prose(value.path) or keys.is_blank(value.text):
            return
        if value.path not in self._tallies and len(self._tallies) == _MAX_COLUMNS:
            return
        tally = self._tallies.setdefault(value.path, _Tally())
        tally.values += 1
        tally.shapes[shape] += 1
        if shape and _is_found_whole(value):
            tally.labels[shape][tuple(entity.label for entity in value.found)] += 1
            tally.most_words = max(tally.most_words, len(value.text.split()))

    def is_harmless(self, value: Field) -> bool:
        """Whether the value is a number or a date that the model need not see."""
        shape = _shape(value)
        if shape == "measure":
            return not self._named_type(value)
        return shape in ("date", "short", "epoch") and keys.is_impersonal(value.path, dates=shape != "short")

    def is_kept(self, value: Field) -> bool:
        """Whether the value stays, whatever the model found in it."""
        if self.is_harmless(value):
            return True
        tally, shape = self._tallies.get(value.path), _shape(value)
        if not tally or tally.is_masked or shape not in ("date", "short") or self._named_type(value):
            return False
        return tally.values >= _FEWEST_TO_KEEP and tally.is_all(shape) and tally.found < _SHARE_TO_KEEP * tally.values

    def implied(self, value: Field) -> list[Entity]:
        """What the column says that the value is."""
        text = value.text
        labels = (label,) if (label := self._named_type(value)) else self._usual_labels(value)
        if not labels:
            return []
        start, end = len(text) - len(text.lstrip()), len(text.rstrip())
        places = [word.span() for word in _WORD.finditer(text)][: len(labels)]
        # The last label takes the words that are left.
        places = [*places[:-1], (places[-1][0] if len(places) > 1 else start, end)]
        return [
            Entity(start, end, label, text[start:end], 1.0, "column")
            for (start, end), label in zip(places, labels, strict=False)
        ]

    def _named_type(self, value: Field) -> str | None:
        label = keys.named_type(value.path, value.text.strip())
        return label if label in self._types else None

    def _usual_labels(self, value: Field) -> tuple[str, ...]:
        tally, shape = self._tallies.get(value.path), _shape(value)
        if not tally or shape not in tally.labels:
            return ()
        share = _SHARE_TO_KEEP if tally.is_all("date") else _SHARE_TO_MASK
        tally.is_masked |= tally.found >= max(_FEWEST_TO_MASK, share * tally.values)
        if not tally.is_masked or len(value.text.split()) > tally.most_words + 2:
            return ()
        return () if shape != "date" and _is_found_whole(value) else tally.labels[shape].most_common(1)[0][0]


def _shape(value: Field) -> str:
    """Empty for prose and for a blank."""
    text = value.text.strip()
    match = None if len(text) > _MAX_VALUE_LENGTH or keys.is_blank(text) else _SHAPES.fullmatch(text)
    return (match and match.lastgroup) or ""


def _is_found_whole(value: Field) -> bool:
    found = sum(sum(map(str.isalnum, entity.text)) for entity in value.found)
    return found == sum(map(str.isalnum, value.text))
