"""Passages that a teacher has labelled, with our own values put into them.

Left as they are, they hold few names, mostly famous ones, and a model that reads them learns to mask too little.
"""

import itertools
import re
from collections.abc import Iterator, Mapping

from piicrf.spans import ANY_LABEL, Example, Span
from piicrf.synth.scene import Scene
from piicrf.synth.segments import Segment, Segments, concat

_ANY_NAME = {"FIRSTNAME": 55, "FULLNAME": 25, "PERSON": 10, "SURNAME": 10}
_AFTER_TITLE = re.compile(r"\b(?:Mr|Mrs|Ms|Dr|Sen|Rep|Gov|President|Judge)\.? $")
_SENTENCE_GAP = re.compile(r"(?<=[a-z]{3}[.!?]) +|\n+")
# A name fits where "I" stood only before a verb that does not change with the person.
_UNCHANGING = r"(?:\w+[^e\W]ed|had|did|can|could|will|would|should|said|went|got|saw|thought|told|made|took|found)"
_OTHER_PRONOUN = rf"(?:[Ii]|[Ww]e|[Tt]hey)(?= {_UNCHANGING}\b)|(?:(?<=\bwith )|(?<=\bto )|(?<=\bfor ))(?:me|us|them)"
_RELATIVE = r"[Mm]y (?:friend|sister|brother|wife|husband|son|daughter|boss)"
_PLACE_FOR_VALUE = re.compile(
    # A teacher of names does not look at numbers and addresses, so nothing is known about them.
    r"(?P<unknown>(?<!\S)\S*(?:\d|@|\w[./]\w\w)\S*)|\b(?:(?P<third>[Hh]e|[Ss]he|him)|(?P<owner>[Hh]is)"
    rf"|(?P<other>{_OTHER_PRONOUN})|(?P<relative>{_RELATIVE}))\b(?!['’])"
)
_CHANCES = {"third": 0.5, "owner": 0.35, "other": 0.25, "relative": 0.5}


def with_our_values(scene: Scene, passage: Example) -> Segments:
    """A run of the passage's sentences, in which some names, places, firms and pronouns are replaced."""
    text, numbers = passage.text, itertools.count(1)
    start, end = _some_sentences(scene, passage)
    segments: Segments = []
    for span in passage.spans:
        if start <= span.start and span.end <= end:
            segments += _with_names(scene, text[start : span.start], numbers)
            slots = _slots_for(span, text)
            if slots and scene.dice.chance(0.35 if span.optional else 0.5):
                segments += scene.slot(scene.dice.weighted(slots), next(numbers))
            else:
                segments.append(Segment(text[span.start : span.end], span.label))
            start = span.end
    return [segment for segment in segments + _with_names(scene, text[start:end], numbers) if segment.text]


def _some_sentences(scene: Scene, passage: Example) -> tuple[int, int]:
    gaps = [
        gap.span()
        for gap in _SENTENCE_GAP.finditer(passage.text)
        if scene.dice.chance(0.4)
        and not any(span.start < gap.end() and gap.start() < span.end for span in passage.spans)
    ]
    edges = [0, *itertools.chain(*gaps), len(passage.text)]
    return scene.dice.pick(list(zip(edges[::2], edges[1::2], strict=True)))


def _slots_for(span: Span, text: str) -> Mapping[str, float]:
    """What may stand in the span's place. Nothing may in that of a doubtful name, or of part of a word."""
    value = text[span.start : span.end]
    if not re.fullmatch(r"[A-Z][\w'-]+(?: [\w.'-]+)*", value) or re.match(r"[./@]\w", text[span.end : span.end + 2]):
        return {}
    if "SURNAME" in span.types and not span.optional:
        if " " in value:
            return {"FULLNAME": 1}
        return {"SURNAME": 1} if _AFTER_TITLE.search(text, 0, span.start) else {"FIRSTNAME": 6, "SURNAME": 4}
    if text[: span.start].lower().endswith("the "):  # most of these are no town and no firm
        return {}
    if "CITY" in span.types:
        return {"CITY": 6, "COUNTRY": 3, "STATE": 1}
    return {"COMPANYNAME": 1} if "COMPANYNAME" in span.types else {}


def _with_names(scene: Scene, text: str, numbers: Iterator[int]) -> Segments:
    """Text between the teacher's spans."""
    segments: Segments = []
    done = 0
    for match in _PLACE_FOR_VALUE.finditer(text):
        kind = str(match.lastgroup)
        if kind == "unknown":
            new = [Segment(match[0], ANY_LABEL)]
        elif not scene.dice.chance(_CHANCES[kind]):
            continue
        elif kind == "relative":
            new = concat(match[0], " ", scene.slot("FIRSTNAME", next(numbers)))
        else:
            name = scene.slot(scene.dice.weighted(_ANY_NAME), next(numbers))
            new = concat(name, "'s" if kind == "owner" else "")
        segments += concat(text[done : match.start()], new)
        done = match.end()
    return concat(segments, text[done:])
