"""One of the correcting core's three channels: a datapath, with its own control and buffers."""

from typing import Any

from amaranth import Cat, Module, ResetInserter, ResetSignal, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from rbfhil.hdl.datapath.datapath import Datapath
from rbfhil.hdl.ip.checks import Heard, listen, make_checks
from rbfhil.hdl.ip.correct.answers import judge, start_rows
from rbfhil.hdl.ip.correct.audit import Audit
from rbfhil.hdl.ip.correct.ballots import ballots, pins_layout
from rbfhil.hdl.ip.correct.healer import Healer, healer_ballots
from rbfhil.hdl.ip.correct.queue import Queue, place_of
from rbfhil.hdl.ip.correct.schedule import Schedule
from rbfhil.hdl.ip.correct.status import keep_status
from rbfhil.hdl.ip.correct.voting import differed, forward, majority, stands_alone, voted_registers
from rbfhil.hdl.ip.isolation import SUPPLIES, isolate
from rbfhil.hdl.ip.loading import lite
from rbfhil.hdl.ip.loading.loader import Loader
from rbfhil.hdl.ip.receiver import Receiver, RowSoFar
from rbfhil.hdl.ip.spec import OUTPUT_FIELD_BITS
from rbfhil.hdl.ip.watchdog import Traffic, keep_watch
from rbfhil.hdl.layouts import shape_layout
from rbfhil.hdl.lib.pipeline import flagged
from rbfhil.model.faults.protection import REFEREE


class Channel(wiring.Component):
    """Takes the input port's rows, and offers the agreed answers on `pins`.

    Nothing in it is trusted: it acts on the majority of the three channels' control registers, and
    times the answers itself, so that a datapath is asked only for words. It compares its `pins`
    with those `shown` at the ports. The referee has one lane, and runs disputed and audited rows.
    """

    def __init__(self, design: Schedule, number: int) -> None:
        self._design, self._number = design, number
        self._audit = Audit(design) if number == REFEREE else None
        pins = {"pins": Out(pins_layout(design)), "shown": In(pins_layout(design))}
        super().__init__(design.inputs | SUPPLIES | pins | ballots(design))

    def elaborate(self, platform: object) -> Module:
        m, design = Module(), self._design
        wrong_constant = isolate(m, self)
        heard = listen(m, design, self)
        m.submodules.healer = healer = Healer(design, self._number == REFEREE)
        for name in healer_ballots(design):
            m.d.comb += forward(getattr(healer, name), getattr(self, name))
        now, own = voted_registers(m, self.control, "control")
        loader = self._load(m, healer) if design.loadable else None
        # A commit waits for the rows, but not for an audit.
        cancel = now.flush | ~loader.now.progress.intact if loader and self._audit else now.flush
        datapath = self._datapath(m, healer, loader, cancel)

        queue, completed = Queue(m, design, now, self.pins), Signal(name="completed")
        is_open = healer.awake & loader.rows.admit if loader else healer.awake
        misread = self._receive(m, now, own, heard, is_open, completed, datapath, queue, loader)
        start, call_referee = start_rows(m, design, now, own)
        verdict = judge(m, design, self, self._number, now, own)
        queue.take_word(verdict)
        queue.send(own, heard.sink_ready)

        taken = now.offering & heard.sink_ready
        out_of_step = stands_alone(m, self.control_parity, Cat(own, loader.own if loader else []))
        faults = [healer.strayed, misread, heard.garbled, out_of_step]
        faults += [healer.awake & (wrong_constant | datapath.implausible), self._misspoke(m, taken)]
        if self._audit is not None:
            audit, failed = self._audit.run(m, now, verdict, self.answer.own.as_value(), cancel)
            start, faults = call_referee | audit, [*faults, failed]
        m.d.comb += datapath.feed.rows.valid.eq(start)
        if design.checked_ports:
            shown = self.shown
            row_out = shown.valid & heard.sink_ready & shown.transfer.user.row_end
            traffic = Traffic(completed, row_out, shown.valid, shown.ready | ~is_open)
            keep_watch(m, design, now.watchdog, own.watchdog, traffic)
            self._check_the_pins(m, own.watchdog.beat)

        strayed = self.strayed.all.as_value()
        status = keep_status(m, self.status, strayed, now.flush, verdict.outvoted, healer.swept)
        if loader is not None:
            faults += self._report(m, loader, status)
        m.d.sync += self.strayed.own.eq(Cat(faults).any())
        return m

    def _datapath(
        self, m: Module, healer: Healer, loader: Loader | None, cancel: Value
    ) -> Datapath:
        quantised, geometry = self._design.quantised, self._design.datapaths[self._number]
        is_full = self._number != REFEREE
        datapath = Datapath(geometry, banks=1, network=quantised, healed=True, watched=is_full)
        m.submodules.datapath = ResetInserter(cancel)(datapath)
        shape, output = geometry.shape(quantised.sites, quantised.bias_shift), datapath.output
        m.d.comb += [
            datapath.shape.eq(shape_layout(geometry).const(shape._asdict())),
            datapath.store.eq(healer.store),
            datapath.table_store.eq(healer.table_store),
            self.answer.own.eq(
                datapath.upcoming if is_full else Cat(output.word, output.saturated)
            ),
        ]
        if loader is not None:
            m.d.comb += datapath.shape.bias_shift.eq(loader.settings.bias_shift)
        return datapath

    def _load(self, m: Module, healer: Healer) -> Loader:
        """This channel's load port, which writes its healer's image."""
        loader = self._design.loader(m, self)
        wiring.connect(m, loader.image, healer.loader)
        m.d.comb += [
            self.load.own.eq(loader.own),
            loader.now.eq(majority(m, self.load, "load")),
            self.pins.reply.eq(loader.reply),
        ]
        return loader

    def _report(self, m: Module, loader: Loader, status: Any) -> list[Value]:
        """Let the host read the `status`. Returns what can go wrong with the port."""
        m.d.comb += [loader.alarm.eq(status.alarm), loader.failed.eq(status.failed)]
        m.d.comb += loader.corrections.eq(status.corrections)
        replies = (lite.heard(each.reply) for each in (self.pins, self.shown))
        return [differed(m, *replies, name="misreplied"), loader.spoilt]

    def _receive(
        self,
        m: Module,
        now: Any,
        own: Any,
        heard: Heard,
        is_open: Value,
        completed: Signal,
        datapath: Datapath,
        queue: Queue,
        loader: Loader | None,
    ) -> Value:
        """Keep each row for the `datapath` until it has left. Returns whether one has gone bad."""
        design, beats, feed = self._design, self._design.geometry.beats, datapath.feed
        full = (now.filling ^ now.leaving) == design.row_places
        m.d.comb += self.pins.ready.eq(is_open & ~full & ~now.padding.any() & ~ResetSignal())
        row, own_row = (RowSoFar(*(each[n] for n in RowSoFar._fields)) for each in (now, own))
        receiver, tag = Receiver(design, row, heard, self.pins.ready), Signal(design.tag_layout)
        receiver.follow(m, own_row, completed, tag, loader)
        queue.take_tag(receiver.step, tag)
        if loader is not None:
            rows = loader.rows
            m.d.comb += rows.moving.eq(receiver.step | (now.due != now.filling))
            m.d.comb += rows.occupied.eq(rows.begun | (now.leaving != now.filling) | now.offering)

        written_at = place_of(design, now.filling, now.beat, beats)
        read_at, places = place_of(design, ~now.not_started, feed.beat, beats), design.row_places
        if self._audit is not None:
            written_at, read_at = self._audit.written_at(written_at), self._audit.read_at(read_at)
            places += 1
        misread = receiver.keep(m, places << (beats - 1).bit_length(), written_at, read_at, feed)
        return flagged(m, flagged(m, datapath.reading, "read") & misread, "misread")

    def _misspoke(self, m: Module, taken: Value) -> Value:
        """Whether the ports have shown something else than this channel's pins."""
        handshakes = (Cat(each.ready, each.valid) for each in (self.pins, self.shown))
        words = (Cat(each.transfer, each.checks) for each in (self.pins, self.shown))
        ignored = differed(m, *handshakes, name="ignored")
        return ignored | differed(m, *words, name="misspoke", when=taken)

    def _check_the_pins(self, m: Module, beat: Value) -> None:
        pins, word = self.pins, Signal(OUTPUT_FIELD_BITS, name="filled_word")
        m.d.comb += [word.eq(pins.transfer.word), pins.checks.heartbeat.eq(beat)]
        m.d.comb += make_checks(
            pins.checks,
            s_axis_tready=pins.ready,
            m_axis_tvalid=pins.valid,
            m_axis_tdata=word,
            m_axis_tlast=pins.transfer.tlast,
            m_axis_tuser=pins.transfer.user.as_value(),
        )
