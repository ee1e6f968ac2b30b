import json
import random
import subprocess

import numpy as np
import pytest
import torch
from tiny import plain_settings, write_encoder

from piicrf.bundle.runtime import OnnxModel
from piicrf.cli import main
from piicrf.evaluation.torch_tagger import TorchModel
from piicrf.export.graph import export_int8
from piicrf.training import checkpoint
from piicrf.training.casing import Forms, case_offsets_of
from piicrf.training.pretrained import build_model, load_starting_point

WORDS = ["amber", "grace", "hunter", "mark", "rose", "sage", "will", "zoë"]


@pytest.fixture(scope="module")
def uncased(tmp_path_factory):
    write_encoder(folder := tmp_path_factory.mktemp("uncased"), "bert", texts=100, lowercase=True)
    return folder


@pytest.fixture(scope="module")
def trained(uncased, tmp_path_factory):
    """The small preset on a task that only letter case can solve."""
    folder, dice = tmp_path_factory.mktemp("cased"), random.Random(0)
    with (folder / "rows.jsonl").open("w") as file:
        for _ in range(400):
            before, name, after = (dice.choice(WORDS) for _ in range(3))
            before = dice.choice(["", f"{before} ", f"{before.upper()} "])
            span = {"start": len(before), "end": len(before) + len(name), "label": "NAME"}
            print(json.dumps({"text": f"{before}{name.title()} {after}", "spans": [span]}), file=file)
    flags = [
        *("train", "--preset", "small", "--encoder", uncased, "--layers", 1, "--data", folder / "rows.jsonl"),
        *("--generator-weight", 0, "--tokens", 70000, "--batch-tokens", 150, "--learning-rate", 1e-2, "--dropout", 0),
        *("--epochs", 30, "--evaluations", 1, "--out", folder / "checkpoint"),
    ]
    assert main(list(map(str, flags))) == 0
    return folder / "checkpoint"


def test_a_word_in_any_case_is_cut_and_embedded_as_the_uncased_encoder_does(uncased):
    plain, cased = (load_starting_point(plain_settings(encoder=str(uncased), add_case=add)) for add in (False, True))
    encoder = build_model(cased, ["A"], plain_settings()).encoder.eval()
    seen = set()
    for change in (str.lower, str.title, str.upper):
        text = change("forwarded to rené halvorsen in münchen, [sep] 42 times")
        ids, expected = (start.vocabulary.tokenizer.encode(text) for start in (cased, plain))
        assert ids.offsets == expected.offsets
        seen.add(tuple(ids.ids))
        torch.testing.assert_close(
            encoder(torch.tensor([ids.ids])).last_hidden_state,
            plain.encoder(torch.tensor([expected.ids])).last_hidden_state,
        )
    assert len(seen) == 3


def test_a_cased_encoder_is_left_as_it_is(encoders):
    plain, cased = (
        load_starting_point(plain_settings(encoder=str(encoders["bert"]), add_case=add)) for add in (False, True)
    )
    assert cased.vocabulary.tokenizer_json == plain.vocabulary.tokenizer_json and cased.forms is None
    assert case_offsets_of(plain.encoder.get_input_embeddings().weight, Forms.of(plain.vocabulary)) is None


def test_case_is_learned_and_both_languages_read_the_bundle_alike(trained, tmp_path, capsys, built_sidecar):
    assert main(["quantize", "--checkpoint", str(trained), "--out", str(tmp_path / "bundle"), "--max-loss", "5"]) == 0
    texts = ["MARK Rose grace", "will Zoë hunter", "Sage sage"]
    (tmp_path / "texts").write_text("".join(json.dumps({"text": text}) + "\n" for text in texts))
    detect = ["detect", "--bundle", str(tmp_path / "bundle"), "--jsonl", str(tmp_path / "texts")]
    assert main(detect) == 0
    for lines in (capsys.readouterr().out, subprocess.check_output([built_sidecar, *detect])):
        found = [[entity["text"] for entity in json.loads(line)["entities"]] for line in lines.splitlines()]
        assert found == [["Rose"], ["Zoë"], ["Sage"]]


def test_shared_rows_make_the_graph_smaller_and_keep_its_emissions(trained, tmp_path):
    model, vocabulary = checkpoint.load(trained)
    ids = vocabulary.tokenizer.encode("HUNTER Grace will").ids
    whole, shared = (export_int8(model, [ids], forms) for forms in (None, Forms.of(vocabulary)))
    assert len(shared) < 0.9 * len(whole)
    np.testing.assert_allclose(OnnxModel(shared)(ids), TorchModel(model)(ids), atol=0.3)


def test_a_table_that_was_trained_further_is_stored_whole(trained):
    model, vocabulary = checkpoint.load(trained)
    table, forms = model.encoder.get_input_embeddings().weight.data, Forms.of(vocabulary)
    assert case_offsets_of(table, forms)[1:].abs().amax(1).min() > 0.01
    table[-1, 0] += 0.001
    assert case_offsets_of(table, forms) is None


def test_the_preset_continues_from_its_own_checkpoint(trained):
    settings = plain_settings(from_checkpoint=str(trained), add_case=True, layers=1)
    continued = build_model(load_starting_point(settings), ["NAME"], settings).eval()
    model, vocabulary = checkpoint.load(trained)
    ids = vocabulary.tokenizer.encode("HUNTER Grace will").ids
    np.testing.assert_allclose(TorchModel(continued)(ids), TorchModel(model)(ids), atol=1e-5)
