"""Training a network from rows of inputs and targets."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from rbfhil.model.campaign.tolerance import output_limits
from rbfhil.model.network import Input, Network, Output
from rbfhil.model.numbers.formats import DEFAULT_BITS, number_format
from rbfhil.model.support.arguments import argument, whole_number
from rbfhil.model.support.errors import InputError
from rbfhil.model.support.limits import check_limit
from rbfhil.model.support.types import Floats, Progress, no_progress
from rbfhil.model.training.columns import Examples, examples
from rbfhil.model.training.newrb import newrb
from rbfhil.model.training.quality import Quality
from rbfhil.model.training.splits import random_generator


def train(
    x: ArrayLike,
    y: ArrayLike,
    units: int | None = None,
    seed: int = 0,
    *,
    within: float | Sequence[float] | Mapping[str, float] | None = None,
    bits: int = DEFAULT_BITS,
    inputs: Sequence[Input] | None = None,
    outputs: Sequence[Output] | None = None,
    classes: Sequence[str] | None = None,
    progress: Progress = no_progress,
) -> Network:
    """Train a network that is as accurate as its data and its words allow, with small weights.

    Args:
        x, y: Rows of inputs and targets in the data's units, as arrays or data frames.
        units: The number of units; by default it is chosen on validation rows. With `within`, it is
            the most to take.
        seed: Seeds every random choice, so the same arguments give the same network.
        within: Take the fewest units whose worst error is at most this, in words and in the data's
            units, on held-out rows and on all others. Give one limit, a list in the outputs'
            order, or a dict by their names. If none is found, it raises an `AccuracyError`.
        bits: The word size that the network must fit, from 8 to 20.
        inputs, outputs: The columns' names, categories and positions, as `read_training_data`
            gives them. Their scales and ranges are worked out here.
        classes: A classifier's labels. `y` then holds targets from `class_targets`.
        progress: Called with the work done and the total.

    Example:
        >>> train(x, y, units=4).predict([1.5, 4.5]).round()
        array([[ 1.],
               [-1.]])
    """
    data = examples(x, y, inputs, outputs, classes)
    return trained(data, units, seed, within, bits, progress)[0]


def trained(
    data: Examples, units: int | None, seed: int, within: Any, bits: int, progress: Progress
) -> tuple[Network, Quality | None]:
    """What `train` gives, and with `within` the held-out quality that decided it."""
    from threadpoolctl import threadpool_limits

    from rbfhil.model.training.fitting import best_network  # SciPy is slow to load
    from rbfhil.model.training.within import network_within

    units, bits = _checked_units(units), number_format(bits).bits
    # More threads gain little on these small products, and would change their rounding.
    with threadpool_limits(1, "blas"):
        if within is None:
            return best_network(data, units, bits, random_generator(seed), progress), None
        return network_within(data, _checked_limits(within, data), units, bits, seed, progress)


def _checked_limits(within: Any, data: Examples) -> Floats:
    if data.classes:
        raise InputError(f"{argument('within')} limits the error of a number, and not of a class.")
    limits = output_limits(within, [output.name for output in data.outputs], "within")
    if not np.all(limits):
        raise InputError(f"{argument('within')} must be above 0, since words are rounded.")
    return np.full(len(data.outputs), limits)


def train_plain(
    x: ArrayLike,
    y: ArrayLike,
    goal: float = 0.01,
    spread: float = 0.5,
    units: int | None = None,
    *,
    inputs: Sequence[Input] | None = None,
    outputs: Sequence[Output] | None = None,
    classes: Sequence[str] | None = None,
    progress: Progress = no_progress,
) -> Network:
    """Train a network on the rows `x` and `y` as the paper does: unscaled and unregularised.

    Rows become centres, one at a time, until the sum of squared errors is at most `goal` or there
    are `units` of them. A unit's output is one half at the distance `spread` from its centre.
    `inputs`, `outputs`, `classes` and `progress` are as in `train`.
    """
    units = _checked_units(units)
    return newrb(examples(x, y, inputs, outputs, classes), goal, spread, units, progress)


def _checked_units(units: int | None) -> int | None:
    if units is not None:
        check_limit("units", units := whole_number("units", units, 1))
    return units
