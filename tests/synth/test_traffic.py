"""Listings, long tables, conversations and wrapped lines."""

import itertools
import json

from piicrf.synth import generate
from piicrf.synth.dice import Dice
from piicrf.synth.listings import listing_table
from piicrf.synth.scene import Scene, Stage
from piicrf.synth.segments import Segment, assemble
from piicrf.synth.variation import wrap_lines


def take(count, source):
    return list(itertools.islice(generate(sources=[source]), count))


def test_every_pattern_of_every_listing_can_be_filled():
    stage = Stage(Dice("listings"), {("any", slot): ["x"] for slot in ("product", "department", "acronym")}, "train")
    for pattern in (pattern for steps in listing_table() for step in steps for pattern in step.patterns):
        for _ in range(5):
            assert assemble(Scene(stage).fill(pattern))


def test_each_source_writes_texts_with_and_without_personal_data_and_no_span_crosses_a_line():
    for source in ("listing", "table", "conversation", "mixed"):
        examples = take(60, source)
        assert {bool(example.spans) for example in examples} == {True, False}
        assert not any("\n" in e.text[span.start : span.end] for e in examples for span in e.spans)


def test_conversations_are_valid_json():
    texts = [example.text for example in take(60, "conversation") if example.text[0] in "[{"]
    assert len(texts) > 30
    for body in map(json.loads, texts):
        assert "user" in [message["role"] for message in (body["messages"] if isinstance(body, dict) else body)]


def test_wrapping_keeps_the_words_and_the_values():
    segments = [Segment("we drove all the way to "), Segment("San Luis Obispo", "CITY"), Segment(" and ")] * 12
    dice = Dice("wrap")
    for _ in range(20):
        example = assemble(wrap_lines(dice, segments))
        assert [example.text[span.start : span.end] for span in example.spans] == ["San Luis Obispo"] * 12
        assert [word for word in example.text.split() if word.isalpha()] == assemble(segments).text.split()
        assert max(map(len, example.text.split("\n"))) < 100
