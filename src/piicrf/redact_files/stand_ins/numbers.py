"""Stand-ins made of digits and codes. They keep the original's layout, and use reserved ranges where there are any."""

import re
from collections.abc import Callable
from importlib import import_module
from random import Random

from stdnum import iban, luhn

from piicrf.redact_files.stand_ins.words import in_case_of, letter, months
from piicrf.text.words import fold

# The digits of a phone number, and a number that its regulator keeps for fiction: the North American Numbering Plan,
# Ofcom, Arcep, the Bundesnetzagentur and the ACMA. The first group stays, and # is any digit.
_AREA_CODE = "AAA"
_PHONES = [
    (re.compile(digits), template)
    for digits, template in (
        (r"(\+?1|001|)[2-9]\d{9}", f"{_AREA_CODE}55501##"),
        (r"()[2-9]\d{6}", "55501##"),
        (r"(\+440?|0044|0)7\d{9}", "7700900###"),
        (r"(\+440?|0044)\d{10}", "2079460###"),
        (r"(\+330?|0033|0)[67]\d{8}", "63998####"),
        (r"(\+610?|0061)\d{9}", "25550####"),
        (r"(\+330?|0033|0)[1-9]\d{8}", "19900####"),
        (r"(\+490?|0049)\d{10}", "3023125###"),
        (r"(0)[1-9]\d{9}", "2079460###"),
        (r"(\+490?|0049|0)[1-9]\d{10}", "176040690##"),
        (r"(\+|00)\d+", "999"),  # no country has this code
        (r"()\d+", "999"),
    )
]
_EXTENSION = re.compile(r"(?i)(?<=\d) ?,? ?(?:x|ext\.?) ?\d+$")
# How the test cards of payment providers begin.
_CARDS = {"2": "222300", "3": "378282", "4": "400000", "5": "555555", "6": "601111"}
# A stand-in passes those of these checks that its original passes.
_CHECKED_NUMBERS = [
    import_module(f"stdnum.{name}").is_valid
    for name in (
        "luhn", "br.cpf", "br.cnpj", "es.dni", "es.nie", "nl.bsn", "in_.aadhaar", "pl.pesel", "pl.nip", "pt.nif",
        "se.personnummer", "fi.hetu", "fr.nir", "be.nn", "ch.ssn", "gb.nhs", "tr.tckimlik", "ru.inn", "de.vat",
    )
]  # fmt: skip
_MOST_DRAWS = 3000

_DATE_PART = re.compile(r"(?P<number>\d+)(?P<ordinal>(?i:st|nd|rd|th))?|(?P<word>[^\W\d_]+)")
_TIME = re.compile(r"[T ]\d\d?:\d\d.*")


def scrambled(value: str, dice: Random) -> str | None:
    """Other digits and letters in the same places. A number keeps its length, and hexadecimal stays so."""
    is_hexadecimal = re.fullmatch(r"(?i)(?=.*\d)[\da-f:-]{12,}", value) is not None
    characters: list[str] = []
    for character in value:
        if character.isdecimal():
            lowest = 1 if int(character) and not characters else 0
            characters.append(chr(ord(character) - int(character) + dice.randint(lowest, 9)))
        elif not character.isalpha():
            characters.append(character)
        elif other := in_case_of(character, dice.choice("abcdef")) if is_hexadecimal else letter(character, dice):
            characters.append(other)
        else:
            return None
    return "".join(characters)


def document_number(value: str, dice: Random) -> str | None:
    checks = [check for check in _CHECKED_NUMBERS if check(value)]
    country = value[:2] if re.fullmatch(r"[A-Z]{2}\d{9}", value) else ""  # as in a VAT number
    for _ in range(_MOST_DRAWS):
        if not (rest := scrambled(value[len(country) :], dice)):
            return None
        if all(check(country + rest) for check in checks):
            break
    return f"{country}{rest}"


def ssn(value: str, dice: Random) -> str | None:
    """No social security number begins with 9, and no taxpayer's number goes on with 00 to 49."""
    if re.fullmatch(r"\d{3}[ .-]?\d\d[ .-]?\d{4}", value):
        return _poured(value, f"9##{dice.randrange(5)}", dice)
    return document_number(value, dice)


def phone(value: str, dice: Random) -> str | None:
    number = _EXTENSION.sub("", value)
    digits = re.sub(r"[^\d+]", "", number)
    for pattern, template in _PHONES:
        if match := pattern.fullmatch(digits):
            area = f"{dice.randint(2, 9)}{dice.randint(0, 8)}{dice.randint(2, 9)}"
            return _poured(value, match[1].lstrip("+") + template.replace(_AREA_CODE, area), dice)
    return phone("202-555-0100", dice)  # it was spoken


def card(value: str, dice: Random) -> str | None:
    digits = re.sub(r"\D", "", value)
    if len(digits) < 12:
        return scrambled(value, dice)
    body = _poured(digits[:-1], _CARDS.get(digits[0], _CARDS["4"]), dice)
    return _poured(value, f"{body}{luhn.calc_check_digit(body)}", dice)


def bank_account(value: str, dice: Random) -> str | None:
    if not re.fullmatch(r"[A-Za-z]{2}[0-9]{2}[A-Za-z0-9\s-]+", value):
        return scrambled(value, dice)
    rest = scrambled(value[4:], dice)
    return f"{value[:2]}{iban.calc_check_digits(value[:2] + '00' + ''.join(filter(str.isalnum, rest or '')))}{rest}"


def ip_address(value: str, dice: Random) -> str:
    """From the ranges for benchmarks (RFC 2544), which is large enough for a log, and for documents (RFC 3849)."""
    if value.count(":") > 1:
        return "2001:db8::" + ":".join(f"{dice.randrange(1, 1 << 16):x}" for _ in range(2))
    return f"198.{dice.randint(18, 19)}.{dice.randrange(256)}.{dice.randint(1, 254)}"


def mac_address(value: str, dice: Random) -> str:
    """No maker's address begins with 02."""
    return "02" + (scrambled(value, dice) or "")[2:]


def age(value: str, dice: Random) -> str | None:
    def near(match: re.Match[str]) -> str:
        return str(max(int(match[0]) + dice.choice((-1, 1)) * dice.randint(1, 5), 1))

    return re.sub(r"\d{1,3}", near, value) if re.search(r"\d", value) else str(dice.randint(18, 80))


def digits_only(value: str, dice: Random) -> str | None:
    """Words such as "Apt." stay."""
    if not re.search(r"\d", value):
        return scrambled(value, dice)
    return re.sub(r"\d+", lambda match: scrambled(match[0], dice) or "", value)


def coordinate(value: str, dice: Random) -> str | None:
    """Degrees from 10 to 59 are a latitude and a longitude alike."""
    return re.sub(r"(?<![\d.,])\d+(?=[.,°]\d)", lambda _: str(dice.randint(10, 59)), digits_only(value, dice) or "")


def date(value: str, dice: Random) -> str:
    """A date within ten years, in the same layout. A number that could be a month still could, and no other."""
    day, month, years = dice.randint(13, 28), dice.randrange(12), dice.choice((-1, 1)) * dice.randint(1, 9)
    written = _TIME.sub("", value)

    def number(digits: str) -> str:
        if len(digits) in (6, 8):  # no separators
            year_first = len(digits) == 8 and digits[:2] in ("19", "20") and digits[4:6] <= "12"
            first = 4 if year_first else 2
            return "".join(map(number, (digits[:first], digits[first : first + 2], digits[first + 2 :])))
        if (amount := int(digits[-12:])) > 31 or not amount:
            amount += -abs(years) if 2010 < amount < 2100 else years  # never into the future
            return str(amount % 10 ** len(digits)).zfill(len(digits))
        if amount > 12:
            return str(day)
        return str(dice.randint(1, 12 if len(digits) == 2 else 9)).zfill(len(digits))

    def other(part: re.Match[str]) -> str:
        if part["word"]:
            return _other_month(part["word"], month) or part["word"]
        digits = number(part["number"])
        ending = "th" if digits[-2:-1] == "1" else {"1": "st", "2": "nd", "3": "rd"}.get(digits[-1], "th")
        return digits + (in_case_of(part["ordinal"], ending) if part["ordinal"] else "")

    words = [part["word"] for part in _DATE_PART.finditer(written) if part["word"]]
    if any(len(word) > 2 and not _other_month(word, 0) for word in words) or not re.search(r"\d", written):
        return f"{dice.randint(1950, 2005)}-{month + 1:02}-{day}"  # words that we cannot read may give the date away
    return _DATE_PART.sub(other, written) + value[len(written) :]


def _other_month(word: str, month: int) -> str | None:
    for names in months():
        for name in map(fold, names):
            if len(word) >= 3 and name.startswith(fold(word)):
                return in_case_of(word, names[month].capitalize()[: None if name == fold(word) else 3])
    return None


def _poured(layout: str, template: str, dice: Random) -> str:
    """The template's digits in the places of the layout's, and random ones for # and when it has run out."""
    digits = iter(template)
    return re.sub(r"\d", lambda _: next(digits, "#").replace("#", str(dice.randrange(10))), layout)


MAKERS: dict[str, Callable[[str, Random], str | None]] = {
    "PHONENUMBER": phone,
    "CREDITCARDNUMBER": card,
    "IBAN": bank_account,
    "SSN": ssn,
    "DATEOFBIRTH": date,
    "AGE": age,
    "BUILDINGNUM": digits_only,
    "IPADDRESS": ip_address,
    "MACADDRESS": mac_address,
    "COORDINATE": coordinate,
    **dict.fromkeys(("NATIONALID", "IDCARDNUM", "TAXNUM", "ACCOUNTNUM"), document_number),
}
