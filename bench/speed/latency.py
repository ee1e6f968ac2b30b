"""One text at a time: the sidecar against the baselines."""

import random
from contextlib import ExitStack
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import baselines
import numpy as np
from contestants import floor_settings, in_rounds, warm_up, worker
from long_texts import TIMES_PRESIDIO
from machine import LINUX, cores, megabytes
from plan import Plan
from rivals import PRESIDIO, PRIVACY_FILTER, rivals
from tables import Row, Section, target

PADDED, PIPELINE = "Kiji's way (FP32, padded to 512)", "transformers pipeline"
_EVERY = {PADDED: 5, PIPELINE: 2, PRIVACY_FILTER: 20}  # the slow ones take only every nth text


def measure(plan: Plan) -> Section:
    contestants, skipped = rivals(plan)
    skipped = {PADDED: plan.without_checkpoint, PIPELINE: plan.without_checkpoint, **skipped}
    tokens = {text: plan.ruler.count(text) for text in plan.texts}
    floors = floor_settings(len(cores()))
    with ExitStack() as stack:
        start = stack.enter_context
        if not plan.without_checkpoint:
            scratch = Path(start(TemporaryDirectory()))
            baselines.export(plan.checkpoint, scratch)
            contestants[PADDED] = start(worker(baselines.padded, scratch, len(cores())))
            contestants[PIPELINE] = start(worker(baselines.pipeline, scratch, len(cores())))
        for name, bundle in plan.bundles.items():
            for setting, threading in floors.items():
                contestants[f"{name} {setting}"] = plan.roster.worker(baselines.bare, bundle, *threading)
            contestants[name] = plan.roster.served(plan.sidecar, bundle)
        texts = {name: _sample(plan.texts, tokens, _EVERY.get(name, 1)) for name in contestants}
        warm_up(contestants, plan.ruler.pieces(plan.texts, 30, 300), plan.effort.warm_up_seconds)
        seconds = in_rounds(contestants, texts, plan.effort.rounds)
        peaks = {name: megabytes(each.process, "VmHWM") for name, each in contestants.items() if LINUX}

    def row(label: str, name: str, note: str = "") -> Row:
        if name not in seconds:
            return {"Contestant": label, "Note": f"skipped: {skipped[name]}"}
        return {
            "Contestant": label,
            "Texts": len(seconds[name]),
            "p50 ms": 1000 * median(seconds[name]),
            "p99 ms": 1000 * float(np.percentile(seconds[name], 99, method="inverted_cdf")),
            "Tokens a second": sum(map(tokens.__getitem__, texts[name])) / sum(seconds[name]),
            "Peak MB": peaks.get(name),
            "Note": note,
        }

    def faster(name: str, baseline: str, goal: int) -> Row:
        ratio = median(seconds[baseline]) / median(seconds[name]) if baseline in seconds else None
        return target(f"{name} bundle: times faster than {baseline}", ratio, "at least", goal)

    rows, sizes = [], {}
    for name, bundle in plan.bundles.items():
        sizes[name] = sum(file.stat().st_size for file in bundle.iterdir()) / 1e6
        _, best = min((median(seconds[f"{name} {setting}"]), setting) for setting in floors)
        rows.append(row(f"sidecar, {name} bundle", name, f"{sizes[name]:.1f} MB on disk"))
        rows.append(row(f"model alone, {name} bundle", f"{name} {best}", f"threads × windows at once: {best}"))
    rows += [row(name, name) for name in skipped]
    targets = [faster("default", PADDED, 100), faster("default", PIPELINE, 4)]
    targets += [faster(name, PRESIDIO, TIMES_PRESIDIO[name]) for name in plan.bundles]
    if "small" in plan.bundles:
        targets.append(target("small bundle: MB on disk", sizes["small"], "at most", 25))
    lengths = [tokens[text] for text in plan.texts]
    note = (
        f"Texts of {min(lengths):,} to {max(lengths):,} tokens of the default bundle, {np.mean(lengths):,.1f} on "
        f"average, one at a time in {plan.effort.rounds} interleaved rounds. Each contestant has its own process and "
        "all cores. The sidecar has the `personal` policy and no cache, and is timed over HTTP. Kiji's way, the "
        "privacy filter and the model alone are only the calls to their models."
    )
    if min(map(len, seconds.values())) < 100:
        note += " With under 100 texts, p99 is only the slowest of them."
    return Section("Latency", note + ("" if LINUX else " Peak memory is skipped: it needs Linux."), rows, targets)


def _sample(texts: list[str], tokens: dict[str, int], every: int) -> list[str]:
    """Every nth text by length, which keeps the spread of lengths, shuffled."""
    sample = sorted(texts, key=tokens.__getitem__)[min(every, len(texts)) // 2 :: every]
    return random.Random(0).sample(sample, len(sample))
