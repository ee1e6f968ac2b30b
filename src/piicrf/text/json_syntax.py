"""The JSON scanner: the tokens of a stream, and where in any text there is JSON, whole or cut short."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

_OPENER = re.compile(r'[{\[]|\A[ \t\r\n]*+"')
_TOKEN = re.compile(r'([ \t\r\n\ufeff]*+)("(?:[^"\\\r\n]++|\\.)*+"|[\[\]{}:,]|[\w.+-]++|\Z)')
_VALID_STRING = re.compile(r'"(?:[^"\\\x00-\x1f]++|\\["\\/bfnrt]|\\u[0-9a-fA-F]{4})*+"')
NUMBER = re.compile(r"-?(?:0|[1-9][0-9]*+)(?:\.[0-9]++)?(?:[eE][+-]?[0-9]++)?")
CONSTANTS = ("true", "false", "null")
NOT_FINITE = ("NaN", "Infinity", "-Infinity")  # no JSON, but Python writes them
_LINE_END = re.compile(r"[ \t]*+(?:[\r\n]|\Z)")


class NoToken(Exception):
    """What follows in a stream, so many lines further on, is no JSON or is longer than the limit."""

    def __init__(self, lines: int, is_too_long: bool) -> None:
        self.lines, self.is_too_long = lines, is_too_long


def tokens(pieces: Iterable[str], limit: int) -> Iterator[tuple[str, str]]:
    """Each string, mark or bare word, with the white space before it. The last token is empty."""
    stream, buffer, position, is_exhausted = iter(pieces), "", 0, False
    while True:
        match = _TOKEN.match(buffer, position)
        if match and (is_exhausted or match.end() < len(buffer)):
            yield match[1], match[2]
            if not match[2]:
                return
            position = match.end()
            continue
        rest = buffer[position:]
        opening = rest.lstrip(" \t\r\n\ufeff")
        lines = lines_in(rest[: len(rest) - len(opening)])
        is_broken = not match and (opening[0] != '"' or "\n" in opening)
        if is_broken or is_exhausted or len(rest) > limit:
            raise NoToken(lines, is_too_long=not is_broken and len(rest) > limit)
        more, size = [rest], 0
        while size <= len(rest) and not is_exhausted:  # doubling keeps a long string's cost linear
            more.append(next(stream, ""))
            size, is_exhausted = size + len(more[-1]), not more[-1]
        buffer, position = "".join(more), 0


def lines_in(space: str) -> int:
    return max(space.count("\n"), space.count("\r"))


class Scalar(NamedTuple):
    """A number, or what lies between a string's quotes."""

    start: int
    end: int
    is_number: bool


class Document(NamedTuple):
    start: int
    end: int
    scalars: list[Scalar]


def documents(text: str) -> Iterator[Document]:
    """Each stretch of JSON that has a key, or that is an array on lines of its own, or a string that is the text."""
    position = 0
    while opener := _OPENER.search(text, position):
        document, has_key, closed = _read(text, opener.end() - 1)
        if text[document.start] == '"':
            accepted = closed and not text[document.end :].strip(" \t\r\n")
        else:
            accepted = has_key or (closed and _has_own_lines(text, document))
        if accepted:
            yield document
        position = document.end if accepted or text[document.start] != '"' else opener.end()


def _read(text: str, start: int) -> tuple[Document, bool, bool]:
    """Read tokens until the brackets close or the text stops being JSON."""
    scalars: list[Scalar] = []
    position = end = start
    depth, has_key, previous = 0, False, "mark"
    while (match := _TOKEN.match(text, position)) and "\ufeff" not in match[1]:
        token, kind = match[2], _kind_of(match[2])
        if not kind or (kind != "mark" and previous != "mark"):
            break
        position = match.end()
        if kind == "string":
            scalars.append(Scalar(match.start(2) + 1, position - 1, False))
        elif kind == "number":
            scalars.append(Scalar(match.start(2), position, True))
        elif kind == "mark":
            depth += (token in "{[") - (token in "}]")
            has_key |= token == ":" and previous == "string"
        if kind in ("mark", "string"):  # a number may be the start of something else, such as a date
            end = position
        if depth == 0:
            break
        previous = kind
    if scalars and scalars[-1].end > end:
        scalars.pop()
    return Document(start, end, scalars), has_key, depth == 0 and end > start


def _kind_of(token: str) -> str:
    """Empty for what strict JSON does not allow."""
    if token.startswith('"'):
        return "string" if _VALID_STRING.fullmatch(token) else ""
    if token and token in "{}[]:,":
        return "mark"
    return "constant" if token in CONSTANTS else "number" if NUMBER.fullmatch(token) else ""


def _has_own_lines(text: str, document: Document) -> bool:
    start = document.start
    while start and text[start - 1] in " \t\ufeff":
        start -= 1
    return (not start or text[start - 1] in "\r\n") and bool(_LINE_END.match(text, document.end))
