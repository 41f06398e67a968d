"""The fault-injection registers, and the logic that fills them for each trial of a campaign."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal, Value, signed
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from rbfhil.hdl.bench.engine.generator import Generator
from rbfhil.hdl.bus import HOST, bind_writes, writes
from rbfhil.hdl.datapath.injector import DRIFT_CYCLE, MASK_CYCLE, aim_of, walk_signature
from rbfhil.hdl.geometry import Geometry
from rbfhil.hdl.layouts import LOAD, shape_layout
from rbfhil.hdl.lib.memory import block_memory, read, write
from rbfhil.hdl.lib.pipeline import delays, registered
from rbfhil.hdl.registers import DRIFTS, FAULT, Control
from rbfhil.model.faults.draws import DRAW_BITS, DRIFT_INDEX_BITS
from rbfhil.model.faults.kinds import KINDS, Pattern
from rbfhil.model.numbers.fault_words import STUCK_CODES
from rbfhil.model.numbers.formats import DRIFT_BITS

#: What one draw decides: both its words against `threshold`, and a stuck code.
_DECISIONS = data.StructLayout({"valid": 1, "hits": 2, "stuck": 2})


class FaultSource(wiring.Component):
    """Passes each `load` on to the injector as a `walk`, with the faults of the next trial.

    The `host` writes the fault-injection registers for a chosen fault, or for the first trial of
    an enumeration, which then steps on by itself. In a random campaign the generator rewrites
    them for every site, and the walk waits for each draw.
    """

    def __init__(self, geometry: Geometry) -> None:
        self._geometry = geometry
        self._kind = Signal(range(1 + max(kind.code for kind in KINDS.values())))
        self._seed = Signal(32)
        self._trial = Signal(32)
        ports = {"host": In(HOST), "shape": In(shape_layout(geometry)), "load": In(LOAD)}
        super().__init__(ports | {"walk": Out(walk_signature(geometry))})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        wiring.connect(m, wiring.flipped(self.load), wiring.flipped(self.walk.load))
        last_code = Signal.like(self.walk.fault.stuck)
        with m.Switch(self._kind):
            for kind in {kind.code: kind for kind in KINDS.values()}.values():
                with m.Case(kind.code):
                    m.d.sync += self.walk.aim.eq(aim_of(kind))
                    m.d.comb += last_code.eq(kind.levels or len(STUCK_CODES))
        with m.If(self.load.done):
            m.d.sync += self._trial.eq(self._trial + 1)
            self._enumerate(m, last_code)
        self._draw(m)

        fault = self.walk.fault
        fields = fault.target, fault.drift, fault.clear, fault.flip, fault.stuck
        settings = {Control.kind: self._kind, Control.seed: self._seed, Control.trial: self._trial}
        bind_writes(m, self.host, settings | dict(zip(FAULT, fields, strict=True)))
        return m

    def _follows(self, pattern: Pattern) -> Value:
        return self._kind.matches(*(k.code for k in KINDS.values() if k.pattern is pattern))

    def _enumerate(self, m: Module, last_code: Value) -> None:
        """Move the masks on by a bit or the stuck code by a level; after the last, the target."""
        fault = self.walk.fault
        last_level = fault.stuck == last_code
        m.d.sync += [mask.eq(mask.rotate_left(1)) for mask in (fault.clear, fault.flip)]
        with m.If(fault.stuck.any()):
            m.d.sync += fault.stuck.eq(Mux(last_level, STUCK_CODES[1], fault.stuck + 1))
        with m.If(last_level | fault.clear[-1] | fault.flip[-1]):
            m.d.sync += fault.target.eq(fault.target + 1)

    def _count_draws(self, m: Module, counters: Any) -> None:
        """A site's draws count down, so that bit errors shift in from the top pair on."""
        by_bits = self._follows(Pattern.DRAWN_BITS)
        first_draw = Mux(by_bits, (self._geometry.bits - 1) // 2, 0)
        site, draw = Signal.like(self.walk.fault.target), Signal(DRAW_BITS, name="draw")
        last_site = self.shape.last_site
        for _ in range(1, self._geometry.protection.channels):
            last_site = registered(m, last_site + self.shape.last_site + 1, "last_of_all")
        keyed, words = Signal(32, name="keyed"), counters.payload
        m.d.comb += [words.first.eq(keyed), words.second.eq(Cat(draw, site))]
        m.d.comb += words.tag.eq(draw == 0)
        with m.If(self.load.start):
            m.d.sync += [site.eq(0), draw.eq(first_draw), keyed.eq(self._trial + self._seed)]
            m.d.sync += counters.valid.eq(self.walk.aim.everywhere)
        with m.Elif(counters.valid & counters.ready):
            m.d.sync += draw.eq(draw - 1)
            with m.If(draw == 0):
                m.d.sync += [site.eq(site + 1), draw.eq(first_draw)]
                m.d.sync += counters.valid.eq(site != last_site)

    def _draw(self, m: Module) -> None:
        """Turn the generator's words into a random campaign's drifts, masks and stuck codes."""
        host, fault = self.host, self.walk.fault
        threshold, stuck_threshold, clears, flips = Signal(33), Signal(33), Signal(), Signal()
        rates = {Control.threshold: threshold, Control.stuck_threshold: stuck_threshold}
        bind_writes(m, host, rates | {Control.clears: clears, Control.flips: flips})
        m.submodules.generator = generator = Generator(folded=self._geometry.compact)
        m.d.comb += generator.seed.eq(self._seed)
        self._count_draws(m, generator.counters)
        drawn, words = generator.random.valid, generator.random.payload

        table = block_memory(m, "drifts", signed(DRIFT_BITS), 2**DRIFT_INDEX_BITS)
        write(m, table, writes(host, DRIFTS), host.address, host.write_data)
        low, high = (read(m, table, words.second.word_select(i, DRIFT_INDEX_BITS)) for i in (0, 1))
        decisions = Signal(_DECISIONS)
        m.d.sync += decisions.valid.eq(drawn)
        with m.If(drawn):
            m.d.sync += decisions.hits.eq(Cat(words.first < threshold, words.second < threshold))
            sticks = words.first < stuck_threshold
            m.d.sync += decisions.stuck.eq(Mux(sticks, 1 + words.second[0], 0))

        # The step comes with the decisions. Each register is set a cycle before it is read.
        site_drawn = registered(m, drawn & words.tag, "site_drawn")
        m.d.comb += self.walk.step.eq(site_drawn | ~self.walk.aim.everywhere)
        universal = self._follows(Pattern.DRAWN_WORDS)
        assert DRIFT_CYCLE == 1
        with m.If(decisions.valid & universal):
            m.d.sync += fault.drift.eq(low + high)
        late = delays(m, decisions, MASK_CYCLE - 1, "decisions", reset=True)[-1]
        with m.If(late.valid & universal):
            m.d.sync += fault.clear.eq(late.hits[0].replicate(len(fault.clear)))
            m.d.sync += fault.stuck.eq(late.stuck)
        with m.Elif(late.valid):
            for mask, wanted in ((fault.clear, clears), (fault.flip, flips)):
                m.d.sync += mask.eq(Cat(Mux(wanted, late.hits, 0), mask))
