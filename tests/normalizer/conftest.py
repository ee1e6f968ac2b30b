import csv

import pytest

from piicrf.cli import main

# "5" is read by its neighbours; "é" and the ideographs can only be copied through slots.
SENTENCES = [
    [("PLAIN", "null", "null"), ("CARDINAL", "5", "five"), ("PLAIN", "cats", "cats"), ("PUNCT", '"', '"')],
    [("PLAIN", "May", "May"), ("DATE", "5", "fifth"), ("PUNCT", ",", ","), ("LETTERS", "NA", "n a")],
    [("PLAIN", "café", "café"), ("CARDINAL", "17", "seventeen")],
]
TINY = "--embedding-size 12 --encoder-size 16 --decoder-size 32 --batch-size 16 --generated-share 0 --evaluations 2"


def _write_table(path, sentences, labelled=True):
    with path.open("w", encoding="utf-8", newline="") as stream:
        table = csv.writer(stream, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n")
        table.writerow(["sentence_id", "token_id", *(["class", "before", "after"] if labelled else ["before"])])
        for sentence_id, sentence in enumerate(sentences):
            for token_id, row in enumerate(sentence):
                table.writerow([sentence_id, token_id, *(row if labelled else row[1:2])])
    return path


@pytest.fixture
def table(tmp_path):
    def write(sentences=SENTENCES, labelled=True):
        return _write_table(tmp_path / "table.csv", sentences, labelled)

    return write


@pytest.fixture(scope="session")
def tiny_flags():
    return TINY.split()


@pytest.fixture(scope="session")
def just_trained(tmp_path_factory, tiny_flags):
    """A real model that has learned SENTENCES, and to copy a rare character after a 2."""
    folder = tmp_path_factory.mktemp("normalizer")
    rare = [[("VERBATIM", f"2{chr(0x4E00 + n)}", f"two {chr(0x4E00 + n)}")] for n in range(20)]
    data = _write_table(folder / "train.csv", SENTENCES * 30 + rare)
    limits = ["--max-input", "8", "--slots", "2", "--steps", "120", "--learning-rate", "0.03"]
    assert main(["normalize", "train", "--data", str(data), "--out", str(folder / "model"), *tiny_flags, *limits]) == 0
    return folder / "model"


@pytest.fixture
def trained(normalizer_folder):
    """The same, as an earlier release stored it."""
    return normalizer_folder
