"""Public and private values."""

import itertools

import pytest

from piicrf.errors import PiicrfError
from piicrf.synth import generate
from piicrf.synth.dice import Dice
from piicrf.synth.pieces import assemble, plain
from piicrf.synth.scene import Scene, Stage
from piicrf.synth.scope import with_sure_scopes
from piicrf.synth.syntax import parse


def labels(pattern):
    """The labels of the public spans and of the private ones."""
    example = assemble(Scene(Stage(Dice("scope"), {}, "train")).fill(pattern))
    by_place = {(span.start, span.end): span.label for span in example.spans}
    return [by_place[mention] for mention in example.public], [by_place[mention] for mention in example.private]


def test_the_marker_decides_the_scope():
    pattern = parse("{FIRSTNAME} ({EMAIL}) asks about {{~SURNAME:2}|{~SURNAME:3}} and {~URL:2} from {CITY}")
    assert labels(pattern) == (["SURNAME", "URL"], ["FIRSTNAME", "CITY"])


@pytest.mark.parametrize(
    ("kind", "line", "private"),
    [
        ("news", "{SURNAME} won in {CITY}", []),
        ("social", "{FIRSTNAME} lives at {STREET}, {CITY}", ["CITY"]),
        ("ticket", "Do you ship to {COUNTRY}?", []),
        ("ticket", "{FIRSTNAME} moved to {COUNTRY}", ["FIRSTNAME", "COUNTRY"]),
        ("form", "Country: {COUNTRY}", ["COUNTRY"]),
    ],
)
def test_kinds_without_the_marker_claim_only_what_is_sure(kind, line, private):
    assert labels(with_sure_scopes(parse(line), kind)) == ([], private)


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


def test_values_without_a_sentence_are_not_public_and_files_hold_no_scope():
    examples = list(itertools.islice(generate(sources=["prose", "bare_value"]), 300))
    assert any(example.public for example in examples) and any(example.private for example in examples)
    assert all({"public", "private"}.isdisjoint(example.to_json()) for example in examples)
    assert not any(example.public for example in itertools.islice(generate(sources=["bare_value"]), 100))


def test_a_slot_that_cannot_be_public_is_refused(tmp_path):
    (tmp_path / "en").mkdir()
    (tmp_path / "en" / "mine.txt").write_text("{~SSN}\n")
    with pytest.raises(PiicrfError, match=r"mine\.txt:1: \{SSN\} cannot be public"):
        generate(patterns=[tmp_path])
