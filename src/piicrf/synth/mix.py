"""The mix of texts: every weight is in this file."""

from collections.abc import Callable, Collection, Iterator, Sequence
from functools import partial
from pathlib import Path

from piicrf.errors import PiicrfError
from piicrf.spans import Example
from piicrf.synth import stdlib
from piicrf.synth.data_files import DATA
from piicrf.synth.dice import Dice
from piicrf.synth.library import Patterns, load_library
from piicrf.synth.scene import CODED_SLOTS, NoValueError, Stage
from piicrf.synth.scripts import word_pieces
from piicrf.synth.segments import Segments, assemble
from piicrf.synth.sources import SPOKEN_KIND, PatternPool, Sources
from piicrf.synth.split import SPLITS, split_of
from piicrf.synth.trained_speech import load_normalizer

# Shares of estimated word pieces, not of examples. Each name is a method of `Sources`.
SHARES: dict[str, float] = {
    "prose": 19,
    "passage": 21,
    "document": 4.5,
    "long_document": 3.5,
    "record": 14,
    "table": 3,
    "listing": 7,
    "conversation": 1.5,
    "mixed": 7,
    "library_code": 32,
    "library_prose": 5,
    "sampled_prose": 34,
    "other_language": 8,
    "bare_value": 2,
    "value_list": 2.5,
    "transcript": 4.5,
    "added_patterns": 18,
}
# The share of `other_language` in the multilingual mix, and how it is divided.
MULTILINGUAL_SHARE = 66.0
LANGUAGE_WEIGHTS: dict[str, float] = {
    "de": 2, "es": 2, "pt": 2, "da": 2, "fr": 2, "ru": 2, "zh": 2,
    "it": 1, "nl": 1, "pl": 1.5, "ja": 1, "ko": 1.5, "ar": 1, "hi": 1,
}  # fmt: skip
# The other languages of the English mix. An English vocabulary cuts them finer than the estimate does.
NEAR_ENGLISH = ("de", "fr", "es", "nl", "da")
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
    "query": 3, "ini": 2, "columns": 2,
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
    multilingual: bool = False,
    passages: Sequence[Example] = (),
) -> Iterator[Example]:
    """An endless stream of examples, the same for the same arguments and versions of Python and Faker.

    `split` is "train" or "validation"; whatever the seeds, they share no pattern and no personal value.
    `patterns` are further pattern folders, and `languages` and `sources` restrict the mix. `normalizer` is the folder
    of a trained normaliser, which then speaks the values in transcripts. `library_prose` multiplies that source's
    share. `multilingual` gives about two fifths of the text to 14 other languages, for an encoder that can read them;
    it has no effect if `languages` are named. `passages` are English texts with their names labelled, which the
    source `sampled_prose` fills with other values. Bad arguments raise at once.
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
    pools, added = (_pools(kept, languages) for kept in (library.patterns, library.added))
    others = _other_languages(pools, chosen=bool(languages), multilingual=multilingual)
    shares = _shares(english="en" in pools, others=sum(others.values()), added=bool(added), sampled=bool(passages))
    shares = _only(sources, shares | {"library_prose": library_prose * shares.get("library_prose", 0)})
    normalize = load_normalizer(normalizer) if normalizer else None
    stage = Stage(Dice(f"{split} {seed}"), library.words, split)
    writer = Sources(stage, pools, added, others | {"en": 100}, FORMAT_WEIGHTS, normalize, passages)
    writers = {getattr(writer, name): share for name, share in shares.items() if name != "other_language"}
    if "other_language" in shares:
        writers |= {partial(writer.other_language, language): share for language, share in others.items()}
    return _stream(writers, split)


def _pools(patterns: Patterns, languages: Sequence[str]) -> dict[str, PatternPool]:
    pools = {
        language: PatternPool(kinds, {kind: _kind_weight(language, kind) for kind in kinds})
        for language, kinds in patterns.items()
        if not languages or language in languages
    }
    return {language: pool for language, pool in pools.items() if pool.chances}


def _other_languages(known: Collection[str], *, chosen: bool, multilingual: bool) -> dict[str, float]:
    """The share of each language other than English."""
    if chosen:
        # A language that was asked for by name counts as much as English prose.
        return {language: SHARES["prose"] + SHARES["passage"] for language in known if language != "en"}
    wanted = LANGUAGE_WEIGHTS if multilingual else dict.fromkeys(NEAR_ENGLISH, 1.0)
    share = MULTILINGUAL_SHARE if multilingual else SHARES["other_language"]
    return {language: share * wanted[language] / sum(wanted.values()) for language in wanted if language in known}


def _kind_weight(language: str, kind: str) -> float:
    if (language, kind) == ("en", SPOKEN_KIND):
        return 0
    built_in = (DATA / language / f"{kind}.txt").is_file()
    return KIND_WEIGHTS.get(kind, 1 if built_in else DEFAULT_KIND_WEIGHT)


def _only(sources: Sequence[str], shares: dict[str, float]) -> dict[str, float]:
    """The shares of the chosen sources, or of all that have one."""
    for name in sources:
        if name not in SHARES:
            raise PiicrfError(f"unknown source {name!r}; choose from {', '.join(SHARES)}")
        if name.startswith("library_") and not stdlib.source_files():
            raise PiicrfError(
                f"source {name!r} reads the standard library's sources, and this Python has none; omit it"
            )
        if name == "added_patterns" and not shares[name]:
            raise PiicrfError(f"source {name!r} has no patterns for this split and these languages; give --patterns")
        if name == "sampled_prose" and shares.get(name) == 0:
            raise PiicrfError(f"source {name!r} needs a language model, which only `piicrf train` runs; omit it")
        if not shares.get(name):
            raise PiicrfError(f"source {name!r} writes none of the chosen languages; omit it, or choose more languages")
    return {name: share for name, share in shares.items() if share > 0 and (name in sources or not sources)}


def _shares(*, english: bool, others: float, added: bool, sampled: bool) -> dict[str, float]:
    shares = dict(SHARES) if english else {}
    shares |= {"other_language": others, "added_patterns": SHARES["added_patterns"] * added}
    if not sampled:
        shares["sampled_prose"] = 0
    if not stdlib.source_files():
        shares["library_code"] = shares["library_prose"] = 0
    return shares


def _stream(shares: dict[Callable[[], Segments], float], split: str) -> Iterator[Example]:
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


def _attempt(source: Callable[[], Segments], split: str) -> Example | None:
    try:
        example = assemble(source())
    except NoValueError:
        return None
    # Escaping and whole-word spans can change a value after it was drawn, so the final text has the last word.
    # A partial label marks a passage's own words, which are no drawn value.
    drawn = (span for span in example.spans if span.types == (span.label,)) if example else ()
    return example if example and all(split_of(example.text[s.start : s.end]) == split for s in drawn) else None
