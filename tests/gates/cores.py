"""Exported cores, synthesised and ready for faults."""

from dataclasses import dataclass, replace
from tempfile import TemporaryDirectory

import numpy as np
from networks import random_case

from rbfhil import Campaign, export_core, load_core
from rbfhil.boards.board import load_part
from rbfhil.hdl.ip.spec import CoreSpec
from rbfhil.sim.gates.job import Job
from rbfhil.sim.gates.netlist import Netlist, netlist_of
from rbfhil.sim.gates.routed.netlist import routed_netlist_of
from rbfhil.sim.gates.workload import Workload


@dataclass(frozen=True)
class Core:
    campaign: Campaign
    design: CoreSpec
    verilog: str
    netlist: Netlist
    module: str = "rbf_core"

    def workload(self, **options):
        z, _ = self.campaign.sample_words(range(self.campaign.samples))
        return Workload.of(self.design, z, self.campaign.tolerance_words, **options)

    def job(self, seed=0, **options):
        return Job.prepare(self.netlist, self.workload(**options), seed)

    def routed(self, board="ulx3s-25f", seed=None):
        netlist = routed_netlist_of(self.verilog, self.module, load_part(board), self.netlist, seed)
        return replace(self, netlist=netlist)


def core_of(network, x, y, family="ice40", bits=16, **options):
    tolerance = None if network.classes else 0.1 * np.std(y, axis=0).min()
    campaign = Campaign(network, x, y, "none", bits=bits, tolerance=tolerance, max_rounding=1e9)
    with TemporaryDirectory() as folder:
        core = export_core(network, folder, bits=bits, rows=1, max_rounding=1e9, **options)
        verilog, design = core.verilog.read_text(), load_core(folder).spec
    return Core(campaign, design, verilog, netlist_of(verilog, core.module, family), core.module)


def small_classifier(family, bits=16):
    """Small, and still with block RAMs that are written, and DSPs that add."""
    case = random_case(3, inputs=5, outputs=3, groups=3, rows=6, classifier=True, most_copies=2)
    return core_of(*case, family, bits, lanes=2)


def tiny(family="ecp5", protect="none", bits=16):
    """The core of tests/assessment, so that both route it only once."""
    case = random_case(5, inputs=1, outputs=2, groups=2, rows=6, most_copies=1)
    return core_of(*case, family, bits, lanes=1, protect=protect)
