"""A text under construction is a list of segments, so that edits never have to move offsets."""

from collections.abc import Iterable
from typing import NamedTuple

from piicrf.spans import Example, Mention, Span
from piicrf.synth.scripts import continues_word


class Segment(NamedTuple):
    """`label` is empty for harmless text. `person` is non-zero on a name or pronoun, and the same for one person."""

    text: str
    label: str = ""
    person: int = 0


Segments = list[Segment]

_WITHIN_NAME = ("", " ", ". ", ".", "·", "・", "\u3000")


def concat(*parts: str | Segments) -> Segments:
    """Strings become harmless segments."""
    segments: Segments = []
    for part in parts:
        segments += [Segment(part)] if isinstance(part, str) else part
    return segments


def join(separator: str, parts: Iterable[str | Segments]) -> Segments:
    return concat(*(item for part in parts for item in (separator, part)))[1:]


def plain(segments: Segments) -> str:
    return "".join(segment.text for segment in segments)


def assemble(segments: Segments) -> Example | None:
    """The finished example, or None if it is blank or two values share a word."""
    text = plain(segments)
    spans: list[Span] = []
    mentions: dict[int, list[Mention]] = {}
    previous = Segment("")
    offset = 0
    for segment in segments:
        start, offset = offset, offset + len(segment.text)
        if not (segment.label or segment.person):
            continue
        start, end = _whole_words(text, start, offset)
        if segment.label:
            if spans and spans[-1].end > start:
                return None
            spans.append(Span(start, end, segment.label))
        if segment.person:
            cluster = mentions.setdefault(segment.person, [])
            continues_name = previous.person == segment.person and previous.label and segment.label
            if continues_name and text[cluster[-1][1] : start] in _WITHIN_NAME:
                start = cluster.pop()[0]
            cluster.append((start, end))
        previous = segment
    if not text.strip():
        return None
    clusters = tuple(tuple(cluster) for cluster in mentions.values() if len(cluster) > 1)
    return Example(text, tuple(spans), clusters)


def _whole_words(text: str, start: int, end: int) -> Mention:
    """A detector masks whole words, so `{AGE}yo` and the genitive `{FIRSTNAME}s` are labelled whole."""
    while 0 < start < len(text) and continues_word(text[start - 1]) and continues_word(text[start]):
        start -= 1
    while end < len(text) and continues_word(text[end - 1]) and continues_word(text[end]):
        end += 1
    return start, end
