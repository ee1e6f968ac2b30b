import json
import shutil

import pytest
import torch

from piicrf.errors import PiicrfError
from piicrf.normalizer import Normalizer, alphabet
from piicrf.normalizer.alphabet import STOP, Alphabet, assign_slots
from piicrf.normalizer.context import Lexicon, token_of, window_at
from piicrf.normalizer.model import Model
from piicrf.normalizer.settings import PLAIN, Settings


def edited(trained, tmp_path, change):
    folder = shutil.copytree(trained, tmp_path / "copy")
    record = json.loads((folder / "normalizer.json").read_text())
    change(record)
    (folder / "normalizer.json").write_text(json.dumps(record))
    return folder


def test_neighbours_decide_the_reading(trained):
    spoken = Normalizer(trained).normalize([["null", "5", "cats", '"'], [], ["May", "5", ",", "NA"], [""]])
    assert spoken == [["null", "five", "cats", '"'], [], ["May", "fifth", ",", "n a"], [""]]


def test_an_unseen_character_is_copied_through_its_slot(trained):
    assert Normalizer(trained).normalize([["2Ж"]]) == [["two Ж"]]


def test_inputs_past_a_limit_pass_through_and_are_counted(trained):
    normalizer = Normalizer(trained)
    assert normalizer.normalize([["123456789"], ["2αβγ"]]) == [["123456789"], ["2αβγ"]]
    assert normalizer.passed_through == {alphabet.LONG_INPUT: 1, alphabet.OUT_OF_SLOTS: 1}


@pytest.mark.parametrize(("limit", "spoken", "counted"), [(9, "seventeen", {}), (8, "17", {alphabet.LONG_OUTPUT: 1})])
def test_an_output_past_the_limit_is_never_cut(trained, tmp_path, limit, spoken, counted):
    normalizer = Normalizer(edited(trained, tmp_path, lambda record: record["settings"].update(max_output=limit)))
    assert normalizer.normalize([["café", "17"]]) == [["café", spoken]]
    assert normalizer.passed_through == counted


def test_a_string_is_not_taken_for_a_sentence(trained):
    with pytest.raises(TypeError, match="lists of tokens"):
        Normalizer(trained).normalize(["May 5"])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda record: record.update(format_version=2), "format version 2"),
        (lambda record: record.pop("lexicon"), "damaged"),
        (lambda record: record["settings"].update(cell="gru"), "damaged"),
    ],
)
def test_a_folder_that_does_not_fit_is_refused(trained, tmp_path, change, message):
    with pytest.raises(PiicrfError, match=message):
        Normalizer(edited(trained, tmp_path, change))


def test_truncated_weights_are_refused(trained, tmp_path):
    weights = shutil.copytree(trained, tmp_path / "copy") / "model.safetensors"
    weights.write_bytes(weights.read_bytes()[:-10])
    with pytest.raises(PiicrfError, match="damaged"):
        Normalizer(weights.parent)


@pytest.mark.parametrize("options", [{}, {"cell": "gru", "layers": 2}, PLAIN | {"layers": 2}])
@torch.no_grad()
def test_batched_steps_agree_with_teacher_forcing_of_each_token_alone(options):
    torch.manual_seed(0)
    settings = Settings(embedding_size=4, encoder_size=4, decoder_size=8, max_output=6, slots=1, **options)
    model = Model(settings, Alphabet("ab1"), Lexicon([]))
    network = model.network.eval()
    for parameter in network.parameters():
        parameter.normal_()
    tokens = ["a.", "1-1bab", "é", "bb1/"]
    windows = [window_at(tokens, index, settings.context) for index in range(len(tokens))]

    def encode(batch):
        return network.encode(model._inputs(batch, [assign_slots(token_of(window), 1) for window in batch]))

    for window, classes in zip(windows, network.greedy(encode(windows)), strict=True):
        assert classes[-1] == STOP or len(classes) == 7
        assert network.teacher_forced(encode([window]), torch.tensor([classes]))[0].argmax(-1).tolist() == classes
