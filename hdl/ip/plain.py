"""The plain core: one network in the campaigns' datapath, between two AXI4-Stream ports."""

from typing import Any, NamedTuple

from amaranth import Cat, Module, ResetSignal, Signal, Value
from amaranth.lib import data, wiring
from amaranth.lib.fifo import SyncFIFO, SyncFIFOBuffered

from rbfhil.hdl.datapath.datapath import Datapath
from rbfhil.hdl.ip.checks import Heard, listen
from rbfhil.hdl.ip.faults import FaultRegisters
from rbfhil.hdl.ip.loading.image import Copier
from rbfhil.hdl.ip.loading.lite import REPLY, pins_of
from rbfhil.hdl.ip.loading.loader import Loader
from rbfhil.hdl.ip.row_buffer import RowBuffer
from rbfhil.hdl.ip.spec import OUTPUT_FIELD_BITS, CoreSpec, powered_up
from rbfhil.hdl.ip.watchdog import Traffic
from rbfhil.hdl.ip.winner import winner
from rbfhil.hdl.layouts import shape_layout
from rbfhil.hdl.lib.memory import spare_the_constants, unless_reset
from rbfhil.model.faults.protection import UNPROTECTED


class PlainSpec(CoreSpec):
    """Describes a `PlainCore`."""

    protection = UNPROTECTED
    control_cells = 250

    def gateware(self) -> wiring.Component:
        return PlainCore(self)


class Workings(NamedTuple):
    """What a protection needs to know of a plain core's inside."""

    datapath: Datapath
    loader: Loader | None
    awake: Value
    #: The beat that the datapath asked for a cycle ago has gone bad.
    misread: Value
    traffic: Traffic


class _ChannelsFifo(SyncFIFO):
    """For words so narrow that one fault could spoil them alike in two channels."""

    def elaborate(self, platform: object) -> Module:
        m = super().elaborate(platform)
        spare_the_constants(m.submodules.storage)
        return m


class PlainCore(wiring.Component):
    """Takes rows on `s_axis_*` and answers on `m_axis_*`, after `CoreSpec.latency` cycles.

    The datapath cannot stall, so a row is let in only when the output queue has room for its
    words. With fault registers, the `fault_*` ports carry the fields of `command_layout`.
    """

    def __init__(self, design: CoreSpec, **further_ports: wiring.Member) -> None:
        self._design = design
        super().__init__(design.ports | further_ports)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        self._build(m, listen(m, self._design, self))
        return m

    def _build(self, m: Module, heard: Heard) -> Workings:
        design, geometry, quantised = self._design, self._design.geometry, self._design.quantised
        m.submodules.datapath = datapath = Datapath(
            geometry, banks=1, network=quantised, watch=design.watch
        )
        shape = geometry.shape(quantised.sites, quantised.bias_shift)
        m.d.comb += datapath.shape.eq(shape_layout(geometry).const(shape._asdict()))
        awake, store = powered_up(m), Signal.like(datapath.store, name="store")
        m.d.comb += [datapath.store.eq(store), datapath.store.valid.eq(unless_reset(store.valid))]

        loader = self._load(m, datapath, store, awake) if design.loadable else None
        m.submodules.buffer = buffer = RowBuffer(design, heard, loader)
        fifo = _ChannelsFifo if design.protection.channels > 1 else SyncFIFO
        m.submodules.tags = tags = fifo(width=len(Cat(buffer.tag)), depth=design.rows_in_flight)
        wiring.connect(m, buffer.feed, datapath.feed)
        m.d.comb += [
            buffer.reading.eq(datapath.reading),
            tags.w_en.eq(buffer.completed),
            tags.w_data.eq(buffer.tag),
            tags.r_en.eq(datapath.output.valid & datapath.output.last),
        ]
        tag = design.tag_layout(tags.r_data)
        row_left = self._queue_outputs(m, datapath.output, tag, heard.sink_ready)
        rows_inside = Signal(range(design.rows_in_flight + 1))
        m.d.sync += rows_inside.eq(rows_inside + buffer.completed - row_left)

        is_open = awake
        if design.fault_registers:
            is_open &= self._inject_faults(m, datapath, store, tags.r_rdy | buffer.padding | ~awake)
        elif loader is not None:
            m.d.comb += loader.rows.moving.eq(buffer.step | tags.r_rdy)
            m.d.comb += loader.rows.occupied.eq(loader.rows.begun | rows_inside.any())
            is_open &= loader.rows.admit
        else:
            # A register, since Amaranth would carry a constant into the lanes. Synthesis would
            # then fold their storage into logic, in which a group's copies share their words.
            m.d.sync += store.eq(0)
        has_room = rows_inside != design.rows_in_flight
        m.d.comb += buffer.admit.eq(is_open & has_room & ~ResetSignal())
        m.d.comb += self.s_axis_tready.eq(buffer.ready)
        traffic = Traffic(buffer.completed, row_left, self.m_axis_tvalid, buffer.ready | ~is_open)
        return Workings(datapath, loader, awake, buffer.misread, traffic)

    def _queue_outputs(self, m: Module, output: Any, tag: Any, sink_ready: Value) -> Value:
        """Queue the words for `m_axis_*`. Returns whether a row's last word leaves this cycle."""
        design = self._design
        layout = data.StructLayout(
            {"word": output.word.shape(), "tlast": 1, "user": design.user_layout}
        )
        depth = design.rows_in_flight * design.geometry.outputs
        m.submodules.queue = queue = SyncFIFOBuffered(width=layout.size, depth=max(depth, 2))
        newest, oldest = Signal(layout, name="newest"), layout(queue.r_data)
        m.d.comb += [
            queue.w_en.eq(output.valid),
            queue.w_data.eq(newest),
            newest.word.eq(output.word),
            newest.tlast.eq(output.last & tag.tlast),
            newest.user.row_end.eq(output.last),
            newest.user.saturated.eq(output.saturated),
            newest.user.bad_row.eq(tag.bad_row),
            queue.r_en.eq(sink_ready),
            self.m_axis_tvalid.eq(queue.r_rdy & ~ResetSignal()),
            self.m_axis_tdata.eq(oldest.word),
            self.m_axis_tlast.eq(oldest.tlast),
            self.m_axis_tuser.eq(oldest.user),
        ]
        if design.quantised.network.classes:
            m.d.comb += newest.user.winner.eq(winner(m, design.geometry, output))
        if design.checks_range:
            m.d.comb += newest.user.out_of_range.eq(tag.out_of_range)
        if "parity" in design.checks:
            # It is odd in the queue, so that a place that was never written fails.
            sign = newest.word[-1].replicate((OUTPUT_FIELD_BITS - len(newest.word)) % 2)
            ones = Cat(newest, sign).xor()
            m.d.comb += layout(queue.w_data).user.parity.eq(~ones)
            m.d.comb += design.user_layout(self.m_axis_tuser).parity.eq(~oldest.user.parity)
        return queue.r_rdy & queue.r_en & oldest.user.row_end

    def _load(self, m: Module, datapath: Datapath, store: Any, awake: Value) -> Loader:
        """Attach the `s_axil_*` ports."""
        loader = self._design.loader(m, self)
        m.submodules.copier = copier = Copier(self._design.geometry, self._design.contents)
        wiring.connect(m, loader.image, copier.loader)
        m.d.comb += [
            pins_of(self, REPLY).eq(loader.reply),
            loader.now.eq(loader.own),
            copier.awake.eq(awake),
            store.eq(self._as_stored(m, copier.store, loader)),
            datapath.shape.bias_shift.eq(loader.settings.bias_shift),
        ]
        return loader

    def _as_stored(self, m: Module, copied: Any, loader: Loader) -> Any:
        """What the datapath gets of a word that a commit has `copied`."""
        return copied

    def _inject_faults(self, m: Module, datapath: Datapath, store: Any, hold: Value) -> Value:
        """Attach the `fault_*` ports. Returns whether the stored words are at rest."""
        m.submodules.faults = faults = FaultRegisters(self._design.geometry, self._design.quantised)
        command = faults.commands.payload
        m.d.comb += [
            faults.shape.eq(datapath.shape),
            faults.hold.eq(hold),
            faults.commands.valid.eq(self.fault_valid),
            *(command[name].eq(getattr(self, f"fault_{name}")) for name, _ in command.shape()),
            self.fault_ready.eq(faults.commands.ready & ~ResetSignal()),
            self.fault_saturated.eq(faults.saturated),
            store.eq(faults.store),
        ]
        return faults.commands.ready
