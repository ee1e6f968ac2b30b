import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from piicrf import Detector
from piicrf.cli import main
from piicrf.evaluation.metrics import Counts, count
from piicrf.spans import Example, Span

ROOT = Path(__file__).parents[2]
BUNDLE, CHECKPOINT = ROOT / "go/testdata/bundle", ROOT / "tests/fixtures/checkpoint"
EXAMPLES = [
    Example("My name is Ingrid Halvorsen.", (Span(11, 17, "FIRSTNAME"), Span(18, 27, "SURNAME"))),
    Example("Write to ingrid@example.org today.", (Span(9, 27, "EMAIL"),)),
    Example("The parcel weighs little.", (Span(4, 10, "GADGET"),)),  # no model has this type: always a mistake
]
BAD_ROW = json.dumps({"text": "Halvorsen", "spans": [{"start": 0, "end": 99, "label": "SURNAME"}]}) + "\n"


@pytest.fixture
def page():
    """Drawing it takes longer than all else, so a test that does not ask for it runs as on the base install."""


@pytest.fixture
def data(tmp_path, monkeypatch, request):
    if "page" not in request.fixturenames:
        monkeypatch.setitem(sys.modules, "matplotlib", None)
    monkeypatch.chdir(tmp_path)
    path = Path("test.jsonl")
    path.write_text("".join(json.dumps(example.to_json()) + "\n" for example in EXAMPLES))
    return path


def evaluate(*arguments):
    return main(["evaluate", "--bundle", str(BUNDLE), *map(str, arguments)])


def written(name="report.json"):
    return Path("build/report", name).read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("flags", "options"),
    [
        ([], {}),
        (["--operating-point", "strict"], {"operating_point": "strict"}),
        (["--threshold", 1], {"threshold": 1}),
        (["--policy", "personal", "--types", "EMAIL"], {"policy": "personal", "types": ["EMAIL"]}),
        (["--allow", "ingrid@example.org", "--no-repeats"], {"allow": ["ingrid@example.org"], "repeats": False}),
    ],
)
def test_the_report_counts_what_the_detector_finds(data, capsys, flags, options):
    assert evaluate(data, *flags) == 0
    detector = Detector(BUNDLE)
    expected = sum((count(example, detector.detect(example.text, **options)) for example in EXAMPLES), Counts())
    overall = json.loads(written())["model"]["overall"]
    assert [overall[name] for name in ("spans", "found", "exact", "leaks", "false_alarms")] == [
        4, expected.found, expected.exact, 4 - expected.covered, expected.wrong_words,
    ]  # fmt: skip
    assert f"{expected.f1:.3f}" in next(line for line in capsys.readouterr().out.splitlines() if "(all)" in line)


def test_a_table_in_a_text_is_judged_as_the_detector_judges_it(data):
    text = "surname,dob,qty\n" + "".join(
        f"Vosk{letter},1980-03-0{day},{day}\n" for day, letter in enumerate("aeiou", 1)
    )
    found = Detector(BUNDLE).detect(text)
    example = Example(text, tuple(Span(entity.start, entity.end, entity.label) for entity in found))
    data.write_text(json.dumps(example.to_json()))
    assert evaluate(data) == 0
    overall = json.loads(written())["model"]["overall"]
    assert overall["exact"] == overall["found"] == len(found) >= 10


def test_text_is_written_only_on_request(data, page, capsys):
    evaluate(data)
    assert "parcel" not in written() + written("report.html")
    evaluate(data, "--show-mistakes")
    assert "parcel" in written() and "parcel" in written("report.html")
    assert "parcel" not in "".join(capsys.readouterr())
    assert [path.stat().st_mode & 0o777 for path in Path("build/report").iterdir()] == [0o600, 0o600]


def test_a_missed_floor_has_its_own_status_and_still_writes_the_report(data, capsys):
    assert evaluate(data, "--min-f1", 0, "--max-leak-rate", "EMAIL=1") == 0
    assert evaluate(data, "--min-f1", 0, "--min-f1", "GADGET=0.1") == 3
    assert "FAILED --min-f1 GADGET=0.1: measured 0\n" in capsys.readouterr().out
    assert [floor["passed"] for floor in json.loads(written())["floors"]] == [True, False]


def test_a_bundle_is_no_worse_than_itself(data, page):
    assert evaluate(data, "--compare", BUNDLE, "--fail-if-worse") == 0
    report = json.loads(written())
    assert report["comparison"]["overall"]["f1"] == {"value": 0, "low": 0, "high": 0, "verdict": "unclear"}
    assert len(report["floors"]) == 3


def test_a_checkpoint_and_its_bundle_bring_the_same_training_curve(data):
    arguments = ["--checkpoint", CHECKPOINT, "--compare", BUNDLE, "--operating-point", "strict", data]
    assert main(["evaluate", *map(str, arguments)]) == 0
    report = json.loads(written())
    curve = json.loads((CHECKPOINT / "training.json").read_text())["curve"]
    assert curve and report["model"]["training_curve"] == report["baseline"]["training_curve"] == curve
    assert (report["model"]["kind"], report["baseline"]["kind"]) == ("checkpoint", "bundle")
    assert "strict is plain decoding" in report["warnings"][-1]


@pytest.mark.parametrize("training", [None, {"curve": 7}, {"curve": ["x", {"loss": 1}, {"step": "<b>", "loss": 1}]}])
def test_a_bundle_without_a_usable_curve_is_still_measured(data, page, training):
    manifest = Path(shutil.copytree(BUNDLE, "bundle"), "manifest.json")
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"training": training}))
    assert main(["evaluate", "--bundle", "bundle", str(data)]) == 0
    assert "The model records no training loss" in written("report.html")


def test_a_bad_row_stops_the_run_unless_skipped_and_counted(data, capsys):
    evaluate(data)
    before = written()
    data.write_text(data.read_text() + BAD_ROW)
    assert evaluate(data) == 1
    message = capsys.readouterr().err
    assert "test.jsonl:4" in message and "--skip-bad" in message and "Halvorsen" not in message
    assert written() == before
    assert evaluate(data, "--skip-bad") == 0
    assert json.loads(written())["data"] == {"texts": 3, "words": 15, "skipped_rows": 1}
    data.write_text(BAD_ROW)
    assert evaluate(data, "--skip-bad") == 1
    assert "no examples to evaluate" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["absent.jsonl"], "absent.jsonl"),
        (["test.jsonl"], "named twice"),
        (["--threshold", "2"], "from 0 to 1"),
        (["--operating-point", "lax"], "choose from balanced, strict"),
        (["--min-f1", "90"], "from 0 to 1"),
        (["--fail-if-worse"], "--compare"),
        (["--compare", "."], "name a bundle or a checkpoint"),
        (["--out", "test.jsonl/report"], "a file is in the way"),
    ],
)
def test_bad_arguments_get_one_message_and_write_nothing(data, capsys, arguments, cause):
    assert evaluate(data, *arguments) == 1
    out, message = capsys.readouterr()
    assert cause in message and message.count("\n") == 1
    assert not out and list(Path().iterdir()) == [data]


def test_the_report_never_replaces_its_data(data, capsys):
    content = data.read_text()
    assert evaluate(data.rename("report.json"), "--out", ".") == 1
    assert "in the data that it measures" in capsys.readouterr().err
    assert Path("report.json").read_text() == content


@pytest.mark.parametrize("has_page", [pytest.param(True, marks=pytest.mark.slow), False])
def test_a_bundle_is_measured_without_the_training_extra(data, has_page):
    absent = [
        "torch",
        "transformers",
        "datasets",
        "pyarrow",
        "faker",
        "onnx",
        *["jinja2", "matplotlib"] * (not has_page),
    ]
    program = f"import sys; sys.modules.update(dict.fromkeys({absent})); from piicrf.cli import main; sys.exit(main())"
    Path("report.html").write_text("an earlier run")
    command = [sys.executable, "-c", program, "evaluate", "--bundle", BUNDLE, data, "--out", "."]
    done = subprocess.run(command, check=True, capture_output=True, text=True)
    assert "(all)" in done.stdout and json.loads(Path("report.json").read_text())["data"]["texts"] == 3
    assert Path("report.html").exists() == has_page == ("[report]" not in done.stderr)
