"""Detection with a checkpoint, in PyTorch: what a bundle is measured against."""

import os
from pathlib import Path

import torch

from piicrf.crf.decoding import Scores
from piicrf.model import PiiCrfModel
from piicrf.tagger import Tagger
from piicrf.text.paragraphs import Paragraphs
from piicrf.text.tokens import Vocabulary
from piicrf.text.windows import Windowing
from piicrf.training import checkpoint


class TorchModel:
    """The counterpart of `runtime.OnnxModel`."""

    def __init__(self, model: PiiCrfModel) -> None:
        self._model = model

    @torch.no_grad()
    def __call__(self, ids: list[int], attention_mask: list[int] | None = None) -> Scores:
        outputs = self._model(torch.tensor([ids]), torch.tensor([attention_mask or [1] * len(ids)]))
        emissions: Scores = outputs.emissions[0].numpy()
        return emissions


def tagger_of(model: PiiCrfModel, vocabulary: Vocabulary, row_tokens: int = 512) -> Tagger:
    """Its windows are no longer than the rows that the model was trained on."""
    size = min(Windowing().size, vocabulary.max_length, row_tokens)
    windowing = Windowing.of(size, Paragraphs.of(vocabulary.tokenizer))
    return Tagger(TorchModel(model), vocabulary.tokenizer, vocabulary.special_tokens, model.transitions(), windowing)


def checkpoint_tagger(folder: str | os.PathLike[str]) -> Tagger:
    """A checkpoint has no fitted operating points: each is plain Viterbi without a threshold."""
    return tagger_of(*checkpoint.load(Path(folder)), checkpoint.row_tokens(Path(folder)))
