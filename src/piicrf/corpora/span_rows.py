"""A text with its spans: piicrf's examples, and Kiji, ai4privacy, Presidio, Nemotron-PII, Gretel and other rows."""

import re
from itertools import chain
from typing import Any

from piicrf.corpora.annotation_tools import is_rejected, is_reviewed
from piicrf.corpora.offsets import Claim, locate, offset_of, to_code_points, value_of
from piicrf.corpora.rows import BadRow, Draft, Mark, fields_of, first_of, list_of, text_of
from piicrf.spans import ANY_LABEL, LABEL_SEPARATOR, OUTSIDE, Mention

TEXT_FIELDS = ("text", "source_text", "full_text", "unmasked_text", "generated_text")
SPAN_FIELDS = ("spans", "privacy_mask", "pii_spans", "entities", "ents", "label", "labels")
# Among a span's labels in Label Studio, this one says that the span may also be nothing.
UNSURE = "UNSURE"
_START = ("start", "start_position", "start_offset", "start_pos", "begin")
_END = ("end", "end_position", "end_offset", "end_pos")
_LABEL = ("label", "entity_type", "labels", "type", "types", "entity_group", "entity")
_VALUE = ("value", "entity_value", "text")
_NOT_SPANS = (*TEXT_FIELDS, "clusters", "coreferences", "tokens")
_WRITTEN_TABLE = re.compile(r"""\s*\[\s*(\{\s*["']|[\[(]\s*\d)""")


def read_span_row(row: dict[str, Any]) -> Draft:
    """Spans with offsets are checked against their values; the others are located."""
    draft = Draft(text_of(first_of(row, TEXT_FIELDS)))
    placed: list[tuple[Claim, str]] = []
    unplaced: dict[str, list[str]] = {}
    for item in _span_list(row, draft):
        is_triple = isinstance(item, list | tuple) and len(item) == 3
        span = dict(zip(("start", "end", "label"), item, strict=True)) if is_triple else fields_of(item, "a span")
        if is_rejected(span):
            draft.notes.append("with a rejected span, left out")
            continue
        if first_of(span, _LABEL[:-1]) is not None:  # `entity` is the label in some files, and the value in others
            span.setdefault("text", span.get("entity") if first_of(span, _START) is None else None)
        start, end, value = first_of(span, _START), first_of(span, _END), value_of(first_of(span, _VALUE))
        label = label_of(first_of(span, _LABEL))
        if start is not None or end is not None:
            placed.append((Claim(offset_of(start), offset_of(end), value), label))
        elif value and value.strip():
            unplaced.setdefault(value.strip(), []).append(label)
        else:
            raise BadRow("a span needs start and end, or a value")
    offsets = to_code_points(draft.text, [claim for claim, _ in placed], draft.notes)
    draft.marks = [Mark(*place, label) for place, (_, label) in zip(offsets, placed, strict=True)]
    if unplaced:
        _mark_values(draft, unplaced, offsets)
    for cluster in list_of(row.get("clusters"), "clusters"):
        draft.clusters.append([_mention(draft.text, pair) for pair in list_of(cluster, "a cluster")])
    if "coreferences" in row:
        draft.clusters += _coreferences(draft, list_of(row["coreferences"], "coreferences"))
    draft.unmarked = tuple(map(str, list_of(row.get("unmarked"), "unmarked")))
    return draft


def label_of(value: Any) -> str:
    """A span's label. Several on one span make a partial label."""
    names = value if isinstance(value, list) else [value]
    if not names or not all(isinstance(name, str) and name.strip() for name in names):
        raise BadRow("a span needs a label, which is a name such as EMAIL")
    if value == [UNSURE]:
        return ANY_LABEL
    return LABEL_SEPARATOR.join(OUTSIDE if name == UNSURE and len(names) > 1 else name for name in names)


def _span_list(row: dict[str, Any], draft: Draft) -> list[Any]:
    names = [name for name in SPAN_FIELDS if name in row]
    if len(names) > 1:  # beside a list of spans, `label` is often a class of the whole text
        names = [name for name in names if not name.startswith("label")] or names
    for name in names:
        if spans := list_of(row[name], name):
            return spans
    # Spans under an unknown name must not be learned as text without personal data.
    tables = [table for name, value in row.items() if name not in _NOT_SPANS and (table := _table(value))]
    if not names and tables:
        likely = [table for table in tables if _is_span(table[0])]
        if len(likely) != 1:
            raise BadRow("the row has a list under an unknown name, and no spans; call the list of spans `spans`")
        draft.notes.append("with spans under an unknown name, read as the labels")
        return likely[0]
    if not names and not is_reviewed(row):
        draft.has_label_field = False
    return []


def _table(value: Any) -> list[Any]:
    """The value as a list of objects or of lists, if it is one."""
    if isinstance(value, str):
        if not _WRITTEN_TABLE.match(value):
            return []
    elif not isinstance(value, list | dict):
        return []
    try:
        items = list_of(value, "a field")
    except BadRow:
        return [value] if isinstance(value, str) else []  # it may be spans that are cut short
    return items if items and isinstance(items[0], dict | list | tuple) else []


def _is_span(item: Any) -> bool:
    if isinstance(item, dict):
        span = fields_of(item, "a span")
        return first_of(span, _LABEL) is not None and first_of(span, _START) is not None
    return isinstance(item, list | tuple) and list(map(type, item)) == [int, int, str]


def _mark_values(draft: Draft, labels_by_value: dict[str, list[str]], taken: list[Mention]) -> None:
    found = locate(draft.text, labels_by_value, taken)
    missing = [value for value in labels_by_value if value not in found]
    if missing and len(lower := draft.text.lower()) == len(draft.text):
        in_any_case = locate(lower, map(str.lower, missing), [*taken, *chain.from_iterable(found.values())])
        found |= {value: in_any_case[value.lower()] for value in missing if value.lower() in in_any_case}
    for number, (value, labels) in enumerate(labels_by_value.items(), 1):
        if value not in found:
            raise BadRow(f"value {number} is not in the text as whole words of its own; correct it, or give offsets")
        distinct = list(dict.fromkeys(labels))
        if len(distinct) > 1:
            draft.notes.append("with one value under several labels and no offsets")
        if len(labels) != len(found[value]):
            labels = [LABEL_SEPARATOR.join(distinct)] * len(found[value])
        draft.marks += [Mark(*place, label) for place, label in zip(found[value], labels, strict=True)]


def _mention(text: str, pair: Any) -> Mention:
    if not isinstance(pair, list | tuple) or len(pair) != 2:
        raise BadRow("a cluster must be a list of [start, end] pairs")
    start, end = map(offset_of, pair)
    if not 0 <= start < end <= len(text):
        raise BadRow(f"mention {start}-{end} is empty or out of range: the text has {len(text)} characters")
    return start, end


def _coreferences(draft: Draft, entries: list[Any]) -> list[list[Mention]]:
    """Kiji names mentions by their words. Words that two clusters share cannot be placed, and are left out."""
    clusters: list[list[Mention]] = [[] for _ in entries]
    claims: list[tuple[int, Claim]] = []
    owners: dict[str, set[int]] = {}
    for number, entry in enumerate(entries):
        for item in list_of(fields_of(entry, "a coreference").get("mentions"), "mentions"):
            mention = {"text": item} if isinstance(item, str) else fields_of(item, "a mention")
            start, end, value = first_of(mention, _START), first_of(mention, _END), value_of(first_of(mention, _VALUE))
            if start is None:
                owners.setdefault((value or "").strip(), set()).add(number)
            else:
                claims.append((number, Claim(offset_of(start), offset_of(end), value)))
    offsets = to_code_points(draft.text, [claim for _, claim in claims], draft.notes)
    for (number, _), place in zip(claims, offsets, strict=True):
        clusters[number].append(place)
    found = locate(draft.text, owners, offsets)
    for value, numbers in owners.items():
        if value in found and len(numbers) == 1:
            clusters[min(numbers)] += found[value]
        else:
            draft.notes.append("with a coreference mention that is absent or ambiguous, left out")
    return clusters
