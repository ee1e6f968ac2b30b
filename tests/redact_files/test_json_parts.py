"""JSON keeps its spelling, and stays valid."""

import json
import random
import re
import tracemalloc

import pytest

from piicrf import Detector, Entity, restore
from piicrf.errors import PiicrfError
from piicrf.redact_files import documents, json_parts


def test_only_the_masked_characters_change(redact, listed):
    content = (
        '\ufeff{ "z":1.50,"a" : [1E3, NaN, "\\u00e9\\/\\ud83d\\ude00\\nZo\\u00eb\\t"],\r\n\t"z": 5550123456 }\r\n\r\n'
    )
    expected = content.replace("Zo\\u00eb", "[X_1]").replace("5550123456", '"[X_2]"')
    assert redact(content, "json", *listed) == expected


def test_json_in_strings_stays_valid_and_shares_the_numbering(redact, listed):
    def row(first, second, number):
        return {"a": first, "b": json.dumps({"c": json.dumps([second, first, number]), "d": '{"cut": ' + second})}

    result = redact(json.dumps(row("Hedda", "Zoë", 5550123456)), "jsonl", *listed)
    assert json.loads(result) == row("[X_1]", "[X_2]", "[X_3]")


def test_a_key_that_is_data_is_masked(redact, listed):
    assert redact('{"Bo Kim": {"Last Name": 1}}', "json", *listed) == '{"[X_1]": {"Last Name": 1}}'


def test_rules_reach_keys_structure_and_decimals(redact, listed):
    content = '{"Hedda": 1, "model": "Hedda-2", "type": "x", "total": 0.5550123456, "id": "call_1.5550123456"}'
    expected = '{"[X_1]": 1, "model": "[X_1]-2", "type": "x", "total": "[X_2]", "id": "call_1.[X_3]"}'
    assert redact(content, "json", *listed) == expected


def test_a_value_is_carried_to_keys_but_not_to_a_format_s_own(redact):
    content = '{"seats": {"qorvath": 1}, "first_name": "Qorvath", "last_name": "Price", "price": 2}'
    expected = '{"seats": {"[FIRSTNAME_1]": 1}, "first_name": "[FIRSTNAME_1b]", "last_name": "[SURNAME_1]", "price": 2}'
    assert redact(content, "json", "--threshold", "1") == expected


def test_a_value_is_carried_across_the_parts_of_a_record(redact, monkeypatch):
    monkeypatch.setattr(json_parts, "MAX_PART_CHARACTERS", 400)

    def record(name):
        return json.dumps({"a": f"re {name}", "b": [1] * 20, "c": {"surname": name}, "d": [2] * 20, "e": [name]})

    assert redact(record("Qorvath"), "json", "--threshold", "1") == record("[SURNAME_1]")


def test_a_conversation_is_one_record_and_other_items_are_one_each(redact, listed):
    def texts(*fields):
        rows = [{**extra, "content": name} for extra, name in zip(fields, ("Hedda", "Zoë", "Hedda"), strict=True)]
        return [row["content"] for row in json.loads(redact(json.dumps(rows), "json", *listed))]

    assert texts({}, {}, {}) == ["[X_1]"] * 3
    assert texts({"role": "user"}, {"role": "assistant"}, {"role": "user"}) == ["[X_1]", "[X_2]", "[X_1]"]


def test_a_chat_s_structure_stays_even_if_the_model_masks_all_that_it_reads(redact, monkeypatch):
    def chat(person, question, argument, answer):
        call = {"name": "look_up", "arguments": json.dumps({"who": argument})}
        return {
            "model": "gpt-4o",
            "messages": [
                {"role": "user", "name": person, "content": [{"type": "text", "text": question}]},
                {"role": "assistant", "tool_calls": [{"id": "call_a1", "type": "function", "function": call}]},
                {"name": "look_up", "role": "tool", "tool_call_id": "call_a1", "content": answer},
            ],
        }

    def everything(self, text):
        return [Entity(*word.span(), "X", word[0], 1.0) for word in re.finditer(r"\w+", text)]

    monkeypatch.setattr(Detector, "detect", everything)
    result = redact(json.dumps(chat("hv", "user", "hv", "gone")), "jsonl")
    assert json.loads(result) == chat("[X_1]", "[X_2]", "[X_1]", "[X_3]")


def test_random_documents_are_restored_by_their_mapping(redact, listed, tmp_path, monkeypatch):
    monkeypatch.setattr(documents, "_PIECE_CHARACTERS", 7)
    monkeypatch.setattr(json_parts, "MAX_PART_CHARACTERS", 400)
    dice = random.Random(0)

    def value(depth):
        kind = dice.randrange(5 if depth else 2)
        if kind == 0:
            return dice.choice([None, True, -1.5e-9, 12])
        if kind == 1:
            return " ".join(dice.choices(["Hedda", "Zoë", '"', "\\", "\n", "😀", "\ud83d", "}", "é"], k=4))
        return [value(depth - 1) for _ in range(3)] if kind == 2 else {key: value(depth - 1) for key in "ab"}

    def restored(item, mapping):
        if isinstance(item, dict):
            return {key: restored(child, mapping) for key, child in item.items()}
        if isinstance(item, list):
            return [restored(child, mapping) for child in item]
        return restore(item, mapping) if isinstance(item, str) else item

    rows = [value(3) for _ in range(30)]
    result = redact(json.dumps(rows, indent=1), "json", *listed, "--mapping", tmp_path / "map")
    mappings = {row["record"]: row["mapping"] for row in map(json.loads, (tmp_path / "map").read_text().splitlines())}
    assert "Hedda" not in result and "Zo" not in result
    assert [restored(row, mappings.get(number, {})) for number, row in enumerate(json.loads(result), 1)] == rows


def test_a_placeholder_that_is_in_the_record_is_not_given_again(redact, listed):
    assert redact('{"a": "Hedda", "b": "[X_1]"}', "jsonl", *listed) == '{"a": "[X_2]", "b": "[X_1]"}'


@pytest.mark.parametrize(
    ("kind", "content", "message"),
    [
        ("json", '[\n{"a": "Secret"},\n{"a": 1', "in:3: .*cut short"),
        ("json", '{"a":\n\n "Secret\n"}', "in:3: not valid JSON"),
        ("json", '{"a": 1,\n"b": Secret}', "in:2: not valid JSON"),
        ("json", '{"a": "Secret" "b": 1}', "in:1: not valid JSON"),
        ("json", '{"a": "\\Secret"}', "in:1: not valid JSON"),
        ("json", '{"a": 1}\n// Secret', "in:2: not valid JSON"),
        ("jsonl", "[" * 101, "in:1: .*nested"),
        ("jsonl", '{}\n{\n"a": "Secret"}', "in:2: .*--format json"),
        ("jsonl", '{}\n{"a": "Secreté"}'.encode("latin-1"), "in:2: .*UTF-8"),
        ("jsonl", json.dumps({"a": "Secret " * 300_000}), "in:1: .*limit"),
    ],
    ids=range(10),
)
def test_bad_json_gives_its_line_and_no_output(redact, tmp_path, kind, content, message):
    with pytest.raises(ValueError, match=message) as error:
        redact(content, kind, "--mapping", tmp_path / "map")
    assert "Secret" not in str(error.value)
    assert [path.name for path in tmp_path.iterdir()] == ["in"]


def test_an_endless_string_is_refused():
    def pieces():
        yield '["'
        while True:
            yield "x" * 65_536

    with pytest.raises(PiicrfError, match="8,000,000"):
        list(json_parts.json_parts(pieces(), "in"))


def test_a_long_record_is_not_held_in_memory():
    item = json.dumps({"note": "word " * 2_000}) + ","
    tracemalloc.start()
    try:
        parts = json_parts.json_parts(['{"rows": [', *[item] * 2_000, "0]}"], "in")
        assert sum(len(part.fields) for part in parts) == 4_002
        assert tracemalloc.get_traced_memory()[1] < len(item) * 2_000 / 4
    finally:
        tracemalloc.stop()
