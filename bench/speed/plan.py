"""What one run measures, and how much."""

from dataclasses import dataclass
from pathlib import Path

from contestants import Roster
from texts import GIVEN, Ruler


@dataclass(frozen=True)
class Effort:
    samples: int = 600
    rounds: int = 12
    warm_up_seconds: float = 0.7
    long_texts: tuple[int, int] = (20_000, 3)  # tokens, and texts of that length
    files: tuple[int, int] = (10_000, 7)
    load_rounds: int = 6
    load_seconds: float = 1.0
    starts: int = 5


QUICK = Effort(20, 2, 0.02, (2_000, 1), (1_000, 1), 2, 0.1, 1)


@dataclass(frozen=True)
class Plan:
    sidecar: Path
    bundles: dict[str, Path]  # "default", and perhaps "small"
    checkpoint: Path
    presidio_python: str
    spacy_model: str
    privacy_filter: str  # empty to leave it out
    prompts: dict[str, list[str]]  # by their kind
    ruler: Ruler  # of the default bundle
    effort: Effort
    roster: Roster

    @property
    def texts(self) -> list[str]:
        return [text for texts in self.prompts.values() for text in texts]

    @property
    def own_texts(self) -> bool:
        return GIVEN in self.prompts
