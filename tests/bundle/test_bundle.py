import hashlib
import json
import shutil

import numpy as np
import pytest

from piicrf import Detector, PiicrfError
from piicrf.bundle.folder import HASHED_FILES, LABELS, MANIFEST, TRANSITIONS
from piicrf.tagger import open_tagger


@pytest.fixture
def copy(bundle, tmp_path):
    return shutil.copytree(bundle, tmp_path / "bundle")


def edit(folder, name, change):
    """Change a JSON file, and keep its hash true."""
    content = json.loads((folder / name).read_bytes())
    change(content)
    (folder / name).write_text(json.dumps(content))
    if name != MANIFEST:
        digest = hashlib.sha256((folder / name).read_bytes()).hexdigest()
        edit(folder, MANIFEST, lambda manifest: manifest["files"].update({name: digest}))


def test_a_bundle_of_format_2_gives_the_scores_and_spans_that_its_release_recorded(bundle2):
    tagger, same = open_tagger(bundle2), []
    for case in json.loads((bundle2 / "golden.json").read_bytes())["cases"]:
        scored, recorded = tagger.score(case["text"]), np.reshape(case["emissions"], (-1, 53))
        assert scored.tokens.ids == case["ids"]
        if len(recorded) <= tagger.windowing.size - 2:  # a longer text is cut elsewhere now
            assert np.linalg.norm(scored.emissions - recorded) <= 0.05 * np.linalg.norm(recorded)
        found = {(entity.start, entity.end) for entity in Detector(bundle2).detect(case["text"])}
        same += [(entity["start"], entity["end"]) in found for entity in case["entities"]["balanced"]]
    assert len(same) > 15 and sum(same) >= 0.8 * len(same)


@pytest.mark.parametrize("name", [*HASHED_FILES, MANIFEST])
def test_a_cut_or_missing_file_is_refused(copy, name):
    (copy / name).write_bytes((copy / name).read_bytes()[:-9])
    with pytest.raises(PiicrfError, match="damaged"):
        Detector(copy)
    (copy / name).unlink()
    with pytest.raises(PiicrfError, match=name):
        Detector(copy)


def drift(manifest):
    case = manifest["self_test"]["cases"][-1]
    case["emissions"] = np.roll(case["emissions"], 1, axis=1).tolist()


@pytest.mark.parametrize(
    ("name", "change", "cause"),
    [
        (MANIFEST, lambda content: content.update(format_version=3), "upgrade piicrf"),
        (MANIFEST, lambda content: content["window"].update(overlap=254), "overlap"),
        (MANIFEST, lambda content: content["window"].update(paragraphs={"lead_ins": [], "shortest": 4}), "line_break"),
        (MANIFEST, lambda content: content["operating_points"].pop("strict"), "strict"),
        (MANIFEST, lambda content: content["self_test"].update(cases=[]), "no texts"),
        (MANIFEST, drift, "fails self-test 2 on this CPU"),
        (TRANSITIONS, lambda content: content["transitions"].pop(), "shape"),
        (TRANSITIONS, lambda content: content.update(end_transitions=[float("inf")] * 53), "finite"),
        (LABELS, lambda content: content["pii"]["id2label"].update({"2": "I-CITY"}), "B- and I-"),
    ],
)
def test_a_wrong_bundle_is_refused_with_the_reason(copy, name, change, cause):
    edit(copy, name, change)
    with pytest.raises(PiicrfError, match=cause):
        Detector(copy)
