"""Giving out placeholders, numbered or derived from a key. A placeholder's name is the part between its brackets."""

import hmac
import re
from collections import Counter
from collections.abc import Iterator
from itertools import count
from string import ascii_letters, ascii_lowercase, digits

from piicrf.errors import PiicrfError
from piicrf.spans import Entity
from piicrf.text.words import fold

MIN_KEY_BYTES = 16
# The label of text that reads like a placeholder already in use.
LITERAL = "LITERAL"
# A placeholder has no bracket inside, so none can arise where text meets a placeholder.
BRACKETED = re.compile(r"\[[^\[\]]+\]")
_HASH = re.compile("_([0-9a-fA-F]{8})")
_NAME_CHARACTERS = ascii_letters + digits + "_"
_MAX_LABEL_LENGTH = 64


def check_key(key: bytes | None) -> None:
    if key is not None and (not isinstance(key, bytes) or len(key) < MIN_KEY_BYTES):
        raise PiicrfError(f"the key for placeholders must be bytes, at least {MIN_KEY_BYTES} of them")


class Placeholders:
    """One numbering. It never gives out a name that the texts use themselves, so that restoring is exact."""

    def __init__(self, key: bytes | None) -> None:
        check_key(key)
        self.mapping: dict[str, str] = {}
        self._key = key
        self._by_identity: dict[tuple[str, str], str] = {}  # and by quote
        self._first_names: dict[tuple[str, str], str] = {}  # by label and identity in lower case
        self._numbers: Counter[str] = Counter()
        # Each holds marks: a numbered placeholder's name, or a keyed one's hexadecimal digits.
        self._reserved: set[str] = set()
        self._in_use: set[str] = set()

    def reserve(self, text: str, answer: bool) -> None:
        """Keep what reads like a placeholder from becoming one."""
        if not (answer and self._key):  # a keyed name in an answer is no coincidence, and must keep its value
            self._reserved.update(mark for _, _, mark in self._lookalikes(text))

    def clashes(self, text: str) -> list[Entity]:
        """What reads like a placeholder that is in use already, and so must be masked like a value."""
        return [
            Entity(start, end, LITERAL, text[start:end], 1.0, "rule")
            for start, end, mark in self._lookalikes(text)
            if mark in self._in_use
        ]

    def _lookalikes(self, text: str) -> Iterator[tuple[int, int, str]]:
        if self._key is None:
            for match in BRACKETED.finditer(text):
                if "_" in match[0]:
                    yield *match.span(), match[0][1:-1].replace("\\", "")
            return
        for match in _HASH.finditer(text):
            before = text[max(match.start() - _MAX_LABEL_LENGTH, 0) : match.start()]
            start, end = match.start() - len(before) + len(before.rstrip(_NAME_CHARACTERS)), match.end()
            if text[start - 1 : start] == "[" and text[end : end + 1] == "]":
                start, end = start - 1, end + 1
            yield start, end, match[1].lower()

    def of(self, entity: Entity, identity: str, quote: str = "") -> str:
        """The same placeholder for the same identity, which as a rule is the entity's text.

        A JSON number gets a name of its own, so that restoring can tell which quotes to take away.
        """
        if (identity, quote) not in self._by_identity:
            if self._key:
                name = f"{entity.label}_{self._claim(_hashes(self._key, identity))}"
            else:
                name = self._claim(self._numbered_names(entity.label, quote + fold(identity)))
            self._by_identity[identity, quote] = f"{quote}[{name}]{quote}"
            self.mapping[f"{quote}[{name}]{quote}"] = self.mapping[f"[{name}]"] = entity.text
        return self._by_identity[identity, quote]

    def _claim(self, marks: Iterator[str]) -> str:
        mark = next(mark for mark in marks if mark not in self._reserved and mark not in self._in_use)
        self._in_use.add(mark)
        return mark

    def _numbered_names(self, label: str, folded: str) -> Iterator[str]:
        """The same value in another letter case keeps its number: NAME_1, then NAME_1b."""
        if first := self._first_names.get((label, folded)):
            yield from (first + letter for letter in ascii_lowercase[1:])
        while True:
            self._numbers[label] += 1
            self._first_names[label, folded] = name = f"{label}_{self._numbers[label]}"
            yield name


def _hashes(key: bytes, identity: str) -> Iterator[str]:
    for attempt in count():
        yield hmac.digest(key, f"{attempt}:{identity}".encode(errors="surrogatepass"), "sha256")[:4].hex()
