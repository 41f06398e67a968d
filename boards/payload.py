"""What a bitstream carries: the instrument for a network's campaigns, or a core in its harness."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

from rbfhil.boards.board import Board
from rbfhil.boards.fitting.choice import fit_geometry
from rbfhil.boards.fitting.core import check_room, settled
from rbfhil.boards.fitting.rate import campaign_rate
from rbfhil.hdl.bench.design import Design
from rbfhil.hdl.datapath.datapath import latency
from rbfhil.hdl.geometry import Geometry
from rbfhil.hdl.ip.instance import Exported
from rbfhil.model.network import Network
from rbfhil.model.numbers.sites import sites_of


class Payload(NamedTuple):
    design: Design
    geometry: Geometry
    multipliers: int
    latency_cycles: int
    #: The inferences a second, at a clock in MHz.
    rate: Callable[[float], float]
    #: That of a core's Verilog.
    digest: str | None = None


def instrument_for(
    network: Network, board: Board, bits: int, lanes: int | None, protect: str
) -> Payload:
    geometry, sites = fit_geometry(network, board, bits, lanes, protect), sites_of(network)
    cycles = geometry.inference_cycles(sites) + latency(geometry) + geometry.settling_cycles(sites)

    def rate(mhz: float) -> float:
        return campaign_rate(geometry, sites, mhz, board.baud)

    return Payload(geometry, geometry, geometry.multipliers, cycles, rate)


def harness_for(core: Exported, board: Board) -> Payload:
    spec = core.spec
    with settled():
        check_room(spec, board)

    def rate(mhz: float) -> float:
        return 1e6 * mhz / spec.row_cycles

    geometry = replace(spec.geometry, protect=spec.protection.name)
    return Payload(core, geometry, spec.multipliers, spec.latency, rate, core.digest)
