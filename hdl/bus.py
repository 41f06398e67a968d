"""The gateware's side of the bus, and how a component binds its own registers to it."""

from collections.abc import Mapping
from typing import Any

from amaranth import Module, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from rbfhil.hdl import registers
from rbfhil.hdl.registers import ADDRESS_BITS, CONTROL, DATA_BITS, SOUND, Region, Register

#: Clock edges from a new address until `read_data` is valid. Reads have no side effects.
READ_LATENCY = 3

#: What the host drives. Every component with registers listens to it. A write takes one cycle.
HOST = wiring.Signature(
    {"address": Out(ADDRESS_BITS), "write_data": Out(DATA_BITS), "write": Out(1)}
)
#: The whole bus, as the host sees it. `busy` rises at the very edge that takes a command.
BUS = wiring.Signature({**HOST.members, "read_data": In(DATA_BITS), "busy": In(1)})


def addresses(host: Any, region: Region) -> Value:
    """Whether the host's address lies in `region`."""
    if region is SOUND:
        return host.address[-1]
    return host.address[registers.REGION_BITS :] == region.number


def writes(host: Any, target: Region | Register, word: int = 0) -> Value:
    """Whether the host is writing into a region, or to one word of a control register."""
    if isinstance(target, Region):
        return host.write & addresses(host, target)
    return writes(host, CONTROL) & (_offset(host, CONTROL) == target.offsets[word])


def bind_writes(m: Module, host: Any, signals: Mapping[Any, Value]) -> None:
    """Load each signal when the host writes its register. This overrides earlier assignments."""
    for register, signal in signals.items():
        for word in range(register.words):
            with m.If(writes(host, register, word)):
                m.d.sync += _word(signal, word).eq(host.write_data)


def bind_reads(m: Module, host: Any, region: Region, values: Mapping[Any, Any]) -> Value:
    """The word of `values` that the host addresses in `region`, one cycle later."""
    chosen = Signal(DATA_BITS, name=f"{region.name.lower()}_word", reset_less=True)
    with m.If(addresses(host, region)), m.Switch(_offset(host, region)):
        for register in region.registers:
            for word, offset in enumerate(register.offsets):
                with m.Case(offset):
                    m.d.sync += chosen.eq(_word(Value.cast(values[register]), word))
    return chosen


def _offset(host: Any, region: Region) -> Value:
    return host.address[: region.stride.bit_length() - 1]


def _word(value: Value, number: int) -> Value:
    return value[DATA_BITS * number : DATA_BITS * (number + 1)]
