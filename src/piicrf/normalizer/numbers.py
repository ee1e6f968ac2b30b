"""Numbers as words, in the challenge's spelling: single spaces, no hyphens and no "and"."""

_SMALL = (
    "zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten",
    "eleven", "twelve", "thirteen", "fourteen", "fifteen", "sixteen", "seventeen", "eighteen", "nineteen",
)  # fmt: skip
_TENS = ("twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety")
_SCALES = ((10**12, "trillion"), (10**9, "billion"), (10**6, "million"), (1000, "thousand"), (100, "hundred"))
_IRREGULAR_ORDINALS = {
    "one": "first",
    "two": "second",
    "three": "third",
    "five": "fifth",
    "eight": "eighth",
    "nine": "ninth",
    "twelve": "twelfth",
}


def cardinal(n: int) -> str:
    """1204 is "one thousand two hundred four"."""
    if n < 0:
        return f"minus {cardinal(-n)}"
    if n < 20:
        return _SMALL[n]
    if n < 100:
        head, rest = _TENS[n // 10 - 2], n % 10
    else:
        size, name = next(scale for scale in _SCALES if n >= scale[0])
        head, rest = f"{cardinal(n // size)} {name}", n % size
    return f"{head} {cardinal(rest)}" if rest else head


def ordinal(n: int) -> str:
    """21 is "twenty first"."""
    *words, last = cardinal(n).split()
    regular = f"{last[:-1]}ieth" if last.endswith("y") else f"{last}th"
    return " ".join([*words, _IRREGULAR_ORDINALS.get(last, regular)])


def year(n: int) -> str:
    """1905 is "nineteen o five", 1900 "nineteen hundred", 2005 "two thousand five" and 2015 "twenty fifteen"."""
    if not 1000 <= n <= 9999 or n % 1000 < 10:
        return cardinal(n)
    century, rest = divmod(n, 100)
    if rest == 0:
        return f"{cardinal(century)} hundred"
    return f"{cardinal(century)} {'o ' if rest < 10 else ''}{cardinal(rest)}"


def digits(text: str, zero: str = "o") -> str:
    """The digits of `text` one by one: "40-7" is "four o seven". Other characters are silent."""
    return " ".join(_SMALL[int(digit)] if int(digit) else zero for digit in text if digit.isdecimal())
