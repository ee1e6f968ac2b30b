"""Files, folders and mappings."""

import gzip
import json
import subprocess
import sys

import pytest

from piicrf import Detector
from piicrf.cli import main

TABLE, MASKED = "dob\r\n1981-07-09\r\n", "dob\r\n[DATEOFBIRTH_1]\r\n"


@pytest.fixture
def run(bundle, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "in" / "old").mkdir(parents=True)
    (tmp_path / "in" / "a.csv").write_bytes(TABLE.encode())
    return lambda flags: main(["redact", "--bundle", str(bundle), "--format", "csv", *flags.split()])


def tree(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("mark", ["", "\ufeff"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be", "utf-32-be"])
def test_the_encoding_stays(redact, encoding, mark):
    assert redact((mark + TABLE).encode(encoding), "csv") == (mark + MASKED).encode(encoding)


def test_a_text_is_redacted_as_without_format(redact, bundle):
    text = "Hi,\r\nmy email is greta.lindqvist@example.com"
    assert redact(text, "text") == Detector(bundle).redact(text).text != text


def test_a_folder_is_mirrored_without_its_other_files(run, tmp_path, capsys):
    (tmp_path / "in" / "old" / "b.CSV.gz").write_bytes(gzip.compress(TABLE.encode()))
    (tmp_path / "in" / "notes.docx").write_text("Hedda")
    before = tree(tmp_path)
    assert run("in --out out") == 0
    assert "not copied from in: 1 " in capsys.readouterr().err
    after = tree(tmp_path)
    assert gzip.decompress(after.pop("out/old/b.CSV.gz")) == after.pop("out/a.csv") == MASKED.encode()
    assert after == before


def test_the_mapping_is_private(run, tmp_path):
    (mapping := tmp_path / "map").write_text("earlier")
    mapping.chmod(0o644)
    assert run("in/a.csv --out a.csv.gz --mapping map") == 0
    assert gzip.decompress((tmp_path / "a.csv.gz").read_bytes()) == MASKED.encode()
    assert mapping.stat().st_mode & 0o777 == 0o600
    expected = {"file": "in/a.csv", "line": 2, "record": 2, "mapping": {"[DATEOFBIRTH_1]": "1981-07-09"}}
    assert json.loads(mapping.read_text()) == expected


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("in/a.csv --out in/a.csv", "is the input"),
        ("in/a.csv --out link", "is the input"),
        ("in/a.csv --out twin", "endanger"),
        ("in/a.csv --mapping in/a.csv", "is the input"),
        ("in/a.csv --out x --mapping x", "must not be in --out"),
        ("in/a.csv --out full", "folder or a device"),
        ("in/a.csv --jsonl", "--format jsonl"),
        ("in", "name a new folder"),
        ("in --out in/new", "inside it"),
        ("in --out full", "new or empty"),
        ("in --out new --mapping new/map", "must not be in --out"),
        ("in/old --out new", "no .csv"),
        ("full --out new --mapping map", "b.csv:1: a quoted cell"),
        ("full/b.csv --out full/a.csv", "a quoted cell"),
    ],
)
def test_a_refusal_changes_nothing(run, tmp_path, capsys, flags, cause):
    (tmp_path / "link").symlink_to("in/a.csv")
    (tmp_path / "twin").hardlink_to("in/a.csv")
    (tmp_path / "full").mkdir()
    (tmp_path / "full" / "a.csv").write_text(TABLE)
    (tmp_path / "full" / "b.csv").write_text('"open')
    before, names = tree(tmp_path), sorted(tmp_path.iterdir())
    assert run(flags) == 1
    assert cause in capsys.readouterr().err
    assert (tree(tmp_path), sorted(tmp_path.iterdir())) == (before, names)


def test_a_pipe_on_the_base_install(bundle):
    code = (
        "import sys; sys.modules.update(dict.fromkeys(['torch', 'pyarrow', 'datasets', 'pandas']));"
        "from piicrf.cli import main; sys.exit(main())"
    )
    command = [sys.executable, "-c", code, "redact", "--bundle", bundle, "--format", "csv"]
    assert subprocess.check_output(command, input=gzip.compress(TABLE.encode())) == MASKED.encode()
