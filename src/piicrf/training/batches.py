"""Rows to batches of like length, which spend almost nothing on padding."""

from collections.abc import Sequence

import datasets
import numpy as np
import torch
from numpy.typing import NDArray

from piicrf.model import IGNORED
from piicrf.training.labelling import TokenRow

# Rows are sorted in pools of this many batches: enough to find like lengths, and few enough to keep batches mixed.
_POOL_BATCHES = 100


def plan_batches(
    lengths: NDArray[np.int64], rows: NDArray[np.int64], batch_tokens: int
) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """Reorder shuffled row numbers; batch i is then rows[bounds[i]:bounds[i + 1]]."""
    pools = np.cumsum(lengths[rows]) // (_POOL_BATCHES * batch_tokens)
    rows = rows[np.lexsort((lengths[rows], pools))]
    bounds, longest = [0], 0
    for position, length in enumerate(lengths[rows]):
        longest = max(longest, length)
        if position > bounds[-1] and (position - bounds[-1] + 1) * longest > batch_tokens:
            bounds.append(position)
            longest = length
    return rows, np.array([*bounds, len(rows)])


class Batches(torch.utils.data.Dataset):
    """Each item is the rows of one batch, read from Arrow on disk."""

    def __init__(self, table: datasets.Dataset, rows: NDArray[np.int64], bounds: NDArray[np.int64]) -> None:
        self._table, self._rows, self._bounds = table, rows, bounds

    def __len__(self) -> int:
        return len(self._bounds) - 1

    def __getitem__(self, index: int) -> list[TokenRow]:
        return [self._table[int(row)] for row in self._rows[self._bounds[index] : self._bounds[index + 1]]]


def collate(items: Sequence[list[TokenRow]], pad_id: int, tag_count: int) -> dict[str, torch.Tensor]:
    """The model's inputs, from one or more items of `Batches`."""
    rows = [row for item in items for row in item]
    length = max(len(row["input_ids"]) for row in rows)

    def padded(values: list[list[int]], filler: int) -> torch.Tensor:
        return torch.tensor([value + [filler] * (length - len(value)) for value in values])

    batch = {
        "input_ids": padded([row["input_ids"] for row in rows], pad_id),
        "attention_mask": padded([[1] * len(row["input_ids"]) for row in rows], 0),
        "labels": padded([row["labels"] for row in rows], 0),
        "coref_labels": padded([row["coref_labels"] for row in rows], IGNORED),
    }
    if any(row["choices"] for row in rows):
        batch["permitted"] = torch.nn.functional.one_hot(batch["labels"], tag_count).bool()
        for permitted, row in zip(batch["permitted"], rows, strict=True):
            table = torch.zeros(len(row["choices"]), tag_count, dtype=torch.bool)
            for tags, choice in zip(table, row["choices"], strict=True):
                tags[list(choice) or slice(None)] = True
            permitted[: len(row["choice_of_token"])] = table[row["choice_of_token"]]
    return batch
