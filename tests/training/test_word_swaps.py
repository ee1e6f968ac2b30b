from tokenizers import Tokenizer, models, pre_tokenizers

from piicrf.spans import Example, Span
from piicrf.text.tokens import SpecialTokens, Vocabulary
from piicrf.training.labelling import TokenLabeller
from piicrf.training.word_swaps import WordSwaps

# In order of frequency, as real vocabularies are: "maria" is rarer than "Maria", and "Often" than "often".
PIECES = "[PAD] [UNK] [CLS] [SEP] to call Maria often ##ness ##ship weather погода Please please Often Oslo maria 2024"
PIECES += " 회의 계획"


def vocabulary_of(pieces, max_length=512):
    tokenizer = Tokenizer(models.WordPiece({piece: id for id, piece in enumerate(pieces.split())}))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    return Vocabulary(tokenizer.to_str(), SpecialTokens(2, 3, 0), max_length)


def swaps(text, spans, share):
    """For each piece of the text, all that it becomes in 200 tries."""
    vocabulary = vocabulary_of(PIECES)
    tokenizer = vocabulary.tokenizer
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


def test_words_of_a_script_without_capitals_are_swapped_too():
    assert swaps("회의", (), 1.0) == [{"회의", "계획"}]


def swapped_with_pruned_word(max_length):
    kept = "[PAD] [UNK] [CLS] [SEP] call Maria ca ##bin"
    vocabulary = vocabulary_of(kept, max_length)
    example = Example("call Maria" + " Maria" * 12, (Span(5, 10, "A|B"),), clusters=(((5, 10),),))
    (row,) = TokenLabeller(vocabulary, "AB").rows(example)
    swaps = WordSwaps(vocabulary, 1.0, 0, unpruned=vocabulary_of(f"{kept} cabin"))
    return row, max((swaps.swapped(row) for _ in range(50)), key=lambda row: len(row["input_ids"])), vocabulary


def test_a_pruned_word_comes_in_pieces_and_the_labels_move_with_the_text():
    row, longest, vocabulary = swapped_with_pruned_word(512)
    assert [vocabulary.tokenizer.id_to_token(id) for id in longest["input_ids"][1:4]] == ["ca", "##bin", "Maria"]
    for name in ("labels", "choice_of_token", "coref_labels"):
        assert longest[name] == row[name][:2] + row[name][1:] and longest[name][3] > 0


def test_a_swap_never_makes_a_row_too_long_for_the_encoder():
    _, longest, _ = swapped_with_pruned_word(16)
    assert len(longest["input_ids"]) == 16
