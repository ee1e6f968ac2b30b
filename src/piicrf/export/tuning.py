"""The temperature and the operating points, fitted on validation data."""

import math
import random
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from itertools import islice, pairwise
from pathlib import Path

from piicrf.bundle.folder import OperatingPoint, Tuning
from piicrf.corpora import Source, read_examples
from piicrf.evaluation.metrics import Counts, count, judge
from piicrf.policy.selection import Selection, select
from piicrf.spans import Entity, Example
from piicrf.tagger import Scored, Tagger
from piicrf.training import checkpoint

TEMPERATURES = (0.8, 1.0, 1.25, 1.6, 2.0, 2.5, 3.2)
OUTSIDE_PENALTIES = (0.0, 0.5, 0.75, 1.0, 1.5, 2.0, 3.0, 4.0, 6.0)
THRESHOLDS = (0.0, 0.1, 0.2, 0.3, 0.4, 0.5)
# On real text, `balanced` counts a leak as this many times worse than a masked harmless word. On generated text it
# counts both the same, because that text hides the false alarms that a penalty raises in real prose.
LEAK_COST = 3.0
# It takes the plainest point within this of the best. Validation text is denser in personal data than a prompt,
# where the penalty that wins a smaller gain costs several points in false alarms.
MIN_GAIN = 0.015
# Fewer spans of real text than this say too little, and generated text then helps.
FEWEST_REAL_SPANS = 100
# The word precision that `strict` may give up for coverage.
STRICT_PRECISION_COST = 0.3

Validation = Sequence[tuple[Example, Scored]]


def real_texts(folder: Path) -> list[Example]:
    """A checkpoint's validation texts that people wrote, or none if they are too few to tune on."""
    count = checkpoint.read_record(folder).get("real_validation_texts", 0)
    texts = list(islice(read_examples(Source(str(folder / checkpoint.VALIDATION), map="none")), count))
    random.Random(0).shuffle(texts)  # they come source by source, and only the first may be used
    return texts if sum(not span.optional for text in texts for span in text.spans) >= FEWEST_REAL_SPANS else []


def fit_tuning(tagger: Tagger, validation: Validation, *, is_real: bool) -> tuple[Tuning, dict[str, Counts]]:
    """Also returns how each operating point does."""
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
    points = choose_operating_points(results, LEAK_COST if is_real else 1)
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


def choose_operating_points(results: dict[OperatingPoint, Counts], leak_cost: float) -> dict[str, OperatingPoint]:
    """`results` run from the plainest point to the most altered."""
    merits = {point: _merit(counts, leak_cost) for point, counts in results.items()}
    best = max(merits.values())
    balanced = next(point for point, merit in merits.items() if merit >= best - MIN_GAIN)
    floor = results[balanced].word_precision - STRICT_PRECISION_COST
    affordable = [point for point, counts in results.items() if counts.word_precision >= floor]
    # Real text is harder than validation text, so of equals the larger penalty wins.
    strict = max(affordable, key=lambda point: (results[point].covered, point.outside_penalty, -point.threshold))
    return {"balanced": balanced, "strict": strict}


def _merit(counts: Counts, leak_cost: float) -> float:
    """The harmonic mean of coverage and word precision, weighted by what each fault costs."""
    coverage, precision = counts.coverage, counts.word_precision
    return (1 + leak_cost) * coverage * precision / (leak_cost * precision + coverage or 1)


def _log_loss(tagger: Tagger, validation: Validation) -> float:
    """Of the confidences, read as forecasts that a span is exactly right."""
    chances = []
    for example, scored in validation:
        judgement = judge(example, tagger.decode(scored))
        chances += [entity.confidence for _, entities in judgement.matched for entity in entities]
        chances += [1 - entity.confidence for entity in judgement.spurious]
    return -sum(math.log(max(chance, 1e-6)) for chance in chances)
