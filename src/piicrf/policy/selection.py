"""Which spans a caller gets, and where else their values are masked."""

import os
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import TypedDict

from piicrf.policy import policy as policies
from piicrf.policy.policy import Policy
from piicrf.policy.privacy import private_mentions
from piicrf.policy.repeats import repeats
from piicrf.policy.tables import Tables
from piicrf.spans import Entity
from piicrf.text.ranges import Ranges
from piicrf.text.structure import fit_json
from piicrf.text.view import View, readable
from piicrf.text.words import Values


class Options(TypedDict, total=False):
    """A selection as a caller gives it. `Detector` says what each one means."""

    operating_point: str
    threshold: float | None
    types: Collection[str] | None
    allow: Collection[str]
    repeats: bool
    policy: str | os.PathLike[str] | Policy


@dataclass(frozen=True)
class Selection:
    operating_point: str = "balanced"
    threshold: float | None = None  # None: the operating point's
    types: Collection[str] | None = None  # None: all
    allow: Collection[str] = ()  # exact values that are never masked
    repeats: bool = True
    policy: Policy = field(default_factory=Policy)


class Selector:
    """The stages after the model, for one text: rules, policy, repeats, and the way back from the readable view."""

    def __init__(self, original: str, view: View, tables: Tables, selection: Selection) -> None:
        self._original, self._view, self._tables, self._selection = original, view, tables, selection
        in_own_columns, self._allowed = tables.own_columns(selection.policy)
        self._own = in_own_columns + policies.find_own(selection.policy, view.text)
        self._builtin = policies.find_builtin(view.text)

    def entities(self, mentions: Sequence[Entity], threshold: float) -> list[Entity]:
        """`mentions` lie in the view, and the result in the original text."""
        text = self._view.text
        mentions = [mention for mention in mentions if mention.confidence >= threshold]
        if policies.is_personal(self._selection.policy):
            mentions = private_mentions(text, mentions, self._builtin)
        if self._tables:
            mentions = self._tables.judged(mentions, merge(text, [*self._builtin, *mentions]))
        chosen = _choose(text, [*self._own, *self._builtin, *mentions], self._selection, self._allowed)
        return merge(self._original, fit_json(self._original, in_original(self._original, self._view, chosen)))


def in_original(original: str, view: View, entities: Iterable[Entity]) -> list[Entity]:
    return [
        replace(entity, start=start, end=end, text=original[start:end])
        for entity in entities
        for start, end in [view.original(entity.start, entity.end)]
    ]


def select(text: str, found: Sequence[Entity], selection: Selection, threshold: float) -> list[Entity]:
    """Choose among the model's spans alone, as when its operating points are fitted."""
    return _choose(text, [entity for entity in found if entity.confidence >= threshold], selection)


@lru_cache(maxsize=4)  # a caller gives the same list with each text
def _allow_list(allow: tuple[str, ...]) -> tuple[set[str], Values[None]]:
    exact = {form for value in allow for form in (value, readable(value).text)}
    values: Values[None] = Values()
    for value in exact:
        values.add(value, None)
    return exact, values


def _choose(
    text: str, found: Sequence[Entity], selection: Selection, cells: Sequence[tuple[int, int]] = ()
) -> list[Entity]:
    """`cells` are the places of the values in the columns that the policy allows."""
    if not found:
        return []
    exact, values = _allow_list(tuple(selection.allow))
    allowed = Ranges(
        [*cells, *(place[:2] for place in values.find(text)), *policies.find_allowed(selection.policy, text)]
    )
    kept = [
        entity
        for entity in found
        if (selection.types is None or entity.label in selection.types)
        and not policies.leaves_out(selection.policy, entity.label)
        and entity.text not in exact
        and not allowed.cover(entity.start, entity.end)
    ]
    if selection.repeats:
        kept += [repeat for repeat in repeats(text, kept) if not allowed.cover(repeat.start, repeat.end)]
    return merge(text, kept)


def merge(text: str, entities: list[Entity]) -> list[Entity]:
    """Sorted and disjoint. Overlapping spans become one, under the label of the earliest, longest, first given."""
    leaders: list[Entity] = []
    ends: list[int] = []
    for entity in sorted(entities, key=lambda entity: (entity.start, -entity.end)):
        if ends and entity.start < ends[-1]:
            ends[-1] = max(ends[-1], entity.end)
        else:
            leaders.append(entity)
            ends.append(entity.end)
    return [replace(first, end=end, text=text[first.start : end]) for first, end in zip(leaders, ends, strict=True)]
