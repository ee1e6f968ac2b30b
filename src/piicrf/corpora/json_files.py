"""JSON Lines, and JSON documents read one row at a time."""

import json
import re
from collections.abc import Iterator
from typing import Any, TextIO

from piicrf.corpora.rows import MAX_NESTING, MAX_ROW_CHARACTERS, TOO_DEEP, TOO_LONG, BadRow, Place, Record
from piicrf.corpora.text_files import head_of, lines_of, pieces_of
from piicrf.errors import PiicrfError
from piicrf.text.json_syntax import NOT_FINITE, NoToken, lines_in, tokens

_CHUNK = 1 << 16
_OPENING = re.compile(r'\s*(?:(?:\[\s*)?\{\s*["}]|\[\s*\]\s*$)')
_WRAPPER = re.compile(r'\{\s*"(?:data|examples|rows|records|tasks|items)"\s*:\s*(?=\[)')
_NOT_TEXT = re.compile("[\ud800-\udfff]")
_INVALID = "not valid JSON in UTF-8, or cut short; correct it, or export the file again"


def looks_like_json(head: str) -> bool:
    """Whether a file that starts so holds JSON objects."""
    return _OPENING.match(head) is not None


def read_json(stream: TextIO, name: str, head: str) -> Iterator[Record]:
    """The rows of a JSON or JSON Lines file."""
    wrapped = _WRAPPER.match(head.lstrip()) is not None
    if wrapped or head.lstrip().startswith("["):
        return _read_document(stream, name, wrapped=wrapped)
    lines = filter(str.strip, lines_of(stream, name))
    first, second = next(lines, "").strip(), next(lines, "")
    stream.seek(0)
    # The second line counts too, since the first may be a bad row.
    if first.endswith("}") or second.startswith("{") or not first.startswith("{"):
        numbered = enumerate(lines_of(stream, name), 1)
        return (_parse(line, name, number) for number, line in numbered if line.strip())
    whole = head_of(stream, name, MAX_ROW_CHARACTERS)
    if len(whole) < MAX_ROW_CHARACTERS and not re.search(r"[\r\n}]\ufeff?\{", whole.strip()):
        return iter([_parse(whole, name, 1)])  # a broken file of one task is just one bad row
    return _read_document(stream, name, wrapped=False)


def _parse(written: str, name: str, line: int) -> Record:
    try:
        return Place(name, line), _within_nesting(json.loads(written), written)
    except RecursionError:
        problem = TOO_DEEP
    except json.JSONDecodeError as error:
        line += written.rstrip().count("\n", 0, error.pos)
        problem = f"not valid JSON ({error.msg.removesuffix(' at')}); correct it, or export the file again"
    except ValueError:
        problem = "a number is too long; remove it"
    is_remark = written.lstrip().startswith(("#", "//", "```"))
    return Place(name, line), BadRow("JSON has no comments or code fences; remove the line" if is_remark else problem)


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


def _read_document(stream: TextIO, name: str, *, wrapped: bool) -> Iterator[Record]:
    """The items of each list, and each object outside a list unless it only wraps one."""
    scanner = _Scanner(stream, name)
    while token := scanner.take():
        if wrapped and token == "{":
            if not scanner.take().startswith('"') or scanner.take() != ":" or scanner.take() != "[":
                raise scanner.error(_INVALID)
            yield from scanner.items()
            if (token := scanner.take()) != "}":
                has_more = token == "," and scanner.take().startswith('"')
                raise scanner.error("the list of rows must be the object's only field" if has_more else _INVALID)
        elif token == "[":
            yield from scanner.items()
        else:
            yield Place(name, scanner.line), scanner.value(token)


class _Scanner:
    """Cuts a stream into rows for the standard parser. It takes what people and Python write: a last comma, and NaN."""

    def __init__(self, stream: TextIO, name: str) -> None:
        self._name, self.line = name, 1
        self._tokens = tokens(pieces_of(stream, name, _CHUNK), MAX_ROW_CHARACTERS)

    def take(self) -> str:
        """The next token, which is empty at the end."""
        try:
            space, token = next(self._tokens, ("", ""))
        except NoToken as error:
            self.line += error.lines
            raise self.error(TOO_LONG if error.is_too_long else _INVALID) from None
        self.line += lines_in(space) if token else 0
        if _NOT_TEXT.search(token):
            raise self.error(_INVALID)
        return "null" if token in NOT_FINITE else token

    def items(self) -> Iterator[Record]:
        """The rest of a list."""
        token, number = self.take(), 0
        while token != "]":
            number += 1
            yield Place(self._name, self.line, number), self.value(token)
            if (token := self.take()) == ",":
                token = self.take()
            elif token != "]":
                raise self.error(_INVALID)

    def value(self, token: str) -> Any:
        """The value that starts with this token."""
        first_line, written, size = self.line, [token], len(token)
        deepest = depth = int(token in ("{", "["))
        while depth and token:
            line, token = self.line, self.take()
            if token == "]" and written[-1].endswith(","):
                written[-1] = written[-1].removesuffix(",")
            written.append("\n" * (self.line - line) + " " + token)
            size += len(token)
            depth += (token in ("{", "[")) - (token in ("}", "]"))
            deepest = max(deepest, depth)
            if size > MAX_ROW_CHARACTERS:
                raise self.error(TOO_LONG)
        try:
            return BadRow(TOO_DEEP) if deepest > MAX_NESTING else json.loads("".join(written))
        except ValueError as error:  # its message may quote the text
            self.line = first_line + getattr(error, "lineno", 1) - 1
            raise self.error(_INVALID) from None

    def error(self, problem: str) -> PiicrfError:
        return PiicrfError(f"{self._name}:{self.line}: {problem}")
