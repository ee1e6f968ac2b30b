"""Move activation outliers into the weights, as SmoothQuant does. In FP32 the graph computes what it did before.

Dynamic quantization gives a whole activation one scale, and a few channels of BERT are thirty times the others.
"""

from collections import Counter
from collections.abc import Sequence

import numpy as np
import onnx
from onnx import helper, numpy_helper

from piicrf.bundle.runtime import inputs_of, open_session

# The share of an outlier, in logarithms, that goes to the weights. They have only 7 bits, so more hurts.
STRENGTH = 0.5


def smooth(model: onnx.ModelProto, products: Sequence[str], samples: Sequence[list[int]]) -> None:
    """Rescale both inputs of the nodes named in `products`, by the activations that the sample token ids give."""
    graph = model.graph
    weights = {tensor.name: tensor for tensor in graph.initializer}
    peaks = _channel_peaks(model, [node.input[0] for node in graph.node if node.name in products], samples)
    attentions = {node.output[0]: node for node in graph.node if node.op_type == "Attention"}
    readers = Counter(name for node in graph.node for name in node.input)
    for position, node in reversed(list(enumerate(graph.node))):
        if node.name not in products or readers[node.input[1]] > 1:  # a weight that layers share has no one scale
            continue
        source, peak = node.input[0], peaks[node.input[0]]
        scales = np.maximum(peak / max(np.median(peak), np.float32(1e-3)), 1) ** STRENGTH  # (input channels,)
        _multiply(weights[node.input[1]], scales[:, None])
        # Attention is linear in its values, the last of its three projections, so they can take the division.
        # Other sources cannot: GELU is not linear, and a layer norm also feeds the residual.
        projections = attentions[source].input[1:3] if source in attentions else []
        if projections and all(readers[name] == 1 for name in (source, *projections)):
            for tensor in (weights[name] for name in projections):
                _multiply(tensor, np.pad(1 / scales, (tensor.dims[-1] - len(scales), 0), constant_values=1))
            continue
        graph.initializer.append(numpy_helper.from_array(1 / scales, f"{node.name}/scales"))
        divide = helper.make_node("Mul", [source, f"{node.name}/scales"], [f"{node.name}/smoothed"])
        node.input[0] = divide.output[0]
        graph.node.insert(position, divide)


def _multiply(tensor: onnx.TensorProto, factors: np.ndarray) -> None:
    tensor.CopyFrom(numpy_helper.from_array(numpy_helper.to_array(tensor) * factors, tensor.name))


def _channel_peaks(model: onnx.ModelProto, names: list[str], samples: Sequence[list[int]]) -> dict[str, np.ndarray]:
    names, outputs = list(dict.fromkeys(names)), model.graph.output
    outputs.extend(helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, None) for name in names)
    session = open_session(model.SerializeToString())
    del outputs[-len(names) :]
    runs = [[np.abs(tensor[0]).max(axis=0) for tensor in session.run(names, inputs_of(ids))] for ids in samples]
    return {name: np.max(peaks, axis=0) for name, *peaks in zip(names, *runs, strict=True)}
