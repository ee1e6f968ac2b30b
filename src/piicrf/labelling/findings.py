"""What one model says of a text, and the bundle's own findings."""

from collections.abc import Iterable
from enum import IntEnum
from typing import NamedTuple

from piicrf.evaluation.metrics import character_mask
from piicrf.policy.selection import Selection
from piicrf.spans import Entity
from piicrf.tagger import Tagger

# The CRF is decoded twice more, with this much added to and taken from the score of O.
PUSH = 3.0


class Level(IntEnum):
    POSSIBLE = 0  # not masked, but close to it, or let through by the policy
    LIKELY = 1
    SURE = 2
    RULE = 3


class Finding(NamedTuple):
    """`label` is a type, or from a teacher a partial label. It holds no text, so it may be kept on disk."""

    start: int
    end: int
    label: str
    level: int
    confidence: float

    @property
    def is_masked(self) -> bool:
        return self.level >= Level.LIKELY


def bundle_findings(tagger: Tagger, selection: Selection, text: str) -> list[Finding]:
    """What `detect` masks, and what it nearly masks. Sorted and disjoint."""
    scored = tagger.score(text)
    masked = tagger.entities(scored, selection)
    taken = character_mask(text, masked)
    firm = character_mask(text, tagger.decode(scored, -PUSH) if masked else ())

    def level(entity: Entity) -> Level:
        if entity.source == "rule":
            return Level.RULE
        return Level.SURE if firm[entity.start] and firm[entity.end - 1] else Level.LIKELY

    findings = [_finding(entity, level(entity)) for entity in masked]
    near = (entity for entity in tagger.decode(scored, PUSH) if not any(taken[entity.start : entity.end]))
    return disjoint([*findings, *(_finding(entity, Level.POSSIBLE) for entity in near)])


def disjoint(findings: Iterable[Finding]) -> list[Finding]:
    """Sorted, without those that reach into an earlier one."""
    kept: list[Finding] = []
    for finding in sorted(findings):
        if not kept or kept[-1].end <= finding.start:
            kept.append(finding)
    return kept


def _finding(entity: Entity, level: Level) -> Finding:
    return Finding(entity.start, entity.end, entity.label, level, round(entity.confidence, 3))
