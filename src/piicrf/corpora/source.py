"""Where examples come from, as named on the command line or in a settings file."""

import math
import os
from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any

from piicrf.errors import PiicrfError
from piicrf.tags import TYPE_NAME

HUB_PREFIX = "hf:"
_OPTIONS = (
    "weight=2, map=conll, labels=OLD:NEW+OLD:NEW, unmarked=TYPE+TYPE, tags=O+B-PER+I-PER, config=NAME, split=NAME, "
    "harmless=true"
)


@dataclass(frozen=True)
class Source:
    """A file, a folder or `hf:NAME`, and how to read its labels.

    `map` is a ready map's name, a map file, "none", or None to choose a ready map from the labels. `labels` holds
    (old, new) pairs that override the map. `tags` names numeric token tags. `config` and `split` choose a part of a
    `datasets` data set. `harmless` says that files without labels hold no personal data.

    >>> Source.parse("news.conll,weight=2") == Source("news.conll", weight=2)
    True
    """

    path: str
    weight: float | None = None
    map: str | None = None
    labels: tuple[tuple[str, str], ...] = ()
    unmarked: tuple[str, ...] = ()
    tags: tuple[str, ...] = ()
    config: str | None = None
    split: str | None = None
    harmless: bool = False

    def __post_init__(self) -> None:
        if not self.path:
            raise PiicrfError("a data source needs a path: a file, a folder or hf:NAME")
        if self.weight is not None and not 0 < self.weight < math.inf:
            raise PiicrfError(f"{self.path}: weight must be a number above 0")
        for name in self.unmarked:
            if not TYPE_NAME.fullmatch(name):
                raise PiicrfError(f"{self.path}: {name!r} in unmarked is not a type name such as PHONENUMBER")

    @classmethod
    def parse(cls, spec: str) -> "Source":
        """Read `PATH[,option=value]...`. A path that exists is never split."""
        path = spec
        table: dict[str, Any] = {}
        # Path.exists would raise on a spec that is longer than a file name may be.
        while not os.path.exists(path) and "," in path:  # noqa: PTH110
            rest, _, option = path.rpartition(",")
            key, equals, value = option.partition("=")
            if not equals:
                if "=" in rest or os.path.exists(rest):  # noqa: PTH110
                    raise PiicrfError(f"{spec}: {option!r} is not an option; join lists with +, as in {_OPTIONS}")
                break
            if key.strip() in (*table, "path"):
                raise PiicrfError(f"{spec}: {key} is given twice")
            path, table[key.strip()] = rest, _parse_value(spec, key.strip(), value.strip())
        return cls.from_table({"path": path, **table})

    @classmethod
    def from_table(cls, table: Mapping[str, Any]) -> "Source":
        """Read one `[[data]]` table."""
        values = dict(table)
        path = values.get("path")
        if not isinstance(path, str):
            raise PiicrfError('each [[data]] table needs a path, such as path = "train.jsonl"')
        for key, value in table.items():
            if key not in (field.name for field in fields(cls)):
                raise PiicrfError(f"{path}: unknown option {key!r}; the options are {_OPTIONS}")
            if key == "weight":
                expected, valid = "a number above 0", type(value) in (int, float)
            elif key == "harmless":
                expected, valid = "true or false", isinstance(value, bool)
            elif key == "labels":
                expected = 'a table such as { PER = "FIRSTNAME|SURNAME" }'
                valid = isinstance(value, Mapping) and all(isinstance(new, str) for new in value.values())
                values[key] = tuple(value.items()) if valid else ()
            elif key in ("unmarked", "tags"):
                expected = "a list of names"
                valid = isinstance(value, list | tuple) and all(isinstance(name, str) for name in value)
                values[key] = tuple(value) if valid else ()
            else:
                expected, valid = "a name", isinstance(value, str) and (value != "" or key == "path")
            if not valid:
                raise PiicrfError(f"{path}: {key} must be {expected}")
        return cls(**values)


def _parse_value(spec: str, key: str, value: str) -> Any:
    if key == "weight":
        try:
            return float(value)
        except ValueError:
            raise PiicrfError(f"{spec}: weight must be a number above 0") from None
    if key == "harmless":
        return {"true": True, "false": False}.get(value.lower(), value)
    if key == "labels":
        pairs = [pair.rpartition(":") for pair in value.split("+")]
        if not all(old and new for old, _, new in pairs):
            raise PiicrfError(f"{spec}: write labels as labels=OLD:NEW+OLD:NEW")
        return {old: new for old, _, new in pairs}
    return value.split("+") if key in ("unmarked", "tags") else value
