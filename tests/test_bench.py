"""The benchmark on the tiny fixtures. Nothing here depends on how long anything takes."""

import gzip
import json
import subprocess
import sys
from contextlib import closing
from http.client import HTTPConnection
from pathlib import Path

import pytest

from piicrf.errors import PiicrfError

ROOT = Path(__file__).parents[1]
SIDECAR = ROOT / "build/piicrf-sidecar"
SECRET = "Zebulon Quixby wrote from zq@example.org"

sys.path.append(str(ROOT / "bench/speed"))

import baselines  # noqa: E402
import contestants  # noqa: E402
import latency  # noqa: E402
import session  # noqa: E402
import sidecar  # noqa: E402
import speed  # noqa: E402
import tables  # noqa: E402
import texts  # noqa: E402


@pytest.fixture
def bench(bundle, built_sidecar, tmp_path, monkeypatch):
    def run(*flags):
        common = ["--quick", "--bundle", bundle, "--small", "", "--spacy-model", "absent", "--out", tmp_path / "out"]
        monkeypatch.setattr(sys, "argv", ["speed.py", *map(str, [*common, *flags])])
        speed.run(speed.parse())
        return json.loads((tmp_path / "out/results.json").read_text())

    return run


@pytest.mark.slow
def test_a_whole_run_reports_every_contestant_and_no_text(bench, checkpoint_folder, tmp_path, capfd, monkeypatch):
    # A new process would spend ten seconds on importing transformers. The next test runs the real pipeline.
    monkeypatch.setattr(baselines, "pipeline", baselines.padded)
    (file := tmp_path / "prompts.txt").write_text(f"{SECRET}\n\n{'A long line. ' * 200}\n")
    results = bench("--texts", file, "--checkpoint", checkpoint_folder)

    *measured, presidio, privacy_filter = results["latency"]["rows"]
    assert [row["Program"].split()[0] for row in measured] == ["sidecar,", "Kiji's", "transformers"]
    assert all(0 < row["p50 ms, given texts"] <= row["p99 ms"] for row in measured)
    assert presidio["Skipped"].startswith("run ") and "--privacy-filter" in privacy_filter["Skipped"]
    assert results["long"]["rows"][0]["Seconds, given texts"] > 0
    (first, changed, _), (goal,) = results["again"]["rows"], results["again"]["targets"]
    assert goal["Measured"] == pytest.approx(first["ms"] / changed["ms"])
    printed = capfd.readouterr()
    assert "### Targets" in printed.out
    assert "Quixby" not in json.dumps(results) + printed.out + printed.err


@pytest.mark.slow
def test_the_baselines_run_the_checkpoint_on_the_whole_of_a_long_text(checkpoint_folder, tmp_path):
    import torch

    from piicrf.evaluation.torch_tagger import TorchModel
    from piicrf.training import checkpoint

    baselines.export(checkpoint_folder, tmp_path)
    model, vocabulary = checkpoint.load(checkpoint_folder)
    text = "Write to maria.keller@example.com today. " * 60
    ids = vocabulary.tokenizer.encode(text).ids
    windows = baselines.padded(tmp_path, 1)(text)()
    assert {outputs[0].shape[1] for outputs in windows} == {512} and 448 * len(windows) + 64 >= len(ids) > 512
    assert windows[0][0][0] == pytest.approx(TorchModel(model)(ids[:512]), abs=1e-3)
    entities = baselines.pipeline(tmp_path, torch.get_num_threads())(text)()
    assert entities[-1]["entity_group"] in model.config.types and entities[-1]["end"] > len(text) - 40


@pytest.mark.slow
def test_without_a_checkpoint_its_rows_say_how_to_get_one(bench, bundle):
    results = bench("--only", "latency", "--small", bundle, "--samples", 12)
    rows = {row["Program"]: row for row in results["latency"]["rows"]}
    assert rows["sidecar, small"]["Texts"] == 12 and "make train" in rows[latency.PADDED]["Skipped"]
    assert [row["Result"] for row in results["latency"]["targets"]] == ["skipped"] * 2


@pytest.mark.slow
def test_agent_sessions_differ_and_have_the_length_asked_for(bundle):
    ruler = texts.Ruler(bundle)
    first, second = session.sessions(ruler, 4000, 2)
    assert first != second and ruler.count(first) == ruler.count(second) == 4000
    assert all(kind in first for kind in ("user: ", '"read_file"', "\npackage ", " status=", '"rows": ['))


@pytest.mark.parametrize(
    ("relation", "results"),
    [("at least", "missed met met"), ("at most", "met met missed"), ("under", "met missed missed")],
)
def test_a_target_is_judged_by_its_bound(relation, results):
    assert [tables.target("", measured, relation, 5)["Result"] for measured in (4.9, 5, 5.1)] == results.split()


def test_a_repeated_text_is_not_timed_from_the_cache(built_sidecar, bundle):
    with sidecar.serving(SIDECAR, bundle) as running, closing(HTTPConnection(running.address)) as connection:
        contestants.Served(running).time([SECRET, SECRET])
        connection.request("GET", "/metrics")
        assert b"piicrf_cache_hits_total 0\n" in connection.getresponse().read()


def test_a_refused_request_ends_the_run(bench, bundle):
    with pytest.raises(PiicrfError, match="answered 413"):  # noqa: SIM117
        with contestants.served(SIDECAR, bundle, ["--max-body-bytes", "20"]) as served:
            served.time([SECRET])


@pytest.mark.parametrize(
    "content",
    [
        b"Ann Lee\r\n\r\nBo\r\n",
        gzip.compress(b"Ann Lee\nBo"),
        b'{"text": "Ann Lee"}\n{"text": ""}\n{"text": "Bo"}\n',
        b"Ann B-PER\nLee I-PER\n\nBo B-PER\n",
    ],
    ids=["lines", "gzip", "jsonl", "conll"],
)
def test_texts_come_from_any_format_and_repeat(content, bundle, tmp_path):
    (file := tmp_path / "texts").write_bytes(content)
    assert texts.choose(str(file), texts.Ruler(bundle), 3) == {texts.GIVEN: ["Ann Lee", "Bo", "Ann Lee"]}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (None, "does not exist"),
        (b"", "holds no rows"),
        (b'{"text": " "}\n', "holds no text"),
        (b'{"prompt": "Quixby"}\n', "the row has no text"),
        (b'{"text": "Ann"}\n{"text": "Quixby\n', ":2: not valid JSON"),
        (b"Ann\nQuixby \xff\n", ":2: this is not text"),
    ],
)
def test_a_bad_file_gets_one_message_without_its_text(content, message, bench, tmp_path):
    if content is not None:
        (tmp_path / "texts").write_bytes(content)
    with pytest.raises(PiicrfError, match=message) as refusal:
        bench("--texts", tmp_path / "texts")
    assert "Quixby" not in str(refusal.value)


def test_the_script_exits_with_a_message_and_no_traceback():
    done = subprocess.run([sys.executable, speed.__file__, "--only", "speed"], capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (1, "")
    assert done.stderr.startswith("bench: --only takes") and done.stderr.count("\n") == 1
