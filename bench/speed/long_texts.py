"""One long text at a time: the sidecar against the other detectors, and against bare calls of its model."""

from statistics import mean

import baselines
from contestants import SLICE_SECONDS, in_slices, warm_up
from machine import LINUX, cores, megabytes
from plan import Plan
from rivals import PRESIDIO, PRIVACY_FILTER, rivals
from session import sessions
from tables import Row, Section, target

TIMES_PRESIDIO = {"default": 3, "small": 5}
_SAMPLE_SHARE = 20  # the privacy filter reads only this fraction of the first text


def measure(plan: Plan) -> Section:
    (tokens, count), ruler = plan.effort.long_texts, plan.ruler
    others, skipped = rivals(plan)
    texts = ruler.pieces(plan.texts, tokens, count) if plan.own_texts else sessions(ruler, tokens, count)
    contestants = {}
    for name, bundle in plan.bundles.items():
        contestants[f"sidecar, {name} bundle"] = plan.roster.served(plan.sidecar, bundle)
        contestants[f"model alone, {name} bundle"] = plan.roster.worker(baselines.bare, bundle, 1, len(cores()))
    contestants |= others
    # Short texts also make the sidecar load its second copy of the model.
    warm_up(contestants, ruler.pieces(plan.texts, 30, 300), plan.effort.warm_up_seconds)

    lengths = dict.fromkeys(contestants, tokens)
    whole = {name: contestant for name, contestant in contestants.items() if name != PRIVACY_FILTER}
    rounds = [in_slices(whole, text) for text in texts]
    seconds = {name: [each[name] for each in rounds] for name in whole}
    if PRIVACY_FILTER in others:
        lengths[PRIVACY_FILTER] //= _SAMPLE_SHARE
        sample = ruler.cut(texts[0], lengths[PRIVACY_FILTER])
        seconds[PRIVACY_FILTER] = [*in_slices({PRIVACY_FILTER: others[PRIVACY_FILTER]}, sample).values()]

    rows: list[Row] = [
        {
            "Contestant": name,
            "Texts": len(times),
            "Tokens": lengths[name],
            "Mean s": mean(times),
            "Tokens a second": lengths[name] / mean(times),
            "Peak MB": megabytes(contestants[name].process, "VmHWM") if LINUX else None,
        }
        for name, times in seconds.items()
    ]
    rows += [{"Contestant": name, "Note": f"skipped: {why}"} for name, why in skipped.items() if why]
    targets = []
    for name in plan.bundles:
        ours, floor = (mean(seconds[f"{kind}, {name} bundle"]) for kind in ("sidecar", "model alone"))
        ratio, what = mean(seconds[PRESIDIO]) / ours if PRESIDIO in seconds else None, f"at {tokens:,} tokens"
        targets += [
            target(f"{name} bundle: times faster than {PRESIDIO} {what}", ratio, "at least", TIMES_PRESIDIO[name]),
            target(f"{name} bundle: % over the model alone {what}, all cores", 100 * (ours / floor - 1), "under", 10),
        ]
    origin = "the given texts, joined" if plan.own_texts else "generated agent sessions of prose, code, logs and JSON"
    note = (
        f"The texts are {origin}, of {mean(map(len, texts)):,.0f} characters. Tokens are the default bundle's. "
        f"The contestants take turns every {SLICE_SECONDS} s. The model alone runs a window on each core."
    )
    return Section("Long texts", note, rows, targets)
