"""Spoken forms from a trained normaliser, with the rules to fall back on."""

import re
from collections.abc import Callable, Sequence
from pathlib import Path

from piicrf.synth.dice import Dice
from piicrf.synth.speech import SPOKEN, Voice

Normalize = Callable[[Sequence[Sequence[str]]], list[list[str]]]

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
        if slot in SPOKEN["leads"]:
            (tokens,) = self._normalize([[*SPOKEN["leads"][slot].split(), value]])
            spoken = " ".join(_MARKS.sub("", tokens[-1]).lower().split())
            # Digits or signs are left where the normaliser passed the value through.
            if re.fullmatch(r"[a-z][a-z' ]*", spoken):
                return spoken
        return super().say(slot, value)
