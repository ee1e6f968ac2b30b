import argparse
import itertools
import json
import re

import pytest

from piicrf.commands import generate as command
from piicrf.errors import PiicrfError
from piicrf.synth import generate
from piicrf.synth.dice import Dice
from piicrf.synth.scene import Scene, Stage
from piicrf.synth.segments import Segment, assemble, plain
from piicrf.synth.syntax import parse


def folder_with(root, files):
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return root


def fillings(line, count=30):
    stage = Stage(Dice("syntax"), {}, "train")
    return [Scene(stage).fill(parse(line)) for _ in range(count)]


@pytest.mark.parametrize(
    ("line", "texts"),
    [
        (r"a\nb\tc\\n\d", {"a\nb\tc\\n\\d"}),
        ("{very |}good", {"good", "very good"}),
        ('{"a": "x|y"} {{name}} { b } {}', {'{"a": "x|y"} {name} { b } {}'}),
        ('{"k": {1|2}}', {'{"k": 1}', '{"k": 2}'}),
    ],
)
def test_literals_and_alternatives(line, texts):
    assert {plain(segments) for segments in fillings(line)} == texts


def test_slots_with_one_number_are_one_person():
    for segments in fillings("{FIRSTNAME} {SURNAME} met {FIRSTNAME:2}; {He} said {his} name was {FIRSTNAME}"):
        example = assemble(segments)
        first, last, _, again = (example.text[span.start : span.end] for span in example.spans)
        (cluster,) = example.clusters
        mentions = [example.text[start:end] for start, end in cluster]
        assert mentions in ([f"{first} {last}", "He", "his", first], [f"{first} {last}", "She", "her", first])
        assert again == first


def test_a_span_grows_to_its_whole_word_and_two_cannot_share_one():
    (span,) = assemble([Segment("a "), Segment("34", "AGE"), Segment("yo man")]).spans
    assert (span.start, span.end) == (2, 6)
    assert assemble([Segment("Ann", "FIRSTNAME"), Segment("Lee", "SURNAME")]) is None


def test_a_folder_adds_a_language_a_slot_and_a_type(tmp_path):
    files = {"sv/staff.txt": "## note: skipped\n\n{BADGE}, {site}\n", "words/BADGE.txt": "B-{####}\n"}
    folder = folder_with(tmp_path, files | {"words/sv/site.txt": "hq\n"})
    for example in itertools.islice(generate(patterns=[folder], languages=["sv"]), 50):
        assert "hq" in example.text.lower()
        assert example.spans
        for span in example.spans:
            assert span.label == "BADGE"
            assert re.fullmatch(r"[Bb]-\d{4}", example.text[span.start : span.end])


@pytest.mark.parametrize("path", ["en/chat.txt", "en/staff.txt", "sv/chat.txt"])
def test_a_few_added_patterns_get_a_real_share(tmp_path, path):
    folder = folder_with(tmp_path, {path: "".join(f"{{FULLNAME}} has 7 xq{n} in stock.\n" for n in range(15))})
    examples = itertools.islice(generate(patterns=[folder]), 300)
    own = [example.text.lower() for example in examples if " xq" in example.text.lower()]
    assert 20 < len(own) < 150
    assert sum(len(text.split()) > 12 for text in own) > len(own) / 8  # amid other text


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"en/mine.txt": "fine\nsecret {NOPE}\n"}, r"mine\.txt:2: unknown slot \{NOPE\}"),
        ({"en/mine.txt": "secret {a|{NOPE}}"}, r"mine\.txt:1: unknown slot"),
        ({"en/mine.txt": "\nsecret {CITY:9}"}, r"mine\.txt:2: .*from 1 to 4"),
        ({"en/mine.txt": b"fine\nsecret \xff"}, r"mine\.txt:2: not UTF-8"),
        ({"words/BADGE.txt": "\n"}, "is empty"),
        ({"words/my-list.txt": "secret"}, "named after its slot"),
        ({"words/FULLNAME.txt": "secret"}, "built from others"),
        ({}, "holds no patterns"),
    ],
)
def test_a_bad_folder_is_named_without_its_text(tmp_path, files, message):
    with pytest.raises(PiicrfError, match=message) as error:
        generate(patterns=[folder_with(tmp_path, files)])
    assert "secret" not in str(error.value)


def test_patterns_that_never_give_an_example_are_an_error(tmp_path):
    folder = folder_with(tmp_path, {"sv/glued.txt": "{AGE}{AGE:2}"})
    with pytest.raises(PiicrfError, match="give no train examples"):
        list(itertools.islice(generate(patterns=[folder], languages=["sv"]), 1))


def run_command(*arguments):
    parser = argparse.ArgumentParser()
    command.add_arguments(parser)
    return command.run(parser.parse_args(arguments))


def test_command_writes_the_stream_to_a_file_or_standard_output(tmp_path, capsys):
    assert run_command("--count", "9", "--seed", "3", "--out", str(tmp_path / "rows.jsonl")) == 0
    assert run_command("--count", "9", "--seed", "3") == 0
    written = (tmp_path / "rows.jsonl").read_text(encoding="utf-8")
    assert written == capsys.readouterr().out
    expected = [example.to_json() for example in itertools.islice(generate(seed=3), 9)]
    assert [json.loads(line) for line in written.split("\n")[:-1]] == expected


def test_command_refuses_a_negative_count_and_a_folder(tmp_path):
    with pytest.raises(PiicrfError, match="--count"):
        run_command("--count", "-1")
    with pytest.raises(PiicrfError, match="is a folder"):
        run_command("--out", str(tmp_path))
