"""One pass of a model over labelled texts, into sums whose size does not grow with the data."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import asdict, replace
from typing import Any

from piicrf.evaluation.metrics import WORD, Counts, count, judge
from piicrf.evaluation.report.intervals import Draws, Totals
from piicrf.evaluation.report.outcomes import Mistake, counts_by_label, excerpt, mistakes
from piicrf.policy.selection import Selection, in_original, select
from piicrf.spans import Entity, Example
from piicrf.tagger import Tagger

THRESHOLDS = (0.0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99)
CALIBRATION_BINS = 10
MAX_MISTAKES = 50  # in each of MISTAKE_GROUPS
MISTAKE_GROUPS = ("leaks", "false_alarms", "masked_inexactly")
EVERY_LABEL = ""  # no type can have this name


class Tally:
    """Everything that is counted for one model."""

    def __init__(self, tagger: Tagger, selection: Selection, keep_mistakes: bool = False) -> None:
        tagger.check(selection)
        self.tagger = tagger
        point = tagger.tuning.operating_points[selection.operating_point]
        self.threshold = point.threshold if selection.threshold is None else selection.threshold
        self.selection = selection
        self.totals: Totals[tuple[str, str, str]] = Totals()  # (source, label, field of Counts, "texts" or "words")
        self.sweep = dict.fromkeys(sorted({*THRESHOLDS, self.threshold}), Counts())
        self.operating_points = dict.fromkeys(tagger.tuning.operating_points, Counts())
        self.confusions: Counter[tuple[str, str | None, str | None]] = Counter()  # (kind, gold, found)
        self.calibration: defaultdict[int, list[float]] = defaultdict(lambda: [0, 0.0, 0])  # count, confidence, right
        self.keep_mistakes = keep_mistakes
        self.mistake_counts: Counter[str] = Counter()
        self.mistakes: dict[str, list[dict[str, Any]]] = {group: [] for group in MISTAKE_GROUPS}

    def add(self, source: str, number: int, example: Example, weights: Draws) -> None:
        """Run the model on a source's `number`th example, and count it with the text's bootstrap weights."""
        scored = self.tagger.score(example.text)
        points = self.tagger.tuning.operating_points
        penalties = {point.outside_penalty for point in points.values()}
        paths = {penalty: self.tagger.mentions(scored, penalty) for penalty in penalties}
        decoded = paths[points[self.selection.operating_point].outside_penalty]
        selector = self.tagger.selector(scored, self.selection)

        # Most thresholds keep the same entities, and counting them is a pass over the text.
        known: dict[tuple[Entity, ...], Counts] = {}

        def counts_at(found: Sequence[Entity], threshold: float) -> Counts:
            kept = tuple(entity for entity in found if entity.confidence >= threshold)
            if kept not in known:
                known[kept] = count(example, selector.entities(kept, threshold))
            return known[kept]

        for threshold in self.sweep:
            self.sweep[threshold] += counts_at(decoded, threshold)
        for name, point in points.items():
            self.operating_points[name] += counts_at(paths[point.outside_penalty], point.threshold)

        entities = selector.entities(decoded, self.threshold)
        judgement = judge(example, entities)
        whole = asdict(counts_at(decoded, self.threshold)) | {"texts": 1, "words": len(WORD.findall(example.text))}
        self.totals.add({(source, EVERY_LABEL, field): value for field, value in whole.items()}, weights)
        by_label = counts_by_label(example, entities, judgement)
        self.totals.add({(source, label, field): value for (label, field), value in by_label.items()}, weights)
        for mistake in mistakes(example, entities, judgement):
            self._add_mistake(source, number, example.text, entities, mistake)
        self._add_calibration(example, in_original(example.text, scored.view, decoded))

    def _add_mistake(self, source: str, number: int, text: str, entities: Sequence[Entity], mistake: Mistake) -> None:
        self.confusions[mistake.kind, mistake.gold, mistake.found] += 1
        group = "leaks" if mistake.leaked else "false_alarms" if mistake.gold is None else "masked_inexactly"
        self.mistake_counts[group] += 1
        if self.keep_mistakes and len(self.mistakes[group]) < MAX_MISTAKES:
            place = {"source": source, "example": number}
            self.mistakes[group].append(place | asdict(mistake) | {"excerpt": excerpt(text, entities, mistake)})

    def _add_calibration(self, example: Example, decoded: Sequence[Entity]) -> None:
        # Before the threshold, which would hide the low bins, and before repeats, which only copy a confidence.
        judgement = judge(example, select(example.text, decoded, replace(self.selection, repeats=False), 0.0))
        verdicts = [(entity, True) for _, entities in judgement.matched for entity in entities]
        for entity, right in verdicts + [(entity, False) for entity in judgement.spurious]:
            sums = self.calibration[min(int(entity.confidence * CALIBRATION_BINS), CALIBRATION_BINS - 1)]
            sums[0] += 1
            sums[1] += entity.confidence
            sums[2] += right
