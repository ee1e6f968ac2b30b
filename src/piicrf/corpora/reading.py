"""From decoded rows to examples: recognise each row's shape, map its labels, and check its spans."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

from piicrf.corpora.annotation_tools import note_unreviewed, refuse_unaccepted
from piicrf.corpora.label_studio import is_task, read_task
from piicrf.corpora.labels import LabelMapper, type_name
from piicrf.corpora.offsets import trimmed
from piicrf.corpora.records import read_records
from piicrf.corpora.rows import BadRow, Draft, LeftOut, Place, fields_of
from piicrf.corpora.source import Source
from piicrf.corpora.span_rows import TEXT_FIELDS, read_span_row
from piicrf.corpora.token_rows import is_token_row, read_token_row
from piicrf.errors import PiicrfError
from piicrf.spans import LABEL_SEPARATOR, OUTSIDE, Example, Span
from piicrf.tags import DEFAULT_TYPES, TYPE_NAME

SAMPLED_ROWS = 1_000
_HANDLE = re.compile(r"(?<!\w)@(\w+)")


@dataclass(frozen=True, slots=True)
class GoodRow:
    """A good row: its example, and the draft that still has the file's labels."""

    example: Example
    draft: Draft


def read_examples(source: Source, *, skip_bad: bool = False) -> Iterator[Example]:
    """Stream the source's examples. A bad row raises PiicrfError unless `skip_bad`; a broken file always does."""
    for place, row in read_rows(source, mapper_for(source)):
        if isinstance(row, GoodRow):
            yield row.example
        elif not skip_bad:
            raise PiicrfError(f"{place}: {row}")


def mapper_for(source: Source) -> LabelMapper:
    """Settle the source's label map from its first labelled rows."""
    labels: set[str] = set()
    labelled = 0
    for _, record in read_records(source):
        try:
            marks = _draft(record, source).marks
        except LeftOut:
            continue
        except BadRow:
            marks = None  # counted, so that a file of bad rows is refused early
        labels.update(mark.label for mark in marks or ())
        labelled += marks != []
        if labelled == SAMPLED_ROWS:
            break
    return LabelMapper(source, labels)


def read_rows(
    source: Source, mapper: LabelMapper, left_out: Callable[[str, Place], None] | None = None
) -> Iterator[tuple[Place, GoodRow | BadRow]]:
    """Every row of the source, good or bad. `left_out` is told of those that the file itself turns down."""
    row: GoodRow | BadRow | None = None
    for place, record in read_records(source):
        try:
            draft = _draft(record, source)
            row = GoodRow(_example(draft, mapper), draft)
        except LeftOut as reason:
            if left_out:
                left_out(str(reason), place)
            continue
        except BadRow as problem:
            row = problem
        yield place, row
    if row is None:
        raise PiicrfError(f"{source.path} holds no rows, or only rejected ones")


def _draft(record: Any, source: Source) -> Draft:
    if isinstance(record, BadRow):
        raise record
    row = fields_of(record, "a row")
    refuse_unaccepted(row)
    if is_task(row):
        return read_task(row)
    if is_token_row(row):
        return read_token_row(row, source.tags)
    if any(name in row for name in TEXT_FIELDS):
        draft = read_span_row(row)
        note_unreviewed(draft, record, row)
        return draft
    raise BadRow("the row has no text; it needs text, source_text, full_text, data.text or tokens")


def _as_handle(text: str, span: Span) -> Span:
    """Corpora of posts tag a handle as the person, place or firm that owns it. To us it is a user name."""
    handle = _HANDLE.match(text, span.start - (text[span.start - 1 : span.start] == "@"))
    if not handle or handle.end() != span.end or LABEL_SEPARATOR not in span.label:
        return span
    return Span(handle.start(1), span.end, "USERNAME|O" if span.optional else "USERNAME")


def _example(draft: Draft, mapper: LabelMapper) -> Example:
    text = draft.text
    marks = ((start, end, mapper.label(written)) for start, end, written in draft.marks)
    spans = sorted({Span(*trimmed(text, start, end), label) for start, end, label in marks if label != OUTSIDE})
    spans = [_as_handle(text, span) for span in spans if text[span.start : span.end] != "@"]
    for one, other in pairwise(spans):
        if other.start < one.end:
            raise BadRow(
                f"spans {one.start}-{one.end} ({one.label}) and {other.start}-{other.end} ({other.label}) overlap; "
                "keep one, or drop a label with FILE,labels=NAME:O"
            )
    clusters = (sorted({trimmed(text, *mention) for mention in cluster}) for cluster in draft.clusters if cluster)
    if not all(TYPE_NAME.fullmatch(name) for name in draft.unmarked):
        raise BadRow("unmarked must be a list of type names")
    unmarked = mapper.unmarked
    if extra := draft.unmarked if draft.annotated else DEFAULT_TYPES + mapper.sampled_types:
        unmarked = tuple(dict.fromkeys([*map(type_name, extra), *unmarked]))
    return Example(text, tuple(spans), tuple(sorted(map(tuple, clusters))), unmarked)
