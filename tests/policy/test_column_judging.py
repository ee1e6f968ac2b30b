"""A column is judged as a whole."""

import pytest

from piicrf.policy.column_names import is_header, plain
from piicrf.policy.columns import Cell, Columns
from piicrf.spans import Entity

DATES = [f"19{60 + day}-05-{day:02}" for day in range(1, 13)]


def judged(key, texts, found, *labels):
    """What becomes of each value, if the model labels the words of the first `found`."""
    columns, values = Columns(), [Cell((plain(key),), text) for text in texts]
    for value in values[:found]:
        for word, label in zip(value.text.split(), labels, strict=True):
            value.found.append(Entity(start := value.text.index(word), start + len(word), label, word, 0.9))
    for value in values:
        columns.count(value)
    return [
        "kept"
        if columns.is_kept(value)
        else [(one.text, one.label) for one in columns.judged(value) if one.rule == "column"]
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


@pytest.mark.parametrize(
    ("name", "value", "label"),
    [
        ("Bank account", "4410027765", "ACCOUNTNUM"),
        ("bankAccount", "NL02 ABNA 0123 4567 89", "IBAN"),
        ("Latitude", "-33.5", "COORDINATE"),
        ("home_lng", "151.20732", "COORDINATE"),
        ("Client IP", "198.51.100.23", "IPADDRESS"),
        ("Geburtsdatum (TT.MM.JJ)", "3.4.71", "DATEOFBIRTH"),
        ("Фамилия", "Орлова", "SURNAME"),
        ("Address Line 1", "14 Larch Walk", "STREET"),
        ("Contact", "06.55501234", "PHONENUMBER"),
        ("last_contact", "03.04.2024", None),
        ("lat", "12.5", None),
        ("address", "0x7ffe1234", None),
        ("pin", "13", None),
        ("last_name", "NULL", None),
        ("dob", "\\N", None),
    ],
)
def test_a_name_masks_the_values_that_could_be_of_its_kind(name, value, label):
    assert judged(name, [value], 0)[0] in ([[(value, label)]] if label else [[], "kept"])


@pytest.mark.parametrize("value", ["06.55501234", "415.5550132", "30.9018207"])
def test_a_decimal_that_could_be_a_phone_number_is_read(value):
    assert judged("contact", [value], 1, "PHONENUMBER") != ["kept"]
    assert judged("loss", ["0.4155550132", "3.25", "1.0000000000000002"], 3, "PHONENUMBER") == ["kept"] * 3


def test_a_thing_stays_if_it_is_like_the_others_and_a_stray_does_not():
    orders = ["415-555-0188", *(f"SO-{4100 + n}" for n in range(9))]
    assert judged("order_id", orders, 3, "PHONENUMBER") == [[], *["kept"] * 9]
    assert judged("product", ["Ottilie", *["Luna", "Lamp", "Desk"] * 3], 2, "FIRSTNAME") == [[], *["kept"] * 9]
    assert "kept" not in judged("order_id", orders[:1] * 9, 5, "PHONENUMBER")
    assert judged("order_id", orders[1:], 9, "PASSPORTID") == ["kept"] * 9
    assert "kept" not in judged("product", ["Bo", "Bo", "Bo", "Olu", "Ines", "Ada"], 6, "FIRSTNAME")
    assert "kept" not in judged("handled_by", ["Luna", "Lamp", "Desk"] * 3, 1, "FIRSTNAME")


def test_a_row_of_places_is_no_header():
    assert is_header(["Guest", "Home Street", "Billing City", "Seats"])
    assert not is_header(["Ines", "Canal Street", "Iowa City", "Penn State"])
    assert not is_header(["paid", "shipped", "1984-03-02", "ines@mail.example"])
