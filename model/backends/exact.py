"""The error of a campaign in closed form: what infinitely many trials would give."""

from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from rbfhil.model.faults.rates import Rates
from rbfhil.model.network import Network
from rbfhil.model.support.errors import InputError
from rbfhil.model.support.types import Floats

EXACT_FAULTS = ("none", "single-weight", "single-neuron", "universal")

_VALUES_AT_ONCE = 1 << 13  # a block's arrays stay in the processor's cache


class ExactErrors(NamedTuple):
    """The paper's E, Ew, Eo and Ea."""

    none: float
    single_weight: float
    single_neuron: float
    universal: float


def output_errors(network: Network, x: ArrayLike, y: ArrayLike, rates: Rates = Rates()) -> Floats:
    """E, Ew, Eo and Ea of each output, in the data's units, shaped (4, outputs)."""
    return np.array([output_mse(network, x, y, faults, rates) for faults in EXACT_FAULTS])


def output_mse(
    network: Network, x: ArrayLike, y: ArrayLike, faults: str, rates: Rates = Rates()
) -> Floats:
    """Each output's MSE under `faults`, in the data's units, over trials and samples."""
    errors = scaled_errors(network, *scaled_samples(network, x, y), faults, rates)
    return errors * network.output_scales**2


def expected_mse(
    network: Network, x: ArrayLike, y: ArrayLike, faults: str, rates: Rates = Rates()
) -> float:
    """The mean of `output_mse` over the outputs."""
    return float(output_mse(network, x, y, faults, rates).mean())


def scaled_errors(
    network: Network, z: Floats, targets: Floats, faults: str, rates: Rates = Rates()
) -> Floats:
    """Each output's MSE under `faults`, for samples and errors in the network's own units."""
    if faults not in EXACT_FAULTS:
        raise InputError(
            f"There is no closed form for '{faults}' faults, only for {', '.join(EXACT_FAULTS)}."
        )
    if faults == "universal":
        errors_of = partial(_universal_errors, network, _drifted(network, rates), rates)
    else:
        errors_of = partial(_single_fault_errors, network, faults)
    total = np.zeros(len(network.outputs))
    step = max(1, _VALUES_AT_ONCE // network.groups)
    for start in range(0, len(z), step):
        rows = slice(start, start + step)
        total += errors_of(z[rows], targets[rows]).sum(axis=0)
    return total / len(z)


def scaled_samples(network: Network, x: ArrayLike, y: ArrayLike) -> tuple[Floats, Floats]:
    x, y = network.sample_rows(x, y)
    return network.scale_inputs(x), network.scale_targets(y)


def copy_gains(rates: Rates) -> tuple[float, float, float]:
    """(a, b, c) such that a copy of weight 1 gives the mean `a E[o]` and square `b E[o^2] + c`."""
    closed, free = 1 - rates.open, 1 - 2 * rates.stuck
    weight_square = closed * (1 + rates.drift**2)
    return closed * free, weight_square * free, weight_square * 2 * rates.stuck


class _Drifted(NamedTuple):
    """Under drift, an input's factor of E[o] or E[o^2] is `height * exp(slope * gap^2)`."""

    centers: Floats  # (inputs, groups)
    slopes: Floats  # (inputs, 2, 1, groups)
    heights: Floats  # the same


def _drifted(network: Network, rates: Rates) -> _Drifted:
    gammas, centers = np.array([1, 2])[:, None, None] * network.gammas, network.centers.T.copy()
    widenings = 1 + 2 * gammas * (rates.drift * centers[:, None, None]) ** 2
    return _Drifted(centers, -gammas / widenings, (1 - rates.open) / np.sqrt(widenings))


def _hidden_moments(network: Network, drifted: _Drifted, z: Floats, rates: Rates) -> Floats:
    """E[o] and E[o^2] under centre faults, shaped (2, rows, groups). Each input gives a factor."""
    moments = np.ones((2, len(z), network.groups))
    factors, if_open = np.empty((2, *moments.shape))
    for column, center, slope, height in zip(z.T[:, :, None], *drifted, strict=True):
        np.exp(-network.gammas * column**2, out=if_open[0])
        np.square(if_open[0], out=if_open[1])
        if_open *= rates.open
        np.exp(np.multiply((column - center) ** 2, slope, out=factors), out=factors)
        factors *= height
        factors += if_open
        moments *= factors
    return moments


def _universal_errors(
    network: Network, drifted: _Drifted, rates: Rates, z: Floats, targets: Floats
) -> Floats:
    """Each row's and output's squared error, averaged over the faults."""
    weights = network.weights
    gain, square_gain, stuck_square = copy_gains(rates)
    mean, square = _hidden_moments(network, drifted, z, rates)
    mean *= gain
    variance = np.maximum(square_gain * square + stuck_square - mean**2, 0)
    spread = variance @ _split_squares(network)
    return np.asarray((mean @ weights + network.bias - targets) ** 2 + spread)


def _split_squares(network: Network) -> Floats:
    """The sum over each group's copies of a copy's squared weight."""
    return np.asarray(network.weights**2 / network.copies[:, None])


def _single_fault_errors(network: Network, faults: str, z: Floats, targets: Floats) -> Floats:
    """The same for one fault at a time, or none."""
    weights, split_squares = network.weights, _split_squares(network)
    hidden = network.hidden(z)
    sums = hidden @ weights
    residuals = sums + network.bias - targets
    errors: Floats = residuals**2
    # A single fault takes one copy's term out of the sum; a stuck copy also adds +-W/m to it.
    if faults == "single-weight":
        sites = network.units * len(network.outputs)
        errors += (hidden**2 @ split_squares - 2 * residuals * sums) / sites
    elif faults == "single-neuron":
        errors += ((hidden**2 + 1) @ split_squares - 2 * residuals * sums) / network.units
    return errors
