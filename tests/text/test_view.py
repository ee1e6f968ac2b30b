"""The readable view, and the structure that spans leave whole. The standard library's encoders are the oracles."""

import html
import json
import random
from urllib.parse import quote

import pytest
import rule_goldens
from marked import redact

from piicrf import Policy, restore
from piicrf.masking.restorer import Restorer
from piicrf.text.structure import Cells
from piicrf.text.view import readable, spaced

ENCODERS = {
    "json": lambda text: json.dumps(text)[1:-1],
    "percent": quote,
    "html": lambda text: html.escape(text).encode("ascii", "xmlcharrefreplace").decode(),
    "bytes": lambda text: repr(text.encode())[2:-1],
}


@pytest.mark.parametrize("outer", ENCODERS)
@pytest.mark.parametrize("inner", ENCODERS)
def test_two_encodings_are_undone_and_offsets_lead_back(outer, inner):
    def encode(text):
        return ENCODERS[outer](ENCODERS[inner](text))

    before, value, after = "Hi & <\U0001f600>\n", "Zoë@王", "\t."
    text = encode(before + value + after)
    view = readable(text)
    assert view.text == before + value + after
    assert text[slice(*view.original(len(before), len(before + value)))] == encode(value)


@pytest.mark.parametrize(
    "text",
    [r"C:\new\table.txt", r"cd .\tests\run", r"CORP\tvarga", r"\\files\nora", r"$a \times \frac{b}{c}$", r"\d+\n",
     "LIKE '%David%'", "50% off %s %02d", "ines+shop@example.org", "key=q7Rk+2mVx9", "R&D; a &notit; b"],
)  # fmt: skip
def test_what_only_looks_encoded_stays(text):
    assert readable(text).text == text
    assert readable(json.dumps({"a": text})).text == f'{{"a": "{text}"}}'


def test_colours_vanish_and_separators_show():
    view = readable("\x1b[1;32mInes\x1b[0m\vBrandt\x1fq=Birch+Row")
    assert (view.text, view.original(0, 4)) == ("Ines\nBrandt\tq=Birch Row", (7, 11))


def test_scripts_without_spaces_are_parted_from_values():
    assert spaced("は090です Ines님 โทร081", kana_and_hangul=True).text == "は 090 です Ines 님 โทร 081"
    assert spaced("は090です โทร081", kana_and_hangul=False).text == "は090です โทร 081"


@pytest.mark.parametrize(
    ("label", "text", "pieces"),
    [
        ("PASSWORD", "k1te\n+MAIL_HOST=moon\n+MAIL_PORT=", ["k1te", "moon"]),
        ("FIRSTNAME", "Ines\r\nNora: hello", ["Ines", "Nora: hello"]),
        ("CITY", "Leeds,York;Hull\tBath | Ely</td><td>Rye", ["Leeds", "York", "Hull", "Bath", "Ely", "Rye"]),
        ("CITY", 'Leeds","town":"York', ["Leeds", "York"]),
        ("PASSWORD", "k1te,moon\nsun,dial", ["k1te", "moon", "sun", "dial"]),
        ("PASSWORD", 'k1"te,mo|on;', ['k1"te,mo|on;']),
        ("DATEOFBIRTH", "March 2, 1984", ["March 2, 1984"]),
        ("STREET", "Birch Row\nLeeds", ["Birch Row", "Leeds"]),
    ],
)
def test_a_span_stops_at_lines_and_cells(label, text, pieces):
    assert [text[start:end] for start, end in Cells(text).cut(0, len(text), label)] == pieces


def test_a_street_may_wrap_in_prose():
    text = "Please send the signed lease over to 8 Silver Birch\nRow by Friday."
    place = text.index("Silver"), text.index(" by")
    assert Cells(text).cut(*place, "STREET") == [place]


def shape(value):
    """The nesting of a JSON value, with that of the JSON in its strings."""
    if isinstance(value, str) and value.startswith('{"') and value.endswith("}") and '": ' in value:
        return shape(json.loads(value))
    if isinstance(value, dict):
        value = list(value.values())
    return [shape(item) for item in value] if isinstance(value, list) else None


def test_valid_json_stays_valid_whatever_the_model_finds():
    rng, masked = random.Random(5), 0
    for _ in range(400):
        text = rule_goldens.awkward_document(rng)
        entities = rule_goldens.select(text, rule_goldens.wild_mentions(rng, readable(text).text), Policy())
        redaction = redact(text, entities)
        assert shape(json.loads(redaction.text)) == shape(json.loads(text))
        assert restore(redaction.text, redaction.mapping) == Restorer(redaction.mapping).restore(redaction.text) == text
        masked += len(entities)
    assert masked > 1000
