import json
import shutil
import subprocess
from dataclasses import asdict

import pytest
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers

from piicrf import Detector
from piicrf.tagger import open_tagger
from piicrf.text.paragraphs import Paragraphs
from piicrf.text.tokens import Windowing, load_tokenizer, tokenize
from piicrf.training.tokenizer_rules import with_our_rules

LONG = "word " * 15 + "end"


def word_pieces(pieces):
    tokenizer = Tokenizer(models.WordPiece({piece: id for id, piece in enumerate(["[UNK]", *pieces.split()])}))
    tokenizer.normalizer, tokenizer.pre_tokenizer = normalizers.BertNormalizer(), pre_tokenizers.BertPreTokenizer()
    return tokenizer


@pytest.mark.parametrize(
    "stretches",
    [
        [f"{LONG}\n\n", "next"],
        [f"{LONG}\r\n \r\n\r\n", f"{LONG}.\n\n", "next\n\n"],
        [f"{LONG}\nnext"],
        [f"\n\n{LONG}\n\n"],
        [f"{LONG}:\n\nnext"],
        [f"{LONG}\uff1f\n\nnext"],
        [f"{LONG}\n\n", "word\n\nnext\n\n" * 20],  # short labels never part from their values
    ],
)
def test_a_text_parts_after_a_long_paragraph_that_announces_nothing(stretches):
    tokenizer = load_tokenizer(with_our_rules(word_pieces("word end next . : ? , ¶").to_str()))
    text = "".join(stretches)
    tokens = tokenize(tokenizer, text)
    starts = [0, *(tokens.offsets[cut][0] for cut in Paragraphs.of(tokenizer).cuts(tokens.ids))]
    assert [text[start:end] for start, end in zip(starts, [*starts[1:], None], strict=True)] == stretches


def test_a_tokenizer_that_cannot_see_line_breaks_has_no_paragraphs():
    assert Paragraphs.of(word_pieces("word ¶")) is None
    assert Paragraphs.of(load_tokenizer(with_our_rules(word_pieces("word").to_str()))) is None


def test_each_token_is_kept_once_and_no_window_crosses_a_cut():
    windows = Windowing(8, 2).windows(30, [3, 17])
    assert [at for window in windows for at in range(window.keep_start, window.keep_end)] == list(range(30))
    assert not any(window.start < cut < window.end for window in windows for cut in (3, 17))


def test_an_earlier_paragraph_changes_no_emission_and_go_agrees(bundle, built_sidecar, tmp_path):
    """The released bundle cannot see line breaks, so two full stops stand in for a blank line."""
    parted = shutil.copytree(bundle, tmp_path / "bundle")
    manifest, plain = json.loads((parted / "manifest.json").read_text()), open_tagger(parted)
    manifest["window"]["paragraphs"] = asdict(Paragraphs(plain.tokenizer.token_to_id("."), ()))
    (parted / "manifest.json").write_text(json.dumps(manifest))
    last = "Please ring Marta Okonkwo on 415-555-0173"
    text, alone = f"{LONG} . . {last}", plain.score(last).emissions
    assert (open_tagger(parted).score(text).emissions[-len(alone) :] == alone).all()
    assert (plain.score(text).emissions[-len(alone) :] != alone).any()

    answer = subprocess.run(
        [built_sidecar, "detect", "--bundle", parted], input=text.encode(), capture_output=True, check=True
    )
    in_go = [entity["confidence"] for entity in json.loads(answer.stdout)["entities"]]
    assert in_go == pytest.approx([entity.confidence for entity in Detector(parted).detect(text)], abs=1e-4)
    assert in_go != pytest.approx([entity.confidence for entity in Detector(bundle).detect(text)], abs=1e-4)
