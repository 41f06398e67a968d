"""The queue of blocks, which spares the host a round trip over a slow link for each."""

from amaranth import Cat, Module, Mux, ResetInserter, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from rbfhil.hdl.bus import HOST, READ_LATENCY, writes
from rbfhil.hdl.geometry import Geometry
from rbfhil.hdl.layouts import shape_layout
from rbfhil.hdl.lib.memory import block_memory, read, write
from rbfhil.hdl.registers import (
    CONTROL,
    DATA_BITS,
    LENGTHS,
    QUEUED_BLOCKS,
    RESULTS,
    Command,
    Control,
)

_WORD_CYCLES = READ_LATENCY + 1


def tally_words(geometry: Geometry) -> int:
    """The depth of `TALLIES`."""
    return QUEUED_BLOCKS * RESULTS.stride * geometry.outputs


def cycles_between_blocks(outputs: int) -> int:
    """An upper bound for keeping one block's tally and starting the next block."""
    return _WORD_CYCLES * (RESULTS.stride * outputs + 2)


class BlockQueue(wiring.Component):
    """Stands in for the `host` on the `inner` bus: starts a block, waits, and keeps its `result`.

    `working` is the engine's `busy`. Any command from the host empties the queue. The word of
    `TALLIES` at the host's address is on `kept` a cycle later.
    """

    def __init__(self, geometry: Geometry) -> None:
        self._geometry = geometry
        ports = {"host": In(HOST), "inner": Out(HOST), "shape": In(shape_layout(geometry))}
        ports |= {"working": In(1), "result": In(DATA_BITS)}
        super().__init__(ports | {"busy": Out(1), "kept": Out(DATA_BITS)})

    def elaborate(self, platform: object) -> Module:
        m, host, own = Module(), self.host, HOST.create()
        block, count = Signal(range(QUEUED_BLOCKS)), Signal(range(QUEUED_BLOCKS + 1), name="count")
        lengths = block_memory(m, "lengths", self._geometry.count_bits, QUEUED_BLOCKS)
        write(m, lengths, writes(host, LENGTHS), host.address, host.write_data)
        length = read(m, lengths, block)

        phase, word = Signal(range(_WORD_CYCLES)), Signal(range(RESULTS.stride), name="word")
        output, speaks = Signal.like(self.shape.last_output), Signal()
        tallies = block_memory(m, "tallies", DATA_BITS, tally_words(self._geometry))
        write(m, tallies, phase == READ_LATENCY, Cat(block, word, output), self.result)
        m.d.comb += self.kept.eq(read(m, tallies, host.address))

        def set_register(register: Control, value: object) -> None:
            m.d.comb += [speaks.eq(1), own.write.eq(1), own.write_data.eq(value)]
            m.d.comb += own.address.eq(CONTROL.address + register.value)

        with m.FSM() as steps:
            with m.State("idle"), m.If(writes(host, Control.queued)):
                m.d.sync += [block.eq(0), count.eq(host.write_data)]
                m.next = "next block"
            with m.State("next block"):
                m.d.sync += [count.eq(count - 1), output.eq(0)]
                m.next = "length"
                with m.If(count == 0):
                    m.next = "idle"
            with m.State("length"):
                set_register(Control.trials, length)
                m.next = "command"
            with m.State("command"):
                set_register(Control.command, (Command.LOAD | Command.RUN).value)
                m.next = "wait"
            with m.State("wait"), m.If(~self.working):
                m.next = "keep"
            with m.State("keep"):
                m.d.comb += [speaks.eq(1), own.address.eq(RESULTS.address | Cat(word, output))]
                m.d.sync += Cat(phase, word, output).eq(Cat(phase, word, output) + 1)
                with m.If(Cat(phase, word).all() & (output == self.shape.last_output)):
                    m.d.sync += block.eq(block + 1)
                    m.next = "next block"

        m.d.comb += self.busy.eq(~steps.ongoing("idle"))
        for name in HOST.members:
            either = Mux(speaks & ~host.write, getattr(own, name), getattr(host, name))
            m.d.comb += getattr(self.inner, name).eq(either)
        return ResetInserter(writes(host, Control.command))(m)
