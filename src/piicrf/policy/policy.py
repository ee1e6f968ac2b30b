"""What counts as personal data: a built-in policy, with the users' own files on top."""

import os
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, replace

from piicrf.errors import PiicrfError
from piicrf.policy.builtin import builtin
from piicrf.policy.column_names import ColumnRule, KeyPath, column_labels
from piicrf.policy.file import BROAD as BROAD
from piicrf.policy.file import PERSONAL as PERSONAL
from piicrf.policy.file import PolicyFile, read_policy_file
from piicrf.policy.rules import Rule, lowered
from piicrf.spans import Entity


@dataclass(frozen=True, repr=False)
class Policy:
    """What a detector masks. Load a file once, and pass it to any number of calls:

        policy = Policy.load("policy.toml")
        detector.detect("Badge EMP-123456", policy=policy)

    `name` is a built-in policy's name, or the file's path. The other attributes are not public.
    """

    name: str = BROAD
    _base: str = BROAD
    _files: tuple[PolicyFile, ...] = ()

    @staticmethod
    def load(policy: "str | os.PathLike[str] | Policy") -> "Policy":
        """The built-in policy "broad" or "personal", or else the TOML file at that path."""
        if isinstance(policy, Policy):
            return policy
        if policy in (BROAD, PERSONAL):
            return Policy(str(policy), str(policy))
        file = read_policy_file(policy)
        return Policy(file.path, file.base, (file,))

    def __repr__(self) -> str:
        return f"Policy.load({self.name!r})"


def layered(standing: Policy, call: Policy) -> Policy:
    """A call's policy chooses the base. The files of the detector's standing policy stay in force beside its own."""
    if not standing._files:
        return call
    added = tuple(file for file in call._files if file not in standing._files)
    return replace(call if added else standing, _base=call._base, _files=standing._files + added)


def files_of(policy: Policy) -> tuple[PolicyFile, ...]:
    return policy._files


def is_personal(policy: Policy) -> bool:
    return policy._base == PERSONAL


def leaves_out(policy: Policy, label: str) -> bool:
    return any(label in file.left_out for file in policy._files)


def has_columns(policy: Policy) -> bool:
    return any(file.columns for file in policy._files)


def column_rule(policy: Policy, path: KeyPath) -> ColumnRule | None:
    """What the user's files say of a column. What is allowed wins."""
    rules = (rule for file in policy._files for rule in file.columns if rule.covers(path))
    return min(rules, key=lambda rule: bool(rule.label), default=None)


def known_types(policy: Policy, model_types: Collection[str]) -> list[str]:
    """The labels that a finding can have under the policy. It may leave out only what someone could find."""
    own = [label for file in policy._files for label in file.labels]
    known = list(dict.fromkeys([*model_types, *builtin().labels, *column_labels(), *own]))
    for file in policy._files:
        for label, line in file.left_out.items():
            if label not in known:
                raise PiicrfError(f"{file.path}, line {line}: neither the model nor a rule has the type {label}")
    return known


def find_own(policy: Policy, text: str) -> list[Entity]:
    """What the user's patterns and values find."""
    found = []
    for file in policy._files:
        found += _findings(file.rules, text, text)
        found += [_finding(text, start, end, *rule) for start, end, rule in file.denied.find(text)]
    return found


def find_builtin(text: str) -> list[Entity]:
    """What the built-in rules find, which is the same under every policy."""
    return _findings(builtin().rules, text, lowered(text))


def find_allowed(policy: Policy, text: str) -> Iterator[tuple[int, int]]:
    for file in policy._files:
        yield from ((start, end) for start, end, _ in file.allowed.find(text))
        for rule in file.allow_rules:
            yield from rule.find(text, text)


def _findings(rules: Iterable[Rule], text: str, lower: str) -> list[Entity]:
    return [_finding(text, *place, rule.label, rule.name) for rule in rules for place in rule.find(text, lower)]


def _finding(text: str, start: int, end: int, label: str, rule: str) -> Entity:
    return Entity(start, end, label, text[start:end], 1.0, "rule", rule)
