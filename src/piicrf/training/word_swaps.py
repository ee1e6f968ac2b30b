"""Ordinary words that no pattern has, swapped into generated text.

Patterns hold a few thousand words and names are endless, so a model soon learns that any word it has not met is a name.
A word that is cut into several pieces looks most like one, so the words that pruning removed are swapped in too.
"""

import random
import unicodedata
from collections import defaultdict

from piicrf.text.tokens import Vocabulary, tokenize
from piicrf.training.labelling import TokenRow
from piicrf.training.tokenizer_rules import WORD_START

_Shape = tuple[str, bool, bool]  # the script, whether the piece opens a word, and whether it has a capital
# Shorter pieces are mostly the articles and prepositions that announce a name.
_SHORTEST = 4


class WordSwaps:
    """Swaps `share` of the harmless word pieces for others of the same shape, from the vocabulary before pruning."""

    def __init__(self, vocabulary: Vocabulary, share: float, seed: int, unpruned: Vocabulary | None = None) -> None:
        self._vocabulary, self._share, self._random = vocabulary, share, random.Random(seed)
        self._ids = vocabulary.tokenizer.get_vocab() if share else {}
        ranks = unpruned.tokenizer.get_vocab() if unpruned and share else self._ids
        pools: dict[_Shape, list[str]] = defaultdict(list)
        self._pool_of: dict[int, list[str]] = {}
        for piece in sorted(ranks):
            letters = piece.removeprefix(WORD_START).removeprefix("##")
            if not _is_word(letters):
                continue
            opens = not piece.startswith("##") and (piece.startswith(WORD_START) or WORD_START not in ranks)
            script = unicodedata.name(letters[0], "").partition(" ")[0]
            if piece in self._ids:
                self._pool_of[self._ids[piece]] = pools[script, opens, letters.istitle()]
            # Vocabularies list common pieces first, so a word that is commoner with a capital may be a name.
            titled = piece.replace(letters, letters.title())
            if piece == piece.lower() and ranks[piece] <= ranks.get(titled, len(ranks)):
                for has_capital, form in {False: piece, True: titled}.items():
                    if form in self._ids or (opens and unpruned):
                        pools[script, opens, has_capital].append(form)

    def swapped(self, row: TokenRow) -> TokenRow:
        spellings = [[piece] for piece in row["input_ids"]]
        room = self._vocabulary.max_length - len(spellings)
        for position, label in enumerate(row["labels"]):
            pool = self._pool_of.get(row["input_ids"][position])
            if pool and not label and self._random.random() < self._share:
                spelling = self._spelling(self._random.choice(pool))
                if len(spelling) - 1 <= room:
                    spellings[position], room = spelling, room - (len(spelling) - 1)

        def stretched(values: list[int]) -> list[int]:  # some of a row's lists are empty
            return [value for value, spelling in zip(values, spellings, strict=False) for _ in spelling]

        return row | {
            "input_ids": [piece for spelling in spellings for piece in spelling],
            "labels": stretched(row["labels"]),
            "choice_of_token": stretched(row["choice_of_token"]),
            "coref_labels": stretched(row["coref_labels"]),
        }

    def _spelling(self, piece: str) -> list[int]:
        if piece in self._ids:
            return [self._ids[piece]]
        return tokenize(self._vocabulary.tokenizer, piece.removeprefix(WORD_START)).ids


def _is_word(letters: str) -> bool:
    parts = unicodedata.normalize("NFD", letters) if letters.lower() == letters.upper() else letters  # Hangul's letters
    is_letters = all(unicodedata.category(part)[0] in "LM" for part in parts)
    return len(parts) >= _SHORTEST and is_letters and letters[1:] == letters[1:].lower()
