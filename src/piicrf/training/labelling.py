"""An example to training rows: a tag for every word piece, in windows that the encoder can take."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator
from typing import TypedDict

from piicrf.spans import ANY_LABEL, Example, Span
from piicrf.text.tokens import Tokens, Vocabulary, tokenize
from piicrf.text.windows import Windowing

Choice = tuple[int, ...]  # the tag ids that a token may take; empty for any


class TokenRow(TypedDict):
    input_ids: list[int]
    labels: list[int]  # one legal, permitted path
    choices: list[Choice]  # the row's distinct choices; empty if its labels are exact
    choice_of_token: list[int]  # indexes into `choices`
    coref_labels: list[int]  # 0, or the cluster's number by first mention; empty without clusters


class TokenLabeller:
    """A type that it meets for the first time is added to `types`, so earlier tag ids never change."""

    def __init__(self, vocabulary: Vocabulary, types: Iterable[str], row_tokens: int = 512) -> None:
        self._vocabulary = vocabulary
        size = min(row_tokens, vocabulary.max_length)
        self._windowing = Windowing(size, size // 8)
        self._bare_every = 2 * (vocabulary.max_length // size)
        self._begin_tags = {name: 1 + 2 * index for index, name in enumerate(dict.fromkeys(types))}

    @property
    def types(self) -> list[str]:
        return list(self._begin_tags)

    def rows(self, example: Example) -> Iterator[TokenRow]:
        tokens = tokenize(self._vocabulary.tokenizer, example.text)
        labels, choices = self._tags(example, tokens)
        clusters = _cluster_numbers(example, tokens)
        special = self._vocabulary.special_tokens
        for index, window in enumerate(self._windowing.windows(len(tokens.ids))):
            part = slice(window.start, window.end)
            ids, path, options, coref = tokens.ids[part], labels[part], choices[part], clusters[part]
            # A window may open inside a span, which then begins anew.
            path[0], options[0] = _opening(path[0]), tuple(sorted(set(map(_opening, options[0]))))
            # Kiji gives the later windows of a long text no special tokens, and our detectors do: learn both.
            if index % self._bare_every != self._bare_every // 2:
                ids, path = [special.cls, *ids, special.sep], [0, *path, 0]
                options, coref = [(0,), *options, (0,)], [0, *coref, 0]
            exact = all(len(option) == 1 for option in options)
            distinct = {} if exact else {option: number for number, option in enumerate(dict.fromkeys(options))}
            yield TokenRow(
                input_ids=ids,
                labels=path,
                choices=list(distinct),
                choice_of_token=[] if exact else [distinct[option] for option in options],
                coref_labels=coref if example.clusters else [],
            )

    def _tags(self, example: Example, tokens: Tokens) -> tuple[list[int], list[Choice]]:
        unmarked = [self._begin_tags[name] for name in example.unmarked if name in self._begin_tags]
        labels = [0] * len(tokens.ids)
        choices: list[Choice] = [(0, *unmarked, *(tag + 1 for tag in unmarked))] * len(tokens.ids)
        taken = 0  # a token that two spans share goes to the first
        for span in example.spans:
            touched = _tokens_touching(tokens, span.start, span.end)
            first = max(taken, touched.start)
            at_start, at_word, in_word = self._choices(span)
            for position in range(first, touched.stop):
                choice = at_start if position == first else in_word if tokens.continues[position] else at_word
                labels[position] = choice[0] if choice else 0
                # A comma may stand between the parts of one partial span, such as a street and its city.
                is_mark = not example.text[slice(*tokens.offsets[position])].isalnum()
                may_part = is_mark and len(span.types) > 1 and not span.optional and first < position < touched[-1]
                choices[position] = (*choice, 0) if may_part else choice
            taken = max(taken, touched.stop)
        return labels, choices

    def _choices(self, span: Span) -> tuple[Choice, Choice, Choice]:
        """For the span's first token, its later words, and later pieces. Their first tags make a legal path."""
        if span.label == ANY_LABEL:
            return (), (), ()
        begins = tuple(self._begin_tags.setdefault(name, 1 + 2 * len(self._begin_tags)) for name in span.types)
        insides = tuple(tag + 1 for tag in begins)
        outside = (0,) if span.optional else ()
        divisible = len(begins) > 1 or span.optional
        return outside + begins, outside + insides + (begins if divisible else ()), outside + insides


def _opening(tag: int) -> int:
    return tag - 1 if tag and tag % 2 == 0 else tag


def _tokens_touching(tokens: Tokens, start: int, end: int) -> range:
    first = bisect_right(tokens.offsets, start, key=lambda offset: offset[1])
    return range(first, bisect_left(tokens.offsets, end, key=lambda offset: offset[0]))


def _cluster_numbers(example: Example, tokens: Tokens) -> list[int]:
    numbers = [0] * len(tokens.ids)
    for number, cluster in enumerate(sorted(filter(None, example.clusters), key=min), 1):
        for start, end in cluster:
            for position in _tokens_touching(tokens, start, end):
                numbers[position] = number
    return numbers
