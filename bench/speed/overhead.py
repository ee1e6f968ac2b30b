"""What HTTP, the tokenizer, the CRF and the spans add to bare calls of the model."""

from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from statistics import median

import baselines
from contestants import Contestant, floor_settings, in_rounds, served, warm_up, worker
from machine import LINUX, cores, pinned
from plan import Plan
from tables import Section, target
from texts import Ruler

ONE_THREAD = ("--threads", "1", "--workers", "1")
_TURN = 5  # texts; short turns keep the two times of a pair close together


def measure(plan: Plan) -> Section:
    section = Section(
        "Overhead",
        "Times are medians, and the overhead is the median over the texts of the ratio of the two times. "
        + (
            "On one thread, the sidecar, its client and the model alone share a core. "
            if LINUX
            else "Pinning needs Linux. "
        )
        + "On all cores, the sidecar has the `personal` policy and no cache, and the model alone has its best split "
        "of threads × windows at once.",
    )
    for name, bundle in plan.bundles.items():
        for alone in (True, False) if len(cores()) > 1 else (True,):
            for tokens, setting, ours, floor in _compare(plan, bundle, alone):
                overhead = 100 * (median(whole / bare for whole, bare in zip(ours, floor, strict=True)) - 1)
                section.rows.append(
                    {
                        "Bundle": name,
                        "On": "one thread" if alone else f"all cores; model alone {setting}",
                        "Tokens": tokens,
                        "Texts": len(ours),
                        "Sidecar ms": 1000 * median(ours),
                        "Model alone ms": 1000 * median(floor),
                        "Overhead %": overhead,
                    }
                )
                where = "one thread" if alone else "all cores"
                what = f"{name} bundle: % over the model alone at {tokens:,} tokens, {where}"
                section.targets.append(target(what, overhead, "under", 10))
    return section


def _compare(plan: Plan, bundle: Path, alone: bool) -> Iterator[tuple[int, str, list[float], list[float]]]:
    """For each length: its tokens, the floor's best setting, and the seconds of the sidecar and of the floor."""
    ruler = Ruler(bundle)
    with pinned(cores()[-1:] if alone else None), ExitStack() as stack:
        floors = floor_settings(1 if alone else len(cores()))
        contestants: dict[str, Contestant] = {
            name: stack.enter_context(worker(baselines.bare, bundle, *threading)) for name, threading in floors.items()
        }
        contestants["sidecar"] = stack.enter_context(served(plan.sidecar, bundle, ONE_THREAD if alone else ()))
        for tokens, count in plan.effort.lengths:
            texts = ruler.pieces(plan.texts, tokens, count)
            warm_up(contestants, texts, plan.effort.warm_up_seconds / 2)
            rounds = count // _TURN if tokens < 100 else count
            seconds = in_rounds(contestants, dict.fromkeys(contestants, texts), rounds)
            _, best = min((median(seconds[name]), name) for name in floors)
            yield tokens, best, seconds["sidecar"], seconds[best]
