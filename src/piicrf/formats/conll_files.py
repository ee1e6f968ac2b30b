"""CoNLL and IOB2 files: one token a line, and a blank line after each sentence."""

import csv
import re
from collections.abc import Iterator
from itertools import chain
from typing import NamedTuple, TextIO

from piicrf.errors import PiicrfError
from piicrf.formats.rows import MAX_ROW_CHARACTERS, BadRow, Place, Record, field_name
from piicrf.formats.text_files import lines_of
from piicrf.formats.token_rows import TAG_FIELDS, TOKEN_FIELDS

_TAG = re.compile(r"O|[BIESLU][-_]\S.*", re.IGNORECASE)
_METADATA = re.compile(r"#\s*([\w. ]+?) = ?(.*)")
_WORD_NUMBER = re.compile(r"\d+([-.]\d+)?")
_HEADINGS = {"token", "word", "tag", "label", "ner", "ner_tag", *TOKEN_FIELDS, *TAG_FIELDS}


class Layout(NamedTuple):
    """How a line splits, and which columns matter. Without `prefixed`, tags are bare names or numbers."""

    separator: str
    token: int
    tag: int
    prefixed: bool


def find_layout(lines: list[str], *, numeric_tags: bool) -> Layout | None:
    """The first way to split the lines that gives a column of tags."""
    lines = [line for line in lines if line.strip(" \t,;") and not line.startswith(("#", "-DOCSTART-"))]
    for separator in "\t ,;":
        table = [cells for line in lines if (cells := _split(line, separator))]
        if not table:
            return None
        found = []
        for column in range(1, min(max(map(len, table)), 16)):
            tags = [cells[column].upper() for cells in table if len(cells) > column]
            valid = sum(bool(_TAG.fullmatch(tag)) or (numeric_tags and tag.isdecimal()) for tag in tags)
            if valid * 2 >= len(table) and "B-NP" not in tags:  # CoNLL-2003 has syntactic chunks too
                found.append((column, any(tag != "O" and _TAG.fullmatch(tag) for tag in tags)))
        if found:
            tag, prefixed = max(found, key=lambda candidate: candidate[1])
            numbered = tag > 1 and sum(bool(_WORD_NUMBER.fullmatch(cells[0])) for cells in table) > len(table) * 0.7
            return Layout(separator, int(numbered), tag, prefixed)
    return None


def read_conll(stream: TextIO, name: str, layout: Layout) -> Iterator[Record]:
    """One token row for each sentence, placed at its first token, or at its first bad line."""
    tokens: list[str] = []
    tags: list[str] = []
    text = None
    bad: Record | None = None
    first = size = 0
    for number, line in enumerate(chain(lines_of(stream, name), [""]), 1):
        if not line.strip().strip(layout.separator) or line.startswith("-DOCSTART-"):
            if bad or tokens:
                yield bad or (Place(name, first), {"tokens": tokens, "ner_tags": tags, "text": text})
                tokens, tags, text, bad, size = [], [], None, None, 0
            continue
        size += len(line)
        if size > MAX_ROW_CHARACTERS:
            limit = f"{MAX_ROW_CHARACTERS:,} characters"
            raise PiicrfError(f"{name}:{number}: a sentence has more than {limit}; put blank lines between sentences")
        line = line.rstrip("\r\n")
        if metadata := _METADATA.match(line):
            text = metadata[2] if metadata[1].lower() == "text" else text
            continue
        cells = _split(line, layout.separator)
        token, tag = (cells[layout.token], cells[layout.tag]) if len(cells) > layout.tag else ("", "")
        if not first and field_name(token) in _HEADINGS and field_name(tag) in _HEADINGS:
            continue
        if layout.token and not cells[0].isdecimal() and _WORD_NUMBER.fullmatch(cells[0]):
            continue  # CoNLL-U repeats the words of a contraction under a range
        if _TAG.fullmatch(tag) or (tag and not layout.prefixed and not line.startswith("# ")):
            first = first if tokens else number
            tokens.append(token)
            tags.append(tag)
        elif not (line.startswith("# ") or (line.startswith("#") and not tokens)):
            problem = f"column {layout.tag + 1} must hold a tag such as O or B-PER; start a comment with '# '"
            bad = bad or (Place(name, number), BadRow(problem))


def _split(line: str, separator: str) -> list[str]:
    if separator == " ":
        return re.split("[ \t]+", line.strip(" \t"))
    if separator == "\t":
        return [cell.strip() for cell in line.split("\t")]
    try:
        return [cell.strip() for cell in next(csv.reader([line], delimiter=separator))] or [""]
    except csv.Error:
        return [""]
