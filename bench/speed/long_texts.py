"""One long text at a time: the sidecar against Presidio, and against its own first reading of a file."""

from itertools import islice
from statistics import mean, median

from contestants import SLICE_SECONDS, in_slices, served, warm_up
from machine import LINUX, megabytes
from plan import Plan
from rivals import PRESIDIO, PRIVACY_FILTER, rivals
from session import go_files, numbered, sessions
from tables import Row, Section, target

SESSION, SOURCE = "agent session", "Go source"


def measure(plan: Plan) -> Section:
    (tokens, count), ruler = plan.effort.long_texts, plan.ruler
    contestants = {f"sidecar, {name}": plan.roster.served(plan.sidecar, path) for name, path in plan.bundles.items()}
    others, skipped = rivals(plan)
    contestants |= {name: other for name, other in others.items() if name != PRIVACY_FILTER}  # it takes minutes
    # Short texts also make the sidecar load its second copy of the model.
    warm_up(contestants, ruler.pieces(plan.texts, 30, 300), plan.effort.warm_up_seconds)
    if plan.own_texts:
        kinds = {"given texts": ruler.pieces(plan.texts, tokens, count)}
    else:
        files = go_files()
        kinds = {SESSION: sessions(ruler, tokens, count), SOURCE: [ruler.filled(files, tokens) for _ in range(count)]}
    rounds = {kind: [in_slices(contestants, text) for text in texts] for kind, texts in kinds.items()}
    seconds = {kind: {name: mean(one[name] for one in rounds[kind]) for name in contestants} for kind in kinds}

    peaks = {name: megabytes(each.process, "VmHWM") for name, each in contestants.items() if LINUX}
    rows: list[Row] = [
        {"Program": name, **{f"Seconds, {kind}": seconds[kind][name] for kind in kinds}, "Peak MB": peaks.get(name)}
        for name in contestants
    ]
    rows += [{"Program": PRESIDIO, "Skipped": skipped[PRESIDIO]}] if skipped[PRESIDIO] else []
    targets = []
    for kind, by_name in seconds.items():
        ratio = by_name[PRESIDIO] / by_name["sidecar, default"] if PRESIDIO in by_name else None
        targets.append(target(f"{tokens:,} tokens, {kind}: times as fast as {PRESIDIO}", ratio, "at least", 6))
    targets.append(target("peak MB of the sidecar", peaks.get("sidecar, default"), "at most", 177))
    note = (
        f"Means of {count} texts of {tokens:,} tokens of the default bundle. A session is about half generated prose, "
        f"logs and JSON, and half real source code. The programs take turns every {SLICE_SECONDS} s."
    )
    return Section("Long texts", note, rows, targets)


def read_again(plan: Plan) -> Section:
    tokens, count = plan.effort.files
    long_enough = (file for file in go_files() if plan.ruler.count(file) >= tokens)
    readings: dict[str, list[float]] = {}
    with served(plan.sidecar, plan.bundles["default"], ["--cache-bytes", str(32 << 20)]) as sidecar:
        sidecar.time(plan.ruler.pieces(plan.texts, 30, 100))
        for file in islice(long_enough, count):
            lines = plan.ruler.cut(file, tokens).splitlines()
            middle, new_line = len(lines) // 2, "\tif err := ctx.Err(); err != nil { return err }"
            changed = [*lines[:middle], new_line, *lines[middle + 1 :]]
            versions = {"first": lines, "one line changed": changed, "one line added at the top": [new_line, *changed]}
            for name, version in versions.items():
                readings.setdefault(name, []).extend(sidecar.time([numbered(version)]))
    gains = {name: median(map(float.__truediv__, readings["first"], times)) for name, times in readings.items()}
    rows: list[Row] = [
        {"Reading": name, "ms": 1000 * median(times), "Times as fast as the first": gains[name]}
        for name, times in readings.items()
    ]
    note = f"Medians of {count} Go files, cut to {tokens:,} tokens and with line numbers. The cache is on."
    goal = target("a file with one line changed: times as fast as at first", gains["one line changed"], "at least", 20)
    return Section("A file that is read again", note, rows, [goal])
