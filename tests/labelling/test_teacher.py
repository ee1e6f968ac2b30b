import json
import sys
from pathlib import Path

import pytest
from tiny import write_teacher
from transformers import BertForTokenClassification

from piicrf.cli import main
from piicrf.corpora import Source, read_examples
from piicrf.errors import PiicrfError
from piicrf.labelling.prose import Prose
from piicrf.labelling.teacher import Teacher
from piicrf.tags import DEFAULT_TYPES

sys.path.append(str(Path(__file__).parents[2] / "bench/quality"))

import labelling as bench  # noqa: E402

NAME = "FIRSTNAME|SURNAME"


@pytest.fixture(scope="module")
def teacher(tmp_path_factory):
    return write_teacher(tmp_path_factory.mktemp("teacher"))


def found(spec, *texts):
    results = Teacher(Source.parse(spec), DEFAULT_TYPES).findings(texts)
    return [[(text[one.start : one.end], one.label) for one in own] for text, own in zip(texts, results, strict=True)]


def test_whole_words_are_found_line_by_line(teacher):
    assert found(teacher, "😀 to Hedka Voss\nVoss to [SEP] to", "to", "\u200b") == [
        [("Hedka Voss", NAME), ("Voss", NAME)],
        [],
        [],
    ]


def test_a_long_text_is_read_whole(teacher):
    texts = ["to " * shift + "Hedka Voss to " * 30 for shift in range(5)]
    assert found(teacher, *texts) == [[("Hedka Voss", NAME)] * 30] * 5


def test_unknown_classes_are_unsure_until_they_are_mapped(tmp_path, capsys):
    folder = write_teacher(tmp_path, ("O", "B-WHO", "I-WHO", "B-WHERE"))
    with pytest.raises(PiicrfError, match=r"\(WHERE, WHO\)"):
        found(folder, "Voss")
    assert found(f"{folder},labels=WHO:SURNAME", "Voss to Ulm") == [[("Voss", "SURNAME"), ("Ulm", "*")]]
    assert "read as unsure: WHERE" in capsys.readouterr().err


def test_a_model_without_a_trained_head_is_refused(tmp_path):
    BertForTokenClassification.from_pretrained(write_teacher(tmp_path)).bert.save_pretrained(tmp_path)
    with pytest.raises(PiicrfError, match="not a trained token classifier"):
        found(str(tmp_path), "Voss")


def test_a_models_own_code_is_never_run_nor_asked_about(tmp_path, monkeypatch):
    config = Path(write_teacher(tmp_path), "config.json")
    classes = dict.fromkeys(["AutoConfig", "AutoModelForTokenClassification", "AutoModelForCausalLM"], "own.Class")
    config.write_text(json.dumps(json.loads(config.read_text()) | {"model_type": "own", "auto_map": classes}))
    (tmp_path / "own.py").write_text("raise SystemExit('the code ran')")
    monkeypatch.setattr("piicrf.labelling.prose.cached_assets_path", lambda *_: tmp_path)
    monkeypatch.setattr("builtins.input", lambda _: "y")
    with pytest.raises(PiicrfError, match="cannot load the teacher"):
        found(str(tmp_path), "Voss")
    with pytest.raises(PiicrfError, match="cannot load the language model"):
        _ = Prose(str(tmp_path), str(tmp_path))._writer


def test_the_tasks_train_with_partial_labels(teacher, bundle, write_rows, tmp_path):
    rows, out = write_rows([{"text": "the box goes to Voss and to zoe@example.org"}]), tmp_path / "tasks.json"
    flags = ["--bundle", bundle, "--teacher", f"{teacher},labels=PER:AGE+LOC:CITY", "--out", out, rows]
    assert main(["label", *map(str, flags)]) == 0
    (example,) = read_examples(Source(str(out)))
    (disputed,) = (span for span in example.spans if "Voss" in example.text[span.start : span.end])
    assert "AGE" in disputed.types and len(disputed.types) == 2 and example.spans[-1].label == "EMAIL"
    assert "EMAIL" in example.unmarked and "CITY" not in example.unmarked
    assert Path(teacher).name in json.loads(out.read_text())[0]["predictions"][0]["model_version"]


@pytest.mark.slow
def test_the_benchmark_trains_scores_and_resumes(teacher, bundle, checkpoint_folder, write_rows, tmp_path, capsys):
    def rows(*words):
        return [{"text": f"Voss {word}", "spans": [{"start": 0, "end": 4, "label": "SURNAME"}]} for word in words]

    corpus, test = write_rows(rows("rang", "left us", "is late", "wrote")), write_rows(rows("wrote"), "test.jsonl")
    flags = ["--corpus", corpus, "--sets", test, "--bundle", bundle, "--checkpoint", checkpoint_folder, "--seeds", 0]
    flags += ["--runs", "chosen", teacher, "--setting", "tokens=300", "--out", tmp_path / "out"]
    bench.main(list(map(str, flags)))
    first = capsys.readouterr()
    assert first.out.count("test mask F1") == 2 and "wrote" not in next(tmp_path.glob("out/chosen*data*")).read_text()
    bench.main(list(map(str, flags)))
    assert capsys.readouterr() == (first.out, "")
