import gzip

import pytest

from piicrf.errors import PiicrfError
from piicrf.normalizer.challenge_files import open_input, read_sentences

HEADER = "sentence_id,token_id,class,before,after\n"
CLEAN = HEADER + '0,0,PLAIN,null,null\n0,1,LETTERS,NA,n a\n0,2,PUNCT,"""",""""\n1,0,PLAIN,café,café\n'


def read(tmp_path, content):
    path = tmp_path / "data.csv"
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    with open_input(str(path)) as (stream, name):
        return list(read_sentences(stream, name, labelled=True))


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.encode("utf-8-sig"),
        CLEAN.replace(",", "\t").replace("\n", "\r\n").encode("utf-16"),
        CLEAN.replace("\n", "\n\n"),
        CLEAN.replace("\n", "\r"),
        "sep=;\n" + CLEAN.replace(",", ";"),
        CLEAN.replace(HEADER, "Sentence ID,TOKEN_ID,Class,Before,After\n"),
        gzip.compress(CLEAN.encode(), mtime=0),
    ],
    ids=["clean", "bom", "utf-16 tabs", "blank lines", "cr", "semicolons", "header case", "gzip"],
)
def test_files_as_people_save_them(tmp_path, content):
    first, second = read(tmp_path, content)
    assert first == (["null", "NA", '"'], ["null", "n a", '"'], ["PLAIN", "LETTERS", "PUNCT"], ["0_0", "0_1", "0_2"])
    assert second.tokens == ["café"]


def test_joined_files_and_a_missing_class_column(tmp_path):
    assert len(read(tmp_path, CLEAN + CLEAN)) == 4
    (sentence,) = read(tmp_path, "before,after,sentence_id,token_id\n1,one,0,0\na,a,0,1\n")
    assert sentence.kinds == ["CHANGED", "UNCHANGED"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "has no header"),
        ("0,0,PLAIN,secret,secret\n", "has no header"),
        ("sentence_id,token_id,before\n0,0,secret\n", ":1: no columns are called after"),
        ("sentence_id,token_id,before,after,before\n", ":1: 2 columns are called before"),
        (HEADER + "0,0,PLAIN,secret\n", ":2: the row has 4 cells"),
        (HEADER + "0, 0, PLAIN, secret, secret\n", ":2: .* whole numbers"),
        (HEADER + "0,1,PLAIN,a,a\n0,0,PLAIN,secret,secret\n", ":3: .* out of order"),
        (HEADER + '0,0,PLAIN,"secret,secret\n', ":2: a quotation mark is not closed"),
        (HEADER + '0,0,PUNCT,x,"\n0,1,PLAIN,secret,"\n', ":2: a cell runs over several lines"),
        (HEADER.encode() + "0,0,PLAIN,secreté,secret\n".encode("cp1252"), ":2: .* save the file as UTF-8"),
    ],
)
def test_bad_files_get_a_place_and_no_quotation(tmp_path, content, message):
    with pytest.raises(PiicrfError, match=message) as raised:
        read(tmp_path, content)
    assert "secret" not in str(raised.value).replace(str(tmp_path), "")
