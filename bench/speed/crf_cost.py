"""The cost of the CRF: Viterbi in Go, and its share of a training step."""

import os
import re
import shutil
import subprocess
import time
from functools import partial
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from machine import cores
from plan import Plan
from tables import Section, target

from piicrf.errors import PiicrfError

_GO = Path(__file__).resolve().parents[2] / "go"
_RESULT = re.compile(r"^BenchmarkViterbi/(\S+?)(?:-\d+)?\s+\d+\s+([\d.]+) ns/op.*\s(\d+) allocs/op", re.MULTILINE)


def viterbi(plan: Plan) -> Section:
    title, runs = "Viterbi in Go", plan.effort.viterbi_runs
    if not shutil.which("go"):
        return Section(title, "Skipped: it needs Go, from https://go.dev/dl/.")
    environment = {"PIICRF_BUNDLE": str(plan.bundles["default"].resolve())}
    for library in plan.sidecar.resolve().parent.glob("libonnxruntime.*"):
        environment["ONNXRUNTIME_SHARED_LIBRARY_PATH"] = str(library)
    command = ["go", "test", "-run", "^$", "-bench", "Viterbi", "-benchmem", "-benchtime", plan.effort.viterbi_time]
    done = subprocess.run(
        [*command, "-count", str(runs), "./..."], cwd=_GO, env=environment | os.environ, capture_output=True, text=True
    )
    times: dict[str, list[float]] = {}
    allocations: dict[str, int] = {}
    for name, nanoseconds, count in _RESULT.findall(done.stdout):
        times.setdefault(name, []).append(float(nanoseconds) / 1e6)
        allocations[name] = max(int(count), allocations.get(name, 0))
    if done.returncode or not {"textbook", "piicrf"} <= set(times):
        raise PiicrfError(f"BenchmarkViterbi failed, or gave no result:\n{(done.stdout + done.stderr).strip()}")
    ratio = median(times["textbook"]) / median(times["piicrf"])
    return Section(
        title,
        f"`BenchmarkViterbi` on the default bundle's emissions for 512 tokens; the median of {runs} runs.",
        [{"Decoder": name, "ms": median(each), "Allocations": allocations[name]} for name, each in times.items()],
        [
            target("Viterbi: times faster than the textbook loop", ratio, "at least", 8),
            target("Viterbi: allocations once warm", allocations["piicrf"], "at most", 0),
        ],
    )


def training(plan: Plan) -> Section:
    title, what = "The CRF in training", "the CRF's % of a training step"
    if plan.without_checkpoint:
        return Section(title, f"Skipped: {plan.without_checkpoint}.", [], [target(what, None, "under", 5)])
    whole, crf = map(sum, zip(*_time_steps(plan.checkpoint, plan.effort.steps), strict=True))
    steps, share = plan.effort.steps, 100 * crf / whole
    return Section(
        title,
        "Means on the CPU, over generated batches of the default preset, from its shortest texts to its longest. A "
        "step is forward, backward, clipping and fused AdamW; the CRF is `crf_nll` forward and backward on its batch.",
        [{"Steps": steps, "Step ms": 1000 * whole / steps, "CRF ms": 1000 * crf / steps, "CRF %": share}],
        [target(what, share, "under", 5)],
    )


def _time_steps(checkpoint: Path, steps: int) -> list[tuple[float, float]]:
    """The seconds of each step, and of its CRF."""
    import torch

    from piicrf.settings import preset
    from piicrf.training.batches import collate
    from piicrf.training.data import load_data, prepare_data
    from piicrf.training.pretrained import build_model, load_starting_point

    torch.set_num_threads(len(cores()))
    settings = preset("default")
    tokens = 5 * steps * settings.batch_tokens  # a pool to sort by length, as in a real run
    settings = settings.updated({"from_checkpoint": str(checkpoint), "tokens": tokens, "validation_texts": 1})
    start = load_starting_point(settings)
    with TemporaryDirectory() as scratch:
        prepare_data(settings, start.vocabulary, start.types, Path(scratch, "data"))
        data = load_data(Path(scratch, "data"))
        model = build_model(start, data.types, settings).train()
        batch_of = partial(collate, pad_id=start.vocabulary.special_tokens.pad, tag_count=len(model.tags))
        batches = [batch_of([data.batches[int((step + 0.5) * len(data.batches) / steps)]]) for step in range(steps)]
    trained = [parameter for parameter in model.parameters() if parameter.requires_grad]
    optimizer = torch.optim.AdamW(trained, settings.learning_rate, fused=True)
    seconds = []
    for batch in [batches[0], *batches]:
        started = time.perf_counter()
        optimizer.zero_grad()
        outputs = model(**batch)
        outputs.loss.backward()
        torch.nn.utils.clip_grad_norm_(trained, 1.0)
        optimizer.step()
        stepped = time.perf_counter()
        emissions = outputs.emissions.detach().requires_grad_()
        model.crf_nll(emissions, batch["labels"], batch["attention_mask"].bool(), batch.get("permitted")).backward()
        seconds.append((stepped - started, time.perf_counter() - stepped))
    return seconds[1:]  # the first warms up
