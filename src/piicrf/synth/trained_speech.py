"""Spoken forms from a trained normaliser, with the rules to fall back on."""

import re
from collections.abc import Callable, Sequence
from pathlib import Path

from piicrf.synth.dice import Dice
from piicrf.synth.speech import Voice

Normalize = Callable[[Sequence[Sequence[str]]], list[list[str]]]

# The slots that a normaliser reads, and the words before each that tell it a code from an amount.
_LEADS = {
    "PHONENUMBER": "call", "CREDITCARDNUMBER": "card number", "SSN": "social security number", "ZIP": "zip code",
    "DATEOFBIRTH": "born on", "EMAIL": "write to", "date": "on", "time": "at", "year": "in", "price": "it costs",
    "percent": "about", "quantity": "about", "number": "about", "bignumber": "about", "decimal": "about",
    "ordernumber": "order number", "reference": "reference number",
}  # fmt: skip
# The challenge's data marks pauses and spelled letters.
_MARKS = re.compile(r"\bsil\b|_letter\b")


def load_normalizer(folder: Path) -> Normalize:
    from piicrf.normalizer import Normalizer

    return Normalizer(folder).normalize


class TrainedVoice(Voice):
    def __init__(self, dice: Dice, normalize: Normalize) -> None:
        super().__init__(dice)
        self._normalize = normalize

    def say(self, slot: str, value: str) -> str:
        if slot in _LEADS:
            (tokens,) = self._normalize([[*_LEADS[slot].split(), value]])
            spoken = " ".join(_MARKS.sub("", tokens[-1]).lower().split())
            # Digits or signs are left where the normaliser passed the value through.
            if re.fullmatch(r"[a-z][a-z' ]*", spoken):
                return spoken
        return super().say(slot, value)
