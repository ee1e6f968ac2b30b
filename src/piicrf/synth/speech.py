"""How a value is said aloud, by rule. One value has many readings, and a `Voice` draws one."""

import re
from collections.abc import Callable
from functools import cache

from piicrf.normalizer.numbers import cardinal, digits, ordinal, year
from piicrf.synth.data_files import read_table
from piicrf.synth.dice import Dice
from piicrf.synth.values.names import name_pool

SPOKEN = read_table("en/speech")
# Where a speaker pauses in an unbroken run of digits, by its length. Other long runs go in fours.
_GROUPS = {6: (3, 3), 7: (3, 4), 9: (3, 2, 4), 10: (3, 3, 4), 11: (1, 3, 3, 4)}
_LONGEST_AMOUNT = 9


def amount(number: str) -> str:
    """Digits as a quantity, unless they are too many or start with a zero."""
    is_code = len(number) > _LONGEST_AMOUNT or (len(number) > 1 and number[0] == "0")
    return digits(number, zero="oh") if is_code else cardinal(int(number))


def plain_words(text: str) -> str:
    """Any text in lower case, with its numbers and signs in words. Punctuation and outer spaces stay."""
    text = re.sub(r"\b([A-Z][a-z]+)\.", lambda word: SPOKEN["titles"].get(word[1].lower(), word[0]), text).lower()
    text = re.sub(r"(?<=\d),(?=\d{3})", "", text)
    text = re.sub(r"\b(\d{1,6})(?:st|nd|rd|th)\b", lambda number: ordinal(int(number[1])), text)
    text = re.sub(r"(?<=\d)\.(\d+)", lambda part: f" point {digits(part[1], zero='zero')}", text)
    text = re.sub(r"(?<=[^\W\d])(?=\d)|(?<=\d)(?=[^\W\d])|(?<=\S)(?=[&%+])|(?<=&)(?=\S)|(?<=\d)[-/]", " ", text)
    text = re.sub(r"[&%+]", lambda sign: SPOKEN["symbols"][sign[0]], text)
    return re.sub(r"[0-9]+", lambda number: amount(number[0]), text)


def _bare(text: str) -> str:
    return " ".join(re.sub(r"[,;:!?()\"/]", " ", text.replace(".", "")).split())


@cache
def _names(kind: str) -> frozenset[str]:
    return frozenset(name.lower() for name in name_pool("en_US", kind))


def _unglued(word: str) -> str:
    """The words that a listener hears in "jlee" or "annlee"."""
    first_names, last_names = _names("first_names"), _names("last_names")
    if word not in first_names and word not in last_names:
        for cut in range(1, len(word)):
            if (cut == 1 or word[:cut] in first_names) and word[cut:] in last_names:
                return f"{word[:cut]} {word[cut:]}"
    return word


class Voice:
    """One text's habits of speech, and whether its transcriber writes commas."""

    def __init__(self, dice: Dice) -> None:
        self.punctuated = dice.chance(0.3)
        self._dice = dice
        self._zero = dice.weighted({"oh": 45, "zero": 40, "o": 15})
        self._pair_share = dice.weighted({0.0: 65, 0.4: 20, 1.0: 15})
        self._doubles = dice.chance(0.3)
        self._readings: dict[str, Callable[[str], str]] = {
            **dict.fromkeys(("date", "DATEOFBIRTH"), self._date),
            **dict.fromkeys(("EMAIL", "URL", "USERNAME", "PASSWORD", "filename"), self._online),
            **dict.fromkeys(("ordernumber", "ticket", "sku", "errorcode", "port", "reference"), self._code),
            **dict.fromkeys(("BUILDINGNUM", "flight", "room"), self._house),
            **dict.fromkeys(("AGE", "CITY", "COMPANYNAME"), self._words),
            "STREET": self._street,
            "time": self._time,
            "year": self._year,
            "price": self._price,
            "quantity": self._quantity,
            "version": self._version,
        }

    def say(self, slot: str, value: str) -> str:
        is_identifier = slot.isupper() and any(map(str.isdigit, value))
        return self._readings.get(slot, self._code if is_identifier else self._words)(value)

    def spell(self, word: str) -> str:
        letters = [letter for letter in word.lower() if letter.isalpha()]
        for index, letter in enumerate(letters):
            if letter in SPOKEN["letter_words"] and self._dice.chance(0.04):
                letters[index] = (
                    f"{letter} {self._dice.one_of('as in', 'as in', 'for')} {SPOKEN['letter_words'][letter]}"
                )
        spelled = " ".join(letters)
        return re.sub(r"\b(\w) \1\b", r"double \1", spelled) if self._doubles else spelled

    def _words(self, value: str) -> str:
        return _bare(plain_words(value))

    def _pair(self, pair: str) -> str:
        return digits(pair, zero=self._zero) if pair[0] == "0" else cardinal(int(pair))

    def _in_pairs(self, run: str) -> str:
        odd = len(run) % 2
        head = [digits(run[0], zero=self._zero)] * odd
        return " ".join(head + [self._pair(run[start : start + 2]) for start in range(odd, len(run), 2)])

    def _run(self, run: str) -> str:
        if re.fullmatch(r"[1-9]000?|[1-9]{2}00", run) and self._dice.chance(0.7):
            return cardinal(int(run)) if run[1] == "0" else f"{cardinal(int(run[:2]))} hundred"
        # Even those who like pairs mostly read three digits one by one.
        if self._dice.chance(self._pair_share * (0.4 if len(run) % 2 else 1)):
            return self._in_pairs(run)
        spoken = digits(run, zero=self._zero)
        if self._doubles:
            spoken = re.sub(
                r"\b(\w+) \1( \1)?\b", lambda same: f"{'triple' if same[2] else 'double'} {same[1]}", spoken
            )
        return spoken

    def _code(self, value: str) -> str:
        """Digits and letters in groups, with the pauses of someone who reads them out."""
        dice = self._dice
        groups: list[str] = []
        for part in re.findall(r"[0-9]+|[^\W\d_]+|\+", re.sub(r" ?(?:ext\.?|x) ?(?=\d+$)", " extension ", value)):
            if part.isalpha():
                groups.append(part if part == "extension" else self.spell(part))
            elif part == "+":
                groups.append("plus")
            else:
                for size in _GROUPS.get(len(part), (5,) if len(part) == 5 else (4,) * -(-len(part) // 4)):
                    groups.append(self._run(part[:size]))
                    part = part[size:]
        in_one_breath = len(value) < 9 or not value[-4:].isdigit()
        pause = ", " if self.punctuated and not in_one_breath and dice.chance(0.7) else " "
        if "-" in value and dice.chance(0.12):
            pause = " dash "
        spoken = ""
        for before, group in zip(["", *groups], groups, strict=False):
            if before and {before, group} & {"plus", "extension"}:
                spoken += " "
            elif before:
                spoken += pause
                spoken += dice.one_of("uh ", "um ", "uh ", "er ", "and then ") if dice.chance(0.04) else ""
            spoken += group
        return spoken

    def _house(self, value: str) -> str:
        def read(number: re.Match[str]) -> str:
            run = number[0]
            if len(run) < 3 or run.endswith("00"):
                return f" {amount(run)} "
            return f" {self._in_pairs(run) if len(run) < 5 and self._dice.chance(0.65) else self._run(run)} "

        value = re.sub(r"[A-Za-z]{2,}", lambda word: SPOKEN["address_words"].get(word[0].lower(), word[0]), value)
        return _bare(re.sub(r"[0-9]+", read, value).replace("-", " ").lower())

    def _street(self, value: str) -> str:
        return " ".join(SPOKEN["address_words"].get(word, word) for word in self._words(value).split())

    def _year(self, value: str) -> str:
        if not re.fullmatch(r"[12][0-9]{3}", value):
            return self._pair(value) if re.fullmatch(r"[0-9]{2}", value) else self._words(value)
        number = int(value)
        if 2000 < number < 2030 and self._dice.chance(0.35):
            return f"two thousand {self._dice.one_of('', 'and ')}{cardinal(number - 2000)}"
        return re.sub(r"\bo\b", "o" if self._zero == "o" else "oh", year(number))

    def _date(self, value: str) -> str:
        dice = self._dice
        parts = re.findall(r"[0-9]+", value)
        named = [str(index) for index, name in enumerate(SPOKEN["months"], 1) if name[:3] in value.lower()]
        parts = named + (parts[1:] + parts[:1] if parts and len(parts[0]) == 4 else parts)
        if len(parts) not in (2, 3) or max(map(len, parts)) > 4:
            return self._words(value)
        month, day = int(parts[0]), int(parts[1])
        if month > 12:
            month, day = day, month
        if not (1 <= month <= 12 and 1 <= day <= 31):
            return self._words(value)
        name, nth = SPOKEN["months"][month - 1], ordinal(day)
        said_year = "".join(self._year(part[-2:] if dice.chance(0.12) else part) for part in parts[2:])
        layouts = {
            f"{name} {nth}": 44, f"the {nth} of {name}": 16, f"{nth} of {name}": 6, f"{name} the {nth}": 6,
            f"{name} {cardinal(day)}": 5, f"{nth} {name}": 3,
        }  # fmt: skip
        if not said_year:
            return dice.weighted(layouts)
        if dice.chance(0.2):
            width = dice.one_of(1, 2)
            numbers = [self._pair(f"{number:0{width}}") for number in (month, day)]
            return dice.weighted({" ": 8, " slash ": 1, ", ": 8 * self.punctuated}).join([*numbers, said_year])
        pause = dice.weighted({" ": 88, " of ": 5, " uh ": 4, " um ": 3, ", ": 100 * self.punctuated})
        return dice.weighted(layouts) + pause + said_year

    def _time(self, value: str) -> str:
        clock = re.match(r"([0-9]{1,2})(?::([0-9]{2}))?", value)
        if not clock:
            return self._words(value)
        dice, minute = self._dice, clock[2] or "00"
        hour = cardinal(int(clock[1]) % 12 or 12)
        if minute in ("15", "30", "45") and dice.chance(0.3):
            return {"15": "quarter past ", "30": "half past ", "45": "quarter to "}[minute] + hour
        late = "p" in value.lower() or int(clock[1]) > 12
        half = dice.one_of("p m", "pm", "in the evening") if late else dice.one_of("a m", "am", "in the morning")
        if minute == "00":
            return f"{hour} {half}" if dice.chance(0.6) else f"{hour} o'clock"
        return f"{hour} {self._pair(minute)}" + (f" {half}" if dice.chance(0.5) else "")

    def _price(self, value: str) -> str:
        price = re.search(r"([0-9]{1,9})(?:\.([0-9]{2}))?", value.replace(",", ""))
        if not price:
            return self._words(value)
        dollar = ("buck" if self._dice.chance(0.1) else "dollar", "cents")
        unit, small = next((names for sign, names in SPOKEN["currencies"].items() if sign in value), dollar)
        whole, cents = int(price[1]), int(price[2] or 0)
        if cents and whole < 100 and self._dice.chance(0.5):
            return f"{cardinal(whole)} {self._pair(price[2])}"
        rest = f" and {cardinal(cents)} {small}" if cents else ""
        return f"{cardinal(whole)} {unit}{'s' * (whole != 1)}{rest}"

    def _quantity(self, value: str) -> str:
        number, _, unit = value.partition(" ")
        if unit in SPOKEN["units"]:
            return self._words(f"{number} {SPOKEN['units'][unit]}{'s' * (number != '1')}")
        return self._words(value.replace(" ft", " feet"))

    def _version(self, value: str) -> str:
        return self._words(value.replace(".", self._dice.one_of(" point ", " point ", " dot ")).replace("-rc", " r c "))

    def _online(self, value: str) -> str:
        """An address or a login: words, spelled letters, digits and the names of signs."""
        dice = self._dice
        value = re.sub(r" at | \[at\] |\(at\)", "@", value.lower()).replace(" dot ", ".")
        spell_share = dice.weighted({0.0: 65, 0.5: 15, 1.0: 20})
        dash = dice.one_of("dash", "dash", "hyphen")
        words: list[str] = []
        for part in re.findall(r"[0-9]+|[^\W\d_]+|\S", re.sub(r"^https?://", "", value)):
            if part.isdigit():
                words.append(self._in_pairs(part) if len(part) in (2, 4) and dice.chance(0.6) else self._run(part))
            elif not part.isalpha():
                words.append(dash if part == "-" else SPOKEN["symbols"].get(part, ""))
            elif part in SPOKEN["hosts"] and dice.chance(0.3):
                words.append(SPOKEN["hosts"][part])
            elif part not in ("co", "me") and (len(part) < 3 or not re.search("[aeiouy]", part)):
                words.append(" ".join(part) if dice.chance(0.7) else part)
            elif len(part) < 13 and dice.chance(spell_share):
                words.append(self.spell(part))
            else:
                words.append(_unglued(part) if dice.chance(0.8) else part)
            if part == "@":
                spell_share = 0
                if dice.chance(0.06):
                    words.insert(len(words) - dice.between(0, 1), dice.one_of("uh", "um"))
        return " ".join(filter(None, words))
