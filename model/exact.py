"""The error of a campaign in closed form: what infinitely many trials would give."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike

from rbfhil.model.errors import InputError
from rbfhil.model.network import Network
from rbfhil.model.rates import Rates
from rbfhil.model.types import Floats

EXACT_FAULTS = ("none", "single-weight", "single-neuron", "universal")

_VALUES_AT_ONCE = 1 << 15  # a block's arrays stay in the processor's cache


def expected_mse(
    network: Network, x: ArrayLike, y: ArrayLike, faults: str, rates: Rates = Rates()
) -> float:
    """The MSE under `faults`, in the data's units, over trials, samples and outputs."""
    if faults not in EXACT_FAULTS:
        raise InputError(
            f"There is no closed form for '{faults}' faults, only for {', '.join(EXACT_FAULTS)}."
        )
    z, targets = scaled_samples(network, x, y)
    total = np.zeros(len(network.outputs))
    for rows in row_blocks(len(z), network.groups):
        total += _squared_errors(network, z[rows], targets[rows], faults, rates).sum(axis=0)
    return float(np.mean(total * network.output_scales**2) / len(z))


def scaled_samples(network: Network, x: ArrayLike, y: ArrayLike) -> tuple[Floats, Floats]:
    z, targets = network.scale_inputs(x), network.scale_targets(y)
    if len(z) != len(targets):
        raise InputError(f"There are {len(z):,} rows of inputs but {len(targets):,} of targets.")
    return z, targets


def row_blocks(rows: int, values_in_a_row: int) -> Iterator[slice]:
    step = max(1, _VALUES_AT_ONCE // values_in_a_row)
    return (slice(start, start + step) for start in range(0, rows, step))


def copy_moments(z: Floats, centers: Floats, gammas: Floats, rates: Rates) -> tuple[Floats, Floats]:
    """Mean and variance of one copy's share of the output, for a weight of 1: (rows, groups)."""
    closed, free = 1 - rates.open, 1 - 2 * rates.stuck
    mean = closed * free * _expected_gaussian(z, centers, gammas, rates)
    square = free * _expected_gaussian(z, centers, 2 * gammas, rates) + 2 * rates.stuck
    return mean, np.maximum(closed * (1 + rates.drift**2) * square - mean**2, 0)


def _expected_gaussian(z: Floats, centers: Floats, gammas: Floats, rates: Rates) -> Floats:
    product = np.ones((len(z), len(gammas)))
    for column, center in zip(z.T[:, :, None], centers.T, strict=True):
        widening = 1 + 2 * gammas * (rates.drift * center) ** 2
        drifted = np.exp(-gammas / widening * (column - center) ** 2) / np.sqrt(widening)
        product *= rates.open * np.exp(-gammas * column**2) + (1 - rates.open) * drifted
    return product


def _squared_errors(
    network: Network, z: Floats, targets: Floats, faults: str, rates: Rates
) -> Floats:
    """Each row's and output's squared error, averaged over the faults."""
    weights = network.weights
    split_squares = weights**2 / network.copies[:, None]
    if faults == "universal":
        mean, variance = copy_moments(z, network.centers, network.gammas, rates)
        errors: Floats = (mean @ weights + network.bias - targets) ** 2 + variance @ split_squares
        return errors
    hidden = network.hidden(z)
    sums = hidden @ weights
    residuals = sums + network.bias - targets
    errors = residuals**2
    # A single fault takes one copy's term out of the sum; a stuck copy also adds +-W/m to it.
    if faults == "single-weight":
        sites = network.units * len(network.outputs)
        errors += (hidden**2 @ split_squares - 2 * residuals * sums) / sites
    elif faults == "single-neuron":
        errors += ((hidden**2 + 1) @ split_squares - 2 * residuals * sums) / network.units
    return errors
