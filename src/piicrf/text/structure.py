"""Spans stop at the ends of lines and cells, and leave JSON valid."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

from piicrf.spans import Entity
from piicrf.text.json_syntax import documents
from piicrf.text.rows import Slot
from piicrf.text.view import MAX_NESTING, unescaped
from piicrf.text.words import WORD

# Their values may hold any punctuation.
_FREE_FORM = ("PASSWORD", "SECURITYTOKEN", "URL")
_BOUNDARY = re.compile(
    r"""(?P<line>[\r\n]++[-+> ]*+)|\t| \|++ ?|</[A-Za-z][A-Za-z0-9:_-]*+>(?:<[A-Za-z][A-Za-z0-9:_-]*+>)?|<br ?/?>"""
    r"""|(?P<quote>"(?:[ ,:;{}\[\]()=<>]++"?|\Z)|(?:\A|[ ,:;{\[(=>])")|(?P<delimiter>\||[,;](?! ))"""
)
# What a span has run into, on a later line or in a later string: a key, and no more of the value.
_KEY = re.compile(r"(?:export )?(?:[A-Za-z_][A-Za-z_.]{0,63}+ ?=(?![=\r\n])|[A-Za-z]{1,32}+_[A-Za-z_]{1,64}+: )")
_EDGES = " ,:;{}[]"
_WRAPPED_STREET = re.compile(r"[A-Za-z]++(?: [A-Za-z]++)*+\r?\n[A-Za-z]++(?: [A-Za-z]++)*+\.?")
_WRAPPED_LINE = re.compile(r"[^\n\t|=:;]{40}")
_BRACKET, _KEY_END = re.compile(r"[{}\[\]]"), re.compile(r'"[ \t\r\n]*+:')
_HOLDS_JSON = re.compile(r'(?:[\[ ]|\\[nrt])*+\{(?: |\\[nrt])*+\\"')
_MAX_KEYS = 16  # of the keys above a value, so many of the nearest are kept


class Cells:
    """Cuts the model's spans in a readable text."""

    def __init__(self, text: str) -> None:
        self._text = text

    def cut(self, start: int, end: int, label: str) -> list[tuple[int, int]]:
        text, value = self._text, self._text[start:end]
        if label == "STREET" and _WRAPPED_STREET.fullmatch(value):
            line_end = start + value.index("\n")
            if _WRAPPED_LINE.fullmatch(text, max(line_end - 40, 0), line_end):
                return [(start, end)]
        boundaries = [
            boundary
            for boundary in _BOUNDARY.finditer(value)
            if boundary.lastgroup != "delimiter" or label not in _FREE_FORM or start + boundary.start() in self._in_rows
        ]
        if not boundaries:
            return [(start, end)]
        pieces = []
        for before, after in zip([None, *boundaries], [*boundaries, None], strict=True):
            first, last = start + before.end() if before else start, start + after.start() if after else end
            if before and before.lastgroup == "line" and (key := _KEY.match(text, first)):
                first = key.end()
            if not (before and before.lastgroup == "quote" and before.start() and text.startswith('":', last)):
                pieces += _trimmed(text, first, last)
        return pieces

    @cached_property
    def _in_rows(self) -> set[int]:
        """The places of the delimiters that a line has as many of as a neighbour does."""
        lines = ["", *self._text.split("\n"), ""]
        places, start = set(), 0
        for above, line, below in zip(lines, lines[1:], lines[2:], strict=False):
            for delimiter in ",;|":
                if delimiter in line and line.count(delimiter) in (above.count(delimiter), below.count(delimiter)):
                    places |= {start + at for at, character in enumerate(line) if character == delimiter}
            start += len(line) + 1
        return places


def _trimmed(text: str, start: int, end: int) -> list[tuple[int, int]]:
    """What is left of a cut span without the punctuation at its ends, if that holds a word."""
    value = text[start:end].lstrip(_EDGES)
    start = end - len(value)
    return [(start, start + len(value.rstrip(_EDGES)))] if WORD.search(value) else []


class Syntax(NamedTuple):
    """A stretch of JSON outside its strings: punctuation, or a number with the quote that a string has there."""

    start: int
    end: int
    quote: str = ""


def json_syntax(text: str, depth: int = 1) -> Iterator[Syntax]:
    """In order, with the syntax of JSON that is nested in strings."""
    for document in documents(text):
        position = document.start
        for start, end, is_number in document.scalars:
            yield Syntax(position, start)
            position = end
            if is_number:
                yield Syntax(start, end, '"')
            elif depth < MAX_NESTING and text.find('\\"', start, end) >= 0:
                content = unescaped(text[start:end])
                for inner in json_syntax(content.text, depth + 1):
                    first, last = content.original(inner.start, inner.end)
                    yield Syntax(start + first, start + last, inner.quote.replace("\\", "\\\\").replace('"', '\\"'))
        yield Syntax(position, document.end)


def json_slots(text: str, names: tuple[str, ...] = (), depth: int = 1) -> Iterator[Slot]:
    """Each string and number of a text's JSON under its keys, and in place of a string that holds JSON, its values."""
    for document in documents(text):
        position, opened, keys = document.start, [names], names
        for start, end, is_number in document.scalars:
            for bracket in _BRACKET.findall(text, position, start):
                if bracket in "{[":
                    opened.append(keys)
                else:
                    opened.pop()
                    keys = opened[-1]
            position, written = end, text[start:end]
            if not is_number and _KEY_END.match(text, end):
                keys = (*opened[-1], unescaped(written).text)[-_MAX_KEYS:]
            elif depth < MAX_NESTING and _HOLDS_JSON.match(written):
                content = unescaped(written)
                for inner in json_slots(content.text, keys, depth + 1):
                    first, last = content.original(inner.start, inner.end)
                    yield Slot(inner.names, start + first, start + last)
            elif written:
                yield Slot(keys, start, end)


def fit_json(text: str, entities: Sequence[Entity]) -> list[Entity]:
    """Where the text is JSON, make each entity part of one string, or a whole number. The results may overlap."""
    syntax = list(json_syntax(text)) if entities else []
    fitted = []
    for entity in entities:
        index = first = bisect_right(syntax, entity.start, key=lambda part: part.end)
        pieces, position = [], entity.start
        while index < len(syntax) and (part := syntax[index]).start < entity.end:
            pieces += _worded(text, position, part.start) + ([(part.start, part.end)] if part.quote else [])
            index, position = index + 1, part.end
        pieces += _worded(text, position, entity.end) if index > first else [(entity.start, entity.end)]
        fitted += [replace(entity, start=start, end=end, text=text[start:end]) for start, end in pieces]
    return fitted


def _worded(text: str, start: int, end: int) -> list[tuple[int, int]]:
    return [(start, end)] if start < end and WORD.search(text, start, end) else []
