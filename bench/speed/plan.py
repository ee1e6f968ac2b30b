"""What one run measures, and how much."""

from dataclasses import dataclass
from pathlib import Path

from contestants import Roster
from texts import Ruler


@dataclass(frozen=True)
class Effort:
    samples: int = 1000
    rounds: int = 20
    warm_up_seconds: float = 0.7
    lengths: tuple[tuple[int, int], ...] = ((30, 200), (500, 12))  # tokens, and texts of that length
    long_texts: tuple[int, int] = (20_000, 2)
    load_rounds: int = 12
    load_seconds: float = 1.5
    starts: int = 5
    viterbi_runs: int = 5
    viterbi_time: str = "300ms"
    steps: int = 20


QUICK = Effort(20, 2, 0.02, ((30, 10), (500, 2)), (2_000, 1), 2, 0.1, 1, 2, "10x", 2)


@dataclass(frozen=True)
class Plan:
    sidecar: Path
    bundles: dict[str, Path]  # "default", and perhaps "small"
    checkpoint: Path
    spacy_model: str
    privacy_filter: str  # empty to leave it out
    texts: list[str]
    own_texts: bool
    ruler: Ruler  # of the default bundle
    effort: Effort
    roster: Roster

    @property
    def without_checkpoint(self) -> str:
        """Why what needs the checkpoint is skipped; empty if it is there."""
        return "" if self.checkpoint.is_dir() else "no checkpoint; run `make train`, or give `--checkpoint DIR`"
