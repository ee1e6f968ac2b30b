"""Naming a source."""

import pytest

from piicrf.corpora import Source
from piicrf.errors import PiicrfError


def test_options_agree_with_a_table():
    source = Source.parse("hf:a/b,weight=2,map=conll,labels=X:A|O+Y:*,unmarked=URL+AGE,tags=O+B-X,config=en,split=dev")
    table = {
        "path": "hf:a/b",
        "weight": 2,
        "map": "conll",
        "labels": {"X": "A|O", "Y": "*"},
        "unmarked": ["URL", "AGE"],
        "tags": ["O", "B-X"],
        "config": "en",
        "split": "dev",
    }
    assert Source.from_table(table) == source
    assert Source.from_table({"path": "a"}) == Source("a")


@pytest.mark.parametrize("name", ["a,b.jsonl", "a,weight=3"])
def test_an_existing_path_is_not_split(tmp_path, name):
    path = tmp_path / name
    path.touch()
    assert Source.parse(str(path)) == Source(str(path))
    assert Source.parse(f"{path},weight=2") == Source(str(path), weight=2)


@pytest.mark.parametrize(
    ("spec", "cause"),
    [
        ("a,weight=0", "above 0"),
        ("a,weight=nan", "above 0"),
        ("a,weight=lots", "above 0"),
        ("a,wieght=1", "unknown option"),
        ("a,map=x,map=y", "twice"),
        ("a,unmarked=URL,AGE", "join lists"),
        ("a,labels=PER", "OLD:NEW"),
        ("", "needs a path"),
    ],
)
def test_bad_options(spec, cause):
    with pytest.raises(PiicrfError, match=cause):
        Source.parse(spec)


@pytest.mark.parametrize("table", [{}, {"path": "a", "weight": True}, {"path": "a", "unmarked": "URL"}])
def test_bad_tables(table):
    with pytest.raises(PiicrfError):
        Source.from_table(table)
