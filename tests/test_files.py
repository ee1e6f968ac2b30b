import json
import shutil
import subprocess
import sys

import pytest

from piicrf import PiicrfError
from piicrf.files import claiming_folder, new_folder, replacing_file, replacing_folder, require_apart

MANIFEST = "manifest.json"
# Rewrites a bundle, and dies without any clean-up at the rename that argv names.
KILLED_WRITER = """
import os, shutil, sys
from pathlib import Path
from piicrf.files import replacing_folder

out, source, left = Path(sys.argv[1]), sys.argv[2], [int(sys.argv[3])]
def die(event, _):
    left[0] -= event == "os.rename"
    if not left[0]:
        os._exit(9)
sys.addaudithook(die)
with replacing_folder(out, "manifest.json") as draft:
    shutil.copytree(source, draft, dirs_exist_ok=True)
"""


def contents(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture
def used_bundle(bundle, tmp_path):
    out = shutil.copytree(bundle, tmp_path / "out [1]")
    (out / "notes").mkdir()
    for name in ("allow.txt", "README.md", "notes/model.onnx"):
        (out / name).write_text(f"my {name}")
    return out


def test_the_users_files_outlive_the_bundle_around_them(used_bundle, tmp_path):
    (used_bundle / "link").symlink_to("nowhere")
    used_bundle.chmod(0o750)
    with replacing_folder(used_bundle, MANIFEST) as draft:
        shutil.copy(used_bundle / MANIFEST, draft)
    assert sorted(contents(used_bundle)) == ["README.md", "allow.txt", MANIFEST, "notes/model.onnx"]
    assert (used_bundle / "link").is_symlink() and used_bundle.stat().st_mode & 0o777 == 0o750
    assert list(tmp_path.iterdir()) == [used_bundle]


@pytest.mark.parametrize("marker", [MANIFEST, "training.json", "normalizer.json"])
@pytest.mark.parametrize("content", ['{"name": "My app", "format_version": 1}', '[{"text": ""}]', "{}\n{}", "5"])
def test_another_programs_marker_file_is_not_ours(tmp_path, marker, content):
    (tmp_path / marker).write_text(content)
    with pytest.raises(PiicrfError, match="not written by this command"), replacing_folder(tmp_path, marker):
        pass
    assert contents(tmp_path) == {marker: content.encode()}


@pytest.mark.parametrize("renames", [1, 2, 3, 4])
def test_a_writer_killed_at_any_step_loses_nothing_and_leaves_nothing(used_bundle, bundle, tmp_path, renames):
    before = contents(used_bundle)
    assert subprocess.run([sys.executable, "-c", KILLED_WRITER, used_bundle, bundle, str(renames)]).returncode == 9
    assert list(tmp_path.iterdir()) != [used_bundle]
    with claiming_folder(used_bundle, MANIFEST):
        assert contents(used_bundle) == before
    assert list(tmp_path.iterdir()) == [used_bundle]


def test_a_private_file_is_private_from_its_first_byte(tmp_path):
    with replacing_file(tmp_path / "a", private=True):
        assert next(tmp_path.glob(".a.new*")).stat().st_mode & 0o777 == 0o600
    assert (tmp_path / "a").stat().st_mode & 0o777 == 0o600


def test_a_killed_writers_draft_of_a_new_folder_is_cleared(tmp_path):
    code = (
        "import os, pathlib, piicrf.files\n"
        "with piicrf.files.new_folder(pathlib.Path('a')) as draft: (draft / 'half').touch(); os._exit(9)"
    )
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path)
    assert any(tmp_path.glob(".a.new*/half"))
    with new_folder(tmp_path / "a") as draft:
        (draft / "b").write_text("whole")
    assert contents(tmp_path) == {"a/b": b"whole"}


def test_a_killed_writers_draft_of_a_file_is_cleared(tmp_path):
    code = "import os, pathlib, piicrf.files\nwith piicrf.files.replacing_file(pathlib.Path('a')): os._exit(9)"
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path)
    assert any(tmp_path.glob(".a.new*"))
    with replacing_file(tmp_path / "a") as stream:
        stream.write("whole")
    assert contents(tmp_path) == {"a": b"whole"}


def test_a_second_writer_is_refused_and_disturbs_nothing(used_bundle, bundle):
    manifest = json.loads((bundle / MANIFEST).read_bytes()) | {"writer": "first"}
    with claiming_folder(used_bundle, MANIFEST), replacing_folder(used_bundle, MANIFEST) as draft:
        (draft / MANIFEST).write_text(json.dumps(manifest))
        second = subprocess.run([sys.executable, "-c", KILLED_WRITER, used_bundle, bundle, "-1"], capture_output=True)
        assert b"another piicrf is writing" in second.stderr
    assert json.loads((used_bundle / MANIFEST).read_bytes()) == manifest


def test_an_input_is_found_in_an_output_through_a_link(used_bundle, tmp_path):
    (tmp_path / "link").symlink_to(used_bundle / "notes")
    with pytest.raises(PiicrfError, match="endanger"):
        require_apart([used_bundle], [tmp_path / "link/model.onnx"])
    require_apart([used_bundle, tmp_path / "absent"], [tmp_path, "hf:someone/data"])
