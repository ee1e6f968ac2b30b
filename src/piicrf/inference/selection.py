"""Which of the model's spans a caller gets, and where else their values are masked."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import Any

from piicrf.inference.policy import Policy
from piicrf.spans import Entity

# Bounds the work at each position of the text, so that spreading stays linear.
MAX_REPEATED_LENGTH = 256
# Scripts written without spaces: each character counts as a word.
_UNSPACED = "\u3040-\u30ff\u3400-\u4dbf\u4e00-\u9fff"
# A word (letters, digits, underscores, combining accents), or any other single character.
_PIECE = re.compile(f"(?:[^\\W{_UNSPACED}]|[\u0300-\u036f])+|.", re.DOTALL)
_SHORT_NUMBER = re.compile("[0-9]{1,3}")
_VALUE_ENDS_HERE = ""


@dataclass(frozen=True)
class Selection:
    operating_point: str = "balanced"
    threshold: float | None = None  # None: the operating point's
    types: Collection[str] | None = None  # None: all
    allow: Collection[str] = ()  # exact values that are never masked
    repeats: bool = True
    policy: Policy = Policy()


def select(text: str, found: Sequence[Entity], selection: Selection, threshold: float) -> list[Entity]:
    allowed = set(selection.allow)
    kept = [
        entity
        for entity in found
        if entity.confidence >= threshold
        and (selection.types is None or entity.label in selection.types)
        and entity.text not in allowed
        and entity.label not in selection.policy.leave_out
    ]
    return _merge(text, kept + _repeats(text, kept) if selection.repeats else kept)


def _repeats(text: str, found: Sequence[Entity]) -> list[Entity]:
    """The longest found value at each whole-word position, with the label and confidence of its first finding."""
    trie: dict[str, Any] = {}
    for entity in found:
        # An initial, an age or a house number says nothing about the same characters elsewhere.
        if 1 < len(entity.text) <= MAX_REPEATED_LENGTH and not _SHORT_NUMBER.fullmatch(entity.text):
            node = trie
            for piece in _PIECE.findall(entity.text):
                node = node.setdefault(piece, {})
            node.setdefault(_VALUE_ENDS_HERE, entity)
    pieces = _PIECE.findall(text) if trie else []
    repeats, start = [], 0
    for first, piece in enumerate(pieces):
        node, index, longest = trie, first, None
        while index < len(pieces) and pieces[index] in node:
            node = node[pieces[index]]
            longest = node.get(_VALUE_ENDS_HERE, longest)
            index += 1
        if longest:
            repeats.append(replace(longest, start=start, end=start + len(longest.text)))
        start += len(piece)
    return repeats


def _merge(text: str, entities: list[Entity]) -> list[Entity]:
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
