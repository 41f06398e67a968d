"""The default training, from the rows to the network.

`search` grows and refines layers, and picks a size and a ridge. For numbers, `sharpen` may replace
its pick by one that is better by more than chance, with no output worse. The winner is refined with
the validation rows included. Its weights are then solved again, with a ridge that grows until the
words can carry them.
"""

import numpy as np

from rbfhil.model.network import Network
from rbfhil.model.support.types import Floats, Ints, Progress
from rbfhil.model.training.candidates import Task
from rbfhil.model.training.columns import Examples
from rbfhil.model.training.refinement import refine
from rbfhil.model.training.scaling import scaling_for
from rbfhil.model.training.search import SIZES, search
from rbfhil.model.training.second_order import polished
from rbfhil.model.training.sharpening import sharpen
from rbfhil.model.training.splits import sample_rows

_SEARCH_ROWS = 10_000
_POLISH_ROWS = 40_000
_POLISH_STEPS = 60


def task_for(data: Examples, bits: int, random: np.random.Generator) -> tuple[Task, Ints]:
    """Also gives the rows that its scaling is taken from."""
    sample = sample_rows(len(data.x), _POLISH_ROWS, random)
    return Task(data, scaling_for(data, sample), bits), sample


def best_network(
    data: Examples, units: int | None, bits: int, random: np.random.Generator, progress: Progress
) -> Network:
    task, sample = task_for(data, bits, random)
    rows = task.scaling.rows(data, sample)
    searched = units if units and units <= SIZES[-1] else None
    some = rows[sample_rows(len(rows), _SEARCH_ROWS, random)]
    choice = search(some, searched, bool(data.classes), random, progress)
    # A class needs no more than its side of zero, and spare units are not worth placing with care.
    sharp = None
    if not data.classes and units == searched:
        sharp = sharpen(task, choice, random.spawn(1)[0])

    ridges: Floats | float = choice.fit.ridge
    if sharp is None:
        layer = refine(choice.fit.layers[0], rows, choice.fit.ridge, _POLISH_STEPS)
    else:
        layer, ridges = polished(sharp.layers[0], rows, sharp.ridges, random), sharp.ridges
    if units and (spare := units - len(layer)):
        sites = np.resize(random.permutation(len(rows)), spare)
        layer = layer.with_units(rows.z[sites], random.choice(layer.gammas, spare))
    network = task.finished(layer, ridges, random)
    progress(1, 1)
    return network
