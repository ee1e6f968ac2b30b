import json
import shutil

import numpy as np
import pytest
import torch
from tiny import SIZES

from piicrf.bundle.runtime import OnnxModel
from piicrf.export.exits import HIGHEST_CHANCE, Exit, fit_exits, left_early, with_exits
from piicrf.export.gate import divergence
from piicrf.export.graph import export_fp32, export_int8
from piicrf.export.windows import for_any_input
from piicrf.model import ExitHead, PiiCrfConfig, PiiCrfModel
from piicrf.quantize import quantize
from piicrf.tagger import open_tagger
from piicrf.training import checkpoint


@pytest.mark.parametrize("family", SIZES)
@torch.no_grad()
def test_a_window_leaves_if_either_head_is_below_its_threshold_and_is_otherwise_unchanged(family):
    torch.manual_seed(0)
    sizes = SIZES[family] | {name: 3 for name in SIZES[family] if "layers" in name}
    config = PiiCrfConfig({"model_type": family, "vocab_size": 20, **sizes}, exit_layers=[1, 2])
    model = PiiCrfModel(config).eval()
    for parameter in model.parameters():
        parameter += 0.15 * torch.randn_like(parameter)
    windows = [torch.randint(20, (1, length)) for length in range(2, 42)]
    peaks = np.zeros((len(windows), 2))
    for row, ids in zip(peaks, windows, strict=True):
        hidden = model.encoder(ids, output_hidden_states=True).hidden_states
        row[:] = [head(hidden[layer], torch.ones_like(ids)).max() for layer, head in enumerate(model.exit_heads, 1)]
    thresholds = np.median(peaks, axis=0)

    run = OnnxModel(with_exits(export_fp32(model), model, [Exit(1, thresholds[0]), Exit(2, thresholds[1])]))

    assert len({tuple(row) for row in peaks < thresholds}) == 4
    for ids, leaves in zip(windows, (peaks < thresholds).any(axis=1), strict=True):
        emissions = run(ids[0].tolist())
        assert emissions.shape == (ids.numel(), 53) and (left_early(emissions) == leaves).all()
        if leaves:
            assert not emissions.argmax(axis=1).any() and divergence(np.zeros_like(emissions), emissions) == 0
        else:
            np.testing.assert_allclose(emissions, model(ids, torch.ones_like(ids)).emissions[0], atol=1e-3)


def test_the_scores_behind_exits_have_the_same_bits_on_any_number_of_threads(bundle):
    torch.manual_seed(0)
    sizes = SIZES["bert"] | {"hidden_size": 384, "num_hidden_layers": 3}  # a narrow product stays on one thread
    model = PiiCrfModel(PiiCrfConfig({"model_type": "bert", "vocab_size": 20, **sizes}, exit_layers=[1, 2])).eval()
    ids = torch.randint(20, (40,)).tolist()
    encoder = with_exits(export_int8(model, [ids]), model, [Exit(1, -99), Exit(2, -99)])
    graph = for_any_input(encoder, open_tagger(bundle))
    np.testing.assert_array_equal(OnnxModel(graph, threads=1)(ids), OnnxModel(graph, threads=2)(ids))


def test_a_threshold_keeps_nearly_every_value_and_is_never_bold():
    peaks = np.random.default_rng(0).normal([-3, 9], 1, (5000, 2))
    unsure, sure = fit_exits([1, 2], list(peaks))
    assert 0 < (peaks[:, 0] < unsure.threshold).mean() < 0.005
    assert 1 / (1 + np.exp(-sure.threshold)) == pytest.approx(HIGHEST_CHANCE, rel=0.01)
    assert fit_exits([1, 2], []) == []


@pytest.fixture
def bundle_with_head(checkpoint_folder, tmp_path):
    def build(logit):
        """The head gives every token this logit."""
        model, _ = checkpoint.load(checkpoint_folder)
        model.config.exit_layers, head = [1], ExitHead(32)
        torch.nn.init.zeros_(head.logit.weight), torch.nn.init.constant_(head.logit.bias, logit)
        model.exit_heads.append(head)
        model.save_pretrained(source := shutil.copytree(checkpoint_folder, tmp_path / "checkpoint"))
        quantize(source, tmp_path / "out", validation=f"{source}/validation.jsonl,map=none")
        return json.loads((tmp_path / "out/manifest.json").read_text())["quantization"]["exits"], tmp_path / "out"

    return build


@pytest.mark.slow
def test_a_head_that_sees_nothing_gets_a_threshold_that_lets_nothing_leave(bundle_with_head):
    exits, folder = bundle_with_head(-9)
    assert exits == [{"layer": 1, "threshold": -9}]
    assert not left_early(open_tagger(folder).score("Nothing is here.").emissions).any()


@pytest.mark.slow
def test_an_exit_that_fails_the_gate_is_left_out(bundle_with_head, monkeypatch, capsys):
    monkeypatch.setattr("piicrf.export.validation.fit_exits", lambda *_: [Exit(1, 0)])
    assert bundle_with_head(-9)[0] == [] and "points of F1" in capsys.readouterr().err
