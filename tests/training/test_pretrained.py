import shutil

import pytest
import torch
from tiny import plain_settings
from transformers import AutoModel, AutoModelForTokenClassification

from piicrf.training.adapters import is_adapter, merge_adapters
from piicrf.training.pretrained import build_model, load_starting_point

IDS = torch.tensor([[2, 17, 48, 29, 3]])


def build(encoder, types=("A",), **changes):
    settings = plain_settings(encoder=str(encoder), **changes)
    return build_model(load_starting_point(settings), types, settings).eval()


def test_adapters_train_the_upper_layers_and_merge_into_an_ordinary_encoder(encoders):
    model, plain = build(encoders["distilbert"], frozen_layers=1), build(encoders["distilbert"], adapter_rank=0)
    trained = {name: weight for name, weight in model.encoder.named_parameters() if weight.requires_grad}
    assert all("layer.1." in name and (weight.dim() == 1 or is_adapter(name)) for name, weight in trained.items())
    before = model.encoder(IDS).last_hidden_state
    torch.testing.assert_close(before, plain.encoder(IDS).last_hidden_state)
    for name in filter(is_adapter, trained):
        trained[name].data.normal_(0, 0.1)
    adapted = model.encoder(IDS).last_hidden_state
    merge_adapters(model.encoder)
    plain.encoder.load_state_dict(model.encoder.state_dict())
    assert not torch.allclose(adapted, before, atol=0.01)
    torch.testing.assert_close(plain.encoder(IDS).last_hidden_state, adapted)


def test_the_head_starts_from_what_a_ner_model_knows(encoders, tmp_path):
    folder = shutil.copytree(encoders["distilbert"], tmp_path / "ner")
    ner = AutoModelForTokenClassification.from_pretrained(
        folder, id2label=dict(enumerate(["B-LOC", "O", "B-PER", "I-PER", "B-ORG"]))
    )
    ner.classifier.weight.data = 10 * torch.eye(32)[[0, 1, 2, 2, 3]]
    ner.save_pretrained(folder)
    head = build(folder, ["SURNAME", "CITY", "SSN"]).pii_head.weight
    assert head.argmax(1).tolist() == [1, 2, 2, 0, 0, 1, 1] and head[5, 1] < head[0, 1]


@pytest.mark.parametrize("family", ["distilbert", "bert"])
def test_only_the_lower_layers_are_kept(encoders, family):
    whole = AutoModel.from_pretrained(encoders[family])(IDS, output_hidden_states=True).hidden_states
    torch.testing.assert_close(build(encoders[family], layers=1).encoder(IDS).last_hidden_state, whole[1])
    torch.testing.assert_close(build(encoders[family], layers=9).encoder(IDS).last_hidden_state, whole[2])
