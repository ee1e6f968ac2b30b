"""Puts Russian and Polish names and places into a grammatical case, so that the model meets their other endings.

The rules are rough: a wrong ending costs little, and a name that is only ever seen in the nominative costs recall.
"""

import re

from piicrf.synth.dice import Dice
from piicrf.synth.pieces import Pieces
from piicrf.synth.split import split_of
from piicrf.synth.syntax import PLACE_SLOTS

_NAMES = ("FIRSTNAME", "SURNAME")
# The prepositions of the genitive, dative, accusative, instrumental and locative.
_PREPOSITIONS = {
    "ru": (
        "из от у для до без около после против",
        "к по благодаря",
        "про через",
        "с со под над между",
        "в во на о об при",
    ),
    "pl": ("z ze od do u dla bez koło według", "ku dzięki", "przez", "pod nad między przed", "w we na o po przy"),
}
# Where a rule applies (n: any name, s: surnames, p: places), the ending that it replaces, and the five new endings.
_RULES = {
    "ru": (
        ("s", "(?<=[ое]в)а|(?<=[иы]н)а", "ой ой у ой ой"), ("s", "(?<=[оеё]в)|(?<=[иы]н)", "а у а ым е"),
        ("np", "ая", "ой ой ую ой ой"), ("sp", "(?<=[кнл])[иыо]й", "ого ому ого им ом"),
        ("np", "ия", "ии ии ию ией ии"), ("np", "я", "и е ю ей е"), ("np", "(?<=[кгхжшч])а", "и е у ой е"),
        ("np", "а", "ы е у ой е"), ("p", "ь", "и и ь ью и"), ("np", "[йь]", "я ю я ем е"),
        ("n", "(?<=[чшж])", "а у а ем е"), ("np", "(?<=[бвгдзклмнпрстфхц])", "а у а ом е"),
    ),
    "pl": (
        ("s", "(?<=[sc]k)i", "iego iemu iego im im"), ("s", "(?<=[sc]k)a", "iej iej ą ą iej"),
        ("np", "ka", "ki ce kę ką ce"), ("np", "(?<=[ijl])a", "i i ę ą i"), ("np", "(?<=[wnmbps])a", "y ie ę ą ie"),
        ("p", "ów", "owa owowi ów owem owie"), ("p", "ice", "ic icom ice icami icach"),
        ("n", "ek", "ka kowi ka kiem ku"), ("np", "(?<=[kg])", "a owi a iem u"), ("np", "(?<=[zjlch])", "a owi a em u"),
        ("n", "(?<=r)", "a owi a em ze"), ("np", "(?<=[nmwbpsf])", "a owi a em ie"),
    ),
}  # fmt: skip
_LAST_WORD = re.compile(r"(\w+) $")
# How often a name is inflected after a word that is no preposition.
_OBJECT_SHARE = 0.25


def inflect(dice: Dice, pieces: Pieces, language: str, split: str) -> Pieces:
    """The word before a name or place decides its case. The names of one person that follow each other share it."""
    if language not in _RULES:
        return pieces
    inflected: Pieces = []
    case = None
    for piece in pieces:
        if piece.label in _NAMES or piece.label in PLACE_SLOTS:
            if case is not None:
                text = " ".join(_in_case(word, piece.label, language, case) for word in piece.text.split(" "))
                piece = piece._replace(text=text if split_of(text) == split else piece.text)
        elif piece.text.strip(". "):
            case = _case_after(dice, piece.text, language)
        inflected.append(piece)
    return inflected


def _case_after(dice: Dice, text: str, language: str) -> int | None:
    word = _LAST_WORD.search(text[-12:])
    if not word or word[1].isdigit():
        return None
    for case, prepositions in enumerate(_PREPOSITIONS[language]):
        if word[1].lower() in prepositions.split():
            return case
    return dice.one_of(0, 0, 1, 2, 3) if dice.chance(_OBJECT_SHARE) else None


def _in_case(word: str, label: str, language: str, case: int) -> str:
    kinds = {"FIRSTNAME": "n", "SURNAME": "ns"}.get(label, "p")
    for where, ending, endings in _RULES[language]:
        if len(word) > 2 and set(where) & set(kinds) and (found := re.search(f"(?:{ending})$", word)):
            return word[: found.start()] + endings.split()[case]
    return word
