import copy
import json
import shutil
from collections import Counter

import numpy as np
import onnx
import onnxruntime
import pytest
import torch
from tiny import SIZES

from piicrf import Detector, PiicrfError
from piicrf.cli import main
from piicrf.evaluation.metrics import Counts
from piicrf.evaluation.torch_tagger import TorchModel
from piicrf.export.graph import export_fp32, export_int8
from piicrf.export.smoothing import smooth
from piicrf.export.tuning import choose_operating_points
from piicrf.inference.bundle import OperatingPoint
from piicrf.inference.runtime import OnnxModel
from piicrf.model import PiiCrfConfig, PiiCrfModel
from piicrf.quantize import require_small_loss
from piicrf.training import checkpoint


def quantize(source, out, *flags):
    return main(["quantize", "--checkpoint", str(source), "--out", str(out), *flags])


@pytest.fixture(scope="module")
def fresh(checkpoint_folder, tmp_path_factory):
    out = tmp_path_factory.mktemp("fresh")
    assert quantize(checkpoint_folder, out, "--max-loss", "5") == 0
    return out


def test_the_format_1_checkpoint_gives_a_bundle_like_its_own(fresh, bundle):
    text = "My email is greta.lindqvist@example.com"
    assert Detector(fresh).redact(text) == Detector(bundle).redact(text)
    quality = json.loads((fresh / "manifest.json").read_text())["quality"]
    for form in ("unpadded", "padded"):
        assert quality[form]["FP32"] == quality[form]["PyTorch"] and quality[form]["INT8"]["f1"] > 0.1


def test_the_bundle_has_the_form_that_kiji_loads(fresh):
    session = onnxruntime.InferenceSession(fresh / "model.onnx")
    inputs = {"input_ids": np.full((3, 512), 5), "attention_mask": np.ones((3, 512), np.int64)}
    assert [(node.name, node.type) for node in session.get_inputs()] == [(name, "tensor(int64)") for name in inputs]
    assert session.run(["pii_logits"], inputs)[0].shape == (3, 512, 53)
    tokenizer = json.loads((fresh / "tokenizer.json").read_bytes())
    assert tokenizer["truncation"] is None and tokenizer["padding"] is None
    assert json.loads((fresh / "label_mappings.json").read_text())["pii"]["id2label"]["1"] == "B-SURNAME"
    moves = np.float32(json.loads((fresh / "crf_transitions.json").read_text())["transitions"])
    assert np.isfinite(moves).all() and moves[0, 2] < -1000


def test_the_graph_is_fused_and_its_weights_cannot_saturate(fresh):
    graph = onnx.load(fresh / "model.onnx").graph
    operators = Counter(node.op_type for node in graph.node)
    assert [operators[name] for name in ("QAttention", "DynamicQuantizeMatMul", "FastGelu")] == [2, 6, 2]
    weights = [onnx.numpy_helper.to_array(item) for item in graph.initializer if item.name.endswith("_quantized")]
    # Two products of 255 and a weight must fit in 16 bits.
    assert len(weights) == 8 and all(2 * 255 * np.abs(weight.astype(int)).max() < 2**15 for weight in weights)


@pytest.mark.parametrize("family", SIZES)
def test_the_fp32_graph_equals_pytorch_with_padding(family, tmp_path):
    config = PiiCrfConfig({"model_type": family, "vocab_size": 20, "initializer_range": 0.3, **SIZES[family]})
    torch.manual_seed(0)
    model = PiiCrfModel(config).eval()
    ids = [2, 9, 4, 11, 7, 6, 3]
    padded = OnnxModel(export_fp32(model, tmp_path))(ids + [0] * 4, [1] * 7 + [0] * 4)
    np.testing.assert_allclose(padded[:7], TorchModel(model)(ids), atol=1e-3)


@pytest.mark.parametrize("family", SIZES)
def test_the_int8_graph_follows_pytorch_in_a_padded_batch(family, tmp_path):
    torch.manual_seed(0)
    model = PiiCrfModel(PiiCrfConfig({"model_type": family, "vocab_size": 20, **SIZES[family]})).eval()
    with torch.no_grad():  # biases start at zero, where a lost one would not show
        for parameter in model.parameters():
            parameter += 0.15 * torch.randn_like(parameter)
    before = copy.deepcopy(model.state_dict())
    ids = torch.tensor([[2, 9, 4, 11, 7, 6, 8, 5, 3], [2, 13, 3, 0, 0, 0, 0, 0, 0]])
    mask = ids != 0
    options = onnxruntime.SessionOptions()
    options.optimized_model_filepath, options.log_severity_level = str(tmp_path / "loaded.onnx"), 3
    session = onnxruntime.InferenceSession(export_int8(model, tmp_path, [ids[0].tolist()]), options)
    (found,) = session.run(None, {"input_ids": ids.numpy(), "attention_mask": mask.long().numpy()})
    expected = model(ids, mask.long()).emissions[mask].detach().numpy()
    assert np.linalg.norm(found[mask.numpy()] - expected) < 0.03 * np.linalg.norm(expected)
    torch.testing.assert_close(model.state_dict(), before, rtol=0, atol=0)
    # The runtime must not fuse the slow operator back in.
    assert "SkipLayerNormalization" not in {node.op_type for node in onnx.load(tmp_path / "loaded.onnx").graph.node}


def test_smoothing_changes_nothing_in_fp32(checkpoint_folder, tmp_path):
    model, vocabulary = checkpoint.load(checkpoint_folder)
    ids = vocabulary.tokenizer.encode("Ask Greta Lindqvist, on 020 7946 0871, about the invoice.").ids
    graph = onnx.load_from_string(export_fp32(model, tmp_path))
    smooth(graph, [node.name for node in graph.graph.node if node.op_type in ("MatMul", "Attention")], [ids])
    np.testing.assert_allclose(OnnxModel(graph.SerializeToString())(ids), TorchModel(model)(ids), atol=1e-3)


def test_smoothing_keeps_an_outlying_channel_from_drowning_the_others(checkpoint_folder, tmp_path, monkeypatch):
    model, vocabulary = checkpoint.load(checkpoint_folder)
    with torch.no_grad():
        for layer in model.encoder.transformer.layer:
            layer.ffn.lin1.bias[0], layer.ffn.lin2.weight[:, 0] = 300, 0
    ids = vocabulary.tokenizer.encode("Ask Greta Lindqvist, on 020 7946 0871, about the invoice.").ids

    def error():
        return np.abs(OnnxModel(export_int8(model, tmp_path, [ids]))(ids) - TorchModel(model)(ids)).mean()

    smoothed = error()
    monkeypatch.setattr("piicrf.export.smoothing.STRENGTH", 0)
    assert smoothed < error() / 2


def test_a_ruinous_quantization_publishes_nothing(checkpoint_folder, bundle, tmp_path, capsys):
    model, _ = checkpoint.load(checkpoint_folder)
    with torch.no_grad():  # one huge activation that nothing reads: harmless in FP32, and it sets INT8's scale
        for layer in model.encoder.transformer.layer:
            layer.ffn.lin1.bias[0], layer.ffn.lin2.weight[:, 0] = 1e12, 0
    model.save_pretrained(shutil.copytree(checkpoint_folder, tmp_path / "checkpoint"))
    out = shutil.copytree(bundle, tmp_path / "bundle")
    assert quantize(tmp_path / "checkpoint", out) == 1
    assert "INT8 loses" in capsys.readouterr().err
    assert (out / "model.onnx").read_bytes() == (bundle / "model.onnx").read_bytes()
    assert sorted(path.name for path in tmp_path.iterdir()) == ["bundle", "checkpoint"]


def test_lost_coverage_alone_is_enough_to_refuse():
    results = {"PyTorch": Counts(1000, 1000, 900, 990), "INT8": Counts(1000, 1000, 900, 984)}
    require_small_loss(results, "padded", 0.7)
    with pytest.raises(PiicrfError, match="0.60 points of coverage"):
        require_small_loss(results, "padded", 0.5)


def test_a_folder_of_other_files_is_never_replaced(checkpoint_folder, tmp_path, capsys):
    (tmp_path / "thesis.txt").touch()
    assert quantize(checkpoint_folder, tmp_path) == 1
    assert "choose another --out" in capsys.readouterr().err and (tmp_path / "thesis.txt").exists()


@pytest.mark.parametrize("name", ["model.safetensors", "config.json", "training.json", "tokenizer.json"])
def test_a_damaged_checkpoint_is_refused(checkpoint_folder, tmp_path, name):
    damaged = shutil.copytree(checkpoint_folder, tmp_path / "checkpoint") / name
    damaged.write_bytes(damaged.read_bytes()[:200])
    with pytest.raises(PiicrfError):
        checkpoint.load(damaged.parent)


def test_strict_buys_coverage_with_a_bounded_loss_of_precision():
    def counts(covered, wrong_words):
        return Counts(gold=100, covered=covered, right_words=100, wrong_words=wrong_words)

    results = {OperatingPoint(0): counts(95, 1), OperatingPoint(2): counts(99, 9), OperatingPoint(6): counts(100, 60)}
    assert choose_operating_points(results) == {"balanced": OperatingPoint(0), "strict": OperatingPoint(2)}
