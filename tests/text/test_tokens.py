import json
from pathlib import Path

import pytest

from piicrf.text.tokens import Tokens, load_tokenizer, tokenize_in_parts

GROUPS = json.loads((Path(__file__).parents[2] / "go/testdata/tokens.json").read_bytes())["groups"]
RUNS = ["Zq7", ".", "a,", "\u2026", "\u738b\u79c0\u3055", "ann ", "x" * 130 + "-", "\u2116", "\u200b"]


@pytest.mark.parametrize("group", GROUPS, ids=range(len(GROUPS)))
def test_tokenizing_in_parts_equals_tokenizing_the_whole(group):
    tokenizer = load_tokenizer(json.dumps(group["tokenizer"]))
    mixed = "".join(case["text"] for case in group["cases"])[:6000]
    for text in [mixed, *(f"a {run * (1500 // len(run))} b" for run in RUNS)]:
        (whole,) = tokenize_in_parts(tokenizer, text, len(text))
        assert whole.ids == tokenizer.encode(text, add_special_tokens=False).ids
        assert Tokens.joined(tokenize_in_parts(tokenizer, text, 401)) == whole


@pytest.mark.parametrize("run", RUNS[:7])
@pytest.mark.parametrize("group", GROUPS[-2:], ids=["WordPiece", "Unigram"])
def test_a_text_needs_no_spaces_to_be_cut(group, run):
    text = run * (3000 // len(run))
    parts = list(tokenize_in_parts(load_tokenizer(json.dumps(group["tokenizer"])), text, 500))
    assert max(part.offsets[-1][1] - part.offsets[0][0] for part in parts) <= 1000
