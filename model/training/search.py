"""Choosing the number of units and the ridge by the error on validation rows."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import count
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rbfhil.model.support.types import Progress
from rbfhil.model.training.far_values import usual_range
from rbfhil.model.training.hidden_layer import (
    HiddenLayer,
    Rows,
    empty_layer,
    grow,
    layer_for_rare_rows,
    solve_weights,
)
from rbfhil.model.training.refinement import refine
from rbfhil.model.training.splits import deal

SIZES = (4, 8, 12, 16, 24, 32, 48, 64, 96, 128, 192, 256)
#: Fewer units save little hardware, and win on validation rows mostly by chance.
_FEWEST_UNITS = 16
FIRST_RIDGE = 2e-3
_WEAKER_RIDGES = (5e-4, 1e-4)
_STRONGER_RIDGES = (7e-3, 3e-2, 0.1)

#: Scores within this ratio are near-equal.
_NEAR = 1.015
#: A still stronger ridge is tried only after one that gained this ratio.
_CLEAR_GAIN = 1.06
#: Added to every error, as a share of the targets' variance, so that tiny errors are near-equal.
_NEGLIGIBLE_ERROR = 0.01
_NEGLIGIBLE_CLASS_ERROR = 0.2
#: Beyond these, twice the units must cut the error by 20%, and twice the squared weights by 13%.
_FREE_UNITS, _FREE_UNITS_FOR_AN_OUTPUT, _UNITS_POWER = 24, 8, 0.32
_FREE_SQUARED_WEIGHTS, _WEIGHTS_POWER = 6.0, 0.2
#: Only this much error is surcharged, or a hard target would be given up for a cheap constant.
_MOST_SURCHARGED = 0.15

_PARTS = 4
_MOST_SPLITS = 3
_VALIDATION_ROWS = 600
FIRST_STEPS = 30
#: Growth lifts each input's stretch to this part of the RMS, as a few units overlook some inputs.
SECOND_CHANCE = 0.5
_FEWEST_RARE_ROWS = 4


@dataclass(frozen=True, eq=False)
class Fit:
    #: One for each split.
    layers: list[HiddenLayer]
    ridge: float
    #: On validation rows, as a share of the targets' variance, with the negligible error added.
    error: float
    #: The sum over units, for a mean output.
    squared_weights: float
    outputs: int

    @property
    def score(self) -> float:
        """The error, with a surcharge for many units and for large weights."""
        free_units = _FREE_UNITS + _FREE_UNITS_FOR_AN_OUTPUT * self.outputs
        size = max(1, len(self.layers[0]) / free_units) ** _UNITS_POWER
        weights = max(1, self.squared_weights / _FREE_SQUARED_WEIGHTS) ** _WEIGHTS_POWER
        return float(self.error + (size * weights - 1) * min(self.error, _MOST_SURCHARGED))

    @property
    def exposure(self) -> float:
        """Proportional to the harm of stuck units, once copies fill any given hardware."""
        return len(self.layers[0]) * self.squared_weights


class Split(NamedTuple):
    training: Rows
    validation: Rows


class Choice(NamedTuple):
    fit: Fit
    #: The first of the growing fits that led to it.
    smallest: Fit
    size_was_given: bool
    splits: list[Split]
    #: The nominal time that the search took on one core.
    seconds: float


def search(
    rows: Rows, units: int | None, classify: bool, random: np.random.Generator, progress: Progress
) -> Choice:
    """Of the fits that score near the best, the one that faults harm least. `units` is its size."""
    trainer = _Trainer(rows, units, classify, random, progress)
    fits = _over_ridges(trainer)
    if (rare := _far_rows(rows)).sum() >= _FEWEST_RARE_ROWS:
        # Gradients do not lead to a narrow region of rare events, so a second search starts there.
        trainer.start, trainer.lift = partial(layer_for_rare_rows, rare_z=rows.z[rare]), 0.0
        fits += _over_ridges(trainer)
    allowed = _NEAR * _best(fits).score
    best = min((fit for fit in fits if fit.score <= allowed), key=lambda fit: fit.exposure)
    run = next(run for run in trainer.runs if best in run)
    return Choice(best, run[0], units is not None, trainer.splits, trainer.seconds)


def _far_rows(rows: Rows) -> NDArray[np.bool_]:
    far = np.zeros(len(rows), np.bool_)
    for targets in rows.targets.T:
        if usual := usual_range(targets):
            far |= (targets < usual[0]) | (targets > usual[1])
    return far


def _over_ridges(trainer: _Trainer) -> list[Fit]:
    fits = trainer.fits(FIRST_RIDGE)
    for ridge in _WEAKER_RIDGES:
        if not trainer.gains_from(ridge, _best(fits)):
            break
        fits += trainer.fits(ridge)
    stronger = _STRONGER_RIDGES if _best(fits).ridge == FIRST_RIDGE else ()
    for ridge in stronger:
        before = _best(fits).score
        fits += trainer.fits(ridge)
        if before < _CLEAR_GAIN * _best(fits).score:
            break
    return fits


def _best(fits: list[Fit]) -> Fit:
    return min(fits, key=lambda fit: fit.score)


class _Trainer:
    """Trains on each of a few splits of the rows; one split is enough when rows are many."""

    def __init__(
        self,
        rows: Rows,
        units: int | None,
        classify: bool,
        random: np.random.Generator,
        progress: Progress,
    ) -> None:
        self.units, self.classify, self.random, self.progress = units, classify, random, progress
        self.variance = float(rows.targets.var(axis=0).mean()) or 1.0
        self.most_units = units or max(_FEWEST_UNITS, len(rows) // 4)
        self.start: Callable[[Rows], HiddenLayer] = empty_layer
        self.lift = SECOND_CHANCE
        self.trained, self.seconds, self.runs = count(1), 0.0, list[list[Fit]]()
        self.splits = [Split(rows, rows)]
        if (part := deal(rows.z, rows.targets, _PARTS, classify, random)) is not None:
            needed = min(_MOST_SPLITS, math.ceil(_VALIDATION_ROWS * _PARTS / len(rows)))
            self.splits = [Split(rows[part != held], rows[part == held]) for held in range(needed)]

    def fits(self, ridge: float) -> list[Fit]:
        """Fits of growing size until more units no longer pay, or the one fit of the given size."""
        layers = [self.start(training) for training, _ in self.splits]
        fits: list[Fit] = []
        for size in (size for size in SIZES if size <= self.most_units):
            layers = self._grown(layers, size, ridge)
            if size >= _FEWEST_UNITS:
                fits.append(self._judged(layers, ridge))
            if len(fits) > 2 and _best(fits[:-2]).score < _NEAR * _best(fits).score:
                break
        if self.units:
            if len(layers[0]) < self.units:
                layers = self._grown(layers, self.units, ridge)
            fits = [self._judged(layers, ridge)]
        self.runs.append(fits)
        return list(fits)

    def gains_from(self, ridge: float, fit: Fit) -> bool:
        """Whether new weights alone, at `ridge`, better the fit's score."""
        before, after = (self._judged(fit.layers[:1], tried).score for tried in (fit.ridge, ridge))
        return after < before

    def _grown(self, layers: list[HiddenLayer], size: int, ridge: float) -> list[HiddenLayer]:
        done = next(self.trained)
        self.progress(done, done + len(SIZES))  # how many remain is not known
        training = self.splits[0].training
        columns = training.z.shape[1] + training.targets.shape[1]
        for_each_row = 1.5e-6 + size * (6e-8 + 4e-9 * columns + 1e-9 * size)
        self.seconds += len(self.splits) * (2e-3 + len(training) * for_each_row)
        return [
            refine(grow(layer, rows, size, ridge, self.lift, self.random), rows, ridge, FIRST_STEPS)
            for layer, (rows, _) in zip(layers, self.splits, strict=True)
        ]

    def _judged(self, layers: list[HiddenLayer], ridge: float) -> Fit:
        errors, squares = [], []
        for layer, (training, validation) in zip(layers, self.splits, strict=False):
            weights, bias = solve_weights([(layer.outputs(training.z), training.targets)], ridge)
            outputs = layer.outputs(validation.z) @ weights + bias
            if self.classify:
                outputs = outputs.clip(-1, 1)  # beyond its target, a class is no less right
            errors.append(((outputs - validation.targets) ** 2).mean())
            squares.append((weights**2).sum(axis=0).mean())
        negligible = _NEGLIGIBLE_CLASS_ERROR if self.classify else _NEGLIGIBLE_ERROR
        error = float(np.mean(errors)) / self.variance + negligible
        return Fit(layers, ridge, error, float(np.mean(squares)), len(bias))
