"""Memories in the forms that every supported FPGA family builds correctly."""

from collections.abc import Iterable, Sequence
from typing import Any

from amaranth import Const, Module, Mux, ResetSignal, Shape, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.memory import Memory
from amaranth.lib.wiring import In, Out

from rbfhil.hdl.lib.pipeline import counter_bits, registered

#: Marks the memories whose first contents matter.
FILLED_ATTRIBUTE = "rbfhil_filled"
_RAM_BITS = 16
_FEWEST_FILLED_WORDS = 8
_LUT_RAM_WORDS = 16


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
    bits that vary, as constant ones would be removed again. It is also too deep for synthesis to
    make flip-flops of it, which a flash FPGA could not fill.
    """
    if not exported:
        return block_memory(m, name, width, depth, words)
    padding = -width % _RAM_BITS
    words = [word | (2**padding - 1) * (1 - i % 2) << width for i, word in enumerate(words)]
    memory = block_memory(m, name, width + padding, filled_depth(depth), words)
    memory.attrs.update({FILLED_ATTRIBUTE: 1, "nomem2reg": 1})
    return memory


def filled_depth(depth: int) -> int:
    """That of an exported `filled_memory` for so many words."""
    return max(depth, _FEWEST_FILLED_WORDS)


def keep_out_of_logic(memory: Memory) -> None:
    """Ask for block RAM. Synthesis would use logic cells, which a small part runs out of first."""
    memory.attrs["ram_style"] = "block"


def is_shallow(depth: int) -> bool:
    """Whether a LUT RAM for so many words would have address pins to spare."""
    return 2 * depth <= _LUT_RAM_WORDS


def spare_the_constants(memory: Memory) -> None:
    """Ask for flip-flops where a LUT RAM would tie spare address pins to a constant.

    One net brings that constant to all channels, so a fault on it would spoil their words alike.
    """
    if is_shallow(memory.depth):
        memory.attrs["ram_style"] = "registers"


def read(m: Module, memory: Memory, address: Any, enable: Any = None) -> Any:
    """The word at `address`, one cycle later. It stays as it is while `enable` is low."""
    port = memory.read_port()
    m.d.comb += port.addr.eq(address)
    if enable is not None:
        m.d.comb += port.en.eq(enable)
    return port.data


def write(m: Module, memory: Memory, enable: Any, address: Any, word: Any) -> None:
    """Give `memory` a port that writes `word` at `address` when `enable` is high."""
    port = memory.write_port()
    m.d.comb += [port.en.eq(enable), port.addr.eq(address), port.data.eq(word)]


def unless_reset(enable: Value) -> Value:
    """For a write to a `filled_memory`. In the first cycle of a reset, registers hold anything."""
    return enable & ~ResetSignal()


def read_while_healing(
    m: Module, memory: Memory, address: Any, offered: Any, again: Any, place: Any, word: Any
) -> Any:
    """As `read`, while `word` is written at `place` in one of the two cycles that it is `offered`.

    A block RAM cannot read a word as it is written. So a write that meets the read waits for the
    second cycle, in which `again` is high. If they meet once more, the word has just been read.
    """
    meet = Signal(name="meet")
    m.d.comb += meet.eq(address == place)
    repeated = meet & again & registered(m, meet, "met")
    write(m, memory, offered & (~meet | repeated), place, word)
    return read(m, memory, address, ~repeated)


def constant_at(index: Value, numbers: Sequence[int], shape: Shape) -> Value:
    """`numbers[index]`, as logic. Unlike a memory, it holds nothing that an upset could change."""
    if len(set(numbers)) == 1:
        return Const(numbers[0], shape)
    bit = (len(numbers) - 1).bit_length() - 1
    upper, lower = numbers[2**bit :], numbers[: 2**bit]
    return Mux(index[bit], constant_at(index, upper, shape), constant_at(index, lower, shape))


class RegisterFile(wiring.Component):
    """A few words, one of which can be read, changed and written back in the same cycle.

    `word` is the word at `address`. With `in_block_ram` it spares logic cells, but needs each
    address a cycle early on `next_address`, and two cycles between a write and the word's next use.
    """

    def __init__(self, shape: Any, depth: int, in_block_ram: bool = False) -> None:
        self._shape, self._depth, self._in_block_ram = shape, depth, in_block_ram
        addresses = dict.fromkeys(("address", "next_address"), In(counter_bits(depth)))
        super().__init__({**addresses, "word": Out(shape), "write": In(1), "new_word": In(shape)})

    def update(self, enable: Any, word: Any) -> list[Any]:
        """The statements that write `word` at `address` if `enable` is high."""
        return [self.write.eq(enable), self.new_word.eq(word)]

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
