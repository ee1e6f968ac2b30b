"""Finding values by pattern. The built-in rules are in rules.toml, which says what each field means."""

import re
import string
import tomllib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from typing import Any

import re2

Pattern = Any  # of re2, which has no type annotations

NEIGHBOURHOOD = 64  # how many characters of a value's line count as before it, and as after it
_ASCII_LOWER = str.maketrans(string.ascii_uppercase, string.ascii_lowercase)
_IBAN_LENGTHS = range(15, 35)


def compile_pattern(pattern: str) -> Pattern:
    """RE2 takes time in proportion to the text, whatever the pattern."""
    options = re2.Options()
    options.log_errors = False
    return re2.compile(pattern, options)


@cache
def read_data(name: str) -> dict[str, Any]:
    """A data file, with its strings unwrapped and its fragments filled in."""
    folder = files("piicrf.policy")
    data = tomllib.loads((folder / name).read_text("utf-8"))
    fragments = tomllib.loads((folder / "rules.toml").read_text("utf-8"))["fragments"] | data["patterns"]

    def expand(value: Any, key: str) -> Any:
        if isinstance(value, dict):
            return {name: expand(item, name) for name, item in value.items()}
        if isinstance(value, list):
            return [expand(item, key) for item in value]
        if not isinstance(value, str):
            return value
        joined = re.sub(r"\r?\n *", " " if key in ("needs", "labels") else "", value)
        return re.sub("<<([a-z_]+)>>", lambda name: expand(fragments[name[1]], key), joined)

    expanded: dict[str, Any] = expand(data, "")
    return expanded


def before(text: str, start: int) -> str:
    return text[max(start - NEIGHBOURHOOD, 0) : start].rpartition("\n")[2]


def after(text: str, end: int) -> str:
    return text[end : end + NEIGHBOURHOOD].partition("\n")[0]


def lowered(text: str) -> str:
    """Only ASCII changes, so offsets stay."""
    return text.lower() if text.isascii() else text.translate(_ASCII_LOWER)


@dataclass(frozen=True)
class Rule:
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
    checksum: str = ""

    @staticmethod
    def from_data(entry: Mapping[str, Any]) -> "Rule":
        names = ("pattern", "require", "unless", "unless_before", "unless_after")
        patterns = {name: compile_pattern(entry[name]) for name in names if name in entry}
        return Rule(
            entry.get("label", ""),
            groups=tuple(range(1, patterns["pattern"].groups + 1)),
            needs=tuple(entry["needs"].split()),
            multiline=entry.get("multiline", False),
            unless_path=entry.get("unless_path", False),
            checksum=entry.get("checksum", ""),
            **patterns,
        )

    def find(self, text: str, lower: str) -> Iterator[tuple[int, int]]:
        """The start and end of each value. `lower` is `lowered(text)`."""
        for offset, stop in self._places(text, lower):
            for match in self.pattern.finditer(text[offset:stop]):
                start, end = next((match.span(group) for group in self.groups if match.start(group) >= 0), match.span())
                start, end = offset + start, offset + end
                if self.checksum:
                    end = start + _CHECKSUMS[self.checksum](text[start:end])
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


@cache
def builtin_rules() -> tuple[Rule, ...]:
    return tuple(map(Rule.from_data, read_data("rules.toml")["rule"]))


@cache
def common_value() -> Pattern:
    return compile_pattern(read_data("rules.toml")["patterns"]["common_value"])


def _luhn_length(value: str) -> int:
    digits = [int(digit) for digit in reversed(value) if digit.isdigit()]
    total = sum(digits[::2]) + sum(sum(divmod(2 * digit, 10)) for digit in digits[1::2])
    return 0 if total % 10 else len(value)


def _iban_length(value: str) -> int:
    """The pattern may have taken a word or two after the number, such as BIC."""
    for _ in range(3):
        compact = value.replace(" ", "")
        if len(compact) in _IBAN_LENGTHS and int("".join(str(int(c, 36)) for c in compact[4:] + compact[:4])) % 97 == 1:
            return len(value)
        value = value.rpartition(" ")[0]
    return 0


# Each gives the length of the value that passes, or 0.
_CHECKSUMS = {"luhn": _luhn_length, "iban": _iban_length}
