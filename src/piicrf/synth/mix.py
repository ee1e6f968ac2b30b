"""The mix of texts: every weight is in this file."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from piicrf.errors import PiicrfError
from piicrf.spans import Example
from piicrf.synth import stdlib
from piicrf.synth.dice import Dice
from piicrf.synth.library import BUILT_IN, load_library
from piicrf.synth.pieces import Pieces, assemble
from piicrf.synth.scene import CODED_SLOTS, NoValueError, Stage
from piicrf.synth.sources import SPOKEN_KIND, PatternPool, Sources, word_pieces
from piicrf.synth.split import SPLITS, split_of
from piicrf.synth.trained_speech import load_normalizer

# Shares of estimated word pieces, not of examples. Each name is a method of `Sources`.
# An English vocabulary cuts other languages finer than the estimate does, so their true share is a quarter larger.
SHARES: dict[str, float] = {
    "prose": 21,
    "passage": 24,
    "document": 5,
    "long_document": 4,
    "record": 18,
    "library_code": 5,
    "library_prose": 6,
    "other_language": 8,
    "bare_value": 2,
    "value_list": 3,
    "transcript": 4,
}
# How often each pattern of a kind (a file's name) is used, against the other patterns of its language.
KIND_WEIGHTS: dict[str, float] = {
    "business": 1, "chat": 1, "clinical": 1, "code": 1, "config": 1, "email": 1, "form": 1, "legal": 1, "log": 1,
    "lookalike": 2, "news": 1, "question": 1, "review": 1, "social": 1, "statement": 1.5, "ticket": 1,
    "prompt": 1, "web": 1,
}  # fmt: skip
# Any other kind is a user's own, and its few patterns must be heard among thousands.
DEFAULT_KIND_WEIGHT = 5.0
# How often a record is written in each format.
FORMAT_WEIGHTS: dict[str, float] = {
    "json": 22, "xml": 13, "sql": 14, "form": 14, "code": 8, "csv": 6, "yaml": 5, "log": 4, "env": 4, "markdown": 3,
    "query": 3, "ini": 2,
}  # fmt: skip

_MOST_FAILURES = 1000


def generate(
    *,
    seed: int = 0,
    split: str = "train",
    patterns: Sequence[Path] = (),
    languages: Sequence[str] = (),
    sources: Sequence[str] = (),
    normalizer: Path | None = None,
    library_prose: float = 1.0,
) -> Iterator[Example]:
    """An endless stream of examples, the same for the same arguments and versions of Python and Faker.

    `split` is "train" or "validation"; whatever the seeds, they share no pattern and no personal value.
    `patterns` are further pattern folders, and `languages` and `sources` restrict the mix. `normalizer` is the folder
    of a trained normaliser, which then speaks the values in transcripts. `library_prose` multiplies that source's
    share. Bad arguments raise at once.
    """
    if split not in SPLITS:
        raise PiicrfError(f"unknown split {split!r}; choose {' or '.join(SPLITS)}")
    library = load_library(patterns, split, CODED_SLOTS)
    for language in languages:
        if language not in library.patterns:
            raise PiicrfError(
                f"no {split} patterns in language {language!r}; choose from {', '.join(sorted(library.patterns))}, "
                "or add some with --patterns"
            )
    pools = {
        language: PatternPool(kinds, {kind: _kind_weight(language, kind) for kind in kinds})
        for language, kinds in library.patterns.items()
        if not languages or language in languages
    }
    foreign = {language: sum(pool.chances.values()) for language, pool in pools.items() if language != "en"}
    shares = _shares(english="en" in pools, others=len(foreign), chosen=bool(languages))
    shares = _only(sources, shares | {"library_prose": library_prose * shares.get("library_prose", 0)})
    normalize = load_normalizer(normalizer) if normalizer else None
    writer = Sources(Stage(Dice(f"{split} {seed}"), library.words, split), pools, foreign, FORMAT_WEIGHTS, normalize)
    return _stream({getattr(writer, name): share for name, share in shares.items()}, split)


def _kind_weight(language: str, kind: str) -> float:
    if (language, kind) == ("en", SPOKEN_KIND):
        return 0
    built_in = (BUILT_IN / language / f"{kind}.txt").is_file()
    return KIND_WEIGHTS.get(kind.rstrip("0123456789"), 1 if built_in else DEFAULT_KIND_WEIGHT)


def _only(sources: Sequence[str], shares: dict[str, float]) -> dict[str, float]:
    """The shares of the chosen sources, or of all that have one."""
    for name in sources:
        if name not in SHARES:
            raise PiicrfError(f"unknown source {name!r}; choose from {', '.join(SHARES)}")
        if name.startswith("library_") and not stdlib.source_files():
            raise PiicrfError(
                f"source {name!r} reads the standard library's sources, and this Python has none; omit it"
            )
        if not shares.get(name):
            raise PiicrfError(f"source {name!r} writes none of the chosen languages; omit it, or choose more languages")
    return {name: share for name, share in shares.items() if share > 0 and (name in sources or not sources)}


def _shares(*, english: bool, others: int, chosen: bool) -> dict[str, float]:
    if not english:
        return {"other_language": 1}
    shares = dict(SHARES)
    if chosen or not others:
        # A language that was asked for by name counts as much as English prose.
        shares["other_language"] = (shares["prose"] + shares["passage"]) * others
    if not stdlib.source_files():
        shares["library_code"] = shares["library_prose"] = 0
    return shares


def _stream(shares: dict[Callable[[], Pieces], float], split: str) -> Iterator[Example]:
    """Always draw from the source that is furthest behind its share."""
    progress = dict.fromkeys(shares, 0.0)
    failures = 0
    while failures < _MOST_FAILURES:
        source = min(progress, key=progress.__getitem__)
        example = _attempt(source, split)
        # A failure costs a little too, or a source that always fails would stall the stream.
        progress[source] += (word_pieces(example.text) if example else 0.1) / shares[source]
        failures = 0 if example else failures + 1
        if example:
            yield example
    raise PiicrfError(
        f"the patterns give no {split} examples; add values to their word lists, and keep personal slots apart"
    )


def _attempt(source: Callable[[], Pieces], split: str) -> Example | None:
    try:
        example = assemble(source())
    except NoValueError:
        return None
    # Escaping and whole-word spans can change a value after it was drawn, so the final text has the last word.
    if example and all(split_of(example.text[span.start : span.end]) == split for span in example.spans):
        return example
    return None
