"""Ordinary words that no pattern has, swapped into generated text.

Patterns hold a few thousand words and names are endless, so a model soon learns that any word it has not met is a name.
"""

import random
import unicodedata
from collections import defaultdict

from piicrf.text.tokens import Vocabulary
from piicrf.training.labelling import TokenRow
from piicrf.training.tokenizer_rules import WORD_START

_Shape = tuple[str, bool, bool]  # the script, whether the piece opens a word, and whether it has a capital
# Shorter pieces are mostly the articles and prepositions that announce a name.
_SHORTEST = 4


class WordSwaps:
    """Swaps `share` of the harmless word pieces for others of the same shape, from the whole vocabulary."""

    def __init__(self, vocabulary: Vocabulary, share: float, seed: int) -> None:
        self._share, self._random = share, random.Random(seed)
        ids = vocabulary.tokenizer.get_vocab() if share else {}
        pools: dict[_Shape, list[int]] = defaultdict(list)
        self._pool_of: dict[int, list[int]] = {}
        for piece, piece_id in sorted(ids.items()):
            letters = piece.removeprefix(WORD_START).removeprefix("##")
            if len(letters) < _SHORTEST or not letters.isalpha() or not letters[1:].islower():
                continue
            opens = not piece.startswith("##") and (piece.startswith(WORD_START) or WORD_START not in ids)
            pool = pools[unicodedata.name(letters[0], "").partition(" ")[0], opens, letters.istitle()]
            self._pool_of[piece_id] = pool
            # Vocabularies list common pieces first, so a word that is commoner with a capital may be a name.
            lower = ids.get(piece.lower(), len(ids))
            if lower < ids.get(piece.replace(letters, letters.title()), len(ids)):
                pool.append(piece_id)

    def swapped(self, row: TokenRow) -> TokenRow:
        ids = list(row["input_ids"])
        for position, label in enumerate(row["labels"]):
            pool = self._pool_of.get(ids[position])
            if pool and not label and self._random.random() < self._share:
                ids[position] = self._random.choice(pool)
        return row | {"input_ids": ids}
