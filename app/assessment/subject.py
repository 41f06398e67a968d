"""The core under test: synthesised, and run once without faults on the user's rows."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from rbfhil.assessment.duty import Duty
from rbfhil.assessment.family import family_or_default
from rbfhil.hdl.ip.spec import CoreSpec
from rbfhil.model.campaign.spread import some_rows
from rbfhil.model.campaign.tolerance import tolerance_words
from rbfhil.model.support.arguments import check_number, whole_number
from rbfhil.sim.gates.batch import MOST_FAULTY
from rbfhil.sim.gates.circuit import Resources, resources_of
from rbfhil.sim.gates.job import Job
from rbfhil.sim.gates.netlist import Netlist, netlist_of
from rbfhil.sim.gates.routed.netlist import routed_netlist_of
from rbfhil.sim.gates.workload import Workload

MOST_ROWS = 100_000
DEFAULT_SECONDS = 40.0
#: Rows come before injections: all are taken while one batch needs no more than this many times
#: the seconds allowed. Beyond that no interval is closed anyway, and a quick sample serves.
_ALL_ROWS_FACTOR, _SAMPLE_FACTOR, _FEWEST_ROWS = 4, 1 / 8, 8
#: One cell for one cycle, in a batch of 511 faulty cores.
_CELL_SECONDS = 2.8e-8


@dataclass(frozen=True, eq=False)
class Subject:
    #: With all the user's rows.
    duty: Duty
    #: As synthesis left them.
    resources: Resources
    #: The routed one, if the core has a `fit`.
    netlist: Netlist
    job: Job

    @classmethod
    def of(cls, duty: Duty, family: str | None, rows: int | None, seconds: float) -> Self:
        core, design = duty.core, duty.core.spec
        rows = None if rows is None else whole_number("rows", rows, 1, MOST_ROWS)
        check_number("seconds", seconds)

        netlist = netlist_of(core.verilog, core.module, family_or_default(core, family))
        resources = resources_of(netlist)
        if core.fit is not None:
            netlist = routed_netlist_of(core.verilog, core.module, core.fit.part, netlist)
        if rows is None:
            rows = _affordable_rows(duty, seconds / _row_seconds(design, netlist))
        # In a sorted file, a fault that gives the neighbouring row's answer would look harmless.
        order = np.random.default_rng(duty.seed).permutation(
            some_rows(len(duty.x), rows, duty.seed)
        )
        z = design.quantised.encode_inputs(duty.x[order])
        workload = Workload.of(design, z, tolerance_words(duty, design.quantised))
        return cls(duty, resources, netlist, Job.prepare(netlist, workload, duty.seed))

    @property
    def design(self) -> CoreSpec:
        return self.duty.core.spec

    @property
    def sampled_rows(self) -> int | None:
        """How many rows stream through the core, if those are not all."""
        rows = self.job.workload.rows
        return None if rows == len(self.duty.x) else rows

    @property
    def injection_seconds(self) -> float:
        """A guess, on one processor, for a fault that lasts. It sizes work, and nothing else."""
        design = self.design
        cycles = 2 * design.latency + self.job.workload.settling
        rows = self.job.workload.rows_after + cycles / design.slowest_row_cycles
        return rows * _row_seconds(design, self.netlist) / MOST_FAULTY


def _row_seconds(design: CoreSpec, netlist: Netlist) -> float:
    return design.slowest_row_cycles * len(netlist.cells) * _CELL_SECONDS


def _affordable_rows(duty: Duty, rows_in_time: float) -> int:
    # Every machine's words are held until they are graded.
    most = MOST_ROWS // len(duty.network.outputs)
    if len(duty.x) <= min(most, _ALL_ROWS_FACTOR * rows_in_time):
        return len(duty.x)
    return int(np.clip(_SAMPLE_FACTOR * rows_in_time, _FEWEST_ROWS, most // 10))
