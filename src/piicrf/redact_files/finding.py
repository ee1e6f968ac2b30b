"""What is personal in each value of a file: the detector reads each record, and then each column is judged."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import lru_cache, partial

from piicrf.detector import Detector
from piicrf.errors import PiicrfError
from piicrf.policy.columns import Columns, masked_whole
from piicrf.policy.policy import column_rule, find_own
from piicrf.policy.selection import Selector, select
from piicrf.policy.tables import Tables
from piicrf.redact_files.form import Form, forms_of
from piicrf.redact_files.parts import Part
from piicrf.redact_files.workers import Found, Task, detect_here
from piicrf.spans import Entity
from piicrf.text.tokens import check_length
from piicrf.text.view import readable

# So many records are read before the first is written, so that their columns can be judged.
BATCH_RECORDS = 200
_BATCH_WEIGHT = 2_000_000
_TASK_WEIGHT = 50_000
_MAX_CACHED_KEY = 200


class Finder:
    """`detect` runs the detector on tasks, in order. It may read ahead."""

    def __init__(self, detector: Detector, detect: Callable[[Iterable[Task]], Iterator[Found]] | None = None) -> None:
        self.selection = detector.selection()
        self._without_repeats = replace(self.selection, repeats=False)  # the record's conversation finds them
        self._detect = detect or partial(detect_here, detector)
        self._by_rules_cached = lru_cache(4096)(self._by_rules)  # every record has the same keys

    def detected(self, parts: Iterable[Part]) -> Iterator[Part]:
        """Fill in what the detector finds. The parts may be those of many files, so that small ones share the cores."""
        waiting: deque[list[tuple[Part, list[Form]]]] = deque()

        def tasks() -> Iterator[Task]:
            for batch in _batches(parts, _TASK_WEIGHT):
                waiting.append([(part, self._forms(part)) for part in batch])
                yield [form.text for _, forms in waiting[-1] for form in forms]

        for found in map(iter, self._detect(tasks())):
            for part, forms in waiting.popleft():
                for form in forms:
                    for value, entities in form.shared(next(found)):
                        value.found = entities
                yield part

    def judged(self, parts: Iterable[Part]) -> Iterator[Part]:
        """Apply the verdicts of one file's columns, under the user's options."""
        columns = Columns()
        for batch in _batches(parts, _BATCH_WEIGHT):
            for part in batch:
                for value in part.fields:
                    if not value.is_structure and not value.is_harmless:
                        columns.count(value)
            for part in batch:
                self._judge(part, columns)
                yield part

    def _forms(self, part: Part) -> list[Form]:
        part.fields = [value for value in part.fields if value.text.strip()]
        read = [value for value in part.fields if not value.is_structure and not value.is_harmless]
        forms = forms_of(read, part.before, part.after)
        try:
            for form in forms:
                check_length(form.text)
        except PiicrfError as error:
            raise PiicrfError(f"{part.file}:{part.line}: {error}") from None
        return forms

    def _judge(self, part: Part, columns: Columns) -> None:
        rules = {value: rule for value in part.fields if (rule := column_rule(self.selection.policy, value.path))}
        values = [value for value in part.fields if not value.is_structure or value in rules]
        for form in forms_of(value for value in values if value.is_harmless):
            for value, entities in form.shared(find_own(self.selection.policy, form.text)):
                value.found = entities
        for value in values:
            value.found, value.is_kept = columns.judged(value), columns.is_kept(value)
        for value, rule in rules.items():
            value.is_kept, value.is_allowed = False, not rule.label
            value.found = masked_whole(value.text, rule) if rule.label else []
        for form in forms_of(values):
            for value, entities in form.shared(select(form.text, form.collected(), self._without_repeats, 0)):
                value.found = entities
        for value in part.fields:
            if value.is_structure and value not in rules and not value.is_media:
                find = self._by_rules_cached if len(value.text) <= _MAX_CACHED_KEY else self._by_rules
                value.found = find(value.text)

    def _by_rules(self, text: str) -> list[Entity]:
        view = readable(text)
        return Selector(text, view, Tables(text, view), self.selection).entities([], threshold=0)


def _batches(parts: Iterable[Part], most_weight: int) -> Iterator[list[Part]]:
    batch: list[Part] = []
    weight = records = 0
    for part in parts:
        batch.append(part)
        weight += part.weight
        records += any(value.text for value in part.fields)
        if records == BATCH_RECORDS or weight > most_weight:
            yield batch
            batch, weight, records = [], 0, 0
    if batch:
        yield batch
