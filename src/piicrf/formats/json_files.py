"""JSON Lines, and JSON documents read one row at a time."""

import json
import re
from collections.abc import Iterator
from typing import Any, TextIO

from piicrf.errors import PiicrfError
from piicrf.formats.rows import MAX_NESTING, MAX_ROW_CHARACTERS, TOO_DEEP, TOO_LONG, BadRow, Place, Record
from piicrf.formats.text_files import lines_of

_CHUNK = 1 << 16
_OPENING = re.compile(r'\s*(?:(?:\[\s*)?\{\s*["}]|\[\s*\]\s*$)')
_WRAPPER = re.compile(r'\{\s*"(?:data|examples|rows|records|tasks|items)"\s*:\s*(?=\[)')
_SPACE = re.compile(r"[\s\ufeff]*")
_DECODER = json.JSONDecoder()


def looks_like_json(head: str) -> bool:
    """Whether a file that starts so holds JSON objects."""
    return _OPENING.match(head) is not None


def read_json(stream: TextIO, name: str, head: str) -> Iterator[Record]:
    """The rows of a JSON or JSON Lines file."""
    opening = head.lstrip()
    if opening.startswith("[") or _WRAPPER.match(opening):
        return _Document(stream, name).rows()
    lines = filter(str.strip, lines_of(stream, name))
    first, second = next(lines, "").strip(), next(lines, "")
    stream.seek(0)
    # The second line counts too, since the first may be a bad row.
    if first.endswith("}") or second.startswith("{") or not first.startswith("{"):
        return _read_lines(stream, name)
    return _Document(stream, name).rows()


def _read_lines(stream: TextIO, name: str) -> Iterator[Record]:
    for number, line in enumerate(lines_of(stream, name), 1):
        if line.strip():
            try:
                row = _within_nesting(json.loads(line), line)
            except (ValueError, RecursionError) as error:
                is_remark = line.lstrip().startswith(("#", "//", "```"))
                row = BadRow("JSON has no comments or code fences; remove the line" if is_remark else _explain(error))
            yield Place(name, number), row


def _explain(error: Exception) -> str:
    if isinstance(error, RecursionError):
        return TOO_DEEP
    cause = error.msg.removesuffix(" at") if isinstance(error, json.JSONDecodeError) else "a number is too long"
    return f"not valid JSON ({cause}); correct it, or export the file again"


def _within_nesting(row: Any, written: str) -> Any:
    if written.count("[") + written.count("{") <= MAX_NESTING:
        return row
    level = [row]
    for _ in range(MAX_NESTING + 1):
        containers = [item for item in level if isinstance(item, dict | list)]
        if not containers:
            return row
        level = [child for item in containers for child in (item.values() if isinstance(item, dict) else item)]
    return BadRow(TOO_DEEP)


class _Broken(PiicrfError):
    def __init__(self, place: Place, problem: str) -> None:
        super().__init__(place, problem)
        self.place, self.problem = place, problem

    def __str__(self) -> str:
        return f"{self.place}: {self.problem}"


class _Document:
    """Arrays and objects in a sliding buffer. Streaming JSON libraries do not give the line of a row."""

    def __init__(self, stream: TextIO, name: str) -> None:
        self._stream, self._name = stream, name
        self._buffer = ""
        self._position = 0
        self._line = 1

    def rows(self) -> Iterator[Record]:
        while character := self._peek():
            if character == "[":
                yield from self._array()
            elif wrapper := _WRAPPER.match(self._buffer, self._position):
                self._advance(wrapper.end())
                yield from self._array()
                self._expect("}", "the list of rows must be the object's only field")
            else:
                yield self._object()

    def _object(self) -> Record:
        try:
            return Place(self._name, self._line), self._value()
        except _Broken as broken:
            # A broken file of one task is one bad row. Where more rows may follow, they could not be counted.
            if self._fill(MAX_ROW_CHARACTERS) or "\n{" in self._buffer:
                raise
            self._position = len(self._buffer)
            return broken.place, BadRow(broken.problem)

    def _array(self) -> Iterator[Record]:
        self._advance(self._position + 1)
        number = 0
        while self._peek() != "]":
            if number:
                self._expect(",", "not valid JSON: a comma is missing, or the file is cut short")
                if self._peek() == "]":
                    break
            number += 1
            yield Place(self._name, self._line, number), self._value()
        self._advance(self._position + 1)

    def _value(self) -> Any:
        while True:
            try:
                value, end = _DECODER.raw_decode(self._buffer, self._position)
            except json.JSONDecodeError as error:
                held = len(self._buffer) - self._position
                # A row that the buffer cuts short fails within a literal's length of the cut, or in its last string.
                if error.pos > len(self._buffer) - 16 or error.msg.startswith("Unterminated string"):
                    if held > MAX_ROW_CHARACTERS:
                        raise self._error(TOO_LONG) from None
                    if self._fill(max(held, _CHUNK)):
                        continue
                self._advance(error.pos)
                raise self._error(_explain(error)) from None
            except (ValueError, RecursionError) as error:
                raise self._error(_explain(error)) from None
            if end - self._position > MAX_ROW_CHARACTERS:
                raise self._error(TOO_LONG)
            value = _within_nesting(value, self._buffer[self._position : end])
            self._advance(end)
            return value

    def _expect(self, character: str, problem: str) -> None:
        if self._peek() != character:
            raise self._error(problem)
        self._advance(self._position + 1)

    def _peek(self) -> str:
        """The next character that is not white space, or "" at the end."""
        while True:
            if space := _SPACE.match(self._buffer, self._position):
                self._advance(space.end())
            if self._position < len(self._buffer) or not self._fill(_CHUNK):
                return self._buffer[self._position : self._position + 1]

    def _advance(self, position: int) -> None:
        self._line += self._buffer.count("\n", self._position, position)
        self._position = position

    def _fill(self, size: int) -> bool:
        more = self._stream.read(size)
        if more:
            self._buffer, self._position = self._buffer[self._position :] + more, 0
        return bool(more)

    def _error(self, problem: str) -> PiicrfError:
        return _Broken(Place(self._name, self._line), problem)
