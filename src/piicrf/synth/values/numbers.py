"""Identity numbers, plates, cards and bank accounts."""

from piicrf.synth.data_files import word_list
from piicrf.synth.dice import DIGITS, Dice
from piicrf.synth.values.persona import Maker, Persona

_ACCOUNTS = {
    "GB": "????##############", "DE": "#" * 18, "FR": "#" * 23, "ES": "#" * 20, "NL": "????##########",
    "DK": "#" * 14, "IT": "?" + "#" * 22, "BE": "#" * 12, "CH": "#" * 17, "AT": "#" * 16, "IE": "????" + "#" * 14,
    "PL": "#" * 24, "NO": "#" * 11, "SE": "#" * 20, "PT": "#" * 21, "SA": "#" * 20,
}  # fmt: skip
_CARDS = {
    "4###############": 30, "5%##############": 18, "2%##############": 5, "37#############": 7, "34#############": 4,
    "6011############": 6, "35##############": 7, "30############": 6, "4############": 4, "4##################": 4,
    "50##########": 3, "6%##########": 2, "180############": 2, "213############": 2,
}  # fmt: skip
_MISTYPED_SHARE = 0.04


def _mistyped(dice: Dice, value: str) -> str:
    """At times with a digit dropped, doubled or changed."""
    position = dice.between(1, len(value) - 1)
    if not dice.chance(_MISTYPED_SHARE) or not value[position - 1 : position + 1].isdigit():
        return value
    return value[:position] + dice.one_of("", value[position] * 2, dice.pick(DIGITS)) + value[position + 1 :]


def _in_fours(value: str, separator: str) -> str:
    return separator.join(value[start : start + 4] for start in range(0, len(value), 4))


def document_number(label: str) -> Maker:
    def make(persona: Persona) -> str:
        generic = persona.dice.chance(0.04 if label == "SSN" else 0.3)
        return _mistyped(
            persona.dice, persona.dice.shape(*word_list("document_shapes")) if generic else persona.local(label)
        )

    return make


def licence_plate(persona: Persona) -> str:
    dice = persona.dice
    if dice.chance(0.25):
        return dice.shape("???-####", "%???###", "??## ???", "??? ###", "??-###-??", "?-?? ####", "#### ???", "???####")
    return dice.fake(persona.locale, "license_plate")


def iban(persona: Persona) -> str:
    dice = persona.dice
    country = persona.home[-2:]
    if country not in _ACCOUNTS:
        country = "GB" if dice.chance(0.45) else dice.pick(list(_ACCOUNTS))
    account = dice.shape(_ACCOUNTS[country])
    remainder = int("".join(str(int(character, 36)) for character in f"{account}{country}00")) % 97
    value = _mistyped(dice, f"{country}{98 - remainder:02}{account}")
    return _in_fours(value, " ") if dice.chance(0.35) else value


def card_number(persona: Persona) -> str:
    dice = persona.dice
    body = dice.shape(dice.weighted(_CARDS))[:-1]
    luhn_sum = sum(sum(divmod(int(digit) * (2 - place % 2), 10)) for place, digit in enumerate(reversed(body)))
    value = _mistyped(dice, f"{body}{-luhn_sum % 10}")
    separator = dice.weighted({"": 55, " ": 30, "-": 15})
    if len(value) in (14, 15):
        return separator.join((value[:4], value[4:10], value[10:]))
    return _in_fours(value, separator)


def age(persona: Persona) -> str:
    return str(persona.dice.between(18, 80) if persona.dice.chance(0.8) else persona.dice.between(1, 104))
