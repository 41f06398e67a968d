"""The exported core: one network in the campaigns' datapath, between two AXI4-Stream ports."""

from dataclasses import dataclass
from functools import cached_property
from math import ceil
from typing import Any

from amaranth import Cat, Module, Mux, ResetSignal, Signal, Value, signed
from amaranth.lib import data, stream, wiring
from amaranth.lib.fifo import SyncFIFO, SyncFIFOBuffered
from amaranth.lib.wiring import In, Out

from rbfhil.hdl.datapath.datapath import Datapath, latency
from rbfhil.hdl.datapath.walk import CYCLES_TO_A_WORD
from rbfhil.hdl.geometry import Geometry
from rbfhil.hdl.layouts import feed_signature, shape_layout
from rbfhil.hdl.lib.memory import block_memory, read, write
from rbfhil.hdl.lib.pipeline import counter_bits, mark_replica
from rbfhil.hdl.loading.contents import Contents
from rbfhil.hdl.loading.image import Copier
from rbfhil.hdl.loading.lite import REPLY, lite_ports, pins_of
from rbfhil.hdl.loading.loader import Loader
from rbfhil.hdl.loading.register_map import address_bits
from rbfhil.hdl.loading.settings import settings_signature
from rbfhil.hdl.stream.faults import FaultRegisters, command_layout
from rbfhil.hdl.stream.words import clip, out_of_range, winner
from rbfhil.model.faults.protection import UNPROTECTED, Protection
from rbfhil.model.numbers.quantise import Quantised

OUTPUT_FIELD_BITS = 32
#: From a word's write into the output queue until it is offered.
_QUEUE_CYCLES = 2
#: An iCE40's block RAMs read zero for about 3 µs after configuration: this long at 170 MHz.
POWER_UP_CYCLES = 512
#: Besides waiting and copying, a commit closes the input, starts the walk and judges the checksum.
_COMMIT_STEPS = 4


@dataclass(frozen=True)
class StreamDesign:
    """Describes an exported core. Its gateware, test vectors and data sheet all read this."""

    geometry: Geometry
    quantised: Quantised
    fault_registers: bool
    protection: Protection = UNPROTECTED
    loadable: bool = False

    @cached_property
    def contents(self) -> Contents:
        """What a load port would take, to run this network."""
        return Contents(self.quantised)

    @property
    def input_field_bits(self) -> int:
        """An input word travels as an integer of 8, 16 or 32 bits."""
        return 1 << (self.geometry.bits - 1).bit_length()

    @property
    def transfer_layout(self) -> data.ArrayLayout:
        return data.ArrayLayout(signed(self.input_field_bits), self.geometry.inputs_per_cycle)

    @property
    def user_layout(self) -> data.StructLayout:
        """The bits of `m_axis_tuser`. `winner` is a classifier's class, on a row's last word."""
        classes = self.quantised.network.classes
        fields = {"row_end": 1, "saturated": 1, "bad_row": 1}
        if classes:
            fields["winner"] = counter_bits(len(classes))
        if self.protection.announces:
            fields |= {"out_of_range": 1, "untrusted": 1, "parity": 1}
        return data.StructLayout(fields)

    @property
    def tag_layout(self) -> data.StructLayout:
        """What a row's outputs must know of how it came in."""
        checked = {"out_of_range": 1} if self.protection.announces else {}
        return data.StructLayout({"tlast": 1, "bad_row": 1, **checked})

    @property
    def ports(self) -> dict[str, wiring.Member]:
        """All but the clock and the reset."""
        ports = {
            "s_axis_tvalid": In(1),
            "s_axis_tready": Out(1),
            "s_axis_tdata": In(self.transfer_layout.size),
            "s_axis_tlast": In(1),
            "m_axis_tvalid": Out(1),
            "m_axis_tready": In(1),
            "m_axis_tdata": Out(OUTPUT_FIELD_BITS),
            "m_axis_tlast": Out(1),
            "m_axis_tuser": Out(self.user_layout.size),
        }
        if self.fault_registers:
            ports |= {"fault_valid": In(1), "fault_ready": Out(1)}
            ports |= {f"fault_{name}": In(f.width) for name, f in command_layout(self.geometry)}
            ports |= {"fault_saturated": Out(1)}
        if self.loadable:
            ports |= lite_ports(address_bits(len(self.contents.words)))
        return ports

    def gateware(self) -> wiring.Component:
        return StreamCore(self)

    @property
    def row_cycles(self) -> int:
        """The cycles from one row to the next, at full speed."""
        return self.geometry.inference_cycles(self.quantised.sites)

    @property
    def slowest_row_cycles(self) -> int:
        """The same while a fault is present."""
        return self.row_cycles

    @property
    def latency(self) -> int:
        """Cycles from a row's last input transfer to its first output transfer, in an idle core."""
        return 1 + self.answer_cycles(self.geometry) + _QUEUE_CYCLES

    def answer_cycles(self, geometry: Geometry) -> int:
        """From the cycle in which a datapath of `geometry` takes a row, to its first word."""
        cycles = geometry.inference_cycles(self.quantised.sites)
        return cycles - cycles // geometry.slots + geometry.beats + latency(geometry)

    @property
    def rows_in_flight(self) -> int:
        """The rows let in at once: enough to keep the datapath busy if the sink is always ready."""
        stay = self.geometry.beats + self.latency + self.geometry.outputs
        return ceil(stay / self.row_cycles)

    @property
    def copy_cycles(self) -> int:
        """The most that a commit takes to bring the words to an idle datapath."""
        return CYCLES_TO_A_WORD * len(self.contents.words)

    @property
    def commit_cycles(self) -> int:
        """The most that a commit takes in all. The rows inside and one that has begun go first."""
        rows = self.latency + (self.rows_in_flight + 2) * self.slowest_row_cycles
        return rows + self.copy_cycles + _COMMIT_STEPS

    def loader(self, m: Module, core: Any) -> Loader:
        """Add a `Loader` to `m`, which listens to the AXI4-Lite pins of `core`."""
        m.submodules.loader = loader = Loader(
            self.geometry, self.contents, self.commit_cycles, self.protection.announces
        )
        m.d.comb += loader.request.eq(pins_of(core, loader.request.shape()))
        return loader


def powered_up(m: Module) -> Value:
    """Rises `POWER_UP_CYCLES` after configuration. A reset does not start the wait again."""
    age = Signal(range(2 * POWER_UP_CYCLES), reset_less=True)
    # It counts on to all ones, from where an upset of the top bit heals in one cycle.
    with m.If(~age.all()):
        m.d.sync += age.eq(age + 1)
    return age[-1]


class _RowBuffer(wiring.Component):
    """Gathers `transfers` into rows, and holds each on `feed` while the datapath reads it.

    `completed` is high, with the row's `tag`, in the cycle before a row is offered. After an early
    TLAST, `padding` is high while the row's other beats are filled with zeros. In a
    loadable core, a row that has `begun` is a bad row once it is `torn`.
    """

    def __init__(self, design: StreamDesign) -> None:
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
        # Two places do when a row can come in within the time that another takes to run.
        places = 2 if self._design.row_cycles > geometry.beats else 4
        filling, running = Signal(range(places)), Signal(range(places), init=places - 1)
        beat, padding, clipped_before = Signal.like(feed.beat), self.padding, Signal()
        last_beat = beat == geometry.beats - 1
        accepted = transfers.valid & transfers.ready
        words, clipped = clip(geometry, self._design.quantised, transfers.payload.fields, last_beat)
        m.d.comb += [
            transfers.ready.eq((filling != running) & ~padding),
            self.completed.eq((accepted | padding) & last_beat),
            self.tag.tlast.eq(padding | transfers.payload.tlast),
            self.tag.bad_row.eq(padding | clipped_before | clipped),
            feed.rows.valid.eq(filling != (running + 1)[: len(running)]),
        ]
        with m.If(self.completed):
            m.d.sync += [beat.eq(0), padding.eq(0), clipped_before.eq(0), filling.eq(filling + 1)]
        with m.Elif(accepted | padding):
            m.d.sync += [beat.eq(beat + 1), padding.eq(self.tag.tlast)]
            m.d.sync += clipped_before.eq(self.tag.bad_row)
        with m.If(feed.rows.valid & feed.rows.ready):
            m.d.sync += running.eq(running + 1)
        if self._design.loadable:
            m.d.comb += self.begun.eq(beat != 0)
            with m.If(self.torn):
                m.d.sync += clipped_before.eq(1)

        beat_bits = (geometry.beats - 1).bit_length()
        rows = block_memory(m, "rows", len(words), places << beat_bits)
        words = Mux(padding, 0, words)
        write(m, rows, accepted | padding, Cat(beat[:beat_bits], filling), words)
        if self._design.protection.announces:
            loaded = self.settings if self._design.loadable else None
            checked = geometry, self._design.quantised, words, beat, loaded
            before, beyond = Signal(), out_of_range(m, *checked)
            m.d.comb += self.tag.out_of_range.eq(before | beyond)
            with m.If(accepted | padding):
                m.d.sync += before.eq(self.tag.out_of_range & ~last_beat)
        m.d.comb += feed.z.eq(read(m, rows, Cat(feed.beat[:beat_bits], running)))
        return m


class StreamCore(wiring.Component):
    """Takes rows on `s_axis_*` and answers on `m_axis_*`, after `StreamDesign.latency` cycles.

    The datapath cannot stall, so a row is let in only when the output queue has room for its
    words. With fault registers, the `fault_*` ports carry the fields of `command_layout`. A
    `replica` is one of several equal cores, which synthesis must keep apart. If it is loadable,
    its port reports the `alarm` that they share.
    """

    def __init__(self, design: StreamDesign, replica: bool = False) -> None:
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
        if design.protection.announces:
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
