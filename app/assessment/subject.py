"""The core under test: exported, synthesised, and run once without faults on the user's rows."""

from dataclasses import dataclass, replace
from tempfile import TemporaryDirectory
from typing import Any, Self

import numpy as np

from rbfhil.export.core import export_core, stream_design
from rbfhil.hdl.stream.core import StreamDesign
from rbfhil.model.campaign import Campaign
from rbfhil.model.support.arguments import whole_number
from rbfhil.model.support.errors import InputError
from rbfhil.sim.gates.batch import MOST_FAULTY
from rbfhil.sim.gates.job import Job
from rbfhil.sim.gates.netlist import SYNTHESIS, Netlist, synthesise
from rbfhil.sim.gates.workload import Workload

#: About half the block RAM of the largest ECP5. Beyond it, synthesis alone takes too long.
MOST_WORDS = 2**17
MOST_ROWS = 10_000
#: By default the rows fill about this many cycles, and their number lies in this range.
_PASS_CYCLES, _USUAL_ROWS = 6000, (8, 100)
#: One word of the circuit's code for one cycle, in a batch of 511 faulty cores.
_WORD_SECONDS = 4e-10


@dataclass(frozen=True, eq=False)
class Subject:
    #: With all the user's rows, from which the tolerances follow.
    campaign: Campaign
    design: StreamDesign
    netlist: Netlist
    job: Job

    @classmethod
    def of(cls, campaign: Campaign, family: str, rows: int | None, **core: Any) -> Self:
        """`core` holds the arguments of `export_core` that a campaign has no field for."""
        if family not in list(SYNTHESIS):
            raise InputError(f"'family' is one of {', '.join(SYNTHESIS)}, not {family!r}.")
        if campaign.sites.total > MOST_WORDS:
            raise InputError(
                f"This network has {campaign.sites.total:,} stored words, and a core can be "
                f"assessed with up to {MOST_WORDS:,}."
            )
        campaign = replace(campaign.without_faults(), drift_headroom=None)
        core["protect"] = campaign.protect
        design = stream_design(campaign.quantised, campaign.lanes, **core)
        if rows is None:
            rows = int(np.clip(_PASS_CYCLES // design.row_cycles, *_USUAL_ROWS))
        rows = min(whole_number("rows", rows, 1, MOST_ROWS), campaign.samples)
        campaign.check_range()
        # In a sorted file, a fault that gives the neighbouring row's answer would look harmless.
        order = np.random.default_rng(campaign.seed).permutation(campaign.some_rows(rows))
        z = campaign.quantised.encode_inputs(campaign.x[order])

        words = {name: getattr(campaign, name) for name in ("bits", "lanes", "max_rounding")}
        with TemporaryDirectory() as folder:
            exported = export_core(campaign.network, folder, rows=1, **words, **core)
            verilog = exported.verilog.read_text(encoding="utf-8")
        netlist = synthesise(verilog, exported.module, family)
        workload = Workload.of(design, z, campaign.tolerance_words)
        return cls(campaign, design, netlist, Job.prepare(netlist, workload, campaign.seed))

    @property
    def injection_seconds(self) -> float:
        """A guess, on one processor, for a fault that lasts. It sizes work, and nothing else."""
        cycles = self.job.workload.rows_after * self.design.slowest_row_cycles
        cycles += 2 * self.design.latency
        return cycles * len(self.job.circuit.code) * _WORD_SECONDS / MOST_FAULTY
