"""An exported core as place and route leaves it on a part."""

from dataclasses import replace

from rbfhil.boards.board import Part
from rbfhil.boards.fitting.core import flow_for
from rbfhil.sim.gates.netlist import Netlist
from rbfhil.sim.gates.routed import ecp5, ice40

_READERS = {"ecp5": ecp5.routed_netlist, "ice40": ice40.routed_netlist}


def routed_netlist_of(
    verilog: str, top: str, part: Part, synthesised: Netlist, seed: int | None = None
) -> Netlist:
    """The very design whose `Fit` an export gives, or with a `seed` another placement of it.

    `synthesised` is its `netlist_of`.
    """
    folder, _ = replace(flow_for(verilog, top, part)[0], seed=seed).place_and_route()
    return _READERS[part.family](folder, synthesised)
