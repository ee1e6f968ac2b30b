"""How far a found value is carried to its other occurrences."""

import re
from collections.abc import Sequence
from dataclasses import replace
from enum import IntEnum
from functools import cache

from piicrf.policy.builtin import matches, read_text
from piicrf.policy.rules import after
from piicrf.spans import Entity
from piicrf.text.words import Values, fold

# Below this confidence, the model's finding is doubtful.
DOUBTFUL = 0.5

_SHORT_NUMBER = re.compile("[0-9]{1,3}")
_ASCII_WORD = re.compile("[A-Za-z_]+")
_UNLIKE_A_NAME = re.compile("^[a-z]|_|[a-z][A-Z]")


class Reach(IntEnum):
    NOWHERE = 0
    ANSWERS = 1  # only into a language model's answers, where it may have written the value's placeholder
    AS_WRITTEN = 2
    ANY_CASE = 3


def reach_of(entity: Entity) -> Reach:
    """The entity's text must be readable. The model's mistake in one place must not spoil a whole conversation."""
    value, word = entity.text, entity.text.lstrip("@$.")
    if len(value) < 2 or entity.source == "rule" and matches("common_value", value):
        return Reach.NOWHERE
    if _SHORT_NUMBER.fullmatch(value):  # an age or a house number says nothing about the same digits elsewhere
        return Reach.ANSWERS
    as_listed, folded = _common_words()
    if entity.source == "model" and word in as_listed:
        return Reach.NOWHERE
    if entity.source == "model" and entity.confidence < DOUBTFUL:
        # Doubtful words that are written like names are often names, and keeping them back would leak.
        return Reach.ANSWERS if _ASCII_WORD.fullmatch(word) and _UNLIKE_A_NAME.search(word) else Reach.AS_WRITTEN
    return Reach.AS_WRITTEN if len(value) == 2 or fold(word) in folded else Reach.ANY_CASE


def repeats(text: str, found: Sequence[Entity]) -> list[Entity]:
    """The longest found value at each whole-word position, with the label and confidence of its first finding."""
    values: dict[Reach, Values[Entity]] = {Reach.AS_WRITTEN: Values(), Reach.ANY_CASE: Values(ignore_case=True)}
    for entity in found:
        if (reach := reach_of(entity)) in values:
            values[reach].add(entity.text, entity)
    places = [place for each in values.values() for place in each.find(text)]
    if "_" in text:
        places += [
            place for place in values[Reach.ANY_CASE].find(text.replace("_", "-")) if in_file_name(text, place[1])
        ]
    return [replace(entity, start=start, end=end) for start, end, entity in places]


def in_file_name(text: str, end: int) -> bool:
    """Whether what ends here is part of a document's name, such as ines_brandt_2031.pdf."""
    return matches("rest_of_file_name", after(text, end))


@cache
def _common_words() -> tuple[set[str], set[str]]:
    lines = read_text("common_words.txt").splitlines()
    words = {word for line in lines if not line.startswith("#") for word in line.split()}
    return words, set(map(fold, words))
