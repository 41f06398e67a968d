"""The cocotb testbench. It runs in the simulator's process and serves the core's bus to the driver.

The clock runs inside the simulator, so Python wakes only for bus traffic and at a block's end.
"""

import json
import os
import sys
from multiprocessing.connection import Connection
from typing import Any

import cocotb
from cocotb.clock import Clock
from cocotb.triggers import FallingEdge, First, Timer

from rbfhil.sim.transport import CLOCK_NS


class Bench:
    """Drives and samples on falling edges, away from the edges on which the design moves."""

    def __init__(self, dut: Any) -> None:
        self._dut = dut

    async def start(self) -> None:
        dut = self._dut
        for port in (dut.rst, dut.bus__write, dut.bus__address, dut.bus__write_data):
            port.value = 0
        Clock(dut.clk, CLOCK_NS, "ns", impl="gpi").start(start_high=False)
        await Timer(1, "ns")
        await self._cycles(2)

    async def write(self, address: int, words: list[int]) -> None:
        self._dut.bus__write.value = 1
        for offset, word in enumerate(words):
            self._dut.bus__address.value = address + offset
            self._dut.bus__write_data.value = word
            await self._cycles(1)
        self._dut.bus__write.value = 0

    async def read(self, address: int, count: int, latency: int) -> list[int]:
        words = []
        for offset in range(count):
            self._dut.bus__address.value = address + offset
            await self._cycles(latency)
            words.append(int(self._dut.bus__read_data.value))
        return words

    async def wait(self, cycles: int) -> bool:
        """Whether the design fell idle in time."""
        busy = self._dut.bus__busy
        # `busy` is a combination of registers, so it can dip between two of their updates.
        deadline = cocotb.start_soon(self._pass(cycles))
        while busy.value and not deadline.done():
            await First(FallingEdge(busy), deadline.complete)
            await self._cycles(1)
        deadline.cancel()
        return not busy.value

    async def _cycles(self, count: int) -> None:
        for _ in range(count):
            await FallingEdge(self._dut.clk)

    async def _pass(self, cycles: int) -> None:
        await Timer(cycles * CLOCK_NS, "ns")


@cocotb.test()
async def serve_bus(dut: Any) -> None:
    bench = Bench(dut)
    await bench.start()
    with Connection(os.dup(sys.stdin.fileno())) as host:
        while True:
            try:
                operation, *arguments = json.loads(host.recv_bytes())
            except EOFError:
                return
            host.send_bytes(json.dumps(await getattr(bench, operation)(*arguments)).encode())
