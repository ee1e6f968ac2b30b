"""The size of a model's windows, and a graph that keeps to it whatever it is given.

Our detectors cut windows of the size that the manifest gives, but Kiji always sends 512 tokens, padded. An encoder
that was made for sentences misses far more in so long a window, and padding moves INT8's scales.
So the graph cuts them too.
"""

from collections.abc import Mapping

import onnx

from piicrf.bundle.runtime import INPUTS, OUTPUT
from piicrf.evaluation.metrics import Counts
from piicrf.text.tokens import SpecialTokens
from piicrf.text.windows import Windowing

SIZES = (256, 128, 64)
# Shorter windows see less of a cue, so one is chosen only for this gain in F1, which is well above the noise.
MIN_GAIN = 0.02

# Shapes: B texts of L tokens, padded on the right, become N windows each, of W tokens. `token` says which of all
# their tokens gives each input token its scores. One unpadded window, which is what our detectors send, skips all this.
_CUT = """
cut () => () {
    shape = Shape(input_ids)
    total = Size(input_ids)
    total_real = ReduceSum<keepdims = 0>(attention_mask)
    capped = Min(total_real, size)
    fits = Equal(capped, total)
    window_input_ids, window_attention_mask, token = If(fits) <
    then_branch = whole () => (int64[?, ?] same_ids, int64[?, ?] same_mask, int64[?, ?] same_token) {
        same_ids = Identity(input_ids)
        same_mask = Identity(attention_mask)
        in_order = Range(zero, total, one)
        same_token = Reshape(in_order, shape)
    },
    else_branch = windowed () => (int64[?, ?] cut_ids, int64[?, ?] cut_mask, int64[?, ?] cut_token) {
        length = Gather(shape, one)
        real = ReduceSum(attention_mask, axis1)                     # (B, 1)
        beyond = Sub(real, size)
        rounded = Add(beyond, stride_less_one)
        positive = Max(rounded, zero)
        last_window = Div(positive, stride)                         # (B, 1)
        most = ReduceMax<keepdims = 0>(last_window)
        count = Add(most, one)                                      # N
        longest = ReduceMax<keepdims = 0>(real)
        width = Clip(longest, one, size)                            # W
        windows = Range(zero, count, one)
        columns = Range(zero, width, one)
        starts = Mul(windows, stride)
        starts_down = Unsqueeze(starts, axis1)
        places = Add(starts_down, columns)                          # (N, W)
        final = Sub(length, one)
        clipped = Min(places, final)
        gathered = Gather<axis = 1>(input_ids, clipped)             # (B, N, W)
        real_deep = Unsqueeze(real, axis1)
        is_real = Less(places, real_deep)
        first_column = Equal(columns, zero)
        later = Greater(places, zero)
        opens = And(first_column, later)
        next_columns = Add(columns, one)
        last_column = Equal(next_columns, size)
        next_places = Add(places, one)
        goes_on = Less(next_places, real_deep)
        closes = And(last_column, goes_on)
        closed = Where(closes, sep, gathered)
        framed = Where(opens, cls, closed)
        seen = Or(is_real, opens)
        mask = Cast<to = 7>(seen)
        cut_ids = Flatten<axis = 2>(framed)                         # (B * N, W)
        cut_mask = Flatten<axis = 2>(mask)
        positions = Range(zero, length, one)
        shifted = Sub(positions, margin)
        floored = Max(shifted, zero)
        nearest = Div(floored, stride)
        window = Min(nearest, last_window)                          # (B, L)
        start = Mul(window, stride)
        column = Sub(positions, start)
        final_column = Sub(width, one)
        kept_column = Min(column, final_column)
        batch = Gather(shape, zero)
        texts = Range(zero, batch, one)
        texts_down = Unsqueeze(texts, axis1)
        first_rows = Mul(texts_down, count)
        row = Add(first_rows, window)
        row_start = Mul(row, width)
        cut_token = Add(row_start, kept_column)
    }>
}"""
_STITCH = """
stitch () => () {
    tokens = Flatten<axis = 2>(window_pii_logits)                   # (B * N * W, tags)
    pii_logits = Gather(tokens, token)
}"""


def best_size(results: Mapping[int, Counts]) -> int:
    """`results` are of long texts, by the size of their windows."""
    best = max(counts.f1 for counts in results.values())
    return max(size for size, counts in results.items() if counts.f1 > best - MIN_GAIN)


def cutting_windows(graph: bytes, windowing: Windowing, special: SpecialTokens) -> bytes:
    """A graph that runs a longer input as `windowing` would, and skips its padding. It leaves one window as it is."""
    model = onnx.load_from_string(graph)
    stride = windowing.size - 2 - windowing.overlap
    constants = {
        **{"zero": 0, "one": 1, "size": windowing.size, "stride": stride, "stride_less_one": stride - 1},
        **{"margin": 1 + windowing.overlap - windowing.overlap // 2, "cls": special.cls, "sep": special.sep},
    }
    tensors = [onnx.helper.make_tensor(name, onnx.TensorProto.INT64, [], [value]) for name, value in constants.items()]
    model.graph.initializer.extend([*tensors, onnx.helper.make_tensor("axis1", onnx.TensorProto.INT64, [1], [1])])
    for node in model.graph.node:
        for names in (node.input, node.output):
            names[:] = [f"window_{name}" if name in (*INPUTS, OUTPUT) else name for name in names]
    nodes = [*onnx.parser.parse_graph(_CUT).node, *model.graph.node, *onnx.parser.parse_graph(_STITCH).node]
    del model.graph.node[:], model.graph.value_info[:]  # the shapes within were in terms of the input's
    model.graph.node.extend(nodes)
    return model.SerializeToString()  # type: ignore[no-any-return]
