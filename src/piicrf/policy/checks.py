"""What a pattern cannot check. Each function gives the length of the start of the value that passes, or 0."""

import re
from collections.abc import Container, Mapping
from itertools import pairwise

_CARD_DIGITS = 16
_IBAN_GROUP = re.compile("[A-Z0-9]+")

# How much each pair of neighbouring characters speaks for chance, and how much a random stretch must gather.
_COMMON_PAIR, _RARE_PAIR, _NEW_WORD, _LETTER_AND_DIGIT, _SEPARATOR = -2, 4, 1, 3, -2
_RANDOM_ENOUGH = 20


def luhn_length(value: str) -> int:
    """The pattern may have taken a short group after a card's number, such as its month."""
    digits = [int(digit) for digit in reversed(value) if digit.isdigit()]
    if (sum(digits[::2]) + sum(sum(divmod(2 * digit, 10)) for digit in digits[1::2])) % 10 == 0:
        return len(value)
    return luhn_length(value.rpartition(" ")[0]) if len(digits) > _CARD_DIGITS else 0


def iban_length(lengths: Mapping[str, int], value: str) -> int:
    """The pattern may have taken words after the number, such as BIC. `lengths` has each country's."""
    compact = ""
    for group in _IBAN_GROUP.finditer(value):
        compact += group[0]
        if len(compact) == lengths.get(value[:2]):
            number = int("".join(str(int(character, 36)) for character in compact[4:] + compact[:4]))
            return group.end() if number % 97 == 1 else 0
    return 0


def random_length(common_pairs: Container[str], value: str) -> int:
    """A value passes if some stretch of it is unlike words, numbers and the names that code makes of them."""
    score = 0
    for first, second in pairwise(value):
        score = max(score + _pair_score(common_pairs, first, second), 0)
        if score >= _RANDOM_ENOUGH:
            return len(value)
    return 0


def _pair_score(common_pairs: Container[str], first: str, second: str) -> int:
    pair = first + second
    if not pair.isalnum():
        return _SEPARATOR
    if pair.isdigit():
        return 0
    if not pair.isalpha():
        return _LETTER_AND_DIGIT
    if first.islower() and second.isupper():
        return _NEW_WORD
    return _COMMON_PAIR if pair.lower() in common_pairs else _RARE_PAIR
