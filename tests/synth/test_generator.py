import itertools
import json
import os
import re
import subprocess
import sys
import tomllib
from collections import Counter

import pytest

from piicrf.errors import PiicrfError
from piicrf.synth import generate, stdlib
from piicrf.synth.data_files import DATA
from piicrf.synth.dice import Dice
from piicrf.synth.library import load_library
from piicrf.synth.mix import LANGUAGE_WEIGHTS
from piicrf.synth.scene import CODED_SLOTS
from piicrf.synth.split import split_of
from piicrf.synth.values import numbers
from piicrf.synth.values.persona import Persona
from piicrf.tags import DEFAULT_TYPES


def take(count, **arguments):
    return list(itertools.islice(generate(**arguments), count))


def values(examples):
    return [e.text[s.start : s.end] for e in examples for s in e.spans if s.types]


@pytest.fixture(scope="module")
def train():
    return take(4000, seed=1)


@pytest.fixture(scope="module")
def validation():
    return take(1000, seed=2, split="validation")


def test_spans_are_sorted_trimmed_and_cover_whole_words(train, validation):
    for example in train + validation:
        text, previous_end = example.text, 0
        words = [word.span() for word in re.finditer(r"[^\W_\u3000-\ud7ff]+", text)]
        for span in example.spans:
            assert previous_end <= span.start < span.end <= len(text)
            assert text[span.start : span.end] == text[span.start : span.end].strip()
            assert not any(start < edge < end for start, end in words for edge in (span.start, span.end))
            previous_end = span.end


def test_both_splits_have_every_type_and_harmless_texts(train, validation):
    for examples in (train, validation):
        assert {name for example in examples for span in example.spans for name in span.types} == set(DEFAULT_TYPES)
        assert 0.25 < sum(not example.spans for example in examples) / len(examples) < 0.65


def test_some_texts_fill_the_encoder(train):
    assert max(len(re.findall(r"\w+|\S", example.text)) for example in train) > 400


def test_no_email_address_is_taught_as_harmless(train):
    for example in train:
        for address in re.finditer(r"\w@[\w-]+\.(?:com|org|net)\b", example.text):
            assert any(span.start < address.end() <= span.end for span in example.spans), example.text


def test_splits_share_no_value(train, validation):
    assert not {value.casefold() for value in values(train)} & {value.casefold() for value in values(validation)}


def test_splits_share_no_pattern_and_both_have_every_kind():
    train, validation = (load_library([], split, CODED_SLOTS).patterns for split in ("train", "validation"))
    files = {(path.parent.name, path.stem) for path in DATA.glob("??/*.txt")}
    sets = []
    for library in (train, validation):
        assert {(language, kind) for language in library for kind in library[language]} == files
        sets.append({pattern for kinds in library.values() for kind in kinds.values() for pattern in kind})
    assert not sets[0] & sets[1]
    assert 0.05 < len(sets[1]) / len(sets[0] | sets[1]) < 0.12


def test_the_data_has_a_folder_for_each_language_and_no_numbered_file():
    assert {path.name for path in DATA.iterdir()} == {"any", "en", *LANGUAGE_WEIGHTS}
    assert not [path for path in DATA.rglob("*.*") if path.stem[-1].isdigit()]
    lists = Counter(name for path in DATA.glob("any/lists/*") for name in tomllib.loads(path.read_text()))
    assert max(lists.values()) == 1  # or one would hide the other


def test_common_places_are_trained_on():

    assert {split_of(place) for place in ("USA", "UK", "Germany", "California", "New York", "London")} == {"train"}


def test_clusters_hold_two_or_more_disjoint_mentions(train):
    clusters = [cluster for example in train for cluster in example.clusters]
    assert len(clusters) > 50
    for cluster in clusters:
        assert len(cluster) > 1
        assert all(first[1] <= second[0] for first, second in itertools.pairwise(cluster))


def test_most_checksums_hold_and_some_fail():

    def luhn(number):
        digits = [int(digit) for digit in re.sub(r"\D", "", number)][::-1]
        return (sum(digits[::2]) + sum((0, 2, 4, 6, 8, 1, 3, 5, 7, 9)[digit] for digit in digits[1::2])) % 10 == 0

    def mod_97(iban):
        iban = iban.replace(" ", "")
        return int(re.sub("[A-Z]", lambda letter: str(ord(letter[0]) - 55), iban[4:] + iban[:4])) % 97 == 1

    persona = Persona(Dice("checksums"), "en", "en_US", female=True, identity=1)
    for make, holds in ((numbers.card_number, luhn), (numbers.iban, mod_97)):
        assert 450 < Counter(holds(make(persona)) for _ in range(500))[True] < 500


@pytest.mark.slow
def test_stream_depends_on_the_seed_and_not_on_hash_order(train):
    program = (
        "import itertools, json; from piicrf.synth import generate;"
        "print(json.dumps([e.to_json() for e in itertools.islice(generate(seed=1), 600)]))"
    )
    environment = os.environ | {"PYTHONHASHSEED": "4711"}
    output = subprocess.run([sys.executable, "-c", program], env=environment, capture_output=True, check=True).stdout
    assert json.loads(output) == [example.to_json() for example in train[:600]]
    assert take(20, seed=2) != train[:20]


def test_languages_restrict_the_mix():
    words = Counter(word for example in take(200, languages=["de"]) for word in example.text.lower().split())
    assert words["und"] > 10 * words["and"]


@pytest.mark.slow
@pytest.mark.skipif(not stdlib.source_files(), reason="this Python has no sources")
def test_more_library_prose_leaves_fewer_texts_with_spans():
    none, usual, more = (sum(bool(e.spans) for e in take(3000, library_prose=factor)) for factor in (0, 1, 20))
    assert none > usual > 1.5 * more


@pytest.mark.parametrize("arguments", [{"split": "test"}, {"languages": ["xx"]}])
def test_bad_arguments_raise_before_the_first_example(arguments):
    with pytest.raises(PiicrfError, match="choose"):
        generate(**arguments)


def test_works_without_library_sources(monkeypatch):
    monkeypatch.setattr(stdlib, "source_files", tuple)
    assert len(take(100)) == len(take(100, library_prose=5)) == 100


@pytest.mark.parametrize(
    "text",
    ["Written by someone.", "mail a@b.example", "See https://example.org", "Copyright 2001", "as Steven suggested"],
)
def test_library_text_that_may_be_personal_is_left_out(text):
    assert not stdlib.is_harmless(text)
    assert stdlib.is_harmless("Return the number of items in the queue.")
