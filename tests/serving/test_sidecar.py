"""The built sidecar against Python's detector, both on the real runtime."""

import json
import os
import subprocess
from dataclasses import asdict
from http.client import HTTPConnection
from itertools import islice
from pathlib import Path
from threading import Thread

import pytest
from goldens import HARD_TEXTS

from piicrf import Detector, restore
from piicrf.synth import generate

ROOT = Path(__file__).parents[2]
SIDECAR, BUNDLE = ROOT / "build/piicrf-sidecar", ROOT / "go/testdata/bundle"
# Without the library's variable, so that the sidecar must find the one beside it.
ENVIRONMENT = {name: value for name, value in os.environ.items() if not name.startswith(("PIICRF_", "ONNXRUNTIME_"))}

pytestmark = pytest.mark.usefixtures("built_sidecar")


@pytest.fixture(scope="module")
def python():
    return Detector(BUNDLE)


@pytest.fixture(scope="module")
def texts():
    generated = [example.text for example in islice(generate(split="validation"), 60)]
    many_windows = "\n".join(generated[:20])
    return [*HARD_TEXTS, *generated, many_windows, "[EMAIL_1] is not marta@example.org, nor marta@example.org"]


@pytest.fixture(scope="module")
def post():
    command = [SIDECAR, "serve", "--bundle", BUNDLE, "--listen", "127.0.0.1:0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, env=ENVIRONMENT) as process:

        def send(path, **body):
            connection = HTTPConnection(address, timeout=60)
            connection.request("POST", path, json.dumps(body))
            response = connection.getresponse()
            answer = json.load(response)
            connection.close()
            assert response.status == 200, answer
            return answer

        try:
            address = json.loads(process.stderr.readline())["address"]
            Thread(target=process.stderr.read, daemon=True).start()  # a full pipe would stop the sidecar
            yield send
        finally:
            process.terminate()


def run(*arguments, stdin):
    command = [SIDECAR, *arguments, "--bundle", BUNDLE]
    return subprocess.run(command, input=stdin, capture_output=True, env=ENVIRONMENT, timeout=120)


def answers(*arguments, texts):
    done = run(*arguments, "--jsonl", stdin="".join(json.dumps({"text": text}) + "\n" for text in texts).encode())
    assert done.returncode == 0, done.stderr
    return [json.loads(line) for line in done.stdout.splitlines()]


def near(entity):
    return asdict(entity) | {"confidence": pytest.approx(entity.confidence, abs=1e-6)}


@pytest.mark.parametrize(
    ("flags", "options"),
    [
        ("", {}),
        ("--operating-point strict --no-repeats", {"operating_point": "strict", "repeats": False}),
        (
            "--threshold 0.3 --types EMAIL,SURNAME --allow marta@example.org",
            {"threshold": 0.3, "types": ["EMAIL", "SURNAME"], "allow": ["marta@example.org"]},
        ),
    ],
)
def test_detect_prints_python_s_entities(python, texts, flags, options):
    expected = [{"entities": [near(entity) for entity in python.detect(text, **options)]} for text in texts]
    assert any(row["entities"] for row in expected)
    assert answers("detect", *flags.split(), texts=texts) == expected


def test_redact_prints_python_s_redactions(python, texts):
    assert answers("redact", texts=texts) == [asdict(python.redact(text)) for text in texts]


def test_plain_redact_keeps_line_ends(python):
    text = "Write to marta@example.org today.\r\nThanks\n"
    assert run("redact", stdin=text.encode()).stdout.decode() == python.redact(text).text != text


@pytest.mark.parametrize("line", [b"hunter2", b'{"Text": "hunter2"}', b'{"text": null}', b'{"text": "hunter2\xff"}'])
def test_a_bad_line_stops_the_run_and_is_not_quoted(line):
    done = run("detect", "--jsonl", stdin=b'{"text": ""}\n' + line + b'\n{"text": ""}\n')
    assert (done.returncode, done.stdout) == (1, b'{"entities":[]}\n')
    assert b"line 2" in done.stderr and b"hunter2" not in done.stderr


def test_http_offsets_are_bytes(python, texts, post):
    for text in texts:
        result = post("/v1/detect", text=text)
        assert [(e["start_pos"], e["end_pos"], e["label"], e["text"]) for e in result["entities"]] == [
            (len(text[: e.start].encode()), len(text[: e.end].encode()), e.label, e.text) for e in python.detect(text)
        ]


def test_http_redacts_as_python_does_and_the_same_from_the_cache(python, texts, post):
    expected = [asdict(python.redact(text)) for text in texts]
    assert [post("/v1/redact", text=text) for text in texts * 2] == expected * 2


def test_python_restores_what_the_sidecar_redacts(texts, post):
    answer = post("/v1/redact/batch", texts=texts)
    assert answer["texts"] != texts
    assert [restore(text, answer["mapping"]) for text in answer["texts"]] == texts
