"""A bundle or a checkpoint, opened for evaluation."""

import json
import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from piicrf.bundle.folder import MANIFEST
from piicrf.bundle.hub import bundle_folder, is_on_hub
from piicrf.errors import PiicrfError
from piicrf.tagger import Tagger, open_tagger

_TRAINING_RECORD = "training.json"


@dataclass(frozen=True)
class Model:
    """A tagger with what the report says about its origin."""

    path: str
    kind: str  # "bundle" or "checkpoint"
    tagger: Tagger
    training_curve: list[dict[str, float]]


def open_bundle(bundle: Path) -> Model:
    """Open a bundle's folder or repository. This does not import torch."""
    folder = bundle_folder(bundle)
    tagger = open_tagger(folder)
    return Model(str(bundle), "bundle", tagger, _curve(_read(folder / MANIFEST).get("training")))


def open_checkpoint(folder: Path) -> Model:
    """Open a checkpoint."""
    from piicrf.evaluation.torch_tagger import checkpoint_tagger

    return Model(str(folder), "checkpoint", checkpoint_tagger(folder), _curve(_read(folder / _TRAINING_RECORD)))


def open_either(folder: Path) -> Model:
    """Open a bundle or a checkpoint, whichever the folder holds."""
    if is_on_hub(folder) or (folder / MANIFEST).is_file():
        return open_bundle(folder)
    if (folder / _TRAINING_RECORD).is_file():
        return open_checkpoint(folder)
    raise PiicrfError(f"{folder} has no {MANIFEST} or {_TRAINING_RECORD}; name a bundle or a checkpoint")


def _read(path: Path) -> Any:
    try:
        return json.loads(path.read_bytes()) if path.is_file() else {}
    except ValueError:
        raise PiicrfError(f"{path} is not JSON; copy the whole folder again") from None


def _curve(record: Any) -> list[dict[str, float]]:
    """The finite numbers of a training record. Loading a model does not check it, so it may hold anything."""
    curve = record.get("curve") if isinstance(record, dict) else None
    points = [
        {name: value for name, value in point.items() if type(value) in (int, float) and math.isfinite(value)}
        for point in (curve if isinstance(curve, list) else [])
        if isinstance(point, dict)
    ]
    return [point for point in points if "step" in point]
