"""The command judges each column as a whole."""

import json

from piicrf import Detector
from piicrf.redact_files import finding

DATES = [f"19{60 + day}-05-{day:02}" for day in range(1, 13)]


def test_a_named_column_leaks_nothing_in_any_batch(redact, monkeypatch):
    monkeypatch.setattr(finding, "BATCH_RECORDS", 5)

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
