import pytest
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers

from piicrf.text.paragraphs import Paragraphs
from piicrf.text.tokens import load_tokenizer, tokenize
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
