"""A text of any length as the parts of one record."""

import re
from collections.abc import Iterable, Iterator

from piicrf.policy.tables import open_heading
from piicrf.redact_files.parts import Field, Part

PART_CHARACTERS = 128_000
# The model reads so much on both sides of a part, which is enough for a private key that the cut runs through.
CONTEXT_CHARACTERS = 4_000

# A part ends at the first of these that its second half has.
_BREAKS = ("\n\n", "\r\n\r\n", "\n", "\r", "),", " ", ",")
_ROW_END = re.compile(r"\), ?(?=\()")
_LINE_END = re.compile(r"\r\n?|\n")


def text_parts(pieces: Iterable[str], name: str) -> Iterator[Part]:
    before, line = "", 1
    for text, after in _cut(pieces):
        yield Part(text, [Field((), text, is_whole_text=True)], 1, line, before, after)
        line += len(_LINE_END.findall(text))
        before = _lead_in(before + text)


def _cut(pieces: Iterable[str]) -> Iterator[tuple[str, str]]:
    """Each stretch, with the start of what follows it."""
    held: list[str] = []
    size = 0
    for piece in pieces:
        held.append(piece)
        size += len(piece)
        while size > PART_CHARACTERS + CONTEXT_CHARACTERS:
            text = "".join(held)
            places = ((text.rfind(mark, PART_CHARACTERS // 2, PART_CHARACTERS), mark) for mark in _BREAKS)
            end = next((at + len(mark) for at, mark in places if at >= 0), PART_CHARACTERS)
            yield text[:end], text[end : end + CONTEXT_CHARACTERS]
            held, size = [text[end:]], size - end
    yield "".join(held), ""


def _lead_in(text: str) -> str:
    """The last lines, under the heading of a table that is still open."""
    start = max(len(text) - CONTEXT_CHARACTERS, 0)
    line_end = _LINE_END.search(text, start, len(text) - 2)
    line = line_end.end() if line_end else max(text.rfind(end, 0, start) for end in "\r\n") + 1
    if len(text) - line <= PART_CHARACTERS // 4:
        return open_heading(text[:line]) + text[line:]
    # A dump may have all of an INSERT's rows on one line, so that line's first row and its last ones are joined.
    first, last = _ROW_END.search(text, line, line + PART_CHARACTERS // 4), _ROW_END.search(text, start)
    rows = text[line : first.end()] + text[last.end() :] if first and last else text[start:]
    return open_heading(text[:line]) + rows
