"""The whole design that runs campaigns, behind its register map."""

from typing import Any

from amaranth import Module, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In

from rbfhil.hdl import registers
from rbfhil.hdl.bench.engine.channels import Channels
from rbfhil.hdl.bench.engine.fault_source import FaultSource
from rbfhil.hdl.bench.engine.queue import BlockQueue
from rbfhil.hdl.bench.engine.scorer import Scorer
from rbfhil.hdl.bench.engine.sequencer import Engine
from rbfhil.hdl.bus import BUS, HOST, addresses, bind_reads, bind_writes, writes
from rbfhil.hdl.datapath.datapath import Datapath
from rbfhil.hdl.datapath.injector import Injector
from rbfhil.hdl.geometry import Geometry
from rbfhil.hdl.identity import identity_of
from rbfhil.hdl.layouts import shape_layout
from rbfhil.hdl.registers import Control


class Core(wiring.Component):
    """The datapath, with all that injects its faults and scores its answers, on one `bus`.

    A read takes `READ_LATENCY` cycles. `simulated` is only reported to the host, which has no
    other way to tell a virtual board from a physical one.
    """

    def __init__(self, geometry: Geometry, simulated: bool = True) -> None:
        self.geometry, self._simulated = geometry, simulated
        super().__init__({"bus": In(BUS)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        geometry, bus, host = self.geometry, self.bus, HOST.create()
        m.submodules.engine = engine = Engine(geometry)
        m.submodules.faults = faults = FaultSource(geometry)
        m.submodules.injector = injector = Injector(geometry)
        m.submodules.scorer = scorer = Scorer(geometry)
        m.submodules.datapath = datapath = self._datapath(m, host, injector, scorer)

        wiring.connect(m, host, faults.host)
        wiring.connect(m, engine.load, faults.load)
        wiring.connect(m, faults.walk, injector.walk)
        wiring.connect(m, engine.feed, datapath.feed)
        wiring.connect(m, engine.block, scorer.block)
        shape = Signal(shape_layout(geometry))
        bind_writes(m, bus, {Control[name]: shape[name] for name, _ in shape.shape()})
        m.d.comb += [
            *(getattr(host, name).eq(getattr(bus, name)) for name in HOST.members),
            *(part.shape.eq(shape) for part in (engine, faults, injector, datapath)),
            *(part.output.eq(datapath.output) for part in (engine, scorer)),
            injector.sound.site.eq(bus.address),
            injector.sound.write.eq(writes(bus, registers.SOUND)),
            injector.sound.new_word.eq(bus.write_data),
            datapath.store.eq(injector.store),
            scorer.word_saturated.eq(injector.saturated),
            bus.busy.eq(engine.busy),
        ]

        identity = identity_of(geometry, self._simulated)
        readable = {
            registers.IDENTITY: bind_reads(m, bus, registers.IDENTITY, identity),
            registers.RESULTS: scorer.result,
            registers.OUTPUTS: scorer.captured,
            registers.SOUND: injector.sound.word,
        }
        if geometry.queue:
            m.submodules.queue = queue = BlockQueue(geometry)
            wiring.connect(m, host, queue.host)
            m.d.comb += [queue.shape.eq(shape), queue.result.eq(scorer.result)]
            m.d.comb += [queue.working.eq(engine.busy), bus.busy.eq(engine.busy | queue.busy)]
            readable[registers.TALLIES] = queue.kept
        wiring.connect(m, queue.inner if geometry.queue else host, engine.host, scorer.host)
        for region, word in readable.items():
            with m.If(addresses(bus, region)):
                m.d.sync += bus.read_data.eq(word)
        return m

    def _datapath(self, m: Module, host: Any, injector: Injector, scorer: Scorer) -> Any:
        if not self.geometry.protection.announces:
            return Datapath(self.geometry)
        channels = Channels(self.geometry)
        wiring.connect(m, host, channels.host)
        m.d.comb += channels.destination.eq(injector.destination)
        m.d.comb += scorer.flagged.eq(channels.flagged)
        return channels
