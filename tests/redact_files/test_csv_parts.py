"""Tables keep their dialect."""

import csv
import io
import json
import random

import pytest

DATES = ("--types", "DATEOFBIRTH")


@pytest.mark.parametrize("separator", ",;\t|")
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_the_header_is_found_under_a_title(redact, separator, end):
    lines = ["Members~~", "Date~2025-01-02~", "", '"Order Date"~ D.O.B.~price', "2024-03-04~ 1981-07-09~1.5", "~~", ""]
    content = "\ufeff" + end.join(lines + lines[3:]).replace("~", separator)
    result = redact(content, "csv", *DATES, "--threshold", "1")
    assert result == content.replace("1981-07-09", "[DATEOFBIRTH_1]")


@pytest.mark.parametrize(
    "content",
    [
        "Hedda,red\nlamp,blue\n",
        "Hedda,12\nlamp,13\n",
        "Made by Hedda\nname,city\n",
        "name,city\na,b,c,Hedda\n",
        "date,Bo Kim,total\n",
        "Hedda",
        "who,where,town\nlamp,Elm Road,Leeds\nHedda,Canal Street,Iowa City\n",
        "name,city,Hedda,total\n",
    ],
)
def test_no_cell_is_passed_over(redact, listed, content):
    assert redact(content, "csv", *listed) == content.replace("Hedda", "[X_1]").replace("Bo Kim", "[X_1]")


@pytest.mark.parametrize("quoting", [csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
def test_random_tables_change_only_where_they_are_masked(redact, listed, quoting):
    dice, stream = random.Random(0), io.StringIO()
    words = ["Hedda", '"', ",", ";", "\r\n", "é", "a"]
    rows = [[" ".join(dice.choices(words, k=dice.randrange(4))) for _ in range(3)] for _ in range(40)]
    csv.writer(stream, quoting=quoting).writerows([["title", "notes", "status"], *rows])
    assert redact(stream.getvalue(), "csv", *listed) == stream.getvalue().replace("Hedda", "[X_1]")


def test_json_in_a_cell_stays_valid(redact, listed):
    result = redact('id,value\n1,"{""a"": ""x\\nHedda"", ""b"": 5550123456}"\n', "csv", *listed)
    assert json.loads(list(csv.reader(io.StringIO(result)))[1][1]) == {"a": "x\n[X_1]", "b": "[X_2]"}


def test_masking_makes_no_formula(redact, listed):
    result = redact("notes\n+1 5550123456\n@Hedda\n'=Hedda\n-5\n- ask Hedda\n", "csv", *listed)
    assert result == "notes\n[X_1]\n[X_1]\n'=[X_1]\n-5\n- ask [X_1]\n"


def test_an_open_quotation_mark_is_refused(redact):
    with pytest.raises(ValueError, match="in:2: a quoted cell"):
        redact('name,city\n"Hedda,Ghent\nBo,Leeds\n', "csv")


def test_a_row_of_countless_cells_is_refused(redact):
    with pytest.raises(ValueError, match="in:2: the row has more than 50,000 cells"):
        redact("a,b\n" + "," * 2_000_000, "csv")
