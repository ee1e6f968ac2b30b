"""The temperature and the operating points, fitted on validation data."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from itertools import pairwise

from piicrf.bundle.folder import OperatingPoint, Tuning
from piicrf.evaluation.metrics import Counts, count, judge
from piicrf.model import PiiCrfModel
from piicrf.policy.selection import Selection, select
from piicrf.spans import Entity, Example
from piicrf.tagger import Scored, Tagger

TEMPERATURES = (0.8, 1.0, 1.25, 1.6, 2.0, 2.5, 3.2)
OUTSIDE_PENALTIES = (0.0, 0.5, 1.0, 2.0, 3.0, 4.0, 6.0)
THRESHOLDS = (0.0, 0.1, 0.2, 0.3, 0.4, 0.5)
# `balanced` leaves plain Viterbi only for a gain in mask F1 above this. Validation text is denser in personal data
# than real text, where the penalty that wins a smaller gain costs several points in false alarms.
MIN_GAIN = 0.01
# The word precision that `strict` may give up for coverage.
STRICT_PRECISION_COST = 0.3
# The logit above which a mention counts as public. A private one that is taken for public leaks, and on the
# default model's validation text this is the lowest whole number at which under 1% of private names are.
PUBLIC_THRESHOLD = 3.0

Validation = Sequence[tuple[Example, Scored]]


def public_threshold(model: PiiCrfModel) -> float | None:
    return PUBLIC_THRESHOLD if model.config.public_loss_weight > 0 else None


def fit_tuning(tagger: Tagger, validation: Validation) -> tuple[Tuning, dict[str, Counts]]:
    """Also returns how each operating point does. The tagger's `public_threshold` stays."""
    tuning = replace(tagger.tuning, temperature=_best_temperature(tagger, validation))
    tagger = replace(tagger, tuning=tuning)
    counts = defaultdict(list)
    for example, scored in validation:
        counted: dict[tuple[Entity, ...], Counts] = {}  # most of a text's points give the same entities
        for penalty, entities in _decoded(tagger, scored).items():
            for threshold in THRESHOLDS:
                if (kept := tuple(entity for entity in entities if entity.confidence >= threshold)) not in counted:
                    counted[kept] = count(example, select(example.text, kept, Selection(), threshold))
                counts[OperatingPoint(penalty, threshold)].append(counted[kept])
    results = {point: sum(texts, Counts()) for point, texts in counts.items()}
    points = choose_operating_points(results)
    return replace(tuning, operating_points=points), {name: results[point] for name, point in points.items()}


def _decoded(tagger: Tagger, scored: Scored) -> dict[float, list[Entity]]:
    """At each penalty. A path's score is linear in it, so a path that wins at two penalties wins between them."""
    at = cache(lambda index: tagger.decode(scored, OUTSIDE_PENALTIES[index]))

    def between(low: int, high: int) -> list[list[Entity]]:  # without `high`
        if high - low == 1 or at(low) == at(high):
            return [at(low)] * (high - low)
        return between(low, middle := (low + high) // 2) + between(middle, high)

    last = len(OUTSIDE_PENALTIES) - 1
    return dict(zip(OUTSIDE_PENALTIES, [*between(0, last), at(last)], strict=True))


def _best_temperature(tagger: Tagger, validation: Validation) -> float:
    """The log loss has one valley, so the search ends where it starts to rise."""
    loss = cache(lambda value: _log_loss(replace(tagger, tuning=Tuning(value)), validation))
    return next((value for value, warmer in pairwise(TEMPERATURES) if loss(value) <= loss(warmer)), TEMPERATURES[-1])


def choose_operating_points(results: dict[OperatingPoint, Counts]) -> dict[str, OperatingPoint]:
    """`results` run from the plainest point to the most altered."""
    best = max(counts.mask_f1 for counts in results.values())
    balanced = next(point for point, counts in results.items() if counts.mask_f1 >= best - MIN_GAIN)
    floor = results[balanced].word_precision - STRICT_PRECISION_COST
    affordable = [point for point, counts in results.items() if counts.word_precision >= floor]
    # Real text is harder than validation text, so of equals the larger penalty wins.
    strict = max(affordable, key=lambda point: (results[point].covered, point.outside_penalty, -point.threshold))
    return {"balanced": balanced, "strict": strict}


def _log_loss(tagger: Tagger, validation: Validation) -> float:
    """Of the confidences, read as forecasts that a span is exactly right."""
    chances = []
    for example, scored in validation:
        judgement = judge(example, tagger.decode(scored))
        chances += [entity.confidence for _, entities in judgement.matched for entity in entities]
        chances += [1 - entity.confidence for entity in judgement.spurious]
    return -sum(math.log(max(chance, 1e-6)) for chance in chances)
