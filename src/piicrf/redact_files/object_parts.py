"""A record that is made of Python's own values, as a part."""

import datetime
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from decimal import Decimal
from typing import Any
from uuid import UUID

from piicrf.corpora.rows import MAX_NESTING
from piicrf.errors import PiicrfError
from piicrf.policy.column_names import KeyPath
from piicrf.redact_files import keys
from piicrf.redact_files.json_parts import unpacked
from piicrf.redact_files.parts import Field, Part, spliced

Rebuild = Callable[[], Any]


def object_part(record: Any, name: str, number: int, schema: Collection[str] = ()) -> Part:
    """The keys in `schema` are the names of columns, which no record can change."""
    reader = _Reader(f"{name}:{number}", schema)
    return Part("", reader.fields, number, number, rebuild=reader.read(record, (), 0), file=name)


class _Reader:
    """Collects a record's fields. Each method returns the function that makes its value again, masked."""

    def __init__(self, place: str, schema: Collection[str]) -> None:
        self.fields: list[Field] = []
        self._place, self._schema = place, schema

    def read(self, value: Any, path: KeyPath, depth: int) -> Rebuild:
        if depth > MAX_NESTING:
            raise PiicrfError(f"{self._place}: the record is nested more than {MAX_NESTING} levels deep; flatten it")
        if isinstance(value, str):
            return self._text(value, path)
        if isinstance(value, Mapping):
            return self._mapping(value, path, depth)
        if isinstance(value, list | tuple):
            items = [self.read(item, path, depth + 1) for item in value]
            return lambda: (list if isinstance(value, list) else tuple)(item() for item in items)
        if isinstance(value, bytes):
            return self._bytes(value, path)
        if _says_nothing(value):
            return lambda: value
        if isinstance(value, int | float | Decimal | datetime.date | UUID):
            return self._scalar(value, path)
        if hasattr(value, "tolist"):  # NumPy's arrays and numbers, which pandas gives
            return self.read(value.tolist(), path, depth + 1)
        raise PiicrfError(f"{self._place}: a {type(value).__name__} cannot be searched; give it as a dict or a string")

    def _text(self, text: str, path: KeyPath) -> Rebuild:
        fields = unpacked(Field(path, text, is_structure=keys.is_structure(path, text)), str)
        self.fields += fields
        return lambda: spliced(text, fields)

    def _mapping(self, mapping: Mapping[Any, Any], path: KeyPath, depth: int) -> Rebuild:
        strings = {key: value for key, value in mapping.items() if isinstance(value, str)}
        members = []
        for key, value in mapping.items():
            field, name = keys.key_field(str(key))
            if key not in self._schema:
                self.fields.append(field)
            members.append((key, field, self.read(value, (*path, name), depth + 1)))
            if key == "name" and keys.names_a_tool(path, strings):
                self.fields[-1].is_structure = True
        return lambda: {spliced(field.text, [field]) if field.edits else key: item() for key, field, item in members}

    def _bytes(self, content: bytes, path: KeyPath) -> Rebuild:
        try:
            text = self._text(content.decode(), path)
        except UnicodeDecodeError:  # it cannot be searched
            self.fields.append(field := Field(path, "bytes", is_structure=True, is_media=True))
            return lambda: content if field.is_allowed else None
        return lambda: text().encode()

    def _scalar(self, value: Any, path: KeyPath) -> Rebuild:
        is_date = isinstance(value, datetime.date)
        self.fields.append(field := Field(path, str(value), quote='"'))

        def rebuild() -> Any:
            if not field.edits:
                return value
            with suppress(ValueError, ArithmeticError):  # a placeholder is no number and no date
                return (type(value).fromisoformat if is_date else type(value))(field.edits[0].replacement)
            return None

        return rebuild


def _says_nothing(value: Any) -> bool:
    if value is None or isinstance(value, bool | datetime.time | datetime.timedelta):
        return True
    return type(value).__name__ in ("NAType", "NaTType") or (isinstance(value, float) and value != value)
