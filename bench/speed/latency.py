"""One short text at a time: the sidecar against the baselines."""

import random
from contextlib import ExitStack
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import baselines
import numpy as np
from contestants import in_rounds, warm_up, worker
from machine import LINUX, cores, megabytes
from plan import Plan
from rivals import PRESIDIO, PRIVACY_FILTER, rivals
from tables import Row, Section, target
from texts import HARMLESS, PERSONAL

PADDED, PIPELINE = "Kiji's way (FP32, padded to 512)", "transformers pipeline"
_EVERY = {PADDED: 10, PIPELINE: 3, PRIVACY_FILTER: 20}  # the slow ones take only every nth text
_TIMES_PRESIDIO = {HARMLESS: 6, PERSONAL: 3}


def measure(plan: Plan) -> Section:
    contestants = {f"sidecar, {name}": plan.roster.served(plan.sidecar, path) for name, path in plan.bundles.items()}
    others, skipped = rivals(plan)
    contestants |= others
    with ExitStack() as stack:
        if plan.checkpoint.is_dir():
            scratch = Path(stack.enter_context(TemporaryDirectory()))
            baselines.export(plan.checkpoint, scratch)
            for name, baseline in ((PADDED, baselines.padded), (PIPELINE, baselines.pipeline)):
                contestants[name] = stack.enter_context(worker(baseline, scratch, len(cores())))
        else:
            skipped |= dict.fromkeys((PADDED, PIPELINE), "no checkpoint; run `make train`, or give `--checkpoint DIR`")
        warm_up(contestants, plan.ruler.pieces(plan.texts, 30, 300), plan.effort.warm_up_seconds)
        seconds = {}
        for kind, texts in plan.prompts.items():
            samples = {name: _sample(plan, texts, _EVERY.get(name, 1)) for name in contestants}
            seconds[kind] = in_rounds(contestants, samples, plan.effort.rounds)
        peaks = {name: megabytes(each.process, "VmHWM") for name, each in contestants.items() if LINUX}

    def row(name: str) -> Row:
        every = [one for by_name in seconds.values() for one in by_name[name]]
        return {
            "Program": name,
            "Texts": len(every),
            **{f"p50 ms, {kind}": 1000 * median(by_name[name]) for kind, by_name in seconds.items()},
            "p99 ms": 1000 * float(np.percentile(every, 99, method="inverted_cdf")),
            "Peak MB": peaks.get(name),
        }

    rows = [*map(row, contestants), *({"Program": name, "Skipped": why} for name, why in skipped.items() if why)]
    targets = []
    for kind, by_name in seconds.items():
        ratio = median(by_name[PRESIDIO]) / median(by_name["sidecar, default"]) if PRESIDIO in by_name else None
        what = f"short prompts, {kind}: times as fast as {PRESIDIO}"
        targets.append(target(what, ratio, "at least", _TIMES_PRESIDIO.get(kind, 3)))
    lengths = [plan.ruler.count(text) for text in plan.texts]
    note = (
        f"Texts of {min(lengths):,} to {max(lengths):,} tokens of the default bundle, {np.mean(lengths):,.1f} on "
        f"average, one at a time in {plan.effort.rounds} interleaved rounds. Each program has its own process and "
        "all cores. The sidecar has the `personal` policy and no cache, and is timed over HTTP. Kiji's way and the "
        "privacy filter are only the calls to their models. With under 100 texts, p99 is only the slowest of them."
    )
    return Section("Short prompts", note, rows, targets)


def _sample(plan: Plan, texts: list[str], every: int) -> list[str]:
    """Every nth text by length, which keeps the spread of lengths, shuffled."""
    sample = sorted(texts, key=plan.ruler.count)[min(every, len(texts)) // 2 :: every]
    return random.Random(0).sample(sample, len(sample))
