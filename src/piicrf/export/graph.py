"""A PyTorch model to ONNX: emissions only, fused, then INT8."""

import copy
import gc
import io
import logging
import math
import warnings
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager

import numpy as np
import onnx
import torch
from onnx import helper, numpy_helper
from torch import Tensor, nn

from piicrf.bundle.runtime import INPUTS, OUTPUT
from piicrf.export.nodes import set_nodes
from piicrf.export.smoothing import smooth
from piicrf.model import PiiCrfModel
from piicrf.training.casing import Forms, case_offsets_of

# Old enough for ONNX Runtime 1.24, and new enough to have LayerNormalization.
_OPSET = 17
_FUSED_DOMAIN = "com.microsoft"
# 7-bit weights: with 8, CPUs without VNNI saturate their 16-bit sums and give nonsense, with no error.
_LARGEST_WEIGHT = 64


class _Emissions(nn.Module):
    def __init__(self, model: PiiCrfModel) -> None:
        super().__init__()
        shared = {id(weight): weight for weight in model.encoder.parameters()}  # only the modules are copied
        self.encoder, self.pii_head = copy.deepcopy(model.encoder, shared), model.pii_head
        self.encoder.set_attn_implementation("eager")  # the form that ONNX Runtime knows how to fuse
        self.exit_layers = model.config.exit_layers

    def forward(self, input_ids: Tensor, attention_mask: Tensor) -> tuple[Tensor, ...]:
        """The emissions, and then what each exit reads."""
        inputs = {"input_ids": input_ids, "attention_mask": attention_mask}
        if getattr(self.encoder.config, "type_vocab_size", 0):
            inputs["token_type_ids"] = torch.tensor([[0]])  # it broadcasts, where the default takes a dozen nodes
        encoded = self.encoder(**inputs, output_hidden_states=True)
        return self.pii_head(encoded.last_hidden_state), *(encoded.hidden_states[layer] for layer in self.exit_layers)


def hidden_name(layer: int) -> str:
    """Of the tensor that an exit after so many layers reads."""
    return f"hidden_{layer}"


class _Int8Embedding(nn.Module):
    """A scale for each word. ONNX Runtime's quantizer would give the whole table one."""

    def __init__(self, weight: Tensor) -> None:
        super().__init__()
        scales = weight.detach().abs().amax(dim=1, keepdim=True).clamp(min=1e-12) / 127
        self.register_buffer("scales", scales)
        # In halves, because loading holds a graph's largest tensor twice, which sets the peak of memory.
        left, right = (weight.detach() / scales).round().to(torch.int8).tensor_split(2, dim=1)
        self.register_buffer("left", left.contiguous())
        self.register_buffer("right", right.contiguous())

    def forward(self, ids: Tensor) -> Tensor:
        codes = torch.cat([nn.functional.embedding(ids, half) for half in (self.left, self.right)], dim=-1)
        return codes.float() * nn.functional.embedding(ids, self.scales)


class _SharedRowEmbedding(nn.Module):
    """The forms of a piece, in each letter case, read one row."""

    def __init__(self, weight: Tensor, forms: Forms, case_offsets: Tensor) -> None:
        super().__init__()
        self.pieces = _Int8Embedding(weight[: forms.rows.max() + 1])
        self.register_buffer("rows", forms.rows.int())
        self.register_buffer("cases", forms.cases.int())
        self.register_buffer("case_offsets", case_offsets)

    def forward(self, ids: Tensor) -> Tensor:
        return self.pieces(self.rows[ids]) + nn.functional.embedding(self.cases[ids], self.case_offsets)


def _int8_embedding(weight: Tensor, forms: Forms | None) -> nn.Module:
    if forms and (case_offsets := case_offsets_of(weight, forms)) is not None:
        return _SharedRowEmbedding(weight, forms, case_offsets)
    return _Int8Embedding(weight)


def export_fp32(model: PiiCrfModel) -> bytes:
    return _fused(_Emissions(model))


def export_int8(model: PiiCrfModel, samples: Sequence[list[int]], forms: Forms | None = None) -> bytes:
    """`samples` are token ids of typical inputs. With `forms`, an encoder with added case stores each piece once."""
    return Smoothed(model, samples, forms).int8()


class Smoothed:
    """The fused graph, with INT8 embeddings, just before its `products` are quantized. See `export_int8`."""

    def __init__(self, model: PiiCrfModel, samples: Sequence[list[int]], forms: Forms | None) -> None:
        module = _Emissions(model)
        module.encoder.set_input_embeddings(_int8_embedding(module.encoder.get_input_embeddings().weight, forms))
        self._model = onnx.load_from_string(_fused(module))
        weights = {tensor.name for tensor in self._model.graph.initializer if len(tensor.dims) == 2}
        self.products = [
            node.name
            for node in self._model.graph.node
            if _has_int8_form(node) and node.input[1] in weights and "pii_head" not in node.name
        ]
        smooth(self._model, self.products, samples)

    def sizes(self) -> dict[str, int]:
        """The number of weights in each product."""
        sizes = {tensor.name: math.prod(tensor.dims) for tensor in self._model.graph.initializer}
        return {node.name: sizes[node.input[1]] for node in self._model.graph.node if node.name in self.products}

    def int8(self, kept: Sequence[str] = ()) -> bytes:
        """The `kept` products are computed in FP32, from weights that are stored in FP16."""
        model = copy.deepcopy(self._model)
        _quantize(model.graph, [name for name in self.products if name not in kept])
        _store_in_fp16(model.graph, kept)
        _use_faster_kernels(model.graph)
        return model.SerializeToString()  # type: ignore[no-any-return]

    def switchable(self) -> bytes:
        """A graph with one more input for each product, named by `switch`, that chooses its INT8 form."""
        model, nodes = copy.deepcopy(self._model), []
        for node in model.graph.node:
            nodes.append(node)
            if node.name in self.products:
                twin, output, switch = copy.deepcopy(node), node.output[0], self.switch(node.name)
                twin.name, twin.output[0], node.output[0] = f"{node.name}/int8", f"{output}/int8", f"{output}/fp32"
                nodes += [twin, helper.make_node("Where", [switch, twin.output[0], node.output[0]], [output])]
                model.graph.input.append(helper.make_tensor_value_info(switch, onnx.TensorProto.BOOL, []))
        set_nodes(model.graph, nodes)
        _quantize(model.graph, [f"{name}/int8" for name in self.products])
        return model.SerializeToString()  # type: ignore[no-any-return]

    @staticmethod
    def switch(product: str) -> str:
        return f"{product}/in_int8"


def _has_int8_form(node: onnx.NodeProto) -> bool:
    if node.op_type == "Attention":  # QAttention takes no bias on the scores, and only projections of one size
        return not any(node.input[4:]) and all(attribute.name != "qkv_hidden_sizes" for attribute in node.attribute)
    return bool(node.op_type == "MatMul")


def _quantize(graph: onnx.GraphProto, products: Sequence[str]) -> None:
    """Give the named nodes INT8 weights, with a scale for each output channel. Activations are scaled at run time."""
    weights = {tensor.name: tensor for tensor in graph.initializer}
    for name in dict.fromkeys(node.input[1] for node in graph.node if node.name in products):
        weight = numpy_helper.to_array(weights[name])  # (inputs, outputs)
        scales = np.maximum(np.abs(weight).max(axis=0), 1e-12) / _LARGEST_WEIGHT
        graph.initializer.append(numpy_helper.from_array(np.rint(weight / scales).astype(np.int8), f"{name}_quantized"))
        graph.initializer.append(numpy_helper.from_array(scales, f"{name}_scale"))
    nodes = []
    for node in graph.node:
        if node.name in products:
            source, weight_name, *rest = node.input
            codes, scale = f"{weight_name}_quantized", f"{weight_name}_scale"
            if node.op_type == "MatMul":
                _become(node, "DynamicQuantizeMatMul", [source, codes, scale])
            else:
                bias, mask = [*rest, ""][:2]
                quantized = [f"{node.name}/{part}" for part in ("codes", "scale", "zero")]
                nodes.append(helper.make_node("DynamicQuantizeLinear", [source], quantized))
                _become(node, "QAttention", [quantized[0], codes, bias, quantized[1], scale, mask, quantized[2]])
        nodes.append(node)
    set_nodes(graph, nodes)


def _store_in_fp16(graph: onnx.GraphProto, products: Sequence[str]) -> None:
    """The runtime casts them back once, when it loads the graph."""
    names = {node.input[1] for node in graph.node if node.name in products}
    for tensor in graph.initializer:
        if (name := tensor.name) in names:
            tensor.CopyFrom(numpy_helper.from_array(numpy_helper.to_array(tensor).astype(np.float16), f"{name}_fp16"))
            graph.node.insert(0, helper.make_node("Cast", [tensor.name], [name], to=onnx.TensorProto.FLOAT))


def _use_faster_kernels(graph: onnx.GraphProto) -> None:
    """Two of the fused operators are slower on a CPU than their parts, once the product before them adds the bias."""
    products = {node.output[0]: node for node in graph.node if node.op_type == "DynamicQuantizeMatMul"}
    readers = Counter(name for node in graph.node for name in node.input)

    def move_bias(source: str, bias: str) -> bool:
        movable = source in products and readers[source] == 1
        if movable:
            products[source].input.extend(["", bias])  # no zero point
        return movable

    nodes = []
    for node in graph.node:
        if node.op_type == "BiasGelu" and move_bias(*node.input):
            _become(node, "FastGelu", node.input[:1])  # within 0.0005 of GELU, far less than one INT8 step
        elif node.op_type == "SkipLayerNormalization" and len(node.output) == 1:
            # ONNX Runtime 1.32 takes 5 times as long for this. It would fuse an Add back into it, but not a Sum.
            source, skip, gain, shift, *bias = node.input
            terms = [source, skip] if bias and move_bias(source, *bias) else [source, skip, *bias]
            nodes.append(helper.make_node("Sum", terms, [f"{node.name}/sum"]))
            _become(node, "LayerNormalization", [f"{node.name}/sum", gain, shift], domain="")
        nodes.append(node)
    set_nodes(graph, nodes)


def _become(node: onnx.NodeProto, op_type: str, inputs: Sequence[str], domain: str = _FUSED_DOMAIN) -> None:
    node.op_type, node.domain, node.input[:] = op_type, domain, inputs


def traced(module: nn.Module, inputs: Mapping[str, Tensor], outputs: Sequence[str]) -> bytes:
    """The batch size and the length may differ from those of the sample `inputs`."""
    content = io.BytesIO()
    with _quiet():
        torch.onnx.export(
            module.eval(),
            tuple(inputs.values()),
            content,
            input_names=list(inputs),
            output_names=outputs,
            dynamic_axes={name: {0: "batch", 1: "length"} for name in (*inputs, OUTPUT)},
            opset_version=_OPSET,
            dynamo=False,  # ONNX Runtime's fusions match this exporter's graphs
        )
    return content.getvalue()


def _fused(module: _Emissions) -> bytes:
    from onnxruntime.transformers.fusion_options import FusionOptions
    from onnxruntime.transformers.optimizer import optimize_by_fusion

    options = FusionOptions("bert")
    options.enable_embed_layer_norm = False  # that operator cannot read INT8 embeddings with a scale a word
    ids = torch.full((2, 5), 2)
    mask = torch.tensor([[1, 1, 1, 1, 1], [1, 1, 1, 0, 0]])  # with padding, or the trace would drop the mask
    outputs, config = [OUTPUT, *map(hidden_name, module.exit_layers)], module.encoder.config
    plain = onnx.load_from_string(traced(module, dict(zip(INPUTS, (ids, mask), strict=True)), outputs))
    with _quiet():
        # Fusion alone leaves out the rewrites that suit only this machine and this version of the runtime.
        fused = optimize_by_fusion(plain, "bert", config.num_attention_heads, config.hidden_size, options)
    del fused.model.graph.output[1:]  # they were outputs only to keep their names
    fused.topological_sort()
    if all(opset.domain != _FUSED_DOMAIN for opset in fused.model.opset_import):
        fused.model.opset_import.append(onnx.helper.make_opsetid(_FUSED_DOMAIN, 1))
    content: bytes = fused.model.SerializeToString()
    del fused, plain
    gc.collect()  # the optimizer holds several copies of the weights in reference cycles
    return content


@contextmanager
def _quiet() -> Iterator[None]:
    """The tools warn of risks that quantize.py's comparison measures."""
    logging.disable(logging.WARNING)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logging.disable(logging.NOTSET)
