"""The datapath in plain NumPy: slow, short, and the judge of the kernel and the gateware."""

import numpy as np

from rbfhil.model.numbers.arithmetic import (
    apply_fault,
    exponent_word,
    fraction_power,
    gamma_factors,
    hidden_word,
    output_word,
    rounded_sum,
    vote,
)
from rbfhil.model.numbers.fault_words import STUCK_LEVELS, FaultWords
from rbfhil.model.numbers.formats import Format, power_table
from rbfhil.model.numbers.sites import ByRole, Sites, by_role
from rbfhil.model.support.types import Floats, Ints


def infer(
    sound: Ints, bias_shift: int, sites: Sites, fmt: Format, faults: FaultWords, z: Ints
) -> tuple[Ints, int]:
    """One trial's output words, shaped (rows, outputs), and how many of them saturated."""
    total = totals(sound, bias_shift, sites, fmt, faults, z)
    words = output_word(total, fmt)
    return words.astype(np.int64), int((words != total).sum())


def totals(
    sound: Ints, bias_shift: int, sites: Sites, fmt: Format, faults: FaultWords, z: Ints
) -> Floats:
    """The same outputs before they are held to a word."""
    stored = by_role(sites, apply_fault(sound, faults.drift, faults.clear, faults.flip, fmt))
    hidden = hidden_words(stored, by_role(sites, faults.stuck).gammas, fmt, z)
    bias = vote(*stored.biases.T) << bias_shift
    return np.asarray(rounded_sum(hidden @ stored.weights, bias, fmt))


def hidden_words(stored: ByRole, stuck: Ints, fmt: Format, z: Ints) -> Ints:
    """The units' outputs, shaped (..., rows, units), after any leading axes of `stored`."""
    centers = stored.centers.astype(np.int64)
    # These products of words, and their sums, are exact in doubles.
    overlap = ((1.0 * z) @ (1.0 * centers).mT).astype(np.int64)
    distance = (z * z).sum(axis=1)[:, None] - 2 * overlap + (centers**2).sum(axis=-1)[..., None, :]
    gammas, stuck = stored.gammas[..., None, :], stuck[..., None, :]
    exponent = exponent_word(distance, *gamma_factors(gammas, fmt), fmt)
    hidden = hidden_word(exponent, fraction_power(exponent, power_table(fmt).take, fmt), fmt)
    return np.asarray(np.where(stuck, np.take(STUCK_LEVELS, stuck) * fmt.one, hidden))
