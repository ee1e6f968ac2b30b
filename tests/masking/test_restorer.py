import json
import random
from pathlib import Path

import pytest
from conversation_golden import MAPPING, random_pieces

from piicrf import Restorer, restore


@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        (r"[A_1] \[A_1\] [A\_1] \[A\_1\] C:\[A_1]", r"Zoë Zoë Zoë Zoë C:\Zoë"),
        ('os.environ["A_1"]; A_1 := [a_1]', 'os.environ["A_1"]; A_1 := [a_1]'),
        ("B_0123abcd.txt [b_0123ABCD] ?q=%5bB_0123abcd%5D", "a b+é@x.txt a b+é@x ?q=a%20b%2B%C3%A9%40x"),
        (r'"[N_1]" \"[N_1]\" \\\"[N_1]\\\" ([N_1])', "7 7 7 (7)"),
        (r"Eva Lind, Eva Lindé, Evan eva \nEva_1", r"Bo Ek, Ida Lindé, Evan eva \nIda_1"),
    ],
)
def test_altered_placeholders_are_restored_where_that_is_safe(answer, expected):
    assert restore(answer, MAPPING) == expected


def test_any_way_of_cutting_a_stream_gives_the_same_result():
    rng, restorer = random.Random(2), Restorer(MAPPING)
    for _ in range(1000):
        pieces, stream = random_pieces(rng), restorer.stream()
        whole = restorer.restore("".join(pieces))
        assert "".join(map(stream.next, pieces)) + stream.flush() == whole
        if "Eva" not in "".join(pieces):  # an escape beside a stand-in hides whether it is a whole word
            stream = restorer.stream(json=True)
            assert json.loads("".join(map(stream.next, json.dumps(["".join(pieces)]))) + stream.flush()) == [whole]


def test_the_mappings_of_version_0_1_still_restore():
    lines = (Path(__file__).parents[2] / "go/testdata/mappings-0.1.jsonl").read_text("utf-8").splitlines()
    assert len(lines) == 5
    for stored in map(json.loads, lines):
        assert restore(stored["masked"], stored["mapping"]) == stored["original"]
