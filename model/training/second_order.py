"""Levenberg-Marquardt on a hidden layer, with the weights solved afresh at every step.

L-BFGS stalls where a few parts in a thousand of the variance are left. This goes on to the rounding
of the words. For each output it minimises

    log(MSE + rounding * W) + WEIGHTS_POWER * log(1 + W),    where W is the sum of squared weights.

So the ridge is no setting: it falls with the error, and larger weights must always buy a gain.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.linalg.lapack import dpotrf, dpotrs, dtrtrs

from rbfhil.model.support.types import Floats
from rbfhil.model.training.hidden_layer import HiddenLayer, Rows, exp_in_place
from rbfhil.model.training.splits import sample_rows

#: Twice the squared weights must cut the MSE by 40%.
WEIGHTS_POWER = 0.75
#: Of `gamma * (stretch * reach)^2`, for the input that reaches furthest. The number format holds
#: 0.09 to 22,000, and the stretch may still grow.
_SHARPNESS, _STRETCH = (0.1, 2500.0), (1e-4, 1.5)
#: Centres may lie this part of an input's range outside it, which serves the range's ends.
_MARGIN = 0.6
#: The deviation of a normal prior on each parameter's move, in widths or in logarithms. It holds
#: the layer back when rows are few.
_PRIOR = 1.0
#: Rows times parameters in one descent: for each input, but within these ends. It then needs about
#: the memory that the first search does.
_VALUES_AN_INPUT, _VALUES = 80_000, (320_000, 640_000)
#: The rows of a sample, for each parameter.
_FEWEST_ROWS, _AMPLE_ROWS = 3, 40
MOST_STEPS, _POLISH_STEPS = 60, 10
_FIRST_DAMPING, _MOST_TRIES = 1.0, 8
#: It ends when so many steps together have gained less than this.
_PATIENCE, _LEAST_GAIN = 5, 0.02
#: A constant target has no loss.
_TINY = 1e-30


class Limits(NamedTuple):
    """Of the ridges. The rounding of a unit's output acts as one, so none need be lower."""

    lowest: Floats | float
    highest: Floats | float


class Descent(NamedTuple):
    layer: HiddenLayer
    #: For each output.
    ridges: Floats
    steps: int
    cost: float


@dataclass(frozen=True, eq=False)
class _Point:
    """A layer with its best weights. Rows lie along the last axis, and are centred."""

    vector: Floats
    layer: HiddenLayer
    #: (inputs, units, rows): the stretched distances along each input.
    gaps: Floats
    exponents: Floats
    hidden: Floats
    centered: Floats
    #: For each output, the Cholesky factor of the units' covariance plus its ridge.
    factors: list[Floats]
    weights: Floats
    residuals: Floats
    #: Each output's MSE plus its ridge times its squared weights.
    losses: Floats


def parameters(units: int, rows: Rows) -> int:
    """Those that a step moves, with the stretch counted once for each output."""
    inputs, outputs = rows.z.shape[1], rows.targets.shape[1]
    return int(units * (inputs + 1) + outputs * inputs)


def step_seconds(units: int, rows: Rows) -> float:
    """The nominal time of one step on one core."""
    size, outputs = parameters(units, rows), rows.targets.shape[1]
    for_each_output = 5e-5 + size**2 * (5e-9 + 4e-11 * units)
    return float(1e-4 + outputs * for_each_output + len(rows) * size * (6e-9 + 3e-11 * size))


def rows_for(units: int, rows: Rows, random: np.random.Generator) -> Rows | None:
    """As many of `rows` as a descent can hold, or None if so few could not settle these units."""
    size, values = parameters(units, rows), np.clip(_VALUES_AN_INPUT * rows.z.shape[1], *_VALUES)
    kept = sample_rows(len(rows), min(int(values) // size, _AMPLE_ROWS * size), random)
    return rows[kept] if len(kept) >= min(len(rows), _FEWEST_ROWS * size) else None


def polished(
    layer: HiddenLayer, rows: Rows, ridges: Floats, random: np.random.Generator
) -> HiddenLayer:
    """The layer after a few steps on `rows`, which include those that judged it."""
    if (some := rows_for(len(layer), rows, random)) is None:
        return layer
    return descend(layer, some, ridges, Limits(ridges, ridges), _POLISH_STEPS).layer


def descend(
    layer: HiddenLayer, rows: Rows, ridges: Floats, limits: Limits, most_steps: int
) -> Descent:
    """`ridges` are those to start with. They follow the error, within `limits`."""
    rounding = limits.lowest
    problem = _Problem(layer, rows)
    here, damping, costs = problem.point(problem.start, ridges), _FIRST_DAMPING, list[float]()
    for _ in range(most_steps):
        squares = (here.weights**2).sum(axis=1)
        errors = (here.residuals**2).mean(axis=1) + rounding * (1 + squares)
        costs.append(float(np.mean(np.log(errors) + WEIGHTS_POWER * np.log1p(squares))))
        if len(costs) > _PATIENCE and costs[-1 - _PATIENCE] - costs[-1] < _LEAST_GAIN:
            break
        normal, gradient = problem.linearised(here)
        for _ in range(_MOST_TRIES):
            there = problem.point(problem.stepped(here.vector, normal, gradient, damping), ridges)
            if problem.cost(there) < problem.cost(here):
                damping /= 3
                break
            damping *= 4
        else:
            break
        ridges = np.minimum(rounding + WEIGHTS_POWER * errors / (1 + squares), limits.highest)
        here = problem.reweighted(there, ridges)
    return Descent(here.layer, ridges, len(costs), costs[-1])


class _Problem:
    """A vector holds the centres input by input, the log gammas, and the log stretch."""

    def __init__(self, start: HiddenLayer, rows: Rows) -> None:
        self._z = np.ascontiguousarray(rows.z.T)
        self._targets = np.ascontiguousarray((rows.targets - rows.targets.mean(axis=0)).T)
        units, inputs = self._shape = start.centers.shape
        reach = np.maximum(np.maximum(-rows.low, rows.high), 1)
        farthest, margin = (start.stretch * reach).max(), _MARGIN * (rows.high - rows.low)
        self._low, self._high = (
            _pack(np.tile(end, (units, 1)), np.full(units, a / farthest**2), b * farthest / reach)
            for end, a, b in zip(
                (rows.low - margin, rows.high + margin), _SHARPNESS, _STRETCH, strict=True
            )
        )
        self.start = _pack(start.centers, start.gammas, start.stretch).clip(self._low, self._high)
        # Steps of like effect: a centre moves in widths of its unit.
        widths = np.minimum(1 / np.outer(start.stretch, np.sqrt(start.gammas)), 4)
        self._pace = np.concatenate([widths.ravel(), np.ones(units + inputs)])
        self._prior = 1 / _PRIOR**2 / len(rows)

    def point(self, vector: Floats, ridges: Floats) -> _Point:
        (units, inputs), size = self._shape, self._shape[0] * self._shape[1]
        centers, positive = vector[:size].reshape(inputs, units), np.exp(vector[size:])
        gammas, stretch = positive[:units], positive[units:, None]
        gaps = (stretch * self._z)[:, None] - (stretch * centers)[..., None]
        exponents = np.einsum("iur,iur->ur", gaps, gaps)
        exponents *= -gammas[:, None]
        hidden = exp_in_place(exponents.copy())
        centered = hidden - hidden.mean(axis=1, keepdims=True)
        layer = HiddenLayer(centers.T, gammas, stretch[:, 0])
        return _Point(
            vector, layer, gaps, exponents, hidden, centered, *self._fit(centered, ridges)
        )

    def reweighted(self, point: _Point, ridges: Floats) -> _Point:
        hidden = point.vector, point.layer, point.gaps, point.exponents, point.hidden
        return _Point(*hidden, point.centered, *self._fit(point.centered, ridges))

    def _fit(self, centered: Floats, ridges: Floats) -> tuple[list[Floats], Floats, Floats, Floats]:
        count = centered.shape[1]
        gram, overlaps = centered @ centered.T / count, self._targets @ centered.T / count
        factors = [dpotrf(gram + ridge * np.eye(len(gram)), lower=1)[0] for ridge in ridges]
        weights = np.array(
            [dpotrs(*each, lower=1)[0] for each in zip(factors, overlaps, strict=True)]
        )
        residuals = weights @ centered - self._targets
        losses = (residuals**2).mean(axis=1) + ridges * (weights**2).sum(axis=1) + _TINY
        return factors, weights, residuals, losses

    def cost(self, point: _Point) -> float:
        moved = (point.vector - self.start) / self._pace
        return float(np.log(point.losses).mean() + self._prior * moved @ moved)

    def linearised(self, point: _Point) -> tuple[Floats, Floats]:
        """Half of the cost's Gauss-Newton matrix and of its gradient, in steps of the pace.

        The weights follow the layer, so what they can make up for is projected out (Kaufman).
        """
        (units, inputs), layer, count = self._shape, point.layer, self._z.shape[1]
        own, outputs = units * (inputs + 1), len(point.weights)
        # Each unit's slopes by its own parameters, then each output's by the stretch.
        slopes = np.empty((own + outputs * inputs, count))
        by_center = slopes[: units * inputs].reshape(inputs, units, count)
        np.multiply(point.gaps, point.hidden, out=by_center)
        np.multiply(point.exponents, point.hidden, out=slopes[own - units : own])
        by_stretch = (-2 * layer.gammas * point.weights) @ (by_center * point.gaps)
        slopes[own:] = by_stretch.swapaxes(0, 1).reshape(-1, count)
        means = slopes.mean(axis=1)
        gram = slopes @ slopes.T / count - np.outer(means, means)
        crossed, pulls = point.centered @ slopes.T / count, point.residuals @ slopes.T / count

        gains = np.append(2 * np.outer(layer.stretch, layer.gammas), np.ones(units))
        moved = (point.vector - self.start) / self._pace
        normal, gradient = self._prior * np.eye(len(moved)), self._prior * moved
        for output, weights in enumerate(point.weights):
            used = np.r_[:own, own + output * inputs : own + (output + 1) * inputs]
            scale = self._pace * np.append(gains * np.tile(weights, inputs + 1), np.ones(inputs))
            scale /= np.sqrt(outputs * point.losses[output])
            explained = dtrtrs(point.factors[output], crossed[:, used], lower=1)[0]
            left = (gram if outputs == 1 else gram[np.ix_(used, used)]) - explained.T @ explained
            normal += left * np.outer(scale, scale)
            gradient += pulls[output, used] * scale / np.sqrt(outputs * point.losses[output])
        return normal, gradient

    def stepped(self, vector: Floats, normal: Floats, gradient: Floats, damping: float) -> Floats:
        """A parameter that presses against its bound stays there."""
        held = np.where(gradient > 0, vector <= self._low, vector >= self._high)
        damped = normal.copy()
        damped.flat[:: len(damped) + 1] += np.where(held, 1e30, damping)
        factor, failed = dpotrf(damped.T, lower=1, overwrite_a=1)
        step = 0 if failed else dpotrs(factor, gradient, lower=1)[0]
        return np.asarray(np.clip(vector - self._pace * step, self._low, self._high))


def _pack(centers: Floats, gammas: Floats, stretch: Floats) -> Floats:
    return np.concatenate([centers.T.ravel(), np.log(gammas), np.log(stretch)])
