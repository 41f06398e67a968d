"""How well a way of training does on rows that it has not seen."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from rbfhil.model.network import Network, winning_class
from rbfhil.model.training.columns import TRAINING_LOG, examples
from rbfhil.model.training.splits import deal, random_generator, sample_rows
from rbfhil.model.types import Floats

_PARTS = 5
_MOST_ROWS = 100_000


@dataclass(frozen=True)
class Quality:
    """Errors are in the data's units; each baseline answers from the training targets alone."""

    rows: int
    mse: float
    baseline_mse: float
    accuracy: float | None = None
    baseline_accuracy: float | None = None


def held_out_quality(
    fit: Callable[[Floats, Floats], Network],
    x: ArrayLike,
    y: ArrayLike,
    classify: bool = False,
    seed: int = 0,
) -> Quality | None:
    """Hand `fit` four fifths of the rows and score its network on the rest; None for few rows."""
    data, random = examples(x, y, None, None, None), random_generator(seed)
    sample = sample_rows(len(data.x), _MOST_ROWS, random)
    inputs, targets = data.x[sample], data.y[sample]
    if (part := deal(inputs, targets, _PARTS, classify, random)) is None:
        return None
    seen, unseen = targets[part > 0], targets[part == 0]
    with _quietly():
        outputs = fit(inputs[part > 0], seen).predict(inputs[part == 0])
    mse, baseline = (
        float(((guess - unseen) ** 2).mean()) for guess in (outputs, seen.mean(axis=0))
    )
    if not classify:
        return Quality(len(unseen), mse, baseline)
    guesses = winning_class(outputs), np.bincount(winning_class(seen)).argmax()
    accuracies = (float((guess == winning_class(unseen)).mean()) for guess in guesses)
    return Quality(len(unseen), mse, baseline, *accuracies)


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
