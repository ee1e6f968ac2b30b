"""Letter case for an uncased encoder.

Each piece gets a Capitalised and an UPPER form. Words are then cut as the encoder learned them, and a form's embedding
is its lower-case piece's plus one trained vector for its case.
"""

import json
from dataclasses import dataclass, replace

import torch
from torch import Tensor, nn
from transformers import PreTrainedModel

from piicrf.text.tokens import Vocabulary

_LOWER, _CAPITALISED, _UPPER = _CASES = range(3)


@dataclass(frozen=True)
class Forms:
    """For each token id, the id of its lower-case piece, and its case."""

    rows: Tensor
    cases: Tensor

    @classmethod
    def of(cls, vocabulary: Vocabulary) -> "Forms":
        ids = vocabulary.tokenizer.get_vocab()
        rows, cases = list(range(max(ids.values()) + 1)), [_LOWER] * (max(ids.values()) + 1)
        for piece, id in ids.items():
            if (row := ids.get(piece.lower(), id)) != id:
                rows[id], cases[id] = row, _CAPITALISED if piece == _capitalised(piece) else _UPPER
        return cls(torch.tensor(rows), torch.tensor(cases))


class _CasedEmbedding(nn.Module):
    """The table stays frozen, so that the forms of a piece go on sharing one row."""

    def __init__(self, base: nn.Embedding, cases: Tensor) -> None:
        super().__init__()
        self.base = base.requires_grad_(False)
        self.register_buffer("cases", cases, persistent=False)
        self.case_offsets = nn.Parameter(torch.zeros(len(_CASES), base.embedding_dim))

    def forward(self, ids: Tensor) -> Tensor:
        return self.base(ids) + nn.functional.embedding(self.cases[ids], self.case_offsets)


def with_case(vocabulary: Vocabulary) -> Vocabulary | None:
    """The vocabulary with the forms added after its own pieces. None unless it is a lower-casing WordPiece."""
    spec = json.loads(vocabulary.tokenizer_json)
    normalizer = spec["normalizer"] or {}
    normalizer = (normalizer.get("normalizers") or [normalizer])[-1]
    if spec["model"]["type"] != "WordPiece" or not normalizer.get("lowercase"):
        return None
    # Where strip_accents is null, it follows lowercase.
    normalizer.update(lowercase=False, strip_accents=normalizer["strip_accents"] is not False)
    ids = spec["model"]["vocab"]
    known = vocabulary.tokenizer.get_vocab()
    forms = [
        form
        for piece in sorted(ids, key=ids.get)
        for form in dict.fromkeys((_capitalised(piece), piece.upper()))
        # A bracket is a word of its own, so no text is cut into a reserved piece such as [unused0].
        if form not in known and form.lower() == piece and not piece.startswith("[")
    ]
    ids.update({form: id for id, form in enumerate(forms, max(known.values()) + 1)})
    return replace(vocabulary, tokenizer_json=json.dumps(spec, ensure_ascii=False))


def add_case_offsets(encoder: PreTrainedModel, forms: Forms) -> None:
    encoder.set_input_embeddings(_CasedEmbedding(encoder.get_input_embeddings(), forms.cases))


@torch.no_grad()
def merge_case_offsets(encoder: PreTrainedModel) -> None:
    """Fold them into the table, which leaves an ordinary encoder."""
    if isinstance(embedding := encoder.get_input_embeddings(), _CasedEmbedding):
        embedding.base.weight += embedding.case_offsets[embedding.cases]
        encoder.set_input_embeddings(embedding.base)


def is_case_offset(parameter_name: str) -> bool:
    return parameter_name.endswith(".case_offsets")


def case_offsets_of(table: Tensor, forms: Forms) -> Tensor | None:
    """What each case adds to a lower-case row, if that gives the whole table and there are forms at all."""
    if len(table) != len(forms.rows) or not forms.cases.any():
        return None
    differences = table.detach() - table.detach()[forms.rows]
    offsets = torch.stack([differences[forms.cases == case].mean(0).nan_to_num() for case in _CASES])
    return offsets if torch.allclose(differences, offsets[forms.cases], atol=1e-5) else None


def _capitalised(piece: str) -> str:
    word = piece.removeprefix("##")
    return piece.removesuffix(word) + word.capitalize()
