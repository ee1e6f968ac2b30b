"""A normaliser run over a file, a bounded part at a time."""

import csv
import io
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TypeVar

from piicrf.errors import PiicrfError
from piicrf.normalizer.accuracy import Accuracy
from piicrf.normalizer.challenge_files import find_header, open_input, read_sentences
from piicrf.normalizer.normalizing import Normalizer
from piicrf.normalizer.plain_text import read_lines, respoken, tokens_of

_PART_TOKENS = 20_000
_TABLE_SUFFIXES = (".csv", ".tsv")

Item = TypeVar("Item")


def predict(normalizer: Normalizer, file: str, *, as_text: bool = False) -> Iterator[str]:
    """The output, piece by piece: a submission for the challenge's table, and a line for each line of other text."""
    with open_input(file) as (stream, name):
        named_as_table = name.lower().removesuffix(".gz").endswith(_TABLE_SUFFIXES)
        if as_text or not (named_as_table or find_header(stream, name)):
            for line, spoken in _spoken(normalizer, read_lines(stream, name), tokens_of):
                yield respoken(line, spoken) + "\n"
            return
        header = "id,after\n"  # held back, so that a file refused at its start prints nothing
        for sentence, spoken in _spoken(normalizer, read_sentences(stream, name, labelled=False), lambda s: s.tokens):
            rows = io.StringIO()
            csv.writer(rows, lineterminator="\n").writerows(zip(sentence.ids, spoken, strict=True))
            yield header + rows.getvalue()
            header = ""
        yield header


def evaluate(normalizer: Normalizer, file: str) -> Accuracy:
    accuracy = Accuracy()
    with open_input(file) as (stream, name):
        for sentence, spoken in _spoken(normalizer, read_sentences(stream, name, labelled=True), lambda s: s.tokens):
            for row in zip(sentence.kinds, sentence.tokens, sentence.spoken, spoken, strict=True):
                accuracy.add(*row)
    if not accuracy.shares():
        raise PiicrfError(f"{name} has no tokens to score; add rows under its header")
    return accuracy


def _spoken(
    normalizer: Normalizer, items: Iterable[Item], tokens: Callable[[Item], Sequence[str]]
) -> Iterator[tuple[Item, list[str]]]:
    part: list[Item] = []
    sentences: list[Sequence[str]] = []
    size = 0
    for item in items:
        part.append(item)
        sentences.append(tokens(item))
        size += len(sentences[-1]) + 1
        if size >= _PART_TOKENS:
            yield from zip(part, normalizer.normalize(sentences), strict=True)
            part, sentences, size = [], [], 0
    yield from zip(part, normalizer.normalize(sentences), strict=True)
