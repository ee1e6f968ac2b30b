from tokenizers import Tokenizer, models, pre_tokenizers

from piicrf.spans import Example, Span
from piicrf.text.tokens import SpecialTokens, Vocabulary
from piicrf.training.labelling import TokenLabeller
from piicrf.training.word_swaps import WordSwaps

# In order of frequency, as real vocabularies are: "maria" is rarer than "Maria", and "Often" than "often".
PIECES = "[PAD] [UNK] [CLS] [SEP] to call Maria often ##ness ##ship weather погода Please please Often Oslo maria 2024"


def swaps(text, spans, share):
    """For each piece of the text, all that it becomes in 200 tries."""
    tokenizer = Tokenizer(models.WordPiece({piece: id for id, piece in enumerate(PIECES.split())}))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    vocabulary = Vocabulary(tokenizer.to_str(), SpecialTokens(2, 3, 0), 512)
    (row,) = TokenLabeller(vocabulary, "A").rows(Example(text, spans))
    swaps = WordSwaps(vocabulary, share, seed=0)
    rows = [swaps.swapped(row) for _ in range(200)]
    assert all(swapped["labels"] == row["labels"] for swapped in rows)
    return [set(map(tokenizer.id_to_token, ids)) for ids in zip(*(row["input_ids"] for row in rows), strict=True)][1:-1]


def test_harmless_words_become_ordinary_words_of_the_same_shape_and_values_stay():
    lower = {"call", "often", "weather"}
    assert swaps("Often callness to weather 2024 погода", (Span(18, 25, "A"),), 1.0) == [
        {"Often"}, lower, {"##ness", "##ship"}, {"to"}, {"weather"}, {"2024"}, {"погода"},
    ]  # fmt: skip


def test_a_word_that_may_be_a_name_is_never_swapped_in():
    assert swaps("Please", (), 1.0) == [{"Often"}]


def test_a_share_of_0_changes_nothing():
    assert swaps("Please call", (), 0.0) == [{"Please"}, {"call"}]
