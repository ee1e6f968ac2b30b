"""Stand-ins look like their originals, are never them, and are restored."""

import ipaddress
import json
import os
import random
import re
import subprocess
import sys
import unicodedata
from datetime import datetime

import pytest

from piicrf import Entity, restore
from piicrf.redact_files.stand_ins.choosing import StandIns

KEY = b"0123456789abcdef"


def drawn(label, value, count=30):
    made = []
    for seed in range(count):
        stand_ins = StandIns(None, str(seed))
        stand_ins.learn(value)
        made.append(stand_ins.of(label, value))
    assert value.lower() not in map(str.lower, made) and len(set(made)) > 3
    return made


def layout(text):
    return re.sub("[A-Z]", "A", re.sub(r"\d", "0", text))


@pytest.mark.parametrize("label", ["FIRSTNAME", "SURNAME", "CITY", "COMPANYNAME"])
@pytest.mark.parametrize("value", ["Søren", "Наталья", "Σοφία", "محمد", "राहुल", "伟", "민준"])
def test_the_script_stays(label, value):
    def scripts(text):
        return {unicodedata.name(letter).split()[0] for letter in text if letter.isalpha()}

    assert all(scripts(made) == scripts(value) for made in drawn(label, value, 10))


@pytest.mark.parametrize(
    ("value", "form"),
    [
        ("1984-02-29", "%Y-%m-%d"),
        ("31.01.1979", "%d.%m.%Y"),
        ("12/30/99", "%m/%d/%y"),
        ("19840229", "%Y%m%d"),
        ("29 February 1984", "%d %B %Y"),
        ("Mar 3, 1984", "%b %d, %Y"),
    ],
)
def test_a_date_is_valid_in_the_same_layout(value, form):
    for made in drawn("DATEOFBIRTH", value):
        assert 0 < abs(datetime.strptime(made, form).year - datetime.strptime(value, form).year) < 10


def test_check_digits_are_valid():
    for made in drawn("CREDITCARDNUMBER", "5105 1051 0510 5100"):
        digits = [int(digit) for digit in reversed(made.replace(" ", ""))]
        assert sum(digits[::2] + [sum(divmod(2 * digit, 10)) for digit in digits[1::2]]) % 10 == 0
        assert layout(made) == "0000 0000 0000 0000"
    for made in drawn("IBAN", "GB82 WEST 1234 5698 7654 32"):
        assert int("".join(str(int(mark, 36)) for mark in (made[4:] + made[:4]).replace(" ", ""))) % 97 == 1
        assert made[:2] == "GB" and layout(made) == "AA00 AAAA 0000 0000 0000 00"
    for made in drawn("NATIONALID", "12345678Z"):
        assert made[-1] == "TRWAGMYFPDXBNJZSQVHLCKE"[int(made[:-1]) % 23]


@pytest.mark.parametrize(
    ("label", "value", "reserved"),
    [
        ("EMAIL", "bo.kim@gmail.com", r"[a-z]+\.[a-z]+\d+@example\.(com|net|org)"),
        ("URL", "https://kim.de/u/7", r"https://[a-z]+\.example\.(com|net|org)/[a-z]/\d"),
        ("PHONENUMBER", "+1 (415) 867-5309", r"\+1 \([2-9]\d\d\) 555-01\d\d"),
        ("PHONENUMBER", "07911 123456", r"07700 900\d{3}"),
        ("PHONENUMBER", "+86 138 0013 8000", r"\+99 9\d\d \d{4} \d{4}"),
        ("PHONENUMBER", "4158675309.0", r"[2-9]\d\d55501\d\d\.0"),
        ("SSN", "219-09-9999", r"9\d\d-[0-4]\d-\d{4}"),
    ],
)
def test_addresses_and_numbers_are_reserved_ones(label, value, reserved):
    assert all(re.fullmatch(reserved, made) for made in drawn(label, value))


@pytest.mark.parametrize("value", ["84.119.103.168", "2a02:8108::1"])
def test_an_ip_address_is_nobody_s(value):
    assert not any(ipaddress.ip_address(made).is_global for made in drawn("IPADDRESS", value))


@pytest.mark.parametrize("key", [None, KEY])
def test_one_person_is_one_stand_in(key):
    stand_ins = StandIns(key, "")
    stand_ins.learn("Fenella", [Entity(0, 7, "FIRSTNAME", "Fenella", 1.0)])
    of = stand_ins.of
    login, first, last = of("USERNAME", "fenella"), of("FIRSTNAME", "Fenella"), of("SURNAME", "Qorvath")
    assert login.startswith(first.lower())
    assert (of("SURNAME", "fenella"), of("CITY", "FENELLA")) == (first.lower(), first.upper())
    assert of("EMAIL", "fenella.qorvath@gmail.com").startswith(f"{first}.{last}".lower())
    assert of("PHONENUMBER", "415-867-5309").replace("-", "") == of("PHONENUMBER", "4158675309")


def test_a_key_gives_the_same_in_another_record_and_process():
    values = [("SURNAME", "Qorvath"), ("CITY", "Ghent"), ("COMPANYNAME", "Acme"), ("FIRSTNAME", "Ольга")]
    code = f"from {StandIns.__module__} import StandIns; print([StandIns({KEY}, 'b').of(*each) for each in {values}])"
    other = subprocess.check_output([sys.executable, "-c", code], env=os.environ | {"PYTHONHASHSEED": "1"}, text=True)
    assert other.strip() == str([StandIns(KEY, "a").of(*each) for each in values])
    assert other.strip() != str([StandIns(KEY[::-1], "a").of(*each) for each in values])


def test_a_stand_in_is_not_what_the_record_says_and_may_run_out():
    usual = StandIns(KEY, "").of("SURNAME", "Qorvath")
    stand_ins = StandIns(KEY, "")
    stand_ins.learn(f"{usual.upper()} {list(range(100))}")
    assert stand_ins.of("SURNAME", "Qorvath") not in (usual, None)
    assert stand_ins.of("AGE", "34") is None


def test_random_records_stay_valid_and_are_restored(redact, tmp_path):
    rules = {"FIRSTNAME": "(?i)fenella|Zoë|伟", "COMPANYNAME": "Acme", "AGE": "34", "PASSWORD": 'pa"ss'}
    policy = tmp_path / "policy.toml"
    policy.write_text("".join(f"[[rule]]\nlabel = '{label}'\npattern = '{rule}'\n" for label, rule in rules.items()))
    words = ["Fenella", "fenella", "Zoë", "伟", "Acme", "34", "35", 'pa"ss', " ", " ", ", ", "_", "s", "\n"]
    dice = random.Random(0)
    texts = ["".join(dice.choices(words, k=8)) for _ in range(150)]
    flags = ("--policy", policy, "--threshold", 1, "--style", "standin", "--mapping", tmp_path / "map")
    result = json.loads(redact(json.dumps([{"text": text} for text in texts]), "json", *flags))
    mappings = {row["record"]: row["mapping"] for row in map(json.loads, (tmp_path / "map").read_text().splitlines())}
    assert not re.search(r"(?i)fenella|acme|\[", " ".join(row["text"] for row in result))
    assert [restore(row["text"], mappings.get(number, {})) for number, row in enumerate(result, 1)] == texts


def test_the_base_install_names_the_extra(bundle):
    code = "import sys; sys.modules['faker'] = None; from piicrf.cli import main; sys.exit(main())"
    done = subprocess.run([sys.executable, "-c", code, "redact", "--style", "standin"], capture_output=True)
    assert done.returncode == 1 and b'pip install ".[standin]"' in done.stderr
