"""The marker ~, which asks for a famous name."""

import pytest

from piicrf.errors import PiicrfError
from piicrf.synth import generate
from piicrf.synth.dice import Dice
from piicrf.synth.scene import Scene, Stage
from piicrf.synth.segments import plain
from piicrf.synth.syntax import parse


@pytest.mark.parametrize(
    ("language", "entry", "written"),
    [
        ("en", "Marie|Curie", "Marie Curie"),
        ("de", "J. K.|Rowling", "J. K. Rowling"),
        ("en", "|Plato", "Plato"),
        ("zh", "白|李", "李白"),
        ("zh", "艾萨克|牛顿", "艾萨克·牛顿"),
        ("ja", "漱石|夏目", "夏目漱石"),
    ],
)
def test_most_public_names_are_famous_and_no_private_one_is(language, entry, written):
    stage = Stage(Dice("figures"), {(language, "PUBLIC_FIGURE"): [entry]}, "train")
    public, private = (
        [plain(Scene(stage, language).fill(parse(slot))) for _ in range(100)] for slot in ("{~FULLNAME}", "{FULLNAME}")
    )
    assert 45 < public.count(written) < 75
    assert written not in private


def test_a_slot_that_cannot_be_public_is_refused(tmp_path):
    (tmp_path / "en").mkdir()
    (tmp_path / "en" / "mine.txt").write_text("{~SSN}\n")
    with pytest.raises(PiicrfError, match=r"mine\.txt:1: \{SSN\} cannot be public"):
        generate(patterns=[tmp_path])
