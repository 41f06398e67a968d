"""A cocotb test that upsets each bit of the load port's registers, in the course of a load."""

import re

import cocotb
from cocotb.triggers import FallingEdge, select
from gates.bombardment import stored_bits
from loading.host import (
    COMMIT_CYCLES,
    FIRST_WORD,
    FOLDER,
    PROTECT,
    REGISTERS,
    SETTLE,
    Export,
    Host,
    field,
)

NETWORKS = Export("second"), Export("first")
#: In the first channel, and in the one that differs most from it: the checker, or the referee.
LOAD_PORT = rf"channel_[0{2 if PROTECT == 'correct' else 1}]\.(loader|copier|healer)\."


def targets(host):
    """Each register's bits, and each bit of a memory's word, at a random address."""
    stores = stored_bits((FOLDER / "first/first.v").read_text(), "first")
    for path, width, depth in stores:
        if re.search(LOAD_PORT, path):
            handle = host.dut
            for name in path.split(".")[1:]:
                handle = handle[name.strip("\\ ")]
            for bit in range(width):
                yield handle[int(host.random.integers(depth))] if depth else handle, bit


async def invert(host, handle, bit, delay):
    await host.cycles(delay)
    await FallingEdge(host.dut.aclk)
    handle.value = int(handle.value) ^ 1 << bit


async def load_and_run(host, export):
    """Whether all that the host sees is right."""
    await host.bus.write_dwords(FIRST_WORD, export.words)
    await host.bus.write_dword(REGISTERS["commit"], export.checksum)
    while field(status := await host.bus.read_dword(REGISTERS["status"]), "busy"):
        pass
    words = await host.bus.read_dwords(FIRST_WORD, len(export.words))
    host.send(z := host.rows(3, export))
    answers = await host.receive(len(z))
    for answer, wanted in zip(answers, export.answers(z), strict=True):
        assert answer == wanted or answer.untrusted
    return field(status, "whole") and words == export.words and answers == export.answers(z)


@cocotb.test(timeout_time=100, timeout_unit="ms")
async def upsets(dut):
    host = Host(dut)
    await host.reset()
    await host.load(NETWORKS[1])
    began = host.cycle
    assert await load_and_run(host, NETWORKS[1])
    duration, announced = int(host.cycle - began), 0
    for number, (handle, bit) in enumerate(targets(host)):
        upset = cocotb.start_soon(invert(host, handle, bit, int(host.random.integers(1, duration))))
        patience = host.cycles(duration + COMMIT_CYCLES + SETTLE)
        _, right = await select(load_and_run(host, NETWORKS[number % 2]), patience)
        await upset
        alarm = int(dut.alarm.value)
        assert (right is True and not alarm) or (PROTECT == "detect" and alarm), (handle, bit)
        announced += alarm
        if PROTECT == "correct":  # One upset at a time: this one must heal first.
            await host.cycles(COMMIT_CYCLES)
        host.source.clear()
        await host.reset()
        host.sink.clear()
    cocotb.log.warning(f"{number + 1} upsets, {announced} announced")
    assert await load_and_run(host, NETWORKS[0])
