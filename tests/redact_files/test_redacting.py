"""Files, folders and mappings."""

import gzip
import json
import random
import subprocess
import sys
from pathlib import Path

import pytest

from piicrf import restore
from piicrf.bundle.runtime import OnnxModel
from piicrf.cli import main
from piicrf.redact_files import finding

ROOT = Path(__file__).parents[2]
TABLE, MASKED = "dob\r\n1981-07-09\r\n", "dob\r\n[DATEOFBIRTH_1]\r\n"


@pytest.fixture
def run(bundle, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "in" / "old").mkdir(parents=True)
    (tmp_path / "in" / "a.csv").write_bytes(TABLE.encode())
    return lambda flags: main(["redact", "--bundle", str(bundle), *flags.split()])


def tree(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("mark", ["", "\ufeff"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be", "utf-32-be"])
def test_the_encoding_stays(redact, encoding, mark):
    assert redact((mark + TABLE).encode(encoding), "csv") == (mark + MASKED).encode(encoding)


def test_excel_s_encoding_is_read_and_kept_with_the_flag_that_the_refusal_names(redact, listed):
    content = "name;ort\r\nZoë;Köln\r\n"
    with pytest.raises(ValueError, match="in:2: .*--encoding cp1252"):
        redact(content.encode("cp1252"), "csv")
    with pytest.raises(ValueError, match="in:2: .*without --encoding"):
        redact(content.encode(), "csv", "--encoding", "cp1252")
    for encoding in ("cp1252", "utf-8-sig"):
        result = redact(content.encode(encoding), "csv", *listed, "--encoding", "cp1252")
        assert result == content.replace("Zoë", "[X_1]").encode(encoding)


@pytest.mark.parametrize(
    ("start", "kind"),
    [
        (b"%PDF-1.7\n%\xe2", "PDF"),
        (b"{\\rtf1 Hedda}", "RTF"),
        (b"PK\x03\x04", "Office"),
        (b"\xd0\xcf\x11\xe0", "Office"),
    ],
)
def test_a_document_is_refused_as_what_it_is(redact, start, kind):
    with pytest.raises(ValueError, match=kind):
        redact(start, "text")


@pytest.mark.parametrize("name", ["chats.jsonl", "CHATS.NDJSON", "a.b.json.gz"])
def test_the_format_comes_from_the_name(run, tmp_path, capfd, name):
    (tmp_path / name).write_text('{"phone": 5550123}')
    assert run(f"{name} --threshold 1") == 0
    assert capfd.readouterr().out == '{"phone": "[PHONENUMBER_1]"}'


def test_a_mixed_folder_is_mirrored_and_its_other_files_are_named(run, tmp_path, capsys):
    kinds = {
        "old/b.CSV.gz": gzip.compress(TABLE.encode()),
        "c.jsonl": '{"dob": "1981-07-09", "to": "é"}\n'.encode(),
        "app.log.1": b"from bo.kim@example.org\n",
        "d.eml": b"Subject: bo.kim@example.org\n\n",
        "empty.txt": b"",
    }
    for name, content in {**kinds, "notes.docx": b"", ".env": b""}.items():
        (tmp_path / "in" / name).write_bytes(content)
    before = tree(tmp_path / "in")
    assert run("in --out out --threshold 1 --encoding cp1252") == 0
    assert capsys.readouterr().err.splitlines()[1:] == ["  in/.env", "  in/notes.docx"]
    after = tree(tmp_path / "out")
    assert after.keys() == {"a.csv", *kinds} and tree(tmp_path / "in") == before
    assert gzip.decompress(after["old/b.CSV.gz"]) == after["a.csv"] == MASKED.encode()
    assert not any(b"1981" in content or b"kim" in content for content in after.values())
    assert run("in --out tables --format csv") == 0
    assert len(tree(tmp_path / "tables")) == 2


def test_the_names_in_a_folder_are_masked(run, tmp_path):
    (tmp_path / "in" / "bo.kim@example.org").mkdir()
    for name, surname in (("bo.kim@example.org/cvQorvath.csv", "Qorvath"), ("zembrisk_2.csv.gz", "Zembrisk")):
        (tmp_path / "in" / name).write_text(f"surname\n{surname}\n")
    assert run("in --out out --threshold 1 --mapping map") == 0
    assert tree(tmp_path / "out").keys() == {"a.csv", "[EMAIL_1]/cv[SURNAME_1].csv", "[SURNAME_2]_2.csv.gz"}
    lines = [line for line in map(json.loads, (tmp_path / "map").read_text().splitlines()) if not line["record"]]
    assert len(lines) == 2 and all(f"in/{restore(line['renamed'], line['mapping'])}" == line["file"] for line in lines)


@pytest.mark.parametrize("rows", [1, 3000])
def test_a_full_disk_leaves_the_old_output_with_the_old_mapping(bundle, tmp_path, rows):
    """The mapping fits the limit on a file's size. The output does not, which shows when its compressor ends."""
    code = (
        "import resource, sys; from piicrf.cli import main; resource.setrlimit(resource.RLIMIT_FSIZE, (150, 150));"
        "sys.exit(main())"
    )
    noise = random.Random(0)
    totals = "".join(f",{noise.random()}\n" for _ in range(rows + 20))
    (tmp_path / "a.csv").write_text(f"dob,total\n1981-07-09,1\n{totals}")
    for name in ("out.csv.gz", "map"):
        (tmp_path / name).write_text("old")
    before = tree(tmp_path)
    flags = ["--bundle", bundle, "a.csv", "--out", "out.csv.gz", "--mapping", "map", "--workers", "1"]
    done = subprocess.run([sys.executable, "-B", "-c", code, "redact", *flags], cwd=tmp_path, capture_output=True)
    assert done.returncode == 1 and b"no room left" in done.stderr and done.stderr.count(b"\n") == 1
    assert tree(tmp_path) == before


@pytest.mark.slow
def test_the_output_does_not_depend_on_the_workers(run, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(finding, "_TASK_WEIGHT", 500)
    monkeypatch.setattr("piicrf.terminal.SECONDS_IN_A_LOG", 0)
    (tmp_path / "in" / "b.jsonl").write_bytes((ROOT / "tests/fixtures/checkpoint/validation.jsonl").read_bytes())
    for workers in (1, 3):
        assert run(f"in --out {workers} --style standin --workers {workers}") == 0
    assert tree(tmp_path / "1") == tree(tmp_path / "3") != tree(tmp_path / "in")
    assert "100%, file 2 of 2, 62 records" in capsys.readouterr().err


def test_the_model_reads_a_repeated_text_once_and_the_result_is_the_same(redact, monkeypatch):
    line = json.dumps({"text": "Hi, I am Greta Lindqvist from Denver."}) + "\n"
    windows, read = [], OnnxModel.__call__
    monkeypatch.setattr(OnnxModel, "__call__", lambda self, ids: windows.append(ids) or read(self, ids))
    once, count = redact(line, "jsonl", "--operating-point", "strict"), len(windows)
    assert redact(line * 3, "jsonl", "--operating-point", "strict") == once * 3 != line * 3
    assert len(windows) == 2 * count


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
        ("in/a.csv --jsonl --out x", "--format jsonl"),
        ("in", "name a new folder"),
        ("in --out in/new", "inside it"),
        ("in --out full", "new or empty"),
        ("in --out new --mapping new/map", "must not be in --out"),
        ("in/old --out new --format csv", "no .csv"),
        ("in/a.csv --encoding base64", "--encoding must name"),
        ("in/a.csv --workers 0", "1 or more"),
        ("in/a.csv --key-file /dev/null", "must hold a secret"),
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
        "import sys; sys.modules.update(dict.fromkeys(['torch', 'faker', 'pyarrow', 'datasets', 'pandas']));"
        "from piicrf.cli import main; sys.exit(main())"
    )
    command = [sys.executable, "-c", code, "redact", "--bundle", bundle, "--format", "csv"]
    assert subprocess.check_output(command, input=gzip.compress(TABLE.encode())) == MASKED.encode()
