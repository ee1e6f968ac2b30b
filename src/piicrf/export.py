"""A PyTorch model to ONNX: emissions only, fused, then INT8."""

import copy
import logging
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import onnx
import torch
from torch import Tensor, nn

from piicrf.model import PiiCrfModel
from piicrf.runtime import INPUTS, OUTPUT
from piicrf.smoothing import smooth

# Old enough for ONNX Runtime 1.24, and new enough to have LayerNormalization.
_OPSET = 17
_FUSED_DOMAIN = "com.microsoft"
_QUANTIZED = ["MatMul", "Attention"]


class _Emissions(nn.Module):
    def __init__(self, model: PiiCrfModel) -> None:
        super().__init__()
        self.encoder, self.pii_head = copy.deepcopy(model.encoder), model.pii_head
        self.encoder.set_attn_implementation("eager")  # the form that ONNX Runtime knows how to fuse

    def forward(self, input_ids: Tensor, attention_mask: Tensor) -> Tensor:
        return self.pii_head(self.encoder(input_ids=input_ids, attention_mask=attention_mask).last_hidden_state)


class _Int8Embedding(nn.Module):
    """A scale for each word. ONNX Runtime's quantizer would give the whole table one."""

    def __init__(self, weight: Tensor) -> None:
        super().__init__()
        scales = weight.detach().abs().amax(dim=1, keepdim=True).clamp(min=1e-12) / 127
        self.register_buffer("scales", scales)
        self.register_buffer("codes", (weight.detach() / scales).round().to(torch.int8))

    def forward(self, ids: Tensor) -> Tensor:
        return nn.functional.embedding(ids, self.codes).float() * nn.functional.embedding(ids, self.scales)


def export_fp32(model: PiiCrfModel, scratch: Path) -> bytes:
    return _fused(_Emissions(model), scratch).SerializeToString()  # type: ignore[no-any-return]


def export_int8(model: PiiCrfModel, scratch: Path, samples: Sequence[list[int]]) -> bytes:
    """`samples` are token ids of typical inputs."""
    from onnxruntime.quantization import QuantType, quantize_dynamic  # after piicrf.runtime turned telemetry off

    module = _Emissions(model)
    module.encoder.set_input_embeddings(_Int8Embedding(module.encoder.get_input_embeddings().weight))
    graph = _fused(module, scratch)
    weights = {tensor.name for tensor in graph.graph.initializer}
    products = [
        node.name
        for node in graph.graph.node
        if node.op_type in _QUANTIZED and node.input[1] in weights and "pii_head" not in node.name
    ]
    smooth(graph, products, samples)
    with _quiet():
        quantize_dynamic(
            graph,
            scratch / "int8.onnx",
            op_types_to_quantize=_QUANTIZED,
            nodes_to_quantize=products,
            weight_type=QuantType.QInt8,
            per_channel=True,
            # 7-bit weights: with 8, CPUs without VNNI saturate their 16-bit sums and give nonsense, with no error.
            reduce_range=True,
            extra_options={"DefaultTensorType": onnx.TensorProto.FLOAT},
        )
    return (scratch / "int8.onnx").read_bytes()


def _fused(module: _Emissions, scratch: Path) -> onnx.ModelProto:
    from onnxruntime.transformers.fusion_options import FusionOptions
    from onnxruntime.transformers.optimizer import optimize_model

    ids = torch.full((2, 5), 2)
    mask = torch.tensor([[1, 1, 1, 1, 1], [1, 1, 1, 0, 0]])  # with padding, or the trace would drop the mask
    options = FusionOptions("bert")
    options.enable_embed_layer_norm = False  # that operator cannot read INT8 embeddings with a scale a word
    config = module.encoder.config
    with _quiet():
        torch.onnx.export(
            module.eval(),
            (ids, mask),
            scratch / "traced.onnx",
            input_names=list(INPUTS),
            output_names=[OUTPUT],
            dynamic_axes={name: {0: "batch", 1: "length"} for name in (*INPUTS, OUTPUT)},
            opset_version=_OPSET,
            dynamo=False,  # the fusions below match this exporter's graphs
        )
        # Level 0 leaves out the rewrites that suit only this machine and this version of the runtime.
        fused = optimize_model(
            str(scratch / "traced.onnx"), "bert", config.num_attention_heads, config.hidden_size, options, opt_level=0
        )
    fused.topological_sort()
    if all(opset.domain != _FUSED_DOMAIN for opset in fused.model.opset_import):
        fused.model.opset_import.append(onnx.helper.make_opsetid(_FUSED_DOMAIN, 1))
    return fused.model


@contextmanager
def _quiet() -> Iterator[None]:
    """The tools warn of risks that quantize.py's comparison measures."""
    logging.disable(logging.WARNING)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logging.disable(logging.NOTSET)
