import json
import pickle
import random

import pytest
from conversation_golden import MAPPING, random_pieces, random_text

from piicrf import Cache, Conversation, Detector, PiicrfError, Policy, Restorer, restore
from piicrf.masking.conversation import Turns
from piicrf.policy.selection import Selection

POLICY = """
[[rule]]
label = "NAME"
pattern = 'Dr (?P<value>\\pL+)'
[allow]
values = ["Quixby Bikes"]
"""


@pytest.fixture(scope="module")
def detector(bundle):
    return Detector(bundle)


@pytest.fixture
def options(tmp_path):
    """Only a name after "Dr" is found, so any other must have been carried."""
    (tmp_path / "policy.toml").write_text(POLICY)
    return {"policy": Policy.load(tmp_path / "policy.toml"), "types": ["NAME"]}


def test_messages_share_one_numbering_and_values_are_carried_forward(detector, options):
    turns = [
        ("system", "Quixby", "Quixby"),
        ("user", "Dr Quixby, Dr Zoë", "Dr [NAME_1], Dr [NAME_2]"),
        ("assistant", "_Quixby_ and Zoës", "_[NAME_1]_ and [NAME_2]s"),
        ("user", "Zoës Quixby Bikes, [NAME_1] [NAME_3] Dr Al", "Zoës Quixby Bikes, [LITERAL_1] [NAME_3] Dr [NAME_4]"),
        ("tool", json.dumps({"a": "x\nQuixby Zoë"}), json.dumps({"a": "x\n[NAME_1] [NAME_5]"})),
    ]
    conversation = Conversation(detector, **options)
    masked = conversation.redact_messages({"role": role, "content": text} for role, text, _ in turns)
    assert masked == [{"role": role, "content": text} for role, _, text in turns]
    assert [restore(message["content"], conversation.mapping) for message in masked] == [text for _, text, _ in turns]


@pytest.mark.parametrize(
    "message",
    [
        "x",
        {"role": "user", "content": [{}]},
        {"role": "user", "content": "", "name": "x"},
        {"role": "Zoë", "content": ""},
    ],
)
def test_a_message_with_more_than_text_is_refused(detector, message):
    with pytest.raises(PiicrfError, match=r"messages\[0\] must have"):
        Conversation(detector).redact_messages([message])


def test_keyed_placeholders_survive_trimming(detector, options):
    def last(key, *texts):
        return [*map(Conversation(detector, key=key, **options).redact, texts)][-1]

    assert last(b"k" * 16, "Dr Al", "Dr Bo") == last(b"k" * 16, "Dr Bo") != last(b"j" * 16, "Dr Bo")
    with pytest.raises(PiicrfError, match="at least 16"):
        Conversation(detector, key=b"")


def test_every_turn_is_restored_exactly_whatever_comes_later():
    rng = random.Random(1)
    for _ in range(300):
        turns, texts = Turns(None, Selection()), [random_text(rng) for _ in range(5)]
        masked = [turns.replace([text], [found], answer=rng.random() < 0.5)[0] for text, found in texts]
        restorer = Restorer(turns.redactor.mapping)
        assert [restorer.restore(text) for text in masked] == [text for text, _ in texts]


def test_any_way_of_cutting_a_stream_gives_the_same_result():
    rng, restorer = random.Random(2), Restorer(MAPPING)
    for _ in range(1000):
        pieces, stream = random_pieces(rng), restorer.stream()
        whole = restorer.restore("".join(pieces))
        assert "".join(map(stream.next, pieces)) + stream.flush() == whole
        stream = restorer.stream(json=True)
        assert json.loads("".join(map(stream.next, json.dumps(["".join(pieces)]))) + stream.flush()) == [whole]


@pytest.fixture
def searched(detector, monkeypatch):
    """The texts that reach the model."""
    texts, detect = [], detector.detect
    monkeypatch.setattr(detector, "detect", lambda text, **options: texts.append(text) or detect(text, **options))
    return texts


def test_the_cache_serves_only_the_same_options_and_caller_and_holds_no_text(detector, options, searched):
    cache, again = Cache(), Policy.load(options["policy"].name)
    for change in (
        {},
        {"caller": "b"},
        {"allow": ["Quixby"]},
        {"threshold": 0.9},
        {"policy": again},
        {"policy": "personal", "types": None},
    ):
        expected = Conversation(detector, **options | change).redact("Dr Quixby")
        searched.clear()
        assert [Conversation(detector, cache=cache, **options | change).redact("Dr Quixby") for _ in "12"] == [
            expected
        ] * 2
        assert len(searched) == 1
    kept = pickle.dumps(list(cache._entries.values()))
    assert b"NAME" in kept and b"Quixby" not in kept


def test_the_cache_forgets_what_was_used_longest_ago(detector, options, searched):
    Conversation(detector, cache=Cache(1500), **options).redact_turn([*"abacab"])
    assert searched == [*"abcb"]
