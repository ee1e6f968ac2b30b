import random
import string

from piicrf.labelling.choosing import choose
from piicrf.labelling.verdicts import Verdict
from piicrf.spans import Span


def filler(seed, count=12):
    dice = random.Random(seed)
    return " ".join("".join(dice.choices(string.ascii_lowercase, k=6)) for _ in range(count))


def chosen(rows, count):
    """A row is a doubtful value, its doubt, and the rest of its text."""
    texts = [f"{value} {rest}" for value, _, rest in rows]
    return choose(texts, [[Verdict(Span(0, len(value), "CITY"), doubt)] for value, doubt, _ in rows], count)


def test_doubt_comes_first_and_length_costs():
    rows = [("Ulm", 0.1, filler(0)), ("Linz", 0.9, filler(1, 2000)), ("Graz", 0.9, filler(2)), ("Wels", 0.5, filler(3))]
    assert chosen(rows, 4) == [2, 3, 0, 1]


def test_a_frequent_doubt_comes_first_but_only_once():
    rows = [("Ulm", 0.6, filler(seed)) for seed in range(5)] + [("Graz", 0.7, filler(9))]
    first, second = chosen(rows, 2)
    assert first < 5 and second == 5


def test_near_duplicates_are_left_out():
    body = filler(0, 40)
    rows = [("Ulm", 0.9, f"{body} 17"), ("Graz", 0.8, f"Re: {body.upper()} 2041 thanks"), ("Linz", 0.1, filler(1))]
    assert chosen(rows, 3) == [0, 2]


def test_texts_without_doubt_fill_the_count():
    assert len(set(choose([filler(seed) for seed in range(50)], [[]] * 50, 20))) == 20
