import json
import os
import subprocess
import sys
import tomllib
import zipfile
from pathlib import Path

import pytest

import piicrf
from piicrf import restore
from piicrf.cli import main

ROOT = Path(__file__).parents[1]
TEXT = "\U0001f600 Hi,\r\nmy email is greta.lindqvist@example.com"
# As on the base install, where none of these is there.
WITHOUT_EXTRA = (
    "import sys; sys.modules.update(dict.fromkeys(['torch', 'transformers', 'datasets', 'faker', 'jinja2', 'onnx']));"
    "from piicrf.cli import main; sys.exit(main())"
)


def base_install(*arguments, stdin=""):
    command = [sys.executable, "-c", WITHOUT_EXTRA, *map(str, arguments)]
    return subprocess.run(command, input=stdin.encode(), capture_output=True, check=False)


def test_redact_reads_standard_input_without_torch_and_keeps_line_ends(bundle):
    done = base_install("redact", "--bundle", bundle, "--types", "EMAIL", "--types", "SSN", stdin=TEXT)
    assert (done.stdout.decode(), done.stderr) == ("\U0001f600 Hi,\r\nmy email is [EMAIL_1]", b"")


@pytest.mark.parametrize("command", ["train", "quantize", "generate"])
def test_commands_say_when_the_training_extra_is_missing(command):
    done = base_install(command)
    assert done.returncode == 1 and b"training extra" in done.stderr and b"Traceback" not in done.stderr


def test_jsonl_gives_a_line_for_each_text(bundle, write_rows, capsys):
    arguments = ["--bundle", str(bundle), "--jsonl", str(write_rows([{"text": ""}, {"text": TEXT}]))]
    assert main(["detect", *arguments]) == main(["redact", *arguments]) == 0
    empty, detected, _, redacted = map(json.loads, capsys.readouterr().out.splitlines())
    assert empty == {"entities": []} and detected["entities"]
    for entity in detected["entities"]:
        assert list(entity) == ["start", "end", "label", "text", "confidence", "source", "rule"]
        assert TEXT[entity["start"] : entity["end"]] == entity["text"]
    assert redacted["text"] != restore(**redacted) == TEXT


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (b"Lindqvist", "not JSON"),
        (b'{"txt": "Lindqvist"}', '"text"'),
        (b"Lindqvist\xff", "UTF-8"),
        (b'{"text": "Lindqvist", "text": ""}', "repeated"),
        (b'{"text": "", "Text": "Lindqvist"}', "letter case"),
    ],
)
def test_a_bad_line_is_named_and_never_quoted(bundle, tmp_path, capsys, line, cause):
    (tmp_path / "in").write_bytes(b'{"text": ""}\n' + line)
    assert main(["detect", "--bundle", str(bundle), "--jsonl", str(tmp_path / "in")]) == 1
    out, message = capsys.readouterr()
    assert out.count("\n") == 1 and "line 2" in message and cause in message and "Lindqvist" not in message


def test_the_version_is_the_projects():
    assert piicrf.__version__ == tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]


def test_the_top_level_modules_are_linked_into_the_package():
    for name in ("model.py", "trainer.py", "quantize.py"):
        assert (ROOT / "src/piicrf" / name).readlink() == Path("../..", name)


@pytest.mark.slow
def test_a_wheel_built_through_the_sdist_holds_the_whole_package_and_no_more(tmp_path):
    subprocess.run([sys.executable, "-m", "build", "--no-isolation", "-o", tmp_path, ROOT], check=True)
    source = ROOT / "src"
    walked = (Path(folder, name) for folder, _, names in os.walk(source, followlinks=True) for name in names)
    files = [path for path in walked if "__pycache__" not in path.parts]
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        packed = {name: wheel.read(name) for name in wheel.namelist() if ".dist-info/" not in name}
    assert packed == {path.relative_to(source).as_posix(): path.read_bytes() for path in files}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("redirection", "status", "cause"),
    [("<&-", 1, "closed"), (">&-", 1, "closed"), (">/dev/full", 1, "no room"), ("2>&- --types NONE", 1, "")],
)
def test_a_closed_or_full_standard_stream_gets_one_message(bundle, redirection, status, cause):
    if "/dev/full" in redirection and not Path("/dev/full").exists():
        pytest.skip("this system has no /dev/full")
    command = [
        "sh",
        "-c",
        f'"$@" {redirection}',
        "sh",
        sys.executable,
        "-c",
        WITHOUT_EXTRA,
        "redact",
        "--bundle",
        bundle,
    ]
    done = subprocess.run(command, input=TEXT, capture_output=True, text=True)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (status, "", bool(cause)) and cause in done.stderr


@pytest.mark.slow
@pytest.mark.parametrize(
    ("start", "module"),
    [
        ("from piicrf.cli import main; sys.exit(main(['train']))", "piicrf.commands.train"),
        (f"runpy.run_path({str(ROOT / 'trainer.py')!r}, run_name='__main__')", "torch"),
        (f"runpy.run_path({str(ROOT / 'quantize.py')!r}, run_name='__main__')", "torch"),
    ],
)
def test_ctrl_c_during_start_up_gets_one_message(start, module, tmp_path):
    interrupt = (
        "import runpy, signal, sys, types; signal.signal(signal.SIGINT, signal.default_int_handler);"
        f"find = lambda name, *_: signal.raise_signal(signal.SIGINT) if name == {module!r} else None;"
        "sys.meta_path.insert(0, types.SimpleNamespace(find_spec=find));"
    )
    done = subprocess.run([sys.executable, "-c", interrupt + start], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 130 and done.stderr.endswith(": interrupted\n") and done.stderr.count("\n") == 1
