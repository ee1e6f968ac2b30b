"""A tiny, untrained DistilBERT with a vocabulary of its own: a real encoder that needs no download.

`python tests/tiny.py DIR` writes one; tests/fixtures/README.md shows how the fixtures were trained on it.
"""

import math
import string
import sys
from collections import Counter
from itertools import islice

import torch
from tokenizers import BertWordPieceTokenizer, Tokenizer, models, pre_tokenizers
from transformers import (
    AutoConfig,
    AutoModel,
    BertConfig,
    BertForTokenClassification,
    BertTokenizer,
    PreTrainedTokenizerFast,
    set_seed,
)

from piicrf.settings import preset
from piicrf.synth import generate

SIZES = {
    "distilbert": {"dim": 32, "hidden_dim": 96, "n_layers": 2, "n_heads": 2},
    "bert": {"hidden_size": 32, "intermediate_size": 96, "num_hidden_layers": 2, "num_attention_heads": 2},
}


def plain_settings(**changes):
    return preset("distilbert").updated(changes)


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


def write_unigram_encoder(folder, texts=300):
    """A BERT with XLM-R's kind of tokenizer, as the default encoder is. Its pieces are the commonest parts of words."""
    words = [f"▁{word}" for example in islice(generate(), texts) for word in example.text.split()]
    parts = Counter(word[at : at + size] for word in words for size in (2, 3, 4) for at in range(len(word) - size + 1))
    counts = Counter("".join(words) + string.printable.strip() + "¶") + Counter(dict(parts.most_common(1500)))
    special = {"cls_token": "<s>", "pad_token": "<pad>", "sep_token": "</s>", "unk_token": "<unk>"}
    pieces = [(token, 0.0) for token in special.values()]
    pieces += [(piece, math.log(count / counts.total())) for piece, count in counts.most_common()]
    tokenizer = Tokenizer(models.Unigram([*pieces, ("<mask>", 0.0)], unk_id=3))
    tokenizer.pre_tokenizer = pre_tokenizers.Metaspace()
    PreTrainedTokenizerFast(tokenizer_object=tokenizer, mask_token="<mask>", **special).save_pretrained(folder)
    set_seed(0)
    config = AutoConfig.for_model("bert", vocab_size=len(pieces) + 1, **SIZES["bert"])
    AutoModel.from_config(config).save_pretrained(folder)


def write_teacher(folder, tags=("O", "B-PER", "E-PER", "S-LOC")):
    """A real BERT whose weights are set so that each word piece has a known label."""
    pieces = dict.fromkeys(["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "to", "##ka"], 0)
    pieces |= {"Hed": 1, "Voss": 2, "Ulm": 3}
    sizes = {"hidden_size": 4, "intermediate_size": 4, "num_hidden_layers": 1, "num_attention_heads": 1}
    config = BertConfig(vocab_size=len(pieces), max_position_embeddings=20, id2label=dict(enumerate(tags)), **sizes)
    model = BertForTokenClassification(config)
    with torch.no_grad():
        for name, weight in model.named_parameters():
            weight.fill_(name.endswith("LayerNorm.weight"))
        model.get_input_embeddings().weight.copy_(torch.eye(4)[list(pieces.values())])
        model.classifier.weight.copy_(5 * torch.eye(4))
    model.save_pretrained(folder)
    BertTokenizer(vocab={piece: at for at, piece in enumerate(pieces)}, do_lower_case=False).save_pretrained(folder)
    return str(folder)


if __name__ == "__main__":
    write_encoder(sys.argv[1])
