"""The data check and its command."""

import argparse
import json
import random

import pytest

from piicrf.commands import check as command
from piicrf.corpora import Source
from piicrf.corpora.check import check
from piicrf.errors import PiicrfError


def row(text, *spans):
    return {"text": text, "spans": [{"start": start, "end": end, "label": label} for start, end, label in spans]}


@pytest.fixture
def source(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def write(name, *rows):
        (tmp_path / name).write_text("".join(json.dumps(row) + "\n" for row in rows))
        return Source(name)

    return write


def run(*arguments):
    parser = argparse.ArgumentParser()
    command.add_arguments(parser)
    return command.run(parser.parse_args(arguments))


def test_counts_types_and_warnings(source):
    train = source(
        "t",
        row("Secret one", (0, 6, "PET"), (7, 10, "CITY|O")),
        row("Secret two", (0, 3, "SURNAME")),
        row("Secret three", (0, 99, "AGE")),
        row("Secret one"),
    )
    validation = source("v", row("Secret four", (0, 6, "CAR")), row("Secret two"))
    report = check([train], [validation], skip_bad=True)
    assert (report.types, report.rows, report.skipped) == (("SURNAME", "CITY", "CAR", "PET"), (3, 2), 1)
    summary = report.summary()
    for expected in (
        "t (train): 4 rows = 2 with spans + 1 without + 1 skipped",
        "t:3: span 0-99 is out of range",
        "1 row with a span that cuts a word: t:2 at 0-3",
        "1 row with a duplicate of an earlier text: t:4 = t:1",
        "in training too: v:2 = t:2",
        "CAR (0, v:1)",
        "new types: CAR, PET",
    ):
        assert expected in summary
    assert ["all", "3", "1"] in map(str.split, summary.splitlines())
    assert "Secret" not in summary


def test_clean_data_has_no_warnings(source):
    assert check([source("t", *(row(f"{age} years", (0, 2, "AGE")) for age in range(10, 30)))]).warnings == ()


def test_duplicates_agree_with_sets(source):
    generator = random.Random(0)
    train, validation = ([str(generator.randrange(400)) for _ in range(300)] for _ in range(2))
    summary = check([source("t", *map(row, train))], [source("v", *map(row, validation))]).summary()
    leaked = sum(text in train for text in validation)
    assert f" {leaked} rows in validation with" in summary
    assert f" {600 - len(set(train + validation)) - leaked} rows with a duplicate" in summary
    assert len(summary) < 1_000


def test_bad_rows_are_listed_within_bounds(source):
    with pytest.raises(PiicrfError, match="25 bad rows.*--skip-bad") as error:
        check([source("t", row("fine"), *[row("x", (0, 2, "AGE"))] * 25)])
    assert "t:2: " in str(error.value)
    assert str(error.value).endswith("and 15 more")


def test_skipping_every_row_is_an_error(source):
    with pytest.raises(PiicrfError, match="no good row"):
        check([source("t", {"body": "x"})], skip_bad=True)


def test_a_recognised_map_and_what_it_drops_are_reported(source):
    summary = check([source("t", row("a b", (0, 1, "PER"), (2, 3, "MISC")))]).summary()
    assert "label map: conll (chosen from the labels" in summary
    assert "dropped: MISC (1)" in summary


def test_offsets_that_seem_to_be_in_another_unit_are_pointed_out(source):
    assert "seem to count UTF-16 units" in check([source("t", row("😀 Ines went", (3, 7, "FIRSTNAME")))]).summary()


def test_print_writes_only_examples(source, capsys):
    good = row("Zoë", (0, 3, "FIRSTNAME"))
    source("t", good, {"body": "x"})
    with pytest.raises(PiicrfError):
        run("--print", "t")
    assert capsys.readouterr().out == ""
    assert run("--print", "--skip-bad", "t") == 0
    output = capsys.readouterr()
    assert list(map(json.loads, output.out.splitlines())) == [good]
    assert "1 skipped" in output.err
