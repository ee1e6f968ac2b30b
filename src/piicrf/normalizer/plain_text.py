"""Plain text to tokens, and spoken forms back into the text."""

import re
from collections.abc import Iterator, Sequence
from typing import TextIO

from piicrf.corpora.text_files import lines_of
from piicrf.errors import PiicrfError

_TOKEN = re.compile(
    r"""\d+(?:-\d+){2,}                  # a phone number or an ISO date; one hyphen is a range
      | [$£€]?\d+(?:[.,:]\d+)*(?:%|\w*)  # an amount, a decimal, a time or an ordinal
      | \w+(?:['’]\w+)*
      | \S""",
    re.VERBOSE,
)
_NOT_TEXT = re.compile("[\0\ud800-\udfff]")


def read_lines(stream: TextIO, name: str) -> Iterator[str]:
    for number, line in enumerate(lines_of(stream, name), 1):
        if _NOT_TEXT.search(line):
            raise PiicrfError(f"{name}:{number}: the line is not valid text; save the file as UTF-8")
        yield line.rstrip("\r\n")


def tokens_of(line: str) -> list[str]:
    return _TOKEN.findall(line)


def respoken(line: str, spoken: Sequence[str]) -> str:
    """The line with each token replaced. Its spacing stays, and words that would run together get a space."""
    parts, end, changed = [""], 0, False
    for match, form in zip(_TOKEN.finditer(line), spoken, strict=True):
        gap = line[end : match.start()]
        if not gap and (changed or form != match[0]) and parts[-1][-1:].isalnum() and form[:1].isalnum():
            gap = " "
        parts += [gap, form]
        end, changed = match.end(), form != match[0]
    return "".join(parts) + line[end:]
