"""Decoding a text part by part, so that its emissions are never all held. Go does the same."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from piicrf.crf.decoding import Posterior, Scores, Transitions, viterbi
from piicrf.tags import token_spans


class Finding(NamedTuple):
    """Tokens [first, stop) are a span on the best path."""

    first: int
    stop: int
    label: str
    confidence: float


@dataclass(frozen=True)
class IncrementalDecoder:
    """`length` tokens are decoded at a time, of which the last `look_ahead` are decoded again with the next part.

    The result is that of the whole text, provided that no tag depends on a token more than `look_ahead` after it.
    In practice the best paths into all tags merge within a few words.
    """

    length: int = 16384
    look_ahead: int = 2048

    def decode(
        self,
        crf: Transitions,
        emissions: Iterable[Scores],
        continues: Sequence[bool],
        outside_penalty: float = 0.0,
        temperature: float = 1.0,
    ) -> Iterator[Finding]:
        """`emissions` gives consecutive (tokens, tags) blocks. The penalty moves the path, but no confidence.

        Each later part opens with the last token that was settled, its anchor. The anchor keeps its tag in Viterbi,
        and the forward sums go on from it. A span that holds the anchor is carried over, and finished in a later part.
        """
        blocks, held, base = iter(emissions), np.zeros((0, len(crf.tags)), np.float32), 0
        for_path = for_sums = crf
        carried = (0, 0.0)  # its first token, and the log of its share of the paths so far
        while True:
            size = min(self.length, len(continues) - base)
            held, flags, final = (
                _filled(held, blocks, size),
                continues[base : base + size],
                base + size == len(continues),
            )
            penalised = held[:size].copy()
            penalised[:, 0] -= np.float32(outside_penalty)
            if final and not base and crf.surely_outside(penalised):
                return
            path = viterbi(for_path, penalised, flags)[0][: size if final else size - self.look_ahead]
            spans = token_spans(path, crf.tags)
            if final and not spans:
                return
            posterior = Posterior(for_sums, held[:size], flags, temperature)
            for first, stop, label in spans:
                start, share = carried if base and not first else (base + first, 0.0)
                if stop == len(path) and not final:
                    carried = start, share + posterior.log_share(first, stop, path[first])
                else:
                    confidence = math.exp(share) * posterior.span_probability(first, stop, path[first])
                    yield Finding(start, base + stop, label, confidence)
            if final:
                return
            anchor = len(path) - 1
            only_its_tag = np.where(np.arange(len(crf.tags)) == path[anchor], np.float32(0), np.float32(-np.inf))
            for_path, for_sums = replace(crf, start=only_its_tag), replace(crf, start=posterior.forward_scores(anchor))
            base, held = base + anchor, held[anchor:]
            held[0] = 0  # the anchor's emissions have been counted
            del posterior  # before the next one is built


def _filled(held: Scores, blocks: Iterator[Scores], size: int) -> Scores:
    """At least `size` rows. Those from `blocks` are copies."""
    parts, count = [held], len(held)
    while count < size:
        parts.append(next(blocks))
        count += len(parts[-1])
    return np.concatenate(parts) if len(parts) > 1 else held
