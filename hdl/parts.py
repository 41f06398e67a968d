"""Small pieces of gateware that the larger ones are made of."""

from collections.abc import Iterable, Sequence
from typing import Any

from amaranth import Cat, Module, Mux, Shape, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.memory import Memory
from amaranth.lib.wiring import In, Out

_RAM_BITS = 16


def counter_bits(count: int) -> int:
    """The width of a counter to `count - 1`. Never zero, which Verilog cannot express."""
    return max(count - 1, 1).bit_length()


def registered(m: Module, value: Any, name: str, shape: Any = None) -> Any:
    """`value` one cycle later. Data needs no reset, which leaves more room in a small part."""
    register = Signal(value.shape() if shape is None else shape, name=name, reset_less=True)
    m.d.sync += register.eq(value)
    return register


def delays(m: Module, value: Any, cycles: int, name: str, reset: bool = False) -> list[Any]:
    """`value` now, one cycle later, and so on to `cycles` later."""
    taps = [value]
    for cycle in range(1, cycles + 1):
        taps.append(Signal(value.shape(), name=f"{name}_{cycle}", reset_less=not reset))
        m.d.sync += taps[-1].eq(taps[-2])
    return taps


def gated(value: Value, enable: Value) -> Value:
    """`value` or zero. Synthesis makes a `Mux` a register's reset, which keeps it out of a DSP."""
    return value.as_unsigned() & enable.replicate(len(value))


def tree_levels(terms: int) -> int:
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


def block_memory(m: Module, name: str, shape: Any, depth: int, init: Iterable[Any] = ()) -> Memory:
    """A memory whose users never need a word in the cycle in which it is written."""
    memory = Memory(shape=shape, depth=max(depth, 2), init=init, attrs={"no_rw_check": 1})
    m.submodules[name] = memory
    return memory


def filled_memory(
    m: Module, name: str, width: int, depth: int, words: Sequence[int], exported: bool
) -> Memory:
    """A `block_memory` with contents. Take only the low `width` bits of what it reads.

    Yosys 0.71 corrupts an iCE40 block RAM whose words have undefined bits, and an exported core
    meets no script of ours that could avoid that. So its words are padded to fill the RAM, with
    bits that vary, as constant ones would be removed again.
    """
    padding = -width % _RAM_BITS if exported else 0
    words = [word | (2**padding - 1) * (1 - i % 2) << width for i, word in enumerate(words)]
    return block_memory(m, name, width + padding, depth, words)


def keep_out_of_logic(memory: Memory) -> None:
    """Synthesis builds a small memory from logic cells, which a small part runs out of first."""
    memory.attrs["ram_style"] = "block"


def read(m: Module, memory: Memory, address: Any) -> Any:
    """The word at `address`, one cycle later."""
    port = memory.read_port()
    m.d.comb += port.addr.eq(address)
    return port.data


def write(m: Module, memory: Memory, enable: Any, address: Any, word: Any) -> None:
    port = memory.write_port()
    m.d.comb += [port.en.eq(enable), port.addr.eq(address), port.data.eq(word)]


class RegisterFile(wiring.Component):
    """A few words that can be read in the same cycle, changed and written back.

    `in_block_ram` spares logic cells. It needs each address a cycle early as `next_address`, and
    two cycles between a word's write and its next use.
    """

    def __init__(self, shape: Any, depth: int, in_block_ram: bool = False) -> None:
        self._shape, self._depth, self._in_block_ram = shape, depth, in_block_ram
        super().__init__(
            {
                "address": In(counter_bits(depth)),
                "next_address": In(counter_bits(depth)),
                "word": Out(shape),
                "write": In(1),
                "new_word": In(shape),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        if self._depth == 1:
            only = Signal(self._shape, reset_less=True)
            with m.If(self.write):
                m.d.sync += only.eq(self.new_word)
            m.d.comb += self.word.eq(only)
            return m
        # Whole powers of two, so that no address reads past the end.
        depth = 2 ** len(self.address)
        if self._in_block_ram:
            words = block_memory(m, "words", self._shape, depth)
            keep_out_of_logic(words)
            m.d.comb += self.word.eq(read(m, words, self.next_address))
        else:
            m.submodules.words = words = Memory(shape=self._shape, depth=depth, init=[])
            port = words.read_port(domain="comb")
            m.d.comb += [port.addr.eq(self.address), self.word.eq(port.data)]
        write(m, words, self.write, self.address, self.new_word)
        return m


def multiply(m: Module, a: Value, b: Value, name: str, load_a: Any = 1) -> Value:
    """`a * b` two cycles later, with registers on both sides, as a DSP block wants them.

    The register of `a` keeps its value while `load_a` is low.
    """
    held = Signal(a.shape(), name=f"{name}_a", reset_less=True)
    with m.If(load_a):
        m.d.sync += held.eq(a)
    other = held if b is a else registered(m, b, f"{name}_b")
    width = len(a) + len(b)
    return registered(m, held * other, name, Shape(width, a.shape().signed or b.shape().signed))


MULTIPLY_CYCLES = 2
