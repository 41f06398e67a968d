"""Pipeline registers, and the mark that keeps copies of a component apart in synthesis."""

from typing import Any

from amaranth import Module, Signal

REPLICA_ATTRIBUTE = "rbfhil_replica"


def counter_bits(count: int) -> int:
    """The width of a counter to `count - 1`. Never zero, which Verilog cannot express."""
    return max(count - 1, 1).bit_length()


def registered(m: Module, value: Any, name: str, shape: Any = None) -> Any:
    """`value` one cycle later. Data needs no reset, which leaves more room in a small part."""
    register = Signal(value.shape() if shape is None else shape, name=name, reset_less=True)
    m.d.sync += register.eq(value)
    return register


def flagged(m: Module, value: Any, name: str) -> Any:
    """The same for what must be low after a reset."""
    register = Signal(value.shape(), name=name)
    m.d.sync += register.eq(value)
    return register


def delays(m: Module, value: Any, cycles: int, name: str, reset: bool = False) -> list[Any]:
    """`value` now, one cycle later, and so on to `cycles` later."""
    taps = [value]
    for cycle in range(1, cycles + 1):
        taps.append((flagged if reset else registered)(m, taps[-1], f"{name}_{cycle}"))
    return taps


def mark_replica(m: Module) -> None:
    """Tell `to_verilog` that synthesis must not merge this module with an identical one."""
    # Amaranth has no attributes for modules, so a spare signal carries the mark.
    m.d.comb += Signal(name="replica", attrs={REPLICA_ATTRIBUTE: 1}).eq(1)
