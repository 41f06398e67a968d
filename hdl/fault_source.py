"""The fault-injection registers, and the logic that fills them for each trial of a campaign.

The host writes them for a chosen fault, or for the first trial of an enumeration, which then steps
on by itself. In a random campaign they change with every site.
"""

from typing import Any

from amaranth import Cat, Module, Mux, Signal, signed
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from rbfhil.hdl.generator import Generator
from rbfhil.hdl.geometry import Geometry
from rbfhil.hdl.injector import AIM, DRIFT_CYCLE, MASK_CYCLE, role_mask
from rbfhil.hdl.layouts import Role, fault_layout
from rbfhil.hdl.parts import block_memory, counter_bits, delays, read, registered, write
from rbfhil.model.faults import DRAW_BITS, DRIFT_INDEX_BITS, STUCK_CODES, Kind
from rbfhil.model.formats import DRIFT_BITS

SETTINGS = data.StructLayout(
    {
        "kind": counter_bits(len(Kind)),
        "seed": 32,
        "threshold": 33,
        "stuck_threshold": 33,
        "clears": 1,
        "flips": 1,
    }
)

_ANY_ROLE = role_mask(*Role)
AIMS: dict[Kind, dict[str, int]] = {
    Kind.NONE: {"roles": 0},
    Kind.SINGLE_WEIGHT: {"roles": role_mask(Role.WEIGHT)},
    Kind.SINGLE_NEURON: {"roles": role_mask(Role.GAMMA)},
    Kind.SINGLE_BIT: {"roles": _ANY_ROLE},
    Kind.SINGLE_LANE: {"roles": role_mask(Role.GAMMA), "by_lane": 1},
    Kind.UNIVERSAL: {"roles": role_mask(Role.CENTER, Role.WEIGHT), "everywhere": 1},
    Kind.BIT_ERRORS: {"roles": _ANY_ROLE, "everywhere": 1},
    Kind.CHOSEN: {"roles": _ANY_ROLE, "only_target": 1},
}

#: What one draw decides: both its words against `threshold`, and a stuck code.
_DECISIONS = data.StructLayout({"valid": 1, "hits": 2, "stuck": 2})


class FaultSource(wiring.Component):
    def __init__(self, geometry: Geometry) -> None:
        self._geometry = geometry
        fault = fault_layout(geometry)
        strobes = data.StructLayout({name: 1 for name, _ in fault} | {"trial": 1, "drift_table": 1})
        super().__init__(
            {
                "settings": In(SETTINGS),
                "last_site": In(counter_bits(geometry.sites.total)),
                # The host's writes: which register takes `new_word`.
                "writes": In(strobes),
                "new_word": In(32),
                "drift_index": In(DRIFT_INDEX_BITS),
                # To and from the injector. The end of a walk moves on to the next trial.
                "start": In(1),
                "done": In(1),
                "step": Out(1),
                "aim": Out(AIM),
                "fault": Out(fault),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        kind, fault = self.settings.kind, self.fault
        with m.Switch(kind):
            for each, aim in AIMS.items():
                with m.Case(each):
                    m.d.sync += self.aim.eq(AIM.const(aim))

        trial = Signal(32)
        with m.If(self.done):
            m.d.sync += trial.eq(trial + 1)
            self._enumerate(m)
        self._draw(m, trial)

        for name, register in (*((n, fault[n]) for n, _ in fault.shape()), ("trial", trial)):
            with m.If(self.writes[name]):
                m.d.sync += register.eq(self.new_word)
        return m

    def _enumerate(self, m: Module) -> None:
        """Move the masks on by a bit or the stuck code by a level; after the last, the target."""
        kind, fault = self.settings.kind, self.fault
        last_code = Mux(kind == Kind.SINGLE_LANE, STUCK_CODES[0], STUCK_CODES[-1])
        last_level = fault.stuck == last_code
        m.d.sync += [mask.eq(mask.rotate_left(1)) for mask in (fault.clear, fault.flip)]
        with m.If(fault.stuck.any()):
            m.d.sync += fault.stuck.eq(Mux(last_level, STUCK_CODES[1], fault.stuck + 1))
        with m.If(last_level | fault.clear[-1] | fault.flip[-1]):
            m.d.sync += fault.target.eq(fault.target + 1)

    def _count_draws(self, m: Module, counters: Any, trial: Signal) -> None:
        """A site's draws count down, so that bit errors shift in from the top pair on."""
        by_bits = self.settings.kind == Kind.BIT_ERRORS
        first_draw = Mux(by_bits, (self._geometry.bits - 1) // 2, 0)
        site, draw, keyed = Signal.like(self.last_site), Signal(DRAW_BITS), Signal(32)
        m.d.comb += [
            counters.payload.first.eq(keyed),
            counters.payload.second.eq(Cat(draw, site)),
            counters.payload.tag.eq(draw == 0),
        ]
        with m.If(self.start):
            m.d.sync += [site.eq(0), draw.eq(first_draw), keyed.eq(trial + self.settings.seed)]
            m.d.sync += counters.valid.eq(self.aim.everywhere)
        with m.Elif(counters.valid & counters.ready):
            m.d.sync += draw.eq(draw - 1)
            with m.If(draw == 0):
                m.d.sync += [site.eq(site + 1), draw.eq(first_draw)]
                m.d.sync += counters.valid.eq(site != self.last_site)

    def _draw(self, m: Module, trial: Signal) -> None:
        settings, fault = self.settings, self.fault
        m.submodules.generator = generator = Generator(folded=self._geometry.compact)
        m.d.comb += generator.seed.eq(settings.seed)
        self._count_draws(m, generator.counters, trial)
        drawn, words = generator.random.valid, generator.random.payload

        table = block_memory(m, "drifts", signed(DRIFT_BITS), 2**DRIFT_INDEX_BITS)
        write(m, table, self.writes.drift_table, self.drift_index, self.new_word)
        low, high = (read(m, table, words.second.word_select(i, DRIFT_INDEX_BITS)) for i in (0, 1))
        decisions = Signal(_DECISIONS)
        m.d.sync += decisions.valid.eq(drawn)
        with m.If(drawn):
            m.d.sync += [
                decisions.hits.eq(Cat(w < settings.threshold for w in (words.first, words.second))),
                decisions.stuck.eq(
                    Mux(words.first < settings.stuck_threshold, 1 + words.second[0], 0)
                ),
            ]

        # The step comes with the decisions. Each register is set a cycle before it is read.
        site_drawn = registered(m, drawn & words.tag, "site_drawn")
        m.d.comb += self.step.eq(site_drawn | ~self.aim.everywhere)
        universal = settings.kind == Kind.UNIVERSAL
        assert DRIFT_CYCLE == 1
        with m.If(decisions.valid & universal):
            m.d.sync += fault.drift.eq(low + high)
        late = delays(m, decisions, MASK_CYCLE - 1, "decisions", reset=True)[-1]
        with m.If(late.valid & universal):
            m.d.sync += fault.clear.eq(late.hits[0].replicate(len(fault.clear)))
            m.d.sync += fault.stuck.eq(late.stuck)
        with m.Elif(late.valid):
            for mask, wanted in ((fault.clear, settings.clears), (fault.flip, settings.flips)):
                m.d.sync += mask.eq(Cat(Mux(wanted, late.hits, 0), mask))
