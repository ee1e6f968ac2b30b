"""Puts Russian and Polish names and places into a grammatical case, so that the model meets their other endings.

The rules are rough: a wrong ending costs little, and a name that is only ever seen in the nominative costs recall.
"""

import re

from piicrf.synth.data_files import DATA, read_table
from piicrf.synth.dice import Dice
from piicrf.synth.segments import Segments
from piicrf.synth.split import split_of
from piicrf.synth.syntax import PLACE_SLOTS

_NAMES = ("FIRSTNAME", "SURNAME")
_GRAMMARS = {path.parent.name: read_table(f"{path.parent.name}/inflection") for path in DATA.glob("*/inflection.toml")}
_LAST_WORD = re.compile(r"(\w+) $")
# How often a name is inflected after a word that is no preposition.
_OBJECT_SHARE = 0.25


def inflect(dice: Dice, segments: Segments, language: str, split: str) -> Segments:
    """The word before a name or place decides its case. The names of one person that follow each other share it."""
    if language not in _GRAMMARS:
        return segments
    inflected: Segments = []
    case = None
    for segment in segments:
        if segment.label in _NAMES or segment.label in PLACE_SLOTS:
            if case is not None:
                text = " ".join(_in_case(word, segment.label, language, case) for word in segment.text.split(" "))
                segment = segment._replace(text=text if split_of(text) == split else segment.text)
        elif segment.text.strip(". "):
            case = _case_after(dice, segment.text, language)
        inflected.append(segment)
    return inflected


def _case_after(dice: Dice, text: str, language: str) -> int | None:
    word = _LAST_WORD.search(text[-12:])
    if not word or word[1].isdigit():
        return None
    for case, prepositions in enumerate(_GRAMMARS[language]["prepositions"]):
        if word[1].lower() in prepositions:
            return case
    return dice.one_of(0, 0, 1, 2, 3) if dice.chance(_OBJECT_SHARE) else None


def _in_case(word: str, label: str, language: str, case: int) -> str:
    kinds = {"FIRSTNAME": {"name"}, "SURNAME": {"name", "surname"}}.get(label, {"place"})
    for rule in _GRAMMARS[language]["rules"]:
        if len(word) > 2 and kinds.intersection(rule["of"]) and (found := re.search(f"(?:{rule['ending']})$", word)):
            return f"{word[: found.start()]}{rule['cases'][case]}"
    return word
