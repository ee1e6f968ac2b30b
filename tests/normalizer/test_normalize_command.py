import io
import json
import subprocess
import sys

import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from piicrf.cli import main
from piicrf.normalizer import Normalizer


@pytest.fixture
def run(capsys):
    def normalize(*arguments):
        capsys.readouterr()
        return main(["normalize", *map(str, arguments)]), *capsys.readouterr()

    return normalize


def test_predict_prints_the_submission(run, trained, table):
    status, out, _ = run("predict", "--model", trained, table(labelled=False))
    assert status == 0
    assert out.splitlines() == [
        "id,after",
        *["0_0,null", "0_1,five", "0_2,cats", '0_3,""""'],
        *["1_0,May", "1_1,fifth", '1_2,","', "1_3,n a"],
        *["2_0,café", "2_1,seventeen"],
    ]


def test_predict_reads_plain_text_from_standard_input(run, trained, monkeypatch):
    text = "May 5, NA\r\n\r\n1234567890\r\n".encode("utf-16")
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(text)))
    counted = "passed through unchanged: 1 token longer than --max-input\n"
    assert run("predict", "--model", trained) == (0, "May fifth, n a\n\n1234567890\n", counted)


def test_a_table_without_its_header_is_not_taken_for_text(run, trained, tmp_path):
    (path := tmp_path / "test.csv").write_text("May 5, NA\n")
    status, out, err = run("predict", "--model", trained, path)
    assert (status, out) == (1, "") and "has no header" in err
    assert run("predict", "--model", trained, "--text", path)[:2] == (0, "May fifth, n a\n")


def test_evaluate_reports_each_class(run, trained, table):
    data = table([[("PLAIN", "café", "café"), ("CARDINAL", "17", spoken)] for spoken in ("seventeen", "one seven")])
    status, out, _ = run("evaluate", "--model", trained, data)
    assert status == 0
    assert [" ".join(line.split()) for line in out.splitlines()[1:]] == [
        "CARDINAL 2 1 50.00%",
        "PLAIN 2 2 100.00%",
        "all tokens 4 3 75.00%",
        "changed tokens 2 1 50.00%",
    ]


@pytest.mark.slow
def test_the_default_model_learns_to_read_neighbours_and_to_copy(just_trained):
    spoken = Normalizer(just_trained).normalize([["null", "5", "cats", '"'], ["May", "5", ",", "NA"], ["2Ж"]])
    assert spoken == [["null", "five", "cats", '"'], ["May", "fifth", ",", "n a"], ["two Ж"]]


@pytest.mark.slow
def test_tensorboard_gets_losses_and_samples_but_no_training_text(just_trained):
    events = EventAccumulator(str(just_trained.with_name("model.run") / "tensorboard")).Reload()
    losses = events.Scalars("train/cross_entropy")
    assert losses[-1].value < losses[0].value / 10
    samples = events.Tensors("samples/text_summary")
    assert [event.step for event in samples] == [60, 120]
    assert samples[-1].tensor_proto.string_val[0].count(b" -> ") == 20
    logged = b"".join(log.read_bytes() for log in just_trained.with_name("model.run").rglob("events.*"))
    assert not [token for token in ("NA ->", "cats", "café") if token.encode() in logged]


def test_generated_pairs_and_a_seed_give_the_same_model(run, tmp_path, tiny_flags):
    def weights(seed):
        assert run("train", "--out", tmp_path / "m", *tiny_flags, "--steps", 2, "--seed", seed)[0] == 0
        return (tmp_path / "m" / "model.safetensors").read_bytes()

    assert weights(1) == weights(1) != weights(2)


def test_mini_dataset_stops_reading_and_the_plain_model_learns(run, table, tmp_path, tiny_flags):
    data = table([[("CARDINAL", "1", "one"), ("PLAIN", "ab", "ab")]] * 600)
    data.write_text(data.read_text() + "a bad row\n")
    flags = [*tiny_flags, "--plain", "--cell", "gru", "--steps", 30, "--learning-rate", 0.03]
    status, out, err = run("train", "--data", data, "--mini-dataset", "--out", tmp_path / "m", *flags)
    assert status == 0 and "1,000 tokens" in err
    assert out.splitlines()[-2].split() == ["all", "tokens", "50", "50", "100.00%"]
    settings = json.loads((tmp_path / "m" / "normalizer.json").read_text())["settings"]
    assert (settings["attention"], settings["context"], settings["gate"]) == (False, 0, False)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("train --slots 0", "slots must be from 1"),
        ("train --learning-rate nan", "learning_rate must be from"),
        ("train --cell rnn", "lstm or gru"),
        ("train --mini-dataset", "give --data"),
        ("train --data missing.csv", "missing.csv: No such file"),
        ("train --data table.csv --max-input 1", "left out 1 longer than --max-input; raise the limit"),
        ("train --out .", "was not written by this command"),
        ("predict table.csv", "piicrf normalize train"),
    ],
)
def test_mistakes_get_one_line(run, table, tmp_path, monkeypatch, arguments, message):
    table([[("PLAIN", "long", "long")]])
    monkeypatch.chdir(tmp_path)
    status, out, err = run(*arguments.split())
    assert (status, out) == (1, "")
    assert message in err and err.count("\n") == 1
    assert [path.name for path in tmp_path.iterdir()] == ["table.csv"]


def test_help_and_numbers_need_no_torch():
    code = (
        "import sys; sys.modules['torch'] = None; import piicrf.normalizer.numbers; "
        "from piicrf.cli import main; main(['normalize', 'train', '--help'])"
    )
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert "--mini-dataset" in result.stdout
