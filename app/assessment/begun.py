"""An assessment's checkpoint as it is read. Version 1 is migrated here, and nowhere else."""

from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

import numpy as np

from rbfhil.assessment.duty import Duty
from rbfhil.assessment.sums import FAULT_COUNTS
from rbfhil.model.support.files import StrPath
from rbfhil.model.support.schema import Schema, parse_json
from rbfhil.running.checkpoint_file import offering_a_fresh_start


class _Identity(Schema, extra="allow"):
    tolerance: list[int]
    injections: dict[str, int]


class Begun(Schema):
    format: Literal["rbfhil-assessment-checkpoint"]
    version: Literal[1, 2]
    #: The version in which the work began. It goes on with the defaults of that time.
    first_version: Literal[1, 2] = 1
    assessment: _Identity
    specimen: str
    state: dict[str, Any]
    state_digest: str

    @staticmethod
    def read(path: StrPath | None) -> "Begun | None":
        if path is None or not Path(path).exists():
            return None
        with offering_a_fresh_start():
            return parse_json(Begun, Path(path), "checkpoint of an assessment")

    @property
    def has_early_defaults(self) -> bool:
        return self.first_version == 1

    def sums(self, kind: str) -> dict[str, Any]:
        sums = dict(self.state["sums"][kind])
        if self.version == 1:  # which counted the announced faults that also did harm
            sums["by_part"] = np.delete(sums["by_part"], len(FAULT_COUNTS), axis=1)
        return sums


def early_rows(row_cycles: int) -> int:
    """The default of version 1."""
    return int(np.clip(6000 // row_cycles, 8, 100))


def as_begun(duty: Duty, checkpoint: StrPath | None) -> Duty:
    """`duty` with the tolerance of its checkpoint, where that was the default of version 1."""
    begun = Begun.read(checkpoint)
    if not (begun and begun.has_early_defaults) or duty.tolerance is not None:
        return duty
    words, steps = np.array(begun.assessment.tolerance), duty.core.spec.quantised.output_steps
    if len(words) != len(steps) or duty.network.classes is not None:
        return duty
    return replace(duty, tolerance=((words + 0.5) * steps).tolist())
