"""The CRF at run time: Viterbi and span probabilities. The Go module is held to this file by golden files."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from piicrf.errors import PiicrfError
from piicrf.tags import FORBIDDEN, legal_moves, legal_moves_inside_word, legal_starts

Scores = NDArray[np.float32]

# Path scores grow with the text and float32 would lose the differences between them, so they are moved back
# to zero this often. Up to this length the arithmetic is pytorch-crf's, bit for bit.
REBASE_INTERVAL = 512
# No real score comes near this, and sums of scores below it cannot overflow float32.
MAX_SCORE = 1e30


@dataclass(frozen=True)
class Transitions:
    """A CRF's scores, with every illegal BIO move at minus infinity. Build it with `constrained`."""

    tags: tuple[str, ...]
    moves: Scores  # (from, to)
    start: Scores  # (tags,)
    end: Scores  # (tags,)

    @classmethod
    def constrained(cls, tags: Sequence[str], moves: ArrayLike, start: ArrayLike, end: ArrayLike) -> "Transitions":
        count = len(tags)
        return cls(
            tuple(tags),
            _forbid(_checked("transitions", moves, (count, count)), legal_moves(tags)),
            _forbid(_checked("start_transitions", start, (count,)), legal_starts(tags)),
            _checked("end_transitions", end, (count,)),
        )

    @classmethod
    def from_json(cls, tags: Sequence[str], content: dict[str, Any]) -> "Transitions":
        return cls.constrained(tags, content["transitions"], content["start_transitions"], content["end_transitions"])

    def to_json(self) -> dict[str, Any]:
        """The content of crf_transitions.json, where every number must be finite."""
        named = {"transitions": self.moves, "start_transitions": self.start, "end_transitions": self.end}
        return {name: np.where(np.isinf(scores), FORBIDDEN, scores).tolist() for name, scores in named.items()}

    def between_special_tokens(self) -> "Transitions":
        """The CRF of a text's own tokens. In training they stood between [CLS] and [SEP], which are O."""
        return Transitions(self.tags, self.moves, self.moves[0], self.moves[:, 0])

    @cached_property
    def inside_word(self) -> Scores:
        """(from, to) for a token that continues a word."""
        return _forbid(self.moves, legal_moves_inside_word(self.tags))


def viterbi(
    transitions: Transitions, emissions: ArrayLike, continues: Sequence[bool] | None = None
) -> tuple[list[int], float]:
    """The best legal path through (length, tags) emissions, and its score. Ties go to the lowest tag id.

    No span starts or ends just before a token that `continues` a word.
    """
    emissions = _checked_emissions(transitions, emissions)
    length, count = emissions.shape
    if length == 0:
        return [], 0.0
    steps = _steps(transitions.moves, transitions.inside_word, continues, length)
    every_tag = np.arange(count)
    history = np.zeros((length, count), np.int32)
    score, base = transitions.start + emissions[0], 0.0  # (tags,)
    for position in range(1, length):
        if position % REBASE_INTERVAL == 0:
            base += float(score.max())
            score = score - score.max()
        candidates = score[:, None] + steps[position] + emissions[position]  # (from, to)
        history[position] = candidates.argmax(axis=0)
        score = candidates[history[position], every_tag]
    score = score + transitions.end
    path = [int(score.argmax())]
    for position in range(length - 1, 0, -1):
        path.append(int(history[position, path[-1]]))
    return path[::-1], base + float(score.max())


class Posterior:
    """Forward-backward over one text, with every score divided by `temperature`."""

    def __init__(
        self,
        transitions: Transitions,
        emissions: ArrayLike,
        continues: Sequence[bool] | None = None,
        temperature: float = 1.0,
    ) -> None:
        def tempered(scores: Scores) -> NDArray[np.float64]:
            return scores.astype(np.float64) / temperature

        self._emissions = tempered(_checked_emissions(transitions, emissions))  # (length, tags)
        length = len(self._emissions)
        self._steps = _steps(tempered(transitions.moves), tempered(transitions.inside_word), continues, length)
        self._alpha = np.empty_like(self._emissions)  # includes the position's own emission
        self._beta = np.empty_like(self._emissions)  # excludes it
        self._alpha[:1] = tempered(transitions.start) + self._emissions[:1]
        self._beta[-1:] = tempered(transitions.end)
        for position in range(1, length):
            arriving = self._alpha[position - 1][:, None] + self._steps[position]
            self._alpha[position] = _logsumexp(arriving, axis=0) + self._emissions[position]
        for position in range(length - 1, 0, -1):
            self._beta[position - 1] = _logsumexp(self._leaving(position), axis=1)
        self._log_total = float(_logsumexp(self._alpha[-1] + self._beta[-1], axis=0)) if length else 0.0

    def span_probability(self, first: int, stop: int, begin_tag: int) -> float:
        """The probability that tokens [first, stop) are exactly one span that opens with `begin_tag`."""
        inside_tag = begin_tag + 1
        score, tag = self._alpha[first, begin_tag], begin_tag
        for position in range(first + 1, stop):
            score += self._steps[position][tag, inside_tag] + self._emissions[position, inside_tag]
            tag = inside_tag
        if stop == len(self._emissions):
            score += self._beta[-1, tag]
        else:
            score += _logsumexp(np.delete(self._leaving(stop)[tag], inside_tag), axis=0)
        return float(np.exp(min(0.0, score - self._log_total)))

    def _leaving(self, position: int) -> NDArray[np.float64]:
        """(from, to): the move into `position`, and all that follows it."""
        leaving: NDArray[np.float64] = self._steps[position] + self._emissions[position] + self._beta[position]
        return leaving


def _steps(between: Any, inside: Any, continues: Sequence[bool] | None, length: int) -> list[Any]:
    """The (from, to) matrix that leads into each position."""
    if continues is None:
        return [between] * length
    if len(continues) != length:
        raise PiicrfError(f"{len(continues)} word flags were given for {length} tokens")
    return [inside if flag else between for flag in continues]


def _logsumexp(scores: NDArray[np.float64], axis: int) -> Any:
    peak = np.maximum(scores.max(axis=axis, keepdims=True), np.finfo(np.float64).min)  # finite even if all is -inf
    with np.errstate(divide="ignore"):
        return np.log(np.exp(scores - peak).sum(axis=axis)) + peak.squeeze(axis)


def _forbid(scores: Scores, legal: NDArray[np.bool_]) -> Scores:
    return np.where(legal, scores, np.float32(-np.inf))


def _checked_emissions(transitions: Transitions, emissions: ArrayLike) -> Scores:
    count = len(transitions.tags)
    length = len(emissions)  # type: ignore[arg-type]
    return _checked("emissions", emissions, (length, count)) if length else np.zeros((0, count), np.float32)


def _checked(name: str, values: ArrayLike, shape: tuple[int, ...]) -> Scores:
    try:
        array = np.asarray(values)
    except ValueError:  # rows of unequal length
        array = np.asarray(None)
    if array.shape != shape or array.dtype.kind not in "fiu":
        raise PiicrfError(f"{name} must be numbers in the shape {shape}; train and quantize again")
    if not (np.abs(array) <= MAX_SCORE).all():
        raise PiicrfError(f"{name} must be finite and at most {MAX_SCORE:g} in size; train and quantize again")
    return array.astype(np.float32, copy=False)
