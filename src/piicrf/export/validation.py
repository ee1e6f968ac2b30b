"""The texts on which a graph is compared with its checkpoint, and the two forms in which it runs them."""

import random
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import torch

from piicrf.corpora import Source, read_examples
from piicrf.crf.decoding import Scores
from piicrf.errors import PiicrfError, say
from piicrf.evaluation.torch_tagger import tagger_of
from piicrf.export.gate import Comparison, Results, compare
from piicrf.export.windows import SIZES, best_size, cutting_windows
from piicrf.model import PiiCrfModel
from piicrf.spans import Example, Span
from piicrf.synth import generate
from piicrf.tagger import Tagger
from piicrf.text.tokens import Vocabulary, tokenize
from piicrf.text.windows import Windowing
from piicrf.training import checkpoint

# The texts end at whichever comes first. Work is tokens times the weights that each passes through: DistilBERT gets
# 25,000 tokens, which take PyTorch about half a minute on two cores.
ENOUGH_SPANS = 3000
MOST_TOKENS = 60_000
MOST_WORK = 1.06e12
# Of those tokens, the share that is run again in padded form.
PADDED_SHARE = 0.3
_FEWEST_PADDED_TOKENS = 5000
_BATCH_TOKENS = 1024
# What Kiji pads with, whatever the tokenizer's own padding token is.
PAD_ID = 0

Model = Callable[..., Scores]  # (ids, attention mask) -> emissions


def token_budget(model: PiiCrfModel) -> int:
    layers = sum(weight.numel() for name, weight in model.encoder.named_parameters() if "embeddings" not in name)
    return min(MOST_TOKENS, round(MOST_WORK / layers))


def choose_texts(
    folder: Path, validation: str | None, vocabulary: Vocabulary, budget: int
) -> tuple[list[Example], int]:
    """The texts to compare on, and how many of them, from the first, are to be tuned on: all but newly generated ones.

    A file that the user names is used whole, and alone.
    """
    own = Source.from_table({"path": str(folder / checkpoint.VALIDATION), "map": "none"})
    given = list(read_examples(Source.parse(validation) if validation else own))
    random.Random(0).shuffle(given)  # they come source by source, and only the first may be used
    texts = given if validation else take(chain(given, generated(checkpoint.read_settings(folder))), vocabulary, budget)
    if not any(not span.optional for example in texts[: len(given)] for span in example.spans):
        raise PiicrfError("the validation texts have no spans, so INT8 cannot be checked; give --validation FILE")
    return texts, min(len(given), len(texts))


def generated(settings: dict[str, Any], sample: int = 1) -> Iterator[Example]:
    """Validation text like the checkpoint's own, from another seed, if the generator had a part in its training."""
    if not settings.get("generator_weight"):
        return
    try:
        yield from generate(
            seed=settings.get("seed", 0) + sample,
            split="validation",
            patterns=[Path(folder) for folder in settings.get("patterns", ())],
            languages=settings.get("languages", ()),
            multilingual=settings.get("multilingual", False),
        )
    except PiicrfError as error:  # such as a pattern folder that stayed on the training machine
        say(f"no more validation text can be generated: {error}")


def take(examples: Iterable[Example], vocabulary: Vocabulary, budget: float) -> list[Example]:
    taken, spans = [], 0
    for example in examples:
        taken.append(example)
        spans += sum(not span.optional for span in example.spans)
        budget -= _length(example, vocabulary)
        if budget <= 0 or spans >= ENOUGH_SPANS:
            break
    return taken


class Trial:
    """Runs PyTorch on the texts, chooses the size of the windows, and then compares any number of graphs with it."""

    def __init__(
        self, model: PiiCrfModel, vocabulary: Vocabulary, examples: Sequence[Example], row_tokens: int = 512
    ) -> None:
        self._vocabulary = vocabulary
        self.tagger = tagger_of(model, vocabulary, row_tokens)
        tokens = sum(_length(example, vocabulary) for example in examples)
        padded = take(examples, vocabulary, max(PADDED_SHARE * tokens, _FEWEST_PADDED_TOKENS))
        self._examples, self.documents = examples, _joined(padded, vocabulary)
        self._whole = replace(self.tagger, windowing=Windowing(vocabulary.max_length, vocabulary.max_length // 8))
        sizes = dict.fromkeys(min(size, self.tagger.windowing.size) for size in SIZES)
        by_size = {size: _reference(model, self._whole, self.documents, Windowing.of(size)) for size in sizes}
        self.long_text_results = {size: results.total for size, results in by_size.items()}
        size = best_size(self.long_text_results)
        self.tagger = replace(self.tagger, windowing=Windowing.of(size, self.tagger.windowing.paragraphs))
        self._reference = _reference(model, self.tagger, examples), by_size[size]

    def fitted(self, graph: bytes) -> bytes:
        """The graph as a bundle has it, which `run` expects."""
        return cutting_windows(graph, self.tagger.windowing, self.tagger.special_tokens)

    def run(self, model: Model) -> tuple[dict[str, Comparison], Results]:
        """The comparison in each form, and the unpadded results."""

        def as_kiji(ids: list[int]) -> Scores:
            return model(*padded_to(self._vocabulary.max_length, ids))[: len(ids)]

        unpadded = Results.of(replace(self.tagger, model=model), self._examples)
        padded = Results.of(replace(self._whole, model=as_kiji), self.documents)
        forms = zip(("unpadded", "padded"), self._reference, (unpadded, padded), strict=True)
        return {form: compare(old, new) for form, old, new in forms}, unpadded

    def windows(self, count: int, length: int) -> list[list[int]]:
        """Typical inputs of at most `length` ids."""
        special, length = self._vocabulary.special_tokens, min(length, self._vocabulary.max_length)
        texts = (tokenize(self._vocabulary.tokenizer, document.text).ids for document in self.documents[:count])
        return [[special.cls, *ids[: length - 2], special.sep] for ids in texts]


@torch.no_grad()
def _reference(
    model: PiiCrfModel, tagger: Tagger, examples: Sequence[Example], inner: Windowing | None = None
) -> Results:
    """With `inner`, each window is cut again, as `cutting_windows` does.

    PyTorch is far faster on batches than on short texts, so a first pass only notes which windows there are.
    """
    emissions: dict[tuple[int, ...], Scores] = {}

    def look_up(ids: list[int]) -> Scores:
        return emissions.setdefault(tuple(ids), np.zeros((len(ids), len(tagger.tags)), np.float32))

    tagger = replace(tagger, model=look_up)
    if inner:
        cutter = replace(tagger, windowing=inner)
        tagger = replace(tagger, model=lambda ids: np.pad(cutter.emissions(ids[1:-1]), ((1, 1), (0, 0))))
    for example in examples:
        tagger.score(example.text)
    waiting = sorted(emissions, key=len, reverse=True)
    while waiting:
        batch = waiting[: max(1, _BATCH_TOKENS // len(waiting[0]))]
        ids, mask = torch.tensor([padded_to(len(batch[0]), list(window)) for window in batch]).unbind(1)
        for window, rows in zip(batch, model(ids, mask).emissions.numpy(), strict=True):
            emissions[window] = rows[: len(window)]
        del waiting[: len(batch)]
    return Results.of(tagger, examples)


def first_fault(comparisons: dict[str, Comparison], max_loss: float) -> str | None:
    faults = ((form, comparison.fault(max_loss)) for form, comparison in comparisons.items())
    return next((f"on {form} text INT8 {fault}" for form, fault in faults if fault), None)


def padded_to(length: int, ids: list[int]) -> tuple[list[int], list[int]]:
    """The ids and their attention mask."""
    missing = length - len(ids)
    return ids + [PAD_ID] * missing, [1] * len(ids) + [0] * missing


def _length(example: Example, vocabulary: Vocabulary) -> int:
    return len(tokenize(vocabulary.tokenizer, example.text).ids) + 2


def _joined(examples: Sequence[Example], vocabulary: Vocabulary) -> list[Example]:
    """A padded run costs the same for any text, so texts share one; that also reaches the later positions."""
    groups: list[list[Example]] = []
    room = 0
    for example in examples:
        length = _length(example, vocabulary)
        if not groups or length > room:
            groups.append([])
            room = vocabulary.max_length * 7 // 8
        groups[-1].append(example)
        room -= length
    return [concatenated(group) for group in groups]


def concatenated(examples: Sequence[Example]) -> Example:
    text, spans = "", []
    for example in examples:
        spans += [Span(span.start + len(text), span.end + len(text), span.label) for span in example.spans]
        text += example.text + "\n\n"
    unmarked = {name for example in examples for name in example.unmarked}
    return Example(text, tuple(spans), unmarked=tuple(sorted(unmarked)))
