"""Made-up rows that stand for all that a network was trained on."""

import numpy as np

from rbfhil.model.faults.generator import threefry
from rbfhil.model.network import Network
from rbfhil.model.support.types import Floats, Ints


def spread_rows(network: Network, count: int) -> Floats:
    """Rows in the data's units, which follow from the network alone and suit any machine.

    The even ones lie anywhere in the inputs' ranges. The odd ones lie near each centre in turn,
    since data with many inputs fills little of those ranges, and the centres show which part.
    """
    inputs = network.inputs
    low, high, offsets, scales = np.array([(c.min, c.max, c.offset, c.scale) for c in inputs]).T
    groups = np.arange(count) // 2 % network.groups
    centers = np.clip(offsets + scales * network.centers[groups], low, high)
    reach = scales * np.sqrt(2 / (network.gammas[groups, None] * len(inputs)))
    reach[::2] = np.inf
    lowest, highest = np.maximum(low, centers - reach), np.minimum(high, centers + reach)
    chance, _ = threefry(0, 0, *np.indices(centers.shape))
    rows: Floats = lowest + chance / 2**32 * (highest - lowest)
    for name in {column.name for column in inputs if column.category is not None}:
        own = [at for at, column in enumerate(inputs) if column.name == name]
        levels = rows[:, own]
        rows[:, own] = np.eye(len(own))[levels.argmax(axis=1)] if own[1:] else np.rint(levels)
    return np.clip(rows, low, high)


def some_rows(rows: int, count: int, seed: int) -> Ints:
    """Random row numbers, since evenly spaced ones can fall in step with a file's pattern."""
    if count >= rows:
        return np.arange(rows)
    return np.sort(np.random.default_rng(seed).choice(rows, count, False))
