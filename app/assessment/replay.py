"""One injection of an assessment again, as a waveform."""

from typing import Any

import numpy as np

from rbfhil.assessment.duty import Duty
from rbfhil.assessment.fault_list import fault_columns
from rbfhil.assessment.plan import board_for
from rbfhil.assessment.subject import DEFAULT_SECONDS, Subject
from rbfhil.boards.board import Part
from rbfhil.export.core import Core
from rbfhil.model.campaign import Campaign
from rbfhil.model.support.arguments import whole_number
from rbfhil.model.support.files import StrPath
from rbfhil.sim.gates.waveform import replay


def replay_fault(
    campaign: Campaign,
    fault_class: str,
    injection: int,
    waves: StrPath,
    family: str | None = None,
    *,
    core: Core | None = None,
    board: Part | StrPath | None = None,
    loadable: bool = False,
    checked_ports: bool = False,
    seconds: float = DEFAULT_SECONDS,
    rows: int | None = None,
    inputs_per_cycle: int = 1,
) -> dict[str, Any]:
    """Run one injection of an assessment again, and write its waveform.

    Args:
        campaign: As for `assess`, with the same seed.
        fault_class: "flip-flop", "memory", "lut", "stuck-at", "routing" or "mode".
        injection: The fault's number, from the list of faults or of the worst sites.
        waves: The VCD file to write. It shows the sound core beside the faulty one.
        family, board: As for `assess`.
        core: The core that `assess_core` took, if it did. Make the campaign with `Core.campaign`.
        loadable, checked_ports, inputs_per_cycle: As for `assess`.
        seconds, rows: As for `assess_core`, where they settle the rows.

    Returns:
        The fault's line of the list of faults, by column.
    """
    board = board_for(board, fault_class)
    options = {"loadable": loadable, "checked_ports": checked_ports}
    duty = Duty.of(campaign, core, family, board, inputs_per_cycle=inputs_per_cycle, **options)
    subject = Subject.of(duty, family, rows, seconds)
    job = subject.job
    injection = whole_number("injection", injection, 0, job.population(fault_class) - 1)
    fault = job.faults(fault_class, range(injection, injection + 1))
    columns = fault_columns(
        subject, fault_class, injection, replay(subject.netlist, job, fault, waves)
    )
    return {name: np.asarray(column)[0].item() for name, column in columns.items()}
