"""Words, and finding listed values as whole words."""

import re
from collections.abc import Iterator
from typing import Any, Generic, TypeVar

Payload = TypeVar("Payload")

# Bounds the work at each position of a text, so that searching stays linear.
MAX_VALUE_LENGTH = 256

# Letters, digits and accents, by block: Python and Go know different versions of Unicode, and must agree.
# Scripts that join words without spaces are left out, so that each of their characters counts as a word.
LETTERS = (
    "0-9A-Za-z\xaa\xb2\xb3\xb5\xb9\xba\xc0-\xd6\xd8-\xf6\xf8-\u0588\u05d0-\u05f2\u0620-\u0669\u066e-\u06d3\u06d5-\u0963"
    "\u0966-\u0dff\u10a0-\u10ff\u1200-\u135f\u1c80-\u1fff\ua640-\ua7ff\ufb00-\ufdff\ufe70-\ufefc"
    "\uff10-\uff19\uff21-\uff3a\uff41-\uff5a\U0001d400-\U0001d7ff"
)
_UNSPACED = (
    "\u0e00-\u109f\u1100-\u11ff\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\uf900-\ufaff\uff66-\uff9f"
    "\U00020000-\U0003ffff"
)
WORD = re.compile(f"[{LETTERS}]+|[{_UNSPACED}]")
_PIECE = re.compile(f"[_{LETTERS}]+|.", re.DOTALL)
_VALUE_ENDS_HERE = ""


def fold(text: str) -> str:
    """Lower case, character by character, as Go has it."""
    return text.replace("\u0130", "i").lower().replace("\u03c2", "\u03c3")


class Values(Generic[Payload]):
    """Values to find as whole words, each with the first payload that it was given."""

    def __init__(self, ignore_case: bool = False) -> None:
        self._key = fold if ignore_case else str
        self._trie: dict[str, Any] = {}

    def add(self, value: str, payload: Payload) -> None:
        if 0 < len(value) <= MAX_VALUE_LENGTH:
            node = self._trie
            for piece in _PIECE.findall(value):
                node = node.setdefault(self._key(piece), {})
            node.setdefault(_VALUE_ENDS_HERE, payload)

    def find(self, text: str) -> Iterator[tuple[int, int, Payload]]:
        """The start, end and payload of the longest value at each position. They may overlap."""
        pieces = list(map(self._key, _PIECE.findall(text))) if self._trie else []
        start = 0
        for first, piece in enumerate(pieces):
            node, index, end, longest = self._trie, first, start, None
            while index < len(pieces) and pieces[index] in node:
                node, end = node[pieces[index]], end + len(pieces[index])
                if _VALUE_ENDS_HERE in node:
                    longest = start, end, node[_VALUE_ENDS_HERE]
                index += 1
            if longest:
                yield longest
            start += len(piece)
