"""How each back end is opened, for a geometry and the settings that its record `takes`.

Each imports what it needs only when called, since a run needs just one of them.
"""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import TYPE_CHECKING

from rbfhil.model.support.files import StrPath

if TYPE_CHECKING:
    from rbfhil.hdl.geometry import Geometry
    from rbfhil.hdl.host.bus import Bus
    from rbfhil.model.campaign.tally import Backend

Opened = AbstractContextManager["Backend"]


@contextmanager
def _driven(transport: AbstractContextManager[Bus]) -> Iterator[Backend]:
    from rbfhil.hdl.host.driver import Driver

    with transport as bus:
        yield Driver(bus)


def fixed(geometry: None) -> Opened:
    from rbfhil.model.backends.fixed import FixedBackend

    return nullcontext(FixedBackend())


def floating(geometry: None) -> Opened:
    from rbfhil.model.backends.floating import FloatBackend

    return nullcontext(FloatBackend())


def cxxrtl(geometry: Geometry) -> Opened:
    from rbfhil.sim.cxxrtl.bus import open_cxxrtl

    return _driven(open_cxxrtl(geometry))


def cocotb(simulator: str, geometry: Geometry, waves: StrPath | None) -> Opened:
    from rbfhil.hdl.tools.verilog import CORE_NAME, core_verilog
    from rbfhil.sim.cocotb.runner import open_cocotb

    return _driven(open_cocotb(simulator, [core_verilog(geometry)], CORE_NAME, waves))


def amaranth(geometry: Geometry, waves: StrPath | None) -> Opened:
    from rbfhil.sim.amaranth_bus import open_amaranth

    return _driven(open_amaranth(geometry, waves))


def netlist(geometry: Geometry, board: str, waves: StrPath | None) -> Opened:
    from rbfhil.boards.board import load_board
    from rbfhil.sim.cocotb.netlist import open_netlist

    return _driven(open_netlist(load_board(board), geometry, waves))


def board(geometry: Geometry | None, port: str | None) -> Opened:
    from rbfhil.boards.port import open_port

    return _driven(open_port(port))
