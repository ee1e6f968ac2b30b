"""Each shape of row, and label maps."""

import json
from pathlib import Path

import pytest

from piicrf.corpora import Source, read_examples
from piicrf.corpora.labels import READY_MAPS, ready_map
from piicrf.errors import PiicrfError
from piicrf.spans import Example, Span
from piicrf.tags import DEFAULT_TYPES

SAMPLES = Path(__file__).parents[2] / "data" / "samples"
NAME, PLACE, COMPANY = "FIRSTNAME|SURNAME", "CITY|STATE|COUNTRY|STREET|BUILDINGNUM|O", "COMPANYNAME|O"
OWN = [
    [("Zoë", "FIRSTNAME"), ("Marchetti", "SURNAME"), ("zoe.m@example.org", "EMAIL")],
    [("E-20417", "EMPLOYEE_ID")],
    [],
]
TOKENS = [[("Odile Brandt", NAME), ("Ghent", PLACE)], [("Fernway Tools", COMPANY)]]
EXPECTED = {
    "examples.jsonl": OWN,
    "examples.csv": OWN,
    "tokens.jsonl": TOKENS,
    "tokens.conll": TOKENS,
    "label-studio.json": [
        [("Ines", "FIRSTNAME"), ("Valtorta", "SURNAME"), ("41", "AGE"), ("555-0142", "PHONENUMBER")],
        [("Tromsø", "CITY")],
        [],
    ],
    "kiji.jsonl": [[("Ann", "FIRSTNAME"), ("Okoro", "SURNAME"), ("Ann", "FIRSTNAME")], []],
    "ai4privacy.jsonl": [
        [("Émile", "FIRSTNAME"), ("Haddad", "SURNAME"), ("555-0177", "PHONENUMBER"), ("88120457", "*")],
        [],
    ],
    "presidio.json": [[("Ravi Lindqvist", NAME), ("ravi@example.net", "EMAIL")], []],
    "nemotron.jsonl": [[("Noor", "FIRSTNAME"), ("Teague", "SURNAME"), ("9 Quarry Rise", "BUILDINGNUM|STREET")], []],
}


def values(example):
    return [(example.text[span.start : span.end], span.label) for span in example.spans]


def mentions(example):
    return [[example.text[start:end] for start, end in cluster] for cluster in example.clusters]


def words(*labels):
    """A row with one word for each label."""
    return {"text": "w " * len(labels), "spans": [[2 * i, 2 * i + 1, label] for i, label in enumerate(labels)]}


def region(name, start, end, label):
    return {"id": name, "type": "labels", "value": {"start": start, "end": end, "labels": [label]}}


@pytest.fixture
def read(tmp_path):
    def read_row(row, options=""):
        path = tmp_path / "row.jsonl"
        path.write_text(json.dumps(row) + "\n")
        (example,) = read_examples(Source.parse(f"{path}{options}"))
        return example

    return read_row


@pytest.mark.parametrize("path", sorted(SAMPLES.iterdir()), ids=lambda path: path.name)
def test_sample_is_read_and_survives_the_examples_format(path, tmp_path):
    examples = list(read_examples(Source(str(path))))
    assert list(map(values, examples)) == EXPECTED[path.name]
    copy = tmp_path / "copy"
    copy.write_text("".join(json.dumps(example.to_json()) + "\n" for example in examples))
    assert list(read_examples(Source(str(copy)))) == examples


@pytest.mark.parametrize(
    ("name", "cluster"), [("label-studio.json", ["Ines", "her"]), ("kiji.jsonl", ["Ann Okoro", "she"])]
)
def test_coreferences_become_clusters(name, cluster):
    assert mentions(next(read_examples(Source(str(SAMPLES / name))))) == [cluster]


def test_relations_join_transitively(read):
    result = [region(name, 2 * i, 2 * i + 1, "MENTION") for i, name in enumerate("abcde")]
    result += [{"type": "relation", "from_id": one, "to_id": other} for one, other in ("ac", "ec", "bd", "bx")]
    example = read({"data": {"text": "a b c d e"}, "annotations": [{"result": result}]})
    assert (mentions(example), example.spans) == ([["a", "c", "e"], ["b", "d"]], ())


def test_annotations_beat_predictions_unless_cancelled(read):
    task = {"data": {"text": "a b"}, "predictions": [{"result": [region("p", 0, 1, "CITY")]}]}
    annotation = {"result": [region("a", 2, 3, "AGE")]}
    assert values(read({**task, "annotations": [annotation]})) == [("b", "AGE")]
    assert values(read({**task, "annotations": [{"result": []}]})) == []
    assert values(read({**task, "annotations": [{**annotation, "was_cancelled": True}]})) == [("a", "CITY")]


def test_a_task_that_nobody_labelled_is_not_taught_as_clean(read):
    assert read({"data": {"text": "Call Ines"}, "annotations": []}).unmarked == DEFAULT_TYPES


@pytest.mark.parametrize(
    ("text", "start"),
    [
        ("😀😀 Ines!", 3),
        ("😀😀 Ines!", 5),
        ("😀😀 Ines!", 9),
        ("e\u0301e\u0301 Ines!", 3),
        ("a\r\nb\r\nIines Ines\r\n", 10),
    ],
)
def test_offset_units_are_told_apart_by_the_value(read, text, start):
    span = {"start": start, "end": start + 4, "value": "Ines", "label": "FIRSTNAME"}
    assert values(read({"text": text, "spans": [span]})) == [("Ines", "FIRSTNAME")]


@pytest.mark.parametrize(
    ("text", "mask", "expected"),
    [
        ("12 of 120 or 312", [("12", "AGE")], [(0, 2, "AGE")]),
        ("Al, al@Al.example", [("Al", "SURNAME"), ("al@Al.example", "EMAIL")], [(0, 2, "SURNAME"), (4, 17, "EMAIL")]),
        ("Rene\u0301 Rene", [("Rene", "FIRSTNAME")], [(6, 10, "FIRSTNAME")]),
        ("我是王伟啊", [("王伟", "SURNAME")], [(2, 4, "SURNAME")]),
        ("Chad in Chad", [("Chad", "FIRSTNAME"), ("Chad", "COUNTRY")], [(0, 4, "FIRSTNAME"), (8, 12, "COUNTRY")]),
        ("Chad", [("Chad", "FIRSTNAME"), ("Chad", "COUNTRY")], [(0, 4, "FIRSTNAME|COUNTRY")]),
    ],
)
def test_values_are_located_on_word_boundaries(read, text, mask, expected):
    row = {"text": text, "privacy_mask": [{"value": value, "label": label} for value, label in mask]}
    assert read(row).spans == tuple(Span(*span) for span in expected)


def test_spans_are_trimmed_sorted_and_given_once(read):
    row = {"text": "a  b c", "entities": [[5, 6, "AGE"], [1, 5, "CITY"], [3, 4, "CITY"]]}
    assert read(row) == Example("a  b c", (Span(3, 4, "CITY"), Span(5, 6, "AGE")))


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ({"text": "Secret", "spans": [[0, 7, "AGE"]]}, "out of range"),
        ({"text": "Secret", "spans": [[-1, 2, "AGE"]]}, "out of range"),
        ({"text": "Secret", "spans": [[3, 3, "AGE"]]}, "empty"),
        ({"text": "Secret", "spans": [[True, 3, "AGE"]]}, "whole numbers"),
        ({"text": "Secret  x", "spans": [[6, 8, "AGE"]]}, "white space"),
        ({"text": "Secret", "spans": [[0, 4, "AGE"], [3, 6, "ZIP"]]}, "overlap"),
        ({"text": "Secret", "spans": [[0, 6, "Secret!"]]}, "type name"),
        ({"text": "Secret", "spans": [{"start": 0, "end": 6}]}, "needs a label"),
        ({"text": "Secret", "spans": [{"start": 0, "end": 5, "value": "Secret", "label": "AGE"}]}, "match its value"),
        ({"text": "Secretary", "privacy_mask": [{"value": "Secret", "label": "AGE"}]}, "whole words"),
        ({"text": "Secret", "marks": [{"from": 0, "to": 6, "label": "AGE"}]}, "unknown name"),
        ({"text": "Secret", "clusters": [[[0, 9]]]}, "out of range"),
        ({"text": "Secret \ud83d"}, "UTF-8"),
        ({"text": "Secret" * 200_000}, "1,000,000 characters"),
        ({"text": "Secret", "spans": [{"value": str(n), "label": "AGE"} for n in range(1001)]}, "1,000 values"),
        ({"body": "Secret"}, "no text"),
        ({"tokens": ["Secret"], "ner_tags": []}, "1 tokens and 0 tags"),
        ({"tokens": ["Secret"], "ner_tags": [1]}, "tags="),
    ],
)
def test_a_bad_row_gives_its_place_and_cause_but_not_its_text(read, row, cause):
    with pytest.raises(PiicrfError, match=f"row.jsonl:1: .*{cause}") as error:
        read(row)
    assert "Secret" not in str(error.value).partition("row.jsonl")[2]


@pytest.mark.parametrize(
    "tags", ["B-X I-X B-X O B-Y", "I-X I-X B-X O I-Y", "B-X E-X S-X O S-Y", "B-X L-X U-X B-O U-Y", "b-X i-X b-X o Y"]
)
def test_tag_schemes_agree(read, tags):
    assert values(read({"tokens": list("abcde"), "ner_tags": tags.split()})) == [("a b", "X"), ("c", "X"), ("e", "Y")]


def test_a_capitalised_word_whose_tag_lost_its_type_is_ignored(read):
    row = {"tokens": ["Odile", "Brandt"], "ner_tags": ["B-PER", "B-O"]}
    assert values(read(row)) == [("Odile", NAME), ("Brandt", "*")]


def test_tokens_become_natural_text(read):
    tokens = ["Bo", "'s", "dog", "(", "Rex", ")", "ca", "n't", "say", '"', "hi", '"', ",", "alas", "."]
    example = read({"tokens": tokens, "ner_tags": [0] * 4 + [1] + [0] * 10}, ",tags=O+B-PET")
    assert (example.text, values(example)) == ("Bo's dog (Rex) can't say \"hi\", alas.", [("Rex", "PET")])


@pytest.mark.parametrize(
    ("labels", "options", "expected"),
    [
        (["PER", "MISC", "PET"], "", [NAME, "PET"]),
        (["PER", "LOC"], ",map=none", ["PER", "LOC"]),
        (["PER", "PET", "CAR"], "", ["PER", "PET", "CAR"]),
        (["PER", "PET", "CAR"], ",map=conll", [NAME, "PET", "CAR"]),
        (["SURNAME", "CITY", "DATE"], "", ["SURNAME", "CITY", "DATE"]),
        (["Phone Number", "email", "Case Number"], "", ["PHONENUMBER", "EMAIL", "Case_Number"]),
        (["PER", "LOC", "ORG"], ",labels=LOC:drop+ORG:*", [NAME, "*"]),
        (["Prénom", "O|AGE"], ",labels=Prénom:FIRSTNAME", ["FIRSTNAME", "AGE|O"]),
    ],
)
def test_label_maps(read, labels, options, expected):
    assert [span.label for span in read(words(*labels), options).spans] == expected


def test_a_type_that_the_source_marks_is_not_unmarked(read):
    unmarked = read(words("PER", "LOC", "EMAIL"), ",unmarked=PET").unmarked
    assert {"PHONENUMBER", "PET"} <= set(unmarked)
    assert not {"EMAIL", "FIRSTNAME"} & set(unmarked)


def test_a_map_file(read, tmp_path):
    path = tmp_path / "map.toml"
    path.write_text('unmarked = ["URL"]\n[labels]\nwho = "SURNAME|O"\n')
    example = read(words("who"), f",map={path}")
    assert (values(example), example.unmarked) == ([("w", "SURNAME|O")], ("URL",))
    with pytest.raises(PiicrfError, match="none of conll"):
        read(words("who"), ",map=connl")


@pytest.mark.parametrize("name", READY_MAPS)
def test_ready_maps_lead_to_default_types_and_recognise_themselves(read, name):
    ready = ready_map(name)
    assert set(ready.signature) <= set(ready.labels)
    example = read(words(*ready.labels))
    assert [span.label for span in example.spans] == [label for label in ready.labels.values() if label != "O"]
    assert {name for span in example.spans for name in span.types} | set(ready.unmarked) <= set(DEFAULT_TYPES)
