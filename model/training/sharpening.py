"""Going on from the first search, until the data's noise or the words' rounding stops it."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from rbfhil.model.support.types import Floats
from rbfhil.model.training.candidates import Task
from rbfhil.model.training.hidden_layer import HiddenLayer, grow
from rbfhil.model.training.search import SIZES, Choice, Split
from rbfhil.model.training.second_order import (
    MOST_STEPS,
    WEIGHTS_POWER,
    Limits,
    descend,
    parameters,
    rows_for,
    step_seconds,
)

_FEWEST_STEPS = 8
#: It may take this many times the nominal seconds of the first search, or else the second figure.
_TIME_FACTOR, _LEAST_SECONDS = 1.4, 0.05
#: An MSE within this many times one unit's rounding is all that the words allow.
_NEGLIGIBLE = 16
#: With fewer validation rows than this, several splits judge a size.
_VALIDATION_ROWS = 100
#: On n validation rows, an MSE must fall by this over the root of n to count as lower.
_CHANCE = 2.0


@dataclass(frozen=True, eq=False)
class Sharp:
    """Layers of one size, one for each split, with their errors on its validation rows."""

    layers: list[HiddenLayer]
    #: For each output.
    ridges: Floats
    squared_weights: Floats
    #: (rows, outputs), in words.
    errors: Floats

    @property
    def mse(self) -> Floats:
        return np.asarray((self.errors**2).mean(axis=0))

    def score(self, negligible: float) -> float:
        """Twice the units must halve the MSE. Each output counts alike, however precise it is."""
        costs = (self.mse + negligible) * (1 + self.squared_weights) ** WEIGHTS_POWER
        return float(np.exp(np.log(costs).mean())) * len(self.layers[0])


def _judged(
    task: Task, layers: list[HiddenLayer], splits: Sequence[Split], ridges: Floats
) -> Sharp:
    errors, squares = [], []
    for layer, (training, validation) in zip(layers, splits, strict=False):
        network = task.fitted(layer, training, ridges)
        errors.append(task.errors(network, layer, validation))
        squares.append((network.weights**2).sum(axis=0))
    return Sharp(layers, ridges, np.mean(squares, axis=0), np.vstack(errors))


def sharpen(task: Task, choice: Choice, random: np.random.Generator) -> Sharp | None:
    """The best of the second-order fits, if it is clearly better than `choice` in every way.

    Work is planned from the problem's size and never from a clock, so the result is repeatable.
    """
    splits = choice.splits[: -(-_VALIDATION_ROWS // len(choice.splits[0].validation))]
    if splits[0].training is splits[0].validation:  # too few rows to tell a gain from a whim
        return None
    ridges = np.full(splits[0].training.targets.shape[1], choice.fit.ridge)
    first, negligible = (
        _judged(task, choice.fit.layers, splits, ridges),
        _NEGLIGIBLE * task.rounding,
    )
    margin = 1 + _CHANCE / np.sqrt(len(first.errors))
    layers, smallest = choice.smallest.layers[: len(splits)], len(choice.smallest.layers[0])
    sizes = [smallest, *(size for size in SIZES if size > smallest and not choice.size_was_given)]
    seconds = max(_TIME_FACTOR * choice.seconds, _LEAST_SECONDS)

    found: list[Sharp] = []
    for sharp in _ladder(task, layers, splits, sizes, ridges, seconds, random):
        found.append(sharp)
        scores = [each.score(negligible) for each in found]
        is_large = len(sharp.layers[0]) >= len(first.layers[0])
        if (sharp.mse <= negligible).all() or (is_large and np.argmin(scores) < len(found) - 2):
            break
    better = [
        each
        for each in found
        if np.exp(np.log((first.mse + negligible) / (each.mse + negligible)).mean()) > margin
        and (each.mse <= margin * (first.mse + negligible)).all()
    ]
    best = min([first, *better], key=lambda each: each.score(negligible))
    return None if best is first else best


def _ladder(
    task: Task,
    layers: list[HiddenLayer],
    splits: Sequence[Split],
    sizes: Iterable[int],
    ridges: Floats,
    seconds: float,
    random: np.random.Generator,
) -> Iterator[Sharp]:
    """Fits of growing size, for as long as the rows and the time allow."""
    limits = Limits(task.rounding, np.maximum(ridges, task.rounding))
    for size in sizes:
        chosen = (rows_for(size, training, random) for training, _ in splits)
        rows = [each for each in chosen if each is not None]
        if len(rows) < len(splits):
            return
        each_step, grows = len(splits) * step_seconds(size, rows[0]), size > len(layers[0])
        steps = min(MOST_STEPS, int(seconds / each_step))
        if steps < _FEWEST_STEPS or (grows and parameters(size, rows[0]) > len(rows[0])):
            return
        descents = []
        for layer, own in zip(layers, rows, strict=True):
            start = grow(layer, own, size, ridges.min(), 0, random) if grows else layer
            descents.append(descend(start, own, ridges, limits, steps))
        seconds -= each_step * float(np.mean([each.steps for each in descents]))
        layers, ridges = [each.layer for each in descents], descents[0].ridges
        yield _judged(task, layers, splits, ridges)
