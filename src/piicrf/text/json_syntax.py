"""Where a text is JSON: as a whole, line by line, inside a message, or cut short."""

import re
from collections.abc import Iterator
from typing import NamedTuple

_OPENER = re.compile(r'[{\[]|\A[ \t\r\n]*+"')
_TOKEN = re.compile(
    r'[ \t\r\n]*+(?:(?P<string>"(?:[^"\\\x00-\x1f]++|\\["\\/bfnrt]|\\u[0-9a-fA-F]{4})*+")'
    r"|(?P<number>-?(?:0|[1-9][0-9]*+)(?:\.[0-9]++)?(?:[eE][+-]?[0-9]++)?)|true|false|null|(?P<mark>[{}\[\]:,]))"
)
_LINE_END = re.compile(r"[ \t]*+(?:[\r\n]|\Z)")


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
    while token := _TOKEN.match(text, position):
        kind = token.lastgroup or "word"
        if kind != "mark" and previous != "mark":
            break
        position = token.end()
        if kind == "string":
            scalars.append(Scalar(token.start(kind) + 1, position - 1, False))
        elif kind == "number":
            scalars.append(Scalar(token.start(kind), position, True))
        elif kind == "mark":
            depth += (token[kind] in "{[") - (token[kind] in "}]")
            has_key |= token[kind] == ":" and previous == "string"
        if kind in ("mark", "string"):  # a number may be the start of something else, such as a date
            end = position
        if depth == 0:
            break
        previous = kind
    if scalars and scalars[-1].end > end:
        scalars.pop()
    return Document(start, end, scalars), has_key, depth == 0 and end > start


def _has_own_lines(text: str, document: Document) -> bool:
    start = document.start
    while start and text[start - 1] in " \t\ufeff":
        start -= 1
    return (not start or text[start - 1] in "\r\n") and bool(_LINE_END.match(text, document.end))
