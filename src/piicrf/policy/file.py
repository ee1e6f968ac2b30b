"""A user's policy file. docs/policies.md describes it."""

import os
import re
import tomllib
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import re2

from piicrf.errors import PiicrfError
from piicrf.policy.column_names import ColumnRule
from piicrf.policy.rules import Rule, compile_pattern
from piicrf.tags import TYPE_NAME
from piicrf.text.view import readable
from piicrf.text.words import MAX_VALUE_LENGTH, Values

BROAD, PERSONAL = "broad", "personal"


@dataclass(frozen=True, eq=False, repr=False)
class PolicyFile:
    """What a file adds to its base, and what it allows."""

    path: str
    base: str
    labels: list[str] = field(default_factory=list)
    rules: list[Rule] = field(default_factory=list)
    denied: Values[tuple[str, str]] = field(default_factory=lambda: Values(ignore_case=True))  # label, rule's name
    allowed: Values[None] = field(default_factory=Values)
    allow_rules: list[Rule] = field(default_factory=list)
    columns: list[ColumnRule] = field(default_factory=list)
    left_out: dict[str, int] = field(default_factory=dict)  # type -> the line that names it


def read_policy_file(path: str | os.PathLike[str]) -> PolicyFile:
    try:
        source = Path(path).read_text("utf-8-sig")
    except OSError as error:
        raise PiicrfError(
            f"cannot read the policy {path}: {error.strerror}; name {BROAD}, {PERSONAL} or a TOML file"
        ) from None
    except UnicodeDecodeError:
        raise PiicrfError(f"the policy {path} is not UTF-8; save it as UTF-8") from None
    return _Reader(str(path), source).read()


class _Reader:
    """Checks a policy file. Its messages never quote a value or a pattern, which may be secret."""

    def __init__(self, name: str, source: str) -> None:
        self._name, self._source = name, source
        self._lines = [line.strip().replace(" ", "") for line in source.split("\n")]

    def read(self) -> PolicyFile:
        try:
            table = tomllib.loads(self._source)
        except tomllib.TOMLDecodeError as error:
            place = re.search(r"at line (\d+)", str(error))
            raise self._error(
                int(place[1]) if place else len(self._source.rstrip().split("\n")),
                "this is not valid TOML; write a pattern in single quotes, and give each key once",
            ) from None
        self._check_keys(table, 0, "allow", "base", "rule")
        if table.get("base", BROAD) not in (BROAD, PERSONAL):
            raise self._error(self._line("base"), f'base must be "{BROAD}" or "{PERSONAL}"')
        file = PolicyFile(self._name, table.get("base", BROAD))
        rules, line = table.get("rule", []), 0
        if not isinstance(rules, list) or not all(isinstance(rule, dict) for rule in rules):
            raise self._error(self._line("rule"), "write each rule under a [[rule]] of its own")
        for rule in rules:
            line = self._line("rule", line)
            self._add_rule(file, rule, line)
        self._add_allowed(file, table.get("allow", {}), self._line("allow"))
        return file

    def _add_rule(self, file: PolicyFile, rule: dict[str, Any], line: int) -> None:
        self._check_keys(rule, line, "columns", "label", "pattern", "values")
        label = rule.get("label")
        if not isinstance(label, str) or not TYPE_NAME.fullmatch(label):
            place = self._line("label", line) if "label" in rule else line
            raise self._error(place, 'a rule needs a label of letters, digits and underscores, such as "EMPLOYEEID"')
        if "pattern" not in rule and not rule.get("values") and not rule.get("columns"):
            raise self._error(line, "a rule needs a pattern, values or columns")
        file.labels.append(label)
        name = f"policy:{line}"
        if "pattern" in rule:
            file.rules.append(self._rule(name, label, rule["pattern"], self._line("pattern", line)))
        for value in self._values(rule, "values", line):
            file.denied.add(readable(value).text, (label, name))
        file.columns.extend(column._replace(label=label, name=name) for column in self._columns(rule, line))

    def _add_allowed(self, file: PolicyFile, allow: Any, line: int) -> None:
        if not isinstance(allow, dict):
            raise self._error(line, "write what is allowed under one [allow]")
        self._check_keys(allow, line, "columns", "patterns", "types", "values")
        for value in self._values(allow, "values", line):
            file.allowed.add(readable(value).text, None)
        for pattern in self._strings(allow, "patterns", line):
            file.allow_rules.append(self._rule("", "", pattern, self._line("patterns", line)))
        file.columns.extend(self._columns(allow, line))
        file.left_out.update(dict.fromkeys(self._strings(allow, "types", line), self._line("types", line)))

    def _rule(self, name: str, label: str, pattern: Any, line: int) -> Rule:
        if not isinstance(pattern, str):
            raise self._error(line, "a pattern must be one string")
        try:
            compiled = compile_pattern(pattern)
        except re2.error as error:
            cause = error.args[0].decode(errors="replace").partition(":")[0]
            raise self._error(line, f"bad pattern ({cause}); RE2 has no lookaround and no backreferences") from None
        if compiled.search(""):
            raise self._error(line, "a pattern matches the empty text; make it need at least one character")
        return Rule(name, label, compiled, (compiled.groupindex.get("value", 0),))

    def _values(self, table: dict[str, Any], key: str, line: int) -> list[str]:
        values = [value.strip(" \t\r\n") for value in self._strings(table, key, line)]
        if not all(0 < len(value) <= MAX_VALUE_LENGTH for value in values):
            raise self._error(self._line(key, line), f"each value must have 1 to {MAX_VALUE_LENGTH} characters")
        return values

    def _columns(self, table: dict[str, Any], line: int) -> list[ColumnRule]:
        readings = [ColumnRule.readings(written) for written in self._strings(table, "columns", line)]
        if not all(readings):
            advice = 'give a column as its name, or as keys with dots between them and no index, such as "orders.note"'
            raise self._error(self._line("columns", line), advice)
        return [column for columns in readings for column in columns]

    def _strings(self, table: dict[str, Any], key: str, line: int) -> list[str]:
        strings = table.get(key, [])
        if not isinstance(strings, list) or not all(isinstance(item, str) for item in strings):
            raise self._error(self._line(key, line), f'{key} must be a list of strings, such as ["a", "b"]')
        return strings

    def _check_keys(self, table: dict[str, Any], line: int, *known: str) -> None:
        for key in sorted(table.keys() - known):
            raise self._error(self._line(key, line), f"unknown key; here the keys are {', '.join(known)}")

    def _line(self, key: str, after: int = 0) -> int:
        """The first line after `after` that starts with a key or its table. TOML readers keep no positions."""
        starts = (f"{key}=", f"{key}.", f'"{key}"=', f"[{key}]", f"[[{key}]]")
        later = (index + 1 for index in range(after, len(self._lines)) if self._lines[index].startswith(starts))
        return next(later, max(after, 1))

    def _error(self, line: int, message: str) -> PiicrfError:
        return PiicrfError(f"{self._name}, line {line}: {message}")
