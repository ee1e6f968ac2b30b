"""The user's sources and the generator, mixed by weight into Arrow files on disk."""

import json
import zlib
from array import array
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import datasets
import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from piicrf.corpora import Source, read_examples
from piicrf.corpora.check import check
from piicrf.errors import PiicrfError
from piicrf.files import replacing_folder
from piicrf.settings import Settings
from piicrf.spans import Example
from piicrf.synth import generate
from piicrf.synth.library import FIGURES
from piicrf.synth.scene import CODED_SLOTS
from piicrf.tags import DEFAULT_TYPES
from piicrf.text.tokens import Vocabulary
from piicrf.training.batches import Batches, plan_batches
from piicrf.training.labelling import TokenLabeller, TokenRow
from piicrf.training.word_swaps import WordSwaps

# Sources that give no weight share this one, by size. Beside the generator's 1, that is a third of the run.
UNWEIGHTED_SHARE = 0.5
HELD_OUT_SHARE = 0.1
# A type that the model has never seen needs about this many spans in the run.
FEWEST_SPANS = 100

# A run of so many generated tokens has room for one more passage of sampled prose.
_TOKENS_FOR_A_PASSAGE = 200
_ROWS_IN_MEMORY = 2000
_SCHEMA = pa.schema(
    {
        "input_ids": pa.list_(pa.int32()),
        "labels": pa.list_(pa.int16()),
        "choices": pa.list_(pa.list_(pa.int16())),
        "choice_of_token": pa.list_(pa.int16()),
        "coref_labels": pa.list_(pa.int16()),
        "public_labels": pa.list_(pa.int16()),
    }
)


@dataclass(frozen=True)
class TrainingData:
    types: list[str]
    batches: Batches
    validation: Batches  # of one row each, so that the Trainer can count every row once across processes
    validation_file: Path


class _RowFile:
    """Appends rows to an Arrow file, and remembers only their lengths."""

    def __init__(self, path: Path) -> None:
        self._writer = pa.ipc.new_stream(str(path), _SCHEMA)
        self._pending: list[TokenRow] = []
        self.lengths = array("q")

    def add(self, rows: Iterable[TokenRow]) -> int:
        """Returns the number of tokens added."""
        first = len(self.lengths)
        for row in rows:
            self._pending.append(row)
            self.lengths.append(len(row["input_ids"]))
            if len(self._pending) == _ROWS_IN_MEMORY:
                self._flush()
        return sum(self.lengths[first:])

    def close(self) -> NDArray[np.int64]:
        self._flush()
        self._writer.close()
        return np.array(self.lengths, np.int64)

    def _flush(self) -> None:
        self._writer.write_table(pa.Table.from_pylist(self._pending, _SCHEMA))
        self._pending.clear()


def prepare_data(
    settings: Settings,
    vocabulary: Vocabulary,
    known_types: Sequence[str],
    folder: Path,
    passages: Callable[[int], Sequence[Example]] = lambda count: (),
) -> str:
    """Check, label and mix the data into `folder`. Returns a summary for the user.

    `passages` gives sampled prose. That is slow, so it is asked only after the user's files have been checked.
    """
    sources, validation_sources = _sources(settings.data), _sources(settings.validation)
    if not sources and not settings.generator_weight:
        raise PiicrfError("there is nothing to train on; give --data, or a generator weight above 0")
    report = check(sources, validation_sources, skip_bad=settings.skip_bad) if sources or validation_sources else None
    generated_types = DEFAULT_TYPES if settings.generator_weight else ()
    types = [*known_types, *generated_types, *(report.types if report else ())]
    labeller = TokenLabeller(vocabulary, types, settings.row_tokens)

    with replacing_folder(folder, "types.json") as draft:
        training, validation = _RowFile(draft / "train.arrow"), _RowFile(draft / "validation.arrow")
        with (draft / "validation.jsonl").open("w", encoding="utf-8") as validation_file:

            def validate_on(example: Example) -> None:
                validation.add(labeller.rows(example))
                validation_file.write(json.dumps(example.to_json()) + "\n")

            for source in validation_sources:
                for example in read_examples(source, skip_bad=settings.skip_bad):
                    validate_on(example)
            bounds = [0]
            spans: list[Counter[str]] = []  # by type, in each source and then in the generated text
            for source, count in zip(sources, report.rows if report else (), strict=False):
                share = 0 if validation_sources else min(HELD_OUT_SHARE, settings.validation_texts / max(1, count))
                spans.append(Counter())
                for example in read_examples(source, skip_bad=settings.skip_bad):
                    # By the text's hash, so that its duplicates fall on the same side.
                    if zlib.crc32(example.text.encode(errors="replace")) < share * 2**32:
                        validate_on(example)
                    else:
                        training.add(labeller.rows(example))
                        spans[-1].update(_required_types(example))
                bounds.append(len(training.lengths))
            if settings.generator_weight and not validation_sources:
                for example in islice(_generated(settings, "validation"), settings.validation_texts):
                    validate_on(example)

        sizes = [sum(training.lengths[first:stop]) for first, stop in zip(bounds, bounds[1:], strict=False)]
        *quotas, wanted = token_quotas([source.weight for source in sources], sizes, settings)
        generated = 0
        has_english = not settings.languages or "en" in settings.languages
        count = min(settings.sampled_prose, wanted // _TOKENS_FOR_A_PASSAGE) * has_english
        examples = _generated(settings, "train", passages(count) if count else ())
        swaps = WordSwaps(vocabulary, settings.swapped_words, settings.seed)
        spans.append(Counter())
        while generated < wanted:
            generated += training.add(map(swaps.swapped, labeller.rows(example := next(examples))))
            spans[-1].update(_required_types(example))

        lengths, validation_lengths = training.close(), validation.close()
        if not labeller.types:
            raise PiicrfError("the data has no spans, so there is nothing to learn; check its labels and label map")
        if not generated + sum(quotas):
            raise PiicrfError("no text is left to train on; give more data, or a weight above 0")
        if not len(validation_lengths):
            raise PiicrfError("the data is too small to hold out texts for validation; give --validation FILE")
        random = np.random.default_rng(settings.seed)
        drawn = [_draw(lengths, bounds[at], bounds[at + 1], quota, random) for at, quota in enumerate(quotas)]
        mixed = random.permutation(np.concatenate([*drawn, np.arange(bounds[-1], len(lengths))]))
        rows, batch_bounds = plan_batches(lengths, mixed, settings.batch_tokens)
        np.savez(draft / "plan.npz", rows=rows, bounds=batch_bounds, validation=validation_lengths.argsort(stable=True))
        (draft / "types.json").write_text(json.dumps(labeller.types))

    lines = [report.summary()] if report else []
    for source, quota, size in zip(sources, quotas, sizes, strict=True):
        advice = "; raise --tokens to use all of it" if quota < size else ""
        lines.append(f"{source.path}: {quota:,} tokens, {quota / max(1, size):.2f} passes{advice}")
    lines += [f"generator: {generated:,} tokens"] if generated else []
    lines.append(f"{len(labeller.types)} types, {len(validation_lengths):,} validation sequences")
    passes = [*(quota / max(1, size) for quota, size in zip(quotas, sizes, strict=True)), 1.0]
    for name in sorted({*labeller.types, *_listed_types(settings)} - {*known_types, *DEFAULT_TYPES}):
        if (seen := round(sum(own[name] * times for own, times in zip(spans, passes, strict=True)))) < FEWEST_SPANS:
            lines.append(
                f"warning: the new type {name} occurs {seen} times in this run, and needs about {FEWEST_SPANS} to be "
                "learned; add examples or patterns that have it, or raise --tokens"
            )
    return "\n".join(lines)


def _required_types(example: Example) -> Iterator[str]:
    return (name for span in example.spans if not span.optional for name in span.types)


def _listed_types(settings: Settings) -> set[str]:
    """The types that the user's word lists define, even if no pattern uses them."""
    lists = (path for folder in settings.patterns for path in Path(str(folder)).glob("words/**/[!.]*.txt"))
    return {path.stem for path in lists if path.stem.isupper()} - {*CODED_SLOTS, FIGURES}


def load_data(folder: Path) -> TrainingData:
    def table(name: str) -> datasets.Dataset:
        return datasets.Dataset.from_file(str(folder / name))

    with np.load(folder / "plan.npz") as plan:
        return TrainingData(
            json.loads((folder / "types.json").read_text()),
            Batches(table("train.arrow"), plan["rows"], plan["bounds"]),
            Batches(table("validation.arrow"), plan["validation"], np.arange(len(plan["validation"]) + 1)),
            folder / "validation.jsonl",
        )


def token_quotas(weights: Sequence[float | None], sizes: Sequence[int], settings: Settings) -> list[int]:
    """The tokens to draw from each source, and last from the generator, which makes up for sources that run out."""
    unweighted = sum(size for weight, size in zip(weights, sizes, strict=True) if weight is None)
    shares = [
        UNWEIGHTED_SHARE * size / max(1, unweighted) if weight is None else weight
        for weight, size in zip(weights, sizes, strict=True)
    ]
    total = sum(shares) + settings.generator_weight or 1.0
    quotas = [
        round(min(settings.tokens * share / total, settings.epochs * size))
        for share, size in zip(shares, sizes, strict=True)
    ]
    return [*quotas, max(0, settings.tokens - sum(quotas)) if settings.generator_weight else 0]


def _draw(
    lengths: NDArray[np.int64], first: int, stop: int, tokens: int, random: np.random.Generator
) -> NDArray[np.int64]:
    """Rows of [first, stop) that hold `tokens` tokens, in whole shuffled passes and then part of one."""
    if not tokens:
        return np.zeros(0, np.int64)
    passes = -(-tokens // int(lengths[first:stop].sum()))
    rows = np.concatenate([first + random.permutation(stop - first) for _ in range(passes)])
    return rows[: np.searchsorted(np.cumsum(lengths[rows]), tokens) + 1]


def _sources(entries: Sequence[Any]) -> list[Source]:
    if not all(isinstance(entry, str | dict) for entry in entries):
        raise PiicrfError("each entry of data and validation must be a file name or a table with a path")
    return [Source.parse(entry) if isinstance(entry, str) else Source.from_table(entry) for entry in entries]


def _generated(settings: Settings, split: str, passages: Sequence[Example] = ()) -> Iterator[Example]:
    patterns = [Path(str(folder)) for folder in settings.patterns]
    normalizer = Path(settings.normalizer) if settings.normalizer else None
    yield from generate(
        seed=settings.seed,
        split=split,
        patterns=patterns,
        languages=settings.languages,
        normalizer=normalizer,
        multilingual=settings.multilingual,
        library_prose=settings.library_prose if split == "train" else 1.0,  # validation has few enough spans as it is
        passages=passages,
    )
