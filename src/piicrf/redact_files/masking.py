"""From a file's parts to their redacted text. The model reads each record once, as lines of `key: value`."""

import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any

from piicrf.detector import Detector
from piicrf.errors import PiicrfError
from piicrf.policy.column_names import context_of
from piicrf.policy.columns import Columns
from piicrf.policy.policy import find_own
from piicrf.policy.selection import Selection, select
from piicrf.redact_files.parts import Field, Part
from piicrf.spans import Entity

# So many records are read before the first is written, so that their columns can be judged.
BATCH_RECORDS = 200
_BATCH_CHARACTERS = 2_000_000

_PLACEHOLDER = re.compile(r"\[[\w.-]+_\d+\]")
_HALF_CHARACTER = re.compile("[\ud800-\udfff]")  # JSON can hold half an emoji, and RE2 cannot read it
_FORMULA_START = re.compile(r"\s*[=+@-][\W\d]*")


def masked(
    parts: Iterable[Part], name: str, detector: Detector, options: Mapping[str, Any]
) -> Iterator[tuple[Part, str, dict[str, str]]]:
    """Each part, its redacted text, and the placeholders that it adds to its record's mapping."""
    selection = Selection(**options)
    columns = Columns(selection.policy)
    numbering, record = _Numbering(), 0
    for batch in _batches(parts):
        for part in batch:
            part.fields = [value for value in part.fields if value.text.strip() and not value.is_structure]
            form = _Form([value for value in part.fields if not columns.is_harmless(value)])
            try:
                form.share(detector.detect(form.text, **options) if form.text else [])
            except PiicrfError as error:
                raise PiicrfError(f"{name}:{part.line}: {error}") from None
            for value in form.fields:
                columns.count(value)
        for part in batch:
            _settle(part.fields, columns, selection)
            if part.record != record:
                numbering, record = _Numbering(), part.record
            yield part, *numbering.apply(part)


def _batches(parts: Iterable[Part]) -> Iterator[list[Part]]:
    batch: list[Part] = []
    size = records = 0
    for part in parts:
        batch.append(part)
        size += len(part.written) + 100 * len(part.fields)
        records += any(value.text for value in part.fields)
        if records == BATCH_RECORDS or size + len(batch) * 100 > _BATCH_CHARACTERS:
            yield batch
            batch, size, records = [], 0, 0
    yield batch


def _settle(fields: list[Field], columns: Columns, selection: Selection) -> None:
    """Apply the columns' verdicts, under the user's options, and carry the values through the record."""
    kept = [value for value in fields if columns.is_kept(value)]
    for value in fields:
        value.found = columns.judged(value)
    form = _Form(fields)
    found = find_own(selection.policy, form.text) + form.collected()
    form.share(select(form.text, found, selection, threshold=0))
    _drop_guesses(kept)


def _drop_guesses(fields: list[Field]) -> None:
    for value in fields:
        value.found = [entity for entity in value.found if entity.source == "rule"]


class _Form:
    """Values written as one text, each after its key, and the way back."""

    def __init__(self, fields: list[Field]) -> None:
        self.fields = fields
        self._starts: list[int] = []
        lines, size = [], 0
        for value in fields:
            label = f"{key}: " if (key := context_of(value.path)) else ""
            self._starts.append(size + len(label))
            lines.append(label + value.text)
            size += len(lines[-1]) + 1
        self.text = _HALF_CHARACTER.sub("\ufffd", "\n".join(lines))

    def collected(self) -> list[Entity]:
        return [
            replace(entity, start=start + entity.start, end=start + entity.end)
            for value, start in zip(self.fields, self._starts, strict=True)
            for entity in value.found
        ]

    def share(self, entities: Iterable[Entity]) -> None:
        """Give each value its stretch of each entity."""
        for value in self.fields:
            value.found = []
        for entity in entities:
            for index in range(max(bisect_right(self._starts, entity.start) - 1, 0), len(self.fields)):
                value, offset = self.fields[index], self._starts[index]
                if offset >= entity.end:
                    break
                start = max(entity.start - offset, 0)
                if (text := value.text[start : entity.end - offset]).strip():
                    value.found.append(replace(entity, start=start, end=start + len(text), text=text))


class _Numbering:
    """One record's placeholders."""

    def __init__(self) -> None:
        self._placeholders: dict[str, str] = {}
        self._numbers: Counter[str] = Counter()
        self._taken: set[str] = set()

    def apply(self, part: Part) -> tuple[str, dict[str, str]]:
        for text in (part.written, *(value.text for value in part.fields)):
            self._taken.update(_PLACEHOLDER.findall(text))
        pieces, position, added = [], 0, {}
        for value in part.fields:
            for start, end, label in _stretches(value):
                original = value.text[start:end]
                while original not in self._placeholders:
                    self._numbers[label] += 1
                    if (placeholder := f"[{label}_{self._numbers[label]}]") not in self._taken:
                        self._placeholders[original], added[placeholder] = placeholder, original
                pieces += [part.written[position : value.locate(start)], value.quote, self._placeholders[original]]
                pieces.append(value.quote)
                position = value.locate(end)
        return "".join(pieces) + part.written[position:], added


def _stretches(value: Field) -> list[tuple[int, int, str]]:
    stretches = [(entity.start, entity.end, entity.label) for entity in value.found]
    if stretches and value.quote:
        return [(0, len(value.text), stretches[0][2])]
    # A spreadsheet would run what is left of +1 555 0100 or @ann, once a bracket follows the sign.
    if stretches and value.is_cell and _FORMULA_START.fullmatch(value.text, 0, stretches[0][0]):
        stretches[0] = (0, *stretches[0][1:])
    return stretches
