"""The texts on which a graph is compared with its checkpoint, and what is chosen on them."""

import random
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch.nn.utils.rnn import pad_sequence

from piicrf.bundle.runtime import OnnxModel
from piicrf.corpora import Source, read_examples
from piicrf.crf.decoding import Scores
from piicrf.errors import PiicrfError, say
from piicrf.evaluation.metrics import character_mask, is_covered
from piicrf.evaluation.torch_tagger import tagger_of
from piicrf.export.exits import fit_exits
from piicrf.export.gate import Comparison, Results, compare
from piicrf.export.windows import SIZES, best_size
from piicrf.model import PiiCrfModel
from piicrf.spans import OUTSIDE, Entity, Example, Span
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
# Of those tokens, the share that is also joined into long texts.
JOINED_SHARE = 0.3
_FEWEST_JOINED_TOKENS = 5000
_BATCH_TOKENS = 1024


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
    """Runs PyTorch on the texts, chooses the windows and the exits, and then compares any number of graphs with it."""

    def __init__(
        self, model: PiiCrfModel, vocabulary: Vocabulary, examples: Sequence[Example], row_tokens: int = 512
    ) -> None:
        tagger, tags = tagger_of(model, vocabulary, row_tokens), len(model.tags)
        tokens = sum(_length(example, vocabulary) for example in examples)
        joined = _joined(take(examples, vocabulary, max(JOINED_SHARE * tokens, _FEWEST_JOINED_TOKENS)), vocabulary)
        sizes = {min(size, tagger.windowing.size) for size in SIZES}
        taggers = {size: replace(tagger, windowing=Windowing.of(size, tagger.windowing.paragraphs)) for size in sizes}
        if len(taggers) > 1:
            ready = {size: _first_columns(_precomputed(model, one, joined), tags) for size, one in taggers.items()}
            tagger = taggers[best_size({size: Results.of(one, joined).total for size, one in ready.items()})]
        self.tagger, self._examples, self._joined = tagger, examples, joined
        outputs = _precomputed(model, tagger, examples)
        self._reference = Results.of(_first_columns(outputs, tags), examples)

        def window_peaks(ids: list[int]) -> Scores:
            return np.tile(outputs.model(ids)[:, tags:].max(axis=0), (len(ids), 1))

        layers = model.config.exit_layers
        self.exits = fit_exits(layers, list(self._of_values(replace(tagger, model=window_peaks)))) if layers else []

    def _of_values(self, peaks: Tagger) -> Iterator[Scores]:
        """The lowest of the scores within each span that `strict` could cover."""
        for example, entities in zip(self._examples, self._reference.strict, strict=True):
            scored, masked = peaks.score(example.text), character_mask(example.text, entities)
            by_character = np.full((len(example.text), scored.emissions.shape[1]), np.inf, np.float32)
            for place, row in zip(scored.tokens.offsets, scored.emissions, strict=True):
                for token in scored.tables.placed([Entity(*place, OUTSIDE, "", 1.0)]):
                    by_character[slice(*scored.view.original(token.start, token.end))] = row
            for span in example.spans:
                if not span.optional and is_covered(example.text, span, masked):
                    yield by_character[span.start : span.end].min(axis=0)

    def run(self, graph: bytes) -> tuple[Comparison, Results]:
        results = Results.of(replace(self.tagger, model=OnnxModel(graph)), self._examples)
        return compare(self._reference, results), results

    def samples(self, tokens: int) -> list[list[int]]:
        """Typical full windows, with about so many tokens in all."""
        special, body = self.tagger.special_tokens, self.tagger.windowing.size - 2
        ids = [token for text in self._joined for token in tokenize(self.tagger.tokenizer, text.text).ids][:tokens]
        return [[special.cls, *ids[start : start + body], special.sep] for start in range(0, len(ids), body)]


@torch.no_grad()
def _precomputed(model: PiiCrfModel, tagger: Tagger, examples: Sequence[Example]) -> Tagger:
    """A tagger that knows only these texts, and whose scores are the emissions and then the exits' logits.

    PyTorch is far faster on batches than on short texts, so a first pass only notes which windows there are.
    """
    scores: dict[tuple[int, ...], Scores] = {}
    tagger = replace(tagger, model=lambda ids: scores.setdefault(tuple(ids), np.zeros((len(ids), 1), np.float32)))
    for example in examples:
        tagger.score(example.text)
    waiting = sorted(scores, key=len, reverse=True)
    while waiting:
        batch = waiting[: max(1, _BATCH_TOKENS // len(waiting[0]))]
        ids = pad_sequence([torch.tensor(window) for window in batch], batch_first=True)
        mask = pad_sequence([torch.ones(len(window), dtype=torch.long) for window in batch], batch_first=True)
        encoded = model.encoder(ids, attention_mask=mask, output_hidden_states=True)
        heads = zip(model.config.exit_layers, model.exit_heads, strict=True)
        logits = [head(encoded.hidden_states[layer], mask)[..., None] for layer, head in heads]
        for window, rows in zip(batch, torch.cat([model.pii_head(encoded.last_hidden_state), *logits], 2), strict=True):
            scores[window] = rows[: len(window)].numpy()
        del waiting[: len(batch)]
    return tagger


def _first_columns(tagger: Tagger, count: int) -> Tagger:
    return replace(tagger, model=lambda ids: tagger.model(ids)[:, :count])


def _length(example: Example, vocabulary: Vocabulary) -> int:
    return len(tokenize(vocabulary.tokenizer, example.text).ids) + 2


def _joined(examples: Sequence[Example], vocabulary: Vocabulary) -> list[Example]:
    """Into texts that are nearly as long as the encoder allows."""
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
