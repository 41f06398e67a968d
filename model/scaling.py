"""Standardising training data, in ways that stray values and rare categories do not upset."""

import logging
from dataclasses import dataclass, replace

import numpy as np

from rbfhil.model.columns import TRAINING_LOG, Examples
from rbfhil.model.hidden_layer import FARTHEST, Rows
from rbfhil.model.network import Input, Output
from rbfhil.model.types import Floats, Ints

#: An input's offset and scale disregard how far this share of the rows lies at each end.
_TAILS = 0.02
#: Keeps squared inputs well within single precision.
_LARGEST_Z = 1e4
#: A column that varies by less than this share of its size holds only rounding noise.
_CONSTANT = 1e-13
#: Targets are strays if they are at most this share of the rows, and are cut off from the rest by a
#: gap of `_STRAY_GAP` times the others' range.
_STRAYS = 0.005
_STRAY_GAP = 10
_ROWS_TO_TELL_STRAYS = 50


@dataclass(frozen=True, eq=False)
class Scaling:
    inputs: tuple[Input, ...]
    outputs: tuple[Output, ...]
    #: The range that each target is held to, shaped (2, outputs).
    target_bounds: Floats

    def rows(self, data: Examples, which: Ints) -> Rows:
        def standardised(values: Floats, columns: tuple[Input | Output, ...]) -> Floats:
            offsets, scales = np.array([(column.offset, column.scale) for column in columns]).T
            return np.asarray((values - offsets) / scales)

        low, high = standardised(np.array([(c.min, c.max) for c in self.inputs]).T, self.inputs)
        targets = standardised(data.y[which].clip(*self.target_bounds), self.outputs)
        return Rows(standardised(data.x[which], self.inputs), targets, low, high)


def scaling_for(data: Examples, sample: Ints) -> Scaling:
    """A classifier's outputs stay as they are."""
    inputs = tuple(map(_scaled_input, data.inputs, data.x[sample].T))
    if data.classes:
        return Scaling(inputs, data.outputs, np.array([[-np.inf], [np.inf]]))
    outputs, bounds = [], []
    for output, values in zip(data.outputs, data.y.T, strict=True):
        bounds.append(_range_without_strays(output.name, values))
        offset, scale = _mean_and_deviation(values.clip(*bounds[-1]))
        outputs.append(replace(output, offset=offset, scale=scale or abs(offset) or 1.0))
    return Scaling(inputs, tuple(outputs), np.array(bounds).T)


def _scaled_input(column: Input, values: Floats) -> Input:
    size = max(abs(column.min), abs(column.max))
    if column.max - column.min <= _CONSTANT * size:
        return replace(column, offset=column.min, scale=max(size, 1.0))
    low = np.quantile(values, _TAILS, method="higher")
    high = np.quantile(values, 1 - _TAILS, method="lower")
    offset, scale = _mean_and_deviation(values.clip(low, high))
    if not scale or np.isin(values, (column.min, column.max)).all():
        # By its deviation, a rare category would lie far from every other row.
        return replace(column, offset=offset, scale=(column.max - column.min) / 2)
    farthest = max(column.min, column.max, key=lambda value: abs(value - offset))
    reach = abs(farthest - offset)
    if reach > 5 * FARTHEST * scale:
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


def _range_without_strays(name: str, values: Floats) -> tuple[float, float]:
    """Least squares would give up every other row for one slip, such as -9999 for a gap."""
    low = np.quantile(values, _STRAYS, method="higher")
    high = np.quantile(values, 1 - _STRAYS, method="lower")
    beyond = np.maximum(low - values, values - high)
    ordinary, strays = beyond <= high - low, beyond > _STRAY_GAP * (high - low)
    if len(values) < _ROWS_TO_TELL_STRAYS or low == high or not (ordinary | strays).all():
        return -np.inf, np.inf
    low, high = values[ordinary].min(), values[ordinary].max()
    if strays.any():
        logging.getLogger(TRAINING_LOG).info(
            f"Target '{name}' has {strays.sum():,} stray value(s), such as {values[strays][0]:g}. "
            f"Training holds them to the range of the other rows, {low:g} to {high:g}."
        )
    return float(low), float(high)
