"""Measuring what each unit now does, by writing one weight at a time."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rbfhil.model.repair.layer import Coding, Device
from rbfhil.model.support.types import Flags, Floats

_UNITS_AT_ONCE = 64
#: Rounding alone moves a sum or a difference of a few answers by no more steps than this.
_ROUNDING = 6
#: A weight whose answers leave a straight line by this part of their size is not to be trusted.
_BEND = 1 / 128


@dataclass(frozen=True, eq=False)
class Probes:
    """What one unit adds to each output word, shaped (devices, outputs, units, rows)."""

    #: The two words that each weight was given. Between them they set and clear every bit.
    high_word: int
    low_word: int
    high: Floats
    low: Floats
    #: (devices, outputs, rows): the answers with every weight and bias written as zero.
    rest: Floats

    @cached_property
    def swing(self) -> Floats:
        """Each unit's response, times `high_word - low_word`, in whole numbers."""
        return np.rint(self.high - self.low)

    @cached_property
    def bent(self) -> Flags:
        """The weights that do not act in proportion to their word, as with a faulty bit."""
        bend = np.abs(self.high + self.low).max(axis=-1)
        return np.asarray(bend > np.maximum(_BEND * np.abs(self.swing).max(axis=-1), _ROUNDING))


def probe(device: Device, coding: Coding) -> Probes:
    present = coding.present(len(device))
    units = present.weights.shape[-1]

    def respond(settings: Floats) -> Floats:
        weights = np.broadcast_to(settings, (*present.bias.shape, *settings.shape))
        return device.respond(weights, np.zeros_like(present.bias), present.bias_shift)

    def each_alone(word: int) -> Floats:
        firsts = range(0, units, _UNITS_AT_ONCE)
        settings = (word * np.eye(min(_UNITS_AT_ONCE, units - at), units, at) for at in firsts)
        return np.concatenate([respond(some) - rest for some in settings], axis=2)

    # Alternate bits, as large as a word can be that is still free to drift.
    high = 0x55555 & coding.format.one
    while high > coding.largest_word:
        high >>= 1
    rest = respond(np.zeros((1, units)))
    return Probes(high, ~high, each_alone(high), each_alone(~high), rest[:, :, 0])


def diagnose(probes: Probes, sound: Probes) -> list[str]:
    """The state of each unit of the first device, from its answers and those of a sound one."""

    def small(differences: Floats) -> Flags:
        return np.asarray(np.abs(differences).max(axis=(0, 2)) <= _ROUNDING)

    high, low, swing = probes.high[0], probes.low[0], probes.swing[0]
    states = {
        "sound": small(high - sound.high[0]) & small(low - sound.low[0]),
        "dead": small(swing),
        "stuck": small(swing - swing[..., :1]) & ~small(sound.swing[0] - sound.swing[0, ..., :1]),
    }
    return list(np.select(list(states.values()), list(states), "shifted").tolist())
