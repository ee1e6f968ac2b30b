"""Tokens with tags (BIO, IOB1, BIOES, BILOU or bare names), turned into natural text with spans."""

import re
from collections.abc import Sequence
from typing import Any

from piicrf.corpora.rows import BadRow, Draft, Mark, first_of, list_of, text_of
from piicrf.corpora.span_rows import SPAN_FIELDS, TEXT_FIELDS
from piicrf.spans import ANY_LABEL, OUTSIDE, Mention

TOKEN_FIELDS = ("tokens", "words")
TAG_FIELDS = ("ner_tags", "tags", "ner", "labels")

_PREFIXED = re.compile(r"([BIESLU])[-_](.+)", re.IGNORECASE)
_CLOSING = re.compile(r"[.,;:!?…%।،]+|[)\]}”’»']|''|n['’]t|['’](s|m|d|re|ve|ll)", re.IGNORECASE)
# Chinese, Japanese and Thai put no spaces between words.
_UNSPACED = re.compile("[\u0e00-\u0e7f\u3001-\u30ff\u3400-\u9fff\uff01-\uff9f]")
_OPENING = frozenset(["(", "[", "{", "“", "‘", "«", "``", "$", "£", "¿", "¡"])


def is_token_row(row: dict[str, Any]) -> bool:
    """Rows that have tokens beside a text with spans are read by their spans."""
    if first_of(row, TOKEN_FIELDS) is None:
        return False
    if first_of(row, TEXT_FIELDS) is None:
        return True
    return any(name in row for name in TAG_FIELDS) and not any(name in row for name in SPAN_FIELDS if name != "labels")


def read_token_row(row: dict[str, Any], tag_names: Sequence[str]) -> Draft:
    """The row's own text is used where the tokens spell it."""
    tokens, tags = _items(first_of(row, TOKEN_FIELDS), "tokens"), _items(first_of(row, TAG_FIELDS), "ner_tags")
    if len(tokens) != len(tags):
        raise BadRow(f"the row has {len(tokens)} tokens and {len(tags)} tags; ner_tags needs one for each token")
    if not all(isinstance(token, str) for token in tokens):
        raise BadRow("each token must be a string")
    tokens = [token.strip() for token in tokens]
    given = first_of(row, TEXT_FIELDS)
    offsets = _align(given, tokens) if isinstance(given, str) else None
    text, offsets = _join(tokens, tags) if offsets is None else (given, offsets)
    draft = Draft(text_of(text))
    if given and text is not given:
        draft.notes.append("whose tokens do not spell their text, rebuilt from the tokens")
    current = None
    for (start, end), tag in zip(offsets, tags, strict=True):
        prefix, label = _split_tag(tag, tag_names)
        if label.upper() == OUTSIDE:
            current = None
            if prefix:
                # Such a tag has lost its type. In Universal NER it is often on a surname, which O would teach to leak.
                draft.notes.append("with a tag B-O or I-O, read as * on a capitalised word and as O elsewhere")
                if text[start:end][:1].isupper():
                    draft.marks.append(Mark(start, end, ANY_LABEL))
        elif start == end:
            current = current if prefix in ("", "I") else None
        else:
            if label == current and prefix in ("", "I", "E", "L"):
                start = draft.marks.pop().start
            elif prefix == "I":
                draft.notes.append("with a span that opens with I-, read as B-")
            draft.marks.append(Mark(start, end, label))
            current = label if prefix in ("", "B", "I") else None
    return draft


def _items(value: Any, what: str) -> list[Any]:
    if isinstance(value, str) and not re.match(r"""\s*\[\s*["'\d\]]""", value):
        return value.split()
    return list_of(value, what)


def _split_tag(tag: Any, names: Sequence[str]) -> tuple[str, str]:
    if tag == OUTSIDE:
        return "", OUTSIDE
    if type(tag) is int or (isinstance(tag, str) and re.fullmatch("[0-9]{1,9}", tag)):
        if not 0 <= int(tag) < len(names):
            raise BadRow("a numeric tag has no name; list the names in order, as in FILE,tags=O+B-PER+I-PER")
        tag = names[int(tag)]
    if not isinstance(tag, str) or not tag.strip():
        raise BadRow("each tag must be a name such as O or B-PER")
    match = _PREFIXED.fullmatch(tag.strip())
    return (match[1].upper(), match[2]) if match else ("", tag.strip())


def _align(text: str, tokens: list[str]) -> list[Mention] | None:
    offsets = []
    position = 0
    for token in tokens:
        while token and text[position : position + 1].isspace():
            position += 1
        if not text.startswith(token, position):
            return None
        offsets.append((position, position + len(token)))
        position += len(token)
    return None if text[position:].strip() else offsets


def _join(tokens: list[str], tags: list[Any]) -> tuple[str, list[Mention]]:
    pieces: list[str] = []
    offsets = []
    length = 0
    attach, quoting = True, False
    for token, tag in zip(tokens, tags, strict=True):
        if token:
            is_quote = token == '"'
            attach = attach or bool(_UNSPACED.match(token))
            if not (attach or _CLOSING.fullmatch(token) or (is_quote and quoting)):
                pieces.append(" ")
                length += 1
            quoting ^= is_quote
            opens_handle = token == "@" and tag not in (OUTSIDE, 0)
            attach = token in _OPENING or (is_quote and quoting) or opens_handle or bool(_UNSPACED.match(token[-1]))
        pieces.append(token)
        offsets.append((length, length + len(token)))
        length += len(token)
    return "".join(pieces), offsets
