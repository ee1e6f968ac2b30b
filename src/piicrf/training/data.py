"""The user's sources, the public corpora and the generator, mixed by weight into Arrow files on disk."""

import json
import zlib
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import Any, TextIO

import datasets
import numpy as np

from piicrf.corpora import Source, read_examples
from piicrf.corpora.check import check
from piicrf.corpora.public import Corpus, fetched
from piicrf.errors import PiicrfError
from piicrf.files import replacing_folder
from piicrf.settings import Settings
from piicrf.spans import Example
from piicrf.synth import generate
from piicrf.synth.library import FIGURES
from piicrf.synth.renaming import Renamer
from piicrf.synth.scene import CODED_SLOTS
from piicrf.tags import DEFAULT_TYPES
from piicrf.text.tokens import Vocabulary
from piicrf.training.batches import Batches, plan_batches
from piicrf.training.labelling import TokenLabeller
from piicrf.training.quotas import Part, token_quotas
from piicrf.training.rows import RowFile
from piicrf.training.word_swaps import WordSwaps

HELD_OUT_SHARE = 0.1
# A type that the model has never seen needs about this many spans in the run.
FEWEST_SPANS = 100

_CORPUS_HELD_OUT_SHARE = 0.03
# A run of so many generated tokens has room for one more passage of sampled prose.
_TOKENS_FOR_A_PASSAGE = 200


@dataclass(frozen=True)
class TrainingData:
    types: list[str]
    batches: Batches
    validation: Batches  # of one row each, so that the Trainer can count every row once across processes
    validation_file: Path
    notes: dict[str, Any]  # for the checkpoint's record


@dataclass
class _Written:
    """One source's rows in the training file."""

    name: str
    rows: range = range(0)
    tokens: int = 0
    spans: Counter[str] = field(default_factory=Counter)  # by type
    quota: int = 0

    @property
    def passes(self) -> float:
        return self.quota / max(1, self.tokens)


class _Writer:
    """Labels examples, and writes each to the training file or the validation files."""

    def __init__(self, folder: Path, validation_file: TextIO, labeller: TokenLabeller, settings: Settings) -> None:
        self.training, self.validation = RowFile(folder / "train.arrow"), RowFile(folder / "validation.arrow")
        self.validation_texts = 0
        self._validation_file, self._labeller, self._settings = validation_file, labeller, settings
        self._renamer = Renamer(settings.seed)

    def validate_on(self, examples: Iterable[Example]) -> None:
        for example in examples:
            self.validation.add(self._labeller.rows(example))
            self._validation_file.write(json.dumps(example.to_json()) + "\n")
            self.validation_texts += 1

    def labelled(self, name: str, examples: Iterable[Example], held_out: float, language: str = "") -> _Written:
        written, first = _Written(name), len(self.training.lengths)
        for example in examples:
            # By the text's hash, so that its duplicates fall on the same side.
            if zlib.crc32(example.text.encode(errors="replace")) < held_out * 2**32:
                self.validate_on([example])
                continue
            copies = (self._renamer.renamed(example, language) for _ in range(self._settings.renamed_copies))
            for version in filter(None, (example, *copies)):
                written.tokens += self.training.add(self._labeller.rows(version))
                written.spans.update(_required_types(version))
        written.rows = range(first, len(self.training.lengths))
        return written

    def generated(self, examples: Iterator[Example], tokens: int, swaps: WordSwaps) -> _Written:
        written, first = _Written("generator"), len(self.training.lengths)
        while written.tokens < tokens:
            example = next(examples)
            written.tokens += self.training.add(map(swaps.swapped, self._labeller.rows(example)))
            written.spans.update(_required_types(example))
        written.rows, written.quota = range(first, len(self.training.lengths)), written.tokens
        return written


def prepare_data(
    settings: Settings,
    vocabulary: Vocabulary,
    known_types: Sequence[str],
    folder: Path,
    passages: Callable[[int], Sequence[Example]] = lambda count: (),
    unpruned: Vocabulary | None = None,
) -> str:
    """Check, label and mix the data into `folder`. Returns a summary for the user.

    `passages` gives sampled prose. That is slow, so it is asked only after the user's files have been checked.
    """
    sources, validation_sources = _sources(settings.data), _sources(settings.validation)
    if not sources and not settings.generator_weight:
        raise PiicrfError("there is nothing to train on; give --data, or a generator weight above 0")
    report = check(sources, validation_sources, skip_bad=settings.skip_bad) if sources or validation_sources else None
    corpora = _corpora(settings)
    generated_types = DEFAULT_TYPES if settings.generator_weight else ()
    types = [*known_types, *generated_types, *(report.types if report else ())]
    labeller = TokenLabeller(vocabulary, types, settings.row_tokens)

    with replacing_folder(folder, "types.json") as draft:
        draft.chmod(0o700)  # all of it is the user's text
        (draft / "validation.jsonl").touch(0o600)
        with (draft / "validation.jsonl").open("w", encoding="utf-8") as validation_file:
            writer = _Writer(draft, validation_file, labeller, settings)
            for source in validation_sources:
                writer.validate_on(read_examples(source, skip_bad=settings.skip_bad))
            own, public = [], []
            for source, count in zip(sources, report.rows if report else (), strict=False):
                share = 0 if validation_sources else min(HELD_OUT_SHARE, settings.validation_texts / max(1, count))
                own.append(writer.labelled(source.path, read_examples(source, skip_bad=settings.skip_bad), share))
            for corpus in corpora:
                share = 0 if validation_sources else _CORPUS_HELD_OUT_SHARE
                examples = corpus.examples(Path(settings.corpora))
                public.append(writer.labelled(f"corpus {corpus.name}", examples, share, corpus.language))
            notes = {"corpora": [corpus.name for corpus in corpora], "real_validation_texts": writer.validation_texts}
            if settings.generator_weight and not validation_sources:
                writer.validate_on(islice(_generated(settings, "validation"), settings.validation_texts))

        quotas = token_quotas(
            [Part(source.weight, written.tokens) for source, written in zip(sources, own, strict=True)],
            [Part(corpus.weight, written.tokens) for corpus, written in zip(corpora, public, strict=True)],
            settings,
        )
        for written, quota in zip(own + public, quotas.sources + quotas.corpora, strict=True):
            written.quota = quota
        # Sampled prose stands in for real English.
        needs_english = "en" in (settings.languages or ["en"]) and all(corpus.language != "en" for corpus in corpora)
        count = min(settings.sampled_prose, quotas.generated // _TOKENS_FOR_A_PASSAGE) * needs_english
        examples = _generated(settings, "train", passages(count) if count else ())
        swaps = WordSwaps(vocabulary, settings.swapped_words, settings.seed, unpruned)
        parts = [*own, *public, writer.generated(examples, quotas.generated, swaps)]
        np.savez(draft / "plan.npz", notes=json.dumps(notes), **_plan(writer, parts, labeller.types, settings))
        (draft / "tokenizer.json").write_text(vocabulary.tokenizer_json, encoding="utf-8")
        (draft / "types.json").write_text(json.dumps(labeller.types))

    lines = [report.summary()] if report else []
    for written in own + public:
        advice = "; leave out --tokens to use all of it" if written in own and written.passes < 1 else ""
        lines.append(f"{written.name}: {written.quota:,} tokens, {written.passes:.2f} passes{advice}")
    if settings.corpora and settings.generator_weight and not corpora:
        lines.append(f"no public corpora from {settings.corpora}; `make corpora` fetches them, for a better model")
    lines += [f"generator: {parts[-1].tokens:,} tokens"] if parts[-1].tokens else []
    lines.append(f"{len(labeller.types)} types, {len(writer.validation.lengths):,} validation sequences")
    new_types = {*labeller.types, *_listed_types(settings)} - {*known_types, *DEFAULT_TYPES}
    return "\n".join([*lines, *_rare_type_warnings(new_types, parts)])


def _corpora(settings: Settings) -> list[Corpus]:
    """Those that are there, in the languages of the generated text, which they complement."""
    if not settings.corpora or not settings.generator_weight:
        return []
    languages = settings.languages or ([] if settings.multilingual else ["en"])
    return [corpus for corpus in fetched(Path(settings.corpora)) if not languages or corpus.language in languages]


def _plan(writer: _Writer, parts: list[_Written], types: list[str], settings: Settings) -> dict[str, Any]:
    """The order of the rows, and where each batch ends."""
    lengths, validation_lengths = writer.training.close(), writer.validation.close()
    if not types:
        raise PiicrfError("the data has no spans, so there is nothing to learn; check its labels and label map")
    if not sum(part.quota for part in parts):
        raise PiicrfError("no text is left to train on; give more data, or a weight above 0")
    if not len(validation_lengths):
        raise PiicrfError("the data is too small to hold out texts for validation; give --validation FILE")
    random = np.random.default_rng(settings.seed)
    mixed = random.permutation(np.concatenate([writer.training.draw(part.rows, part.quota, random) for part in parts]))
    rows, bounds = plan_batches(lengths, mixed, settings.batch_tokens)
    return {"rows": rows, "bounds": bounds, "validation": validation_lengths.argsort(stable=True)}


def _rare_type_warnings(new_types: set[str], parts: list[_Written]) -> Iterator[str]:
    for name in sorted(new_types):
        if (seen := round(sum(part.spans[name] * part.passes for part in parts))) < FEWEST_SPANS:
            yield (
                f"warning: the new type {name} occurs {seen} times in this run, and needs about {FEWEST_SPANS} to be "
                "learned; add examples or patterns that have it, or raise --tokens"
            )


def _required_types(example: Example) -> Iterator[str]:
    return (name for span in example.spans if not span.optional for name in span.types)


def _listed_types(settings: Settings) -> set[str]:
    """The types that the user's word lists define, even if no pattern uses them."""
    lists = (path for folder in settings.patterns for path in Path(str(folder)).glob("words/**/[!.]*.txt"))
    return {path.stem for path in lists if path.stem.isupper()} - {*CODED_SLOTS, FIGURES}


def load_data(folder: Path, vocabulary: Vocabulary) -> TrainingData:
    used = folder / "tokenizer.json"
    if not used.is_file() or used.read_text(encoding="utf-8") != vocabulary.tokenizer_json:
        raise PiicrfError("the vocabulary has changed since this run began, as after an upgrade; give --restart")

    def table(name: str) -> datasets.Dataset:
        return datasets.Dataset.from_file(str(folder / name))

    with np.load(folder / "plan.npz") as plan:
        return TrainingData(
            json.loads((folder / "types.json").read_text()),
            Batches(table("train.arrow"), plan["rows"], plan["bounds"]),
            Batches(table("validation.arrow"), plan["validation"], np.arange(len(plan["validation"]) + 1)),
            folder / "validation.jsonl",
            json.loads(str(plan.get("notes", "{}"))),
        )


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
