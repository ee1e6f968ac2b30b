"""A text of any length is one record."""

import json

import pytest

from piicrf import Detector, restore
from piicrf.redact_files import text_parts
from piicrf.text import tables


@pytest.fixture
def short_parts(monkeypatch):
    monkeypatch.setattr(text_parts, "PART_CHARACTERS", 400)
    monkeypatch.setattr(text_parts, "CONTEXT_CHARACTERS", 100)


@pytest.mark.parametrize(
    "text", ["Hi,\r\nmy email is greta.lindqvist@example.com", 'got {"card": 4111111111111111}\n', "", " \n"]
)
def test_a_short_text_is_redacted_as_the_detector_does(redact, bundle, text):
    assert redact(text, "text") == Detector(bundle).redact(text).text


@pytest.mark.parametrize("filler", ["all is well\n", "well\r\n\r\n", "so on ", "x"])
def test_the_parts_add_up_and_stay_short(short_parts, filler):
    text = filler * 500
    parts = list(text_parts.text_parts([text[:700], text[700:]], "in"))
    assert "".join(part.written for part in parts) == text
    assert all(len(part.written) <= 500 and part.written.endswith(filler[-1]) for part in parts)


def test_a_value_is_carried_to_earlier_and_later_parts(redact, short_parts, tmp_path):
    (policy := tmp_path / "policy.toml").write_text("[[rule]]\nlabel = 'X'\npattern = 'login (?P<value>\\w+)'\n")
    filler = "all is well\n" * 100
    text = f"Qorvath asked\n{filler}login qorvath\n{filler}bye qorvath\n"
    result = redact(text, "text", "--policy", policy, "--types", "X", "--mapping", tmp_path / "map")
    assert result == f"[X_1] asked\n{filler}login [X_1b]\n{filler}bye [X_1b]\n"
    assert restore(result, json.loads((tmp_path / "map").read_text())["mapping"]) == text


def test_a_value_that_a_cut_runs_through_is_masked(redact, short_parts, tmp_path):
    (policy := tmp_path / "policy.toml").write_text("[[rule]]\nlabel = 'X'\npattern = '(?s)BEGIN.*?END'\n")
    text = ("all is well\n" * 5 + "BEGIN\n" + "qqqq\n" * 12 + "END\n") * 20
    assert "q" not in redact(text, "text", "--policy", policy, "--types", "X")


@pytest.mark.parametrize(
    ("head", "row", "end"),
    [
        ("COPY people (id, surname, dob) FROM stdin;\n", "{}\t{}\t{}\n", "\\.\n"),
        ("INSERT INTO people (id, surname, dob) VALUES\n", "({}, '{}', '{}'),\n", "(0, NULL, NULL);\n"),
        ("INSERT INTO people (id, surname, dob) VALUES ", "({},'{}','{}'),", "(0,NULL,NULL);\n"),
        ("CREATE TABLE p (id int, surname text, dob date);\nINSERT INTO p VALUES ", "({},'{}','{}'),", "(0,0,0);"),
        ("| id | surname | dob |\n| --- | --- | --- |\n", "| {} | {} | {} |\n", ""),
        ("id,surname,dob\n", "{},{},{}\n", ""),
    ],
)
def test_a_table_keeps_its_heading_in_every_part(redact, short_parts, monkeypatch, head, row, end):
    monkeypatch.setattr(tables, "_MAX_HEADING_LENGTH", 400)
    rows = [
        row.format(day, "Qor" + "".join(chr(97 + int(digit)) for digit in str(day)), f"19{day + 10}-07-09")
        for day in range(1, 80)
    ]
    result = redact(f"-- export\n\n{head}{''.join(rows)}{end}", "text", "--threshold", "1")
    assert "Qor" not in result and "-07-" not in result
