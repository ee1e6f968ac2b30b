"""The verdicts of `piicrf quantize` on healthy and on damaged graphs, over several samples of generated text.

    python bench/checks/gate.py build/checkpoint [CHECKPOINT...] [--samples 3] [--tokens 25000]

Each row gives the range over the samples. Every product is in INT8, and no window leaves early.
"""

import argparse
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import onnx
from onnx import numpy_helper

from piicrf.export.gate import Comparison
from piicrf.export.graph import export_int8
from piicrf.export.validation import Trial, generated, take
from piicrf.quantize import SMOOTHING_TOKENS
from piicrf.training import checkpoint
from piicrf.training.casing import Forms

sys.path.append(str(Path(__file__).resolve().parents[1] / "speed"))

from tables import Row, table  # noqa: E402

# (the product's number, its INT8 weights) -> the weights that the graph then acts as if it had
Damage = Callable[[int, np.ndarray], np.ndarray]


def _corrupted(share: float, number: int, codes: np.ndarray) -> np.ndarray:
    """A share of the second product's rows is overwritten with other bytes."""
    if number == 1:
        rows = codes[: int(share * len(codes))]
        rows[:] = np.random.default_rng(0).integers(-128, 128, rows.shape)
    return codes


DAMAGE: dict[str, Damage] = {
    "healthy": lambda _, codes: codes,
    "4-bit weights": lambda _, codes: np.rint(codes / 8) * 8,
    "3-bit weights": lambda _, codes: np.rint(codes / 16) * 16,
    "saturated": lambda _, codes: codes.clip(-16, 16),  # on any CPU, unlike the sums that 8-bit weights overflow
    "slightly corrupted": partial(_corrupted, 0.1),
    "corrupted": partial(_corrupted, 1),
}


def damaged(graph: bytes, damage: Damage) -> bytes:
    model = onnx.load_from_string(graph)
    for number, tensor in enumerate(item for item in model.graph.initializer if item.name.endswith("_quantized")):
        codes = damage(number, numpy_helper.to_array(tensor).copy())
        tensor.CopyFrom(numpy_helper.from_array(codes.astype(np.int8), tensor.name))
    return model.SerializeToString()


def verdicts(folder: Path, samples: int, tokens: int, max_loss: float = 0.5) -> list[Row]:
    model, vocabulary = checkpoint.load(folder)
    settings = checkpoint.read_settings(folder) | {"generator_weight": 1}
    trials = [Trial(model, vocabulary, take(generated(settings, 1 + n), vocabulary, tokens)) for n in range(samples)]
    graph = export_int8(model, trials[0].samples(SMOOTHING_TOKENS), Forms.of(vocabulary))
    found = {name: [trial.run(damaged(graph, damage))[0] for trial in trials] for name, damage in DAMAGE.items()}
    return [{"Checkpoint": folder.name, "Graph": name} | _summary(runs, max_loss) for name, runs in found.items()]


def _summary(runs: list[Comparison], max_loss: float) -> Row:
    def spread(figure: Callable[[Comparison], float]) -> str:
        values = list(map(figure, runs))
        return f"{min(values):.2f} to {max(values):.2f}"

    return {
        "Spans a sample": sum(found.reference.gold for found in runs) // len(runs),
        "F1 lost": spread(lambda found: found.f1.points),
        "Coverage lost": spread(lambda found: found.coverage.points),
        "Drift": spread(lambda found: found.drift),
        "Refused": f"{sum(bool(found.fault(max_loss)) for found in runs)} of {len(runs)}",
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("checkpoints", type=Path, nargs="+")
    parser.add_argument("--samples", type=int, default=3)
    parser.add_argument("--tokens", type=int, default=25_000, help="in each sample")
    args = parser.parse_args()
    print(table([row for folder in args.checkpoints for row in verdicts(folder, args.samples, args.tokens)]))
