"""The furthest that one fault can move an output, for any input. docs/proofs.md proves it."""

from decimal import ROUND_CEILING, Context

import numpy as np

from rbfhil.model.network import Network
from rbfhil.model.numbers.formats import DEFAULT_BITS, GUARD_BITS, number_format, power_table
from rbfhil.model.numbers.quantise import DRIFT_ROOM, Quantised, quantise
from rbfhil.model.numbers.sites import by_role
from rbfhil.model.support.types import Floats, Ints

BOUND_COVERS = (
    "For any input, no single flipped or stuck bit of a stored parameter, open weight or stuck "
    "unit moves an output further than this from its fault-free value."
)
BOUND_LEAVES_OUT = (
    "The bound does not cover two or more faults at once, drift, a stuck lane, or faults in the "
    "rest of the core, such as its Gaussian tables, arithmetic, registers and control."
)


def error_bound(
    network: Network, bits: int = DEFAULT_BITS, max_rounding: float | None = None
) -> Floats:
    """The furthest that one fault can move each output of `network`, for any input.

    It is in the data's units, and covers a flipped or stuck bit of a stored parameter, an open
    weight and a stuck unit. `bits` and `max_rounding` are as in `Campaign`.

    Example:
        >>> worst = run(Campaign(network, x, y, "single-bit")).worst.error
        >>> worst <= error_bound(network)
        array([ True])
    """
    return single_fault_bound(quantise(network, bits, max_rounding=max_rounding))


def single_fault_bound(quantised: Quantised) -> Floats:
    """Each output's bound, in the data's units. A classifier's outputs are its scores."""
    return quantised.output_steps * bound_in_steps(quantised)


def bound_in_steps(quantised: Quantised) -> Ints:
    fmt = quantised.format
    top_bit, peak = fmt.one + 1, int(power_table(fmt).max())
    largest = np.abs(by_role(quantised.sites, quantised.words).weights).max(axis=0)
    # A unit at its peak has its weight's top bit flipped, or is stuck at -1.
    product = np.maximum(top_bit * peak, largest * (peak + fmt.one))
    return np.asarray(-(-product // top_bit))


def weight_limits(network: Network, bounds: Floats, bits: int) -> Floats:
    """The largest stored weights that keep to `bounds`, unless the sum of weights sets the step.

    A stuck unit is worth twice its weight, and rounding adds less than two parts in `one`.
    """
    limits = bounds / 2
    if network.classes is not None:  # all scores share the step that the largest weight sets
        limits = np.minimum(limits, bounds.min() / (1 + DRIFT_ROOM))
    one = number_format(bits).one
    return np.asarray(limits / (1 + 2 / one) / network.output_scales)


def sum_limits(network: Network, bounds: Floats) -> Floats:
    """About the sum of an output's weights at which a flipped top bit reaches its bound."""
    shared = bounds if network.classes is None else bounds.min()
    return np.asarray(shared * 2**GUARD_BITS / (1 + DRIFT_ROOM) / network.output_scales)


def rounded_up(bound: float) -> str:
    """A bound in four digits, which is still a bound."""
    return f"{float(Context(4, ROUND_CEILING).create_decimal(repr(float(bound)))):g}"
