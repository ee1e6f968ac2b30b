"""Written and spoken forms: a sentence of them, and one in its context."""

from typing import NamedTuple

from piicrf.normalizer.context import Window, token_of, window_at


class Pair(NamedTuple):
    window: Window
    spoken: str
    kind: str  # the challenge's class

    @property
    def token(self) -> str:
        return token_of(self.window)

    @property
    def changed(self) -> bool:
        return self.spoken != self.token


class Sentence(NamedTuple):
    """Columns of equal length. A test file leaves `spoken` and `kinds` empty, and generated text `ids`."""

    tokens: list[str]
    spoken: list[str]
    kinds: list[str]
    ids: list[str]

    def pair(self, index: int, reach: int) -> Pair:
        return Pair(window_at(self.tokens, index, reach), self.spoken[index], self.kinds[index])

    def pairs(self, reach: int) -> list[Pair]:
        return [self.pair(index, reach) for index in range(len(self.tokens))]
