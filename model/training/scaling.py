"""Standardising training data. Every value is shifted and scaled, and none is altered."""

import logging
from dataclasses import dataclass, replace

import numpy as np

from rbfhil.model.network import Input, Output
from rbfhil.model.support.types import Floats, Ints
from rbfhil.model.training.columns import TRAINING_LOG, Examples
from rbfhil.model.training.hidden_layer import FARTHEST, Rows

#: This share of the rows at each end of a column has no say in what is typical of it.
_TAILS = 0.02
#: Keeps squared inputs well within single precision.
_LARGEST_Z = 1e4
#: Without its tails, a column must span this many to call for its logarithm.
_FEWEST_DECADES = 2.5
#: A column that varies by less than this share of its size holds only rounding noise.
_CONSTANT = 1e-13


@dataclass(frozen=True, eq=False)
class Scaling:
    inputs: tuple[Input, ...]
    outputs: tuple[Output, ...]

    def rows(self, data: Examples, which: Ints) -> Rows:
        low, high = _standardised(np.array([(c.min, c.max) for c in self.inputs]).T, self.inputs)
        targets = _standardised(data.y[which], self.outputs)
        return Rows(_standardised(data.x[which], self.inputs), targets, low, high)


def scaling_for(data: Examples, sample: Ints) -> Scaling:
    """Standardise the inputs by the rows `sample`, and the targets unless they are classes."""
    inputs = tuple(map(_scaled_input, data.inputs, data.x[sample].T, strict=True))
    if data.classes:
        return Scaling(inputs, data.outputs)
    return Scaling(inputs, tuple(map(_scaled_output, data.outputs, data.y.T, strict=True)))


def _standardised(values: Floats, columns: tuple[Input | Output, ...]) -> Floats:
    offsets, scales = np.array([(column.offset, column.scale) for column in columns]).T
    return np.asarray((values - offsets) / scales)


def _scaled_output(column: Output, values: Floats) -> Output:
    offset, scale = _mean_and_deviation(values)
    return replace(column, offset=offset, scale=scale or abs(offset) or 1.0)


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
    if decades := _decades(column, values):
        logging.getLogger(TRAINING_LOG).info(
            f"Input '{column.label}' spans {decades} decades, and half of its rows lie below "
            f"{np.median(values):g}. The units cannot resolve those. Train on the input's "
            "logarithm, and give the network that."
        )
    elif reach > 3 * FARTHEST * scale:
        logging.getLogger(TRAINING_LOG).info(
            f"Input '{column.label}' reaches {farthest:g}, though most rows lie from {low:g} to "
            f"{high:g}. Words that hold this range cannot resolve those rows, so the network makes "
            "little use of it. Remove the far rows, or take the input's logarithm."
        )
    return replace(column, offset=offset, scale=max(scale, reach / _LARGEST_Z))


def _decades(column: Input, values: Floats) -> int:
    """Those that a column spans if its rows are spread over them, and do not just start near 0."""
    above = values[values > 0]
    if column.min < 0 or len(above) < len(values) / 2:
        return 0
    low, middle, high = np.log10(np.quantile(above, [_TAILS, 0.5, 1 - _TAILS]))
    is_spread = high - low >= _FEWEST_DECADES and high - middle >= _FEWEST_DECADES / 2
    return round(np.log10(column.max) - np.log10(above.min())) if is_spread else 0


def _mean_and_deviation(values: Floats) -> tuple[float, float]:
    size = float(np.abs(values).max()) or 1.0
    shares = values / size  # whose squares neither overflow nor vanish
    deviation = float(shares.std())
    return size * float(shares.mean()), size * deviation * (deviation > _CONSTANT)


def _body(values: Floats) -> tuple[float, float]:
    """The range of `values` without their tails."""
    low = np.quantile(values, _TAILS, method="higher")
    return float(low), float(np.quantile(values, 1 - _TAILS, method="lower"))
