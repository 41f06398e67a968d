"""The core in Amaranth's own simulator, which needs nothing installed."""

from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any

from amaranth.sim import Simulator

from rbfhil.hdl.bench.core import Core
from rbfhil.hdl.bus import READ_LATENCY
from rbfhil.hdl.geometry import Geometry
from rbfhil.model.support.files import StrPath
from rbfhil.sim.transport import CLOCK_NS, still_busy

Transaction = Callable[[Any], Awaitable[None]]


class AmaranthBus:
    def __init__(self, core: Core) -> None:
        self._bus, self._pending = core.bus, list[Transaction]()
        self.simulator = Simulator(core)
        self.simulator.add_clock(CLOCK_NS * 1e-9)
        self.simulator.add_testbench(self._testbench, background=True)

    async def _testbench(self, context: Any) -> None:
        while True:
            if self._pending:
                await self._pending[0](context)
                self._pending.clear()
            await context.tick()

    def _perform(self, transaction: Transaction) -> None:
        self._pending.append(transaction)
        while self._pending:
            self.simulator.advance()

    def write(self, address: int, words: Sequence[int]) -> None:
        async def transaction(context: Any) -> None:
            context.set(self._bus.write, 1)
            for offset, word in enumerate(words):
                context.set(self._bus.address, address + offset)
                context.set(self._bus.write_data, word)
                await context.tick()
            context.set(self._bus.write, 0)

        self._perform(transaction)

    def read(self, address: int, count: int) -> list[int]:
        words = []

        async def transaction(context: Any) -> None:
            for offset in range(count):
                context.set(self._bus.address, address + offset)
                await context.tick().repeat(READ_LATENCY)
                words.append(context.get(self._bus.read_data))

        self._perform(transaction)
        return words

    def wait(self, cycles: int) -> None:
        async def transaction(context: Any) -> None:
            for _ in range(cycles):
                if not context.get(self._bus.busy):
                    return
                await context.tick()
            raise still_busy(cycles)

        self._perform(transaction)


@contextmanager
def open_amaranth(geometry: Geometry, waves: StrPath | None = None) -> Iterator[AmaranthBus]:
    bus = AmaranthBus(Core(geometry))
    with ExitStack() as stack:
        if waves is not None:
            stack.enter_context(bus.simulator.write_vcd(str(waves)))
        yield bus
