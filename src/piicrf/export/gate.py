"""Whether a graph may stand in for its checkpoint."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from piicrf.crf.decoding import Scores
from piicrf.evaluation.metrics import Counts, count
from piicrf.export.exits import left_early
from piicrf.export.tuning import OUTSIDE_PENALTIES
from piicrf.spans import Entity, Example
from piicrf.tagger import Scored, Tagger

# The standard errors by which a measured loss must pass the allowance: the half-width of a 99% interval.
STANDARD_ERRORS = 2.58
# A few spans, or none, would make any drift look large.
_FEWEST_SPANS = 20


@dataclass(frozen=True)
class Results:
    """One model's, text by text."""

    scored: list[Scored]
    counts: list[Counts]
    strict: list[list[Entity]]  # at the largest penalty that `strict` may get
    strict_counts: list[Counts]

    @classmethod
    def of(cls, tagger: Tagger, examples: Sequence[Example]) -> "Results":
        scored = [tagger.score(example.text) for example in examples]
        plain, strict = ([tagger.decode(one, penalty) for one in scored] for penalty in (0, max(OUTSIDE_PENALTIES)))
        return cls(scored, list(map(count, examples, plain)), strict, list(map(count, examples, strict)))

    @property
    def total(self) -> Counts:
        return sum(self.counts, Counts())


@dataclass(frozen=True)
class Loss:
    """In points, with the margin of its 99% interval."""

    points: float
    margin: float

    def __str__(self) -> str:
        return f"{self.points:.2f} +/- {self.margin:.2f}"


@dataclass(frozen=True)
class Comparison:
    reference: Counts
    candidate: Counts
    f1: Loss
    coverage: Loss
    strict_coverage: Loss
    drift: float  # the summed `divergence` of the tokens, for each 100 spans

    def fault(self, max_loss: float) -> str | None:
        """What is wrong with the candidate, in words that follow its name."""
        for figure, loss in (("F1", self.f1), ("coverage", self.coverage), ("strict coverage", self.strict_coverage)):
            if not loss.points - loss.margin <= max_loss:
                return f"loses {loss} points of {figure} on {self.reference.gold} spans, and {max_loss:g} are allowed"
        if not self.drift <= (limit := drift_limit(max_loss)):
            return f"drifts by {self.drift:.2f} from the checkpoint's probabilities, and {limit:g} is allowed"
        return None


def drift_limit(max_loss: float) -> float:
    return 1 + 2 * max_loss


def compare(reference: Results, candidate: Results) -> Comparison:
    """Of the same texts."""
    pairs = list(zip(reference.counts, candidate.counts, strict=True))
    strict_pairs = zip(reference.strict_counts, candidate.strict_counts, strict=True)
    drift = sum(
        divergence(old.emissions, new.emissions) for old, new in zip(reference.scored, candidate.scored, strict=True)
    )
    total = reference.total
    return Comparison(
        total,
        candidate.total,
        f1=_paired_loss([[(2 * side.exact, side.gold + side.found) for side in pair] for pair in pairs]),
        coverage=_paired_loss([[(side.covered, side.gold) for side in pair] for pair in pairs]),
        strict_coverage=_paired_loss([[(side.covered, side.gold) for side in pair] for pair in strict_pairs]),
        drift=100 * drift / max(total.gold, total.found, _FEWEST_SPANS),
    )


def _paired_loss(fractions: list[list[tuple[int, int]]]) -> Loss:
    """The fall of a ratio of sums. Each text gives (numerator, denominator) of the reference, then of the candidate.

    The loss is a sum with one term a text, which is zero where the models agree. Were each term as likely to have
    the other sign, the sum's variance would be their sum of squares: McNemar's test, for texts of several spans.
    """
    (old_parts, old_wholes), (new_parts, new_wholes) = np.array(fractions, np.float64).transpose(1, 2, 0)
    ratio = old_parts.sum() / max(1, old_wholes.sum())
    terms = 100 * (old_parts - new_parts - ratio * (old_wholes - new_wholes)) / max(1, new_wholes.sum())
    return Loss(float(terms.sum()), STANDARD_ERRORS * math.hypot(*terms))


def divergence(reference: Scores, candidate: Scores) -> float:
    """The squared distance between the roots of the tags' probabilities (Hellinger's), summed over tokens.

    While it is small, it is about half the Kullback-Leibler divergence, and near the number of decisions that a
    calibrated model would newly get wrong. A token adds at most 2. One that left early adds nothing, or enough
    harmless text would fail any exit; the losses judge those.
    """
    return float(np.square(_roots(reference) - _roots(candidate))[~left_early(candidate)].sum())


def _roots(emissions: Scores) -> NDArray[np.float64]:
    scores = emissions.astype(np.float64)
    chances = np.exp(scores - np.logaddexp.reduce(scores, axis=1, keepdims=True))
    roots: NDArray[np.float64] = np.sqrt(chances)
    return roots
