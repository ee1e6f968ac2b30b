"""Early exits: a window in which a low layer sees nothing skips the other layers, and is all O."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import onnx
import torch
from torch import Tensor, nn

from piicrf.bundle.runtime import INPUTS, OUTPUT
from piicrf.export.graph import hidden_name, traced
from piicrf.export.nodes import add_constants, parse_nodes, rename, set_nodes, split_at, subgraph
from piicrf.model import PiiCrfModel

# Of the values that `strict` could cover in the validation texts, the share that each exit may lose.
MISSED_SHARE = 0.003
# Validation text is easier than real text, so whatever it shows, no window leaves with a token more likely than this.
HIGHEST_CHANCE = 0.03
# The score of every tag but O after an exit: about what the whole model gives a plain word, and beyond any penalty.
_UNLIKELY = -15.0


@dataclass(frozen=True)
class Exit:
    layer: int
    threshold: float  # a window leaves if the logits of all its tokens are below this


def fit_exits(layers: Sequence[int], peaks: Sequence[np.ndarray]) -> list[Exit]:
    """`peaks` has, for each value and each layer, the highest logit in the value's window."""
    if not peaks:
        return []
    thresholds = np.quantile(peaks, MISSED_SHARE, axis=0, method="lower")
    highest = np.log(HIGHEST_CHANCE / (1 - HIGHEST_CHANCE))
    return [Exit(layer, round(float(min(at, highest)), 2)) for layer, at in zip(layers, thresholds, strict=True)]


def left_early(emissions: np.ndarray) -> np.ndarray:
    """For each token, whether an exit gave its scores."""
    return np.asarray((emissions[:, 1:] == _UNLIKELY).all(axis=1))


class _Peak(nn.Module):
    def __init__(self, head: nn.Module) -> None:
        super().__init__()
        self.head = head

    def forward(self, hidden: Tensor) -> Tensor:
        peak: Tensor = self.head(hidden, torch.ones(1, 1)).max()
        return peak


def with_exits(encoder: bytes, model: PiiCrfModel, exits: Sequence[Exit]) -> bytes:
    """The result is for one unpadded window at a time. An `If` at each exit holds the layers after it."""
    proto = onnx.load_from_string(encoder)
    graph = proto.graph
    for node in graph.node:
        if node.op_type == "QAttention":
            node.input[5] = ""  # a mask of ones only costs time
    nodes, _ = split_at(graph.node, OUTPUT)
    set_nodes(graph, nodes)
    rename(graph, {OUTPUT: (result := "whole_model")})
    nothing = np.array([0] + [_UNLIKELY] * (len(model.tags) - 1), np.float32)
    add_constants(graph, {"nothing": nothing, "one_tag": np.ones(1, np.int64)})

    nodes, heads = list(graph.node), dict(zip(model.config.exit_layers, model.exit_heads, strict=True))
    for layer, threshold in sorted(((exit.layer, exit.threshold) for exit in exits), reverse=True):
        prefix, hidden = f"exit{layer}_", hidden_name(layer)
        head = _head_graph(heads[layer], model.encoder.config.hidden_size, prefix, hidden)
        graph.initializer.extend(head.initializer)
        add_constants(graph, {f"{prefix}threshold": np.array(threshold, np.float32)})
        all_outside = f"""
            {prefix}window = Shape({INPUTS[0]})
            {prefix}shape = Concat<axis = 0>({prefix}window, one_tag)
            {prefix}taken = Expand(nothing, {prefix}shape)
        """
        lower = split_at([node for node in nodes if node.op_type != "If"], hidden)[0]
        branches = {
            "then_branch": subgraph(parse_nodes(all_outside), f"{prefix}taken"),
            "else_branch": subgraph([node for node in nodes if node not in lower], result),
        }
        result = f"{prefix}scores"
        test = parse_nodes(f"{prefix}leaves = Less({prefix}peak, {prefix}threshold)")
        nodes = [*lower, *head.node, *test, onnx.helper.make_node("If", [f"{prefix}leaves"], [result], **branches)]
    set_nodes(graph, [*nodes, onnx.helper.make_node("Identity", [result], [OUTPUT])])
    return proto.SerializeToString()  # type: ignore[no-any-return]


def _head_graph(head: nn.Module, hidden_size: int, prefix: str, source: str) -> onnx.GraphProto:
    """It is traced apart, because another reader of a layer's output would keep attention from being fused."""
    content = traced(_Peak(head), {"hidden": torch.zeros(1, 5, hidden_size)}, ["peak"])
    graph = onnx.compose.add_prefix_graph(onnx.load_from_string(content).graph, prefix)
    rename(graph, {f"{prefix}hidden": source})
    return graph
