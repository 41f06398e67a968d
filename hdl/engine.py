"""The campaign engine's control: it loads one bank of the datapath while the other runs."""

from amaranth import Module, Mux, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from rbfhil.hdl.geometry import Geometry
from rbfhil.hdl.layouts import ROW, output_layout
from rbfhil.hdl.parts import counter_bits
from rbfhil.hdl.registers import Command


class Engine(wiring.Component):
    def __init__(self, geometry: Geometry) -> None:
        self._geometry = geometry
        address = counter_bits(geometry.sample_words)
        super().__init__(
            {
                "last_row": In(address),
                "last_beat": In(counter_bits(geometry.beats)),
                # The host's writes.
                "new_word": In(32),
                "write_trials": In(1),
                "write_command": In(1),
                "busy": Out(1),
                "capture": Out(1),
                "block_starts": Out(1),
                # To and from the injector.
                "load": Out(1),
                "load_bank": Out(1),
                "loaded": In(1),
                # To and from the datapath. The row last accepted starts at `row_address`.
                "rows": Out(stream.Signature(ROW)),
                "row_address": Out(address),
                "output": In(output_layout(geometry)),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        # A bank is claimed from the start of its load until its trial's last output has left, and
        # waiting from the end of its load until the datapath has taken its last row.
        claimed, waiting = Signal(2), Signal(2)
        remaining = Signal(self._geometry.count_bits)
        wants_load, loading, runs, run_bank = Signal(), Signal(), Signal(), Signal()
        m.d.comb += self.busy.eq(wants_load | loading | claimed.any())

        m.d.sync += [self.load.eq(0), self.block_starts.eq(0)]
        with m.If(wants_load & ~loading & ~claimed.bit_select(self.load_bank, 1)):
            m.d.sync += [self.load.eq(1), loading.eq(1), remaining.eq(remaining - 1)]
            m.d.sync += wants_load.eq(runs & (remaining != 1))
            m.d.sync += claimed.bit_select(self.load_bank, 1).eq(runs)
        with m.If(self.loaded):
            m.d.sync += [loading.eq(0), self.load_bank.eq(~self.load_bank)]
            m.d.sync += waiting.bit_select(self.load_bank, 1).eq(runs)

        rows, row, next_address = self.rows, Signal.like(self.last_row), Signal.like(self.last_row)
        last_row = rows.payload.last_row
        m.d.comb += [
            rows.valid.eq(waiting.bit_select(run_bank, 1)),
            rows.payload.bank.eq(run_bank),
            last_row.eq(row == self.last_row),
        ]
        with m.If(rows.valid & rows.ready):
            m.d.sync += [
                row.eq(Mux(last_row, 0, row + 1)),
                self.row_address.eq(next_address),
                next_address.eq(Mux(last_row, 0, next_address + self.last_beat + 1)),
            ]
            with m.If(last_row):
                m.d.sync += [waiting.bit_select(run_bank, 1).eq(0), run_bank.eq(~run_bank)]
        output = self.output
        with m.If(output.valid & output.last & output.row.last_row):
            m.d.sync += claimed.bit_select(output.row.bank, 1).eq(0)

        load, run, capture = ((self.new_word & flag.value).any() for flag in Command)
        with m.If(self.write_trials):
            m.d.sync += remaining.eq(self.new_word)
        with m.If(self.write_command & self.busy):
            m.d.sync += wants_load.eq(0)
        with m.Elif(self.write_command):
            m.d.sync += [wants_load.eq(load), runs.eq(run), self.capture.eq(capture)]
            m.d.sync += [self.load_bank.eq(0), run_bank.eq(0), self.block_starts.eq(run)]
            m.d.sync += [claimed.eq(run & ~load), waiting.eq(run & ~load)]
        return m
