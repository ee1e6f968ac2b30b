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
_Doubles = NDArray[np.float64]

# Path scores grow with the text and float32 would lose the differences between them, so they are moved back
# to zero this often. Up to this length the arithmetic is pytorch-crf's, bit for bit.
REBASE_INTERVAL = 512
# No real score comes near this, and sums of scores below it cannot overflow float32.
MAX_SCORE = 1e30
# A product of three factors of this size still fits float64.
_FLOOR = 1e-90
_NEGLIGIBLE = 1e-9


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

    def surely_outside(self, emissions: Scores) -> bool:
        """Whether O leads at every token by more than the two moves beside it could make up. It spares Viterbi."""
        emissions = _checked_emissions(self, emissions)
        gain = max(float(scores.max() - scores.flat[0]) for scores in (self.moves, self.start, self.end))
        return bool((emissions[:, :1] - emissions[:, 1:] > 2 * gain + 1).all())  # the 1 is room for rounding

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
    # (to, from): NumPy takes the maxima of contiguous runs, with reduceat, faster than those along an axis.
    steps = _steps(transitions.moves.T.copy(), transitions.inside_word.T.copy(), continues, length)
    rows = np.arange(count) * count
    best = np.empty((length, count), np.float32)  # of the paths to each position and tag
    best[0], base = transitions.start + emissions[0], 0.0
    for position in range(1, length):
        previous = best[position - 1]
        if position % REBASE_INTERVAL == 0:
            base += float(previous.max())
            previous -= previous.max()
        # Rounding keeps the order of numbers, so the emission can be added after the maximum.
        np.add(np.maximum.reduceat((steps[position] + previous).ravel(), rows), emissions[position], out=best[position])
    final = best[-1] + transitions.end
    path = [int(final.argmax())]
    # Only the best path needs its predecessors. Here the emission counts, because its rounding can make a tie.
    for position in range(length - 1, 0, -1):
        tag = path[-1]
        path.append(int((best[position - 1] + steps[position][tag] + emissions[position, tag]).argmax()))
    return path[::-1], base + float(final.max())


class Posterior:
    """Forward-backward over one text, with every score divided by `temperature`."""

    def __init__(
        self,
        transitions: Transitions,
        emissions: ArrayLike,
        continues: Sequence[bool] | None = None,
        temperature: float = 1.0,
    ) -> None:
        def tempered(scores: Scores) -> _Doubles:
            return scores.astype(np.float64) / temperature

        self._temperature = temperature
        self._emissions = scores = tempered(_checked_emissions(transitions, emissions))  # (length, tags)
        scores[:1] += tempered(transitions.start)
        scores[-1:] += tempered(transitions.end)
        moves = tempered(np.stack([transitions.moves, transitions.inside_word]))
        self._steps = _steps(moves[0], moves[1], continues, len(scores))
        if len(scores):
            before, self._beta = _scaled_sums(scores, moves, continues) or _log_sums(scores, self._steps)
            self._alpha = before + scores  # includes the position's own emission, which beta excludes
            self._log_total = float(np.logaddexp.reduce(self._alpha[-1]))

    def span_probability(self, first: int, stop: int, begin_tag: int) -> float:
        """The probability that tokens [first, stop) are exactly one span that opens with `begin_tag`."""
        score, tag = self._up_to(first, stop, begin_tag)
        if stop < len(self._emissions):
            leaving = self._steps[stop][tag] + self._emissions[stop] + self._beta[stop]
            leaving[tag + tag % 2] = -np.inf
            score += np.logaddexp.reduce(leaving)
        return float(np.exp(min(0.0, score - self._log_total)))

    def log_share(self, first: int, stop: int, begin_tag: int) -> float:
        """Of all the paths that reach the span's last tag, the log of the share that came along the span."""
        score, tag = self._up_to(first, stop, begin_tag)
        return min(0.0, score - float(self._alpha[stop - 1, tag]))

    def forward_scores(self, position: int) -> Scores:
        """Start scores that stand for all the paths up to this position, its emissions included."""
        return np.asarray((self._alpha[position] - self._alpha[position].max()) * self._temperature, np.float32)

    def _up_to(self, first: int, stop: int, tag: int) -> tuple[float, int]:
        """The score of all the paths that end with the span, and its last tag."""
        score, inside_tag = self._alpha[first, tag], tag + tag % 2
        for position in range(first + 1, stop):
            score += self._steps[position][tag, inside_tag] + self._emissions[position, inside_tag]
            tag = inside_tag
        return float(score), tag


def _log_sums(scores: _Doubles, steps: Sequence[_Doubles]) -> tuple[_Doubles, _Doubles]:
    """For each position and tag, the log of the summed weights of all that can precede it, and can follow it."""
    before, after = np.zeros_like(scores), np.zeros_like(scores)
    for position in range(1, len(scores)):
        before[position] = _logsumexp((before[position - 1] + scores[position - 1])[:, None] + steps[position], axis=0)
    for position in range(len(scores) - 1, 0, -1):
        after[position - 1] = _logsumexp(steps[position] + scores[position] + after[position], axis=1)
    return before, after


def _scaled_sums(
    scores: _Doubles, moves: _Doubles, continues: Sequence[bool] | None
) -> tuple[_Doubles, _Doubles] | None:
    """The same by matrix products, which is several times faster, or None if underflow would show in the result.

    Underflow can only lower the forward total. The backward sweep raises each factor to a floor at which nothing
    underflows, and that can only raise its total. So if the totals agree, both sweeps are right.
    """
    peaks, move_peak = scores.max(axis=1, keepdims=True), moves.max()
    with np.errstate(all="ignore"):
        factors, weights = np.exp(scores - peaks), np.exp(moves - move_peak)
        forward = _steps(weights[0], weights[1], continues, len(scores))[1:]
        before, lower = _sweep(factors, forward)
        raised = np.maximum(weights, _FLOOR)
        backward = _steps(raised[0].T, raised[1].T, continues, len(scores))[:0:-1]
        after, upper = _sweep(np.maximum(factors[::-1], _FLOOR), backward)
        if not abs(upper.sum() - lower.sum()) < _NEGLIGIBLE:
            return None
    before[1:] += (lower + peaks + move_peak)[:-1].cumsum(axis=0)
    after[1:] += (upper + peaks[::-1] + move_peak)[:-1].cumsum(axis=0)
    return before, after[::-1]


def _sweep(factors: _Doubles, steps: Sequence[_Doubles]) -> tuple[_Doubles, _Doubles]:
    """In logarithms: the scaled weights that arrive at each position, and what the position was then divided by."""
    arriving, ones = np.ones(factors.shape), np.ones(factors.shape[1])
    for position, step in enumerate(steps):
        weights = arriving[position] * factors[position]
        weights /= weights.dot(ones)
        weights.dot(step, out=arriving[position + 1])
    return np.log(arriving), np.log((arriving * factors).sum(axis=1, keepdims=True))


def _steps(between: Any, inside: Any, continues: Sequence[bool] | None, length: int) -> list[Any]:
    """The matrix that leads into each position."""
    if continues is None:
        return [between] * length
    if len(continues) != length:
        raise PiicrfError(f"{len(continues)} word flags were given for {length} tokens")
    return [inside if flag else between for flag in continues]


def _logsumexp(scores: _Doubles, axis: int) -> Any:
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
