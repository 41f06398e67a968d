"""An exported core's very Verilog, as a part of an Amaranth design."""

from typing import Any, Protocol

from amaranth import ClockSignal, Instance, Module, ResetSignal
from amaranth.lib import wiring
from amaranth.lib.wiring import In

from rbfhil.hdl.ip.spec import CoreSpec


class Exported(Protocol):
    """What gateware needs to know of an exported core."""

    @property
    def spec(self) -> CoreSpec: ...
    @property
    def module(self) -> str: ...
    @property
    def verilog(self) -> str: ...
    @property
    def digest(self) -> str: ...


class CoreInstance(wiring.Component):
    """It has the data sheet's ports, and runs in the domain `sync`. `reset` resets it alone."""

    def __init__(self, core: Exported) -> None:
        self._core = core
        super().__init__(core.spec.all_ports | {"reset": In(1)})

    def elaborate(self, platform: Any) -> Module:
        m, core = Module(), self._core
        if platform is not None:
            platform.add_file(f"{core.module}.v", core.verilog)
        pins = (
            ("i" if port.flow == In else "o", name, getattr(self, name))
            for name, port in core.spec.all_ports.items()
        )
        resetting = self.reset | ResetSignal(allow_reset_less=True)
        m.submodules.core = Instance(core.module, *pins, i_aclk=ClockSignal(), i_aresetn=~resetting)
        return m
