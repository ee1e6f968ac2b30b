"""Tables in any text: the model reads each cell after its column's name, and then the columns are judged."""

import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache, partial
from typing import NamedTuple

from piicrf.policy.column_names import is_known, plain
from piicrf.policy.columns import Cell, Columns, masked_whole
from piicrf.policy.policy import Policy, column_rule, has_columns
from piicrf.spans import Entity
from piicrf.text.ranges import Ranges
from piicrf.text.rows import Slot, Table
from piicrf.text.structure import json_slots
from piicrf.text.tables import heading_lines, moved, tables_in
from piicrf.text.view import View, readable

_FEWEST_RECORDS = 3  # JSON with fewer values under a key is no table: it may be a schema, or a program's settings
_RECORDS = re.compile(r"\}[ \t\r\n]*+,?[ \t\r\n]*+\{")
# What the model need not read between two cells: punctuation, and a line's number.
_SYNTAX = re.compile(r"[\x00-/:-@\[-`{-\x7f→─-╿]*+(?:[0-9]{1,6}+[\x00-/:-@\[-`{-\x7f→─-╿]*+)?")


class _Table(NamedTuple):
    cells: list[tuple[int, Cell]]  # each with where it starts
    shows_names: bool


class Tables:
    """The tables of one text. `form` is what the model reads: the readable view itself, if it has no table."""

    def __init__(self, original: str, view: View) -> None:
        self._original, self._view, self._text = original, view, view.text
        self._tables = [_with_cells(view.text, table) for table in _tables(original, view)]
        # The stretches of the view that the form holds: where each starts in the form, and its place in the view.
        self._starts: list[int] = []
        self._places: list[tuple[int, int]] = []
        parts, size = [], 0
        for label, start, end in self._stretches():
            self._starts.append(size + len(label))
            self._places.append((start, end))
            parts += [label, view.text[start:end]]
            size += len(label) + end - start
        self.form = "".join(parts)

    def __bool__(self) -> bool:
        return bool(self._tables)

    def _stretches(self) -> Iterator[tuple[str, int, int]]:
        """What the model reads of the view, each after what is written before it."""
        text, position, break_line = self._text, 0, ""
        allowance = 1000  # long names over short cells must not multiply the model's work
        for table in self._tables:
            for start, cell in () if table.shows_names else table.cells:
                if not (position and _SYNTAX.fullmatch(text, position, start)):
                    yield break_line, position, start
                elif text.find("\n", position, start) >= 0:
                    yield "\n", start, start
                position, break_line = start + len(cell.text), "\n"
                if cell.shape != "blank" and not cell.is_harmless:
                    name = cell.context
                    allowance += 4 * len(cell.text)
                    name = name if len(name) <= allowance else ""
                    allowance -= len(name)
                    yield f"\n{name}: " if name else "\n", start, position
        yield break_line, position, len(text)

    def placed(self, mentions: Sequence[Entity]) -> list[Entity]:
        """Mentions in the form, as they lie in the view."""
        if len(self._places) == 1:
            return list(mentions)
        placed = []
        for mention in mentions:
            at = max(bisect_right(self._starts, mention.start) - 1, 0)
            while at < len(self._starts) and self._starts[at] < mention.end:
                (first, last), shift = self._places[at], self._places[at][0] - self._starts[at]
                start, end = max(mention.start + shift, first), min(mention.end + shift, last)
                if (value := self._text[start:end]).strip(" \t\r\n"):
                    placed.append(replace(mention, start=start, end=end, text=value))
                at += 1
        return placed

    def own_columns(self, policy: Policy) -> tuple[list[Entity], list[tuple[int, int]]]:
        """The values in the columns that the policy masks, and the places of those in the columns that it allows."""
        masked: list[Entity] = []
        allowed: list[tuple[int, int]] = []
        if not has_columns(policy):
            return masked, allowed
        rule_for = cache(partial(column_rule, policy))
        for table in (*self._tables, _with_cells(self._text, Table(_json_slots(self._original, self._view)))):
            for start, cell in table.cells:
                if (rule := rule_for(cell.path)) and rule.label:
                    masked += _moved(masked_whole(cell.text, rule), start)
                elif rule:
                    allowed.append((start, start + len(cell.text)))
        return masked, allowed

    def judged(self, mentions: Sequence[Entity], found: Sequence[Entity]) -> list[Entity]:
        """What the columns imply, and the mentions that they leave. `found` has the rules' too, and is merged."""
        implied, kept, ends = [], [], [entity.end for entity in found]
        for table in self._tables:
            columns = Columns()
            for start, cell in table.cells:
                cell.found, at, end = [], bisect_right(ends, start), start + len(cell.text)
                while at < len(found) and found[at].start < end:
                    first, last = max(found[at].start, start) - start, min(found[at].end, end) - start
                    cell.found.append(replace(found[at], start=first, end=last, text=cell.text[first:last]))
                    at += 1
                columns.count(cell)
            for start, cell in table.cells:
                if columns.is_kept(cell):
                    kept.append((start, start + len(cell.text)))
                else:
                    implied += _moved(columns.implied(cell), start)
        ranges = Ranges(kept)
        return implied + [mention for mention in mentions if not ranges.cover(mention.start, mention.end)]


def open_heading(text: str) -> str:
    """The lines of a text that the next part of its file needs before it, for its rows to be read with their names."""
    return heading_lines(text, is_known)


def allowed_cells(policy: Policy, text: str) -> Ranges:
    """The values in the columns that the policy allows, as they lie in the text itself."""
    if not has_columns(policy):
        return Ranges([])
    view = readable(text)
    return Ranges(view.original(*place) for place in Tables(text, view).own_columns(policy)[1])


def _moved(entities: list[Entity], offset: int) -> list[Entity]:
    return [replace(entity, start=offset + entity.start, end=offset + entity.end) for entity in entities]


def _json_slots(original: str, view: View) -> list[Slot]:
    return [Slot(names, *view.located(start, end)) for names, start, end in json_slots(original)]


def _with_cells(text: str, table: Table) -> _Table:
    paths = {names: tuple(map(plain, names)) for names in {slot.names for slot in table.slots}}
    return _Table(
        [(start, Cell(paths[names], text[start:end])) for names, start, end in table.slots], table.shows_names
    )


def _tables(original: str, view: View) -> Iterator[Table]:
    """The tables in each string of JSON, those in the rest of the text, and last the JSON's own records."""
    text, position = view.text, 0
    has_records = _RECORDS.search(text) is not None
    leaves = _json_slots(original, view) if has_records or "\\n" in original else []
    for leaf in leaves:
        if "\n" in (value := text[leaf.start : leaf.end]) and (inner := list(tables_in(value, is_known))):
            yield from (moved(table, position) for table in tables_in(text[position : leaf.start], is_known))
            yield from (moved(table, leaf.start) for table in inner)
            position = leaf.end
    yield from (moved(table, position) for table in tables_in(text[position:], is_known))
    counts = Counter(leaf.names for leaf in leaves)
    if slots := [leaf for leaf in leaves if has_records and leaf.names and counts[leaf.names] >= _FEWEST_RECORDS]:
        yield Table(slots, shows_names=True)
