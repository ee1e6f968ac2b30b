"""The personal policy: which mentions point to a private person. Its cues are in data/personal.toml."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from piicrf.policy.builtin import builtin, matches
from piicrf.policy.rules import after, before, lowered
from piicrf.spans import Entity
from piicrf.text.ranges import Ranges
from piicrf.text.words import WORD, fold

NEAR = 200  # characters: about one record or signature
_CUE_WORDS = 4  # how far before a mention its cue may be
_OWN_WORDS, _NAME_CUE_WORDS = 7, 2
_ADDRESS_GAP, _ADDRESS_GAP_WORDS = 60, 4

_NAMES = ("FIRSTNAME", "SURNAME")
_ADDRESS = ("BUILDINGNUM", "STREET", "CITY", "STATE", "ZIP", "COUNTRY")
# What identifies nobody on its own, with the name of its cues.
_INDIRECT = {
    **dict.fromkeys(("CITY", "STATE", "COUNTRY", "ZIP"), "place"),
    **{"COMPANYNAME": "firm", "URL": "page", "AGE": "age"},
}
# Always masked, but no sign that a person is being described.
_IMPERSONAL = ("PASSWORD", "SECURITYTOKEN", "IPADDRESS", "MACADDRESS")


def private_mentions(text: str, mentions: Sequence[Entity], ruled: Sequence[Entity]) -> list[Entity]:
    """The sorted mentions without those that are harmless or public. `ruled` is what the built-in rules found."""
    mentions = [mention for mention in mentions if not _is_harmless(text, mention)]
    identifiers = [
        span
        for span in (*mentions, *ruled)
        if span.label not in (*_NAMES, *_INDIRECT, *_IMPERSONAL) or (span.source == "rule" and span.label in _NAMES)
    ]
    names = _private_names(text, mentions, _ranges(identifiers))
    people, addresses = _ranges([*identifiers, *names]), _ranges(_addresses(text, mentions))
    name_words = {fold(name.text) for name in names if len(name.text) > 2}
    private = {
        fold(mention.text)
        for mention in mentions
        if mention.label in _INDIRECT
        and (addresses.cover(mention.start, mention.end) or _belongs_to_person(text, mention, people, name_words))
    }
    private_names = set(names)
    return [
        mention
        for mention in mentions
        if (mention.label not in _NAMES or mention in private_names)
        and (mention.label not in _INDIRECT or fold(mention.text) in private)
    ]


def _is_harmless(text: str, mention: Entity) -> bool:
    def find(window: str) -> Iterator[tuple[int, int]]:
        lower = lowered(window)
        for labels, rule in builtin().harmless:
            if labels == ["*"] or mention.label in labels:
                yield from rule.find(window, lower)

    return _lies_within(text, mention.start, mention.end, find)


def _lies_within(text: str, start: int, end: int, find: Callable[[str], Iterable[Sequence[Any]]]) -> bool:
    """Whether a stretch lies within something that `find` gives. It sees the surroundings, far less than the text."""
    lead = len(before(text, start))
    found = find(text[start - lead : end] + after(text, end))
    return any(first <= lead and lead + end - start <= last for first, last, *_ in found)


def _private_names(text: str, mentions: Sequence[Entity], identifiers: Ranges) -> list[Entity]:
    """Every name but an assistant's and a famous person's. The parts of one name are judged together."""
    names = _groups(text, mentions, _NAMES, lambda gap: len(gap) <= 3 and not gap.strip(" .-"))
    personas = {fold(name[0].text) for name in names if len(name) == 1 and _is_persona(text, name[0])}
    names = [name for name in names if any(fold(part.text) not in personas for part in name)]
    # A famous name with a private person's details or introduction is a namesake's.
    plain = {name[0].start for name in names if not _is_described(text, name, identifiers)}
    famous = {name[0].start: name for name in names if name[0].start in plain and _is_famous(text, name)}
    surnames = {fold(name[-1].text) for name in famous.values()}
    return [
        part
        for name in names
        if name[0].start not in famous
        and not (name[0].start in plain and len(name) == 1 and fold(name[0].text) in surnames)
        for part in name
    ]


def _is_described(text: str, name: Sequence[Entity], identifiers: Ranges) -> bool:
    start, end = name[0].start, name[-1].end
    return bool(identifiers.gaps(start, end, NEAR)) or _has_cue("name", _words_before(text, start)[-_NAME_CUE_WORDS:])


def _is_famous(text: str, name: Sequence[Entity]) -> bool:
    return _lies_within(text, name[0].start, name[-1].end, builtin().famous.find)


def _is_persona(text: str, name: Entity) -> bool:
    return matches("persona_before", before(text, name.start)) and matches("persona_after", after(text, name.end))


def _addresses(text: str, mentions: Sequence[Entity]) -> list[Entity]:
    def joins(gap: str) -> bool:
        return len(gap) <= _ADDRESS_GAP and len(WORD.findall(gap)) <= _ADDRESS_GAP_WORDS

    return [
        part
        for parts in _groups(text, mentions, _ADDRESS, joins)
        if len(labels := {part.label for part in parts}) > 1 and labels & {"BUILDINGNUM", "STREET", "ZIP"}
        for part in parts
    ]


def _belongs_to_person(text: str, mention: Entity, people: Ranges, name_words: set[str]) -> bool:
    kind, gaps = _INDIRECT[mention.label], people.gaps(mention.start, mention.end, NEAR)
    if kind == "age":
        return bool(gaps)
    if kind == "page" and (
        matches("profile_url", mention.text) or not name_words.isdisjoint(WORD.findall(fold(mention.text)))
    ):
        return True
    if kind == "page" and matches("public_url", mention.text):
        return False
    lead, words = before(text, mention.start), _words_before(text, mention.start)
    cued = _has_cue(kind, words[-_CUE_WORDS:])
    if cued and (gaps or mention.label == "ZIP" or _has_cue("own", words[-_OWN_WORDS:])):
        return True
    if gaps and _has_cue(f"{kind}_field", words[-2:]) and matches("field", lead):
        return True
    return any("\n" not in text[start:end] and not matches("sentence_end", text[start:end]) for start, end in gaps)


def _groups(
    text: str, mentions: Sequence[Entity], labels: Sequence[str], joins: Callable[[str], bool]
) -> list[list[Entity]]:
    groups: list[list[Entity]] = []
    for mention in mentions:
        if mention.label in labels:
            if not groups or not joins(text[groups[-1][-1].end : mention.start]):
                groups.append([])
            groups[-1].append(mention)
    return groups


def _words_before(text: str, start: int) -> list[str]:
    return WORD.findall(fold(before(text, start)))


def _has_cue(kind: str, words: Sequence[str]) -> bool:
    pairs = map(" ".join, zip(words, words[1:], strict=False))
    return not builtin().cues[kind].isdisjoint([*words, *pairs])


def _ranges(spans: Iterable[Entity]) -> Ranges:
    return Ranges((span.start, span.end) for span in spans)
