"""The stages of detection: the readable view, tokens, emissions, Viterbi, selection."""

import os
import unicodedata
from array import array
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

import numpy as np
from tokenizers import Tokenizer

from piicrf.bundle.folder import Bundle, SelfTest, Tuning, read_bundle
from piicrf.bundle.runtime import OnnxModel
from piicrf.crf.decoding import Scores, Transitions
from piicrf.crf.incremental import IncrementalDecoder
from piicrf.errors import PiicrfError
from piicrf.policy.policy import known_types
from piicrf.policy.selection import Selection, Selector, in_original
from piicrf.policy.tables import Tables
from piicrf.spans import Entity
from piicrf.tags import types_of
from piicrf.text.shortening import shortened
from piicrf.text.structure import Cells
from piicrf.text.tokens import (
    LINE_BREAK_TOKEN,
    SpecialTokens,
    Tokens,
    check_length,
    load_tokenizer,
    tokenize_in_parts,
)
from piicrf.text.view import View, readable, spaced
from piicrf.text.windows import Windowing


@dataclass(frozen=True)
class Scored:
    """A text after the model has run, ready to be decoded at any setting."""

    text: str
    view: View
    tables: Tables
    tokens: Tokens  # of the tables' form of the view
    emissions: Scores  # (tokens, tags)


class _Packed:
    """Tokens in a tenth of the memory that lists of tuples take."""

    def __init__(self, parts: Iterable[Tokens]) -> None:
        self.ids, self.starts, self.ends = array("i"), array("i"), array("i")
        self.continues: list[bool] = []
        for part in parts:
            self.ids.extend(part.ids)
            self.starts.extend(start for start, _ in part.offsets)
            self.ends.extend(end for _, end in part.offsets)
            self.continues += part.continues

    def place(self, text: str, first: int, stop: int) -> tuple[int, int]:
        """The code points of tokens [first, stop): with their trailing accents, without whitespace at the ends."""
        start, end = self.starts[first], self.ends[stop - 1]
        limit = self.starts[stop] if stop < len(self.starts) else len(text)
        while end < limit and unicodedata.category(text[end]) == "Mn":
            end += 1
        while start < end and text[start].isspace():
            start += 1
        while start < end and text[end - 1].isspace():
            end -= 1
        return start, end


@dataclass(frozen=True)
class Tagger:
    """The stages of detection, around any model: ONNX or PyTorch."""

    model: Callable[[list[int]], Scores]  # one window's ids, special tokens included -> (ids, tags)
    tokenizer: Tokenizer
    special_tokens: SpecialTokens
    transitions: Transitions
    windowing: Windowing = field(default_factory=Windowing)
    tuning: Tuning = field(default_factory=Tuning)
    _text_crf: Transitions = field(init=False, repr=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "_text_crf", self.transitions.between_special_tokens())

    @property
    def tags(self) -> tuple[str, ...]:
        return self.transitions.tags

    def detect(self, text: str, selection: Selection) -> list[Entity]:
        """The same as `entities(score(text), selection)`, without ever holding all of a long text's emissions."""
        check_length(text)
        view, (penalty, threshold) = readable(text), self._setting(selection)
        tables = Tables(text, view)
        tokens = _Packed(self._tokenize(tables.form))
        mentions = self._mentions(tables.form, tokens, partial(self._emissions, tokens.ids), penalty)
        return Selector(text, view, tables, selection).entities(tables.placed(mentions), threshold)

    def score(self, text: str) -> Scored:
        check_length(text)
        view = readable(text)
        tables = Tables(text, view)
        tokens = Tokens.joined(self._tokenize(tables.form))
        stretches = self.windowing.stretches(tables.form, tokens.ids, [start for start, _ in tokens.offsets])
        blocks = [block for stretch in stretches for block in self._emissions(tokens.ids, stretch)]
        emissions = np.concatenate(blocks or [np.zeros((0, len(self.tags)), np.float32)], dtype=np.float32)
        return Scored(text, view, tables, tokens, emissions)

    def _emissions(self, token_ids: Sequence[int], stretch: range) -> Iterator[Scores]:
        for window in self.windowing.windows(stretch.stop, stretch.start):
            ids = [self.special_tokens.cls, *token_ids[window.start : window.end], self.special_tokens.sep]
            emissions = self.model(ids)
            if len(emissions) != len(ids):
                raise PiicrfError("the model's output does not fit its input; quantize it again")
            shift = 1 - window.start
            yield emissions[window.keep_start + shift : window.keep_end + shift]

    def _tokenize(self, text: str) -> Iterator[Tokens]:
        # A model that sees line breaks has also learned from Japanese and Korean as they are written.
        normalizer = self.tokenizer.normalizer
        older = not normalizer or LINE_BREAK_TOKEN not in normalizer.normalize_str("a\nb")
        view = shortened(spaced(text, kana_and_hangul=older))
        for part in tokenize_in_parts(self.tokenizer, view.text):
            yield replace(part, offsets=[view.original(*place) for place in part.offsets]) if view.layers else part

    def mentions(self, scored: Scored, outside_penalty: float = 0.0) -> list[Entity]:
        """Every span on the best path, placed in the view and cut at lines and cells.

        The penalty moves the path, and leaves the confidences as they are.
        """
        tokens, rows = _Packed([scored.tokens]), scored.emissions
        found = self._mentions(scored.tables.form, tokens, lambda part: [rows[part.start : part.stop]], outside_penalty)
        return scored.tables.placed(found)

    def _mentions(
        self, text: str, tokens: _Packed, emissions: Callable[[range], Iterable[Scores]], penalty: float
    ) -> list[Entity]:
        cells, mentions, decoder = Cells(text), [], IncrementalDecoder()
        for stretch in self.windowing.stretches(text, tokens.ids, tokens.starts):
            continues = tokens.continues[stretch.start : stretch.stop]
            found = decoder.decode(self._text_crf, emissions(stretch), continues, penalty, self.tuning.temperature)
            for first, stop, label, confidence in found:
                start, end = tokens.place(text, stretch.start + first, stretch.start + stop)
                if start < end:
                    parts = cells.cut(start, end, label)
                    mentions += [Entity(*part, label, text[slice(*part)], confidence) for part in parts]
        return mentions

    def decode(self, scored: Scored, outside_penalty: float = 0.0) -> list[Entity]:
        """The model's own spans, placed in the original text."""
        return in_original(scored.text, scored.view, self.mentions(scored, outside_penalty))

    def selector(self, scored: Scored, selection: Selection) -> Selector:
        return Selector(scored.text, scored.view, scored.tables, selection)

    def entities(self, scored: Scored, selection: Selection) -> list[Entity]:
        penalty, threshold = self._setting(selection)
        return self.selector(scored, selection).entities(self.mentions(scored, penalty), threshold)

    def _setting(self, selection: Selection) -> tuple[float, float]:
        """The penalty on O, and the threshold."""
        point = self.tuning.operating_points[selection.operating_point]
        return point.outside_penalty, point.threshold if selection.threshold is None else selection.threshold

    def check(self, selection: Selection) -> None:
        """Refuse a selection that would quietly mask less than its author meant."""
        if selection.operating_point not in self.tuning.operating_points:
            raise PiicrfError(f"unknown operating point; choose from {', '.join(self.tuning.operating_points)}")
        if selection.threshold is not None and not 0 <= selection.threshold <= 1:
            raise PiicrfError("the threshold must be from 0 to 1")
        if isinstance(selection.types, str) or isinstance(selection.allow, str):
            raise PiicrfError("types and allow each take a list of strings, not one string")
        known = known_types(selection.policy, types_of(self.tags))
        if selection.types is not None and not (selection.types and set(selection.types) <= set(known)):
            raise PiicrfError(f"types must name one or more of this model's types: {', '.join(known)}")


def open_tagger(folder: str | os.PathLike[str], threads: int | None = None) -> Tagger:
    """Load a bundle, check it, and prove that its model works on this CPU."""
    bundle: Bundle = read_bundle(Path(folder))
    tagger = Tagger(
        OnnxModel(bundle.model, threads),
        load_tokenizer(bundle.tokenizer_json),
        bundle.special_tokens,
        bundle.transitions,
        bundle.windowing,
        bundle.tuning,
    )
    _run_self_test(tagger, bundle.self_test)
    return tagger


def _run_self_test(tagger: Tagger, self_test: SelfTest) -> None:
    for number, (text, recorded) in enumerate(self_test.cases, 1):
        emissions = tagger.score(text).emissions
        if emissions.shape != recorded.shape or not recorded.any():
            raise PiicrfError(f"self-test {number} does not fit the bundle's tokenizer and tags; quantize it again")
        error = float(np.linalg.norm(emissions - recorded) / np.linalg.norm(recorded))
        if not error <= self_test.tolerance:
            raise PiicrfError(
                f"the model fails self-test {number} on this CPU: its emissions are off by {error:.0%}, and "
                f"{self_test.tolerance:.0%} is allowed; run `piicrf quantize` on a machine like this one"
            )
