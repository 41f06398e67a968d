"""The core compiled to native code, with no Python between one clock edge and the next."""

import ctypes
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, closing
from ctypes import c_uint32, c_uint64, c_void_p
from functools import partial
from pathlib import Path

from rbfhil.hdl.bench.design import Design, on_the_bus
from rbfhil.hdl.bus import BUS, READ_LATENCY
from rbfhil.sim.cxxrtl.compiler import compile_design, port_name
from rbfhil.sim.transport import still_busy

LOOP = Path(__file__).with_name("bus_loop.cc")


class CompiledBus:
    def __init__(self, library: ctypes.CDLL) -> None:
        library.bus_open.restype, library.bus_wait.restype = c_void_p, c_uint64
        self._library, self._device = library, c_void_p(library.bus_open())

    def write(self, address: int, words: Sequence[int]) -> None:
        self._library.bus_write(self._device, address, (c_uint32 * len(words))(*words), len(words))

    def read(self, address: int, count: int) -> list[int]:
        words = (c_uint32 * count)()
        self._library.bus_read(self._device, address, words, count)
        return list(words)

    def wait(self, cycles: int) -> None:
        if self._library.bus_wait(self._device, c_uint64(cycles)) > cycles:
            raise still_busy(cycles)

    def close(self) -> None:
        self._library.bus_close(self._device)


def loop_defines(port_name: Callable[[str], str], latency: int = READ_LATENCY) -> dict[str, object]:
    ports = {f"BUS_{name.upper()}": port_name(f"bus__{name}") for name in BUS.members}
    return {**ports, "READ_LATENCY": latency}


def open_cxxrtl(design: Design) -> AbstractContextManager[CompiledBus]:
    held = on_the_bus(design)
    gateware, defines = partial(held.gateware, True), loop_defines(port_name, held.read_latency)
    return closing(CompiledBus(compile_design(gateware, held.key, LOOP, defines, held.verilog)))
