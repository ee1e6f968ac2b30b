"""The character-level encoder-decoder. Attention, context and the gate are each optional."""

from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence

from piicrf.normalizer.alphabet import FIRST_SLOT, STOP
from piicrf.normalizer.context import UNKNOWN
from piicrf.normalizer.settings import Settings

# Neighbours identify a training sentence, so dropout keeps the model from learning its answers by heart.
_WORD_DROPOUT = 0.15
_DROPOUT = 0.15


class Inputs(NamedTuple):
    characters: Tensor  # (batch, length)
    slots: Tensor  # (batch, length): a slot counted from 1; 0 for a plain character
    lengths: Tensor  # (batch,)
    neighbours: Tensor  # (batch, window, 2): word and shape


class Encoded(NamedTuple):
    states: Tensor  # (batch, length, 2 * encoder_size)
    present: Tensor  # (batch, length): not padding
    final: Tensor  # (batch, 2 * encoder_size)
    context: Tensor  # (batch, context_size), which is 0 wide without context
    slots: Tensor  # as in Inputs

    def rows(self, index: Tensor) -> "Encoded":
        return Encoded(*(part[index] for part in self))

    def summary(self) -> Tensor:
        return torch.cat([self.final, self.context], -1)


class Network(nn.Module):
    def __init__(self, settings: Settings, characters: int, lexicon_entries: int) -> None:
        super().__init__()
        self.settings = settings
        cell = nn.LSTM if settings.cell == "lstm" else nn.GRU
        embedding, size, classes = settings.embedding_size, settings.decoder_size, FIRST_SLOT + settings.slots
        encoded = 2 * settings.encoder_size
        context = 2 * embedding if settings.context else 0
        self._start = classes

        self.input_embedding = nn.Embedding(characters, embedding)
        self.encoder = cell(
            embedding + settings.slots, settings.encoder_size, settings.layers, batch_first=True, bidirectional=True
        )
        if settings.context:
            self.neighbour_embedding = nn.Embedding(lexicon_entries, embedding)
            nn.init.normal_(self.neighbour_embedding.weight, std=0.2)
            self.context = nn.Linear((2 * settings.context + 1) * embedding, context)
        if settings.gate:
            self.gate = nn.Sequential(
                nn.Dropout(_DROPOUT), nn.Linear(encoded + context, size), nn.ReLU(), nn.Linear(size, 1)
            )
        self.bridge = nn.Linear(encoded + context, settings.layers * size)
        self.output_embedding = nn.Embedding(classes + 1, embedding)
        self.decoder = cell(embedding, size, settings.layers, batch_first=True)
        if settings.attention:
            self.query = nn.Linear(size, encoded, bias=False)
        self.readout = nn.Linear(size + encoded * settings.attention + context, size)
        self.output = nn.Linear(size, classes)

    def encode(self, inputs: Inputs) -> Encoded:
        one_hot = nn.functional.one_hot(inputs.slots, self.settings.slots + 1)[..., 1:]
        joined = torch.cat([self.input_embedding(inputs.characters), one_hot], -1)
        packed, final = self.encoder(pack_padded_sequence(joined, inputs.lengths, True, enforce_sorted=False))
        states, _ = pad_packed_sequence(packed, batch_first=True)
        hidden = final[0] if self.settings.cell == "lstm" else final  # (2 * layers, batch, encoder_size)
        present = torch.arange(states.shape[1]) < inputs.lengths[:, None]
        both_ways = torch.cat([hidden[-2], hidden[-1]], -1)
        return Encoded(states, present, both_ways, self._read_context(inputs.neighbours), inputs.slots)

    def change_scores(self, encoded: Encoded) -> Tensor:
        """(batch,): the gate's log-odds that a token is not spoken as written."""
        return self.gate(encoded.summary())[:, 0]

    def teacher_forced(self, encoded: Encoded, targets: Tensor) -> Tensor:
        """(batch, steps, classes): scores for `targets`, each given the true characters before it."""
        previous = nn.functional.pad(targets[:, :-1], (1, 0), value=self._start)
        return self._decode(encoded, previous, self._first_state(encoded))[0]

    def greedy(self, encoded: Encoded) -> list[list[int]]:
        """Step by step, each row up to its STOP. A row that reaches the limit has none."""
        count, state = len(encoded.final), self._first_state(encoded)
        # A slot that holds no character of this token has nothing to copy.
        filled = nn.functional.one_hot(encoded.slots, self.settings.slots + 1)[..., 1:].any(1)
        forbidden = nn.functional.pad(~filled, (FIRST_SLOT, 0))
        outputs: list[list[int]] = [[] for _ in range(count)]
        rows, previous = torch.arange(count), torch.full((count,), self._start)
        for _ in range(self.settings.max_output + 1):
            scores, state = self._decode(encoded, previous[:, None], state)
            previous = scores[:, 0].masked_fill(forbidden[rows], -torch.inf).argmax(-1)
            for row, number in zip(rows.tolist(), previous.tolist(), strict=True):
                outputs[row].append(number)
            going = previous != STOP
            if not going.any():
                break
            if not going.all():
                rows, previous, encoded = rows[going], previous[going], encoded.rows(going)
                state = tuple(part[:, going] for part in state) if isinstance(state, tuple) else state[:, going]
        return outputs

    def _read_context(self, neighbours: Tensor) -> Tensor:
        if not self.settings.context:
            return torch.zeros(len(neighbours), 0)
        words, shapes = neighbours.unbind(-1)
        if self.training:
            words = words.masked_fill(torch.rand(words.shape) < _WORD_DROPOUT, UNKNOWN)
        embedded = (self.neighbour_embedding(words) + self.neighbour_embedding(shapes)).flatten(1)
        return self.context(nn.functional.dropout(embedded, _DROPOUT, self.training)).tanh()

    def _first_state(self, encoded: Encoded) -> Any:
        state = self.bridge(encoded.summary()).unflatten(1, (self.settings.layers, -1)).transpose(0, 1).contiguous()
        return (state.tanh(), state) if self.settings.cell == "lstm" else state.tanh()

    def _decode(self, encoded: Encoded, previous: Tensor, state: Any) -> tuple[Tensor, Any]:
        # Attention follows the recurrent layer, so that a teacher-forced sequence is one fused call.
        hidden, state = self.decoder(self.output_embedding(previous), state)
        parts = [hidden, encoded.context[:, None].expand(-1, hidden.shape[1], -1)]
        if self.settings.attention:
            match = self.query(hidden) @ encoded.states.transpose(1, 2) / self.settings.encoder_size**0.5
            parts.append(match.masked_fill(~encoded.present[:, None], -torch.inf).softmax(-1) @ encoded.states)
        return self.output(self.readout(torch.cat(parts, -1)).tanh()), state
