"""The network with its vocabularies: tokens in, and a loss or spoken forms out."""

import random
from collections import Counter
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy

from piicrf.normalizer.alphabet import (
    LONG_OUTPUT,
    Alphabet,
    Slots,
    assign_slots,
    from_classes,
    limit_passed,
    to_classes,
)
from piicrf.normalizer.context import Lexicon, Window, token_of
from piicrf.normalizer.network import Inputs, Network
from piicrf.normalizer.pairs import Pair
from piicrf.normalizer.settings import Settings

_PREDICTION_BATCH = 512
_DECODER_BATCH = 32
_PADDING = -1


class Model:
    def __init__(self, settings: Settings, alphabet: Alphabet, lexicon: Lexicon) -> None:
        self.settings, self.alphabet, self.lexicon = settings, alphabet, lexicon
        self.network = Network(settings, len(alphabet), len(lexicon))

    def losses(self, pairs: Sequence[Pair], dice: random.Random | None = None) -> dict[str, Tensor]:
        """Cross-entropy a character under teacher forcing, and the gate's a token."""
        slots = [assign_slots(pair.token, self.settings.slots, dice) for pair in pairs]
        encoded = self.network.encode(self._inputs([pair.window for pair in pairs], slots))
        # Behind a gate the decoder meets few unchanged tokens. Those beyond ASCII keep it practised at copying.
        targets = {
            row: to_classes(pair.spoken, slots[row])
            for row, pair in enumerate(pairs)
            if not self.settings.gate or pair.changed or not pair.token.isascii()
        }
        order = sorted(targets, key=lambda row: len(targets[row]))  # like lengths waste little on padding
        total = torch.zeros(())
        for start in range(0, len(order), _DECODER_BATCH):
            rows = order[start : start + _DECODER_BATCH]
            wanted = _padded([targets[row] for row in rows], _PADDING)
            scores = self.network.teacher_forced(encoded.rows(torch.tensor(rows)), wanted.clamp(min=0))
            total += cross_entropy(scores.flatten(0, 1), wanted.flatten(), ignore_index=_PADDING, reduction="sum")
        losses = {"cross_entropy": total / max(1, sum(map(len, targets.values())))}
        if self.settings.gate:
            changed = torch.tensor([float(pair.changed) for pair in pairs])
            losses["gate"] = binary_cross_entropy_with_logits(self.network.change_scores(encoded), changed)
        return losses

    @torch.inference_mode()
    def speak(self, windows: Sequence[Window], passed_through: Counter[str]) -> list[str]:
        """The spoken form of each window's token. One past a limit stays as it is, and is counted."""
        spoken = [token_of(window) for window in windows]
        usable = []
        for index, token in enumerate(spoken):
            if limit := limit_passed(self.settings, token):
                passed_through[limit] += 1
            elif token:
                usable.append(index)
        usable.sort(key=lambda index: len(spoken[index]))
        for start in range(0, len(usable), _PREDICTION_BATCH):
            batch = usable[start : start + _PREDICTION_BATCH]
            slots = [assign_slots(spoken[index], self.settings.slots) for index in batch]
            for row, classes in self._decode(self._inputs([windows[index] for index in batch], slots)):
                if (text := from_classes(classes, slots[row])) is None:
                    passed_through[LONG_OUTPUT] += 1
                else:
                    spoken[batch[row]] = text
        return spoken

    def _decode(self, inputs: Inputs) -> list[tuple[int, list[int]]]:
        """(row, output classes) for the rows that the gate lets through."""
        encoded = self.network.encode(inputs)
        rows = torch.arange(len(inputs.lengths))
        if self.settings.gate:
            rows = rows[self.network.change_scores(encoded) > 0]
        return list(zip(rows.tolist(), self.network.greedy(encoded.rows(rows)), strict=True)) if len(rows) else []

    def _inputs(self, windows: Sequence[Window], slots: Sequence[Slots]) -> Inputs:
        tokens = [token_of(window) for window in windows]
        return Inputs(
            characters=_padded([self.alphabet.ids(token) for token in tokens]),
            slots=_padded([[held.get(c, -1) + 1 for c in token] for token, held in zip(tokens, slots, strict=True)]),
            lengths=torch.tensor([len(token) for token in tokens]),
            neighbours=torch.tensor([[self.lexicon.ids(token) for token in window] for window in windows]),
        )


def _padded(rows: Sequence[list[int]], padding: int = 0) -> Tensor:
    table = np.full((len(rows), max(map(len, rows))), padding, dtype=np.int64)
    for number, row in enumerate(rows):
        table[number, : len(row)] = row
    return torch.from_numpy(table)
