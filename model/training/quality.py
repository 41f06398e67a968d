"""How well a way of training does on rows that it has not seen."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from rbfhil.model.network import Network, winning_class
from rbfhil.model.numbers.formats import DEFAULT_BITS, number_format
from rbfhil.model.numbers.quantise import quantise
from rbfhil.model.support.errors import InputError, RbfhilError
from rbfhil.model.support.types import Floats, Ints
from rbfhil.model.training.columns import TRAINING_LOG, Examples, examples
from rbfhil.model.training.splits import deal, random_generator, sample_rows

_PARTS = 5
_MOST_ROWS = 100_000


@dataclass(frozen=True)
class Quality:
    """How a network did on rows that it was not trained on. Errors are in the data's units.

    Attributes:
        rows: How many rows were held out.
        mse: The mean squared error, over those rows and all outputs.
        baseline_mse: The same for always predicting the mean of the training targets.
        accuracy: For a classifier, the share of the rows that got the right class.
        baseline_accuracy: The same for always answering the commonest class.
        output_mse, output_baseline_mse: `mse` and `baseline_mse` for each output alone.
        class_accuracy: `accuracy` among the rows of each class; None where none was held out.
        output_rms, output_worst: Each output's RMS error and worst error as the hardware computes
            them, in words. The figures above are in floating point. These are empty if the words
            cannot carry the network.
    """

    rows: int
    mse: float
    baseline_mse: float
    accuracy: float | None = None
    baseline_accuracy: float | None = None
    output_mse: tuple[float, ...] = ()
    output_baseline_mse: tuple[float, ...] = ()
    class_accuracy: tuple[float | None, ...] = ()
    output_rms: tuple[float, ...] = ()
    output_worst: tuple[float, ...] = ()


class AccuracyError(RbfhilError):
    """No network was found whose worst error is `within` its limit.

    Attributes:
        network, quality: The best that was found, and its errors on held-out rows.
        limited_by: What stands in the way: "noise", "rows", "bits" or "units".
    """

    network: Network
    quality: Quality
    limited_by: str


def held_out_quality(
    fit: Callable[[Floats, Floats], Network],
    x: ArrayLike,
    y: ArrayLike,
    classify: bool = False,
    seed: int = 0,
    bits: int = DEFAULT_BITS,
) -> Quality | None:
    """Train on four fifths of the rows and score on the rest, or give None for under 20 rows.

    Args:
        fit: Takes inputs and targets and returns a network, as `train` does.
        x, y: Rows of inputs and targets.
        classify: Whether `y` holds a classifier's targets, so that accuracy is measured too.
        seed: Seeds the choice of the rows to hold out.
        bits: The word size, for the errors as the hardware computes them.

    Example:
        >>> held_out_quality(train_plain, x, y).rows
        4
    """
    data, bits = examples(x, y, None, None, None), number_format(bits).bits
    if (split := held_out_rows(data, classify, random_generator(seed))) is None:
        return None
    with _quietly():
        network = fit(data.x[split[0]], data.y[split[0]])
    return quality_of(network, data, *split, classify, bits)


def held_out_rows(
    data: Examples, classify: bool, random: np.random.Generator
) -> tuple[Ints, Ints] | None:
    """The numbers of the rows to train on, and of those to hold out."""
    sample = sample_rows(len(data.x), _MOST_ROWS, random)
    part = deal(data.x[sample], data.y[sample], _PARTS, classify, random)
    return None if part is None else (sample[part > 0], sample[part == 0])


def errors_in_words(network: Network, x: Floats, y: Floats, bits: int) -> Floats | None:
    """The hardware's outputs less the targets, or None if the words cannot carry the network."""
    try:
        return quantise(network, bits).answers(network.scale_inputs(x)) - y
    except InputError:
        return None


def rms_and_worst(errors: Floats) -> tuple[tuple[float, ...], tuple[float, ...]]:
    """For each output."""
    rms, worst = np.sqrt((errors**2).mean(axis=0)), np.abs(errors).max(axis=0)
    return tuple(rms.tolist()), tuple(worst.tolist())


def quality_of(
    network: Network, data: Examples, trained_on: Ints, held_out: Ints, classify: bool, bits: int
) -> Quality:
    x, seen, unseen = data.x[held_out], data.y[trained_on], data.y[held_out]
    outputs = network.predict(x)
    errors, baselines = (((guess - unseen) ** 2).mean(axis=0) for guess in (outputs, seen.mean(0)))
    quality = Quality(
        len(unseen),
        float(errors.mean()),
        float(baselines.mean()),
        output_mse=tuple(errors.tolist()),
        output_baseline_mse=tuple(baselines.tolist()),
    )
    if (misses := errors_in_words(network, x, unseen, bits)) is not None:
        rms, worst = rms_and_worst(misses)
        quality = replace(quality, output_rms=rms, output_worst=worst)
    if not classify:
        return quality
    truth = winning_class(unseen)
    right = winning_class(outputs) == truth
    by_class = [right[truth == number] for number in range(max(2, unseen.shape[1]))]
    return replace(
        quality,
        accuracy=float(right.mean()),
        baseline_accuracy=float((truth == np.bincount(winning_class(seen)).argmax()).mean()),
        class_accuracy=tuple(float(rows.mean()) if len(rows) else None for rows in by_class),
    )


@contextmanager
def _quietly() -> Iterator[None]:
    """What training says of the trial network would be mistaken for news of the real one."""

    def silence(record: logging.LogRecord) -> bool:
        return False

    logging.getLogger(TRAINING_LOG).addFilter(silence)
    try:
        yield
    finally:
        logging.getLogger(TRAINING_LOG).removeFilter(silence)
