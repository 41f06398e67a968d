"""One of the correcting core's three channels: a datapath, with its own control and buffers."""

from typing import Any

from amaranth import Cat, Const, Module, ResetInserter, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from rbfhil.hdl.datapath.datapath import Datapath
from rbfhil.hdl.datapath.multipliers import Watch
from rbfhil.hdl.ip.checks import listen, make_checks
from rbfhil.hdl.ip.correct.answers import judge, start_rows
from rbfhil.hdl.ip.correct.audit import Audit
from rbfhil.hdl.ip.correct.ballots import ballots, pins_layout
from rbfhil.hdl.ip.correct.healer import Healer, healer_ballots
from rbfhil.hdl.ip.correct.queue import Queue
from rbfhil.hdl.ip.correct.rows import Rows
from rbfhil.hdl.ip.correct.schedule import Schedule
from rbfhil.hdl.ip.correct.status import keep_status
from rbfhil.hdl.ip.correct.voting import differed, forward, majority, outsiders, voted_registers
from rbfhil.hdl.ip.isolation import SUPPLIES, isolate
from rbfhil.hdl.ip.loading import lite
from rbfhil.hdl.ip.loading.loader import Loader
from rbfhil.hdl.ip.loading.self_test import as_tested
from rbfhil.hdl.ip.spec import OUTPUT_FIELD_BITS
from rbfhil.hdl.ip.watchdog import Traffic, keep_watch
from rbfhil.hdl.layouts import shape_layout
from rbfhil.model.faults.protection import REFEREE


class Channel(wiring.Component):
    """Takes the input port's rows, and offers the agreed answers on `pins`.

    Nothing in it is trusted: it acts on the majority of the three channels' control registers, and
    times the answers itself, so that a datapath is asked only for words. It compares its `pins`
    with those `shown` at the ports, and with checked ports it `objects` at once to another word.
    The referee has one lane, and runs disputed and audited rows.
    """

    def __init__(self, design: Schedule, number: int) -> None:
        self._design, self._number = design, number
        self._audit = Audit(design) if number == REFEREE else None
        pins = {"pins": Out(pins_layout(design)), "shown": In(pins_layout(design))}
        if design.checked_ports:
            pins["objects"] = Out(1)
        super().__init__(design.inputs | SUPPLIES | pins | ballots(design))

    def elaborate(self, platform: object) -> Module:
        m, design = Module(), self._design
        isolate(m, self)
        heard = listen(m, design, self)
        m.submodules.healer = healer = Healer(design, self._number == REFEREE)
        for name in healer_ballots(design):
            m.d.comb += forward(getattr(healer, name), getattr(self, name))
        now, own = voted_registers(m, self.control, "control")
        loader = self._load(m, healer) if design.loadable else None
        flush = now.flush
        if loader is not None and self._audit is not None:
            flush |= ~loader.now.progress.intact  # a commit does not wait for an audit
        datapath = self._datapath(m, healer, loader, flush)
        heals = loader.now.progress.whole if loader else Const(1)

        admit = loader.rows.admit if loader else Const(1)
        queue, rows = Queue(m, design, now, self.pins), Rows(m, design, now, heard, self.pins.ready)
        rows.take(own, healer.awake & admit, queue, loader)
        misread = rows.give(datapath, self._audit)
        start, call_referee = start_rows(m, design, now, own)
        verdict = judge(m, design, self, self._number, now, own)
        queue.take_word(verdict)
        queue.send(own, heard.sink_ready)

        taken = now.offering & heard.sink_ready
        faults = [healer.spoilt, misread, heard.garbled]
        faults += [healer.awake & datapath.implausible, self._misspoke(m, taken)]
        if self._audit is not None:
            answer, cancel = self.answer.own.as_value(), now.flush | ~heals
            ends = flush if loader else cancel
            audit, failed = self._audit.run(m, now, verdict, answer, cancel, ends)
            start, faults = call_referee | audit, [*faults, failed]
        m.d.comb += datapath.feed.rows.valid.eq(start)
        if design.checked_ports:
            shown = self.shown
            row_out = shown.valid & heard.sink_ready & shown.transfer.user.row_end
            willing = shown.ready | ~healer.waited | ~admit
            traffic = Traffic(rows.completed, row_out, shown.valid, willing)
            keep_watch(m, design, now.watchdog, own.watchdog, traffic)
            self._check_the_pins(m, own.watchdog.beat)
            m.d.comb += datapath.tick.eq(now.watchdog.beat)

        state = Cat(own, self.walk.own, healer.word_parity, loader.own if loader else [])
        strayed = self.strayed.all.as_value() | outsiders(m, self.parities, state)
        status = keep_status(
            m, self.status, strayed, now.flush, verdict.outvoted, healer.swept, heals
        )
        if loader is not None:
            faults += self._report(m, loader, status)
        m.d.sync += self.strayed.own.eq(Cat(faults).any())
        return m

    def _datapath(self, m: Module, healer: Healer, loader: Loader | None, flush: Value) -> Datapath:
        quantised, geometry = self._design.quantised, self._design.datapaths[self._number]
        is_full = self._number != REFEREE
        watch = self._design.watch if is_full else Watch.NONE
        datapath = Datapath(geometry, banks=1, network=quantised, healed=True, watch=watch)
        m.submodules.datapath = ResetInserter(flush)(datapath)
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
            tested = as_tested(m, healer.store, loader.now.progress.tested, self._number)
            m.d.comb += datapath.store.eq(tested)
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
        mine, shown = (lite.heard(each.reply) for each in (self.pins, self.shown))
        return [differed(m, mine, shown, "misreplied"), loader.spoilt]

    def _misspoke(self, m: Module, taken: Value) -> Value:
        """Whether the ports have shown something else than this channel's pins."""
        pins, shown = self.pins, self.shown
        if self._design.checked_ports:
            m.d.comb += self.objects.eq(taken & (pins.transfer != shown.transfer))
        ignored = differed(m, Cat(pins.ready, pins.valid), Cat(shown.ready, shown.valid), "ignored")
        mine, theirs = (Cat(each.transfer, each.checks) for each in (pins, shown))
        return ignored | differed(m, mine, theirs, "misspoke", when=taken)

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
