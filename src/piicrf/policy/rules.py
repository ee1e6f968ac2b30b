"""Finding values by pattern. data/common.toml says what each field of a rule means."""

import string
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import re2

Pattern = Any  # of re2, which has no type annotations

NEIGHBOURHOOD = 64  # how many characters of a value's line count as before it, and as after it
_ASCII_LOWER = str.maketrans(string.ascii_uppercase, string.ascii_lowercase)


def compile_pattern(pattern: str) -> Pattern:
    """RE2 takes time in proportion to the text, whatever the pattern."""
    options = re2.Options()
    options.log_errors = False
    return re2.compile(pattern, options)


def before(text: str, start: int) -> str:
    return text[max(start - NEIGHBOURHOOD, 0) : start].rpartition("\n")[2]


def after(text: str, end: int) -> str:
    return text[end : end + NEIGHBOURHOOD].partition("\n")[0]


def lowered(text: str) -> str:
    """Only ASCII changes, so offsets stay."""
    return text.lower() if text.isascii() else text.translate(_ASCII_LOWER)


@dataclass(frozen=True)
class Rule:
    name: str
    label: str
    pattern: Pattern
    groups: tuple[int, ...] = ()  # the first of these that took part is the value
    needs: tuple[str, ...] = ()
    multiline: bool = True
    require: Pattern = None
    unless: Pattern = None
    unless_before: Pattern = None
    unless_after: Pattern = None
    unless_path: bool = False
    check: Callable[[str], int] | None = None  # the length of the value that passes, or 0

    def find(self, text: str, lower: str) -> Iterator[tuple[int, int]]:
        """The start and end of each value. `lower` is `lowered(text)`."""
        for offset, stop in self._places(text, lower):
            for match in self.pattern.finditer(text[offset:stop]):
                start, end = next((match.span(group) for group in self.groups if match.start(group) >= 0), match.span())
                start, end = offset + start, offset + end
                if self.check:
                    end = start + self.check(text[start:end])
                if start < end and self._accepts(text, start, end):
                    yield start, end

    def _places(self, text: str, lower: str) -> list[tuple[int, int]]:
        if self.multiline:
            return [(0, len(lower))] if not self.needs or any(word in lower for word in self.needs) else []
        lines = set()
        for need in self.needs:
            word, end = need.removesuffix("!"), 0
            while (found := lower.find(word, end)) >= 0:
                end = found + len(word)
                if word != need and "a" <= text[end : end + 1] <= "z":
                    continue
                end = lower.find("\n", found)
                end = len(lower) if end < 0 else end
                lines.add((lower.rfind("\n", 0, found) + 1, end))
        return sorted(lines)

    def _accepts(self, text: str, start: int, end: int) -> bool:
        value = text[start:end]
        if self.unless_path and f"/{value}" in after(text, end):
            return False
        vetoes = (self.unless, value), (self.unless_before, before(text, start)), (self.unless_after, after(text, end))
        required = not self.require or self.require.search(value)
        return bool(required) and not any(veto and veto.search(part) for veto, part in vetoes)
