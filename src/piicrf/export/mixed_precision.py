"""Which products to keep out of INT8, when it costs a model too much."""

from collections.abc import Sequence

import numpy as np

from piicrf.bundle.runtime import OUTPUT, inputs_of, open_session
from piicrf.export.graph import Smoothed

# They make a graph at most this much larger, and never take a bundle past SIZE_LIMIT bytes.
MOST_GROWTH = 0.1
SIZE_LIMIT = 50_000_000
_OTHER_FILES = 500_000  # bytes, beside the graph and the tokenizer
# A product that is kept is also two or three times slower, so it must cause this share of the error.
_LEAST_SHARE = 0.04


def room(graph_bytes: int, tokenizer_bytes: int) -> int:
    """The bytes that the kept products may add."""
    left = SIZE_LIMIT - graph_bytes - tokenizer_bytes - _OTHER_FILES
    growth = int(MOST_GROWTH * graph_bytes)
    return min(growth, max(0, left)) if left > -_OTHER_FILES else growth


def most_sensitive(graph: Smoothed, samples: Sequence[list[int]], room: int) -> list[str]:
    """The products that remove the most error for each byte, as far as they fit. FP16 adds one byte to a weight."""
    errors, sizes = _errors(graph, samples), graph.sizes()
    kept = []
    for name in sorted(errors, key=lambda name: -errors[name] / sizes[name]):
        if sizes[name] <= room and errors[name] >= _LEAST_SHARE * sum(errors.values()):
            kept.append(name)
            room -= sizes[name]
    return kept


def _errors(graph: Smoothed, samples: Sequence[list[int]]) -> dict[str, float]:
    """The emissions' squared error when one product alone is in INT8, where no other's error can hide it."""
    session = open_session(graph.switchable())

    def emissions(int8: str | None) -> np.ndarray:
        switches = {graph.switch(name): np.array(name == int8) for name in graph.products}
        return np.concatenate([session.run([OUTPUT], inputs_of(ids) | switches)[0][0] for ids in samples])

    exact = emissions(None)
    return {name: float(np.square(emissions(name) - exact).sum()) for name in graph.products}
