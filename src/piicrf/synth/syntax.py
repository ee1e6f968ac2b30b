"""The pattern syntax: literal text, slots and alternatives."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

NAME_SLOTS = frozenset({"FIRSTNAME", "SURNAME", "FULLNAME", "PERSON"})
PLACE_SLOTS = frozenset({"CITY", "STATE", "COUNTRY"})
# The slots that may take the marker `~`, which prefers famous people, places, firms and pages.
PUBLIC_SLOTS = NAME_SLOTS | PLACE_SLOTS | {"COMPANYNAME", "URL", "USERNAME"}


@dataclass(frozen=True, slots=True)
class Slot:
    name: str
    number: int = 1
    public: bool = False


@dataclass(frozen=True, slots=True)
class Choice:
    options: tuple["Pattern", ...]


Pattern = tuple[str | Slot | Choice, ...]

_SLOT = r"\{~?[A-Za-z_]+(?::\d+)?\}"
_TOKEN = re.compile(
    r"\{(?P<literal>\{[A-Za-z_]+\})\}"
    r"|\{(?P<public>~)?(?P<slot>[A-Za-z_]+)(?::(?P<number>\d+))?\}"
    rf'|\{{(?P<choice>(?:[^{{}}"|]|{_SLOT})*\|(?:[^{{}}"]|{_SLOT})*)\}}'
    r"|\\(?P<escape>[nt\\])"
)
_ESCAPES = {"n": "\n", "t": "\t", "\\": "\\"}
_MOST_PEOPLE = 4


@cache  # both splits, and every stream, read the same lines
def parse(line: str) -> Pattern:
    """Raises ValueError with the cause and the fix."""
    parts: list[str | Slot | Choice] = []
    literal = ""
    position = 0
    for token in _TOKEN.finditer(line):
        literal += line[position : token.start()]
        position = token.end()
        if token["literal"] or token["escape"]:
            literal += token["literal"] or _ESCAPES[token["escape"]]
            continue
        parts.append(literal)
        literal = ""
        if token["choice"]:
            parts.append(Choice(tuple(parse(option) for option in token["choice"].split("|"))))
        elif token["number"] in (None, *(str(number) for number in range(1, _MOST_PEOPLE + 1))):
            parts.append(Slot(token["slot"], int(token["number"] or 1), bool(token["public"])))
        else:
            raise ValueError(f"the number of slot {{{token['slot']}}} must be from 1 to {_MOST_PEOPLE}")
    parts.append(literal + line[position:])
    return tuple(part for part in parts if part)


def slots_in(pattern: Pattern) -> Iterator[Slot]:
    for part in pattern:
        if isinstance(part, Slot):
            yield part
        elif isinstance(part, Choice):
            for option in part.options:
                yield from slots_in(option)
