"""What Prodigy's rows and Label Studio's flat exports (CSV and JSON-MIN) say of their own review."""

from typing import Any

from piicrf.corpora.rows import Draft, LeftOut, field_name

_ANNOTATION_FIELDS = ("annotation_id", "annotator")


def is_rejected(fields: dict[str, Any]) -> bool:
    """Whether Prodigy's user turned down a row or a span, or passed over it."""
    return str(fields.get("answer")).strip().lower() in ("reject", "ignore")


def is_reviewed(row: dict[str, Any]) -> bool:
    """Whether someone went through the text. Both tools may then write no field for an empty list of spans."""
    accepted = str(row.get("answer")).strip().lower() == "accept"
    return accepted or any(str(row.get(name, "")).strip().lower() not in ("", "nan") for name in _ANNOTATION_FIELDS)


def refuse_unaccepted(row: dict[str, Any]) -> None:
    if is_rejected(row):
        raise LeftOut("whose answer is reject or ignore, left out")


def note_unreviewed(draft: Draft, record: dict[str, Any], row: dict[str, Any]) -> None:
    """Keep text that nobody went through from being learned as free of personal data. `record` has the nulls too."""
    if row.get("_view_id") == "ner" or row.get("_view_id") == "spans":
        draft.annotated = False
        draft.notes.append("from a yes-or-no question about their spans, read with every type unmarked")
    elif not draft.marks and not is_reviewed(row) and "annotation_id" in map(field_name, map(str, record)):
        draft.annotated, draft.has_label_field = False, True
        draft.notes.append("with no annotation, read with every type unmarked")
