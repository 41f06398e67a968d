"""cocotb tests: the words of a release, and its C loader, in a core of today."""

import ctypes

import cocotb
from cocotb.task import bridge
from loading.host import FOLDER, Export, Host

FIRST, STORED = Export("first"), Export("stored")


@cocotb.test(timeout_time=5, timeout_unit="ms")
async def the_stored_words_load(dut):
    host = Host(dut)
    await host.reset()
    await host.load(STORED)
    await host.assert_runs(STORED, 20)


@cocotb.test(timeout_time=5, timeout_unit="ms")
async def the_stored_loader_loads(dut):
    host = Host(dut)
    await host.reset()
    await host.load(FIRST)
    firmware = ctypes.CDLL(str(FOLDER / "firmware.so"))
    assert await bridge(lambda: firmware.update(*host.c_bus({})))() == 0
    await host.assert_runs(STORED, 20)
