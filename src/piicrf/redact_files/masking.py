"""Masking a file's records. Each is a conversation of one turn, so a value found in one field is masked in all."""

import pickle
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import chain, groupby, islice
from tempfile import TemporaryFile
from typing import TYPE_CHECKING

from piicrf.errors import PiicrfError
from piicrf.masking.masker import Masker
from piicrf.masking.placeholders import check_key
from piicrf.policy.selection import Selection
from piicrf.redact_files import keys
from piicrf.redact_files.form import Form, forms_of
from piicrf.redact_files.parts import Edit, Field, Part
from piicrf.spans import Entity

if TYPE_CHECKING:
    from piicrf.redact_files.stand_ins.choosing import StandIns

STYLES = ("placeholder", "standin")

_FORMULA_START = re.compile(r"\s*[=+@-][\W\d]*")


@dataclass(frozen=True)
class Style:
    """What takes a value's place. With a key, it is derived from the value, and so the same in every record."""

    name: str = "placeholder"
    key: bytes | None = None

    def __post_init__(self) -> None:
        if self.name not in STYLES:
            raise PiicrfError(f"the style must be {' or '.join(STYLES)}")
        check_key(self.key)
        self.stand_ins("")

    def stand_ins(self, seed: str) -> "StandIns | None":
        if self.name != "standin":
            return None
        try:
            from piicrf.redact_files.stand_ins.choosing import StandIns
        except ModuleNotFoundError:
            raise PiicrfError(
                'stand-ins need Faker and python-stdnum; install them from a clone with: pip install ".[standin]"'
            ) from None
        return StandIns(self.key, seed)


def masked(parts: Iterable[Part], selection: Selection, style: Style, seed: str) -> Iterator[Part]:
    """Fill in the edits of judged parts, and each record's mapping. Without a key, `seed` draws the stand-ins."""
    for number, parts_of_record in groupby(parts, lambda part: part.record):
        record = _Record(Masker(selection, style.key), style.stand_ins(f"{seed}:{number}"))
        previous = None
        for part in _after_all_are_read(map(record.learn, parts_of_record)):
            if previous:
                yield previous
            previous = record.mask(part)
        if previous:
            previous.mapping = record.mapping
            yield previous


def _after_all_are_read(parts: Iterator[Part]) -> Iterator[Part]:
    """The parts of a long record wait on disk, in a file that has no name."""
    first = list(islice(parts, 2))
    if len(first) < 2:
        yield from first
        return
    with TemporaryFile() as waiting:
        for part in chain(first, parts):
            pickle.dump(replace(part, fields=[replace(value) for value in part.fields]), waiting)  # without caches
        end = waiting.tell()
        waiting.seek(0)
        while waiting.tell() < end:
            yield pickle.load(waiting)


class _Record:
    def __init__(self, masker: Masker, stand_ins: "StandIns | None") -> None:
        self._masker, self._stand_ins = masker, stand_ins

    @property
    def mapping(self) -> dict[str, str]:
        return self._masker.mapping | (self._stand_ins.mapping if self._stand_ins else {})

    def learn(self, part: Part) -> Part:
        for form in _forms(part):
            self._masker.learn(form.text, form.collected())
        if self._stand_ins:
            text = "\n".join(value.text for value in part.fields if not value.is_media)
            self._stand_ins.learn(text, (entity for value in part.fields for entity in value.found))
        return part

    def mask(self, part: Part) -> Part:
        for form in _forms(part):
            for value, entities in form.shared(self._masker.spans(form.text, form.collected())):
                if value.is_kept:
                    entities = [entity for entity in entities if entity.source == "rule"]
                if entities and not value.is_allowed:
                    value.edits = self._edits(value, entities)
        return part

    def _edits(self, value: Field, entities: list[Entity]) -> list[Edit]:
        if value.is_whole_text and not self._stand_ins:
            return [Edit(span.start, span.end, new) for span, new in self._masker.keeping_json(value.text, entities)]
        if value.quote:
            entities = [_stretched(entities[0], value, len(value.text))]
        edits: list[Edit] = []
        for entity in entities:
            stand_in = self._stand_ins and self._stand_ins.of(entity.label, entity.text)
            # A spreadsheet would run what is left of +1 555 0100 or @ann, once a bracket follows the sign.
            if not stand_in and not edits and value.is_cell and _FORMULA_START.fullmatch(value.text, 0, entity.start):
                entity = _stretched(entity, value, entity.end)
            edits.append(Edit(entity.start, entity.end, stand_in or self._masker.placeholder(entity)))
        if self._stand_ins:
            self._stand_ins.note_joined(value.text, edits)
        return edits


def _forms(part: Part) -> list[Form]:
    return forms_of(value for value in part.fields if value.found or _takes_known_values(value))


def _takes_known_values(value: Field) -> bool:
    """A found name such as Type or Price must not take a record's own keys with it."""
    return not (value.is_media or (value.is_structure and keys.is_usual(value.text)))


def _stretched(entity: Entity, value: Field, end: int) -> Entity:
    return replace(entity, start=0, end=end, text=value.text[:end])
