"""A tiny, untrained DistilBERT with a vocabulary of its own: a real encoder that needs no download.

`python tests/tiny.py DIR` writes one; tests/fixtures/README.md shows how the fixtures were trained on it.
"""

import string
import sys
from itertools import islice

from tokenizers import BertWordPieceTokenizer
from transformers import AutoConfig, AutoModel, BertTokenizer, set_seed

from piicrf.synth import generate

SIZES = {
    "distilbert": {"dim": 32, "hidden_dim": 96, "n_layers": 2, "n_heads": 2},
    "bert": {"hidden_size": 32, "intermediate_size": 96, "num_hidden_layers": 2, "num_attention_heads": 2},
}


def write_encoder(folder, family="distilbert", texts=3000, lowercase=False):
    alphabet = string.ascii_letters + string.digits + string.punctuation
    pieces = BertWordPieceTokenizer(lowercase=lowercase)
    pieces.train_from_iterator(
        (example.text for example in islice(generate(), texts)),
        vocab_size=1500,
        limit_alphabet=130,
        initial_alphabet=list(alphabet.lower() if lowercase else alphabet),
        show_progress=False,
    )
    tokenizer = BertTokenizer(vocab=pieces.get_vocab(), do_lower_case=lowercase)
    tokenizer.save_pretrained(folder)
    set_seed(0)
    AutoModel.from_config(AutoConfig.for_model(family, vocab_size=len(tokenizer), **SIZES[family])).save_pretrained(
        folder
    )


if __name__ == "__main__":
    write_encoder(sys.argv[1])
