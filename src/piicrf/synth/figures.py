"""Famous people, from the word lists named PUBLIC_FIGURE."""

import re

from piicrf.synth.library import FIGURES, WordLists
from piicrf.synth.scripts import OWN_SCRIPT, fits_origin
from piicrf.synth.segments import Segment, Segments, join
from piicrf.synth.split import split_of
from piicrf.synth.values.persona import Persona

_MOST_DRAWS = 100
_FOREIGN_SEPARATORS = {"zh": "·", "ja": "・", "ko": " "}


def draw_figure(persona: Persona, words: WordLists, split: str) -> Segments:
    """The given names and then the family name. Empty if no figure has all its names in the split."""
    listed = words.get((persona.language, FIGURES), [])
    if persona.language not in OWN_SCRIPT and (not listed or persona.dice.chance(0.5)):
        listed = words.get(("en", FIGURES), listed)
    for _ in range(_MOST_DRAWS if listed else 0):
        given, _, family = persona.dice.pick(listed).partition("|")
        parts = [*((name, "FIRSTNAME") for name in re.split(r"[ .·・]+", given)), (family.strip(), "SURNAME")]
        segments = [Segment(text, label, persona.identity) for text, label in parts if text]
        if segments and all(split_of(segment.text) == split for segment in segments):
            return segments
    return []


def figure_name(persona: Persona, figure: Segments, slot: str) -> Segments:
    language = persona.language
    is_local_in_asia = language in _FOREIGN_SEPARATORS and _is_local(language, figure)
    if slot == "FIRSTNAME":
        return figure[:1]
    if slot == "SURNAME" or (slot == "PERSON" and not is_local_in_asia and persona.dice.chance(0.4)):
        return figure[-1:]
    if is_local_in_asia:
        return figure[-1:] + figure[:-1]
    gaps = (_FOREIGN_SEPARATORS.get(language) or (". " if len(segment.text) == 1 else " ") for segment in figure)
    return join("", ([segment, Segment(gap)] for segment, gap in zip(figure, gaps, strict=True)))[:-1]


def _is_local(language: str, figure: Segments) -> bool:
    if len(figure[-1].text) == 1:
        return True
    return language != "ko" and all(fits_origin(language, segment.text, foreign=False) for segment in figure)
