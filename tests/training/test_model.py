import sys

import numpy as np
import pytest
import torch
from oracle import TAGS, legal, log_sum, path_scores, random_crf
from tiny import SIZES
from torchcrf import CRF

from piicrf.model import IGNORED, PiiCrfConfig, PiiCrfModel

IDS = torch.tensor([[2, 7, 8, 9, 3], [2, 5, 3, 0, 0]])
MASK = (IDS != 0).long()
LABELS = torch.tensor([[0, 1, 2, 3, 0], [0, 3, 0, IGNORED, IGNORED]])


def build(family="distilbert", seed=0, **settings):
    torch.manual_seed(seed)
    model = PiiCrfModel(PiiCrfConfig({"model_type": family, "vocab_size": 20, **SIZES[family]}, "AB", **settings))
    names = ("transitions", "start_transitions", "end_transitions")
    model.crf.load_state_dict(dict(zip(names, map(torch.tensor, random_crf(seed, 1)), strict=False)))
    return model.eval()


@pytest.mark.parametrize("seed", range(8))
def test_the_loss_equals_enumeration_with_exact_and_partial_labels(seed):
    *scores, emissions = random_crf(seed, length=1 + seed % 4)
    paths, random = path_scores(*scores, emissions), np.random.default_rng(seed)
    gold = list(paths)[random.integers(len(paths))]
    permitted = (random.random(emissions.shape) < 0.5) | np.eye(len(TAGS), dtype=bool)[list(gold)]
    fitting = [score for path, score in paths.items() if permitted[range(len(path)), path].all()]

    def padded(values, filler):
        values = torch.tensor(np.array(values))
        return torch.cat([values, torch.full_like(values[:1], filler)])[None]

    model = build(seed=seed)
    inputs = padded(emissions, 9), padded(gold, IGNORED), padded([1] * len(gold), 0)
    total = log_sum(paths.values())
    assert model.crf_nll(*inputs).item() == pytest.approx(total - paths[gold], abs=1e-4)
    assert model.crf_nll(*inputs, padded(permitted, False)).item() == pytest.approx(total - log_sum(fitting), abs=1e-4)


def assert_equals_pytorch_crf(model, emissions, labels, mask, permitted=None):
    """Returns whether the model fell back on its own pytorch-crf module."""
    theirs = CRF(len(TAGS), batch_first=True).double()
    theirs.load_state_dict(model.crf.state_dict())
    with torch.no_grad():
        for to in range(len(TAGS)):
            theirs.start_transitions[to] -= 0 if legal([to]) else 1e18
            for source in range(len(TAGS)):
                theirs.transitions[source, to] -= 0 if legal([source - (source in (2, 4)), to]) else 1e18
    emissions, tags = emissions.clone().requires_grad_(), labels.clamp(min=0)
    expected = -theirs(emissions.double(), tags, mask)
    if permitted is not None:
        expected = expected + theirs(emissions.double() - 1e4 * ~permitted, tags, mask)
    calls = []
    with model.crf.register_forward_hook(lambda *_: calls.append(1)):
        found = model.crf_nll(emissions, labels, mask, permitted)
    results = [
        [loss, *torch.autograd.grad(0.7 * loss, [emissions, *crf.parameters()], materialize_grads=True)]
        for loss, crf in ((found, model.crf), (expected, theirs))
    ]
    torch.testing.assert_close(*results, rtol=1e-6, atol=1e-5, check_dtype=False)
    return bool(calls)


@pytest.mark.parametrize("partial", [False, True])
@pytest.mark.parametrize("lengths", [[1], [1, 1], [2, 1, 7, 4], [512, 30]])
@pytest.mark.parametrize("scale", [1, 15, 100, 1e4, 1e7])
def test_the_loss_and_its_gradients_equal_pytorch_crf(scale, lengths, partial):
    model, mask = build(), torch.arange(max(lengths)) < torch.tensor(lengths)[:, None]
    labels = torch.tensor(model.decode(5 * torch.randn(*mask.shape, 5))).masked_fill(~mask, IGNORED)
    permitted = (torch.rand(*mask.shape, 5) < 0.4) | (labels[..., None] == torch.arange(5)) if partial else None
    fell_back = assert_equals_pytorch_crf(model, scale * torch.randn(*mask.shape, 5), labels, mask, permitted)
    assert scale > 15 or not fell_back


def test_a_path_that_starts_far_behind_and_wins_is_not_lost():
    emissions = torch.zeros(1, 21, 5)
    emissions[0, :10, 1:3], emissions[0, 10:, 2] = -900, 150  # B-A and I-A underflow, and then only I-A scores
    emissions[0, 10:, 1] = -900
    assert assert_equals_pytorch_crf(build(), emissions, torch.zeros(1, 21).long(), torch.ones(1, 21).bool())


def test_extreme_transitions_give_the_right_loss():
    model = build()
    with torch.no_grad():
        model.crf.transitions[1, 2] = 2000
    emissions = torch.randn(2, 5, 5)
    assert assert_equals_pytorch_crf(model, emissions, LABELS, MASK.bool())


def test_bad_emissions_show_in_the_loss_unless_they_are_padding():
    model, emissions = build(), torch.zeros(2, 5, 5)
    clean = model.crf_nll(emissions, LABELS, MASK)
    emissions[1, 4] = torch.nan
    assert model.crf_nll(emissions, LABELS, MASK) == clean
    emissions[1, 1, 4] = torch.nan
    assert model.crf_nll(emissions, LABELS, MASK).isnan()


def test_mixed_precision_does_not_reach_the_crf():
    model, emissions = build(), torch.linspace(-9, 9, 50).view(2, 5, 5).bfloat16()
    with torch.autocast("cpu"):
        loss = model.crf_nll(emissions, LABELS, MASK)
    assert loss.dtype == torch.float32 and loss == model.crf_nll(emissions.float(), LABELS, MASK)


def test_decode_gives_the_best_path_and_its_score_without_padding():
    *scores, emissions = random_crf(3, length=4)
    decoded = build(seed=3).decode_with_scores(torch.tensor(emissions).expand(2, -1, -1), torch.ones(2, 4).tril(2))
    for (path, score), length in zip(decoded, (3, 4), strict=True):
        paths = path_scores(*scores, emissions[:length])
        assert (tuple(path), score) == (max(paths, key=paths.get), pytest.approx(max(paths.values()), abs=1e-4))


def test_no_parameter_value_makes_an_illegal_move_possible():
    model = build()
    before = model(IDS, MASK, LABELS).loss
    with torch.no_grad():
        model.crf.transitions[0, 2] = model.crf.transitions[1, 4] = model.crf.start_transitions[2] = 1e6
    loss = model(IDS, MASK, LABELS).loss
    loss.backward()
    assert loss == before
    assert all(parameter.grad.isfinite().all() for parameter in model.crf.parameters())
    assert model.crf.transitions.grad[0, 2] == 0 != model.crf.transitions.grad[1, 2]
    assert all(map(legal, model.decode(100 * torch.randn(20, 9, 5))))


def test_the_terms_of_the_loss_have_their_weights():
    clusters = torch.tensor([[0, 1, 1, 0, 0], [IGNORED] * 5])
    model = build(token_loss_weight=0.25, coref_loss_weight=2.0)
    output = model(IDS, MASK, LABELS, coref_labels=clusters)
    crf = model.crf_nll(output.emissions, LABELS, MASK)
    token = torch.nn.functional.cross_entropy(output.emissions.transpose(1, 2), LABELS, reduction="sum")
    coref = torch.nn.functional.cross_entropy(output.coref_logits[0], clusters[0], reduction="sum")
    assert output.loss.item() == pytest.approx((crf + 0.25 * token + 2 * coref).item() / 8)
    no_clusters = model(IDS, MASK, LABELS, coref_labels=torch.full_like(clusters, IGNORED))
    assert no_clusters.loss.item() == pytest.approx((crf + 0.25 * token).item() / 8)
    assert build(use_crf=False)(IDS, MASK, LABELS).loss.item() == pytest.approx(token.item() / 8)


def test_a_mask_with_holes_is_refused():
    with pytest.raises(ValueError, match="no holes"):
        build()(IDS, torch.tensor([[1, 0, 1, 1, 1], [1, 1, 1, 0, 0]]), LABELS)


def test_an_empty_sequence_is_refused():
    with pytest.raises(ValueError, match="no empty sequence"):
        build().crf_nll(torch.zeros(2, 5, 5), LABELS, MASK * torch.tensor([[1], [0]]))


@pytest.mark.parametrize("family", SIZES)
def test_save_and_load_keep_every_tensor(family, tmp_path):
    model = build(family, coref_loss_weight=0.7)
    with torch.no_grad():
        for parameter in model.parameters():
            parameter.normal_()
    model.save_pretrained(tmp_path)
    loaded = PiiCrfModel.from_pretrained(tmp_path)
    torch.testing.assert_close(loaded.state_dict(), model.state_dict(), rtol=0, atol=0)
    torch.testing.assert_close(loaded(IDS, MASK, LABELS).loss, model(IDS, MASK, LABELS).loss)
    assert (loaded.tags, loaded.config.coref_loss_weight) == (TAGS, 0.7)


def test_a_replica_of_data_parallel_has_the_same_loss(monkeypatch):
    model = build()
    # Copying to GPUs is the one step of `replicate` that a CPU cannot do.
    module = sys.modules["torch.nn.parallel.replicate"]
    monkeypatch.setattr(
        module, "_broadcast_coalesced_reshape", lambda tensors, *_, **__: [[t.clone() for t in tensors]]
    )
    (replica,) = torch.nn.parallel.replicate(model, [0])
    assert not list(replica.crf.named_parameters())
    loss = replica(IDS, MASK, LABELS).loss
    torch.testing.assert_close(loss, model(IDS, MASK, LABELS).loss)
    loss.backward()
    assert model.crf.transitions.grad.any()


def test_an_exit_head_learns_the_model_s_own_doubt_and_ignores_padding():
    model = build(exit_layers=[1], exit_loss_weight=2.0)
    outputs = model(IDS, MASK, LABELS)
    expected = 0
    for ids, emissions in zip(IDS, outputs.emissions, strict=True):
        ids = ids[ids != 0][None]
        hidden = model.encoder(ids, output_hidden_states=True).hidden_states[1]
        forecast, harmless = model.exit_heads[0](hidden, ids != 0)[0].sigmoid(), emissions.softmax(-1)[: ids.numel(), 0]
        expected -= ((1 - harmless) * forecast.log() + harmless * (1 - forecast).log()).sum()
    model.config.exit_loss_weight = 0
    torch.testing.assert_close(outputs.loss - model(IDS, MASK, LABELS).loss, 2 * expected / MASK.sum())
