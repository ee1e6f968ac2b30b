"""A bounded sample of a stream of sentences, and weights that spend training on the tokens that need it."""

import math
import random
import sys
from collections import Counter, defaultdict
from collections.abc import Iterable
from itertools import accumulate

from piicrf.normalizer.alphabet import limit_passed
from piicrf.normalizer.context import shape
from piicrf.normalizer.pairs import Pair, Sentence
from piicrf.normalizer.settings import Settings

_HOLD_OUT_EVERY = 20
_HELD_OUT_TOKENS = 10_000
_COMMON = 10  # a token seen less often is judged by its shape
_FREQUENT = 30  # beyond this, a token's weight grows with the square root of its count
_FLOOR = 0.06  # the weight of a token that never changes, behind a gate


class Pool:
    """Holds at most `settings.pool` changed pairs and as many unchanged ones, drawn evenly from the whole stream."""

    def __init__(self, sentences: Iterable[Sentence], settings: Settings, dice: random.Random) -> None:
        self.tokens_read = 0
        self.held_out: list[Pair] = []
        self.left_out: Counter[str] = Counter()
        self._settings, self._dice = settings, dice
        self._reservoirs: tuple[list[Pair], list[Pair]] = ([], [])  # unchanged, changed
        self._offered = [0, 0]
        for number, sentence in enumerate(sentences, 1):
            self.tokens_read += len(sentence.tokens)
            if number % _HOLD_OUT_EVERY == 0 and len(self.held_out) < _HELD_OUT_TOKENS:
                self.held_out += sentence.pairs(settings.context)
            else:
                self._offer(sentence)
        self.pairs = self._reservoirs[False] + self._reservoirs[True]
        self._cumulative_weights = list(accumulate(self._weights()))

    def draw(self, count: int) -> list[Pair]:
        return self._dice.choices(self.pairs, cum_weights=self._cumulative_weights, k=count)

    def _offer(self, sentence: Sentence) -> None:
        for index, (token, spoken) in enumerate(zip(sentence.tokens, sentence.spoken, strict=True)):
            if problem := limit_passed(self._settings, token, spoken) if token else "that are empty":
                self.left_out[problem] += 1
                continue
            changed = spoken != token
            reservoir = self._reservoirs[changed]
            self._offered[changed] += 1
            if len(reservoir) < self._settings.pool:
                reservoir.append(self._compact(sentence, index))
            elif (place := int(self._dice.random() * self._offered[changed])) < len(reservoir):
                reservoir[place] = self._compact(sentence, index)

    def _compact(self, sentence: Sentence, index: int) -> Pair:
        window, spoken, kind = sentence.pair(index, self._settings.context)
        return Pair(tuple(map(sys.intern, window)), sys.intern(spoken), sys.intern(kind))

    def _weights(self) -> list[float]:
        """Favour tokens of a sort that often changes, and damp very frequent ones.

        Apart from undoing the two reservoirs' rates, a weight depends on the input and never on the pair's own answer.
        So the odds of a change, given the input, stay those of the data, and the gate needs no correction.
        """
        rates = [offered / max(1, len(kept)) for offered, kept in zip(self._offered, self._reservoirs, strict=True)]
        stands_for = [rates[pair.changed] for pair in self.pairs]
        keys = [(pair.token, _numbers_beside(pair)) for pair in self.pairs]
        counts: dict[tuple[str, int], float] = defaultdict(float)
        for key, rate in zip(keys, stands_for, strict=True):
            counts[key] += rate
        # In a thinned stream, one sampled token stands for many; it is not common for that.
        scale = max(1.0, *rates)
        sorts = {key: (key[0] if n >= _COMMON * scale else f" {shape(key[0])}", key[1]) for key, n in counts.items()}
        totals: dict[tuple[str, int], list[float]] = defaultdict(lambda: [0.0, 0.0])
        for pair, key, rate in zip(self.pairs, keys, stands_for, strict=True):
            totals[sorts[key]][pair.changed] += rate
        floor = _FLOOR if self._settings.gate else 1.0  # without a gate, the decoder must learn to copy every word
        weights = {}
        for key, count in counts.items():
            unchanged, changed = totals[sorts[key]]
            damping = math.sqrt(max(1, count / (_FREQUENT * scale)))
            weights[key] = (floor + math.sqrt(changed / (unchanged + changed))) / damping
        return [weights[key] * rate for key, rate in zip(keys, stands_for, strict=True)]


def _numbers_beside(pair: Pair) -> int:
    """Sets the full stop in "3 . 5" apart from the thousands that end sentences."""
    middle = len(pair.window) // 2
    return pair.window[middle - 1][-1:].isdecimal() + pair.window[middle + 1][:1].isdecimal() if middle else 0
