"""Exports of annotation tools and public data sets, which must not teach wrong labels."""

import csv
import io
import json

import pytest

from piicrf.corpora import Source, read_examples
from piicrf.corpora.check import check
from piicrf.errors import PiicrfError
from piicrf.tags import DEFAULT_TYPES

NAME = "FIRSTNAME|SURNAME"
TEXT = "Send it to Hedda Voss"
SPAN = {"start": 11, "end": 21, "label": "PERSON"}


def lines(*rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


def table(*rows):
    stream = io.StringIO()
    writer = csv.DictWriter(stream, list(rows[0]))
    writer.writeheader()
    writer.writerows(
        {key: json.dumps(cell) if isinstance(cell, list) else cell for key, cell in row.items()} for row in rows
    )
    return stream.getvalue()


@pytest.fixture
def source(tmp_path):
    def write(content, options=""):
        (tmp_path / "export").write_text(content, newline="")
        return Source.parse(f"{tmp_path}/export{options}")

    return write


def values(source):
    return [[(row.text[span.start : span.end], span.label) for span in row.spans] for row in read_examples(source)]


@pytest.mark.parametrize("write", [lines, table])
@pytest.mark.parametrize("control", ["label", "people"])
def test_label_studio_s_flat_exports_tell_unannotated_from_harmless(source, write, control):
    export = source(
        write(
            {"text": TEXT, "annotation_id": 7, control: [SPAN]},
            {"text": "All is well", "annotation_id": 8},
            {"text": "Ring Tomas", "annotation_id": None},
        )
    )
    assert values(export) == [[("Hedda Voss", NAME)], [], []]
    assert [set(row.unmarked) >= set(DEFAULT_TYPES) for row in read_examples(export)] == [False, False, True]
    assert "1 row with no annotation" in check([export]).summary()


def test_a_space_in_a_conll_tag_is_part_of_its_label(source):
    content = "Ask -X- _ O\nTomas -X- _ B-First name\n4 -X- _ B-Date of birth\nMay -X- _ I-Date of birth\n"
    assert values(source(content)) == [[("Tomas", "FIRSTNAME"), ("4 May", "DATEOFBIRTH")]]
    assert values(source("Ask O verb\nTomas B-FIRSTNAME noun\n")) == [[("Tomas", "FIRSTNAME")]]


def test_only_what_prodigy_s_user_accepted_is_learned(source):
    tokens = [{"text": "Fine", "start": 0, "end": 4, "id": 0}]
    wrong = {"start": 0, "end": 4, "label": "VERB"}
    export = source(
        lines(
            {"text": TEXT, "spans": [wrong], "answer": "reject"},
            {"text": TEXT, "answer": "ignore"},
            {"text": TEXT, "spans": [{**wrong, "answer": "reject"}, SPAN], "answer": "accept"},
            {"text": "Fine", "tokens": tokens, "answer": "accept"},
            {"text": f"{TEXT} or Tomas", "spans": [SPAN], "answer": "accept", "_view_id": "ner"},
        )
    )
    assert values(export) == [[("Hedda Voss", NAME)], [], [("Hedda Voss", NAME)]]
    assert ["FIRSTNAME" in row.unmarked for row in read_examples(export)] == [False, False, True]
    report = check([export])
    assert (report.rows, report.skipped) == ((3,), 0)
    assert "2 rows whose answer is reject or ignore" in report.summary()
    with pytest.raises(PiicrfError, match="only rejected"):
        check([source(lines({"text": TEXT, "answer": "reject"}))])


@pytest.mark.parametrize(
    "row",
    [
        {"text": TEXT, "spans": [{**SPAN, "text": "hedda VOSS"}]},
        {"text": TEXT, "privacy_mask": [{"value": "hedda voss", "label": "PERSON"}]},
        {"generated_text": TEXT, "pii_spans": json.dumps([{**SPAN, "label": "name"}])},
        {"text": TEXT, "entities": str([{"entity": "Hedda Voss", "types": ["name"]}])},
        {"text": TEXT, "entities": [{"start": 11, "end": 21, "value": "Hedda Voss", "entity": "PERSON"}]},
        {"text": TEXT, "gold": [SPAN], "history": [{"by": "a"}]},
        {"text": TEXT, "gold": json.dumps([SPAN])},
        {"text": TEXT, "gold": str([(11, 21, "PERSON")])},
        {"text": TEXT, "gold": {key: [value] for key, value in SPAN.items()}},
    ],
)
def test_ways_to_write_one_name(source, row):
    assert values(source(lines(row))) == [[("Hedda Voss", NAME)]]


@pytest.mark.parametrize("fields", [{"gold": [SPAN], "guess": [SPAN]}, {"gold": json.dumps([SPAN])[:-5]}])
def test_doubtful_lists_are_not_passed_over(source, fields):
    with pytest.raises(PiicrfError, match="unknown name"):
        values(source(lines({"text": TEXT, **fields})))


@pytest.mark.parametrize(
    ("labels", "expected"),
    [
        (["PERSON", "MONEY", "PERCENT", "GPE", "LAW"], [NAME, "CITY|STATE|COUNTRY"]),
        (["EMAIL_ADDRESS", "UK_POSTCODE", "DE_KFZ", "US_NPI"], ["EMAIL", "ZIP", "LICENSEPLATENUM", "*"]),
    ],
)
def test_ontonotes_and_presidio_bring_no_new_types(source, labels, expected):
    row = {"text": "w " * len(labels), "spans": [[2 * i, 2 * i + 1, label] for i, label in enumerate(labels)]}
    assert [label for _, label in values(source(lines(row)))[0]] == expected


@pytest.mark.parametrize("write", [lines, table])
def test_a_file_without_labels_stops_the_check_unless_it_is_harmless(source, write):
    content = write({"text": TEXT, "id": 1})
    with pytest.raises(PiicrfError, match="no field holds labels.*harmless=true"):
        check([source(content)], skip_bad=True)
    report = check([source(content, ",harmless=true")])
    assert (report.rows, report.warnings) == ((1,), ())


def test_each_file_of_a_folder_needs_labels(tmp_path):
    (tmp_path / "a.jsonl").write_text(lines({"text": "Fine"}, {"text": TEXT, "spans": [SPAN]}))
    assert "1 row without a spans field" in check([Source(str(tmp_path))]).summary()
    (tmp_path / "b.jsonl").write_text(lines({"text": TEXT}))
    with pytest.raises(PiicrfError, match=r"labels in \S*b.jsonl, so"):
        check([Source(str(tmp_path))])


@pytest.mark.parametrize(
    ("labels", "label"), [(["CITY", "UNSURE"], "CITY|O"), (["UNSURE"], "*"), (["FIRSTNAME", "SURNAME"], NAME)]
)
def test_a_span_that_a_reviewer_left_unsure_stays_partial(source, labels, label):
    value = {"start": 11, "end": 21, "labels": labels}
    task = {"data": {"text": TEXT}, "annotations": [{"result": [{"value": value}]}]}
    flat = {"text": TEXT, "annotation_id": 1, "label": [value]}
    assert values(source(lines(task, flat))) == [[("Hedda Voss", label)]] * 2


def test_label_studio_writes_both_halves_of_a_windows_line_end_alike(source):
    value = {"start": 0, "end": 11, "text": r"Hedda\n\nVoss", "labels": ["SURNAME"]}
    task = {"data": {"text": "Hedda\r\nVoss"}, "annotations": [{"result": [{"value": value}]}]}
    assert values(source(lines(task))) == [[("Hedda\r\nVoss", "SURNAME")]]
