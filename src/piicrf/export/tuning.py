"""The temperature and the operating points, fitted on validation data."""

import math
from collections.abc import Sequence
from dataclasses import replace

from piicrf.evaluation.metrics import Counts, count, judge
from piicrf.inference.bundle import OperatingPoint, Tuning
from piicrf.inference.selection import Selection, select
from piicrf.inference.tagger import Scored, Tagger
from piicrf.spans import Example

TEMPERATURES = (0.8, 1.0, 1.25, 1.6, 2.0, 2.5, 3.2)
OUTSIDE_PENALTIES = (0.0, 0.5, 1.0, 2.0, 3.0, 4.0, 6.0)
THRESHOLDS = (0.0, 0.1, 0.2, 0.3, 0.4, 0.5)
# `balanced` leaves plain Viterbi only for a gain in mask F1 above this; less is noise on a validation set.
MIN_GAIN = 0.002
# The word precision that `strict` may give up for coverage.
STRICT_PRECISION_COST = 0.3

Validation = Sequence[tuple[Example, Scored]]


def fit_tuning(tagger: Tagger, validation: Validation) -> tuple[Tuning, dict[str, Counts]]:
    """Also returns how each operating point does."""
    temperature = min(TEMPERATURES, key=lambda value: _log_loss(replace(tagger, tuning=Tuning(value)), validation))
    tagger = replace(tagger, tuning=Tuning(temperature))
    results: dict[OperatingPoint, Counts] = {}
    for penalty in OUTSIDE_PENALTIES:
        found = [(example, tagger.decode(scored, penalty)) for example, scored in validation]
        for threshold in THRESHOLDS:
            results[OperatingPoint(penalty, threshold)] = sum(
                (count(example, select(example.text, entities, Selection(), threshold)) for example, entities in found),
                Counts(),
            )
    points = choose_operating_points(results)
    return Tuning(temperature, points), {name: results[point] for name, point in points.items()}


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
