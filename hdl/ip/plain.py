"""The plain core: one network in the campaigns' datapath, between two AXI4-Stream ports."""

from typing import Any

from amaranth import Cat, Module, ResetSignal, Signal, Value
from amaranth.lib import data, stream, wiring
from amaranth.lib.fifo import SyncFIFO, SyncFIFOBuffered
from amaranth.lib.wiring import In, Out

from rbfhil.hdl.datapath.datapath import Datapath
from rbfhil.hdl.ip.faults import FaultRegisters
from rbfhil.hdl.ip.loading.image import Copier
from rbfhil.hdl.ip.loading.lite import REPLY, pins_of
from rbfhil.hdl.ip.loading.settings import settings_signature
from rbfhil.hdl.ip.receiver import Receiver, RowSoFar
from rbfhil.hdl.ip.spec import CoreSpec, powered_up
from rbfhil.hdl.ip.winner import winner
from rbfhil.hdl.layouts import feed_signature, shape_layout
from rbfhil.hdl.lib.memory import block_memory, read, write
from rbfhil.hdl.lib.pipeline import mark_replica
from rbfhil.model.faults.protection import UNPROTECTED


class PlainSpec(CoreSpec):
    """Describes a `PlainCore`."""

    protection = UNPROTECTED
    control_cells = 250

    def gateware(self) -> wiring.Component:
        return PlainCore(self)


class _RowBuffer(wiring.Component):
    """Gathers `transfers` into rows, and holds each on `feed` while the datapath reads it.

    `completed` is high, with the row's `tag`, in the cycle before a row is offered. `padding` is as
    in `RowSoFar`. In a loadable core, a row that has `begun` is a bad row once it is `torn`.
    """

    def __init__(self, design: CoreSpec) -> None:
        self._design = design
        transfer = data.StructLayout({"fields": design.transfer_layout, "tlast": 1})
        ports = {"transfers": In(stream.Signature(transfer)), "padding": Out(1)}
        ports |= {"completed": Out(1), "tag": Out(design.tag_layout)}
        if design.loadable:
            settings = In(settings_signature(design.geometry))
            ports |= {"begun": Out(1), "torn": In(1), "settings": settings}
        super().__init__(ports | {"feed": Out(feed_signature(design.geometry))})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        geometry, transfers, feed = self._design.geometry, self.transfers, self.feed
        places = self._design.row_places
        # Naming these otherwise would change the netlist, on which saved checkpoints rest.
        filling, running = (
            Signal(range(places)),
            Signal(range(places), init=places - 1, name="running"),
        )
        beat, padding, clipped_before = (
            Signal.like(feed.beat),
            self.padding,
            Signal(name="clipped_before"),
        )
        row = RowSoFar(filling, beat, padding, clipped_before, Signal(name="beyond_before"))
        taken, offered = transfers.valid & transfers.ready, transfers.payload
        receiver = Receiver(self._design, row, taken, offered.fields, offered.tlast)
        m.d.comb += transfers.ready.eq((filling != running) & ~padding)
        loaded = self.settings if self._design.loadable else None
        receiver.follow(m, row, self.completed, self.tag, loaded)
        m.d.comb += feed.rows.valid.eq(filling != (running + 1)[: len(running)])
        with m.If(feed.rows.valid & feed.rows.ready):
            m.d.sync += running.eq(running + 1)
        if self._design.loadable:
            m.d.comb += self.begun.eq(beat != 0)
            with m.If(self.torn):
                m.d.sync += clipped_before.eq(1)

        beat_bits = (geometry.beats - 1).bit_length()
        rows = block_memory(m, "rows", len(receiver.words), places << beat_bits)
        write(m, rows, receiver.step, Cat(beat[:beat_bits], filling), receiver.words)
        m.d.comb += feed.z.eq(read(m, rows, Cat(feed.beat[:beat_bits], running)))
        return m


class PlainCore(wiring.Component):
    """Takes rows on `s_axis_*` and answers on `m_axis_*`, after `CoreSpec.latency` cycles.

    The datapath cannot stall, so a row is let in only when the output queue has room for its
    words. With fault registers, the `fault_*` ports carry the fields of `command_layout`. A
    `replica` is one of several equal cores, which synthesis must keep apart. If it is loadable,
    its port reports the `alarm` that they share.
    """

    def __init__(self, design: CoreSpec, replica: bool = False) -> None:
        self._design, self._replica = design, replica
        super().__init__(design.ports | ({"alarm": In(1)} if replica and design.loadable else {}))

    def elaborate(self, platform: object) -> Module:
        m = Module()
        design, geometry, quantised = self._design, self._design.geometry, self._design.quantised
        if self._replica:
            mark_replica(m)
        m.submodules.buffer = buffer = _RowBuffer(design)
        m.submodules.datapath = datapath = Datapath(geometry, banks=1, network=quantised)
        m.submodules.tags = tags = SyncFIFO(width=len(Cat(buffer.tag)), depth=design.rows_in_flight)

        wiring.connect(m, buffer.feed, datapath.feed)
        shape = geometry.shape(quantised.sites, quantised.bias_shift)
        m.d.comb += [
            datapath.shape.eq(shape_layout(geometry).const(shape._asdict())),
            tags.w_en.eq(buffer.completed),
            tags.w_data.eq(buffer.tag),
            tags.r_en.eq(datapath.output.valid & datapath.output.last),
        ]

        row_left = self._queue_outputs(m, datapath.output, design.tag_layout(tags.r_data))
        rows_inside = Signal(range(design.rows_in_flight + 1))
        m.d.sync += rows_inside.eq(rows_inside + buffer.completed - row_left)
        awake = powered_up(m)
        admit = (rows_inside != design.rows_in_flight) & awake & ~ResetSignal()
        if design.fault_registers:
            admit &= self._inject_faults(m, datapath, tags.r_rdy | buffer.padding | ~awake)
        elif design.loadable:
            rows = self._load(m, datapath, buffer, awake)
            arriving = buffer.transfers.valid & buffer.transfers.ready | buffer.padding
            m.d.comb += rows.moving.eq(arriving | tags.r_rdy)
            m.d.comb += rows.occupied.eq(buffer.begun | rows_inside.any())
            admit &= rows.admit
        else:
            # A register, since Amaranth would carry a constant into the lanes. Synthesis would
            # then fold their storage into logic, in which a group's copies share their words.
            never = Signal.like(datapath.store, name="never")
            m.d.sync += never.eq(0)
            m.d.comb += datapath.store.eq(never)
        m.d.comb += [
            buffer.transfers.valid.eq(self.s_axis_tvalid & admit),
            buffer.transfers.payload.fields.eq(self.s_axis_tdata),
            buffer.transfers.payload.tlast.eq(self.s_axis_tlast),
            self.s_axis_tready.eq(buffer.transfers.ready & admit),
        ]
        return m

    def _queue_outputs(self, m: Module, output: Any, tag: Any) -> Value:
        """Queue the words for `m_axis_*`. Returns whether a row's last word leaves this cycle."""
        design = self._design
        layout = data.StructLayout(
            {"word": output.word.shape(), "tlast": 1, "user": design.user_layout}
        )
        depth = design.rows_in_flight * design.geometry.outputs
        m.submodules.queue = queue = SyncFIFOBuffered(width=layout.size, depth=max(depth, 2))
        newest, oldest = layout(queue.w_data), layout(queue.r_data)
        m.d.comb += [
            queue.w_en.eq(output.valid),
            newest.word.eq(output.word),
            newest.tlast.eq(output.last & tag.tlast),
            newest.user.row_end.eq(output.last),
            newest.user.saturated.eq(output.saturated),
            newest.user.bad_row.eq(tag.bad_row),
            queue.r_en.eq(self.m_axis_tready),
            self.m_axis_tvalid.eq(queue.r_rdy & ~ResetSignal()),
            self.m_axis_tdata.eq(oldest.word),
            self.m_axis_tlast.eq(oldest.tlast),
            self.m_axis_tuser.eq(oldest.user),
        ]
        if design.quantised.network.classes:
            m.d.comb += newest.user.winner.eq(winner(m, design.geometry, output))
        if design.checks_range:
            m.d.comb += newest.user.out_of_range.eq(tag.out_of_range)
        return queue.r_rdy & queue.r_en & oldest.user.row_end

    def _load(self, m: Module, datapath: Datapath, buffer: _RowBuffer, awake: Value) -> Any:
        """Attach the `s_axil_*` ports. Returns the loader's side of the rows."""
        loader = self._design.loader(m, self)
        m.submodules.copier = copier = Copier(self._design.geometry, self._design.contents)
        wiring.connect(m, loader.image, copier.loader)
        wiring.connect(m, loader.settings, buffer.settings)
        m.d.comb += [
            pins_of(self, REPLY).eq(loader.reply),
            loader.now.eq(loader.own),
            loader.alarm.eq(self.alarm if self._replica else 0),
            loader.rows.begun.eq(buffer.begun),
            buffer.torn.eq(loader.rows.torn),
            copier.awake.eq(awake),
            datapath.store.eq(copier.store),
            datapath.shape.bias_shift.eq(loader.settings.bias_shift),
        ]
        return loader.rows

    def _inject_faults(self, m: Module, datapath: Datapath, hold: Value) -> Value:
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
            datapath.store.eq(faults.store),
        ]
        return faults.commands.ready
