import json
import shutil
from pathlib import Path

import goldens
import numpy as np
import pytest

from piicrf.export import golden

TESTDATA = Path(__file__).parent.parent / "go/testdata"


def read(path):
    return json.loads(path.read_bytes())


def differences(got, expected, place=""):
    """Where two JSON values differ. A confidence may differ in its last digit, as `exp` does between CPUs."""
    if isinstance(got, dict) and isinstance(expected, dict) and got.keys() == expected.keys():
        for key in got:
            yield from differences(got[key], expected[key], f"{place}.{key}")
    elif isinstance(got, list | tuple) and isinstance(expected, list) and len(got) == len(expected):
        for index, pair in enumerate(zip(got, expected, strict=True)):
            yield from differences(*pair, f"{place}[{index}]")
    elif got != expected and not ("confidence" in place and got == pytest.approx(expected, abs=2e-7)):
        yield place


def test_golden_files_are_current():
    current = goldens.repository_goldens(TESTDATA, recorded=read(TESTDATA / goldens.DETECTION_GOLDEN))
    assert sorted(current) == sorted(path.name for path in TESTDATA.glob("*.json"))
    stale = {name: next(differences(content, read(TESTDATA / name), name), None) for name, content in current.items()}
    assert not any(stale.values()), "the golden files are stale; run `make golden`"


def test_a_change_counts_as_stale():
    recorded = {"path": [0, 1], "confidence": 0.5}
    assert not list(differences({"path": (0, 1), "confidence": 0.5000001}, recorded))
    assert list(differences({"path": [0, 2], "confidence": 0.501}, recorded)) == [".path[1]", ".confidence"]
    assert list(differences({"path": [0], "confidence": 0.5}, recorded)) == [".path"]


def test_a_bundle_golden_holds_the_model_s_emissions(tmp_path):
    bundle = shutil.copytree(TESTDATA / "bundle", tmp_path / "bundle")
    golden.write_bundle_golden(bundle)
    written, recorded = read(bundle / golden.BUNDLE_GOLDEN), read(TESTDATA / goldens.DETECTION_GOLDEN)
    assert written["files"] == recorded["files"]
    fresh, earlier = (np.concatenate([case["emissions"] for case in each["cases"]]) for each in (written, recorded))
    assert np.linalg.norm(fresh - earlier) <= 0.05 * np.linalg.norm(earlier)
    assert any(case["entities"]["balanced"] for case in written["cases"])
