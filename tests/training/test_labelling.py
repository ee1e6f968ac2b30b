from itertools import islice

import numpy as np
import pytest

from piicrf.spans import ANY_LABEL, Example, Span
from piicrf.synth import generate
from piicrf.tags import DEFAULT_TYPES, is_legal, tag_names, token_spans
from piicrf.text.tokens import tokenize
from piicrf.training import checkpoint
from piicrf.training.batches import collate, plan_batches
from piicrf.training.labelling import TokenLabeller


@pytest.fixture(scope="module")
def vocabulary(checkpoint_folder):
    return checkpoint.load(checkpoint_folder)[1]


def permitted_tags(vocabulary, example):
    labeller = TokenLabeller(vocabulary, "AB")
    rows, tags = list(labeller.rows(example)), tag_names(labeller.types)
    permitted = collate([rows], 0, len(tags))["permitted"][0]
    return [{tags[tag] for tag in token.nonzero().flatten()} for token in permitted[1:-1]]


def test_tags_lead_back_to_the_spans(vocabulary):
    labeller, tags, checked = TokenLabeller(vocabulary, DEFAULT_TYPES), tag_names(DEFAULT_TYPES), 0
    for example in islice(generate(seed=5), 300):
        rows = list(labeller.rows(example))
        if len(rows) == 1 and example.text.isascii():
            offsets, path = tokenize(vocabulary.tokenizer, example.text).offsets, rows[0]["labels"]
            spans = [Span(offsets[a][0], offsets[b - 1][1], label) for a, b, label in token_spans(path[1:-1], tags)]
            assert (spans, path[0], path[-1]) == ([span for span in example.spans if span.label != ANY_LABEL], 0, 0)
            checked += len(spans)
    assert checked > 200


@pytest.mark.parametrize("size", [512, 64])
def test_a_long_text_is_windowed_and_each_window_is_legal(vocabulary, size):
    text = "x " * 1500 + "z"
    rows = list(TokenLabeller(vocabulary, "A", size).rows(Example(text, (Span(200, len(text), "A"),))))
    assert max(len(row["input_ids"]) for row in rows) == size
    assert all(is_legal(row["labels"], tag_names("A")) for row in rows)
    assert vocabulary.tokenizer.token_to_id("z") in rows[-1]["input_ids"]
    assert {row["input_ids"][0] == vocabulary.special_tokens.cls for row in rows} == {True, False}


def test_partial_labels_permit_what_they_say(vocabulary):
    spans = Span(0, 3, "A|B"), Span(4, 5, "A|O"), Span(6, 7, "*"), Span(8, 9, "A")
    assert permitted_tags(vocabulary, Example("a b c d e f", spans, unmarked=("B",))) == [
        {"B-A", "B-B"}, {"B-A", "B-B", "I-A", "I-B"}, {"O", "B-A"}, set(tag_names("AB")), {"B-A"}, {"O", "B-B", "I-B"},
    ]  # fmt: skip


def test_punctuation_may_part_the_spans_of_a_partial_label(vocabulary):
    permitted = permitted_tags(vocabulary, Example("a , b", (Span(0, 5, "A|B"),)))
    assert ["O" in tags for tags in permitted] == [False, True, False]


def test_clusters_are_numbered_by_first_mention(vocabulary):
    example = Example("a b c d e", clusters=(((2, 3), (6, 7)), ((0, 1), (8, 9))))
    assert next(TokenLabeller(vocabulary, "A").rows(example))["coref_labels"] == [0, 1, 2, 0, 2, 1, 0]


def test_batches_hold_each_row_once_with_little_padding():
    random = np.random.default_rng(0)
    lengths = random.integers(3, 90, 3000)
    rows, bounds = plan_batches(lengths, random.permutation(3000), 256)
    padded = [len(batch) * batch.max() for batch in np.split(lengths[rows], bounds[1:-1])]
    assert sorted(rows) == list(range(3000))
    assert max(padded) <= 256 and sum(padded) < 1.05 * lengths.sum()
