"""Detection around the model. Where a test needs known answers, emissions are looked up by token."""

import random
import unicodedata
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
from marked import redact

from piicrf import Detector, Entity, PiicrfError, restore
from piicrf.crf.decoding import Transitions
from piicrf.crf.incremental import IncrementalDecoder
from piicrf.policy.selection import Selection, select
from piicrf.tagger import open_tagger
from piicrf.tags import tag_names
from piicrf.text.tokens import MAX_TEXT_LENGTH, tokenize
from piicrf.text.windows import Windowing

MAIL = "My email is greta.lindqvist@example.com"


@pytest.fixture(scope="module")
def tagger(bundle):
    return open_tagger(bundle)


@pytest.fixture(scope="module")
def detector(bundle):
    return Detector(bundle)


@pytest.fixture(scope="module")
def numbers(tagger):
    """Finds runs of digits and hyphens."""
    emissions = np.tile(np.float32([5, 0, 0]), (tagger.tokenizer.get_vocab_size(), 1))
    for piece, index in tagger.tokenizer.get_vocab().items():
        if piece == "-" or piece.lstrip("#").isdigit():
            emissions[index] = 0, 8, 9
    crf = Transitions.constrained(tag_names(["NUMBER"]), np.zeros((3, 3)), np.zeros(3), np.zeros(3))
    return replace(tagger, model=emissions.__getitem__, transitions=crf, windowing=Windowing(16, 4))


def found(tagger, text):
    return [entity.text for entity in tagger.decode(tagger.score(text))]


def test_the_format_1_bundle_finds_an_address(detector):
    assert [(entity.label, entity.text) for entity in detector.detect(MAIL)] == [("EMAIL", MAIL[12:39])]
    assert detector.redact(MAIL).text == "My email is [EMAIL_1]"


def test_windows_keep_each_token_once():
    for size, overlap in ((4, 0), (4, 1), (9, 3), (256, 64)):
        for count in range(3 * size):
            windows = Windowing(size, overlap).windows(count)
            assert [at for w in windows for at in range(w.keep_start, w.keep_end)] == list(range(count))
            assert all(w.start <= w.keep_start < w.keep_end <= w.end <= w.start + size - 2 for w in windows)


def test_a_value_is_whole_at_any_offset_across_a_seam(numbers):
    for offset in range(45):
        assert found(numbers, "a " * offset + "020-7946-0871-55-3" + " b" * 20) == ["020-7946-0871-55-3"]


@pytest.mark.parametrize(
    "value", ["31\u20114\u201366", "\uff13\uff11\uff0d\uff14-66", "3\u200b1-4-6\u20606", "\u0663\u0661-4\u221266"]
)
def test_look_alike_characters_do_not_hide_a_value(numbers, value):
    assert tokenize(numbers.tokenizer, value).ids == tokenize(numbers.tokenizer, "31-4-66").ids
    assert found(numbers, f"\U0001f4de{value}\U0001f642") == [value]


def test_a_word_of_150_characters_is_read_and_masked_whole(numbers):
    key = "8" * 100 + "x" + "7" * 49
    assert numbers.tokenizer.token_to_id("[UNK]") not in tokenize(numbers.tokenizer, key).ids
    assert found(numbers, f"key {key} end") == [key]


def test_a_text_of_several_pieces_loses_nothing(numbers):
    text, selection = "7-1\\n2 a b c d e f g h " * 1700, Selection(repeats=False)
    scored, entities = numbers.score(text), numbers.detect(text, selection)
    assert len(scored.tokens.ids) > IncrementalDecoder.length and entities == numbers.entities(scored, selection)
    assert [entity.text for entity in entities] == ["7-1", "2"] * 1700


def test_a_literal_special_token_is_text(tagger):
    assert tagger.special_tokens.sep not in tokenize(tagger.tokenizer, "a [SEP] b").ids


def test_no_span_cuts_a_word_or_ends_on_whitespace(tagger):
    noise = np.random.default_rng(0)
    wild = replace(tagger, model=lambda ids: noise.normal(0, 9, (len(ids), 53)).astype(np.float32))
    text = "Zoe\u0308  Abernathy-Quill\r\nwrote\x00 to \u738b\u79c0 at 4471x9\t\U0001f600 on Wednesday \ud800 " * 30
    entities = wild.decode(wild.score(text))
    assert len(entities) > 100
    for entity in entities:
        assert entity.text == text[entity.start : entity.end] == entity.text.strip()
        assert 0 <= entity.confidence <= 1 and unicodedata.category(text[entity.end]) != "Mn"
        for edge in (text[at - 1 : at + 1] for at in (entity.start, entity.end)):
            assert not (edge.isascii() and edge.isalnum())


def test_options_choose_whole_spans(detector):
    text = MAIL.replace(".com", ".invented")  # an address that no rule knows
    [entity] = detector.detect(text)
    assert detector.detect(text, threshold=entity.confidence, types=["EMAIL"]) == [entity]
    assert detector.detect(text, threshold=entity.confidence + 1e-9) == []
    assert detector.detect(text, types=["SSN"]) == detector.detect(text, allow=[entity.text]) == []


@pytest.mark.parametrize(
    "options", [{"types": ["MAIL"]}, {"types": []}, {"allow": "a"}, {"threshold": 2}, {"operating_point": "lax"}]
)
def test_an_option_that_would_mask_less_by_mistake_is_refused(detector, options):
    with pytest.raises(PiicrfError):
        detector.detect(MAIL, **options)


def test_too_long_a_text_is_refused(detector):
    with pytest.raises(PiicrfError, match="limit"):
        detector.detect("a" * (MAX_TEXT_LENGTH + 1))


def test_a_model_that_gives_nan_is_an_error(tagger):
    broken = replace(tagger, model=lambda ids: np.full((len(ids), 53), np.nan, np.float32))
    with pytest.raises(PiicrfError, match="finite"):
        found(broken, MAIL)


def test_threads_get_the_answers_given_alone(detector):
    texts = [MAIL * count for count in range(24)]
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(detector.detect, texts)) == [detector.detect(text) for text in texts]


def test_a_value_is_masked_at_its_other_whole_word_occurrences():
    text = "Ida, 41. Idaho has 41 fans of Ida_x and (Ida)"
    entities = [Entity(0, 3, "NAME", "Ida", 0.9), Entity(5, 7, "AGE", "41", 0.9)]
    assert [entity.start for entity in select(text, entities, Selection(), 0)] == [0, 5, 41]
    assert select(text, entities, Selection(repeats=False), 0) == entities


def test_restoring_gives_the_original_whatever_it_held():
    dice = random.Random(0)
    for _ in range(500):
        text, entities = "", []
        for piece in dice.choices(["Ida", "Bo", "[NAME_1]", "[NAME_2]", "[", "]", "NAME_3", " "], k=12):
            if dice.random() < 0.4:
                entities.append(Entity(len(text), len(text) + len(piece), "NAME", piece, 1.0))
            text += piece
        redaction = redact(text, entities)
        assert restore(redaction.text, redaction.mapping) == text
        assert sorted(redaction.mapping.values()) == sorted({entity.text for entity in entities})
