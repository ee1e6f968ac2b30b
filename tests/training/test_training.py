import json
import subprocess
import sys
import time
import tomllib
from pathlib import Path

import pytest
import torch
from safetensors.torch import load_file

from piicrf.cli import main
from piicrf.evaluation.torch_tagger import checkpoint_tagger
from piicrf.tags import DEFAULT_TYPES
from piicrf.training import checkpoint
from piicrf.training.sequence_metric import StrictEntities

ROOT = Path(__file__).parents[2]
NO_LEARNING = [flag for name in ("", "adapter-", "head-", "crf-") for flag in (f"--{name}learning-rate", 0)]


def badge_rows(numbers):
    rows = []
    for number in numbers:
        lead = ("Badge", "Lost badge", "We issued")[number % 3]
        span = {"start": len(lead) + 1, "end": len(lead) + 7, "label": "BADGE"}
        rows.append({"text": f"{lead} Q-{number * 37 % 9000 + 1000} today", "spans": [span]})
    return rows


@pytest.fixture
def flags(encoders, write_rows):
    """A run of a few seconds on the user's data alone."""
    train, validation = write_rows(badge_rows(range(200))), write_rows(badge_rows(range(300, 321)), "validation.jsonl")
    return [
        *("--encoder", encoders["distilbert"], "--data", train, "--validation", validation, "--generator-weight", 0),
        *("--tokens", 6000, "--batch-tokens", 100, "--frozen-layers", -1, "--evaluations", 2),
        *("--learning-rate", 3e-3, "--adapter-learning-rate", 3e-3, "--adapter-rank", 4),
    ]


def train(out, *flags):
    return main(["train", "--out", str(out), *map(str, flags)])


def record(folder):
    return json.loads((folder / "training.json").read_text())


def weights(folder):
    return load_file(folder / "model.safetensors")


def test_a_new_type_is_learned_and_the_best_model_kept(flags, tmp_path, capsys):
    assert train(tmp_path / "out", *flags) == 0
    metrics, curve = record(tmp_path / "out")["metrics"], record(tmp_path / "out")["curve"]
    assert metrics["BADGE/f1"] == metrics["f1"] > 0.9 and metrics["illegal_sequences"] == 0
    assert metrics["f1"] == pytest.approx(max(point.get("eval_f1", 0) for point in curve), abs=1e-4)
    tagger = checkpoint_tagger(tmp_path / "out")
    assert [entity.text for entity in tagger.decode(tagger.score("Badge Q-4821 today"))] == ["Q-4821"]
    assert weights(tmp_path / "out")["crf.transitions"].any()
    assert "ETA" in capsys.readouterr().err and any((tmp_path / "out.run/tensorboard").glob("events.*"))


def test_a_killed_run_resumes_to_the_model_of_an_unbroken_one(flags, tmp_path, capsys):
    flags += ["--evaluations", 8, "--dropout", 0.1, "--set", "load_best_model_at_end=false"]
    flags += ["--set", "bf16=false"]  # its coarse rounding would magnify a difference in the last bit
    command = [sys.executable, ROOT / "trainer.py", "--out", tmp_path / "killed", *map(str, flags)]
    with subprocess.Popen(command) as process:
        while process.poll() is None and not any(tmp_path.glob("killed.run/checkpoints/*/trainer_state.json")):
            time.sleep(0.01)
        time.sleep(0.02)
        process.kill()
    assert not (tmp_path / "killed").exists()
    assert train(tmp_path / "killed", *flags) == train(tmp_path / "killed", "--resume", "--seed", 4) == 1
    assert train(tmp_path / "killed", "--resume") == 0
    resumed = capsys.readouterr().err
    assert train(tmp_path / "unbroken", *flags) == 0
    assert resumed.count("validation:") < capsys.readouterr().err.count("validation:")
    # Two processes can differ in a last bit. The tolerance is under a hundredth of one step's change.
    torch.testing.assert_close(weights(tmp_path / "killed"), weights(tmp_path / "unbroken"), rtol=0, atol=2e-5)


def test_two_processes_count_each_example_once_and_one_writes(flags, tmp_path):
    launch = [
        sys.executable,
        "-m",
        "torch.distributed.run",
        "--standalone",
        "--local-addr=127.0.0.1",
        "--nproc-per-node=2",
    ]
    command = [*launch, ROOT / "trainer.py", "--out", tmp_path / "out", *map(str, flags), "--set", "use_cpu=true"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    metrics = record(tmp_path / "out")["metrics"]
    assert (metrics["sequences"], metrics["spans"]) == (21, 21) and metrics["f1"] > 0.9
    assert done.stderr.count("wrote ") == 1
    assert record(tmp_path / "out")["curve"][-1]["step"] < 6000 / 100 * 0.75  # each process took half the batches


def test_training_continues_from_a_checkpoint_with_an_added_type(checkpoint_folder, write_rows, tmp_path):
    flags = ["--from-checkpoint", checkpoint_folder, "--data", write_rows(badge_rows(range(60))), "--tokens", 600]
    assert train(tmp_path / "out", *flags, *NO_LEARNING, "--validation-texts", 10, "--evaluations", 1) == 0
    assert checkpoint.load(tmp_path / "out")[0].config.types == [*DEFAULT_TYPES, "BADGE"]
    grown = weights(tmp_path / "out")
    for name, old in weights(checkpoint_folder).items():
        assert torch.equal(grown[name][tuple(map(slice, old.shape))], old), name


def test_flags_override_the_file_and_both_are_saved(flags, encoders, tmp_path):
    (tmp_path / "my.toml").write_text('preset = "quick"\nseed = 7\ntokens = 1\ncrf = false\n[trainer]\nmax_steps = 3\n')
    flags += ["--config", tmp_path / "my.toml", "--set", "weight_decay=0.5", "--encoder", encoders["bert"]]
    flags += ["--adapter-rank", 0]
    assert train(tmp_path / "out", *flags) == 0
    saved = tomllib.loads((tmp_path / "out/settings.toml").read_text())
    assert (saved["seed"], saved["tokens"], saved["trainer"]) == (7, 6000, {"max_steps": 3, "weight_decay": 0.5})
    assert record(tmp_path / "out")["curve"][-1]["step"] == 3
    assert not weights(tmp_path / "out")["crf.transitions"].any()


def test_a_run_that_does_not_improve_stops_early(flags, tmp_path):
    assert train(tmp_path / "out", *flags, *NO_LEARNING, "--evaluations", 20, "--patience", 2) == 0
    assert sum("eval_f1" in point for point in record(tmp_path / "out")["curve"]) == 3


@pytest.mark.parametrize(
    ("extra", "cause"),
    [
        (["--tokens", -1], "tokens must be from 0"),
        (["--set", "colour=red"], "colour"),
        (["--resume"], "no unfinished run"),
        (["--data", "absent.jsonl"], "absent.jsonl"),
        (["--encoder", ROOT / "docs"], "cannot load the encoder"),
    ],
)
def test_bad_settings_get_one_message(flags, tmp_path, capsys, extra, cause):
    assert train(tmp_path / "out", *flags, *extra) == 1
    message = capsys.readouterr().err
    assert cause in message and message.count("\n") == 1 and not (tmp_path / "out").exists()


def test_a_bad_row_stops_the_run_before_training(flags, write_rows, tmp_path, capsys):
    bad = write_rows([{"text": "Lindqvist", "spans": [{"start": 0, "end": 50, "label": "BADGE"}]}], "bad.jsonl")
    assert train(tmp_path / "out", *flags, "--data", bad) == 1
    message = capsys.readouterr().err
    assert "bad.jsonl:1" in message and "Lindqvist" not in message and "step" not in message


def test_the_metric_is_strict_and_counts_cover_and_illegal_sequences():
    gold = [["B-A", "I-A", "O"], ["B-A", "I-A", "B-B"], ["B-B", "I-B", "O"]]
    predicted = [["I-A", "I-A", "O"], ["B-A", "O", "B-B"], ["B-B", "I-B", "O"]]
    figures = StrictEntities(keep_in_memory=True).compute(predictions=predicted, references=gold)
    names = ("precision", "recall", "A/f1", "B/f1", "covered", "illegal_sequences")
    assert [figures[name] for name in names] == pytest.approx([2 / 3, 2 / 4, 0, 1, 3 / 4, 1])
