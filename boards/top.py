"""The design that goes on a board."""

from amaranth import ClockDomain, Module, Signal
from amaranth.lib import wiring
from amaranth.lib.cdc import ResetSynchronizer
from amaranth.lib.wiring import In, Out

from rbfhil.boards.board import Board
from rbfhil.boards.clock import cycles_per_bit
from rbfhil.boards.families.family import Pll
from rbfhil.hdl.bench.design import Design, on_the_bus
from rbfhil.hdl.link.bridge import Link
from rbfhil.hdl.link.uart import PINS

#: Bits of the cycle counter: at 31 MHz, about one blink a second and a flash of 30 ms or more.
_HEARTBEAT_BIT = 24
_FLASH_BIT = 20


class System(wiring.Component):
    """The `design` behind the serial link on `rx` and `tx`. It is the same on every board.

    `heartbeat` blinks while the clock runs. `activity` is lit by a request or by work.
    """

    def __init__(self, design: Design, cycles_per_bit: int, simulated: bool = True) -> None:
        self._design, self._cycles_per_bit, self._simulated = design, cycles_per_bit, simulated
        super().__init__({**PINS, "heartbeat": Out(1), "activity": Out(1)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.core = core = on_the_bus(self._design).gateware(self._simulated)
        m.submodules.link = link = Link(self._cycles_per_bit)
        wiring.connect(m, link.bus, core.bus)
        m.d.comb += [link.rx.eq(self.rx), self.tx.eq(link.tx)]
        m.d.comb += self.heartbeat.eq(link.cycles[_HEARTBEAT_BIT])

        phase, lit = Signal(), Signal(2)
        m.d.sync += phase.eq(link.cycles[_FLASH_BIT])
        with m.If(phase != link.cycles[_FLASH_BIT]):
            m.d.sync += lit.eq(lit >> 1)
        with m.If(link.requested | core.bus.busy):
            m.d.sync += lit.eq(-1)
        m.d.comb += self.activity.eq(lit[0])
        return m


class BoardTop(wiring.Component):
    """The system on a board's pins, held in reset until the PLL has locked."""

    def __init__(self, board: Board, design: Design, pll: Pll) -> None:
        self._board, self._design, self._pll = board, design, pll
        inputs = ("oscillator", "rx")
        super().__init__({port: (In if port in inputs else Out)(1) for port in board.pins.by_port})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.domains.sync = sync = ClockDomain()
        locked = Signal()
        m.submodules.pll = self._pll.create(self.oscillator, sync.clk, locked)
        m.submodules.reset = ResetSynchronizer(~locked)

        m.submodules.system = system = System(
            self._design, cycles_per_bit(self._board, self._pll.mhz), simulated=False
        )
        m.d.comb += [system.rx.eq(self.rx), self.tx.eq(system.tx)]
        pins = self._board.pins
        for led in pins.leds:
            m.d.comb += getattr(self, led).eq(getattr(system, led) ^ pins.leds_active_low)
        for tie in pins.ties:
            m.d.comb += getattr(self, tie).eq(1)
        return m
