"""Training costs the user no file."""

import resource
import shutil
import threading

import pytest
import torch

from piicrf.cli import main
from piicrf.errors import is_full_disk
from piicrf.files import locked
from piicrf.settings import Settings
from piicrf.training.run import Run


@pytest.fixture
def train(checkpoint_folder, tmp_path):
    """One step from the released checkpoint, into tmp_path/out."""
    data = shutil.copy(checkpoint_folder / "validation.jsonl", tmp_path / "data.jsonl")

    def run(*flags):
        short = ["--from-checkpoint", checkpoint_folder, "--data", data, "--generator-weight", 0, "--tokens", 50]
        return main(["train", *map(str, ["--out", tmp_path / "out", *short, "--evaluations", 1, *flags])])

    return run


def plant(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text('mine = "all of it"\n')
    return [folder / name for name in names]


def test_a_checkpoint_continues_into_its_own_folder_and_keeps_the_users_files(train, checkpoint_folder, tmp_path):
    out = shutil.copytree(checkpoint_folder, tmp_path / "out")
    mine = plant(tmp_path, "out/notes.txt", "out.run/tensorboard/plot.png", "out.run/checkpoints/best/model.bin")
    own = ["--from-checkpoint", out, "--config", out / "settings.toml", "--validation", out / "validation.jsonl"]
    assert train(*own) == 0
    assert all(file.exists() for file in mine) and "tokens = 50\n" in (out / "settings.toml").read_text()
    assert sorted(path.name for path in tmp_path.iterdir()) == ["data.jsonl", "out", "out.run"]
    assert sorted(path.name for path in (tmp_path / "out.run").iterdir()) == ["checkpoints", "tensorboard"]


@pytest.mark.parametrize(
    ("flag", "name", "options"),
    [
        ("--data", "out/training.json", ""),
        ("--data", "out/validation.jsonl", ",weight=2"),
        ("--validation", "out.run/data/validation.jsonl", ""),
        ("--patterns", "out/mine", ""),
    ],
)
def test_an_output_that_holds_an_input_is_refused(train, checkpoint_folder, tmp_path, capsys, flag, name, options):
    shutil.copytree(checkpoint_folder, tmp_path / "out")
    (mine,) = plant(tmp_path, name)
    assert train(flag, f"{mine}{options}") == 1
    assert "would endanger the input" in capsys.readouterr().err and "mine" in mine.read_text()


@pytest.mark.parametrize("name", ["settings.toml", "data/validation.jsonl", "checkpoints/checkpoint-5/weights.bin"])
def test_another_programs_run_folder_is_refused(train, tmp_path, capsys, name):
    (mine,) = plant(tmp_path / "out.run", name)
    assert train("--restart") == 1
    assert "not a piicrf run" in capsys.readouterr().err and "mine" in mine.read_text()


@pytest.mark.parametrize("flags", [[], ["--restart"]])
def test_a_second_run_leaves_the_first_alone(train, tmp_path, capsys, flags):
    run, statuses = Run(tmp_path / "out"), []
    run.begin(Settings())
    (state,) = plant(run.checkpoints, "checkpoint-1/trainer_state.json")
    state.write_text('{"global_step": 1}')
    with locked(tmp_path / "out"):
        second = threading.Thread(target=lambda: statuses.append(train(*flags)))
        second.start()
        second.join()
    assert statuses == [1] and "another piicrf is writing" in capsys.readouterr().err and state.exists()


@pytest.fixture
def limit_file_size():
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    yield lambda size: resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    resource.setrlimit(resource.RLIMIT_FSIZE, before)


@pytest.mark.filterwarnings("error::pytest.PytestUnhandledThreadExceptionWarning")
@pytest.mark.parametrize("writer", ["Arrow", "TensorBoard", "safetensors"])
def test_a_full_disk_gets_one_message(train, tmp_path, capsys, limit_file_size, monkeypatch, writer):
    if writer == "TensorBoard":
        monkeypatch.setattr("piicrf.trainer.Progress.on_train_begin", lambda *_, **__: limit_file_size(100))
        monkeypatch.setattr("piicrf.trainer.Progress.on_log", lambda *_, **__: None)
    else:
        limit_file_size({"Arrow": 5_000, "safetensors": 200_000}[writer])
    status = train()
    monkeypatch.undo()
    limit_file_size(resource.getrlimit(resource.RLIMIT_FSIZE)[1])
    assert status == 1 and "no room left on the disk" in capsys.readouterr().err.splitlines()[-1]
    assert train("--resume") == 0 and (tmp_path / "out/model.safetensors").exists()


def test_torch_save_on_a_full_disk_is_recognised(tmp_path, limit_file_size):
    limit_file_size(1000)
    with pytest.raises((RuntimeError, OSError)) as failure:
        torch.save(torch.ones(100_000), tmp_path / "optimizer.pt")
    limit_file_size(resource.getrlimit(resource.RLIMIT_FSIZE)[1])
    assert is_full_disk(failure.value) and not is_full_disk(RuntimeError("shapes differ"))


def test_the_other_commands_refuse_an_output_that_holds_an_input(tmp_path, capsys):
    pattern, pairs = plant(tmp_path, "patterns/en/mine.txt", "normalizer/pairs.csv")
    assert main(["generate", "--patterns", str(tmp_path / "patterns"), "--out", str(pattern)]) == 1
    assert main(["normalize", "train", "--data", str(pairs), "--out", str(pairs.parent)]) == 1
    assert capsys.readouterr().err.count("would endanger the input") == 2
