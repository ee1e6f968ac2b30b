"""A column is judged as a whole."""

import json

import pytest

from piicrf import Detector
from piicrf.redact_files import masking
from piicrf.redact_files.columns import Columns
from piicrf.redact_files.parts import Field
from piicrf.spans import Entity
from piicrf.tags import DEFAULT_TYPES

DATES = [f"19{60 + day}-05-{day:02}" for day in range(1, 13)]


def judged(key, texts, found, *labels):
    """What becomes of each value, if the model labels the words of the first `found`."""
    columns, values = Columns(DEFAULT_TYPES), [Field((key,), text, int) for text in texts]
    for value in values[:found]:
        for word, label in zip(value.text.split(), labels, strict=True):
            value.found.append(Entity(start := value.text.index(word), start + len(word), label, word, 0.9))
    for value in values:
        columns.count(value)
    return [
        "kept" if columns.is_kept(value) else [(entity.text, entity.label) for entity in columns.implied(value)]
        for value in values
    ]


@pytest.mark.parametrize(
    ("key", "found", "is_masked"),
    [
        ("dob", 0, True),
        ("nato_il", 3, True),
        ("nato_il", 2, False),
        ("order_date", 12, False),
        ("birth_time", 12, True),
    ],
)
def test_dates_are_all_masked_or_all_kept(key, found, is_masked):
    expected = [[(date, "DATEOFBIRTH")] if is_masked else "kept" for date in DATES]
    assert judged(key, DATES, found, "DATEOFBIRTH") == expected


def test_missed_values_take_their_column_s_labels_if_they_look_alike():
    texts = ["Hedda Voss", "Bo Kim", "Ines Duarte", "April de May", "Olu", "n/a", "room 12"]
    assert judged("guest", texts, 3, "FIRSTNAME", "SURNAME")[3:] == [
        [("April", "FIRSTNAME"), ("de May", "SURNAME")],
        [("Olu", "FIRSTNAME")],
        [],
        [],
    ]
    assert judged("guest", texts, 2, "FIRSTNAME", "SURNAME")[3:] == [[]] * 4
    assert judged("content", texts, 3, "FIRSTNAME", "SURNAME")[3:] == [[]] * 4


def test_a_few_findings_among_long_numbers_or_under_a_mixed_key_stand():
    assert "kept" not in judged("ref", [f"55501234{n:02}" for n in range(12)], 1, "PHONENUMBER")
    assert "kept" not in judged("payment_pin", ["1234"], 1, "PASSWORD")


def test_a_named_column_leaks_nothing_in_any_batch(redact, monkeypatch):
    monkeypatch.setattr(masking, "BATCH_RECORDS", 5)

    def table(births):
        return "Order Date,birthDate\n" + "".join(f"{a},{b}\n" for a, b in zip(DATES[::-1], births, strict=True))

    assert redact(table([*DATES[:-1], "N/A"]), "csv") == table(["[DATEOFBIRTH_1]"] * 11 + ["N/A"])


def test_keys_mask_numbers_and_their_values_are_carried_through_the_record(redact):
    def row(phone, card, name):
        return json.dumps({"note": f"re {name}", "a": {"phones": [phone], "card": {"number": card}}, "lastName": name})

    result = redact(row(5550123456, 4000123412341234, "Lamp"), "jsonl", "--threshold", "1")
    assert result == row("[PHONENUMBER_1]", "[CREDITCARDNUMBER_1]", "[SURNAME_1]")


def test_the_user_s_options_outrank_a_column(redact, tmp_path, listed):
    content = f"dob,total\n{DATES[0]},1.2345678\n"
    (policy := tmp_path / "no-dates.toml").write_text("[allow]\ntypes = ['DATEOFBIRTH']\n")
    for flags in (("--allow", DATES[0]), ("--types", "EMAIL"), ("--policy", policy)):
        assert redact(content, "csv", "--threshold", "1", *flags) == content
    assert redact(content, "csv", *listed) == content.replace("2345678", "[X_1]")


def test_the_model_reads_each_record_once_with_its_keys(redact, monkeypatch):
    texts, detect = [], Detector.detect
    monkeypatch.setattr(Detector, "detect", lambda self, text, **k: texts.append(text) or detect(self, text, **k))
    redact("Guest Name,qty,Home-Town\nBo,2,Ghent\n,3,\nOlu,4,Leeds\n", "csv")
    assert list(filter(None, texts)) == ["guest_name: Bo\nhome_town: Ghent", "guest_name: Olu\nhome_town: Leeds"]
