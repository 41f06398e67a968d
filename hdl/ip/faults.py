"""The exported core's fault-injection registers. A reset restores all sites."""

from amaranth import Module, Mux, Signal
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from rbfhil.hdl.datapath.injector import Injector, aim_of
from rbfhil.hdl.geometry import Geometry
from rbfhil.hdl.layouts import fault_layout, shape_layout, store_layout
from rbfhil.model.faults.kinds import CHOSEN, NONE
from rbfhil.model.numbers.quantise import Quantised


def command_layout(geometry: Geometry) -> data.StructLayout:
    """A command either restores all sites, or applies its fault to the site `target`."""
    return data.StructLayout({"restore": 1, **fault_layout(geometry).members})


class FaultRegisters(wiring.Component):
    """Carries out `commands` by writing words into the datapath through `store`.

    A command takes at most one walk over the sites, and none begins while `hold` is high. The walk
    rests at the last site hit, so faults that come in the order of their sites share one walk.
    `saturated` says that a drift has left its word's range since the last restore or reset.
    """

    def __init__(self, geometry: Geometry, network: Quantised) -> None:
        self._geometry, self._network = geometry, network
        commands = stream.Signature(command_layout(geometry))
        ports = {"shape": In(shape_layout(geometry)), "commands": In(commands), "hold": In(1)}
        super().__init__(ports | {"store": Out(store_layout(geometry)), "saturated": Out(1)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.injector = injector = Injector(self._geometry, self._network)
        commands, walk, sites = self.commands, injector.walk, self._network.sites.total
        # All registers start at zero, which stands for a restore that is about to begin.
        held, applies = Signal(fault_layout(self._geometry), name="held"), Signal(name="applies")
        idle, walking, restore = Signal(name="idle"), Signal(name="walking"), ~applies
        next_site = Signal(range(sites + 1))
        aims = [aim_of(kind).as_value() for kind in (NONE, CHOSEN)]
        m.d.comb += [
            injector.shape.eq(self.shape),
            walk.aim.eq(Mux(restore, *aims)),
            *(walk.fault[name].eq(held[name]) for name, _ in walk.fault.shape()),
            self.store.eq(injector.store),
        ]
        with m.If(injector.saturated):
            m.d.sync += self.saturated.eq(1)

        with m.If(idle):
            m.d.comb += commands.ready.eq(1)
            with m.If(commands.valid):
                m.d.sync += [held[name].eq(commands.payload[name]) for name, _ in held.shape()]
                m.d.sync += [applies.eq(~commands.payload.restore), idle.eq(0)]
        with m.Elif(walking):
            with m.If(next_site <= held.target):
                m.d.comb += walk.step.eq(1)
                m.d.sync += next_site.eq(next_site + 1)
            with m.If(Mux(restore, walk.load.done, injector.store.valid)):
                m.d.sync += [walking.eq(0), idle.eq(1)]
        with m.Elif(applies & (held.target >= sites)):
            m.d.sync += idle.eq(1)
        with m.Elif(~self.hold):
            with m.If(restore | (held.target < next_site)):
                m.d.comb += walk.load.start.eq(1)
                m.d.sync += next_site.eq(0)
            with m.If(restore):
                m.d.sync += [held.target.eq(sites - 1), self.saturated.eq(0)]
            m.d.sync += walking.eq(1)
        return m
