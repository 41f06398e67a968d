"""Training a network from rows of inputs and targets."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from rbfhil.model.columns import examples
from rbfhil.model.errors import InputError
from rbfhil.model.limits import check_limit
from rbfhil.model.network import Input, Network, Output, squared_distances
from rbfhil.model.newrb import newrb
from rbfhil.model.selection import forward_selection
from rbfhil.model.types import Progress, no_progress


def train(
    x: ArrayLike,
    y: ArrayLike,
    units: int | None = None,
    seed: int = 0,
    *,
    inputs: Sequence[Input] | None = None,
    outputs: Sequence[Output] | None = None,
    classes: Sequence[str] | None = None,
    progress: Progress = no_progress,
) -> Network:
    """Scale the data, choose units and fit regularised weights."""
    _check_units(units)
    data = examples(x, y, inputs, outputs, classes)
    spreads = np.where(np.ptp(data.x, axis=0) > 0, data.x.std(axis=0), 1)
    offsets = data.y.mean(axis=0) * (not classes)
    scales = np.where((np.ptp(data.y, axis=0) > 0) & (not classes), data.y.std(axis=0), 1)
    rows = np.random.default_rng(seed).permutation(len(data.x))[:4000]
    z, targets = (data.x[rows] - data.x.mean(axis=0)) / spreads, (data.y[rows] - offsets) / scales
    gamma, ridge = 1 / z.shape[1], 1e-4 * len(z)
    pool = np.exp(-gamma * squared_distances(z, z[: max(500, units or 0)]))
    means = pool.mean(axis=0)
    chosen = list(forward_selection(pool - means, targets, units or 24, ridge))
    hidden = pool[:, chosen] - means[chosen]
    weights = np.linalg.solve(hidden.T @ hidden + ridge * np.eye(len(chosen)), hidden.T @ targets)
    progress(1, 1)
    return Network(
        tuple(
            replace(column, offset=float(offset), scale=float(scale))
            for column, offset, scale in zip(data.inputs, data.x.mean(axis=0), spreads, strict=True)
        ),
        tuple(
            replace(column, offset=float(offset), scale=float(scale))
            for column, offset, scale in zip(data.outputs, offsets, scales, strict=True)
        ),
        z[chosen],
        np.full(len(chosen), gamma),
        weights,
        targets.mean(axis=0) - means[chosen] @ weights,
        np.ones(len(chosen), np.int64),
        data.classes,
    )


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
    """The paper's training: no scaling and no regularisation.

    Rows become centres, one at a time, until the sum of squared errors is at most `goal` or there
    are `units` of them. A unit's output is one half at the distance `spread` from its centre.
    """
    _check_units(units)
    return newrb(examples(x, y, inputs, outputs, classes), goal, spread, units, progress)


def _check_units(units: int | None) -> None:
    if units is not None:
        if not isinstance(units, int | np.integer) or units < 1:
            raise InputError(f"The units must be a whole number from 1 up, not {units!r}.")
        check_limit("units", units)
