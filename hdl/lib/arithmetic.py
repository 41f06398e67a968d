"""Pipelined sums and products, written so that synthesis can put them in DSP blocks."""

from collections.abc import Sequence
from typing import Any

from amaranth import Cat, Module, Mux, Signal, Value

from rbfhil.hdl.lib.pipeline import registered

MULTIPLY_CYCLES = 2


def gated(value: Value, enable: Value) -> Value:
    """`value` or zero. Synthesis makes a `Mux` a register's reset, which keeps it out of a DSP."""
    return value.as_unsigned() & enable.replicate(len(value))


def tree_levels(terms: int) -> int:
    """The levels of an `adder_tree`, which are both its latency and the bits that it adds."""
    return (terms - 1).bit_length()


def adder_tree(m: Module, terms: Sequence[Value], name: str) -> Value:
    """The exact sum, `tree_levels` cycles later."""
    for level in range(tree_levels(len(terms))):
        pairs = [terms[i : i + 2] for i in range(0, len(terms), 2)]
        terms = [
            registered(m, sum(pair[1:], pair[0]), f"{name}_{level}_{number}")
            for number, pair in enumerate(pairs)
        ]
    return terms[0]


def saturate(value: Value, bits: int) -> tuple[Value, Value]:
    """A signed `value` held to `bits`, and whether that changed it."""
    top, sign = value[bits - 1 :], value[-1]
    overflow = top.any() & ~top.all()
    limit = Cat((~sign).replicate(bits - 1), sign)
    return Mux(overflow, limit, value[:bits]).as_signed(), overflow


def below(a: Value, b: Value) -> Value:
    """`a < b` for values of one shape, as gates. With a constant, that beats a carry chain."""
    if len(a) == 1:
        return (a & ~b if a.shape().signed else ~a & b).bool()
    half = len(a) // 2
    a_top, b_top = (v[half:].as_signed() if a.shape().signed else v[half:] for v in (a, b))
    return below(a_top, b_top) | (a_top == b_top) & below(a[:half], b[:half])


def stepped(count: Value, step: Any = 1) -> Value:
    """`count`, or one more if `step` is high, as gates. They merge with the logic around them."""
    return Cat(bit ^ (step & count[:n].all()) if n else bit ^ step for n, bit in enumerate(count))


def parity_of_bytes(value: Value) -> Value:
    """For each byte, the bit that makes its ones odd."""
    return Cat(~value[start : start + 8].xor() for start in range(0, len(value), 8))


def multiply(m: Module, a: Value, b: Value, name: str, load_a: Any = 1) -> Value:
    """`a * b` two cycles later, with registers on both sides, as a DSP block wants them.

    The register of `a` keeps its value while `load_a` is low.
    """
    held = Signal(a.shape(), name=f"{name}_a", reset_less=True)
    with m.If(load_a):
        m.d.sync += held.eq(a)
    return registered(m, held * (held if b is a else registered(m, b, f"{name}_b")), name)
