"""The built-in rules and word lists, read from the files in data/. common.toml there describes them."""

import re
import tomllib
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from importlib.resources import files
from typing import Any

from piicrf.policy.checks import iban_length, luhn_length, random_length
from piicrf.policy.rules import Pattern, Rule, compile_pattern
from piicrf.text.words import Values

Entry = dict[str, Any]

_PATTERN_FIELDS = ("pattern", "require", "unless", "unless_before", "unless_after")


@dataclass(frozen=True)
class Builtin:
    rules: list[Rule]
    labels: list[str]  # of the rules, each once
    harmless: list[tuple[list[str], Rule]]  # with the labels of the spans that each clears
    patterns: dict[str, Pattern]
    cues: dict[str, frozenset[str]]
    famous: Values[None]


def read_text(name: str) -> str:
    return (files("piicrf.policy") / "data" / name).read_text("utf-8")


def read_data() -> dict[str, Any]:
    """All the files as one: their lists joined and their tables merged. Each vendor's row becomes a rule."""
    data = tomllib.loads(read_text("common.toml"))
    for name in data["files"]:
        for key, content in tomllib.loads(read_text(f"{name}.toml")).items():
            data[key] = data.get(key, []) + content if isinstance(content, list) else data.get(key, {}) | content
    data["rule"] = [_vendor_rule(data["template"] | row) for row in data["vendor"]] + data["rule"]
    return data


def _vendor_rule(row: Entry) -> Entry:
    prefixes = f"(?:{'|'.join(map(re.escape, row['prefixes'].split()))})"
    filled = {
        field: row[field].replace("<<prefixes>>", prefixes).replace("<<rest>>", row["rest"])
        for field in ("pattern", "unless")
    }
    return row | filled | {"needs": row["prefixes"].lower()}


@cache
def builtin() -> Builtin:
    data = read_data()

    def expand(text: str, joint: str = "") -> str:
        """Unwrap a string, and fill in its fragments."""
        unwrapped = re.sub(r"\r?\n *", joint, text)
        return re.sub("<<([a-z0-9_]+)>>", lambda name: expand(data["fragments"][name[1]], joint), unwrapped)

    iban_lengths = {country[:2]: int(country[2:]) for country in data["fragments"]["iban_lengths"].split()}
    checks: dict[str, Callable[[str], int]] = {
        "luhn": luhn_length,
        "iban": partial(iban_length, iban_lengths),
        "random": partial(random_length, frozenset(data["fragments"]["common_pairs"].split())),
    }

    def rule(entry: Entry) -> Rule:
        patterns = {field: compile_pattern(expand(entry[field])) for field in _PATTERN_FIELDS if field in entry}
        return Rule(
            entry["name"],
            entry.get("label", ""),
            groups=tuple(range(1, patterns["pattern"].groups + 1)),
            needs=() if "run" in entry else tuple(expand(entry.get("needs", ""), " ").split()),
            multiline=entry.get("multiline", False),
            unless_path=entry.get("unless_path", False),
            check=checks[entry["check"]] if "check" in entry else None,
            **patterns,
        )

    return Builtin(
        [rule(entry) for entry in data["rule"]],
        list(dict.fromkeys(entry["label"] for entry in data["rule"])),
        [(expand(entry["labels"], " ").split(), rule(entry)) for entry in data["harmless"]],
        {name: compile_pattern(expand(pattern)) for name, pattern in data["patterns"].items()},
        {name: frozenset(cue.strip() for cue in cues.split(",")) for name, cues in data["cues"].items()},
        _famous(data["famous"]),
    )


def _famous(groups: dict[str, str]) -> Values[None]:
    famous: Values[None] = Values(ignore_case=True)
    for name in ",".join(groups.values()).split(","):
        famous.add(" ".join(name.split()), None)
    return famous


def matches(name: str, text: str) -> bool:
    """Whether the text holds a match of one of the files' [patterns]."""
    return bool(builtin().patterns[name].search(text))
