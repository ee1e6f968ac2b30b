"""Confidence intervals that respect that the spans of one text stand or fall together."""

from collections.abc import Hashable, Iterator, Mapping
from math import sqrt
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

RESAMPLES = 1000
LEVEL = 0.95
_Z = 1.959964  # the normal quantile of LEVEL, two-sided
_SEED = 0

# Position 0 is the value on the data as it is; each of the others is its value on one resample. NaN is "undefined".
Draws = NDArray[np.float64]
Interval = tuple[float, float]
Key = TypeVar("Key", bound=Hashable)


def text_weights() -> Iterator[Draws]:
    """For each text in turn, how often it occurs in each resample.

    This is the Poisson bootstrap, which needs one pass and keeps no text. Models that are counted with the same
    weights can be compared resample by resample.
    """
    generator = np.random.default_rng(_SEED)
    while True:
        weights = generator.poisson(size=1 + RESAMPLES).astype(np.float64)
        weights[0] = 1
        yield weights


class Totals(dict[Key, Draws]):
    """Named sums over texts, on the data and on every resample of it."""

    def add(self, counts: Mapping[Key, float], weights: Draws) -> None:
        """Add the counts of one text."""
        self.update({key: self[key] + count * weights for key, count in counts.items() if count})

    def __missing__(self, key: Key) -> Draws:
        return np.zeros(1 + RESAMPLES)


def ratio(part: Draws, whole: Draws) -> Draws:
    """`part / whole`, undefined where there is nothing to divide by."""
    shares: Draws = np.divide(part, whole, out=np.full_like(part, np.nan), where=whole > 0)
    return shares


def percentile_interval(draws: Draws) -> Interval:
    """The middle LEVEL of the resamples that have a value, stretched to hold the value on the data."""
    defined = draws[~np.isnan(draws)]
    low, high = np.quantile(defined, [(1 - LEVEL) / 2, (1 + LEVEL) / 2])
    return float(min(low, draws[0])), float(max(high, draws[0]))


def wilson_interval(share: float, trials: float) -> Interval:
    """Wilson's score interval for a share of independent trials."""
    middle = share + _Z**2 / (2 * trials)
    spread = _Z * sqrt(share * (1 - share) / trials + _Z**2 / (4 * trials**2))
    scale = 1 + _Z**2 / trials
    return max(0.0, (middle - spread) / scale), min(1.0, (middle + spread) / scale)
