"""The datapath's steps, each as a function of plain arithmetic.

They run on NumPy arrays in the reference and compile for scalars or vectors in the kernel. Words
travel as doubles wherever that lets a processor's vector unit work on them; every value is an
integer below 2^53, or one times a power of two, so nothing is rounded that the gateware does not
round.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from rbfhil.model.numbers.formats import DRIFT_FRACTION_BITS, GAMMA_POWER_BITS, Format

#: An array in the reference, a scalar in the kernel.
Value = Any


def apply_fault(word: Value, drift: Value, clear: Value, flip: Value, fmt: Format) -> Value:
    """Drift a signed word, then clear the bits of one mask and flip those of another."""
    drifted = word + ((word * drift + (1 << (DRIFT_FRACTION_BITS - 1))) >> DRIFT_FRACTION_BITS)
    hit = (drifted & ~clear) ^ flip
    sign = fmt.one + 1
    return ((hit + sign) & (2 * sign - 1)) - sign


def gamma_fields(gamma: Value, fmt: Format) -> tuple[Value, Value]:
    """A gamma word's power, and its mantissa with the hidden one in front."""
    hidden_one = 1 << fmt.mantissa_bits
    power = (gamma >> fmt.mantissa_bits) & ((1 << GAMMA_POWER_BITS) - 1)
    return power, hidden_one | gamma & (hidden_one - 1)


def gamma_factors(gamma: Value, fmt: Format) -> tuple[Value, Value]:
    """A gamma word as a power of two, which scales distances, and a mantissa from 1 to 2."""
    power, mantissa = gamma_fields(gamma, fmt)
    return (1 << power) * (1 / (1 << fmt.distance_shift)), mantissa * (1 / (1 << fmt.mantissa_bits))


def exponent_word(distance: Value, power: Value, mantissa: Value, fmt: Format) -> Value:
    """`gamma * distance`, truncated. Past the largest word a hidden output is zero anyway."""
    exponent = np.fmin(np.floor(distance * power) * mantissa, 2.0 * fmt.one + 1)
    return exponent.astype(np.int32)


def fraction_power(exponent: Value, look_up: Callable[[Value], Value], fmt: Format) -> Value:
    """`2^-f` for the exponent's fraction f."""
    return look_up(exponent & ((1 << fmt.exponent_fraction_bits) - 1))


def hidden_word(exponent: Value, power: Value, fmt: Format) -> Value:
    """`2^-exponent`, from the `fraction_power` of that exponent."""
    return power >> (exponent >> fmt.exponent_fraction_bits)


def vote(first: Value, second: Value, third: Value) -> Value:
    return (first & second) | (first & third) | (second & third)


def compared(first: Value, second: Value) -> tuple[Value, Value]:
    """The answer that a core with two channels sends, and whether it is untrusted."""
    return first, first != second


def refereed(first: Value, second: Value, third: Value) -> tuple[Value, Value]:
    """The same with three. Where the first two agree, the third changes nothing."""
    return vote(first, second, third), (first != second) & (first != third) & (second != third)


def rounded_sum(products: Value, bias: Value, fmt: Format) -> Value:
    """The exact sum of weights times hidden outputs, rounded once, plus the shifted bias."""
    return np.floor(products * (1.0 / (fmt.one + 1)) + 0.5) + bias


def output_word(total: Value, fmt: Format) -> Value:
    limit = 1.0 * (1 << (fmt.output_bits - 1))
    return np.fmax(np.fmin(total, limit - 1), -limit)
