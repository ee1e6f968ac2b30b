"""Bundles named hf:org/name, through the real Hugging Face client and a stand-in for the Hub on loopback."""

import hashlib
import json
import os
import re
import subprocess
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread
from urllib.parse import unquote, urlsplit

import pytest

from piicrf import Detector

TEXT = "Hi, my email is greta.lindqvist@example.com"
TOKEN = "hf_standin"
ROUTE = re.compile(r"(?:/api/models)?/([^/]+/[^/]+)/(revision|tree|resolve)/([^/]+)/?(.*)")


def commit_of(files):
    return hashlib.sha1(repr(files).encode()).hexdigest()


class Hub(BaseHTTPRequestHandler):
    """The three routes that a download uses, and the headers by which the client tells errors apart."""

    def do_GET(self):
        if not (known := ROUTE.fullmatch(urlsplit(self.path).path)):
            return self.answer(404)
        repository, route, revision, name = map(unquote, known.groups())
        revisions = self.server.repositories.get(repository)
        if self.server.down:
            return self.answer(503)
        if revisions is None or (repository == "team/private" and self.headers["Authorization"] != f"Bearer {TOKEN}"):
            return self.answer(401, headers={"X-Error-Code": "RepoNotFound"})
        files = ({commit_of(files): files for files in revisions.values()} | revisions).get(revision)
        if files is None:
            return self.answer(404, headers={"X-Error-Code": "RevisionNotFound"})
        hashes = {path: hashlib.sha1(content).hexdigest() for path, content in files.items()}
        if route == "resolve":
            self.server.fetched.add(name)
            return self.answer(200, files[name], {"X-Repo-Commit": commit_of(files), "ETag": f'"{hashes[name]}"'})
        tree = [{"type": "file", "path": path, "size": len(files[path]), "oid": hashes[path]} for path in files]
        about = {"id": repository, "sha": commit_of(files), "siblings": [{"rfilename": path} for path in files]}
        return self.answer(200, json.dumps(tree if route == "tree" else about).encode())

    do_HEAD = do_GET

    def answer(self, status, body=b"", headers=None):
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **(headers or {})}.items():
            self.send_header(name, value)
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.fixture
def hub(bundle):
    files = {path.name: path.read_bytes() for path in bundle.iterdir()}
    labels = files["label_mappings.json"].replace(b"EMAIL", b"MAILBOX")
    manifest = json.loads(files["manifest.json"])
    manifest["files"]["label_mappings.json"] = hashlib.sha256(labels).hexdigest()
    renamed = files | {"label_mappings.json": labels, "manifest.json": json.dumps(manifest).encode()}
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        server.down, server.fetched = False, set()
        server.repositories = {
            "team/pii": {"main": files, "refs/pr/2": renamed},
            "team/private": {"main": files},
            "team/damaged": {"main": files | {"model.onnx": files["model.onnx"][:-1]}},
            "team/encoder": {"main": {"tokenizer.json": files["tokenizer.json"]}},
        }
        Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def run(hub, tmp_path):
    """Runs Python in a new process, since the client reads its variables as it is imported."""
    environment = {name: value for name, value in os.environ.items() if not name.startswith(("HF_", "HUGGING"))}
    environment |= {"HF_ENDPOINT": f"http://127.0.0.1:{hub.server_port}", "HF_HOME": str(tmp_path / "cache")}
    environment |= {"HF_HUB_DISABLE_TELEMETRY": "1", "HF_HUB_DISABLE_PROGRESS_BARS": "1", "no_proxy": "127.0.0.1"}

    def run(*arguments, code="import sys, piicrf.cli; sys.exit(piicrf.cli.main())", **variables):
        command = [sys.executable, "-c", code, *map(str, arguments)]
        return subprocess.run(
            command, input=TEXT, capture_output=True, text=True, cwd=tmp_path, env=environment | variables, timeout=300
        )

    return run


def test_a_detector_takes_the_named_revision_and_only_the_files_that_it_needs(run, hub):
    code = "import sys, piicrf; print(*('MAILBOX' in piicrf.Detector(name).types for name in sys.argv[1:]))"
    commit = commit_of(hub.repositories["team/pii"]["refs/pr/2"])
    done = run("hf:team/pii", "hf:team/pii@refs/pr/2", f"hf:team/pii@{commit}", "hf:team/pii@main", code=code)
    assert done.stdout == "False True True False\n", done.stderr
    assert hub.fetched == set(hub.repositories["team/pii"]["main"]) - {"golden.json"}


@pytest.mark.slow
def test_redact_gives_the_folders_answer_and_goes_on_from_the_cache(run, hub, bundle, tmp_path):
    expected = Detector(bundle).redact(TEXT).text
    done = run("redact", "--bundle", "hf:team/private", "--out", "masked.txt", HF_TOKEN=TOKEN)
    assert done.returncode == 0, done.stderr
    assert (tmp_path / "masked.txt").read_text() == expected != TEXT
    hub.down = True
    assert run("redact", "--bundle", "hf:team/private").stdout == expected
    assert run("redact", "--bundle", "hf:team/private", HF_HUB_OFFLINE="1").stdout == expected


@pytest.mark.slow
def test_evaluate_compares_two_revisions_and_reports_their_names(run, write_rows, tmp_path):
    data = write_rows([{"text": TEXT, "spans": [{"start": 16, "end": len(TEXT), "label": "EMAIL"}]}])
    done = run("evaluate", data, "--bundle", "hf:team/pii", "--compare", "hf:team/pii@refs/pr/2", "--out", "report")
    assert done.returncode == 0, done.stderr
    report = (tmp_path / "report/report.json").read_text()
    assert '"hf:team/pii"' in report and '"hf:team/pii@refs/pr/2"' in report


@pytest.mark.slow
def test_label_takes_a_repository(run, write_rows, tmp_path):
    done = run("label", write_rows([{"text": TEXT}]), "--bundle", "hf:team/pii@refs/pr/2", "--out", "tasks.json")
    assert done.returncode == 0, done.stderr
    assert "MAILBOX" in (tmp_path / "tasks.json").read_text()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "variables", "cause"),
    [
        ("hf:team/private", {}, "set HF_TOKEN if it is private"),
        ("hf:team/pii@v9", {}, "no such revision"),
        ("hf:team/pii@", {}, "no revision after the @"),
        ("hf:team/pii/bundle", {}, "not a repository's name"),
        ("hf:team/encoder", {}, "hf:team/encoder is not a bundle"),
        ("hf:team/damaged", {}, "model.onnx does not match its SHA-256"),
        ("hf:team/pii", {"HF_HUB_OFFLINE": "1"}, "HF_HUB_OFFLINE is set"),
    ],
)
def test_a_failure_is_one_message_with_its_cause(run, name, variables, cause):
    done = run("detect", "--bundle", name, **variables)
    assert (done.returncode, done.stdout) == (1, "")
    assert cause in done.stderr and done.stderr.count("\n") == 1, done.stderr


@pytest.mark.slow
def test_a_hub_that_is_down_is_not_taken_for_a_wrong_name(run, hub):
    hub.down = True
    done = run("detect", "--bundle", "hf:team/pii")
    assert done.returncode == 1 and "503" in done.stderr and "Traceback" not in done.stderr


@pytest.mark.slow
def test_the_download_that_the_sidecar_suggests_gives_it_a_folder(run, built_sidecar, tmp_path):
    def redact(bundle):
        command = [built_sidecar, "redact", "--bundle", bundle]
        return subprocess.run(command, input=TEXT, capture_output=True, text=True, cwd=tmp_path)

    arguments = re.search("`hf (.+)`", redact("hf:team/pii@refs/pr/2").stderr)[1].split()
    done = run(*arguments, code="from huggingface_hub.cli.hf import main; main()", HF_HUB_DISABLE_UPDATE_CHECK="1")
    assert done.returncode == 0, done.stderr
    assert redact("bundle").stdout == "Hi, my email is [EMAIL_1]"
    assert "MAILBOX" in (tmp_path / "bundle/label_mappings.json").read_text()


def test_a_folder_with_such_a_name_is_still_a_folder(run, hub, bundle, tmp_path):
    (tmp_path / "hf:pii").symlink_to(bundle)
    assert "[EMAIL_1]" in run("redact", "--bundle", "hf:pii").stdout and not hub.fetched
