"""A conversation's values, and finding them in its other texts."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from piicrf.masking.placeholders import LITERAL
from piicrf.masking.quoting import ESCAPABLE, TELLING_LENGTH, pieces_of
from piicrf.policy.repeats import Reach, in_file_name, reach_of
from piicrf.policy.selection import Selection, select
from piicrf.policy.tables import allowed_cells
from piicrf.spans import Entity
from piicrf.text.ranges import Ranges
from piicrf.text.view import View, readable
from piicrf.text.words import LETTERS, fold

# How many runs of a value must match for a text to be masked even if it then differs, as a key that was cut short
# does. The search goes on after such a match, which keeps it linear for values of any length.
LONG_MATCH = 64

_RUN = re.compile(f"[0-9]+|(?:(?![0-9])[{LETTERS}])+|.", re.DOTALL)
_ESCAPABLE = re.compile(f"[{ESCAPABLE}]+")
_RUN_OR_ESCAPABLE = re.compile(f"{_ESCAPABLE.pattern}|{_RUN.pattern}", re.DOTALL)
_INSIDE_WORD = re.compile(f"(?<=[_{LETTERS}])[_{LETTERS}]")
_ANY_CASE = ""


class _Value(NamedTuple):
    entity: Entity  # its finding
    reach: Reach


@dataclass(slots=True)
class _Node:
    first: Entity  # the first finding of a value that begins so
    values: dict[str, _Value] = field(default_factory=dict)  # those that end here, as written or under _ANY_CASE
    children: dict[str, "_Node"] = field(default_factory=dict)

    def value(self, written: str) -> _Value | None:
        return self.values.get(_ANY_CASE) or self.values.get(written)


class KnownValues:
    """Holds values run by run, in lower case, as a tree. A run is digits, letters, or any other single character.

    In an exact conversation the model quotes values itself. There, any escapable characters in a row are one run and
    equal to any others, so that O'Hara is found in O'\\''Hara.
    """

    def __init__(self, selection: Selection, exact: bool) -> None:
        self._selection, self._exact = selection, exact
        self._run = _RUN_OR_ESCAPABLE if exact else _RUN
        self._roots: dict[str, _Node] = {}
        self._confidences: dict[str, float] = {}  # the best of each value so far

    def add(self, entities: Iterable[Entity]) -> None:
        for entity in entities if self._selection.repeats else ():
            if entity.label == LITERAL or self._confidences.get(entity.text, -1) >= entity.confidence:
                continue
            self._confidences[entity.text] = entity.confidence
            views = _views(entity.text)
            reach = reach_of(replace(entity, text=views[-1].text))
            for view in views:
                self._add_form(view.text, _Value(entity, reach))
            if self._exact:
                self.add(piece for piece in pieces_of(entity) if len(piece.text) >= TELLING_LENGTH)

    def _add_form(self, form: str, value: _Value) -> None:
        if self._exact and _ESCAPABLE.search(form) and len(_ESCAPABLE.sub("", form)) < TELLING_LENGTH:
            value = _Value(value.entity, min(value.reach, Reach.AS_WRITTEN))  # or %s would be found in it's
        if value.reach == Reach.NOWHERE:
            return
        children = self._roots
        for run in self._run.findall(fold(form)):
            node = children.setdefault(self._key(run), _Node(value.entity))
            children = node.children
        spelling = _ANY_CASE if value.reach == Reach.ANY_CASE else form
        if spelling not in node.values or node.values[spelling].reach < value.reach:
            node.values[spelling] = value

    def new_in_answer(self, text: str, found: Sequence[Entity]) -> list[Entity]:
        """The findings that are more than known values side by side."""
        _, rest = _side_by_side(text, self._find(text, answer=True))
        return _uncovered(found, rest)

    def spread(self, text: str, found: Sequence[Entity], answer: bool) -> list[Entity]:
        """A text's entities with the known values in it. They may overlap.

        In an answer the known values come first, so that the model gets back the placeholders that it wrote.
        """
        matches = self._find(text, answer)
        if not answer:
            places = {(entity.start, entity.end) for entity in found}
            return [*found, *(match for match in matches if (match.start, match.end) not in places)]
        chosen, rest = _side_by_side(text, matches)
        return chosen + _uncovered([*found, *matches], rest)

    def _find(self, text: str, answer: bool) -> list[Entity]:
        """The known values that are not allowed where they stand, in order, the longer first."""
        allowing = replace(self._selection, types=None, repeats=False)
        views, matches = _views(text) if self._roots else [], []
        for view in views:
            in_view = list(self._matches(view.text, answer))
            masked = Ranges((each.start, each.end) for each in select(view.text, in_view, allowing, 0))
            for match in in_view:
                start, end = views[-1].widened(*view.original(match.start, match.end))
                if start < end and masked.cover(match.start, match.end):
                    matches.append(replace(match, start=start, end=end, text=text[start:end]))
        allowed = allowed_cells(self._selection.policy, text if matches else "")
        matches = [match for match in matches if not allowed.cover(match.start, match.end)]
        return sorted(matches, key=lambda match: (match.start, -match.end))

    def _matches(self, text: str, answer: bool) -> Iterator[Entity]:
        """The longest known value at each place."""
        runs, start, searched_to = self._run.findall(fold(text)), 0, 0
        for index, run in enumerate(runs):
            if start >= searched_to and (self._key(run) in self._roots or answer and run[-1] == "s"):
                following = (runs[at] for at in range(index, len(runs)))
                match, is_long = self._longest(text, start, following, answer)
                if match:
                    yield match
                    searched_to = match.end if is_long else 0
            start += len(run)

    def _longest(self, text: str, start: int, runs: Iterable[str], answer: bool) -> tuple[Entity | None, bool]:
        entity, end, is_long = None, start, False
        children, run_end = self._roots, start
        for count, run in enumerate(runs, 1):
            run_end += len(run)
            # A model may have written a placeholder before a final s.
            if answer and run[-1] == "s" and (stem := children.get(run[:-1])):
                value = stem.value(text[start : run_end - 1])
                if value and value.reach > Reach.ANSWERS and run_end - 1 - start > 2:
                    entity, end = value.entity, run_end - 1
            if not (node := children.get(self._key(run))):
                break
            if count >= LONG_MATCH:
                entity, end, is_long = node.first, run_end, True
            value = node.value(text[start:run_end]) if node.values else None
            if value and (is_long or _counts(value.reach, text, start, run_end, answer)):
                entity, end = value.entity, run_end
            children = node.children
        return entity and replace(entity, start=start, end=end, text=text[start:end]), is_long

    def _key(self, run: str) -> str:
        return "'" if self._exact and _ESCAPABLE.match(run) else run


def _counts(reach: Reach, text: str, start: int, end: int, answer: bool) -> bool:
    """Values count as whole words. A model may have written a placeholder anywhere, so in an answer more do."""
    is_whole = not _INSIDE_WORD.match(text, start) and not _INSIDE_WORD.match(text, end)
    if reach == Reach.ANSWERS:
        return answer and is_whole
    return answer or is_whole or reach == Reach.ANY_CASE and in_file_name(text, end)


def _views(text: str) -> list[View]:
    """The text as it is written, and with its escapes decoded if it has any."""
    decoded = readable(text)
    return [View(text)] if decoded.text == text else [View(text), decoded]


def _side_by_side(text: str, matches: Iterable[Entity]) -> tuple[list[Entity], str]:
    """Choose matches that do not overlap, from the left, and return the text with spaces in their place."""
    chosen, parts, position = [], [], 0
    for match in matches:
        if match.start >= position:
            chosen.append(match)
            parts += [text[position : match.start], " " * len(match.text)]
            position = match.end
    return chosen, "".join(parts) + text[position:]


def _uncovered(entities: Iterable[Entity], rest: str) -> list[Entity]:
    """The entities of which `rest` still has more than white space and a final s."""
    uncovered = []
    for entity in entities:
        left = rest[entity.start : entity.end].strip(" \t\r\n")
        if left and (left != "s" or entity.text == "s"):
            uncovered.append(entity)
    return uncovered
