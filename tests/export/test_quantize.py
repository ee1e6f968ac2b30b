import copy
import json
import re
import runpy
import shutil
from collections import Counter
from dataclasses import replace
from itertools import islice
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest
import torch
from huggingface_hub import ModelCard
from tiny import SIZES

from piicrf import Detector, PiicrfError
from piicrf.bundle.folder import OperatingPoint
from piicrf.bundle.runtime import OnnxModel
from piicrf.cli import main
from piicrf.corpora import Source, read_examples
from piicrf.evaluation.metrics import Counts, count
from piicrf.evaluation.torch_tagger import TorchModel
from piicrf.export import tuning
from piicrf.export.graph import export_fp32, export_int8
from piicrf.export.nodes import every_node
from piicrf.export.smoothing import smooth
from piicrf.export.tuning import choose_operating_points
from piicrf.model import PiiCrfConfig, PiiCrfModel
from piicrf.policy.selection import Selection, select
from piicrf.synth import generate
from piicrf.tagger import open_tagger
from piicrf.training import checkpoint


def quantize(source, out, *flags):
    return main(["quantize", "--checkpoint", str(source), "--out", str(out), *flags])


def manifest(folder):
    return json.loads((folder / "manifest.json").read_text())


@pytest.fixture(scope="module", autouse=True)
def fewer_spans():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("piicrf.export.validation.ENOUGH_SPANS", 200)
        yield


@pytest.fixture(scope="module")
def fresh(checkpoint_folder, bundle, tmp_path_factory):
    """Written over a bundle of the first release, in which the user keeps a file."""
    out = shutil.copytree(bundle, tmp_path_factory.mktemp("fresh") / "bundle")
    (out / "allow.txt").write_text("Nordlicht Bikes")
    assert quantize(checkpoint_folder, out) == 0
    return out


@pytest.fixture
def altered(checkpoint_folder, tmp_path):
    """Saves a changed model as a copy of the checkpoint."""

    def save(model):
        model.save_pretrained(shutil.copytree(checkpoint_folder, tmp_path / "checkpoint"))
        return tmp_path / "checkpoint"

    return save


def with_outliers(checkpoint_folder):
    """One huge activation that nothing reads: harmless in FP32, and it sets INT8's scale."""
    model, _ = checkpoint.load(checkpoint_folder)
    with torch.no_grad():
        for layer in model.encoder.transformer.layer:
            layer.ffn.lin1.bias[0], layer.ffn.lin2.weight[:, 0] = 1e12, 0
    return model


def test_the_format_1_checkpoint_gives_a_bundle_like_its_own(fresh, bundle):
    text = "My email is greta.lindqvist@example.com"
    assert Detector(fresh).redact(text) == Detector(bundle).redact(text)
    assert (fresh / "allow.txt").read_text() == "Nordlicht Bikes"
    notes = manifest(fresh)
    assert notes["quantization"]["kept_in_fp16"] == []
    figures = notes["quality"]
    assert figures["INT8"]["f1"] > 0.1 and figures["INT8"]["spans"] > 116 and 0 < figures["drift"] < 0.5
    assert notes["quality"]["operating_points"]["balanced"]["spans"] == 116  # the checkpoint's own, without the rest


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


def test_kiji_cuts_no_word_at_its_default_threshold(fresh, bundle):
    kiji_detector = runpy.run_path(Path(__file__).parents[2] / "bench/checks/kiji.py")["KijiDetector"]
    texts = [example.text for example in islice(generate(split="validation", languages=["en"]), 40)]

    def edges(folder):
        kiji = kiji_detector(folder)
        found = [(text, entity) for text in texts for entity in kiji.detect(text)]
        return [text[entity[edge] - 1 : entity[edge] + 1] for text, entity in found for edge in ("start", "end")]

    cut = re.compile("[A-Za-z0-9]{2}").fullmatch
    assert any(map(cut, edges(bundle))) and len(now := edges(fresh)) > 40 and not any(map(cut, now))


def test_the_graph_is_fused_and_its_weights_cannot_saturate(fresh):
    graph = onnx.load(fresh / "model.onnx").graph
    operators = Counter(node.op_type for node in every_node(graph.node))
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
    padded = OnnxModel(export_fp32(model))(ids + [0] * 4, [1] * 7 + [0] * 4)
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
    session = onnxruntime.InferenceSession(export_int8(model, [ids[0].tolist()]), options)
    (found,) = session.run(None, {"input_ids": ids.numpy(), "attention_mask": mask.long().numpy()})
    expected = model(ids, mask.long()).emissions[mask].detach().numpy()
    assert np.linalg.norm(found[mask.numpy()] - expected) < 0.03 * np.linalg.norm(expected)
    torch.testing.assert_close(model.state_dict(), before, rtol=0, atol=0)
    # The runtime must not fuse the slow operator back in.
    assert "SkipLayerNormalization" not in {node.op_type for node in onnx.load(tmp_path / "loaded.onnx").graph.node}


def test_smoothing_changes_nothing_in_fp32(checkpoint_folder, tmp_path):
    model, vocabulary = checkpoint.load(checkpoint_folder)
    ids = vocabulary.tokenizer.encode("Ask Greta Lindqvist, on 020 7946 0871, about the invoice.").ids
    graph = onnx.load_from_string(export_fp32(model))
    smooth(graph, [node.name for node in graph.graph.node if node.op_type in ("MatMul", "Attention")], [ids])
    np.testing.assert_allclose(OnnxModel(graph.SerializeToString())(ids), TorchModel(model)(ids), atol=1e-3)


def test_smoothing_keeps_an_outlying_channel_from_drowning_the_others(checkpoint_folder, tmp_path, monkeypatch):
    model, vocabulary = checkpoint.load(checkpoint_folder)
    with torch.no_grad():
        for layer in model.encoder.transformer.layer:
            layer.ffn.lin1.bias[0], layer.ffn.lin2.weight[:, 0] = 300, 0
    ids = vocabulary.tokenizer.encode("Ask Greta Lindqvist, on 020 7946 0871, about the invoice.").ids

    def error():
        return np.abs(OnnxModel(export_int8(model, [ids]))(ids) - TorchModel(model)(ids)).mean()

    smoothed = error()
    monkeypatch.setattr("piicrf.export.smoothing.STRENGTH", 0)
    assert smoothed < error() / 2


@pytest.mark.slow
def test_the_products_that_int8_ruins_are_kept_in_higher_precision(checkpoint_folder, altered, tmp_path, capsys):
    assert quantize(altered(with_outliers(checkpoint_folder)), tmp_path / "out") == 0
    assert "kept 2 of 8 products in higher precision" in capsys.readouterr().err
    notes = manifest(tmp_path / "out")["quantization"]
    assert all("lin2" in name for name in notes["kept_in_fp16"])
    assert 0 < notes["added_bytes"] < 0.1 * (tmp_path / "out/model.onnx").stat().st_size
    assert "2 of its 8 matrix products" in (tmp_path / "out/README.md").read_text()


@pytest.mark.slow
def test_what_higher_precision_cannot_save_publishes_nothing_unless_the_loss_is_accepted(
    checkpoint_folder, altered, bundle, tmp_path, capsys, monkeypatch
):
    monkeypatch.setattr("piicrf.export.mixed_precision.MOST_GROWTH", 0)
    source, out = altered(with_outliers(checkpoint_folder)), shutil.copytree(bundle, tmp_path / "bundle")
    assert quantize(source, out) == 1
    assert "so nothing was written" in capsys.readouterr().err
    assert (out / "model.onnx").read_bytes() == (bundle / "model.onnx").read_bytes()
    assert sorted(path.name for path in tmp_path.iterdir()) == ["bundle", "checkpoint"]
    assert quantize(source, out, "--max-loss", "inf") == 0


@pytest.mark.slow
def test_a_large_mean_emission_does_not_loosen_the_self_test(checkpoint_folder, altered, fresh, tmp_path):
    model, _ = checkpoint.load(checkpoint_folder)
    with torch.no_grad():
        model.pii_head.bias -= 20
        model.pii_head.weight += torch.linspace(-0.3, 0.3, 32)
    source = altered(model)
    assert quantize(source, tmp_path / "out") == 0

    def sizes(folder):
        return np.array([np.linalg.norm(case["emissions"]) for case in manifest(folder)["self_test"]["cases"]])

    assert (manifest(tmp_path / "out")["self_test"]["tolerance"] * sizes(tmp_path / "out") <= 0.15 * sizes(fresh)).all()


@pytest.mark.slow
def test_the_model_card_gives_recipe_figures_and_licences_but_no_path(checkpoint_folder, fresh, tmp_path):
    assert "build/tiny" not in (fresh / "README.md").read_text()
    source = shutil.copytree(checkpoint_folder, tmp_path / "checkpoint")
    (source / "settings.toml").write_text(
        'encoder = "dslim/distilbert-NER"\ntokens = 1234\ndata = [{path = "/home/secret.csv", weight = 2}]\n'
        'generator_weight = 1.0\nsampled_prose = 9\nprose_model = "/home/secret"\n'
        'normalizer = "secret"\n[trainer]\nrun_name = "secret"\nweight_decay = 0.25\n'
    )
    out = shutil.copytree(fresh, tmp_path / "out")
    assert quantize(source, out) == 0
    card = ModelCard.load(out / "README.md")
    assert (card.data.base_model, card.data.pipeline_tag) == ("dslim/distilbert-NER", "token-classification")
    figure = manifest(out)["quality"]["INT8"]["f1"]
    assert all(part in card.text for part in ("| 1234 |", "| 0.25 |", f"| {figure} |", "apache-2.0", "CoNLL-2003"))
    assert "| Sampled prose | Look up" in card.text
    assert "secret" not in card.content and sorted(path.name for path in tmp_path.iterdir()) == ["checkpoint", "out"]


@pytest.mark.slow
def test_a_card_that_the_user_edited_is_never_overwritten(checkpoint_folder, fresh, tmp_path, capsys):
    readme = shutil.copytree(fresh, tmp_path / "out") / "README.md"
    readme.write_text(mine := readme.read_text() + "Approved for the help desk.\n")
    for _ in range(2):
        assert quantize(checkpoint_folder, readme.parent, "--validation", f"{checkpoint_folder}/validation.jsonl") == 0
        assert readme.read_text() == mine and "kept your" in capsys.readouterr().err


def test_a_bundle_that_holds_the_validation_file_is_refused(checkpoint_folder, fresh, capsys):
    assert quantize(checkpoint_folder, fresh, "--validation", f"{fresh}/golden.json,map=none") == 1
    assert "would endanger the input" in capsys.readouterr().err


@pytest.mark.slow
@pytest.mark.parametrize(("is_real", "leak_cost"), [(True, tuning.LEAK_COST), (False, 1)])
def test_tuning_finds_what_the_whole_grid_would(bundle, checkpoint_folder, is_real, leak_cost):
    tagger = open_tagger(bundle)
    source = Source.parse(f"{checkpoint_folder}/validation.jsonl,map=none")
    validation = [(example, tagger.score(example.text)) for example in read_examples(source)]
    fitted, at_points = tuning.fit_tuning(tagger, validation, is_real=is_real)
    taggers = {value: replace(tagger, tuning=replace(fitted, temperature=value)) for value in tuning.TEMPERATURES}
    assert fitted.temperature == min(taggers, key=lambda value: tuning._log_loss(taggers[value], validation))
    grid = {}
    for penalty in tuning.OUTSIDE_PENALTIES:
        found = [(example, taggers[fitted.temperature].decode(scored, penalty)) for example, scored in validation]
        for threshold in tuning.THRESHOLDS:
            counts = (count(example, select(example.text, all, Selection(), threshold)) for example, all in found)
            grid[OperatingPoint(penalty, threshold)] = sum(counts, Counts())
    assert fitted.operating_points == choose_operating_points(grid, leak_cost)
    assert at_points == {name: grid[point] for name, point in fitted.operating_points.items()}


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


def test_balanced_leans_to_coverage_and_strict_buys_more_with_a_bounded_loss_of_precision():
    def counts(covered, wrong_words):
        return Counts(gold=100, covered=covered, right_words=100, wrong_words=wrong_words)

    figures = {0: (90, 1), 1: (96, 9), 2: (98, 30), 6: (100, 90)}
    results = {OperatingPoint(penalty): counts(*pair) for penalty, pair in figures.items()}
    points = choose_operating_points(results, tuning.LEAK_COST)
    assert points == {"balanced": OperatingPoint(1), "strict": OperatingPoint(2)}
    assert choose_operating_points(results, 1)["balanced"] == OperatingPoint(0)
