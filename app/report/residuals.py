"""A network's errors without faults, as the hardware computes them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rbfhil.model.campaign import Campaign
from rbfhil.model.network import Network
from rbfhil.model.support.notation import Table
from rbfhil.model.support.types import Floats
from rbfhil.model.training.quality import rms_and_worst
from rbfhil.running.runner import Runner

_ROWS_DRAWN = 1500


@dataclass(frozen=True, eq=False)
class Residuals:
    label: str
    #: For each output, over all rows.
    rms: tuple[float, ...]
    worst: tuple[float, ...]
    #: The rows to draw, which include each output's worst, and their outputs less their targets.
    x: Floats
    y: Floats
    errors: Floats

    @staticmethod
    def of(label: str, sound: Campaign, model: Runner) -> Residuals:
        errors = sound.quantised.decode_outputs(model.outputs(sound, 0)) - sound.y
        drawn = np.union1d(sound.some_rows(_ROWS_DRAWN), np.abs(errors).argmax(axis=0))
        return Residuals(
            label, *rms_and_worst(errors), sound.x[drawn], sound.y[drawn], errors[drawn]
        )


def accuracy_table(network: Network, residuals: Sequence[Residuals]) -> Table:
    rows = [
        (output.name, each.label, each.rms[at], each.worst[at])
        for at, output in enumerate(network.outputs)
        for each in residuals
    ]
    return Table(("output", "network", "RMS error", "worst error"), rows)
