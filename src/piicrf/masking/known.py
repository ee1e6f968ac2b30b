"""A conversation's values, and finding them in its other texts."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace

from piicrf.masking.redaction import LITERAL
from piicrf.policy.rules import common_value
from piicrf.policy.selection import Selection, in_original, select
from piicrf.spans import Entity
from piicrf.text.ranges import Ranges
from piicrf.text.view import View, readable
from piicrf.text.words import LETTERS

# How many runs of a value must match for a text to be masked even if it then differs, as a key that was cut short
# does. The search goes on after such a match, which keeps it linear for values of any length.
LONG_MATCH = 64

_RUN = re.compile(f"[0-9]+|(?:(?![0-9])[{LETTERS}])+|.", re.DOTALL)
_INSIDE_WORD = re.compile(f"(?<=[_{LETTERS}])[_{LETTERS}]")
_SHORT_NUMBER = re.compile("[0-9]{1,3}")


@dataclass(slots=True)
class _Node:
    first: Entity  # the first finding of a value that begins so
    value: Entity | None = None  # the first finding of the value that ends here
    short: bool = False  # the value is a number of up to three digits
    children: dict[str, "_Node"] = field(default_factory=dict)


class KnownValues:
    """Holds values run by run, as a tree. A run is ASCII digits, letters, or any other single character."""

    def __init__(self, selection: Selection) -> None:
        self._allowing = Selection(allow=selection.allow, repeats=False, policy=selection.policy)
        self._roots: dict[str, _Node] = {}

    def add(self, entities: Iterable[Entity]) -> None:
        for entity in entities:
            if entity.label != LITERAL and not (entity.source == "rule" and common_value().search(entity.text)):
                for view in _views(entity.text):
                    self._add(view.text, entity)

    def _add(self, value: str, entity: Entity) -> None:
        if len(value) < 2:  # one character says nothing about the same character elsewhere
            return
        children = self._roots
        for run in _RUN.findall(value):
            node = children.setdefault(run, _Node(entity))
            children = node.children
        if node.value is None:
            node.value, node.short = entity, bool(_SHORT_NUMBER.fullmatch(value))

    def spread(self, texts: Sequence[str], found: Sequence[Sequence[Entity]], answer: bool) -> list[list[Entity]]:
        """Learn a turn's values, and return each text's entities with the known values in it. They may overlap."""
        tiled = [_tile(text, self._find(text, True) if answer else []) for text in texts]
        spans = [tiles + _uncovered(entities, rest) for (tiles, rest), entities in zip(tiled, found, strict=True)]
        for entities in spans:
            self.add(entities)
        return [
            entities + _uncovered(self._find(text, answer), rest)
            for text, entities, (_, rest) in zip(texts, spans, tiled, strict=True)
        ]

    def _find(self, text: str, answer: bool) -> list[Entity]:
        """The known values that are not allowed where they stand, in order, the longer first."""
        matches = []
        for view in _views(text) if self._roots else ():
            in_view = list(self._matches(view.text, answer))
            masked = Ranges((each.start, each.end) for each in select(view.text, in_view, self._allowing, 0))
            matches += in_original(text, view, (each for each in in_view if masked.cover(each.start, each.end)))
        return sorted(matches, key=lambda match: (match.start, -match.end))

    def _matches(self, text: str, answer: bool) -> Iterator[Entity]:
        runs, start, skip_to = _RUN.findall(text), 0, 0
        for index, run in enumerate(runs):
            if start >= skip_to and (run in self._roots or answer and run[-1] == "s"):
                value, end, long = self._longest(text, start, map(runs.__getitem__, range(index, len(runs))), answer)
                if value:
                    yield replace(value, start=start, end=end, text=text[start:end])
                    skip_to = end if long else 0
            start += len(run)

    def _longest(self, text: str, start: int, runs: Iterable[str], answer: bool) -> tuple[Entity | None, int, bool]:
        """Take whole words, and no short numbers.

        A model may have written a placeholder anywhere, so in an answer also take short numbers as whole words, and
        other values as whole runs or before a final s.
        """
        value, end, long = None, start, False
        children, to = self._roots, start
        for count, run in enumerate(runs, 1):
            to += len(run)
            if answer and run[-1] == "s" and (stem := children.get(run[:-1])) and stem.value and to - 1 - start > 2:
                value, end = stem.value, to - 1
            if not (node := children.get(run)):
                break
            if count >= LONG_MATCH:
                value, end, long = node.first, to, True
            if node.value:
                whole = not _INSIDE_WORD.match(text, start) and not _INSIDE_WORD.match(text, to)
                if long or whole and (answer or not node.short) or answer and not node.short:
                    value, end = node.value, to
            children = node.children
        return value, end, long


def _views(text: str) -> list[View]:
    """The text as it is written, and with its escapes decoded if it has any."""
    decoded = readable(text)
    return [View(text)] if decoded.text == text else [View(text), decoded]


def _tile(text: str, matches: Iterable[Entity]) -> tuple[list[Entity], str]:
    """Choose matches that do not overlap, from the left, and return the text with spaces in their place."""
    tiles, parts, position = [], [], 0
    for match in matches:
        if match.start >= position:
            tiles.append(match)
            parts += [text[position : match.start], " " * len(match.text)]
            position = match.end
    return tiles, "".join(parts) + text[position:]


def _uncovered(entities: Iterable[Entity], rest: str) -> list[Entity]:
    """The entities of which the tiles left more than white space and a final s."""
    return [
        entity
        for entity in entities
        if (left := rest[entity.start : entity.end].strip(" \t\r\n")) and (left != "s" or entity.text == "s")
    ]
