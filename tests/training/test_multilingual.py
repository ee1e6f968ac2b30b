"""What the default preset needs: a Unigram tokenizer that sees lines, and a pruned vocabulary."""

import json
import subprocess

import pytest
import torch
from tiny import plain_settings, write_unigram_encoder
from tokenizers import Tokenizer, models

from piicrf import Detector, PiicrfError
from piicrf.cli import main
from piicrf.text.tokens import load_tokenizer, tokenize
from piicrf.training.data import load_data, prepare_data
from piicrf.training.pretrained import load_starting_point
from piicrf.training.pruning import prune
from piicrf.training.tokenizer_rules import with_our_rules

SIZE = 1400


@pytest.fixture(scope="module")
def encoder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("unigram")
    write_unigram_encoder(folder)
    return str(folder)


def words(tokenizer, text):
    """The stretches at whose edges a span may start and end."""
    tokens, found = tokenize(tokenizer, text), []
    for (start, end), continues in zip(tokens.offsets, tokens.continues, strict=True):
        found.append((found.pop()[0] if continues else start, end))
    return [text[start:end] for start, end in found]


def test_a_value_is_parted_from_punctuation_and_from_scripts_without_spaces():
    pieces = [("<unk>", 0.0), *((piece, -2.0) for piece in [*"▁Ina,()¶0127様です電話", "電話", "na,"])]
    tokenizer = load_tokenizer(with_our_rules(Tokenizer(models.Unigram(pieces, unk_id=0)).to_str()))
    found = words(tokenizer, "(Ina),Ina様\v電話0127です")
    assert found == [
        *"(",
        "Ina",
        *"),",
        "Ina",
        *"様\v",
        "電話",
        "0127",
        *"です",
    ]


def test_a_line_break_is_a_token_in_either_kind_of_tokenizer(encoder, encoders):
    for name in (encoder, str(encoders["bert"])):
        tokenizer = load_starting_point(plain_settings(encoder=name)).vocabulary.tokenizer
        assert words(tokenizer, "one two\r\nsix\ften") == ["one", "two", "\n", "six", "\f", "ten"]


def test_pruning_keeps_every_character_and_each_piece_s_embedding(encoder):
    whole = load_starting_point(plain_settings(encoder=encoder))
    pruned = load_starting_point(plain_settings(encoder=encoder, vocabulary_size=SIZE))
    old, new = (start.vocabulary.tokenizer.get_vocab() for start in (whole, pruned))
    assert len(new) == SIZE < len(old) and {piece for piece in old if len(piece) == 1} <= set(new)
    old["▁¶"] = old["¶"]
    old_table, new_table = (start.encoder.get_input_embeddings().weight for start in (whole, pruned))
    assert torch.equal(new_table[list(new.values())], old_table[[old[piece] for piece in new]])
    assert "▁the" in new and pruned.vocabulary.special_tokens.sep == new["</s>"]
    assert pruned.vocabulary.tokenizer.id_to_token(new["<mask>"]) == "<mask>"


def test_pruning_keeps_a_rare_piece_that_the_samples_use(encoder):
    whole = load_starting_point(plain_settings(encoder=encoder)).vocabulary
    plain = prune(whole, SIZE, [])[0].tokenizer.get_vocab()
    lost = (piece for piece, _ in json.loads(whole.tokenizer_json)["model"]["vocab"] if piece not in plain)
    piece = next(piece for piece in lost if piece in whole.tokenizer.encode(piece.lstrip("▁")).tokens)
    assert piece in prune(whole, SIZE, [piece.lstrip("▁")])[0].tokenizer.get_vocab()


def test_data_of_another_vocabulary_is_not_resumed(encoder, tmp_path):
    settings = plain_settings(encoder=encoder, tokens=500, validation_texts=5)
    whole = load_starting_point(settings).vocabulary
    prepare_data(settings, whole, [], tmp_path / "data")
    with pytest.raises(PiicrfError, match="vocabulary has changed"):
        load_data(tmp_path / "data", prune(whole, SIZE, [])[0])


def test_a_vocabulary_that_cannot_be_pruned_gets_a_message(encoder, encoders):
    with pytest.raises(PiicrfError, match="characters alone"):
        load_starting_point(plain_settings(encoder=encoder, vocabulary_size=20))
    with pytest.raises(PiicrfError, match="only a Unigram"):
        load_starting_point(plain_settings(encoder=str(encoders["bert"]), vocabulary_size=200))


def test_the_default_recipe_gives_a_bundle_that_go_reads_as_python_does(encoder, built_sidecar, tmp_path):
    recipe = ["--preset", "default", "--encoder", encoder, "--vocabulary-size", str(SIZE), "--frozen-layers", "-1"]
    short = ["--tokens", "20000", "--batch-tokens", "256", "--validation-texts", "60", "--evaluations", "1"]
    short += ["--sampled-prose", "0", "--corpora", ""]
    checkpoint, bundle = str(tmp_path / "checkpoint"), str(tmp_path / "bundle")
    assert main(["train", *recipe, *short, "--learning-rate", "3e-3", "--out", checkpoint]) == 0
    validation = f"{checkpoint}/validation.jsonl"
    assert main(["quantize", "--checkpoint", checkpoint, "--out", bundle, "--validation", validation]) == 0
    manifest = json.loads((tmp_path / "bundle/manifest.json").read_text())
    assert manifest["format_version"] == 2

    texts = ["Name: Ines Falk\r\nPhone: 030 5550 1274…", "请联系Falk先生，ines.falk@example.org", '{"city":"Köln"}']
    rows = "".join(json.dumps({"text": text}) + "\n" for text in texts)
    command = [built_sidecar, "detect", "--jsonl", "--bundle", bundle, "--operating-point", "strict"]
    answers = subprocess.run(command, input=rows, capture_output=True, text=True, check=True).stdout.splitlines()
    go = [[(e["start"], e["end"], e["label"]) for e in json.loads(answer)["entities"]] for answer in answers]
    detector = Detector(bundle)
    python = [detector.detect(text, operating_point="strict") for text in texts]
    assert go == [[(e.start, e.end, e.label) for e in entities] for entities in python]
    assert any(entity.source == "model" for entities in python for entity in entities)
