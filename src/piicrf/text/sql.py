"""The tables in SQL: INSERT lists and PostgreSQL's COPY blocks, with the names of a CREATE TABLE before them."""

import re
from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

from piicrf.text.rows import MAX_COLUMNS, Lines, Place, Slot, Table

_MAX_LEAD = 256  # how far before a statement its line may start
_FLAGS = re.IGNORECASE | re.ASCII
_GAP = r"(?:[\s0-9→|:>+]|(?-i:L)[0-9])*+"  # white space, with the margins of lines
_STATEMENT = re.compile(
    r"\b(?:(?P<create>table(?: if not exists)?)|(?P<insert>into)|copy)\s++(?P<table>[^\s(]{1,200}+)" + _GAP, _FLAGS
)
_VALUES = re.compile(_GAP + r"(?:overriding \w+ value )?values?" + _GAP, _FLAGS)
_NEXT_ROW = re.compile(_GAP + "," + _GAP, _FLAGS)
_FROM_INPUT = re.compile(r" *+from stdin(?P<options>[^;\r\n]{0,200}+);? *+(?=[\r\n])", _FLAGS)
_COLUMN = re.compile(_GAP + r"""(?:["`\[]([^"`\]]++)|([^\s,()]++))""", _FLAGS)
_CONSTRAINT = re.compile(_GAP + r"(?:primary key|foreign key|constraint|unique|key|index|check)\b", _FLAGS)
# The readable view has decoded \' already, so a quote before a letter is an apostrophe.
_TOKEN = re.compile(r"""'(?P<single>(?:[^']++|'['A-Za-z])*+)'?|"(?P<double>(?:[^"]++|"["A-Za-z])*+)"?|[(),;]""")
_NUMBER = re.compile(r"(?:^|[\s→|])(-?[0-9]++(?:\.[0-9]++)?)\s*+$", _FLAGS)


class _Item(NamedTuple):
    """What lies between two commas of a list."""

    start: int
    end: int
    strings: list[Place]


def sql_tables(text: str) -> Iterator[Table]:
    """Statements that follow one another into the same table make one."""
    for _, run in groupby((table for table in _statements(text) if table.slots), lambda one: one.slots[0].names[0]):
        tables = list(run)
        yield Table([slot for table in tables for slot in table.slots], start=tables[-1].start)


def creations(text: str) -> Iterator[str]:
    """Each CREATE TABLE, up to the end of its columns."""
    position = 0
    while statement := _STATEMENT.search(text, position):
        items, position = _items(text, statement.end())
        if statement["create"] and items:
            yield "CREATE " + text[statement.start() : position]


def _statements(text: str) -> Iterator[Table]:
    lower = text.lower()
    if not ("into" in lower and "value" in lower) and "stdin" not in lower:
        return
    created: dict[str, list[tuple[str, ...]]] = {}
    position = 0
    while statement := _STATEMENT.search(text, position):
        table = statement["table"].rpartition(".")[2].strip('"`[]').lower()
        earliest = max(statement.start() - _MAX_LEAD, 0)
        line = max(text.rfind("\n", earliest, statement.start()) + 1, earliest)
        items, position = _items(text, statement.end())
        if statement["create"]:
            items = [item for item in items if not _CONSTRAINT.match(text, item.start, item.end)]
        columns = (_COLUMN.match(text, item.start, item.end) for item in items)
        names: list[tuple[str, ...]] = [(table, (column[1] or column[2]) if column else "") for column in columns]
        names = names or created.get(table, [])
        if statement["create"]:
            created[table] = names
        elif statement["insert"] and names and (values := _VALUES.match(text, position)):
            slots, position = _inserted(text, values.end(), names)
            yield Table(slots, start=line)
        elif names and (source := _FROM_INPUT.match(text, position)):
            lines, separator = Lines.like(text, line), "," if "csv" in source["options"].lower() else "\t"
            rows, position = lines.rows(source.end(), lines.delimited(separator, len(names), False), lambda _: False)
            yield lines.table(names, rows)._replace(start=line)


def _inserted(text: str, position: int, names: list[tuple[str, ...]]) -> tuple[list[Slot], int]:
    """The strings and numbers of each row. Parameters and expressions are no values."""
    slots: list[Slot] = []
    while True:
        items, position = _items(text, position)
        for name, item in zip(names, items, strict=False) if len(items) == len(names) else ():
            number = None if item.strings else _NUMBER.search(text[item.start : item.end])
            places = [(item.start + number.start(1), item.start + number.end(1))] if number else item.strings
            slots += [Slot(name, start, end) for start, end in places if start < end]
        if not items or not (comma := _NEXT_ROW.match(text, position)):
            return slots, position
        position = comma.end()


def _items(text: str, position: int) -> tuple[list[_Item], int]:
    """The items of the list in brackets that opens there, and where it ends. One that never closes has none."""
    if not text.startswith("(", position):
        return [], position
    items, strings, start, depth = list[_Item](), list[Place](), position + 1, 1
    for token in _TOKEN.finditer(text, start):
        if token.lastgroup:
            strings.append(token.span(token.lastgroup))
        depth += (token[0] == "(") - (token[0] == ")")
        if depth == 0 or (depth == 1 and token[0] == ","):
            items.append(_Item(start, token.start(), strings))
            strings, start = [], token.end()
        if depth == 0 or token[0] == ";" or len(items) > MAX_COLUMNS:
            return items if depth == 0 else [], token.end()
    return [], len(text)
