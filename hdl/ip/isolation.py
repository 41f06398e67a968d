"""What keeps a channel from sharing a point of failure with the others, on the routed chip."""

from typing import Any

from amaranth import ClockDomain, ClockSignal, DomainRenamer, Module, ResetSignal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from rbfhil.hdl.ip.spec import CoreSpec
from rbfhil.hdl.lib.pipeline import mark_replica

#: A channel's ports, in place of its parent's clock domain.
SUPPLIES = {"clock": In(1), "running": In(1)}


def add_channel(m: Module, design: CoreSpec, core: Any, number: int, channel: Any) -> None:
    """Make `channel` a part of `core`, with all of its inputs."""
    m.submodules[f"channel_{number}"] = DomainRenamer("own")(channel)
    m.d.comb += [getattr(channel, name).eq(getattr(core, name)) for name in design.inputs]
    m.d.comb += [channel.clock.eq(ClockSignal()), channel.running.eq(~ResetSignal())]


def isolate(m: Module, channel: Any) -> None:
    """Keep `channel` whole in synthesis, and give it its own reset.

    An ECP5's tile has one reset, so the placer cannot put two channels' registers in the same tile.
    """
    mark_replica(m)
    m.domains.sync = domain = ClockDomain("sync", local=True)
    m.d.comb += [
        domain.clk.eq(channel.clock),
        domain.rst.eq(read_once(m, channel.running, "reset")),
    ]


def read_once(m: Module, wires: Value, name: str) -> Value:
    """The inverse of `wires`, from gates that synthesis must leave as they are.

    A broken branch of a wire misleads only some of its readers. This way a channel has just one.
    """
    m.submodules[name] = inverters = _Inverters(len(wires))
    m.d.comb += inverters.inputs.eq(wires)
    return inverters.outputs


class _Inverters(wiring.Component):
    def __init__(self, width: int) -> None:
        super().__init__({"inputs": In(width), "outputs": Out(width)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        mark_replica(m)
        m.d.comb += self.outputs.eq(~self.inputs)
        return m
