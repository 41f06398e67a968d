"""The repair itself: probe, solve, write, and check. It sees nothing but output words.

An output keeps its old words if the new ones are further from the targets, or further from the
sound network: on the user's rows, on either half of the unseen ones, or at their worst. No count
of right classes may fall.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from rbfhil.model.network import winning_class
from rbfhil.model.repair.layer import Coding, Device, Layer, Values
from rbfhil.model.repair.probing import Probes, probe
from rbfhil.model.repair.solving import RIDGE, Fit
from rbfhil.model.support.types import Flags, Floats

#: Targets that are wrong can undo no more than this share of a repair.
_LEEWAY = 0.05
#: How often the ridge may fall, by at least what factor, and to where 16-bit rounding acts as one.
_WEAKER_RIDGES, _WEAKER, _LOWEST_RIDGE = 3, 3, 3e-9


class Outcome(NamedTuple):
    """What became of each device."""

    probes: Probes
    #: Whether its answers differed from a sound device's, and whether it got the new `values`.
    damaged: Flags
    improved: Flags
    values: Values
    #: The words to keep, new or old.
    layer: Layer


class Rows(NamedTuple):
    """Devices that hold some rows, and the words that a sound one answers: (outputs, rows)."""

    device: Device
    sound: Floats


def repair_devices(coding: Coding, learnt: Rows, targets: Floats, unseen: Rows | None) -> Outcome:
    """Give each device new weights, where they are better than its old ones by every measure.

    The first of the `learnt` rows have `targets`. The rest are anchors across the trained range,
    and so are the `unseen` rows, which only judge. Without those, the targets alone have a say.
    """
    work = _Work(coding, learnt, targets, unseen)
    values, gained = work.old_values, np.zeros_like(work.damaged)
    if unseen is not None:
        values, gained = work.restored()
    values, refitted = work.fitted(np.hstack([targets, learnt.sound[:, work.anchors]]), values)
    gained |= refitted

    # Outputs share the bias's shift, so the best of each must be checked together.
    layer = coding.layer(values)
    passed = work.no_worse(layer)
    if unseen is not None and (passed.any(axis=1) != passed.all(axis=1)).any():
        gained, values = gained & passed, values.where(passed, work.old_values)
        layer = coding.layer(values)
        passed = work.no_worse(layer)
    improved = np.asarray(gained.any(axis=1) & passed.all(axis=1))
    damaged = np.asarray(work.damaged.any(axis=1))
    return Outcome(work.probes, damaged, improved, values, layer.where(improved, work.old))


class _Work:
    """Its figures are shaped (devices, outputs). A classifier's scores count only together."""

    def __init__(self, coding: Coding, learnt: Rows, targets: Floats, unseen: Rows | None) -> None:
        self._coding, self._learnt, self._targets, self._unseen = coding, learnt, targets, unseen
        self._classifier, devices = coding.network.classes is not None, len(learnt.device)
        self._given, self.anchors = slice(targets.shape[-1]), slice(targets.shape[-1], None)
        self.old, self.old_values = coding.present(devices), coding.present_values(devices)
        self._before = coding.run(learnt.device, self.old)
        self._unseen_before = unseen and coding.run(unseen.device, self.old)
        self.damaged = self._worst(self._before - learnt.sound) > 0.5
        self.probes = probe(learnt.device, coding)
        self._fit, self._ridges = Fit(coding, self.probes), np.full(self.old.bias.shape, RIDGE)

    def restored(self) -> tuple[Values, Flags]:
        """The values that come nearest to the sound network, and the outputs that gained by them.

        While that distance is more than the network's own error, the ridge falls with it, as in
        training. So a precise network stays precise, and larger weights must buy a gain.
        """
        coding, (device, sound), rows = self._coding, self._learnt, self._before.shape[-1]
        values, gained = self.fitted(sound, self.old_values)
        own_error = self._errors(sound[:, self._given], self._targets) / self._targets.shape[-1]
        for _ in range(_WEAKER_RIDGES):
            left = self._errors(coding.run(device, coding.layer(values)), sound) / rows
            ridges = np.maximum(left / (self._errors(values.weights, 0.0) + 1), _LOWEST_RIDGE)
            weaker = gained & (left > own_error) & (ridges < self._ridges / _WEAKER)
            if not weaker.any():
                break
            self._ridges = np.where(weaker, ridges, self._ridges)
            values = self.fitted(sound, values)[0].where(weaker, values)
        return values, gained

    def fitted(self, goal: Floats, start: Values) -> tuple[Values, Flags]:
        """Values that fit `goal` better than `start`, and the outputs for which there were any."""
        coding, (device, sound) = self._coding, self._learnt
        answers = self._before
        if start is not self.old_values:
            answers = coding.run(device, coding.layer(start))
        best, least, gained = start, self._errors(answers, goal), np.zeros_like(self.damaged)
        # A fit learns the rows' noise too. Mallows' Cp adds what that costs on other rows.
        noise = ((sound - goal) ** 2).mean(axis=-1)
        allowed = (1 - _LEEWAY) * self._distances(answers) + _LEEWAY * self._distances(self._before)
        for held, words in _holds(self.probes, self.old):
            values, freedom = self._fit.values(goal, self._ridges, held, words)
            answers = coding.run(device, coding.layer(values))
            found = self._errors(answers, goal, 2 * freedom * noise)
            better = self.damaged & (found < least)
            if self._unseen is not None and noise.any():
                better &= (self._distances(answers) <= allowed).all(axis=0)
            best, least = values.where(better, best), np.where(better, found, least)
            gained |= better
        return best, gained

    def no_worse(self, layer: Layer) -> Flags:
        """Whether `layer` is as near as the old words to the targets, and to the sound network."""
        (device, sound), given = self._learnt, self._given
        before, after = self._before, self._coding.run(device, layer)
        passed = self._as_near(after[..., given], before[..., given], self._targets)
        if self._unseen is None or self._unseen_before is None:
            return passed
        passed &= self._errors(after[..., given], sound[:, given]) <= self._distances(before)[0]
        before, after = self._unseen_before, self._coding.run(self._unseen.device, layer)
        sound = self._unseen.sound
        for half in np.s_[..., ::2], np.s_[..., 1::2]:  # the two sorts of `spread_rows`
            passed &= self._as_near(after[half], before[half], sound[half])
        return passed & (self._worst(after - sound) <= self._worst(before - sound))

    def _as_near(self, after: Floats, before: Floats, goal: Floats) -> Flags:
        near = self._errors(after, goal) <= self._errors(before, goal)
        if self._classifier:
            classes = winning_class(goal.T)
            was, now = ((winning_class(each.mT) == classes).sum(axis=1) for each in (before, after))
            near &= (now >= was)[:, None]
        return near

    def _distances(self, answers: Floats) -> Floats:
        """The errors against the sound network: on the rows given, and on the anchors."""
        sound, parts = self._learnt.sound, (self._given, self.anchors)
        return np.array([self._errors(answers[..., rows], sound[:, rows]) for rows in parts])

    def _errors(
        self, answers: Floats, goal: Floats | float, optimism: Floats | float = 0
    ) -> Floats:
        squares = ((answers - goal) ** 2).sum(axis=-1) + optimism
        return np.asarray(squares.sum(axis=-1, keepdims=True) if self._classifier else squares)

    def _worst(self, changes: Floats) -> Floats:
        worst = np.abs(changes).max(axis=-1)
        return np.asarray(worst.max(axis=-1, keepdims=True) if self._classifier else worst)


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
