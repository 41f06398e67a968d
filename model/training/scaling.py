"""Standardising training data, in ways that stray values and rare categories do not upset."""

import logging
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from rbfhil.model.network import Input, Output, squared_distances
from rbfhil.model.training.columns import TRAINING_LOG, Examples
from rbfhil.model.training.hidden_layer import FARTHEST, Rows
from rbfhil.model.types import Floats, Ints

#: This share of the rows at each end of a column has no say in what is typical of it.
_TAILS = 0.02
#: Keeps squared inputs well within single precision.
_LARGEST_Z = 1e4
#: A column that varies by less than this share of its size holds only rounding noise.
_CONSTANT = 1e-13
#: Stray targets lie in the tails, beyond a gap of this many times the range of the other rows.
_STRAY_GAP = 3
_ROWS_TO_TELL_STRAYS = 50
_STRAYS_EXAMINED = 100


@dataclass(frozen=True, eq=False)
class Scaling:
    inputs: tuple[Input, ...]
    outputs: tuple[Output, ...]
    #: The range that each target is held to, shaped (2, outputs).
    target_bounds: Floats

    def rows(self, data: Examples, which: Ints) -> Rows:
        low, high = _standardised(np.array([(c.min, c.max) for c in self.inputs]).T, self.inputs)
        targets = _standardised(data.y[which].clip(*self.target_bounds), self.outputs)
        return Rows(_standardised(data.x[which], self.inputs), targets, low, high)


def scaling_for(data: Examples, sample: Ints) -> Scaling:
    """A classifier's outputs stay as they are."""
    inputs = tuple(map(_scaled_input, data.inputs, data.x[sample].T))
    if data.classes:
        return Scaling(inputs, data.outputs, np.array([[-np.inf], [np.inf]]))
    z, outputs, bounds = _standardised(data.x[sample], inputs), [], []
    for output, values in zip(data.outputs, data.y.T, strict=True):
        bounds.append(_range_without_strays(output.name, values, z, sample))
        offset, scale = _mean_and_deviation(values.clip(*bounds[-1]))
        outputs.append(replace(output, offset=offset, scale=scale or abs(offset) or 1.0))
    return Scaling(inputs, tuple(outputs), np.array(bounds).T)


def _standardised(values: Floats, columns: tuple[Input | Output, ...]) -> Floats:
    offsets, scales = np.array([(column.offset, column.scale) for column in columns]).T
    return np.asarray((values - offsets) / scales)


def _scaled_input(column: Input, values: Floats) -> Input:
    size = max(abs(column.min), abs(column.max))
    if column.max - column.min <= _CONSTANT * size:
        return replace(column, offset=column.min, scale=max(size, 1.0))
    low, high = _body(values)
    offset, scale = _mean_and_deviation(values.clip(low, high))
    if not scale or np.isin(values, (column.min, column.max)).all():
        # By its deviation, a rare category would lie far from every other row.
        return replace(column, offset=offset, scale=(column.max - column.min) / 2)
    farthest = max(column.min, column.max, key=lambda value: abs(value - offset))
    reach = abs(farthest - offset)
    if reach > 3 * FARTHEST * scale:
        logging.getLogger(TRAINING_LOG).info(
            f"Input '{column.label}' reaches {farthest:g}, though most rows lie from {low:g} to "
            f"{high:g}. Words that hold this range cannot resolve those rows, so the network makes "
            "little use of it. Remove the far rows, or take the input's logarithm."
        )
    return replace(column, offset=offset, scale=max(scale, reach / _LARGEST_Z))


def _mean_and_deviation(values: Floats) -> tuple[float, float]:
    size = float(np.abs(values).max()) or 1.0
    shares = values / size  # whose squares neither overflow nor vanish
    deviation = float(shares.std())
    return size * float(shares.mean()), size * deviation * (deviation > _CONSTANT)


def _body(values: Floats) -> tuple[float, float]:
    """The range of `values` without their tails."""
    low = np.quantile(values, _TAILS, method="higher")
    return float(low), float(np.quantile(values, 1 - _TAILS, method="lower"))


def _range_without_strays(
    name: str, values: Floats, z: Floats, sample: Ints
) -> tuple[float, float]:
    """Least squares would give up every other row for one slip, such as -9999 for a gap."""
    low, high = _body(values)
    beyond = np.maximum(low - values, values - high)
    ordinary, strays = beyond <= high - low, beyond > _STRAY_GAP * (high - low)
    cut_off = low < high and strays.any() and (ordinary | strays).all()
    if len(values) < _ROWS_TO_TELL_STRAYS or not cut_off or _clustered(z, strays[sample]):
        return -np.inf, np.inf
    low, high = values[ordinary].min(), values[ordinary].max()
    logging.getLogger(TRAINING_LOG).info(
        f"Target '{name}' has {strays.sum():,} stray value(s), such as {values[strays][0]:g}. "
        f"Training holds them to the range of the other rows, {low:g} to {high:g}."
    )
    return low, high


def _clustered(z: Floats, marked: NDArray[np.bool_]) -> bool:
    """Whether the marked rows tend to be each other's nearest: then the inputs explain them."""
    examined = np.flatnonzero(marked)[:_STRAYS_EXAMINED]
    distances = squared_distances(z[examined], z)
    distances[np.arange(len(examined)), examined] = np.inf
    return bool(3 * marked[distances.argmin(axis=1)].sum() > len(examined))
