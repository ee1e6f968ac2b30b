"""JSON Lines, and JSON documents read one row at a time."""

import json
import re
from collections.abc import Iterator
from decimal import Decimal
from itertools import chain
from typing import Any, TextIO

import ijson

from piicrf.corpora.rows import MAX_NESTING, MAX_ROW_CHARACTERS, TOO_DEEP, TOO_LONG, BadRow, Place, Record
from piicrf.corpora.text_files import head_of, lines_of, pieces_of
from piicrf.errors import PiicrfError

_CHUNK = 1 << 16
_OPENING = re.compile(r'\s*(?:(?:\[\s*)?\{\s*["}]|\[\s*\]\s*$)')
_WRAPPER = re.compile(r'\{\s*"(?:data|examples|rows|records|tasks|items)"\s*:\s*(?=\[)')
_STRING = r'"(?:[^"\\]++|\\.)*+"'
_WHOLE_TOKENS = re.compile(rf'^((?:[^"{{}}\]]*+(?:{_STRING}|[{{}}\]]))*+)')
# What Python writes and hand-edited files hold, and ijson refuses: NaN, a list's last comma, a byte-order mark.
_LIBERTIES = re.compile(rf"({_STRING}?)|(NaN|-?Infinity)|,(?=\s*\])|\ufeff")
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
    parser = _Parser(stream, name)
    events = parser.events()
    number, listing, previous = 0, False, ""
    for event, value in events:
        if event == "end_array" or (event == "start_array" and not listing):
            number, listing = 0, event == "start_array"
        elif listing or not wrapped:
            number += listing
            parser.size = 0
            yield Place(name, parser.line, number if listing else 0), _row(chain([(event, value)], events))
        elif event == "map_key" and previous == "end_array":
            raise PiicrfError(f"{name}:{parser.line}: the list of rows must be the object's only field")
        previous = event


def _row(events: Iterator[tuple[str, Any]]) -> Any:
    builder, depth, too_deep = ijson.ObjectBuilder(), 0, False
    for event, value in events:
        depth += event.startswith("start") - event.startswith("end")
        too_deep |= depth > MAX_NESTING
        if not too_deep:
            builder.event(event, float(value) if isinstance(value, Decimal) else value)
        if not depth:
            break
    return BadRow(TOO_DEEP) if too_deep else builder.value


class _Parser:
    """ijson, fed a line at a time so that the line of each event is known. `size` counts the current row."""

    def __init__(self, stream: TextIO, name: str) -> None:
        self._stream, self._name = stream, name
        self.line = self.size = 0

    def events(self) -> Iterator[tuple[str, Any]]:
        events = ijson.sendable_list()
        parser = ijson.basic_parse_coro(events, multiple_values=True)
        held, left, ended = "", 0, True
        try:
            for piece in chain(pieces_of(self._stream, self._name, _CHUNK), [""]):
                self.line += ended and piece != ""
                self.size += len(piece)
                held, ended = held + piece, piece[-1:] in "\r\n"
                if max(self.size, len(held)) > MAX_ROW_CHARACTERS:
                    raise PiicrfError(f"{self._name}:{self.line}: {TOO_LONG}")
                if ended or len(held) > 2 * left:  # a long string is not searched anew for each piece
                    cut = len(held.rstrip().removesuffix(",")) if ended else len(_WHOLE_TOKENS.split(held, 1)[1])
                    strict = _LIBERTIES.sub(lambda found: found[1] or ("null" if found[2] else " "), held[:cut])
                    parser.send(strict.encode(errors="surrogateescape") + b" ")
                    held = held[cut:].strip() if ended else held[cut:]
                    left = len(held)
                    yield from events
                    events.clear()
            parser.close()
        except (ijson.JSONError, ValueError):  # their messages quote the text
            raise PiicrfError(f"{self._name}:{self.line}: {_INVALID}") from None
