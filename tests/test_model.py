import numpy as np
import pytest
import torch
from oracle import TAGS, legal, log_sum, path_scores, random_crf
from tiny import SIZES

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
