"""The personal policy's judgement: which mentions point to a private person. Its cues are in personal.toml."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cache

from piicrf.policy.rules import Pattern, Rule, after, before, compile_pattern, lowered, read_data
from piicrf.spans import Entity
from piicrf.text.ranges import Ranges
from piicrf.text.words import WORD, fold

NEAR = 200  # characters: about one record or signature
_CUE_WORDS = 4  # how far before a mention its cue may be
_OWN_WORDS = 7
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


@dataclass(frozen=True)
class _Context:
    patterns: dict[str, Pattern]
    cues: dict[str, frozenset[str]]
    harmless: list[tuple[list[str], Rule]]


@cache
def _context() -> _Context:
    data = read_data("personal.toml")
    return _Context(
        {name: compile_pattern(value) for name, value in data["patterns"].items()},
        {name: frozenset(cue.strip() for cue in cues.split(",")) for name, cues in data["cues"].items()},
        [(entry["labels"].split(), Rule.from_data(entry)) for entry in data["harmless"]],
    )


def private_mentions(text: str, mentions: Sequence[Entity], ruled: Sequence[Entity]) -> list[Entity]:
    """The sorted mentions without those that are harmless or public. `ruled` is what the built-in rules found."""
    mentions = _without_harmless(text, mentions)
    identifiers = [
        span
        for span in (*mentions, *ruled)
        if span.label not in (*_NAMES, *_INDIRECT, *_IMPERSONAL) or (span.source == "rule" and span.label in _NAMES)
    ]
    names = _private_names(text, mentions)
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


def _without_harmless(text: str, mentions: Sequence[Entity]) -> Sequence[Entity]:
    for labels, rule in _context().harmless:
        # Only the mention's surroundings are searched, which is far less than the text.
        mentions = [
            mention
            for mention in mentions
            if not ((labels == ["*"] or mention.label in labels) and _is_within(rule, text, mention))
        ]
    return mentions


def _is_within(rule: Rule, text: str, mention: Entity) -> bool:
    lead = before(text, mention.start)
    window = lead + mention.text + after(text, mention.end)
    found = rule.find(window, lowered(window))
    return any(start <= len(lead) and len(lead) + len(mention.text) <= end for start, end in found)


def _private_names(text: str, mentions: Sequence[Entity]) -> list[Entity]:
    names = _groups(text, mentions, _NAMES, lambda gap: len(gap) <= 3 and not gap.strip(" .-"))
    personas = {fold(name[0].text) for name in names if len(name) == 1 and _is_persona(text, name[0])}
    return [part for name in names if any(fold(part.text) not in personas for part in name) for part in name]


def _is_persona(text: str, name: Entity) -> bool:
    return _matches("persona_before", before(text, name.start)) and _matches("persona_after", after(text, name.end))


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
        _matches("profile_url", mention.text) or not name_words.isdisjoint(WORD.findall(fold(mention.text)))
    ):
        return True
    if kind == "page" and _matches("public_url", mention.text):
        return False
    lead, words = before(text, mention.start), _words_before(text, mention.start)
    cued = _has_cue(kind, words[-_CUE_WORDS:])
    if cued and (gaps or mention.label == "ZIP" or _has_cue("own", words[-_OWN_WORDS:])):
        return True
    if gaps and _has_cue(f"{kind}_field", words[-2:]) and _matches("field", lead):
        return True
    return any("\n" not in text[start:end] and not _matches("sentence_end", text[start:end]) for start, end in gaps)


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
    return not _context().cues[kind].isdisjoint([*words, *pairs])


def _matches(name: str, text: str) -> bool:
    return bool(_context().patterns[name].search(text))


def _ranges(spans: Iterable[Entity]) -> Ranges:
    return Ranges((span.start, span.end) for span in spans)
