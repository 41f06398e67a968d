"""What simulators and boards run: the instrument, or an exported core in its harness."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

from rbfhil.hdl.bus import READ_LATENCY
from rbfhil.hdl.geometry import Geometry
from rbfhil.model.support.arguments import argument
from rbfhil.model.support.errors import InputError
from rbfhil.model.support.files import digest

if TYPE_CHECKING:
    from rbfhil.hdl.ip.instance import Exported

#: The instrument goes by its size.
type Design = Geometry | Exported

#: Those of the modules that enclose a design.
_OWN_NAMES = "rbfhil", "rbfhil_core"


class OnTheBus(NamedTuple):
    #: Makes the component with the `bus`, given whether it is simulated.
    gateware: Callable[[bool], Any]
    #: Tells it from any other design.
    key: str
    #: The modules that it instantiates.
    verilog: str
    read_latency: int


def on_the_bus(design: Design) -> OnTheBus:
    if isinstance(design, Geometry):
        return OnTheBus(partial(_instrument, design), repr(design), "", READ_LATENCY)
    from rbfhil.hdl.bench.harness import harness, registers

    if design.module in _OWN_NAMES:
        raise InputError(
            f"The harness has a module '{design.module}' of its own. "
            f"Export the core with another {argument('name')}."
        )
    gateware, key = partial(harness.Harness, design), digest(design.digest, design.verilog)
    return OnTheBus(gateware, key, design.verilog, registers.READ_LATENCY)


def _instrument(geometry: Geometry, simulated: bool) -> Any:
    from rbfhil.hdl.bench.core import Core  # a cached build need not wait for this import

    return Core(geometry, simulated)
