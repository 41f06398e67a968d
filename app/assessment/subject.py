"""The core under test: exported, synthesised, and run once without faults on the user's rows."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from tempfile import TemporaryDirectory
from typing import Any, Self

import numpy as np

from rbfhil.export.core import export_core
from rbfhil.hdl.ip.choice import core_spec
from rbfhil.hdl.ip.spec import CoreSpec
from rbfhil.model.campaign import Campaign
from rbfhil.model.support.arguments import check_number, whole_number
from rbfhil.model.support.errors import InputError
from rbfhil.sim.gates.batch import MOST_FAULTY
from rbfhil.sim.gates.job import Job
from rbfhil.sim.gates.netlist import FAMILIES, Netlist, netlist_of
from rbfhil.sim.gates.workload import Workload

#: About half the block RAM of the largest ECP5. Beyond it, synthesis alone takes too long.
MOST_WORDS = 2**17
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
    campaign: Campaign
    design: CoreSpec
    netlist: Netlist
    job: Job

    @classmethod
    def of(
        cls,
        campaign: Campaign,
        family: str,
        rows: int | Callable[[int], int] | None,
        seconds: float,
        **core: Any,
    ) -> Self:
        """`core` holds the arguments of `export_core` that a campaign has no field for.

        `rows` may be a function of the cycles that a row takes.
        """
        if family not in list(FAMILIES):
            raise InputError(f"'family' is one of {', '.join(FAMILIES)}, not {family!r}.")
        if campaign.sites.total > MOST_WORDS:
            raise InputError(
                f"This network has {campaign.sites.total:,} stored words, and a core can be "
                f"assessed with up to {MOST_WORDS:,}."
            )
        campaign = replace(campaign.without_faults(), drift_headroom=None)
        core["protect"] = campaign.protect
        design = core_spec(campaign.quantised, campaign.lanes, **core)
        rows = rows(design.row_cycles) if callable(rows) else rows
        rows = None if rows is None else whole_number("rows", rows, 1, MOST_ROWS)
        check_number("seconds", seconds)
        campaign.check_range()

        words = {name: getattr(campaign, name) for name in ("bits", "lanes", "max_rounding")}
        with TemporaryDirectory() as folder:
            exported = export_core(campaign.network, folder, rows=1, **words, **core)
            verilog = exported.verilog.read_text(encoding="utf-8")
        netlist = netlist_of(verilog, exported.module, family)
        if rows is None:
            rows = _affordable_rows(campaign, seconds / _row_seconds(design, netlist))
        # In a sorted file, a fault that gives the neighbouring row's answer would look harmless.
        order = np.random.default_rng(campaign.seed).permutation(campaign.some_rows(rows))
        z = campaign.quantised.encode_inputs(campaign.x[order])
        workload = Workload.of(design, z, campaign.tolerance_words)
        return cls(campaign, design, netlist, Job.prepare(netlist, workload, campaign.seed))

    @property
    def has_all_rows(self) -> bool:
        return self.job.workload.rows == self.campaign.samples

    @property
    def injection_seconds(self) -> float:
        """A guess, on one processor, for a fault that lasts. It sizes work, and nothing else."""
        design = self.design
        rows = self.job.workload.rows_after + 2 * design.latency / design.slowest_row_cycles
        return rows * _row_seconds(design, self.netlist) / MOST_FAULTY


def _row_seconds(design: CoreSpec, netlist: Netlist) -> float:
    return design.slowest_row_cycles * len(netlist.cells) * _CELL_SECONDS


def _affordable_rows(campaign: Campaign, rows_in_time: float) -> int:
    # Every machine's words are held until they are graded.
    most = MOST_ROWS // campaign.sites.outputs
    if campaign.samples <= min(most, _ALL_ROWS_FACTOR * rows_in_time):
        return campaign.samples
    return int(np.clip(_SAMPLE_FACTOR * rows_in_time, _FEWEST_ROWS, most // 10))
