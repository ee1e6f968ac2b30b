"""What the model need not read, because no word can stand there. The rules still search all of it."""

import re
from collections.abc import Iterator
from itertools import groupby

from piicrf.text.view import Edit, View

# As `cat -n`, `grep -n` and coding agents write them. A larger number might be someone's.
_LINE_NUMBER = re.compile(r"^ *+0*([1-9][0-9]{0,3})(?:[\t\u2192]|[:|](?![^ \r\n]))", re.MULTILINE)
_FEWEST_NUMBERED_LINES = 4
_LONG_RUN = re.compile(r"(?P<encoded>[A-Za-z0-9+/]{64,})|([-=*#_~.])\2{5,}")
_KEPT_ENCODED, _KEPT_MARKS = 40, 5
# Base64 has a plus or a slash in every 32 characters. A path, or words with pluses between them, has far more.
_SHORTEST_MEAN_PART = 16


def shortened(view: View) -> View:
    """Without the numbers of consecutive lines, and with only the beginning of a hash, of base64 and of a ruled line.

    The last character that is left of a run stands for all the rest, so a span that reaches it covers them.
    """
    view = view.edited(_line_numbers(view.text))
    return view.edited(_long_runs(view.text))


def _line_numbers(text: str) -> Iterator[Edit]:
    for _, group in groupby(enumerate(_LINE_NUMBER.finditer(text)), lambda found: int(found[1][1]) - found[0]):
        if len(numbers := [number.span() for _, number in group]) >= _FEWEST_NUMBERED_LINES:
            yield from ((start, end, "") for start, end in numbers)


def _long_runs(text: str) -> Iterator[Edit]:
    for found in _LONG_RUN.finditer(text):
        run, kept = (found[0].rstrip("+/"), _KEPT_ENCODED) if found["encoded"] else (found[0], _KEPT_MARKS)
        if len(run) > kept and (run.count("+") + run.count("/")) * _SHORTEST_MEAN_PART <= len(run):
            yield found.start() + kept - 1, found.start() + len(run), run[-1]
