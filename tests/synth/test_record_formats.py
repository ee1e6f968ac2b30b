"""Each format is read back by a real parser, so values with quotes and ampersands must survive it."""

import configparser
import csv
import io
import json
import sqlite3
from urllib.parse import parse_qsl
from xml.etree import ElementTree

import pytest

from piicrf.synth import record_formats
from piicrf.synth.dice import Dice
from piicrf.synth.records import Table
from piicrf.synth.segments import Segment, assemble

VALUES = ["O'Neil", 'A & "B", <Co>', "0042"]
LABELS = ["SURNAME", "COMPANYNAME", "ZIP"]
TABLE = Table("user", ["surname", "company", "zip"], [[[Segment(*pair)] for pair in zip(VALUES, LABELS, strict=True)]])


def examples(write):
    dice = Dice("formats")
    return [assemble(write(dice, TABLE)) for _ in range(40)]


def leaves(value):
    if isinstance(value, str):
        return [value]
    return [leaf for item in value.values() for leaf in leaves(item)]


@pytest.mark.parametrize("name", record_formats.FORMATS)
def test_values_are_labelled_and_keys_are_not(name):
    for example in examples(record_formats.FORMATS[name].write):
        spans = {span.label: example.text[span.start : span.end] for span in example.spans}
        assert sorted(spans) == sorted(LABELS)
        assert spans["ZIP"] == "0042"
        assert spans["SURNAME"].startswith("O") and spans["SURNAME"].endswith("Neil")


def test_json():
    for example in examples(record_formats.as_json):
        assert leaves(json.loads(example.text)) == VALUES


def test_xml():
    for example in examples(record_formats.as_xml):
        root = ElementTree.fromstring(f"<root>{example.text.split('?>')[-1]}</root>")
        found = {value for element in root.iter() for value in (element.text, *element.attrib.values())}
        assert found >= set(VALUES)


def test_sql():
    inserts = 0
    for example in examples(record_formats.as_sql):
        database = sqlite3.connect(":memory:")
        database.execute("create table users (surname, company, zip)")
        database.execute(example.text.replace("SELECT ID", "SELECT zip").replace("select id", "select zip"))
        rows = database.execute("select * from users").fetchall()
        database.close()
        assert rows in ([], [tuple(VALUES)])
        inserts += len(rows)
    assert inserts


def test_csv():
    for example in examples(record_formats.as_csv):
        assert any(list(csv.reader(io.StringIO(example.text), delimiter=mark))[-1] == VALUES for mark in ",;\t|")


def test_query():
    for example in examples(record_formats.as_query):
        assert [value for _, value in parse_qsl(example.text.split("?")[-1])] == VALUES


def test_ini():
    for example in examples(record_formats.as_ini):
        parser = configparser.ConfigParser()
        parser.read_string(example.text)
        assert list(parser["user"].values()) in (VALUES, [json.dumps(value) for value in VALUES])
