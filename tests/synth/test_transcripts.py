import itertools
import json
import re
from collections import Counter

import pytest

from piicrf.cli import main
from piicrf.errors import PiicrfError
from piicrf.normalizer.numbers import cardinal
from piicrf.synth import generate, mix, stdlib
from piicrf.synth.dice import Dice
from piicrf.synth.library import load_library
from piicrf.synth.scene import CODED_SLOTS
from piicrf.synth.speech import Voice
from piicrf.synth.syntax import slots_in
from piicrf.synth.trained_speech import TrainedVoice

SPOKEN_TYPES = ("PHONENUMBER", "CREDITCARDNUMBER", "SSN", "DATEOFBIRTH", "ZIP", "EMAIL")


def take(count, sources=("transcript",), **arguments):
    return list(itertools.islice(generate(sources=sources, **arguments), count))


def values(examples, *labels):
    return [e.text[s.start : s.end] for e in examples for s in e.spans if s.label in labels or not labels]


def readings(slot, value, count=300):
    dice = Dice("readings")
    return {Voice(dice).say(slot, value) for _ in range(count)}


def heard_digits(spoken):
    """Every string of digits that a listener could take down."""
    numbers = {cardinal(number): str(number) for number in range(100)} | {"oh": "0", "o": "0"}
    spoken = re.sub(r"\b(double|triple) (\w+)", lambda m: f"{m[2]} " * (2 if m[1] == "double" else 3), spoken)
    words = [word for word in re.findall(r"\w+", spoken) if word not in ("uh", "um", "er", "and", "then", "dash")]
    options = [
        (numbers[word], numbers[word][0]) if word.endswith("ty") else (numbers[word],) for word in words
    ]  # "forty two" is 42 or 40 2
    return {"".join(choice) for choice in itertools.product(*options)}


@pytest.fixture(scope="module")
def train():
    return take(800, seed=1)


@pytest.fixture(scope="module")
def validation():
    return take(300, seed=1, split="validation")


def test_transcripts_are_lower_case_words(train, validation):
    for example in train + validation:
        speech = re.sub(r"speaker [12]", "", example.text)
        assert speech == speech.lower()
        assert not re.search(r"[\d@$%.{}]|  ", speech), speech


def test_both_splits_have_the_spoken_types_and_harmless_numbers(train, validation):
    for examples in (train, validation):
        labels = Counter(span.label for example in examples for span in example.spans)
        assert min(labels[label] for label in SPOKEN_TYPES) > 20
        harmless = [example.text for example in examples if not example.spans]
        assert 0.12 < len(harmless) / len(examples) < 0.4
        assert sum(bool(re.search(r"\b(two|five|nine|twenty)\b", text)) for text in harmless) > len(harmless) / 3
        assert any(" uh " in example.text for example in examples)


def test_a_spoken_value_is_one_span(train):
    assert all(re.search(r" at .+ dot \w", address) for address in values(train, "EMAIL"))
    assert all(len(card.split()) >= 6 for card in values(train, "CREDITCARDNUMBER"))
    assert all(value == value.strip(" ,") for value in values(train))


def test_splits_share_no_spoken_value(train, validation):
    assert not set(values(train)) & set(values(validation))


def test_several_patterns_of_each_spoken_type_are_held_out():
    patterns = load_library([], "validation", CODED_SLOTS).patterns["en"]["transcript"]
    counts = Counter(name for pattern in patterns for name in {slot.name for slot in slots_in(pattern)})
    assert min(counts[label] for label in SPOKEN_TYPES) >= 4


@pytest.mark.parametrize(
    ("slot", "value"),
    [("PHONENUMBER", "(415) 555-0172"), ("SSN", "078051120"), ("CREDITCARDNUMBER", "4012 8888 7770 1881")],
)
def test_every_reading_keeps_the_digits(slot, value):
    for spoken in readings(slot, value):
        assert re.sub(r"\D", "", value) in heard_digits(spoken), spoken


@pytest.mark.parametrize(
    ("slot", "value", "spoken"),
    [
        ("PHONENUMBER", "415-555-0172", "four one five, five five five, oh one seven two"),
        ("PHONENUMBER", "+44 77 x12", "plus double four double seven extension one two"),
        ("ZIP", "SW1A 1AA", "s w one a one a a"),
        ("DATEOFBIRTH", "1982-03-03", "march third nineteen eighty two"),
        ("DATEOFBIRTH", "25/12/1905", "the twenty fifth of december nineteen oh five"),
        ("DATEOFBIRTH", "2nd of May 2001", "may second two thousand one"),
        ("EMAIL", "j.lee@gmail.com", "j dot lee at gmail dot com"),
        ("EMAIL", "jlee_82 [at] web.de", "j l e e underscore eighty two at web dot d e"),
        ("BUILDINGNUM", "Apt. 412", "apartment four twelve"),
        ("STREET", "N 54th St.", "north fifty fourth street"),
        ("price", "$1,012.50", "one thousand twelve dollars and fifty cents"),
        ("time", "15:05", "three oh five p m"),
        ("date", "next week", "next week"),
    ],
)
def test_readings(slot, value, spoken):
    assert spoken in readings(slot, value, 1000)


def test_only_the_transcript_source_uses_transcript_patterns(tmp_path):
    (tmp_path / "en").mkdir()
    (tmp_path / "en" / "transcript.txt").write_text("".join(f"Xyzzy, take {n}.\n" for n in range(100)))
    assert any("xyzzy" in example.text for example in take(50, patterns=[tmp_path]))
    others = take(300, ["prose", "passage", "record"], patterns=[tmp_path])
    assert not any("xyzzy" in example.text.lower() for example in others)


def test_a_normaliser_speaks_the_values(monkeypatch, tmp_path):
    def normalize(sentences):
        return [[*tokens[:-1], "said sil " + re.sub(r"[^a-z]", "x", tokens[-1].lower())] for tokens in sentences]

    monkeypatch.setattr(mix, "load_normalizer", {tmp_path: normalize}.get)
    spoken = values(take(60, normalizer=tmp_path), "EMAIL", "DATEOFBIRTH")
    assert spoken
    assert all(re.fullmatch(r"said [a-z]+", value) for value in spoken)


def test_rules_speak_what_a_normaliser_passes_through():
    voice = TrainedVoice(Dice("copy"), lambda sentences: [list(tokens) for tokens in sentences])
    assert "94117" in heard_digits(voice.say("ZIP", "94117"))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"sources": ["speech"]}, "unknown source 'speech'; choose from .*transcript"),
        ({"sources": ["transcript"], "languages": ["de"]}, "none of the chosen languages"),
        ({"sources": ["library_code"]}, "this Python has none"),
    ],
)
def test_a_source_that_cannot_write_is_refused(arguments, message, monkeypatch):
    monkeypatch.setattr(stdlib, "source_files", tuple)
    with pytest.raises(PiicrfError, match=message):
        generate(**arguments)


def test_command_writes_the_chosen_sources(capsys):
    assert main(["generate", "--count", "20", "--source", "transcript", "--source", "record"]) == 0
    written = [json.loads(line) for line in capsys.readouterr().out.split("\n")[:-1]]
    assert written == [example.to_json() for example in take(20, ["record", "transcript"])]
