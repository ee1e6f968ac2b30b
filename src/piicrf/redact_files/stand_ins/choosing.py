"""One record's stand-ins: the same for one value, never the same for two, and never something that the record says."""

import hmac
import re
from collections.abc import Iterable
from itertools import pairwise
from random import Random

from piicrf.redact_files.parts import Edit, Field, spliced
from piicrf.redact_files.stand_ins import numbers, words
from piicrf.spans import Entity
from piicrf.text.view import readable
from piicrf.text.words import LETTERS, WORD, fold

_ATTEMPTS, _DOUBLE_NAMES_FROM = 40, 12
_NAMES = ("FIRSTNAME", "SURNAME")
_NAME_WORD = re.compile(r"[^\x00-@\[-`{-\x7f\s・]+(?:['’][^\W\d_]+)*")
_PARTICLES = frozenset(
    ("al", "bin", "da", "de", "del", "den", "der", "di", "dos", "du", "el", "la", "le", "van", "von")
)
_INSIDE_WORD = re.compile(f"(?<=[{LETTERS}])[{LETTERS}]")
_DOMAINS = ("example.com", "example.net", "example.org")  # RFC 2606
_URL = re.compile(r"(?s)([A-Za-z]+://|)(www\.|)[^/?#]*(.*)")
# A stand-in is written without escapes, in a JSON string, a cell, HTML, SQL or a file's name.
_NEVER, _ONLY_AS_IN_THE_ORIGINAL = re.compile(r'["\\\x00-\x1f]'), ",;|<>&'/"


class StandIns:
    """With a `key`, a stand-in is derived from its value. Without one, it is drawn by `seed`, and tells nothing."""

    def __init__(self, key: bytes | None, seed: str) -> None:
        self.mapping: dict[str, str] = {}  # stand-in -> value
        self._key, self._seed = key, seed
        self._chosen: dict[tuple[bool, str], str | None] = {}
        self._numbers: dict[str, int] = {}  # by a value's identity
        self._owners: dict[str, str] = {}  # a stand-in's identity -> its value's
        self._marks: set[str] = set()
        self._people: dict[str, str] = {}  # a name in lower case -> its label

    def learn(self, text: str, found: Iterable[Entity] = ()) -> None:
        """Call it with each of the record's texts first. Restoring would take their words for stand-ins."""
        self._people |= {fold(entity.text): entity.label for entity in found if entity.label in _NAMES}
        for form in {text, readable(text).text}:
            self._marks.update(_marks(form))

    def of(self, label: str, value: str) -> str | None:
        """None if no stand-in is left, or none fits the value's script."""
        if label in words.PLACES:  # the model may take a person for a town in one sentence
            label = self._people.get(fold(value), label)
        if label in _NAMES and readable(value).text == value and not re.search(r'[\d"\\\x00-\x1f]', value):
            return self._names(value, label)
        return self._choose(label, value)

    def note_joined(self, text: str, edits: list[Edit]) -> None:
        """Only whole words are restored, so a stand-in inside a word, as in `Heddas`, needs that word's entry."""
        written, shift = spliced(text, [Field((), text, edits=edits)]), 0
        places: list[tuple[int, int, int, int]] = []  # of each word, in `written` and in `text`
        for start, end, replacement in edits:
            first, last = start + shift, start + shift + len(replacement)
            shift += len(replacement) - (end - start)
            if places and places[-1][1] > first:  # in one word with the last
                first, _, start, _ = places.pop()
            while _INSIDE_WORD.match(written, first):
                first, start = first - 1, start - 1
            while _INSIDE_WORD.match(written, last):
                last, end = last + 1, end + 1
            places.append((first, last, start, end))
        alone = {replacement for _, _, replacement in edits}
        self.mapping |= {
            written[first:last]: text[start:end]
            for first, last, start, end in places
            if written[first:last] not in alone
        }

    def _make(self, label: str, value: str, dice: Random, attempt: int) -> str | None:
        if label in _NAMES:
            return words.name(value, label, dice, double=attempt >= _DOUBLE_NAMES_FROM)
        if label in words.PLACES:
            return words.place(value, label, dice)
        if label == "EMAIL":
            login = self._login(re.split(r"@|\bat\b", value)[0].strip(" ([{<"), dice)
            return login and words.in_case_of(value, f"{login}@{dice.choice(_DOMAINS)}")
        if label == "USERNAME":
            return self._login(value, dice)
        if label == "URL" and (url := _URL.fullmatch(value)):
            site = words.name("site", "SURNAME", dice, double=False)
            return f"{url[1]}{url[2]}{site}.{dice.choice(_DOMAINS)}{numbers.scrambled(url[3], dice) or ''}"
        if re.fullmatch(r"\d+\.0", value):  # as pandas writes a column of whole numbers that has a gap
            return f"{self._make(label, value[:-2], dice, attempt)}.0"
        return numbers.MAKERS.get(label, numbers.scrambled)(value, dice)

    def _login(self, value: str, dice: Random) -> str | None:
        """Its words become what they become as names. The number keeps two people's logins apart."""
        parts = [self._choose("FIRSTNAME", word) for word in _NAME_WORD.findall(value)[:2] or ["user"]]
        joint = next((mark for mark in "._-" if mark in value), "")
        return f"{joint.join(filter(None, parts))}{dice.randint(100, 9999)}" if all(parts) else None

    def _names(self, value: str, label: str) -> str | None:
        found = _NAME_WORD.findall(value)
        names = {word: self._choose(label, word) for word in found if fold(word) not in _PARTICLES or word == found[-1]}
        if not names or not all(names.values()):
            return None
        return _NAME_WORD.sub(lambda word: names.get(word[0]) or word[0], value)

    def _choose(self, label: str, value: str) -> str | None:
        """A value keeps its stand-in under another label, except that a name's is always a name."""
        if (entry := (label in _NAMES, value)) not in self._chosen:
            identity, plain = _identity(value), readable(value).text
            made = (self._make(label, plain, self._dice(identity, attempt), attempt) for attempt in range(_ATTEMPTS))
            fitting = (_safe(each, value) for each in made)
            self._chosen[entry] = stand_in = next((each for each in fitting if self._is_free(each, identity)), None)
            if stand_in:
                self.mapping[stand_in], self._owners[_identity(stand_in)] = value, identity
        return self._chosen[entry]

    def _dice(self, identity: str, attempt: int) -> Random:
        if self._key:
            return Random(hmac.digest(self._key, f"stand-in:{attempt}:{identity}".encode(), "sha256"))
        return Random(f"{self._seed}:{attempt}:{self._numbers.setdefault(identity, len(self._numbers))}")

    def _is_free(self, stand_in: str, identity: str) -> bool:
        return (
            stand_in not in self.mapping
            and _identity(stand_in) != identity
            and self._owners.get(_identity(stand_in), identity) == identity
            and not self._marks.issuperset(_marks(stand_in))
        )


def _identity(value: str) -> str:
    """The same in any letter case, and however a number is grouped."""
    return "".join(filter(str.isalnum, fold(readable(value).text)))


def _marks(text: str) -> Iterable[str]:
    """A text holds a stand-in only if it has all its words, and all its pairs of numbers."""
    found = WORD.findall(fold(text))
    return found + [f"{first} {second}" for first, second in pairwise(found) if (first + second).isdecimal()]


def _safe(stand_in: str | None, value: str) -> str:
    banned = dict.fromkeys(ord(mark) for mark in _ONLY_AS_IN_THE_ORIGINAL if mark not in value)
    return _NEVER.sub("", " ".join((stand_in or "").translate(banned).split()))
