"""The sequencer of a block of trials, and the memory of the rows that it runs."""

from amaranth import Module, Mux, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from rbfhil.hdl.bus import HOST, bind_writes, writes
from rbfhil.hdl.geometry import Geometry
from rbfhil.hdl.layouts import BLOCK, LOAD, feed_signature, output_layout, shape_layout
from rbfhil.hdl.lib.memory import block_memory, read, write
from rbfhil.hdl.lib.pipeline import counter_bits, registered
from rbfhil.hdl.registers import INPUTS, Command, Control, beat_stride


class Engine(wiring.Component):
    """Carries out the `host`'s commands, and is `busy` until their last word has been tallied.

    For each trial it has one bank of the datapath filled through `load`, and then sends every row
    to that bank through `feed`. The other bank loads meanwhile. It watches the datapath's `output`
    to see when a bank is free again, and steers the scorer through `block`.
    """

    def __init__(self, geometry: Geometry) -> None:
        self._geometry = geometry
        ports = {"host": In(HOST), "shape": In(shape_layout(geometry)), "busy": Out(1)}
        ports |= {"load": Out(LOAD), "feed": Out(feed_signature(geometry)), "block": Out(BLOCK)}
        super().__init__(ports | {"output": In(output_layout(geometry))})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        host, load, block, rows = self.host, self.load, self.block, self.feed.rows
        # A bank is claimed from the start of its load until its trial's last output has left, and
        # waiting from the end of its load until the datapath has taken its last row.
        claimed, waiting = Signal(2), Signal(2, name="waiting")
        remaining = Signal(self._geometry.count_bits)
        wants_load, loading, runs, run_bank = Signal(), Signal(), Signal(), Signal()
        working = wants_load | loading | claimed.any()
        m.d.comb += self.busy.eq(working | block.draining)
        m.d.comb += block.running.eq(registered(m, self.busy, "running"))

        m.d.sync += [load.start.eq(0), block.start.eq(0)]
        with m.If(wants_load & ~loading & ~claimed.bit_select(load.bank, 1)):
            m.d.sync += [load.start.eq(1), loading.eq(1), remaining.eq(remaining - 1)]
            m.d.sync += wants_load.eq(runs & (remaining != 1))
            m.d.sync += claimed.bit_select(load.bank, 1).eq(runs)
        with m.If(load.done):
            m.d.sync += [loading.eq(0), load.bank.eq(~load.bank)]
            m.d.sync += waiting.bit_select(load.bank, 1).eq(runs)

        m.d.comb += [rows.valid.eq(waiting.bit_select(run_bank, 1)), rows.payload.bank.eq(run_bank)]
        self._read_inputs(m, self._count_rows(m) + self.feed.beat)
        with m.If(rows.valid & rows.ready & rows.payload.last_row):
            m.d.sync += [waiting.bit_select(run_bank, 1).eq(0), run_bank.eq(~run_bank)]
        with m.If(self.output.valid & self.output.last & self.output.row.last_row):
            m.d.sync += claimed.bit_select(self.output.row.bank, 1).eq(0)

        bind_writes(m, host, {Control.trials: remaining})
        fill, run, capture = ((host.write_data & flag.value).any() for flag in Command)
        with m.If(writes(host, Control.command) & working):
            m.d.sync += wants_load.eq(0)
        with m.Elif(writes(host, Control.command)):
            m.d.sync += [wants_load.eq(fill), runs.eq(run), block.capture.eq(capture)]
            m.d.sync += [load.bank.eq(0), run_bank.eq(0), block.start.eq(run)]
            m.d.sync += [claimed.eq(run & ~fill), waiting.eq(run & ~fill)]
        return m

    def _count_rows(self, m: Module) -> Value:
        """Mark each trial's last row. Returns the address of the row that was accepted last."""
        rows, last = self.feed.rows, self.feed.rows.payload.last_row
        bits = counter_bits(self._geometry.sample_words)
        row, last_row, address, following = Signal(bits), Signal(bits), Signal(bits), Signal(bits)
        bind_writes(m, self.host, {Control.last_row: last_row})
        m.d.comb += last.eq(row == last_row)
        with m.If(rows.valid & rows.ready):
            m.d.sync += [row.eq(Mux(last, 0, row + 1)), address.eq(following)]
            m.d.sync += following.eq(Mux(last, 0, following + self.shape.last_beat + 1))
        return address

    def _read_inputs(self, m: Module, address: Value) -> None:
        """Feed the beat at `address` one cycle later, from one memory for each column."""
        geometry, host = self._geometry, self.host
        column_bits = beat_stride(geometry.inputs_per_cycle).bit_length() - 1
        for column, word in enumerate(self.feed.z):
            memory = block_memory(m, f"inputs_{column}", geometry.bits, geometry.sample_words)
            mine = host.address[:column_bits] == column if column_bits else 1
            enable = writes(host, INPUTS) & mine
            write(m, memory, enable, host.address[column_bits:], host.write_data)
            m.d.comb += word.eq(read(m, memory, address))
