"""Characters to ids and back. Only plain characters are output classes; any other is copied through a slot."""

import random
import re
import string
from collections import Counter
from collections.abc import Iterable, Sequence

from piicrf.normalizer.settings import Settings

PLAIN_CHARACTERS = string.ascii_letters + string.digits + ' "'
RARE_BELOW = 10

# Input ids: RARE, then the alphabet's characters.
RARE = 0
# Output classes: STOP, the plain characters, then the slots. The decoder's input has START too, after the slots.
STOP = 0
FIRST_SLOT = 1 + len(PLAIN_CHARACTERS)

LONG_INPUT = "longer than --max-input"
LONG_OUTPUT = "with a spoken form longer than --max-output"
OUT_OF_SLOTS = "with more distinct characters to copy than --slots"
UNWRITABLE = "whose spoken form has a character that is neither plain nor in the token"

Slots = dict[str, int]

_CLASSES = {character: number for number, character in enumerate(PLAIN_CHARACTERS, 1)}
_NOT_PLAIN = re.compile(f"[^{PLAIN_CHARACTERS}]")


class Alphabet:
    """The characters that have an embedding of their own."""

    def __init__(self, characters: Sequence[str]) -> None:
        self.characters = list(characters)
        self._ids = {character: number for number, character in enumerate(characters, 1)}

    @classmethod
    def of(cls, tokens: Iterable[str]) -> "Alphabet":
        counts = Counter("".join(tokens))
        return cls(sorted(character for character, count in counts.items() if count >= RARE_BELOW))

    def __len__(self) -> int:
        return len(self.characters) + 1

    def ids(self, token: str) -> list[int]:
        return [self._ids.get(character, RARE) for character in token]


def limit_passed(settings: Settings, token: str, spoken: str = "") -> str | None:
    """Why the model cannot take this token, or cannot learn this spoken form. Worded to follow "tokens"."""
    if len(token) > settings.max_input:
        return LONG_INPUT
    if len(token) > settings.slots and len(set(_NOT_PLAIN.findall(token))) > settings.slots:
        return OUT_OF_SLOTS
    if len(spoken) > settings.max_output:
        return LONG_OUTPUT
    if spoken != token and any(character not in token for character in _NOT_PLAIN.findall(spoken)):
        return UNWRITABLE
    return None


def assign_slots(token: str, count: int, dice: random.Random | None = None) -> Slots:
    """At random in training, so that every slot is learned; in order otherwise, so that answers repeat."""
    others = dict.fromkeys(_NOT_PLAIN.findall(token))
    numbers = dice.sample(range(count), len(others)) if dice and others else range(len(others))
    return dict(zip(others, numbers, strict=True))


def to_classes(spoken: str, slots: Slots) -> list[int]:
    return [*(_CLASSES.get(character) or FIRST_SLOT + slots[character] for character in spoken), STOP]


def from_classes(classes: list[int], slots: Slots) -> str | None:
    """The text before STOP, or None if the decoder never stopped."""
    if STOP not in classes:
        return None
    copied = {FIRST_SLOT + slot: character for character, slot in slots.items()}
    return "".join(copied.get(number) or PLAIN_CHARACTERS[number - 1] for number in classes[: classes.index(STOP)])
