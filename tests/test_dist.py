"""The archive of `make dist`. deploy/check-bare-root.sh, which needs root, runs it on a bare system."""

import shutil
import subprocess
import tarfile
from importlib.util import find_spec
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


@pytest.fixture
def pack(built_sidecar, bundle, tmp_path):
    """Packs the folder "my bundle", with a umask that would shut other users out."""
    shutil.copytree(bundle, tmp_path / "my bundle")
    runtime, wheel = next(built_sidecar.parent.glob("libonnxruntime.*")), Path(find_spec("onnxruntime").origin).parent
    command = ["deploy/pack.sh", built_sidecar, runtime, wheel, tmp_path / "my bundle", tmp_path / "dist/piicrf.tar.gz"]
    return lambda: subprocess.run(command, cwd=ROOT, capture_output=True, text=True, umask=0o077)


@pytest.mark.slow
def test_the_archive_runs_elsewhere_with_no_settings_and_holds_no_stray_file(pack, tmp_path):
    (tmp_path / "my bundle/allow.txt").write_text("Greta Lindqvist\n")
    done = pack()
    assert done.returncode == 0, done.stderr
    with tarfile.open(tmp_path / "dist/piicrf.tar.gz") as archive:
        members = {member.name.removeprefix("piicrf/"): member for member in archive}
        archive.extractall(tmp_path, filter="data")
    assert {(member.uid, member.mode) for member in members.values()} == {(0, 0o644), (0, 0o755)}
    assert "bundle/allow.txt" not in members
    assert {"licenses/onnxruntime/LICENSE", "licenses/onnxruntime/ThirdPartyNotices.txt"} <= set(members)
    assert "licenses/github.com/prometheus/client_golang/NOTICE" in members
    assert all(any(path.iterdir()) for path in (tmp_path / "piicrf/licenses").rglob("*") if path.is_dir())

    command = [tmp_path / "piicrf/piicrf-sidecar", "redact", "--bundle", tmp_path / "piicrf/bundle"]
    assert "[EMAIL_1]" in subprocess.check_output(command, input="Mail greta@example.com", text=True, cwd="/", env={})


def test_a_damaged_bundle_leaves_the_earlier_archive(pack, tmp_path):
    (tmp_path / "dist").mkdir()
    (tmp_path / "dist/piicrf.tar.gz").write_text("earlier")
    (tmp_path / "my bundle/model.onnx").write_text("")
    done = pack()
    assert done.returncode == 1 and "model.onnx does not match its SHA-256" in done.stderr
    assert [path.read_text() for path in (tmp_path / "dist").iterdir()] == ["earlier"]
