"""The experiment of Xu and Hu (2001): a network that approximates sin on [0, 6]."""

import numpy as np

from rbfhil.model.network import Network
from rbfhil.model.support.types import Floats
from rbfhil.model.training.train import train_plain

REDUNDANCIES = (0, 1, 2, 5, 9)
#: The paper's name for the MSE of each campaign.
MEASURES = {"E": "none", "Ew": "single-weight", "Eo": "single-neuron", "Ea": "universal"}


def sine_network() -> Network:
    """As the paper trains it, without copies."""
    return train_plain(*sine_training_set(), goal=0.01, spread=0.5)


def sine_training_set() -> tuple[Floats, Floats]:
    return _sine(61)


def sine_test_set() -> tuple[Floats, Floats]:
    """The paper takes 100 random points. These are evenly spaced, so that anyone can check."""
    return _sine(100)


def _sine(points: int) -> tuple[Floats, Floats]:
    x = np.linspace(0, 6, points, dtype=np.float64)[:, None]
    return x, np.sin(x)
