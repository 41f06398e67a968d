"""The gateware's end of the serial link, which turns requests into bus transfers."""

from amaranth import Cat, Module, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import Out

from rbfhil.hdl.bus import BUS
from rbfhil.hdl.lib.memory import block_memory
from rbfhil.hdl.link import protocol
from rbfhil.hdl.link.framer import Framer
from rbfhil.hdl.link.protocol import PAGE_BITS, REQUEST_BYTES, TICK_BITS, WORD_BYTES, Operation
from rbfhil.hdl.link.uart import PINS
from rbfhil.hdl.registers import DATA_BITS


class Link(wiring.Component):
    """Carries out on `bus` each request that arrives on `rx`, and replies on `tx`.

    A request waits in a buffer until its CRC has been checked, when `requested` pulses. `cycles`
    counts clock cycles without end.
    """

    def __init__(self, cycles_per_bit: int) -> None:
        self._cycles_per_bit = cycles_per_bit
        cycles = range(protocol.CYCLES_PER_TICK << TICK_BITS)
        super().__init__({**PINS, "bus": Out(BUS), "cycles": Out(cycles), "requested": Out(1)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.framer = framer = Framer(self._cycles_per_bit)
        m.d.comb += [framer.rx.eq(self.rx), self.tx.eq(framer.tx), self.requested.eq(framer.intact)]
        m.d.sync += self.cycles.eq(self.cycles + 1)

        buffer = block_memory(m, "buffer", 8, protocol.BUFFER_BYTES)
        store, fetch = buffer.write_port(), buffer.read_port()
        position = Signal.like(store.addr)
        m.d.comb += [
            store.addr.eq(position),
            store.data.eq(framer.received.payload),
            fetch.addr.eq(position),
            fetch.en.eq(0),
        ]
        with m.If(store.en | fetch.en):
            m.d.sync += position.eq(position + 1)
        with m.If(framer.reply.valid):
            m.d.sync += position.eq(0)

        request = Signal(protocol.REQUEST, reset_less=True)
        word = Signal(DATA_BITS, reset_less=True)
        word_byte = Signal(range(WORD_BYTES))
        words_left = request.words[: PAGE_BITS + 1]
        m.d.comb += [self.bus.address.eq(request.address), self.bus.write_data.eq(word)]
        m.d.sync += self.bus.write.eq(0)

        def shift_word(then: str) -> None:
            m.d.sync += [word.eq(Cat(word[8:], fetch.data)), word_byte.eq(word_byte + 1)]
            with m.If(word_byte == WORD_BYTES - 1):
                m.next = then

        def step_address() -> None:
            in_page = request.address[:PAGE_BITS]
            m.d.sync += [in_page.eq(in_page + 1), words_left.eq(words_left - 1)]

        header = Signal(protocol.REPLY)
        m.d.comb += [header.tag.eq(request.tag), header.ticks.eq(self.cycles[-TICK_BITS:])]
        m.d.sync += header.busy.eq(self.bus.busy)
        reply = framer.reply
        last_sequence, retry, waiting = Signal(protocol.SEQUENCE_BITS), Signal(), Signal()
        with m.FSM():
            with m.State("idle"):  # in other states the buffer holds a request, and takes nothing
                m.d.comb += store.en.eq(framer.received.valid)
                with m.If(framer.ended):
                    m.d.sync += position.eq(0)
                with m.If(framer.intact):
                    m.next = "header"
                with m.Elif(framer.received.valid):
                    m.d.sync += waiting.eq(0)
                with m.Elif(waiting & ~header.busy):
                    m.d.sync += waiting.eq(0)
                    m.next = "tag"
            with m.State("header"):  # the first byte shifted in is stale, and falls out again
                m.d.comb += fetch.en.eq(1)
                m.d.sync += request.eq(Cat(request.as_value()[8:], fetch.data))
                with m.If(position[: REQUEST_BYTES.bit_length()] == REQUEST_BYTES):
                    m.next = "dispatch"
            with m.State("dispatch"):
                m.next = "idle"
                sequence, operation = request.tag.sequence, request.tag.operation
                in_turn = (sequence - last_sequence)[1 : len(sequence)] == 0
                m.d.sync += retry.eq(sequence[0] == last_sequence[0])
                with m.If((operation == Operation.WRITE) & in_turn):
                    m.d.sync += last_sequence.eq(sequence)
                    m.next = "next write"
                with m.Elif((operation == Operation.READ) & (in_turn | (words_left == 0))):
                    m.d.sync += last_sequence.eq(sequence)
                    m.next = "tag"
                with m.Else():
                    m.d.sync += [
                        waiting.eq((operation == Operation.WAIT) & in_turn),
                        position.eq(0),
                    ]

            with m.State("next write"):
                m.next = "gather"
                with m.If(words_left == 0):
                    m.next = "tag"
            with m.State("gather"):
                m.d.comb += fetch.en.eq(1)
                m.d.sync += self.bus.write.eq((word_byte == WORD_BYTES - 1) & ~retry)
                shift_word(then="write")
            with m.State("write"):
                step_address()
                m.next = "next write"

            # Two bytes on the line take far longer than the bus needs to answer a new address.
            with m.State("tag"):
                m.d.comb += [reply.valid.eq(1), reply.payload.byte.eq(header.tag)]
                with m.If(reply.ready):
                    m.next = "status"
            with m.State("status"):
                m.d.comb += [reply.valid.eq(1), reply.payload.byte.eq(header.as_value()[8:])]
                m.d.comb += reply.payload.last.eq(words_left == 0)
                with m.If(reply.ready):
                    m.next = "read"
            with m.State("read"):
                m.d.sync += word.eq(self.bus.read_data)
                step_address()
                m.next = "scatter"
                with m.If(words_left == 0):
                    m.next = "idle"
            with m.State("scatter"):
                m.d.comb += [reply.valid.eq(1), reply.payload.byte.eq(word[:8])]
                m.d.comb += reply.payload.last.eq((words_left == 0) & (word_byte == WORD_BYTES - 1))
                with m.If(reply.ready):
                    shift_word(then="read")
        return m
