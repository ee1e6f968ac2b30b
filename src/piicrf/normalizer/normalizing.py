"""A trained normaliser, ready to use."""

import os
from collections import Counter
from collections.abc import Sequence
from itertools import islice
from pathlib import Path

from piicrf.normalizer.context import window_at
from piicrf.normalizer.model_folder import load_model


class Normalizer:
    """Loads the folder that `piicrf normalize train` wrote.

    `passed_through` counts, by reason, the tokens so far that were past a limit and so came back unchanged.

    >>> Normalizer("build/normalizer").normalize([["Room", "12"]])
    [['Room', 'twelve']]
    """

    def __init__(self, folder: str | os.PathLike[str]) -> None:
        self._model = load_model(Path(folder))
        self.passed_through: Counter[str] = Counter()

    def normalize(self, sentences: Sequence[Sequence[str]]) -> list[list[str]]:
        """One spoken form for each token of each sentence."""
        if isinstance(sentences, str) or any(isinstance(sentence, str) for sentence in sentences):
            raise TypeError('normalize takes sentences that are lists of tokens, such as [["Room", "12"]]')
        reach = self._model.settings.context
        windows = [window_at(tokens, index, reach) for tokens in sentences for index in range(len(tokens))]
        spoken = iter(self._model.speak(windows, self.passed_through))
        return [list(islice(spoken, len(tokens))) for tokens in sentences]
