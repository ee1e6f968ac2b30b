"""The data check: what the sources hold, what is wrong with them, and where. It never quotes their text."""

import hashlib
from array import array
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np

from piicrf.corpora import Source
from piicrf.corpora.offsets import cuts_word
from piicrf.corpora.reading import GoodRow, mapper_for, read_rows
from piicrf.corpora.rows import BadRow, Place
from piicrf.errors import PiicrfError
from piicrf.spans import ANY_LABEL, OUTSIDE, Span
from piicrf.tags import DEFAULT_TYPES
from piicrf.terminal import aligned

RARE_SPANS = 20
MAX_TYPES = 500
_PLACES_SHOWN = 3
_BAD_ROWS_SHOWN = 10
_BAD_ROWS_COUNTED = 1_000
_LABELS_SHOWN = 60


@dataclass(frozen=True)
class CheckReport:
    """`rows` counts the good rows of each source, training sources first. `skipped` counts all bad rows."""

    types: tuple[str, ...]
    rows: tuple[int, ...]
    skipped: int
    warnings: tuple[str, ...]
    _counts: tuple[str, ...] = field(repr=False)

    def summary(self) -> str:
        """Counts by source and by label, then the warnings."""
        return "\n".join([*self._counts, *(f"warning: {warning}" for warning in self.warnings)])


def check(train: Sequence[Source], validation: Sequence[Source] = (), *, skip_bad: bool = False) -> CheckReport:
    """Read every source through. Bad rows raise PiicrfError unless `skip_bad`."""
    survey = _Survey(skip_bad)
    for role, sources in (("train", train), ("validation", validation)):
        for source in sources:
            survey.read(source, role)
    survey.refuse_bad_rows()
    survey.compare_texts(train_rows=sum(survey.rows[: len(train)]))
    return survey.report()


@dataclass
class _Finding:
    """How often something happened, and the first few places."""

    count: int = 0
    places: list[str] = field(default_factory=list)

    def add(self, place: object, shown: int = _PLACES_SHOWN) -> None:
        self.count += 1
        if len(self.places) < shown:
            self.places.append(str(place))

    def listed(self, separator: str) -> str:
        more = [f"and {self.count - len(self.places):,} more"] if self.count > len(self.places) else []
        return separator.join(self.places + more)


class _Texts:
    """The hash and the place of every good row, in 16 bytes a row."""

    def __init__(self) -> None:
        self.hashes = array("Q")
        self._lines, self._rows = array("I"), array("I")
        self._files: list[str] = []
        self._file_starts: list[int] = []

    def add(self, text: str, place: Place) -> None:
        if not self._files or self._files[-1] != place.file:
            self._files.append(place.file)
            self._file_starts.append(len(self.hashes))
        self.hashes.append(int.from_bytes(hashlib.blake2b(text.strip().encode(), digest_size=8).digest()))
        self._lines.append(place.line)
        self._rows.append(place.row)

    def place(self, index: int) -> Place:
        return Place(self._files[bisect_right(self._file_starts, index) - 1], self._lines[index], self._rows[index])


class _Survey:
    """Everything that one pass over the sources learns."""

    def __init__(self, skip_bad: bool) -> None:
        self.rows: list[int] = []
        self._skip_bad = skip_bad
        self._bad = _Finding()
        self._findings: dict[str, _Finding] = {}
        self._texts = _Texts()
        self._spans: dict[str, Counter[str]] = {"train": Counter(), "validation": Counter()}
        self._first_places: dict[str, Place] = {}  # of each type
        self._source_lines: list[str] = []
        self._source_warnings: list[str] = []

    def read(self, source: Source, role: str) -> None:
        mapper = mapper_for(source)
        good = bad = empty = 0
        written: Counter[str] = Counter()
        labelled: dict[str, bool] = {}  # by file
        for place, row in read_rows(source, mapper, self._note):
            if isinstance(row, BadRow):
                bad += 1
                self._bad.add(f"{place}: {row}", _BAD_ROWS_SHOWN)
                if self._bad.count >= _BAD_ROWS_COUNTED:
                    self.refuse_bad_rows(at_least=True)
            else:
                good += 1
                empty += not row.example.spans
                written.update(mark.label for mark in row.draft.marks)
                self._inspect(row, place, role)
                labelled[place.file] = labelled.get(place.file) or row.draft.has_label_field
                if not (row.draft.has_label_field or source.harmless):
                    self._note("without a spans field, read as free of personal data", place)
        if not source.harmless and (bare := [file for file, has_labels in labelled.items() if not has_labels]):
            self.refuse_bad_rows()  # they may be the ones with labels
            raise PiicrfError(
                f"no field holds labels in {_some(bare, _PLACES_SHOWN)}, so every name in it would be learned as "
                "harmless. Call the list of spans `spans`. If it really holds no personal data, write "
                f"{source.path},harmless=true"
            )
        if self._skip_bad and not good:
            raise PiicrfError(f"{source.path} has no good row; so far these are bad:\n  " + self._bad.listed("\n  "))
        self.rows.append(good)
        lines = self._source_lines
        lines.append(
            f"{source.path} ({role}): {_count(good + bad, 'row')} = "
            f"{good - empty:,} with spans + {empty:,} without + {bad:,} skipped"
        )
        if mapper.map:
            how = " (chosen from the labels; add ,map=none to turn it off)" if mapper.recognised else ""
            lines.append(f"  label map: {mapper.map.name}{how}")
        changes: dict[str, list[str]] = {"renamed": [], "dropped": [], "ignored": []}
        for old, count in sorted(written.items()):
            if (new := mapper.label(old)) != old:
                verb = {OUTSIDE: "dropped", ANY_LABEL: "ignored"}.get(new, "renamed")
                changes[verb].append(f"{old} to {new}" if verb == "renamed" else f"{old} ({count:,})")
        lines += [f"  {verb}: {_some(names)}" for verb, names in changes.items() if names]
        if mapper.unmarked:
            lines.append(f"  unmarked: {_some(mapper.unmarked)}")
        if good == empty and not source.harmless:
            self._source_warnings.append(f"{source.path} has no spans at all")

    def _inspect(self, row: GoodRow, place: Place, role: str) -> None:
        text, spans = row.example.text, row.example.spans
        self._texts.add(text, place)
        for note in dict.fromkeys(row.draft.notes):
            self._note(note, place)
        if not text.strip():
            self._note("with an empty text", place)
        for span in spans:
            if cuts_word(text, span.start) or cuts_word(text, span.end):
                self._note("with a span that cuts a word", f"{place} at {span.start}-{span.end}")
                break
        counts = self._spans[role]
        for span in spans:
            if span.label not in counts:
                for name in span.types:
                    self._first_places.setdefault(name, place)
                if len(self._first_places) > MAX_TYPES:
                    raise PiicrfError(f"{place}: more than {MAX_TYPES} types; does the label field hold values?")
            counts[span.label] += 1

    def _note(self, note: str, place: object) -> None:
        self._findings.setdefault(note, _Finding()).add(place)

    def refuse_bad_rows(self, *, at_least: bool = False) -> None:
        if self._bad.count and not self._skip_bad:
            count = ("at least " if at_least else "") + _count(self._bad.count, "bad row")
            raise PiicrfError(f"{count}; correct them, or pass --skip-bad:\n  " + self._bad.listed("\n  "))

    def compare_texts(self, train_rows: int) -> None:
        hashes = np.frombuffer(self._texts.hashes, dtype=np.uint64)
        # A stable sort puts each text's first row first, and that is a training row if any is.
        order = np.argsort(hashes, kind="stable")
        ordered = hashes[order]
        repeats = np.sort(order[1:][ordered[1:] == ordered[:-1]])
        originals = order[np.searchsorted(ordered, hashes[repeats])]
        leaked = (repeats >= train_rows) & (originals < train_rows)
        for note, chosen in (
            ("with a duplicate of an earlier text", ~leaked),
            ("in validation with a text that is in training too", leaked),
        ):
            if chosen.any():
                pairs = zip(repeats[chosen][:_PLACES_SHOWN], originals[chosen], strict=False)
                places = [f"{self._texts.place(int(row))} = {self._texts.place(int(first))}" for row, first in pairs]
                self._findings[note] = _Finding(int(chosen.sum()), places)

    def report(self) -> CheckReport:
        new = sorted(self._first_places.keys() - set(DEFAULT_TYPES))
        types = (*(name for name in DEFAULT_TYPES if name in self._first_places), *new)
        counts = self._source_lines + self._label_table()
        if new:
            counts.append(f"new types: {_some(new)}")
        warnings = [
            f"{_count(found.count, 'row')} {note}: {found.listed(', ')}" for note, found in self._findings.items()
        ]
        if self._bad.count:
            warnings.insert(0, f"{_count(self._bad.count, 'bad row')} skipped:\n  " + self._bad.listed("\n  "))
        warnings += self._source_warnings + self._type_warnings(types)
        return CheckReport(types, tuple(self.rows), self._bad.count, tuple(warnings), tuple(counts))

    def _label_table(self) -> list[str]:
        labels = [label for label, _ in (self._spans["train"] + self._spans["validation"]).most_common()]
        if not labels:
            return []
        groups = [(label, [label]) for label in labels[:_LABELS_SHOWN]]
        if rest := labels[_LABELS_SHOWN:]:
            groups.append((f"{len(rest):,} others", rest))
        groups.append(("all", labels))
        columns = {role: counts for role, counts in self._spans.items() if counts}
        rows = [
            [title, *(f"{sum(counts[label] for label in group):,}" for counts in columns.values())]
            for title, group in groups
        ]
        return [aligned([["spans", *columns], *rows])]

    def _type_warnings(self, types: Sequence[str]) -> list[str]:
        trained: Counter[str] = Counter()
        for label, count in self._spans["train"].items():
            trained.update(dict.fromkeys(Span(0, 0, label).types, count))
        warnings = []
        rare = [f"{name} ({trained[name]}, {self._first_places[name]})" for name in types if trained[name] < RARE_SPANS]
        if rare:
            warnings.append(f"rare types, with under {RARE_SPANS} training spans here: {_some(rare, 10)}")
        spellings = Counter(name.upper() for name in types)
        if alike := [f"{name} ({self._first_places[name]})" for name in types if spellings[name.upper()] > 1]:
            warnings.append(f"types that differ only in letter case: {_some(alike, 10)}")
        return warnings


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def _some(names: Iterable[str], shown: int = 30) -> str:
    every = list(names)
    return _Finding(len(every), every[:shown]).listed(", ")
