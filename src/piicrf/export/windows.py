"""A graph that runs the encoder on windows of the size that suits it, whatever input it is given.

Our detectors send one unpadded window at a time, and get the encoder's scores. Kiji sends 512 tokens, padded. An
encoder that was made for sentences misses far more in so long a window, and padding moves INT8's scales. So the graph
cuts such an input, runs each window alone and unpadded, and decodes the result (see `kiji_decoding`).

With windows of 6 and an overlap of 2, the stride is 2. For the letters a to g, between [CLS] and [SEP]:

    position      0  1  2  3  4  5  6  7  8  9
    input_ids     C  a  b  c  d  e  f  g  S  -        "-" is padding
    window 0     *C *a *b *c  d  S                    a window's first and last places are overwritten with C and S
    window 1            C  c *d *e  f  S              "*" marks the scores that are kept
    window 2                  C  e *f *g *S  -
    token         0  1  2  3  8  9 14 15 16 17        window * 6 + column, in the stacked scores of all windows
"""

from collections.abc import Mapping

import numpy as np
import onnx

from piicrf.bundle.runtime import INPUTS, OUTPUT
from piicrf.evaluation.metrics import Counts
from piicrf.export import kiji_decoding
from piicrf.export.nodes import add_constants, move_float_weights_inward, parse_nodes, rename, set_nodes, subgraph
from piicrf.tagger import Tagger

SIZES = (256, 128, 64)
# Shorter windows see less of a cue, so one is chosen only for this gain in F1, which is well above the noise.
MIN_GAIN = 0.02

# Shapes: B texts of L tokens, padded on the right, become N windows each, of at most W tokens.
_CUT = """
    total = Size(input_ids)
    total_real = ReduceSum<keepdims = 0>(attention_mask)
    capped = Min(total_real, size)
    fits = Equal(capped, total)
    all_ids, all_masks, token = If(fits) <
    then_branch = whole () => (int64[?, ?] same_ids, int64[?, ?] same_mask, int64[?, ?] unused) {
        same_ids = Identity(input_ids)
        same_mask = Identity(attention_mask)
        unused = Identity(input_ids)
    },
    else_branch = windowed () => (int64[?, ?] cut_ids, int64[?, ?] cut_mask, int64[?, ?] cut_token) {
        shape = Shape(input_ids)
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
        seen = Or(is_real, first_column)                            # so that no window is empty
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
"""
# The encoder stands between these two, and sees one window of n real tokens.
_UNPAD = """
    row_is_real = Cast<to = 9>(row_mask)                            # (W)
    real_ids = Compress(row_ids, row_is_real)                       # (n)
    window_input_ids = Unsqueeze(real_ids, axis0)
    real_mask = Compress(row_mask, row_is_real)
    window_attention_mask = Unsqueeze(real_mask, axis0)
"""
_PAD = """
    counted = CumSum(row_mask, zero)
    source = Sub(counted, one)                                      # padding repeats the last real token
    row_scores = Gather<axis = 1>(window_pii_logits, source)        # (1, W, tags)
"""
_STITCH = """
    stacked = Flatten<axis = 3>(all_scores)                         # (B * N * W, tags)
    emissions = Gather(stacked, token)                              # (B, L, tags)
"""


def best_size(results: Mapping[int, Counts]) -> int:
    """`results` are of long texts, by the size of their windows."""
    best = max(counts.f1 for counts in results.values())
    return max(size for size, counts in results.items() if counts.f1 > best - MIN_GAIN)


def for_any_input(encoder: bytes, tagger: Tagger) -> bytes:
    """The graph as a bundle has it, with the tagger's windows, transitions and `balanced` operating point."""
    model = onnx.load_from_string(encoder)
    graph, windowing, special = model.graph, tagger.windowing, tagger.special_tokens
    stride = windowing.size - 2 - windowing.overlap
    numbers = {
        **{"zero": 0, "one": 1, "size": windowing.size, "stride": stride, "stride_less_one": stride - 1},
        **{"margin": 1 + windowing.overlap - windowing.overlap // 2, "cls": special.cls, "sep": special.sep},
        **{"axis0": [0], "axis1": [1]},
    }
    add_constants(graph, {name: np.array(value, np.int64) for name, value in numbers.items()})
    add_constants(graph, kiji_decoding.constants(tagger))

    rename(graph, {name: f"window_{name}" for name in (*INPUTS, OUTPUT)})
    one_window = subgraph([*parse_nodes(_UNPAD), *graph.node, *parse_nodes(_PAD)], "row_scores", "row_ids", "row_mask")
    each_window = onnx.helper.make_node(
        "Scan", ["all_ids", "all_masks"], ["all_scores"], body=one_window, num_scan_inputs=2
    )
    answer = onnx.helper.make_node(
        "If",
        ["fits"],
        [OUTPUT],
        then_branch=subgraph(parse_nodes("as_scored = Squeeze(all_scores, axis1)"), "as_scored"),
        else_branch=subgraph(parse_nodes(_STITCH + kiji_decoding.NODES), "decided"),
    )
    set_nodes(graph, [*parse_nodes(_CUT), each_window, answer])
    move_float_weights_inward(graph)
    return model.SerializeToString()  # type: ignore[no-any-return]
