"""The repair itself: probe, solve, write, and check. It sees nothing but output words."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from rbfhil.model.network import winning_class
from rbfhil.model.repair.layer import Coding, Device, Layer, Values
from rbfhil.model.repair.probing import Probes, probe
from rbfhil.model.repair.solving import Fit
from rbfhil.model.support.types import Flags, Floats


class Outcome(NamedTuple):
    """What became of each device."""

    probes: Probes
    #: Whether its answers differed from a sound device's, and whether it got the new `values`.
    damaged: Flags
    improved: Flags
    values: Values
    #: The words to keep, new or old.
    layer: Layer


def repair_devices(device: Device, coding: Coding, targets: Floats, sound: Floats) -> Outcome:
    """Fit each device to `targets`, where that is better than what it does now.

    `sound` holds the answers of the undamaged network. Both are words, shaped (outputs, rows).
    """
    classifier = coding.network.classes is not None

    def errors(outputs: Floats, optimism: Floats | float = 0) -> Floats:
        """Each output's own. A classifier's scores count only together."""
        squares = ((outputs - targets) ** 2).sum(axis=-1) + optimism
        return np.asarray(squares.sum(axis=-1, keepdims=True) if classifier else squares)

    present = coding.present(len(device))
    before = coding.run(device, present)
    damaged = (np.abs(before - sound) > 0.5).any(axis=(1, 2) if classifier else 2)
    damaged = damaged.reshape(len(device), -1)
    probes = probe(device, coding)
    fit, noise = Fit(coding, probes, targets), ((sound - targets) ** 2).mean(axis=-1)

    best, least = coding.present_values(len(device)), errors(before)
    for held, words in _holds(probes, present):
        values, freedom = fit.values(held, words)
        # A fit learns the rows' noise too. Mallows' Cp adds what that costs on other rows.
        found = errors(coding.run(device, coding.layer(values)), 2 * freedom * noise)
        better = damaged & (found < least)
        weights = np.where(better[..., None], values.weights, best.weights)
        best = Values(weights, np.where(better, values.bias, best.bias))
        least = np.where(better, found, least)

    # Outputs share the bias's shift, so the best of each must be checked together.
    layer = coding.layer(best)
    after = coding.run(device, layer)
    improved = np.asarray((least < errors(before)).any(axis=1))
    improved &= (errors(after) <= errors(before)).all(axis=1)
    if classifier:
        classes = winning_class(targets.T)
        was, now = ((winning_class(each.mT) == classes).sum(axis=1) for each in (before, after))
        improved &= now >= was
    kept = layer.where(improved, present)
    return Outcome(probes, np.asarray(damaged.any(axis=1)), improved, best, kept)


def _holds(probes: Probes, present: Layer) -> Iterator[tuple[Flags, Floats]]:
    """Weights to hold at given words, while the others make up for them.

    All that is known of a bent weight is what the probing words gave, so each of those is tried.
    """
    zero = np.zeros_like(present.weights)
    yield np.zeros_like(probes.bent), zero
    if probes.bent.any():
        alike = np.where(present.weights < 0, probes.low_word, probes.high_word)
        for words in (zero, 1.0 * alike, 1.0 * ~alike):
            yield probes.bent, words
