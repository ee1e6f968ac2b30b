"""What counts as personal data: a built-in policy, or a user's own file."""

import os
import re
import tomllib
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import re2

from piicrf.errors import PiicrfError
from piicrf.policy.rules import Rule, builtin_rules, compile_pattern, lowered
from piicrf.spans import Entity
from piicrf.tags import TYPE_NAME
from piicrf.text.view import readable
from piicrf.text.words import MAX_VALUE_LENGTH, Values

BROAD, PERSONAL = "broad", "personal"


@dataclass(frozen=True, eq=False, repr=False)
class Policy:
    """What a detector masks. Load a file once, and pass it to any number of calls:

        policy = Policy.load("policy.toml")
        detector.detect("Badge EMP-123456", policy=policy)

    `name` is a built-in policy's name, or the file's path. The other attributes are not public.
    """

    name: str = BROAD
    _personal: bool = False
    _rules: list[Rule] = field(default_factory=list)
    _denied: Values[str] = field(default_factory=lambda: Values(ignore_case=True))
    _labels: list[str] = field(default_factory=list)
    _allowed: Values[None] = field(default_factory=Values)
    _allow_rules: list[Rule] = field(default_factory=list)
    _left_out: dict[str, int] = field(default_factory=dict)  # type -> the line that names it

    @staticmethod
    def load(policy: "str | os.PathLike[str] | Policy") -> "Policy":
        """The built-in policy "broad" or "personal", or else the TOML file at that path."""
        if isinstance(policy, Policy):
            return policy
        if policy in (BROAD, PERSONAL):
            return Policy(str(policy), policy == PERSONAL)
        try:
            source = Path(policy).read_text("utf-8-sig")
        except OSError as error:
            raise PiicrfError(
                f"cannot read the policy {policy}: {error.strerror}; name {BROAD}, {PERSONAL} or a TOML file"
            ) from None
        except UnicodeDecodeError:
            raise PiicrfError(f"the policy {policy} is not UTF-8; save it as UTF-8") from None
        return _File(str(policy), source).policy()

    def __repr__(self) -> str:
        return f"Policy.load({self.name!r})"


def is_personal(policy: Policy) -> bool:
    return policy._personal


def leaves_out(policy: Policy, label: str) -> bool:
    return label in policy._left_out


def known_types(policy: Policy, model_types: Collection[str]) -> list[str]:
    """The labels that a model can give under the policy. It may leave out only what someone could find."""
    builtin = [rule.label for rule in builtin_rules()]
    for label, line in policy._left_out.items():
        if label not in (*model_types, *builtin, *policy._labels):
            raise PiicrfError(f"{policy.name}, line {line}: neither the model nor a rule has the type {label}")
    return list(dict.fromkeys([*model_types, *(builtin if policy._personal else []), *policy._labels]))


def find_own(policy: Policy, text: str) -> list[Entity]:
    """What the user's patterns and values find."""
    found = [(start, end, rule.label) for rule in policy._rules for start, end in rule.find(text, text)]
    return [_entity(text, *place) for place in (*found, *policy._denied.find(text))]


def find_builtin(policy: Policy, text: str, model_types: Collection[str]) -> list[Entity]:
    rules, lower = [rule for rule in builtin_rules() if policy._personal or rule.label in model_types], lowered(text)
    return [_entity(text, start, end, rule.label) for rule in rules for start, end in rule.find(text, lower)]


def find_allowed(policy: Policy, text: str) -> Iterator[tuple[int, int]]:
    yield from ((start, end) for start, end, _ in policy._allowed.find(text))
    for rule in policy._allow_rules:
        yield from rule.find(text, text)


def _entity(text: str, start: int, end: int, label: str) -> Entity:
    return Entity(start, end, label, text[start:end], 1.0, "rule")


class _File:
    """Checks a policy file. Its messages never quote a value or a pattern, which may be secret."""

    def __init__(self, name: str, source: str) -> None:
        self._name, self._source = name, source
        self._lines = [line.strip().replace(" ", "") for line in source.split("\n")]

    def policy(self) -> Policy:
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
        policy = Policy(self._name, table.get("base") == PERSONAL)
        rules, line = table.get("rule", []), 0
        if not isinstance(rules, list) or not all(isinstance(rule, dict) for rule in rules):
            raise self._error(self._line("rule"), "write each rule under a [[rule]] of its own")
        for rule in rules:
            line = self._line("rule", line)
            self._add_rule(policy, rule, line)
        self._add_allowed(policy, table.get("allow", {}), self._line("allow"))
        return policy

    def _add_rule(self, policy: Policy, rule: dict[str, Any], line: int) -> None:
        self._check_keys(rule, line, "label", "pattern", "values")
        label = rule.get("label")
        if not isinstance(label, str) or not TYPE_NAME.fullmatch(label):
            place = self._line("label", line) if "label" in rule else line
            raise self._error(place, 'a rule needs a label of letters, digits and underscores, such as "EMPLOYEEID"')
        if "pattern" not in rule and not rule.get("values"):
            raise self._error(line, "a rule needs a pattern or values")
        policy._labels.append(label)
        if "pattern" in rule:
            policy._rules.append(self._rule(label, rule["pattern"], self._line("pattern", line)))
        for value in self._values(rule, "values", line):
            policy._denied.add(readable(value).text, label)

    def _add_allowed(self, policy: Policy, allow: Any, line: int) -> None:
        if not isinstance(allow, dict):
            raise self._error(line, "write what is allowed under one [allow]")
        self._check_keys(allow, line, "patterns", "types", "values")
        for value in self._values(allow, "values", line):
            policy._allowed.add(readable(value).text, None)
        for pattern in self._strings(allow, "patterns", line):
            policy._allow_rules.append(self._rule("", pattern, self._line("patterns", line)))
        policy._left_out.update(dict.fromkeys(self._strings(allow, "types", line), self._line("types", line)))

    def _rule(self, label: str, pattern: Any, line: int) -> Rule:
        if not isinstance(pattern, str):
            raise self._error(line, "a pattern must be one string")
        try:
            compiled = compile_pattern(pattern)
        except re2.error as error:
            cause = error.args[0].decode(errors="replace").partition(":")[0]
            raise self._error(line, f"bad pattern ({cause}); RE2 has no lookaround and no backreferences") from None
        if compiled.search(""):
            raise self._error(line, "a pattern matches the empty text; make it need at least one character")
        return Rule(label, compiled, (compiled.groupindex["value"],) if "value" in compiled.groupindex else ())

    def _values(self, table: dict[str, Any], key: str, line: int) -> list[str]:
        values = [value.strip(" \t\r\n") for value in self._strings(table, key, line)]
        if not all(0 < len(value) <= MAX_VALUE_LENGTH for value in values):
            raise self._error(self._line(key, line), f"each value must have 1 to {MAX_VALUE_LENGTH} characters")
        return values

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
