"""The built-in rules: the examples beside each, and the numbers with a checksum."""

import random
import re
import string

import pytest

from piicrf.policy.builtin import builtin, read_data
from piicrf.policy.policy import find_builtin
from piicrf.policy.rules import lowered

DATA = read_data()
ENTRIES = DATA["rule"] + DATA["harmless"]
RULES = {rule.name: rule for rule in [*builtin().rules, *(rule for _, rule in builtin().harmless)]}
ROUNDS = 15


def filled(example, rng):
    def characters(slot):
        return "".join(rng.choices(DATA["alphabets"][slot[1]], k=int(slot[2])))

    return re.sub(r"‹(\w+) (\d+)›", characters, example)


def examples(entry, kind):
    """Each example, many times over if it has random parts, and with each of a vendor's prefixes."""
    rng = random.Random(entry["name"])
    for prefix in entry.get("prefixes", "none").split():
        for example in entry[kind]:
            example = example.replace("<<key>>", prefix + entry.get("sample", "")).replace("<<prefix>>", prefix)
            yield from {filled(example, rng) for _ in range(ROUNDS)}


def shown(text, places):
    for start, end in sorted(places, reverse=True):
        text = f"{text[:start]}«{text[start:end]}»{text[end:]}"
    return text


def test_names_are_distinct():
    assert len(RULES) == len(ENTRIES)


@pytest.mark.parametrize("entry", ENTRIES, ids=lambda entry: entry["name"])
def test_a_rule_agrees_with_its_examples(entry):
    assert entry["finds"] and entry["leaves"]
    assert all("«" in example for example in entry["finds"])
    for example in (*examples(entry, "finds"), *examples(entry, "leaves")):
        text = re.sub("[«»]", "", example)
        assert shown(text, RULES[entry["name"]].find(text, lowered(text))) == example


@pytest.mark.parametrize("row", DATA["vendor"], ids=lambda row: row["name"])
def test_a_key_is_named_after_its_vendor(row):
    key = filled(row["prefixes"].split()[0] + row["sample"], random.Random(0))
    assert find_builtin(f"try {key} now")[0].rule == row["name"]


def grouped(number, size=4):
    return " ".join(number[at : at + size] for at in range(0, len(number), size))


def card(prefix, length, rng):
    body = prefix + "".join(rng.choices(string.digits, k=length - len(prefix) - 1))
    doubled = "".join(str(int(digit) * (2 - at % 2)) for at, digit in enumerate(reversed(body)))
    return body + str(-sum(map(int, doubled)) % 10)


CARDS = {
    "Visa": ("4", [16, 19]),
    "Mastercard": ("51 55 2221 2720", [16]),
    "American Express": ("34 37", [15]),
    "Diners Club": ("300 305 3095 36 38", [14, 16, 19]),
    "Discover": ("6011 644 649 65", [16, 17, 19]),
    "JCB": ("3528 3589", [16, 18, 19]),
    "Maestro": ("5018 5893 6304 6759 6763", [12, 13, 15, 16, 18, 19]),
    "Mir": ("2200 2204", [16, 17, 19]),
    "RuPay": ("508 60 652 81 82 353", [16]),
    "UnionPay": ("62", [16, 18, 19]),
}


@pytest.mark.parametrize("brand", CARDS)
def test_a_card_is_found_whole(brand):
    rng = random.Random(brand)
    prefixes, lengths = CARDS[brand]
    for number in (card(prefix, length, rng) for prefix in prefixes.split() for length in lengths):
        for written in number, grouped(number), grouped(number).replace(" ", "-"):
            assert [(found.text, found.rule) for found in find_builtin(f"use {written}.")] == [(written, "card")]


def iban(country, length, rng):
    account = "".join(rng.choices(string.digits, k=length - 4))
    letters = "".join(str(ord(letter) - 55) for letter in country)
    return f"{country}{98 - int(f'{account}{letters}00') % 97:02}{account}"


@pytest.mark.parametrize(
    "kind", ["BI27", "DJ27", "FK18", "HN28", "MN20", "NI28", "NO15", "OM23", "RU33", "SO23", "YE30"]
)
def test_an_iban_is_found_whole_wherever_a_line_breaks_it(kind):
    number = iban(kind[:2], int(kind[2:]), random.Random(kind))
    spaced = grouped(number)
    wrapped = [f"{spaced[:at]}\n{spaced[at + 1 :]}" for at in range(4, len(spaced), 5)]
    for written in number, spaced, f"{number[:11]}\r\n  {number[11:]}", *wrapped:
        assert [found.text for found in find_builtin(f"to {written} BIC 1") if found.label == "IBAN"] == [written]


@pytest.mark.parametrize("alphabet", ["base62", "base64url", "base36", "hex"])
def test_most_keys_of_an_unlisted_vendor_are_found_whole(alphabet):
    rng = random.Random(alphabet)
    shapes = [f"{prefix}‹{alphabet} {size}›" for prefix in ("kite_", "kt-live-", "mv2.", "KITE") for size in (32, 48)]
    keys = [filled(shape, rng) for shape in shapes * 25]
    whole = [key for key in keys if [found.text for found in find_builtin(f"Why is {key} refused?")] == [key]]
    assert len(whole) >= 0.95 * len(keys)
