"""The steps from rows to tasks, around one bundle and perhaps a teacher."""

import hashlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from piicrf.corpora import Source
from piicrf.errors import say
from piicrf.labelling.choosing import choose
from piicrf.labelling.findings import Finding, bundle_findings
from piicrf.labelling.journal import Journal
from piicrf.labelling.tasks import task_of
from piicrf.labelling.texts import Row
from piicrf.labelling.verdicts import verdicts
from piicrf.policy.policy import BROAD, PERSONAL, known_types
from piicrf.policy.selection import Selection
from piicrf.spans import OUTSIDE
from piicrf.tagger import open_tagger
from piicrf.tags import types_of


class Labeller:
    """`teacher` is a model's name or folder, with the options of a data source. Without one, PyTorch is not loaded."""

    def __init__(self, bundle: Path, selection: Selection, journal: Journal, teacher: str | None = None) -> None:
        self._tagger, self._selection, self._journal = open_tagger(bundle), selection, journal
        self._tagger.check(selection)
        self.types = known_types(selection.policy, types_of(self._tagger.tags))
        manifest = hashlib.sha256((bundle / "manifest.json").read_bytes()).hexdigest()  # it has the other files' hashes
        self._identity = f"{manifest} {_described(selection)}"
        self._models = f"piicrf bundle {manifest[:8]}"
        self._teacher = None
        if teacher:
            from piicrf.labelling.teacher import Teacher

            source = Source.parse(teacher)
            self._teacher = Teacher(source, self.types)
            self._models += f" and {Path(source.path).resolve().name if Path(source.path).exists() else source.path}"

    def findings(self, rows: Sequence[Row]) -> list[list[Finding]]:
        """The bundle's own, for each row."""

        def find(texts: Sequence[str]) -> list[list[Finding]]:
            return [bundle_findings(self._tagger, self._selection, text) for text in texts]

        return self._journal.findings("bundle", self._identity, find, [row.text for row in rows])

    def tasks(self, rows: Sequence[Row], own: Sequence[list[Finding]], count: int | None) -> Iterator[dict[str, Any]]:
        """Of the best `count` rows, or of all in their order."""
        texts, teacher = [row.text for row in rows], self._teacher
        looks_for = teacher.looks_for if teacher else frozenset()
        taught = self._journal.findings("teacher", teacher.identity, teacher.findings, texts) if teacher else None
        judged = [verdicts(text, own[at], taught[at] if taught else (), looks_for) for at, text in enumerate(texts)]
        chosen = range(len(rows)) if count is None else choose(texts, judged, count)
        if count is not None and len(chosen) < min(count, len(rows)):
            say(f"only {len(chosen):,} of the texts are not near-duplicates of each other")
        # One model's silence is no evidence: training on it would only confirm the model's own misses.
        unmarked = [name for name in self.types if name not in looks_for]
        for at in chosen:
            spans = [span for span, _ in judged[at] if span.label != OUTSIDE]
            doubt = sum(doubt for _, doubt in judged[at])
            yield task_of(rows[at], spans, doubt=doubt, models=self._models, unmarked=unmarked)


def _described(selection: Selection) -> str:
    """With the content of the policy's file, which may have been edited since a run was interrupted."""
    name = selection.policy.name
    return f"{selection!r} {'' if name in (BROAD, PERSONAL) else Path(name).read_bytes()!r}"
