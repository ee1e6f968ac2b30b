"""Labelled rows in an Arrow file, and drawing a number of tokens from them."""

from array import array
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from piicrf.training.labelling import TokenRow

_ROWS_IN_MEMORY = 2000
_SCHEMA = pa.schema(
    {
        "input_ids": pa.list_(pa.int32()),
        "labels": pa.list_(pa.int16()),
        "choices": pa.list_(pa.list_(pa.int16())),
        "choice_of_token": pa.list_(pa.int16()),
        "coref_labels": pa.list_(pa.int16()),
    }
)
# Most real sentences name nobody. Where only some rows fit into the run, one with a span is this much likelier.
_SPAN_PREFERENCE = 4


class RowFile:
    """Appends rows, and remembers only their lengths and whether they have a span."""

    def __init__(self, path: Path) -> None:
        self._writer = pa.ipc.new_stream(str(path), _SCHEMA)
        self._pending: list[TokenRow] = []
        self._has_span = array("b")
        self.lengths = array("q")

    def add(self, rows: Iterable[TokenRow]) -> int:
        """Returns the number of tokens added."""
        first = len(self.lengths)
        for row in rows:
            self._pending.append(row)
            self._has_span.append(any(row["labels"]))
            self.lengths.append(len(row["input_ids"]))
            if len(self._pending) == _ROWS_IN_MEMORY:
                self._flush()
        return sum(self.lengths[first:])

    def draw(self, rows: range, tokens: int, random: np.random.Generator) -> NDArray[np.int64]:
        """Numbers of `rows` that hold `tokens` tokens, in whole shuffled passes and then part of one."""
        if not tokens:
            return np.zeros(0, np.int64)
        lengths = np.array(self.lengths[rows.start : rows.stop])
        weights = np.where(np.array(self._has_span[rows.start : rows.stop]), _SPAN_PREFERENCE, 1)
        passes = -(-tokens // int(lengths.sum()))
        drawn = np.concatenate([(random.exponential(size=len(rows)) / weights).argsort() for _ in range(passes)])
        return rows.start + drawn[: np.searchsorted(np.cumsum(lengths[drawn]), tokens) + 1]

    def close(self) -> NDArray[np.int64]:
        self._flush()
        self._writer.close()
        return np.array(self.lengths, np.int64)

    def _flush(self) -> None:
        self._writer.write_table(pa.Table.from_pylist(self._pending, _SCHEMA))
        self._pending.clear()
