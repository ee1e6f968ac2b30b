"""Label maps: from a file's label names to types and partial labels."""

import json
import re
import tomllib
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from functools import cache, lru_cache
from importlib import resources
from pathlib import Path
from typing import Any

from piicrf.corpora.rows import BadRow
from piicrf.corpora.source import Source
from piicrf.errors import PiicrfError
from piicrf.spans import ANY_LABEL, LABEL_SEPARATOR, OUTSIDE, Span
from piicrf.tags import DEFAULT_TYPES, TYPE_NAME

READY_MAPS = ("conll", "presidio", "ai4privacy", "nemotron", "gretel", "ontonotes", "privacy-filter", "stackoverflow")
NO_MAP = "none"
_MENTIONS = {"PRONOUN": OUTSIDE, "REFERENCE": OUTSIDE, "MENTION": OUTSIDE}
_VERBS = {"drop": OUTSIDE, "ignore": ANY_LABEL}


@dataclass(frozen=True)
class LabelMap:
    """`signature` holds the labels that give the map's data set away."""

    name: str
    labels: Mapping[str, str]
    unmarked: tuple[str, ...] = ()
    signature: tuple[str, ...] = ()


class LabelMapper:
    """Maps the labels of one source, given a sample of them."""

    def __init__(self, source: Source, sample: Collection[str]) -> None:
        overrides = _targets(source.labels, source.path)
        self.map = _named_map(source.map) if source.map else _recognise(sample)
        self.recognised = source.map is None and self.map is not None
        self._table = {
            **({} if source.map == NO_MAP else {_key(name): name for name in DEFAULT_TYPES}),
            **_MENTIONS,
            **{_key(old): new for old, new in (self.map.labels if self.map else {}).items()},
            **{_key(old): new for old, new in overrides.items()},
        }
        self.label = lru_cache(maxsize=4096)(self._label)
        self.sampled_types = tuple(sorted(self._types(sample)))
        # A source that does mark a type overrules its map.
        marked = self._types(sample, certain=True)
        implied = [name for name in (self.map.unmarked if self.map else ()) if name not in marked]
        self.unmarked = tuple(dict.fromkeys([*implied, *map(type_name, source.unmarked)]))

    def _label(self, written: str) -> str:
        """A type, a partial label, or O for a label that is dropped."""
        parts = [self._table.get(_key(part)) or "_".join(part.split()) for part in written.split(LABEL_SEPARATOR)]
        label = _tidy(LABEL_SEPARATOR.join(parts))
        if label is None:
            raise BadRow(
                "a label is not a type name (an ASCII letter, then at most 63 letters, digits, _ . or -); "
                "rename it with FILE,labels=OLD:NEW"
            )
        return label

    def _types(self, labels: Iterable[str], *, certain: bool = False) -> set[str]:
        types: set[str] = set()
        for written in labels:
            try:
                span = Span(0, 0, self.label(written))
            except BadRow:
                continue  # reported with its row
            if not (certain and span.optional):
                types.update(span.types)
        return types


@lru_cache(maxsize=1024)
def type_name(name: str) -> str:
    """A default type's own spelling, or else the name as it is."""
    return _key(name) if _key(name) in DEFAULT_TYPES else name


def _key(label: str) -> str:
    return re.sub(r"[\s_-]", "", label).upper()


def _tidy(label: str) -> str | None:
    """The label with each part once and O last, or None if it is not valid."""
    parts = list(dict.fromkeys(part.strip() for part in label.split(LABEL_SEPARATOR)))
    if not all(part == ANY_LABEL or TYPE_NAME.fullmatch(part) for part in parts):
        return None
    return ANY_LABEL if ANY_LABEL in parts else LABEL_SEPARATOR.join(sorted(parts, key=OUTSIDE.__eq__))


def _targets(pairs: Iterable[tuple[str, Any]], origin: str) -> dict[str, str]:
    targets = {}
    for old, new in pairs:
        label = _tidy(_VERBS.get(new, new)) if isinstance(new, str) else None
        if label is None:
            raise PiicrfError(f"{origin}: map {old} to a type, to several as A|B, to O (drop) or to * (ignore)")
        targets[old] = label
    return targets


def _parse_map(name: str, table: Any) -> LabelMap:
    if isinstance(table, dict) and not isinstance(table.get("labels"), dict):
        table = {"labels": table}
    if not isinstance(table, dict) or set(table) - {"labels", "unmarked", "signature"}:
        raise PiicrfError(f'{name}: a map holds a [labels] table of OLD = "NEW" pairs, and may hold unmarked = [...]')
    lists = {key: table.get(key, []) for key in ("unmarked", "signature")}
    for key, names in lists.items():
        if not isinstance(names, list) or not all(
            isinstance(item, str) and TYPE_NAME.fullmatch(item) for item in names
        ):
            raise PiicrfError(f"{name}: {key} must be a list of type names")
    unmarked = tuple(map(type_name, lists["unmarked"]))
    return LabelMap(name, _targets(table["labels"].items(), name), unmarked, tuple(lists["signature"]))


@cache
def ready_map(name: str) -> LabelMap:
    """One of READY_MAPS."""
    content = (resources.files("piicrf.corpora") / "maps" / f"{name}.toml").read_text(encoding="utf-8")
    return _parse_map(name, tomllib.loads(content))


def _named_map(name: str) -> LabelMap | None:
    if name == NO_MAP:
        return None
    if (ready := name.lower().removesuffix("-pii")) in READY_MAPS:
        return ready_map(ready)
    try:
        content = Path(name).expanduser().read_text(encoding="utf-8-sig")
        return _parse_map(name, json.loads(content) if content.lstrip().startswith("{") else tomllib.loads(content))
    except OSError:
        raise PiicrfError(f"map={name} is no readable file, and none of {', '.join(READY_MAPS)}, {NO_MAP}") from None
    except (ValueError, RecursionError) as error:
        raise PiicrfError(f"{name}: a map must be TOML or JSON, in UTF-8: {error}") from None


def _recognise(sample: Collection[str]) -> LabelMap | None:
    """The ready map that knows most of the labels, if it knows more than half and one is in its signature."""
    labels = {label for label in sample if _key(label) not in _MENTIONS and label != ANY_LABEL}
    # Gretel writes `name`. With a capital it is a type of the user's own, and gives no data set away.
    capitals = {label.upper() for label in labels - {"NAME", "Name"}}
    best, best_score = None, (0, 0)
    for candidate in map(ready_map, READY_MAPS):
        keys = set(map(_key, candidate.labels))
        known = sum(_key(label) in keys for label in labels)
        score = (known, len(labels & candidate.labels.keys()))
        if known * 2 > len(labels) and score > best_score and capitals & {name.upper() for name in candidate.signature}:
            best, best_score = candidate, score
    return best
