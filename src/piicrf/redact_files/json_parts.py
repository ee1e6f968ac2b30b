"""JSON and JSON Lines as parts. A parser would lose the spelling and the offsets, so this walks the tokens."""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial

from piicrf.corpora.rows import MAX_NESTING, MAX_ROW_CHARACTERS
from piicrf.errors import PiicrfError
from piicrf.policy.column_names import KeyPath
from piicrf.redact_files import keys
from piicrf.redact_files.parts import MAX_FIELDS, Field, Part, locator, nested
from piicrf.text.json_syntax import CONSTANTS, NOT_FINITE, NUMBER, NoToken, lines_in, tokens

# A longer record is cut between two values, so that each part is within the detector's limit.
MAX_PART_CHARACTERS = 500_000

_ESCAPE = re.compile(r"\\u[dD][89abAB]..\\u[dD][c-fC-F]..|\\u....|\\.")
_NESTED = re.compile(r'\s*(?:\{\s*"|\[[^"]*")')


class _Invalid(PiicrfError):
    """Not JSON. Inside a string, that only means that the string is text."""


@dataclass(slots=True)
class _Level:
    """An open object or list."""

    closer: str
    path: KeyPath
    members: dict[str, str] = field(default_factory=dict)  # its short strings
    name: Field | None = None


def json_parts(pieces: Iterable[str], name: str) -> Iterator[Part]:
    """Each item of a top-level list is a record, unless the list is a conversation."""
    return _Walker(name, 1, ()).parts(pieces, split=True)


def jsonl_parts(lines: Iterable[str], name: str) -> Iterator[Part]:
    for number, line in enumerate(lines, 1):
        if len(line) > MAX_ROW_CHARACTERS:
            raise PiicrfError(f"{name}:{number}: the line has more than {MAX_ROW_CHARACTERS:,} characters; split it")
        try:
            for part in _Walker(name, number, ()).parts([line]):
                yield replace(part, record=number, line=number)
        except _Invalid as error:
            cause = str(error).rpartition(": ")[2].partition(";")[0]
            raise PiicrfError(
                f"{name}:{number}: {cause}; correct the line, or give --format json if records span lines"
            ) from None


def unpacked(outer: Field, escape: Callable[[str], str], depth: int = 0) -> list[Field]:
    """The values of the JSON in a string, or else the string itself. `escape` writes a text inside that string."""
    if keys.is_media(outer.text):
        return [replace(outer, is_structure=True, is_media=True)]
    if not _NESTED.match(outer.text):
        return [outer]
    fields: list[Field] = []
    start = 0
    try:
        for part in _Walker("", 1, outer.path, depth + 1).parts([outer.text]):
            fields += [_within(outer, inner, start, escape) for inner in part.fields]
            start += len(part.written)
            if len(fields) > MAX_FIELDS:
                return [outer]
    except _Invalid:
        return [outer]
    return fields


def _within(outer: Field, inner: Field, start: int, escape: Callable[[str], str]) -> Field:
    return replace(inner, locate=partial(nested, outer.locate, start, inner.locate), quote=escape(inner.quote))


class _Walker:
    def __init__(self, name: str, line: int, path: KeyPath, depth: int = 0) -> None:
        self._name, self._line, self._path, self._depth = name, line, path, depth
        self._levels: list[_Level] = []
        self._fields: list[Field] = []
        self._expected, self._key = "value", ""

    def parts(self, pieces: Iterable[str], *, split: bool = False) -> Iterator[Part]:
        written: list[str] = []
        size = first_line = 0
        record = 1
        for space, token in self._tokens(pieces):
            self._line += lines_in(space)
            if not first_line and token != "," and (self._levels or token != "["):
                first_line = self._line
            written += (space, token)
            ends_record = token != "" and self._step(token, size + len(space)) and split
            size += len(space) + len(token)
            # The model reads a key before each value, so many short values are long too.
            is_full = size + 100 * len(self._fields) > MAX_PART_CHARACTERS and self._expected == "comma"
            if ends_record or is_full or not token:
                if not token and self._levels:
                    raise self._invalid("the JSON is cut short; export the file again")
                yield Part("".join(written), self._fields, record, first_line or self._line)
                written, self._fields, size, first_line = [], [], 0, 0
                record += ends_record

    def _tokens(self, pieces: Iterable[str]) -> Iterator[tuple[str, str]]:
        try:
            yield from tokens(pieces, MAX_ROW_CHARACTERS)
        except NoToken as error:
            self._line += error.lines
            too_long = f"a value has more than {MAX_ROW_CHARACTERS:,} characters; split it"
            raise self._invalid(too_long) if error.is_too_long else self._invalid() from None

    def _step(self, token: str, start: int) -> bool:
        """Take one token, and say whether it ends a record."""
        level = self._levels[-1] if self._levels else None
        if level and token == level.closer and (self._expected in ("comma", "key") or token == "]"):
            self._levels.pop()
            if level.name and keys.names_a_tool(level.path, level.members):
                level.name.is_structure = True
            return self._after_value() and not (self._levels and keys.is_message(level.members))
        if self._expected == "comma" and token == "," and level:
            self._expected = "key" if level.closer == "}" else "value"
        elif self._expected == "key" and token[0] == '"':
            key, self._key = keys.key_field(self._decoded(token), locator(token[1:-1], start + 1, _ESCAPE))
            self._fields.append(key)
            self._expected = "colon"
        elif self._expected == "colon" and token == ":":
            self._expected = "value"
        elif self._expected == "value":
            return self._value(token, start, level)
        else:
            raise self._invalid()
        return False

    def _value(self, token: str, start: int, level: _Level | None) -> bool:
        path = self._path if not level else (*level.path, self._key) if level.closer == "}" else level.path
        if token in ("{", "["):
            if self._depth + len(self._levels) >= MAX_NESTING:
                raise self._invalid(f"the JSON is nested more than {MAX_NESTING} levels deep; flatten it")
            self._levels.append(_Level("}" if token == "{" else "]", path))
            self._expected = "key" if token == "{" else "value"
            return False
        if token[0] == '"':
            text = self._decoded(token)
            value = Field(
                path, text, locator(token[1:-1], start + 1, _ESCAPE), is_structure=keys.is_structure(path, text)
            )
            self._fields += unpacked(value, lambda inner: json.dumps(inner)[1:-1], self._depth + len(self._levels))
            if level and level.closer == "}" and len(text) <= 64 and len(level.members) < 64:
                level.members[self._key] = text
                level.name = value if self._key == "name" else level.name
        elif NUMBER.fullmatch(token):
            self._fields.append(Field(path, token, locator(token, start), quote='"'))
        elif token not in CONSTANTS + NOT_FINITE:
            raise self._invalid()
        return self._after_value()

    def _after_value(self) -> bool:
        self._expected = "comma" if self._levels else "value"
        return not self._levels or (len(self._levels) == 1 and self._levels[0].closer == "]")

    def _decoded(self, token: str) -> str:
        try:
            return str(json.loads(token, strict=False)) if "\\" in token else token[1:-1]
        except ValueError:
            raise self._invalid() from None

    def _invalid(self, problem: str = "not valid JSON; correct it, or export the file again") -> _Invalid:
        return _Invalid(f"{self._name}:{self._line}: {problem}")
