"""The generator's one source of chance."""

import random
import re
import string
from collections.abc import Mapping, Sequence
from typing import TypeVar

from faker import Factory, Generator

from piicrf.synth.data_files import word_list

T = TypeVar("T")

DIGITS = string.digits
UPPER = string.ascii_uppercase
LOWER = string.ascii_lowercase
HEX = "0123456789abcdef"
ALPHANUMERIC = UPPER + LOWER + DIGITS

_SHAPE_ALPHABETS = {"#": DIGITS, "%": DIGITS[1:], "?": UPPER, "*": UPPER + DIGITS}
_SHAPE_MARK = re.compile(r"[#%?*]")
_FAKER_PROVIDERS = [
    f"faker.providers.{name}"
    for name in ("address", "automotive", "color", "company", "internet", "job", "lorem", "person", "phone_number")
]


class Dice:
    """A seeded stream of choices, which its Faker locales share."""

    def __init__(self, seed: str) -> None:
        self.random = random.Random(seed)
        self._fakers: dict[str, Generator] = {}

    def chance(self, probability: float) -> bool:
        return self.random.random() < probability

    def between(self, low: int, high: int) -> int:
        """Both ends included."""
        return low + int(self.random.random() * (high - low + 1))

    def pick(self, options: Sequence[T]) -> T:
        return options[int(self.random.random() * len(options))]

    def one_of(self, *options: T) -> T:
        return self.pick(options)

    def weighted(self, weights: Mapping[T, float]) -> T:
        return self.random.choices(list(weights), list(weights.values()))[0]

    def word(self, list_name: str) -> str:
        return self.pick(word_list(list_name))

    def string(self, alphabet: str, length: int) -> str:
        return "".join(self.random.choices(alphabet, k=length))

    def shape(self, *shapes: str) -> str:
        """One of the shapes, with a digit for #, 1 to 9 for %, a capital for ? and a capital or digit for *."""
        return _SHAPE_MARK.sub(lambda mark: self.pick(_SHAPE_ALPHABETS[mark[0]]), self.pick(shapes))

    def fake(self, locale: str, method: str, **arguments: object) -> str:
        """Call a Faker method. Use none that reads the clock."""
        if locale not in self._fakers:
            self._fakers[locale] = Factory.create(locale, _FAKER_PROVIDERS, use_weighting=False)
            self._fakers[locale].random = self.random
        return " ".join(str(self._fakers[locale].format(method, **arguments)).split())
