"""Offsets: their unit, word boundaries, and values that come without any."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from itertools import accumulate
from typing import Any, NamedTuple

from piicrf.corpora.rows import MAX_TEXT_CHARACTERS, BadRow
from piicrf.spans import Mention

MAX_VALUES = 1_000
MAX_OCCURRENCES = 200_000
_MAX_COVERED = 10 * MAX_TEXT_CHARACTERS  # keeps the work on spans linear

# Thai, Lao, Myanmar, Khmer, kana and Han have no spaces between words; Hangul joins particles to names.
_UNSPACED = re.compile(
    "[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\uf900-\ufaff\U00020000-\U0003ffff]"
)
_WIDTHS: dict[str, Callable[[str], int]] = {
    "UTF-16 units": lambda character: 2 if character > "\uffff" else 1,
    "UTF-8 bytes": lambda character: len(character.encode()),
    "characters with composed accents": lambda character: not unicodedata.combining(character),
    "characters without carriage returns": lambda character: character != "\r",
}


class Claim(NamedTuple):
    """Offsets in an unknown unit, and the value that they should hold, if the file gives it."""

    start: int
    end: int
    value: str | None


def offset_of(value: Any) -> int:
    """A whole number, also as a spreadsheet or a data frame writes it."""
    if type(value) is int:
        return value
    if isinstance(value, float) and value.is_integer():
        return int(value)
    if isinstance(value, str) and re.fullmatch(r"-?[0-9]{1,12}", value.strip()):
        return int(value)
    raise BadRow("a span's start and end must both be whole numbers")


def value_of(value: Any) -> str | None:
    """A span's value; some data sets store an age or a postcode as a number."""
    if value is None or isinstance(value, str):
        return value
    if type(value) in (int, float):
        return str(value)
    raise BadRow("a span's value must be a string")


def to_code_points(text: str, claims: Sequence[Claim], notes: list[str]) -> list[Mention]:
    """The claims' offsets, read in the first unit in which all of them hold their values."""
    if sum(min(max(end - start, 0), len(text)) for start, end, _ in claims) > _MAX_COVERED:
        raise BadRow("the spans overlap many times over; keep one for each stretch of text")
    problem = next((problem for claim in claims if (problem := _problem(text, *claim))), None)
    # Only a value can show that another unit is meant. Without one, word boundaries are just a hint.
    has_values = any(claim.value for claim in claims)
    if (not text.isascii() or "\r" in text) and (problem or (not has_values and _cuts_words(text, claims))):
        for unit, width in _WIDTHS.items():
            index = {offset: position for position, offset in enumerate(accumulate(map(width, text), initial=0))}
            moved = [Claim(index.get(start, -1), index.get(end, -1), value) for start, end, value in claims]
            if any(_problem(text, *claim) for claim in moved):
                continue
            if has_values:
                notes.append(f"with offsets in {unit}, converted")
                return [(start, end) for start, end, _ in moved]
            if not _cuts_words(text, moved):
                notes.append(f"whose offsets seem to count {unit}; give each span its value to have them converted")
                break
    if problem:
        raise BadRow(problem)
    return [(start, end) for start, end, _ in claims]


def _cuts_words(text: str, claims: Sequence[Claim]) -> bool:
    return any(cuts_word(text, start) or cuts_word(text, end) for start, end, _ in claims)


def _problem(text: str, start: int, end: int, value: str | None) -> str | None:
    if start >= end:
        return f"span {start}-{end} is empty or reversed; the end is exclusive"
    if start < 0 or end > len(text):
        return f"span {start}-{end} is out of range: the text has {len(text)} characters"
    if value is not None:
        found = text[start:end].casefold()
        # Label Studio writes a line feed or a carriage return in a value as backslash and n.
        escaped = found.replace("\n", "\\n")
        if value.strip().casefold() not in map(str.strip, (found, escaped, escaped.replace("\r", "\\n"))):
            return f"span {start}-{end} does not match its value; count characters from 0, with the end exclusive"
    return None


def trimmed(text: str, start: int, end: int) -> Mention:
    """The stretch without white space at its ends."""
    if not (text[start].isspace() or text[end - 1].isspace()):
        return start, end
    value = text[start:end]
    if not value.strip():
        raise BadRow(f"span {start}-{end} holds only white space; correct its offsets")
    return end - len(value.lstrip()), start + len(value.rstrip())


def cuts_word(text: str, offset: int) -> bool:
    """Whether the offset lies between two characters of one word."""
    return 0 < offset < len(text) and _in_word(text[offset - 1]) and _in_word(text[offset])


def _in_word(character: str) -> bool:
    if character.isascii():
        return character.isalnum()
    is_accent = unicodedata.category(character)[0] == "M" and not "\ufe00" <= character <= "\ufe0f"
    return (character.isalnum() or is_accent) and not _UNSPACED.match(character)


def locate(text: str, values: Iterable[str], taken: Iterable[Mention] = ()) -> dict[str, list[Mention]]:
    """Each value's whole-word occurrences outside `taken` and outside longer values. Absent values get no entry."""
    longest_first = sorted(dict.fromkeys(values), key=len, reverse=True)
    if len(longest_first) > MAX_VALUES:
        raise BadRow(f"the row has more than {MAX_VALUES:,} values without offsets; add offsets, or split it")
    used = bytearray(len(text))
    for start, end in taken:
        if used.find(1, start, end) < 0:  # overlaps are reported later
            used[start:end] = b"\1" * (end - start)
    found: dict[str, list[Mention]] = {}
    work = 0
    for value in filter(None, longest_first):
        start = text.find(value)
        while start >= 0:
            work += 1 + len(value) // 100
            if work > MAX_OCCURRENCES:
                raise BadRow(f"the row's values occur more than {MAX_OCCURRENCES:,} times; add offsets, or split it")
            end, resume = start + len(value), start + 1
            if not cuts_word(text, start) and not cuts_word(text, end):
                places = found.setdefault(value, [])
                if used.find(1, start, end) < 0:
                    used[start:end] = b"\1" * len(value)
                    places.append((start, end))
                    resume = end
                elif used.find(0, start, end) >= 0 and not places:
                    del found[value]  # half inside another span, so not yet accounted for
            start = text.find(value, resume)
    return found
