"""Everything before the network: numbers, slots, generated pairs, sampling and plain text."""

import random
from collections import Counter
from itertools import islice

import pytest

from piicrf.normalizer import alphabet
from piicrf.normalizer.alphabet import Alphabet, assign_slots, from_classes, limit_passed, to_classes
from piicrf.normalizer.generated import generate_sentences
from piicrf.normalizer.numbers import cardinal, digits, ordinal, year
from piicrf.normalizer.pairs import Sentence
from piicrf.normalizer.plain_text import respoken, tokens_of
from piicrf.normalizer.sampling import Pool
from piicrf.normalizer.settings import Settings


@pytest.mark.parametrize(
    ("speak", "value", "words"),
    [
        (cardinal, 0, "zero"),
        (cardinal, 40, "forty"),
        (cardinal, -1_000_215, "minus one million two hundred fifteen"),
        (ordinal, 12, "twelfth"),
        (ordinal, 20, "twentieth"),
        (ordinal, 103, "one hundred third"),
        (year, 1900, "nineteen hundred"),
        (year, 1905, "nineteen o five"),
        (year, 2005, "two thousand five"),
        (year, 2015, "twenty fifteen"),
        (digits, "40-7", "four o seven"),
    ],
)
def test_numbers(speak, value, words):
    assert speak(value) == words


def test_characters_seen_fewer_than_ten_times_share_rare():
    ids = Alphabet.of(["a" * 10, "é" * 9, "ß"]).ids("aéß語")
    assert ids[0] != alphabet.RARE
    assert ids[1:] == [alphabet.RARE] * 3


def test_each_distinct_character_gets_a_slot_and_training_uses_them_all():
    dice, used = random.Random(0), set()
    for _ in range(60):
        slots = assign_slots('é-é "a1', 10, dice)
        assert list(slots) == ["é", "-"] and slots["é"] != slots["-"]
        assert from_classes(to_classes('-x "é', slots), slots) == '-x "é'
        used.add(slots["é"])
    assert used == set(range(10))


def test_limits_are_inclusive():
    settings = Settings(max_input=4, max_output=5, slots=2)
    assert limit_passed(settings, "é.é.", "é a b") is None
    assert limit_passed(settings, "abcde") == alphabet.LONG_INPUT
    assert limit_passed(settings, "é.,") == alphabet.OUT_OF_SLOTS
    assert limit_passed(settings, "11", "eleven") == alphabet.LONG_OUTPUT
    assert limit_passed(settings, "As", "a's") == alphabet.UNWRITABLE


def test_generated_pairs_are_learnable_and_tokenised_as_plain_text_is():
    pairs = [pair for sentence in islice(generate_sentences(0), 1000) for pair in sentence.pairs(0)]
    assert not any(limit_passed(Settings(), pair.token, pair.spoken) for pair in pairs)
    assert all(tokens_of(pair.token) == [pair.token] for pair in pairs)
    assert not any(character.isdecimal() for pair in pairs for character in pair.spoken)
    assert {"CARDINAL", "DATE", "MONEY", "TELEPHONE", "LETTERS", "VERBATIM"} <= {pair.kind for pair in pairs}


def test_the_pool_is_bounded_and_samples_the_whole_stream():
    stream = (Sentence([str(n), f"w{n}"], ["n", f"w{n}"], ["A", "B"], []) for n in range(5000))
    pool = Pool(stream, Settings(pool=100), random.Random(0))
    assert (pool.tokens_read, len(pool.pairs)) == (10_000, 200)
    numbers = [int(pair.token) for pair in pool.pairs if pair.changed]
    assert 35 < sum(n >= 2500 for n in numbers) < 65
    assert not {pair.token for pair in pool.held_out} & {pair.token for pair in pool.pairs}


def test_draws_keep_the_odds_of_a_change_when_the_stream_is_thinned():
    stream = (Sentence(["I"], ["one" if n % 10 == 0 else "I"], ["A"], []) for n in range(4000))
    drawn = Counter(pair.spoken for pair in Pool(stream, Settings(pool=200), random.Random(0)).draw(4000))
    assert drawn["one"] / 4000 == pytest.approx(0.1, abs=0.03)


def test_spoken_forms_go_back_between_the_same_spaces():
    line = " Don't pay  $1,200.50 (3-4)&co. "
    tokens = tokens_of(line)
    assert tokens == ["Don't", "pay", "$1,200.50", "(", "3", "-", "4", ")", "&", "co", "."]
    assert respoken(line, tokens) == line
    forms = {"3": "three", "-": "to", "4": "four", "&": "and"}
    assert respoken(line, [forms.get(t, t) for t in tokens]) == " Don't pay  $1,200.50 (three to four)and co. "
