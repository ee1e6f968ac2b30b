"""Masking the names of a folder's files and folders. They are one record, so two names never become one."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from piicrf.policy.repeats import Reach, reach_of
from piicrf.redact_files.documents import ending_of
from piicrf.redact_files.finding import Finder
from piicrf.redact_files.masking import Style, masked
from piicrf.redact_files.parts import Field, Part, spliced
from piicrf.spans import Entity
from piicrf.text.words import MAX_VALUE_LENGTH, fold

# A file that is named after a person names that person early.
_PARTS_NOTED = 20
_MOST_WORDS = 8
_WORD = re.compile(r"[A-Z]?[a-z][^\W\dA-Z_]*|[A-Z]+(?![^\W\dA-Z_])|[^\W\d_]+|\d+")
_JOINT = re.compile(r"[_+]|(?<!\d)[.-]|[.-](?!\d)")

_Words = tuple[str, ...]


class FileNames:
    """A name is masked where the detector finds something in it, and where it repeats a value of its file."""

    def __init__(self, folder: Path, paths: list[Path]) -> None:
        self._folder = folder
        self._stems = {path: [*path.parts[:-1], path.name.removesuffix(ending_of(path.name))] for path in paths}
        self._found: defaultdict[str, list[Entity]] = defaultdict(list)

    def noting(self, path: Path, parts: Iterable[Part]) -> Iterator[Part]:
        """Pass on the judged parts of the file at `path`."""
        for number, part in enumerate(parts):
            if number < _PARTS_NOTED:
                values = _by_words(entity for value in part.fields for entity in value.found)
                for stem in self._stems[path] if values else ():
                    self._found[stem] += _mentions(stem, values)
            yield part

    def masked(self, finder: Finder, style: Style) -> Iterator[tuple[Path, Path, dict[str, str]]]:
        """Each path, its new path, and the mapping between them."""
        stems = list(dict.fromkeys(stem for stems in self._stems.values() for stem in stems))
        parts = (Part("", _readings(stem), 1, 0, file=str(self._folder)) for stem in stems)
        for stem, part in zip(stems, finder.judged(finder.detected(parts)), strict=True):
            found = (entity for reading in part.fields for entity in reading.found)
            self._found[stem] += [replace(entity, text=stem[entity.start : entity.end]) for entity in found]
        values = _by_words(entity for found in self._found.values() for entity in found)
        fields = {stem: Field((), stem, found=self._found[stem] + _mentions(stem, values)) for stem in stems}
        list(masked([Part("", list(fields.values()), 1, 0)], finder.selection, style, "names"))
        for path, names in self._stems.items():
            *folders, stem = (spliced(name, [fields[name]]) for name in names)
            mapping = {new: name[start:end] for name in names for start, end, new in fields[name].edits}
            yield path, Path(*folders, stem + ending_of(path.name)), mapping


def _readings(stem: str) -> list[Field]:
    """Rules read the name as it is written, and the model reads its words."""
    return [Field((), stem, is_structure=True), Field((), stem if "@" in stem else _JOINT.sub(" ", stem))]


def _by_words(entities: Iterable[Entity]) -> dict[_Words, Entity]:
    telling = (each for each in entities if len(each.text) <= MAX_VALUE_LENGTH and reach_of(each) >= Reach.AS_WRITTEN)
    return {tuple(map(fold, _WORD.findall(entity.text))): entity for entity in telling}


def _mentions(stem: str, values: dict[_Words, Entity]) -> list[Entity]:
    """The values in a name such as HeddaVoss or hedda_voss."""
    words, mentions = list(_WORD.finditer(stem)), []
    for first in range(len(words)):
        for last in range(first, min(first + _MOST_WORDS, len(words))):
            if entity := values.get(tuple(fold(word[0]) for word in words[first : last + 1])):
                start, end = words[first].start(), words[last].end()
                mentions.append(replace(entity, start=start, end=end, text=stem[start:end]))
    return mentions
