"""CoNLL and IOB2 files: one token a line, and a blank line after each sentence."""

import csv
import re
from collections.abc import Iterator
from typing import NamedTuple, TextIO

from piicrf.corpora.rows import MAX_ROW_CHARACTERS, BadRow, Place, Record, field_name
from piicrf.corpora.text_files import lines_of
from piicrf.corpora.token_rows import TAG_FIELDS, TOKEN_FIELDS
from piicrf.errors import PiicrfError
from piicrf.spans import ANY_LABEL

MAX_SENTENCE_LINES = 100_000

_TAG = re.compile(
    r"O(#O)?|[BIESLU][-_]\S+( (?!O\b|[BIESLU]-)\S+)*", re.IGNORECASE
)  # one tag, whose label may have spaces
_INNER_TAG = re.compile(r"[BI]-\w+")
_METADATA = re.compile(r"#\s*([\w. ]+?) = ?(.*)")
_WORD_RANGE = re.compile(r"\d+[-.]\d+")
_TOKEN_HEADINGS = {"token", "word", "text", *TOKEN_FIELDS}
_TAG_HEADINGS = {"tag", "label", "ner_tag", *TAG_FIELDS}


class Layout(NamedTuple):
    """How a line splits, and which columns matter. Without `prefixed`, tags are bare names or numbers."""

    separator: str
    token: int
    tag: int
    prefixed: bool
    sentence: int | None = None  # a column that numbers sentences, in place of blank lines
    tag_is_last: bool = False  # then a space inside a tag is part of its label


def find_layout(lines: list[str], separators: str, *, numeric_tags: bool) -> Layout | None:
    """The first way to split the lines that gives a column of tags."""
    lines = [line for line in lines if line.strip(" \t,;") and not line.startswith(("#", "-DOCSTART-"))]
    for separator in separators:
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
            ends = {len(cells) == tag + 1 for cells in table if cells[tag : tag + 1] == ["O"]}
            is_last = separator == " " and ends == {True}
            for cells in table[:5]:
                names = list(map(field_name, cells))
                if (words := _TOKEN_HEADINGS.intersection(names)) and _TAG_HEADINGS.intersection(names[tag : tag + 1]):
                    sentence = next((column for column, name in enumerate(names) if name.startswith("sent")), None)
                    return Layout(separator, min(map(names.index, words)), tag, prefixed, sentence, is_last)
            numbered = tag > 1 and sum(cells[0].isdecimal() for cells in table) > len(table) * 0.7
            return Layout(separator, int(numbered), tag, prefixed, None, is_last)
    return None


def read_conll(stream: TextIO, name: str, layout: Layout) -> Iterator[Record]:
    """One token row for each sentence, placed at its first token, or at its first bad line."""
    for block in _blocks(stream, name, layout):
        tokens: list[str] = []
        tags: list[str] = []
        inner_tags: list[str] = []
        text, first = None, 0
        for number, line, cells in block:
            has_columns = len(cells) > max(layout.token, layout.tag)
            token, tag = (cells[layout.token], cells[layout.tag]) if has_columns else ("", "")
            if layout.tag_is_last and tag.upper() != "O" and _TAG.fullmatch(tag):
                tag = " ".join(cells[layout.tag :])
            if layout.prefixed and (damaged := re.fullmatch("-([A-Z]*)", tag)):  # it has lost its prefix, or all
                tag = f"I-{damaged[1]}" if damaged[1] else f"B-{ANY_LABEL}"
            if metadata := _METADATA.match(line):
                text = metadata[2] if metadata[1].lower() == "text" else text
            elif not tokens and field_name(token) in _TOKEN_HEADINGS and field_name(tag) in _TAG_HEADINGS:
                continue
            elif line == "O":
                continue  # its token was a blank
            elif layout.token and _WORD_RANGE.fullmatch(cells[0]) and not _TAG.fullmatch(tag):
                continue  # CoNLL-U writes a contraction whole before its words
            elif _TAG.fullmatch(tag) or (tag and not layout.prefixed and not line.startswith("# ")):
                first = first or number
                tokens.append(token)
                tags.append(tag)
                inner_tags.append(cells[layout.tag + 1] if len(cells) > layout.tag + 1 else "")
            elif not (line.startswith("# ") or (line.startswith("#") and not tokens)):
                problem = f"column {layout.tag + 1} must hold a tag such as O or B-PER; start a comment with '# '"
                yield Place(name, number), BadRow(problem)
                break
        else:
            if tokens:
                yield Place(name, first), {"tokens": tokens, "ner_tags": _flattened(tags, inner_tags), "text": text}


def _flattened(tags: list[str], inner_tags: list[str]) -> list[str]:
    """Nested tags stand in the next column, or after a #. A name inside a title may then be taken for either."""
    pairs = [tag.split("#")[:2] if "#" in tag else [tag, inner] for tag, inner in zip(tags, inner_tags, strict=True)]
    is_nested = all(inner == "O" or (outer != "O" and _INNER_TAG.fullmatch(inner)) for outer, inner in pairs)
    flat: list[str] = []
    for outer, inner in pairs:
        tag = f"{outer}|{inner[2:]}" if is_nested and inner != "O" and inner[2:] != outer[2:] else outer
        is_new = flat and tag.startswith("I-") and tag[2:] != flat[-1][2:] and "|" in tag + flat[-1]
        flat.append(f"B-{tag[2:]}" if is_new else tag)
    return flat


def _blocks(stream: TextIO, name: str, layout: Layout) -> Iterator[list[tuple[int, str, list[str]]]]:
    """The number, text and cells of each line of each sentence."""
    block: list[tuple[int, str, list[str]]] = []
    sentence = ""
    size = 0
    for number, line in enumerate(lines_of(stream, name), 1):
        line = line.rstrip("\r\n")
        cells = _split(line, layout.separator)
        is_blank = not any(cells) or line.startswith("-DOCSTART-")
        previous = sentence
        if layout.sentence is not None and len(cells) > layout.sentence:
            sentence = cells[layout.sentence] or sentence
        if block and (is_blank or sentence != previous):
            yield block
            block, size = [], 0
        if not is_blank:
            block.append((number, line, cells))
            size += len(line)
            if size > MAX_ROW_CHARACTERS or len(block) > MAX_SENTENCE_LINES:
                raise PiicrfError(
                    f"{name}:{block[0][0]}: the sentence has more than {MAX_SENTENCE_LINES:,} lines or "
                    f"{MAX_ROW_CHARACTERS:,} characters; put a blank line after each sentence"
                )
    yield block


def _split(line: str, separator: str) -> list[str]:
    if separator == " ":
        return re.split("[ \t]+", line.strip(" \t"))
    if separator == "\t":
        return [cell.strip() for cell in line.split("\t")]
    try:
        return [cell.strip() for cell in next(csv.reader([line], delimiter=separator))] or [""]
    except csv.Error:
        return [""]
