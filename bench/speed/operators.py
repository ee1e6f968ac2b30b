"""Where the model's own time goes, by ONNX Runtime's profiler, and how near its products come to the CPU's peak."""

import json
import math
from collections import Counter, defaultdict
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import Any

from machine import int8_peak
from plan import Plan
from tables import Row, Section

from piicrf.bundle.folder import read_bundle
from piicrf.bundle.runtime import OUTPUT, inputs_of, onnxruntime
from piicrf.text.tokens import load_tokenizer, tokenize

_PRODUCTS, _ATTENTION, _REST = "INT8 products %", "Attention %", "The rest %"
_PARTS = {
    **{"DynamicQuantizeMatMul": _PRODUCTS, "QAttention": _ATTENTION, "DynamicQuantizeLinear": _ATTENTION},
    **{"FastGelu": "GELU %", "Gelu": "GELU %", "LayerNormalization": "Layer norms %", "Sum": "Layer norms %"},
    "Mul": "Smoothing %",
}


def measure(plan: Plan) -> Section:
    peak = int8_peak()
    section = Section(
        "Operators",
        "One window on one thread. Attention includes its three projections, which the INT8 products do not. "
        "A GMAC is a billion multiplications, each with its addition. "
        + (f"A core's peak is {peak:.0f} GMAC a second at its nominal clock." if peak else "The peak is unknown."),
    )
    for name, folder in plan.bundles.items():
        bundle = read_bundle(folder)
        ids = tokenize(load_tokenizer(bundle.tokenizer_json), plan.ruler.pieces(plan.texts, 1000, 1)[0]).ids
        for length in (30, bundle.windowing.size):
            window = [bundle.special_tokens.cls, *ids[: length - 2], bundle.special_tokens.sep]
            row = _row(_profile(bundle.model, window, 2 * plan.effort.steps), peak)
            section.rows.append({"Bundle": name, "Tokens": len(window), **row})
    return section


def _profile(model: bytes, ids: list[int], runs: int) -> list[list[dict[str, Any]]]:
    """Each node's events."""
    with TemporaryDirectory() as scratch:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.enable_profiling, options.profile_file_prefix = 1, True, f"{scratch}/run"
        session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
        for _ in range(runs):
            session.run([OUTPUT], inputs_of(ids))
        events = json.loads(Path(session.end_profiling()).read_bytes())
    nodes = defaultdict(list)
    for event in events:
        if event["cat"] == "Node" and event["args"]["op_name"] != "If":  # its branch's nodes have their own
            nodes[event["name"]].append(event)
    return list(nodes.values())


def _row(nodes: list[list[dict[str, Any]]], peak: float | None) -> Row:
    microseconds: dict[str, float] = dict.fromkeys([*_PARTS.values(), _REST], 0)
    work: Counter[str] = Counter()
    for events in nodes:
        facts = events[0]["args"]
        part = _PARTS.get(facts["op_name"], _REST)
        microseconds[part] += median(event["dur"] for event in events)
        if projections := {"DynamicQuantizeMatMul": 1, "QAttention": 3}.get(facts["op_name"]):
            (source,), (result,) = (facts[f"{side}_type_shape"][0].values() for side in ("input", "output"))
            work[part] += projections * math.prod(source) * result[-1]
    total = sum(microseconds.values())
    rate = work[_PRODUCTS] / microseconds[_PRODUCTS] / 1000
    return {
        "ms": total / 1000,
        **{part: 100 * spent / total for part, spent in microseconds.items()},
        "Products' GMAC a second": rate,
        "Products' % of the peak": peak and 100 * rate / peak,
        "Whole model's % of the peak": peak and 100 * work.total() / total / 1000 / peak,
    }
