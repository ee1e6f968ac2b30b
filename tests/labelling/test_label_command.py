"""`piicrf label` without a teacher, on the tiny bundle."""

import gzip
import json
import subprocess
import sys
import tomllib
from xml.etree import ElementTree

import pytest

from piicrf import Detector
from piicrf.cli import main
from piicrf.corpora import Source, read_examples
from piicrf.corpora.check import check
from piicrf.labelling import journal, labeller
from piicrf.tags import DEFAULT_TYPES

TYPES = (*DEFAULT_TYPES, "PIN", "ACCOUNTNUM", "IPADDRESS", "MACADDRESS", "COORDINATE")  # the last only rules find
MAIL = "zoe.m@example.org"
TEXTS = [f"😀😀 My email is {MAIL}", "The printer is out of paper.", f"Two lines,\r\nand then: write to {MAIL} today"]


@pytest.fixture
def label(bundle, tmp_path):
    def run(*arguments, status=0):
        out = tmp_path / "out/tasks.json"
        assert main(["label", "--bundle", str(bundle), "--out", str(out), *map(str, arguments)]) == status
        return json.loads(out.read_text()) if status == 0 else None

    return run


@pytest.fixture
def tickets(write_rows):
    return write_rows([{"id": f"T-{number}", "text": text} for number, text in enumerate(TEXTS)])


def regions(task):
    return [result["value"] for result in task["predictions"][0]["result"]]


def test_tasks_hold_what_detect_finds_with_ids_and_a_configuration(label, tickets, bundle, tmp_path, capsys):
    tasks = label(tickets)
    assert [(task["data"]["id"], task["data"]["text"]) for task in tasks] == [
        (f"T-{number}", text) for number, text in enumerate(TEXTS)
    ]
    offered = [tag.get("value") for tag in ElementTree.parse(tmp_path / "out/tasks.config.xml").iter("Label")]
    assert sorted(offered) == sorted([*TYPES, "UNSURE"])
    detector = Detector(bundle)
    for task, text in zip(tasks, TEXTS, strict=True):
        assert "annotations" not in task and "model-labelled" in task["meta"]["predictions"]
        assert all(text[value["start"] : value["end"]] == value["text"] for value in regions(task))
        written = {(value["start"], value["end"], value["labels"][0]) for value in regions(task)}
        assert written >= {(entity.start, entity.end, entity.label) for entity in detector.detect(text)}
    assert {"start": 15, "end": 32, "text": MAIL, "labels": ["EMAIL"]} in regions(tasks[0])
    printed = capsys.readouterr()
    assert ["EMAIL", "2", "2"] in map(str.split, printed.out.splitlines()) and MAIL not in printed.out + printed.err
    assert sorted(path.name for path in (tmp_path / "out").iterdir()) == ["tasks.config.xml", "tasks.json"]
    assert (tmp_path / "out/tasks.json").stat().st_mode & 0o077 == 0


def test_unreviewed_tasks_never_teach_that_a_text_is_harmless(label, tickets, tmp_path):
    label(tickets)
    source = Source(str(tmp_path / "out/tasks.json"))
    assert [set(example.unmarked) for example in read_examples(source)] == [set(TYPES)] * 3
    assert "3 rows with a model's predictions that no person has reviewed" in check([source]).summary()


def test_a_corrected_export_is_read_as_complete(label, tickets, write_rows):
    reviewed, emptied, untouched = label(tickets)
    reviewed["annotations"] = [{"result": reviewed["predictions"][0]["result"]}]
    emptied["annotations"] = [{"result": []}]
    export = write_rows([task | {"predictions": [7]} for task in (reviewed, emptied, untouched)], "export.json")
    examples = list(read_examples(Source(str(export))))
    assert [example.unmarked for example in examples] == [(), (), DEFAULT_TYPES]
    assert [bool(example.spans) for example in examples] == [True, False, False]


def test_every_kind_of_file_gives_its_texts(label, tmp_path, capsys):
    (folder := tmp_path / "tickets/old").mkdir(parents=True)
    (folder / "a.txt").write_text("One\nticket", encoding="utf-16")
    (folder / "b.CSV").write_text('Export of May\n\nID;Text\n7;"Two; three"\n8;\n;Four\n')
    (folder / "c.jsonl.gz").write_bytes(gzip.compress(b'{"id": 0, "text": "Five"}\n\n{"text": null}\n'))
    (folder / "d.json").write_text('[{"data": {"id": "x", "text": "Six"}}]')
    (folder / "e.png").write_bytes(b"\x89PNG")
    assert [(task["data"]["id"], task["data"]["text"]) for task in label(folder.parent)] == [
        (f"{folder}/a.txt", "One\nticket"),
        ("7", "Two; three"),
        (f"{folder}/b.CSV:6", "Four"),
        (0, "Five"),
        ("x", "Six"),
    ]
    messages = capsys.readouterr().err
    assert "1 that are hidden" in messages and "their text is empty: 2" in messages


def test_columns_can_be_named(label, tmp_path):
    (table := tmp_path / "tickets.csv").write_text("id,Ticket No,Message Body\n1,A-9,Hello\n")
    (task,) = label(table, "--column", "message body", "--id-column", "Ticket No")
    assert task["data"] == {"text": "Hello", "id": "A-9", "source": f"{table}:2"}


@pytest.mark.parametrize(
    ("name", "content", "flags", "cause"),
    [
        ("a.csv", b"id,body\n1,Secret\n", [], "no column called text"),
        ("a.csv", b"id,text\n1,Secret,more\n", [], "a.csv:2: the row has 3 cells"),
        ("a.jsonl", b'{"text": "a"}\n{"body": "Secret"}\n', [], "a.jsonl:2: the row has no field called text"),
        ("a.jsonl", b'{"text": ["Secret"]}\n', [], "must be a string"),
        ("a.jsonl", b'{"text": "Secret"}\n', ["--id-column", "key"], "check --id-column"),
        ("a.txt", b"Secret \xff\xfe text", [], "save the file as UTF-8"),
        ("a.txt", b"Secret " * 150_000, [], "more than 1,000,000 characters"),
        ("a.txt", b" \n", [], "holds no text"),
        ("a.txt", b"Secret", ["--count", "0"], "1 or more"),
        ("a.txt", b"Secret", ["missing.txt"], "missing.txt is not a file"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_input_is_refused_and_nothing_is_written(label, tmp_path, capsys, name, content, flags, cause):
    (tmp_path / name).write_bytes(content)
    label(tmp_path / name, *flags, status=1)
    message = capsys.readouterr().err
    assert cause in message and "Secret" not in message and not (tmp_path / "out").exists()


def test_no_input_is_overwritten(label, tickets, tmp_path):
    before = tickets.read_bytes()
    label(tickets, "--out", tickets, status=1)
    label(tickets, "--allow-list", tickets, status=1)
    label(tmp_path, status=1)
    assert tickets.read_bytes() == before


def test_count_leaves_out_a_template_s_repeats(label, write_rows, capsys):
    rows = [{"text": f"Order {number} has shipped, so we told user{number}@example.org"} for number in range(100, 130)]
    tasks = label(write_rows([*rows, {"text": TEXTS[1]}]), "--count", 5)
    assert len(tasks) == 2 and "only 2 of the texts" in capsys.readouterr().err


def test_the_draft_allow_list_allows_nothing_until_it_is_edited(label, tickets, bundle, tmp_path):
    label(tickets, "--allow-list", draft := tmp_path / "allow.toml")
    assert tomllib.loads(draft.read_text()) == {"base": "broad", "allow": {"values": []}}
    draft.write_text(draft.read_text().replace(f'# "{MAIL}",  # EMAIL, in 2 texts', f'"{MAIL}",'))
    assert MAIL not in [entity.text for entity in Detector(bundle).detect(TEXTS[0], policy=draft)]


@pytest.mark.parametrize(("flags", "repeated"), [([], TEXTS[2:]), (["--allow", MAIL], TEXTS)])
def test_an_interrupted_run_goes_on_unless_its_options_changed(label, tickets, tmp_path, monkeypatch, flags, repeated):
    whole, find, read = label(tickets, *flags), labeller.bundle_findings, []

    def interrupting(tagger, selection, text):
        read.append(text)
        if len(read) == 3:
            raise KeyboardInterrupt
        return find(tagger, selection, text)

    monkeypatch.setattr(journal, "_TEXTS_AT_ONCE", 1)
    monkeypatch.setattr(labeller, "bundle_findings", interrupting)
    label(tickets, status=130)
    progress = tmp_path / "out/.tasks.json.progress"
    assert "EMAIL" in progress.read_text() and MAIL not in progress.read_text()
    progress.write_text(progress.read_text() + '\n["cut sh')
    assert label(tickets, *flags) == whole and read[3:] == repeated and not progress.exists()


def test_without_a_teacher_torch_is_not_imported(bundle, tickets, tmp_path):
    script = "import sys; from piicrf.cli import main; sys.exit(main(sys.argv[1:]) or 'torch' in sys.modules)"
    arguments = ["label", "--bundle", bundle, "--count", "2", "--out", tmp_path / "tasks.json", tickets]
    assert subprocess.run([sys.executable, "-c", script, *arguments], capture_output=True).returncode == 0
