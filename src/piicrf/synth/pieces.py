"""A text under construction is a list of pieces, so that edits never have to move offsets."""

from collections.abc import Iterable
from typing import NamedTuple

from piicrf.spans import Example, Mention, Span
from piicrf.synth.scripts import continues_word


class Piece(NamedTuple):
    """`label` is empty for harmless text. `person` is non-zero on a name or pronoun, and the same for one person."""

    text: str
    label: str = ""
    person: int = 0


Pieces = list[Piece]

_WITHIN_NAME = ("", " ", ". ", ".", "·", "・", "\u3000")


def concat(*parts: str | Pieces) -> Pieces:
    """Strings become harmless pieces."""
    pieces: Pieces = []
    for part in parts:
        pieces += [Piece(part)] if isinstance(part, str) else part
    return pieces


def join(separator: str, parts: Iterable[str | Pieces]) -> Pieces:
    return concat(*(item for part in parts for item in (separator, part)))[1:]


def plain(pieces: Pieces) -> str:
    return "".join(piece.text for piece in pieces)


def assemble(pieces: Pieces) -> Example | None:
    """The finished example, or None if it is blank or two values share a word."""
    text = plain(pieces)
    spans: list[Span] = []
    mentions: dict[int, list[Mention]] = {}
    previous = Piece("")
    offset = 0
    for piece in pieces:
        start, offset = offset, offset + len(piece.text)
        if not (piece.label or piece.person):
            continue
        start, end = _whole_words(text, start, offset)
        if piece.label:
            if spans and spans[-1].end > start:
                return None
            spans.append(Span(start, end, piece.label))
        if piece.person:
            cluster = mentions.setdefault(piece.person, [])
            continues_name = previous.person == piece.person and previous.label and piece.label
            if continues_name and text[cluster[-1][1] : start] in _WITHIN_NAME:
                start = cluster.pop()[0]
            cluster.append((start, end))
        previous = piece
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
