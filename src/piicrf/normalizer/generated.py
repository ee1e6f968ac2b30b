"""Training pairs made by rule, in the challenge's classes and conventions."""

import random
import string
from collections.abc import Callable, Iterator

from piicrf.normalizer.numbers import cardinal, digits, ordinal, year
from piicrf.normalizer.pairs import Sentence

Phrase = list[tuple[str, str, str]]  # class, written, spoken

_MONTHS = "January February March April May June July August September October November December".split()  # noqa: SIM905
_WORDS = "a about and at by for from had I in is it my of on or the The to was were with".split()  # noqa: SIM905
_CONSONANTS, _VOWELS = "bcdfghjklmnpqrstvwxz", "aeiouy"
_CLUSTERS = ("ch", "ck", "gh", "ll", "nd", "ng", "nt", "rs", "sh", "st", "th", "tr")
_CURRENCIES = {"$": "dollar", "£": "pound", "€": "euro"}
_UNITS = {"km": "kilometer", "cm": "centimeter", "mm": "millimeter", "kg": "kilogram", "lb": "pound", "mi": "mile"}
_SHORT_FORMS = {"&": "and", "mr": "mister", "dr": "doctor", "vs": "versus", "etc": "etcetera", "jr": "junior"}


def generate_sentences(seed: int) -> Iterator[Sentence]:
    """Without end. Each is a phrase or two to rewrite, among tokens to leave alone."""
    dice = random.Random(seed)
    makers, weights = list(_MAKERS), list(_MAKERS.values())
    while True:
        phrase: Phrase = [_filler(dice) for _ in range(dice.randint(0, 2))]
        for make in dice.choices(makers, weights, k=dice.randint(1, 2)):
            phrase += [*make(dice), *(_filler(dice) for _ in range(dice.randint(1, 2)))]
        if dice.random() < 0.2:
            phrase.pop()
        kinds, tokens, spoken = map(list, zip(*phrase, strict=True))
        yield Sentence(tokens, spoken, kinds, [])


def _filler(dice: random.Random) -> tuple[str, str, str]:
    roll = dice.random()
    if roll < 0.02:
        symbol = chr(dice.randint(0x2190, 0x27BF))  # arrows, shapes and dingbats: each is rare
        return "VERBATIM", symbol, symbol
    if roll < 0.27:
        mark = dice.choice('....,,,,""()();:!?\'-/—')
        return "PUNCT", mark, mark
    word = dice.choice(_WORDS) if roll < 0.6 else _invented_word(dice)
    return "PLAIN", word, word


def _invented_word(dice: random.Random) -> str:
    """Made up, so that the model learns to leave alone whatever can be pronounced."""
    start, letters = dice.randint(0, 1), []
    for place in range(start, start + dice.randint(3, 9)):
        letters.append(dice.choice(_VOWELS if place % 2 else _CLUSTERS if dice.random() < 0.3 else _CONSONANTS))
    if dice.random() < 0.05:
        letters.insert(dice.randrange(len(letters)), _foreign_character(dice))
    word = "".join(letters) + dice.choices(["", "s", "'s", "’s", "n't"], [80, 14, 3, 2, 1])[0]
    return word.capitalize() if dice.random() < 0.4 else word


def _foreign_character(dice: random.Random) -> str:
    """Ideographs are so many that each stays rare, which trains the RARE embedding."""
    return dice.choice("àäçèíñöøüß") if dice.random() < 0.3 else chr(dice.randint(0x4E00, 0x9FA5))


def _number(dice: random.Random, longest: int) -> int:
    """Short numbers are the commoner, and zeros are common: they are where words drop out."""
    length = min(dice.randint(1, longest), dice.randint(2, longest + 3))
    zeros = dice.choice((0.0, 0.0, 0.2, 0.6))
    rest = "".join("0" if dice.random() < zeros else dice.choice(string.digits) for _ in range(length - 1))
    return int(f"{dice.randint(1 if rest else 0, 9)}{rest}")


def _any_year(dice: random.Random) -> int:
    return dice.randint(1900, 2039) if dice.random() < 0.6 else dice.randint(1001, 2099)


def _cardinal(dice: random.Random) -> Phrase:
    n = _number(dice, 9)
    grouped = 1000 < n < 2100 or dice.random() < 0.5  # without its comma, it would be a year
    return [("CARDINAL", f"{n:,}" if grouped else str(n), cardinal(n))]


def _ordinal(dice: random.Random) -> Phrase:
    spoken = ordinal(n := _number(dice, 3) or 1)
    return [("ORDINAL", f"{n}{spoken[-2:]}", spoken)]


def _decimal(dice: random.Random) -> Phrase:
    whole, fraction = _number(dice, 3), "".join(dice.choices(string.digits, k=dice.randint(1, 3)))
    spoken = "zero" if fraction == "0" else digits(fraction)
    return [("DECIMAL", f"{whole}.{fraction}", f"{cardinal(whole)} point {spoken}")]


def _measure(dice: random.Random) -> Phrase:
    n = _number(dice, 3)
    kind, written, spoken = _decimal(dice)[0] if dice.random() < 0.3 else ("CARDINAL", str(n), cardinal(n))
    if dice.random() < 0.5:
        return [("MEASURE", f"{written}%", f"{spoken} percent")]
    unit = dice.choice(list(_UNITS))
    name = _UNITS[unit] + "s" * (written != "1")
    if dice.random() < 0.5:
        return [("MEASURE", written + unit, f"{spoken} {name}")]
    return [(kind, written, spoken), ("MEASURE", unit, name)]


def _money(dice: random.Random) -> Phrase:
    sign = dice.choice("$$$£€")
    with_cents = sign != "£" and dice.random() < 0.4
    n, cents = _number(dice, 4 if with_cents else 7), dice.randint(0, 99)
    written, spoken = f"{sign}{n:,}", f"{cardinal(n)} {_CURRENCIES[sign]}{'s' * (n != 1)}"
    if with_cents:
        written += f".{cents:02}"
        spoken += f" {cardinal(cents)} cent{'s' * (cents != 1)}" if cents else ""
    return [("MONEY", written.replace(",", "") if dice.random() < 0.3 else written, spoken)]


def _year(dice: random.Random) -> Phrase:
    n, roll = _any_year(dice), dice.random()
    if roll < 0.1:
        spoken = year(decade := max(1010, n - n % 10))
        return [("DATE", f"{decade}s", f"{spoken[:-1]}ies" if spoken.endswith("y") else f"{spoken}s")]
    phrase = [("DATE", str(n), year(n))]
    if roll < 0.2:
        later = min(2099, n + dice.randint(1, 60))
        phrase += [("PLAIN", "-", "to"), ("DATE", str(later), year(later))]
    return phrase


def _date(dice: random.Random) -> Phrase:
    day, month, n, roll = dice.randint(1, 31), dice.randint(1, 12), _any_year(dice), dice.random()
    name, nth = _MONTHS[month - 1], ordinal(day)
    if roll < 0.4:
        return [("DATE", f"{n}-{month:02}-{day:02}", f"the {nth} of {name.lower()} {year(n)}")]
    if roll < 0.7:
        phrase = [("DATE", str(day), f"the {nth}"), ("DATE", name, f"of {name.lower()}")]
    else:
        phrase = [("DATE", name, name.lower()), ("DATE", str(day), nth), ("PUNCT", ",", ",")]
    return [*phrase, ("DATE", str(n), year(n))] if dice.random() < 0.7 else phrase[:2]


def _time(dice: random.Random) -> Phrase:
    hour, minute = dice.randint(1, 23), dice.choice((0, 30, *dice.choices(range(60), k=4)))
    minutes = "" if minute == 0 else f" o {cardinal(minute)}" if minute < 10 else f" {cardinal(minute)}"
    return [("TIME", f"{hour}:{minute:02}", cardinal(hour) + minutes)]


def _telephone(dice: random.Random) -> Phrase:
    groups = ["".join(dice.choices(string.digits, k=size)) for size in dice.choice(((3, 3, 4), (3, 3, 4), (3, 2, 4)))]
    return [("TELEPHONE", "-".join(groups), " sil ".join(map(digits, groups)))]  # the challenge's word for a pause


def _digits(dice: random.Random) -> Phrase:
    written = "0" + "".join(dice.choices(string.digits, k=dice.randint(2, 6)))
    return [("DIGIT", written, digits(written))]


def _letters(dice: random.Random) -> Phrase:
    letters = dice.choices(_CONSONANTS * 2 + _VOWELS, k=dice.randint(2, 5))
    return [("LETTERS", "".join(letters).upper(), " ".join(letters))]


def _short_form(dice: random.Random) -> Phrase:
    written = dice.choice(list(_SHORT_FORMS))
    return [("PLAIN", dice.choice((written, written.capitalize())), _SHORT_FORMS[written])]


def _foreign(dice: random.Random) -> Phrase:
    """Characters to copy through slots, alone or beside a number that must change."""
    text, n = "".join(_foreign_character(dice) for _ in range(dice.randint(1, 4))), _number(dice, 2)
    return [("VERBATIM", text, text) if dice.random() < 0.5 else ("VERBATIM", f"{n}{text}", f"{cardinal(n)} {text}")]


_MAKERS: dict[Callable[[random.Random], Phrase], int] = {
    _cardinal: 24,
    _ordinal: 5,
    _decimal: 5,
    _measure: 7,
    _money: 10,
    _year: 8,
    _date: 8,
    _time: 4,
    _telephone: 5,
    _digits: 3,
    _letters: 8,
    _short_form: 3,
    _foreign: 4,
}
