import json
import pickle

import pytest

from piicrf import Cache, Conversation, Detector, PiicrfError, Policy, restore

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
        ("system", "Quixby", "[NAME_1]"),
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


def test_all_that_lies_between_two_answers_is_one_turn(detector, options):
    roles, texts = ["system", "user", "assistant", "user"], ["Help Quixby and Zorn.", "Dr Quixby", "Yes?", "Dr Zorn"]
    messages = [{"role": role, "content": text} for role, text in zip(roles, texts, strict=True)]
    masked = [message["content"] for message in Conversation(detector, **options).redact_messages(messages)]
    assert masked == ["Help [NAME_1] and Zorn.", "Dr [NAME_1]", "Yes?", "Dr [NAME_2]"]


def test_options_are_given_once_and_a_call_may_override_them(bundle, options):
    detector = Detector(bundle, allow=["Zorn"], **options)
    assert detector.redact("Dr Zorn, Dr Quixby").text == "Dr Zorn, Dr [NAME_1]"
    assert Conversation(detector).redact("Dr Zorn, Dr Quixby") == "Dr Zorn, Dr [NAME_1]"
    assert detector.redact("Dr Zorn, Dr Quixby", allow=["Quixby"]).text == "Dr [NAME_1], Dr Quixby"
    with pytest.raises(PiicrfError, match="types must"):
        Detector(bundle, types=["MAIL"])
    with pytest.raises(TypeError, match="unknown option polciy"):
        detector.detect("", polciy="personal")


def test_a_detector_is_pickled_as_its_bundle_and_options(bundle, options, tmp_path, monkeypatch):
    monkeypatch.chdir(bundle.parent)
    detector = Detector(bundle.name, threads=1, **options)
    pickled = pickle.dumps(detector)
    detector.redact("Dr Quixby")
    assert len(pickled) < 5000 and pickle.dumps(detector) == pickled
    monkeypatch.chdir(tmp_path)
    (tmp_path / "policy.toml").unlink()
    assert pickle.loads(pickled).redact("Dr Quixby, a@example.org").text == "Dr [NAME_1], a@example.org"
    with pytest.raises(PiicrfError, match="threads"):
        Detector(bundle, threads=0)


@pytest.fixture
def searched(detector, monkeypatch):
    """The texts that reach the model."""
    texts, detect = [], detector.entities
    monkeypatch.setattr(detector, "entities", lambda text, selection: texts.append(text) or detect(text, selection))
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
