"""An exported core between two memories, behind the same bus as the instrument."""

from math import ceil
from typing import Any

from amaranth import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In

from rbfhil.hdl.bench.harness import registers
from rbfhil.hdl.bench.harness.neighbour import watch
from rbfhil.hdl.bench.harness.registers import DIGEST_DIGITS, JOB, SEEN, Badge, Order, Report
from rbfhil.hdl.bench.harness.sizes import Sizes
from rbfhil.hdl.bus import BUS, addresses, bind_writes, writes
from rbfhil.hdl.ip.instance import CoreInstance, Exported
from rbfhil.hdl.ip.loading.register_map import REGISTER_BYTES
from rbfhil.hdl.lib.memory import block_memory, read, write
from rbfhil.hdl.lib.pipeline import counter_bits
from rbfhil.hdl.link.protocol import WORD_BYTES
from rbfhil.hdl.registers import DATA_BITS, HARNESS_MAGIC, Region


class Harness(wiring.Component):
    """Does one job at a time on `core`, and is `busy` meanwhile.

    Every job offers the core one thing after another, and counts what comes back. They differ in
    the ports that they use. `simulated` is only reported to the host.
    """

    def __init__(self, core: Exported, simulated: bool = True) -> None:
        self._exported, self._simulated = core, simulated
        self._spec, self._sizes = core.spec, Sizes(core.spec)
        self._core, lines = CoreInstance(core), self._sizes.lines
        self._job, self._offering = Signal(JOB, name="job"), Signal(name="offering")
        self._fetched = Signal(range(lines * self._sizes.transfers_in_a_line + 1), name="fetched")
        self._received = Signal(range(lines + 1), name="received")
        self._cycles = Signal(self._sizes.cycle_bits, name="cycles")
        super().__init__({"bus": In(BUS)})

    def elaborate(self, platform: object) -> Module:
        m, bus, core, job = Module(), self.bus, self._core, self._job
        m.submodules.shipped = core
        transfers, words = Signal.like(self._fetched), Signal.like(self._received)
        bind_writes(m, bus, {Order.transfers: transfers, Order.due: words})
        gap, stall = self._hindrances(m)
        is_owed, all_fetched = self._received != words, self._fetched == transfers
        m.d.comb += [
            core.s_axis_tvalid.eq(self._offering & job.rows),
            core.s_axis_tlast.eq(all_fetched),
            core.m_axis_tready.eq(~stall),
        ]
        sights, answer = watch(m, self._spec, core), Signal(self._sizes.answer_bits)
        word = core.m_axis_tdata[: self._sizes.answer["word"].width]
        m.d.comb += answer.eq(Cat(word, core.m_axis_tlast, core.m_axis_tuser))
        m.d.comb += sights.surplus.eq(core.m_axis_tvalid & ~(job.rows & is_owed))
        taken, given = core.s_axis_tvalid & core.s_axis_tready, core.m_axis_tvalid & ~stall

        fetch = Signal()
        line = self._keep_inputs(m, fetch)
        if self._spec.loadable:
            asked, replied = self._manage_the_port(m, line, ~stall, answer, sights)
            taken, given = taken | asked, given | replied
        held = self._offering & ~taken
        m.d.comb += fetch.eq(bus.busy & ~held & ~all_fetched & ~gap)
        answers = block_memory(m, "answers", len(answer), self._sizes.lines)
        write(m, answers, given & is_owed, self._received, answer)

        seen, started = Signal(SEEN), Signal()
        m.d.sync += [
            self._offering.eq(fetch | held),
            self._fetched.eq(self._fetched + fetch),
            self._received.eq(self._received + (given & is_owed)),
            self._cycles.eq(self._cycles + bus.busy),
            bus.busy.eq(bus.busy & Mux(job.rest, ~self._cycles[-1], is_owed)),
            seen.eq(Mux(job.forget | core.reset, 0, seen.as_value() | sights.as_value())),
            Cat(job.reset, job.forget).eq(0),
            started.eq(1),
        ]
        m.d.comb += core.reset.eq(job.reset | ~started)
        with m.If(writes(bus, Order.job)):
            m.d.sync += [job.eq(bus.write_data), bus.busy.eq(1), seen.refused.eq(0)]
            m.d.sync += Cat(self._offering, self._fetched, self._received, self._cycles).eq(0)
        self._answer_the_host(m, answers, seen)
        return m

    def _hindrances(self, m: Module) -> tuple[Value, Value]:
        """Whether the source leaves a gap in this cycle, and whether the sink stalls."""
        dice = Signal(9, name="dice")  # a shift register of the longest period
        m.d.sync += dice.eq(Cat(~(dice[8] ^ dice[4]), dice))
        filling = self._cycles[self._sizes.filling_bits :][:2] == 0
        stalls = self._job.stalls & self.bus.busy
        return stalls & dice[0] & dice[2], stalls & (dice[7] | filling)

    def _keep_inputs(self, m: Module, fetch: Value) -> Value:
        """Drive `s_axis_tdata` with what was last fetched. Returns its whole line."""
        sizes, bus, count = self._sizes, self.bus, self._sizes.transfers_in_a_line
        part_bits, word_bits = ((n - 1).bit_length() for n in (count, sizes.line_words))
        place = self._fetched[part_bits:]
        if self._spec.loadable:  # a register takes a whole line
            place = Mux(self._job.write, self._fetched, place)
        words = []
        for number in range(ceil(self._spec.transfer_layout.size / DATA_BITS)):
            memory = block_memory(m, f"inputs_{number}", DATA_BITS, sizes.lines)
            mine = writes(bus, registers.INPUTS) & (bus.address[:word_bits] == number)
            write(m, memory, mine, bus.address[word_bits:], bus.write_data)
            words.append(read(m, memory, place, fetch))
        line, bits = Cat(words), len(words) * DATA_BITS // count
        transfer = line.rotate_left(bits).word_select(self._fetched[:part_bits], bits)
        m.d.comb += self._core.s_axis_tdata.eq(transfer)
        return line

    def _manage_the_port(
        self, m: Module, line: Value, ready: Value, answer: Value, sights: Any
    ) -> tuple[Value, Value]:
        """Returns whether the load port takes a request in this cycle, and whether it replies."""
        core, job, low_bits = self._core, self._job, counter_bits(REGISTER_BYTES)
        register = Signal(len(core.s_axil_awaddr) - low_bits, name="register")
        asked = core.s_axil_awvalid & core.s_axil_awready & core.s_axil_wready
        asked |= core.s_axil_arvalid & core.s_axil_arready
        m.d.sync += register.eq(register + asked)
        bind_writes(m, self.bus, {Order.address: register})
        m.d.comb += [
            core.s_axil_awvalid.eq(self._offering & job.write),
            core.s_axil_wvalid.eq(core.s_axil_awvalid),
            core.s_axil_arvalid.eq(self._offering & job.read),
            core.s_axil_awaddr.eq(register << low_bits),
            core.s_axil_araddr.eq(core.s_axil_awaddr),
            core.s_axil_wdata.eq(line),
            core.s_axil_wstrb.eq(-1),
            core.s_axil_bready.eq(ready),
            core.s_axil_rready.eq(ready),
        ]
        refused = core.s_axil_bvalid & core.s_axil_bresp.any()
        m.d.comb += sights.refused.eq(refused | core.s_axil_rvalid & core.s_axil_rresp.any())
        with m.If(~job.rows):
            m.d.comb += answer.eq(core.s_axil_rdata)
        return asked, (core.s_axil_bvalid | core.s_axil_rvalid) & ready

    def _answer_the_host(self, m: Module, answers: Any, seen: Any) -> None:
        """Gather the word at the host's address, a byte in each cycle."""
        bus, turn = self.bus, Signal(range(WORD_BYTES), name="turn")
        last_turn, byte = Signal.like(turn, name="last_turn"), Signal(8, name="byte")
        m.d.sync += [turn.eq(turn + 1), last_turn.eq(turn)]
        m.d.sync += bus.read_data.word_select(last_turn, 8).eq(byte)

        def offer(region: Region, values: dict[Any, Any]) -> None:
            whole = Cat(_widened(values[each], each.words * DATA_BITS) for each in region.registers)
            offset = bus.address[: counter_bits(region.words)]
            with m.If(addresses(bus, region)):
                m.d.comb += byte.eq(whole.word_select(Cat(last_turn, offset), 8))

        badge = HARNESS_MAGIC, registers.PROTOCOL_VERSION, int(self._simulated)
        digest = int(self._exported.digest[:DIGEST_DIGITS], 16)
        offer(registers.BADGE, dict(zip(Badge, (*badge, digest), strict=True)))
        offer(
            registers.REPORT, dict(zip(Report, (self._received, self._cycles, seen), strict=True))
        )
        place_bits = counter_bits(self._sizes.lines) - len(turn)
        answer = read(m, answers, Cat(turn, bus.address[:place_bits]))
        plane = bus.address[place_bits:][: counter_bits(ceil(len(answer) / 8))]
        with m.If(addresses(bus, registers.ANSWERS)):
            m.d.comb += byte.eq(answer.word_select(plane, 8))


def _widened(value: Any, bits: int) -> Value:
    return Cat(Value.cast(value), Const(0, bits))[:bits]
