"""Files as people save them, big files, and broken ones."""

import bz2
import csv
import gzip
import json
import lzma
import random
import subprocess
import sys
import tracemalloc
from pathlib import Path

import pytest

from piicrf.corpora import Source, json_files, read_examples
from piicrf.corpora.rows import MAX_ROW_CHARACTERS
from piicrf.errors import PiicrfError

SAMPLES = Path(__file__).parents[2] / "data" / "samples"
ROW = '{"text": "fine", "spans": []}'
SAVED_AS = {
    "bom": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.encode("utf-16"),
    "utf-16-be": lambda text: text.encode("utf-16-be"),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "blank-lines": lambda text: f"\n\n{text}\n \n".encode(),
    "no-last-newline": lambda text: text.rstrip().encode(),
    "gzip": lambda text: gzip.compress(text.encode("utf-16")),
    "bzip2": lambda text: bz2.compress(text.encode()),
    "xz": lambda text: lzma.compress(text.encode("utf-32")),
}


def sample(name):
    return list(read_examples(Source(str(SAMPLES / name))))


def sample_rows(name):
    return list(map(json.loads, (SAMPLES / name).read_text(encoding="utf-8").splitlines()))


@pytest.fixture
def read(tmp_path):
    def read_content(content, **options):
        path = tmp_path / "data"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return list(read_examples(Source(str(path)), **options))

    return read_content


@pytest.mark.parametrize("save", SAVED_AS)
@pytest.mark.parametrize("name", ["examples.jsonl", "examples.csv", "label-studio.json", "tokens.conll"])
def test_the_way_of_saving_does_not_matter(read, name, save):
    assert read(SAVED_AS[save]((SAMPLES / name).read_text(encoding="utf-8"))) == sample(name)


@pytest.mark.parametrize("separator", ",;\t|")
@pytest.mark.parametrize(
    ("name", "header", "cell"),
    [
        ("examples.jsonl", ["Text", " SPANS"], str),
        ("tokens.jsonl", ["Tokens", "NER tags"], str),
        ("tokens.jsonl", ["tokens", "tags"], " ".join),
    ],
)
def test_tables_with_a_title_and_any_separator(tmp_path, separator, name, header, cell):
    path = tmp_path / "table"
    with path.open("w", encoding="utf-8", newline="") as stream:
        rows = [list(map(cell, row.values())) for row in sample_rows(name)]
        csv.writer(stream, delimiter=separator).writerows([["Export"], [], header, *rows, ["", ""]])
    assert list(read_examples(Source(str(path)))) == sample(name)


@pytest.mark.parametrize(
    ("header", "line", "gap"),
    [
        ("-DOCSTART- -X- -X- O\n\n", "{token} NN B-NP {tag}\n", "\n"),
        ("# newdoc id = 1\n", "{number}\t{token}\t{tag}\t-\tx\n", "\n# a remark\n"),
        ("tokens\tner_tags\n", "{token}\t{tag}\n", "\t\n"),
        ("", "{token};{tag}\n", ";\n"),
        ("Sentence #,POS,Word,Tag\n", "{sentence},NN,{token},{tag}\n", ""),
    ],
)
def test_layouts_of_one_token_a_line(read, header, line, gap):
    sentences = [
        "".join(
            line.format(sentence=sentence, number=number, token=token, tag=tag)
            for number, (token, tag) in enumerate(zip(*row.values(), strict=True), 1)
        )
        for sentence, row in enumerate(sample_rows("tokens.jsonl"))
    ]
    assert read(header + gap.join(sentences)) == sample("tokens.conll")


def test_conll_text_lines_and_hashtags(read):
    examples = read("# text = e-mail  Bo\ne\tO\n-\tO\nmail\tO\nBo\tB-X\n\n# text = other\n#tag\tO\n#\tO\n")
    assert [example.text for example in examples] == ["e-mail  Bo", "#tag #"]
    assert examples[0].spans[0].start == 8


def test_a_folder_of_tasks(tmp_path):
    for number, task in enumerate(json.loads((SAMPLES / "label-studio.json").read_bytes())):
        (tmp_path / f"{number}.json").write_text(json.dumps(task, indent=number or None))
    (tmp_path / "README.md").write_text("Tasks")
    assert list(read_examples(Source(str(tmp_path)))) == sample("label-studio.json")
    (tmp_path / "1b.json").write_text('{\n "data": {')
    assert list(read_examples(Source(str(tmp_path)), skip_bad=True)) == sample("label-studio.json")
    with pytest.raises(PiicrfError, match="1b.json:2: not valid JSON"):
        list(read_examples(Source(str(tmp_path))))


def test_arrays_agree_with_the_standard_parser_wherever_the_buffer_ends(read, monkeypatch):
    generator = random.Random(0)
    for chunk in range(1, 40):
        monkeypatch.setattr(json_files, "_CHUNK", chunk)
        texts = ["".join(generator.choices('a]},"\\\né😀\u2028', k=generator.randrange(30))) for _ in range(8)]
        rows = [{"text": text, "meta": [False, None, -1.5e-9]} for text in texts]
        content = json.dumps(rows, indent=chunk % 3 or None, ensure_ascii=chunk % 2)
        assert [example.text for example in read(content)] == texts


@pytest.mark.parametrize("chunk", [3, 1000])
def test_lists_as_python_and_people_write_them(read, monkeypatch, chunk):
    monkeypatch.setattr(json_files, "_CHUNK", chunk)
    row = json.dumps({"text": 'NaN, ] "', "spans": [], "score": float("nan"), "id": 10**30}, indent=1)
    for content in (f"[{row},\n{row},\n]", f"[{row}]\n\ufeff[{row}]", f"{row}\n{row}", row + row):
        assert [example.text for example in read(content)] == ['NaN, ] "'] * 2


def test_the_content_decides_whether_a_file_is_compressed(tmp_path):
    (tmp_path / "unpacked.jsonl.gz").write_text(ROW)
    assert len(list(read_examples(Source(str(tmp_path))))) == 1


def test_a_list_inside_an_object(read):
    assert read(json.dumps({"examples": sample_rows("examples.jsonl")})) == sample("examples.jsonl")


def test_a_big_array_is_not_held_in_memory(tmp_path):
    path = tmp_path / "big.json"
    path.write_text(json.dumps([{"text": "word " * 2_000, "spans": []}] * 1_000))
    tracemalloc.start()
    try:
        assert sum(1 for _ in read_examples(Source(str(path)))) == 1_000
        assert tracemalloc.get_traced_memory()[1] < path.stat().st_size / 5
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (f"{ROW}\noops\n{ROW}", ":2: not valid JSON"),
        (f'{{"text": \n{ROW}\n{ROW}', ":1: not valid JSON"),
        (f"# title\n{ROW}\n{ROW}", ":1: JSON has no comments"),
        (f"[\n{ROW},\n7,\n{ROW}]", r":3 \(row 2\): a row must be an object"),
        (f'{ROW}\n{{"text": "é"}}\n{ROW}'.encode("latin-1"), ":2: .*UTF-8"),
        (f'{ROW}\n{{"text": "", "x": {"[" * 100}{"]" * 100}}}\n{ROW}', ":2: .*nested"),
        (f"{ROW}\n{'[' * 100_000}\n{ROW}", ":2: .*nested"),
        ('text,spans\n"two\nlines",[]\none, two,[]\nfine,\n', ":4: the row has 3 cells"),
        ("a\tO\n\nb\tO\nc\n\nd\tB-X\n", ":4: column 2"),
    ],
    ids=range(9),
)
def test_a_bad_row_stops_the_reading_unless_skipped(read, content, message):
    with pytest.raises(PiicrfError, match=f"data{message}"):
        read(content)
    assert len(read(content, skip_bad=True)) == 2


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "no rows"),
        ("[]", "no rows"),
        (f"[{ROW},\n{ROW}", ":2: .*cut short"),
        (f"[{ROW},", "not valid JSON"),
        (gzip.compress(ROW.encode())[:-9], "gzip file is cut short"),
        (b"PK\x03\x04", "ZIP archive"),
        (b"PAR1 and no more", "Parquet file is cut short"),
        ("Just some prose.\n", "no known training format"),
        ("sentence_id,token_id,class,before,after\n0,0,PLAIN,a,a\n", "normalize train"),
        ('text,spans\n"open,[]\nnext,[]\n', ":2: a quotation mark"),
        ("text,spans,text\na,[],b\n", "two columns"),
        (f'{{"rows": [{ROW}],\n"more": [{ROW}]}}', ":2: .*only field"),
        (f'[{ROW},\n{{"text": "é"}}]'.encode("latin-1"), ":2: .*UTF-8"),
        (gzip.compress(f"{ROW}{chr(32) * 999}\n".encode() * 500)[:-9], "gzip file is cut short"),
    ],
    ids=range(14),
)
def test_a_broken_file_cannot_be_skipped(read, content, message):
    with pytest.raises(PiicrfError, match=message):
        read(content, skip_bad=True)


@pytest.mark.parametrize("start", ['{"text": "', '[{"text": "', 'text,spans\n"'])
def test_a_row_past_the_limit_is_refused(read, start):
    with pytest.raises(PiicrfError, match="more than 8,000,000 characters"):
        read(start + "x" * (MAX_ROW_CHARACTERS + 10))


def test_json_needs_no_training_library():
    code = (
        "import sys; from piicrf.corpora import Source, read_examples; "
        "list(read_examples(Source(sys.argv[1]))); print({'torch', 'datasets', 'pyarrow'} & set(sys.modules))"
    )
    command = [sys.executable, "-c", code, str(SAMPLES / "label-studio.json")]
    assert subprocess.check_output(command, text=True).strip() == "set()"


def test_parquet_and_data_sets_name_their_class_labels(tmp_path, monkeypatch):
    datasets = pytest.importorskip("datasets")
    monkeypatch.setattr(datasets.config, "HF_DATASETS_CACHE", tmp_path / "cache")
    monkeypatch.setattr(datasets.config, "HF_HUB_OFFLINE", True)
    names = ["O", "B-PER", "I-PER", "B-LOC", "B-ORG", "I-ORG"]
    features = {
        "tokens": datasets.List(datasets.Value("string")),
        "ner_tags": datasets.List(datasets.ClassLabel(names=names)),
    }
    data = datasets.Dataset.from_list(sample_rows("tokens.jsonl"), datasets.Features(features))
    assert data[0]["ner_tags"][0] == 1
    data.to_parquet(tmp_path / "set" / "test.parquet")
    datasets.DatasetDict(train=data).save_to_disk(tmp_path / "saved")
    for spec in (f"{tmp_path}/set/test.parquet", f"hf:{tmp_path}/set,split=test", f"{tmp_path}/saved"):
        assert list(read_examples(Source.parse(spec))) == sample("tokens.jsonl")
    for spec in (f"hf:{tmp_path}/set", f"{tmp_path}/saved,split=test"):
        with pytest.raises(PiicrfError, match="split="):
            list(read_examples(Source.parse(spec)))
    datasets.Dataset.from_list(sample_rows("kiji.jsonl")).to_parquet(tmp_path / "kiji")
    assert list(read_examples(Source(str(tmp_path / "kiji")))) == sample("kiji.jsonl")
