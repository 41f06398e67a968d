"""How each back end is opened, for a design and the settings that its record `takes`.

Each imports what it needs only when called, since a run needs just one of them.
"""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import TYPE_CHECKING, Any

from rbfhil.model.support.files import StrPath

if TYPE_CHECKING:
    from rbfhil.hdl.bench.design import Design
    from rbfhil.hdl.geometry import Geometry
    from rbfhil.hdl.host.bus import Bus
    from rbfhil.model.campaign.tally import Backend

Opened = AbstractContextManager["Backend"]


@contextmanager
def _driven(design: Design | None, transport: AbstractContextManager[Bus]) -> Iterator[Any]:
    """An exported core gets the driver of its harness."""
    from rbfhil.hdl.geometry import Geometry
    from rbfhil.hdl.host.driver import Driver
    from rbfhil.hdl.host.harness import HarnessDriver

    with transport as bus:
        yield Driver(bus) if isinstance(design, Geometry | None) else HarnessDriver(bus, design)


def fixed(geometry: None) -> Opened:
    from rbfhil.model.backends.fixed import FixedBackend

    return nullcontext(FixedBackend())


def floating(geometry: None) -> Opened:
    from rbfhil.model.backends.floating import FloatBackend

    return nullcontext(FloatBackend())


def cxxrtl(design: Design) -> Opened:
    from rbfhil.sim.cxxrtl.bus import open_cxxrtl

    return _driven(design, open_cxxrtl(design))


def cocotb(simulator: str, design: Design, waves: StrPath | None) -> Opened:
    from rbfhil.hdl.bench.design import on_the_bus
    from rbfhil.hdl.tools.verilog import CORE_NAME, core_verilog
    from rbfhil.sim.cocotb.runner import open_cocotb

    sources, latency = [core_verilog(design)], on_the_bus(design).read_latency
    return _driven(design, open_cocotb(simulator, sources, CORE_NAME, waves, read_latency=latency))


def amaranth(geometry: Geometry, waves: StrPath | None) -> Opened:
    from rbfhil.sim.amaranth_bus import open_amaranth

    return _driven(geometry, open_amaranth(geometry, waves))


def netlist(design: Design, board: str, waves: StrPath | None) -> Opened:
    from rbfhil.boards.board import load_board
    from rbfhil.sim.cocotb.netlist import open_netlist

    return _driven(design, open_netlist(load_board(board), design, waves))


def board(design: Design | None, port: str | None) -> Opened:
    from rbfhil.boards.port import open_port

    return _driven(design, open_port(port))
