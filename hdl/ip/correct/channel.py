"""One of the correcting core's three channels: a datapath, with its own control and buffers."""

from typing import Any

from amaranth import Cat, Module, Mux, ResetInserter, ResetSignal, Signal, Value, signed
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from rbfhil.hdl.datapath.datapath import Datapath, latency
from rbfhil.hdl.ip.correct.healer import Healer, healer_ballots
from rbfhil.hdl.ip.correct.schedule import CHANNELS, CORRECTIONS_BITS, Schedule
from rbfhil.hdl.ip.correct.voting import ballot, differed, forward, majority, voted_registers
from rbfhil.hdl.ip.loading.lite import REPLY, heard
from rbfhil.hdl.ip.loading.loader import LOADER_STATE, Loader
from rbfhil.hdl.ip.receiver import Receiver, RowSoFar
from rbfhil.hdl.ip.winner import winner
from rbfhil.hdl.layouts import output_layout, shape_layout
from rbfhil.hdl.lib.arithmetic import stepped
from rbfhil.hdl.lib.memory import block_memory, read, write
from rbfhil.hdl.lib.pipeline import counter_bits, delays, mark_replica, registered
from rbfhil.model.numbers.arithmetic import vote

#: `failed` is the channels outvoted in this sweep of the healers or the last, `lately` in this one.
STATUS = data.StructLayout(
    {"alarm": 1, "failed": CHANNELS, "lately": CHANNELS, "corrections": CORRECTIONS_BITS}
)


def pins_layout(design: Schedule) -> data.StructLayout:
    """What a channel would put on the ports.

    The word's width is even, so that its sign fills an odd number of the port's bits, and a fault
    in the sign's voter shows in the parity.
    """
    bits = design.geometry.format.output_bits
    transfer = {"word": signed(bits + bits % 2), "tlast": 1, "user": design.user_layout}
    pins = {"ready": 1, "valid": 1, "transfer": data.StructLayout(transfer)}
    return data.StructLayout(pins | ({"reply": REPLY} if design.loadable else {}))


def ballots(design: Schedule) -> dict[str, wiring.Member]:
    """All that passes between the channels."""
    geometry, pointer = design.geometry, design.place_bits + 1
    control = {
        # Rows are numbered as they come: the one being received, the last to be started, the next
        # to be answered, and the one that is being sent.
        **dict.fromkeys(("filling", "started", "due", "leaving"), pointer),
        "beat": counter_bits(geometry.beats),
        **dict.fromkeys(("padding", "bad_row", "out_of_range"), 1),
        # The cycles until a row may start.
        "timer": counter_bits(max(design.row_cycles, design.head_start + 1)),
        "running": 1,
        # A dispute sets `flush`. Its row is then `waiting` to start, and `refereed` to its end.
        **dict.fromkeys(("flush", "waiting", "refereed"), 1),
        "next_output": counter_bits(geometry.outputs),
        "offering": 1,
    }
    answer = {"word": signed(geometry.format.output_bits), "saturated": 1}
    return healer_ballots(design) | {
        "control": ballot(data.StructLayout(control)),
        "answer": ballot(data.StructLayout(answer)),
        "against_referee": ballot(1),
        "status": ballot(STATUS),
        "strayed": ballot(1),
        **({"load": ballot(LOADER_STATE)} if design.loadable else {}),
    }


class Channel(wiring.Component):
    """Takes the input port's rows, and offers the agreed answers on `pins`.

    Nothing in it is trusted: it acts on the majority of the three channels' control registers, and
    times the answers itself, so that a datapath is asked only for words. It compares its `pins`
    with those `shown` at the ports. The `referee` has one lane, and runs only disputed rows.
    """

    def __init__(self, design: Schedule, referee: bool) -> None:
        self._design, self._is_referee = design, referee
        inputs = {name: member for name, member in design.ports.items() if member.flow == In}
        pins = {"pins": Out(pins_layout(design)), "shown": In(pins_layout(design))}
        super().__init__(inputs | pins | ballots(design))

    def elaborate(self, platform: object) -> Module:
        m, design = Module(), self._design
        mark_replica(m)
        m.submodules.healer = healer = Healer(design, self._is_referee)
        m.d.comb += [*forward(healer.walk, self.walk), *forward(healer.image, self.image)]
        now, own = voted_registers(m, self.control, "control", init={"started": -1})

        geometry = design.referee if self._is_referee else design.geometry
        datapath = Datapath(geometry, banks=1, network=design.quantised, healed=True)
        m.submodules.datapath = ResetInserter(now.flush)(datapath)
        shape = geometry.shape(design.quantised.sites, design.quantised.bias_shift)
        m.d.comb += [
            datapath.shape.eq(shape_layout(geometry).const(shape._asdict())),
            datapath.store.eq(healer.store),
            datapath.table_store.eq(healer.table_store),
            self.answer.own.word.eq(datapath.output.word),
            self.answer.own.saturated.eq(datapath.output.saturated),
        ]

        loader = self._load(m, healer, datapath) if design.loadable else None
        tags = self._receive(m, now, own, healer.awake, datapath.feed, loader)
        output = self._time_answers(m, now, self._start_rows(m, now, own, datapath.feed))
        outvoted = self._compare(m, now, own, output)
        self._send(m, now, own, output, outvoted.all(), tags)

        pins, shown = self.pins, self.shown
        taken = now.offering & self.m_axis_tready
        strayed = healer.strayed | differed(m, own, now, "out_of_step")
        strayed |= differed(
            m, Cat(pins.ready, pins.valid), Cat(shown.ready, shown.valid), "ignored"
        )
        strayed |= differed(m, pins.transfer, shown.transfer, "misspoke", when=taken)
        if loader is not None:
            strayed |= differed(m, loader.own, loader.now, "load_out_of_step")
            strayed |= differed(m, heard(pins.reply), heard(shown.reply), "misreplied")
        m.d.sync += self.strayed.own.eq(strayed)
        status = self._keep_status(m, now.flush, outvoted, healer.swept)
        if loader is not None:
            m.d.comb += [loader.alarm.eq(status.alarm), loader.failed.eq(status.failed)]
            m.d.comb += loader.corrections.eq(status.corrections)
        return m

    def _load(self, m: Module, healer: Healer, datapath: Datapath) -> Loader:
        """This channel's load port, which writes its healer's image."""
        loader = self._design.loader(m, self)
        wiring.connect(m, loader.image, healer.loader)
        m.d.comb += [
            self.load.own.eq(loader.own),
            loader.now.eq(majority(m, self.load, "load")),
            self.pins.reply.eq(loader.reply),
            datapath.shape.bias_shift.eq(loader.settings.bias_shift),
        ]
        return loader

    def _place(self, row: Value, word: Value, words: int) -> Value:
        """The address of a `row`'s `word`, in a buffer that has so many `words` for each row."""
        return Cat(word[: (words - 1).bit_length()], row[: self._design.place_bits])

    def _receive(
        self, m: Module, now: Any, own: Any, awake: Value, feed: Any, loader: Loader | None
    ) -> Any:
        """Keep each row for `feed` until it has been answered. Returns the memory of their tags."""
        design, geometry = self._design, self._design.geometry
        full = (now.filling ^ now.leaving) == 2**design.place_bits
        admit, loaded = (awake & loader.rows.admit, loader.settings) if loader else (awake, None)
        m.d.comb += self.pins.ready.eq(admit & ~full & ~now.padding & ~ResetSignal())
        row, own_row = (RowSoFar(*(each[n] for n in RowSoFar._fields)) for each in (now, own))
        taken = self.s_axis_tvalid & self.pins.ready
        fields = design.transfer_layout(self.s_axis_tdata)
        receiver = Receiver(design, row, taken, fields, self.s_axis_tlast)
        step, words = receiver.step, receiver.words
        tag = Signal(design.tag_layout)
        receiver.follow(m, own_row, Signal(name="completed"), tag, loaded)
        if loader is not None:
            rows = loader.rows
            m.d.comb += [
                rows.begun.eq(now.beat != 0),
                rows.moving.eq(step | (now.due != now.filling)),
                rows.occupied.eq(rows.begun | (now.leaving != now.filling) | now.offering),
            ]
            with m.If(rows.torn):
                m.d.sync += own.bad_row.eq(1)

        address = self._place(now.filling, now.beat, geometry.beats)
        rows = block_memory(m, "rows", len(words), 2 ** len(address))
        write(m, rows, step, address, words)
        m.d.comb += feed.z.eq(read(m, rows, self._place(now.started, feed.beat, geometry.beats)))
        tags = block_memory(m, "tags", design.tag_layout.size, 2**design.place_bits)
        write(m, tags, step, now.filling[:-1], tag)
        return tags

    def _start_rows(self, m: Module, now: Any, own: Any, feed: Any) -> Value:
        """Start rows as they come, and after a dispute go back. Returns when a last beat is fed."""
        design, geometry = self._design, self._design.geometry
        following = stepped(now.started)
        start = (now.timer == 0) & Mux(now.refereed, now.waiting, following != now.filling)
        call_referee = now.waiting & (now.timer == design.head_start)
        m.d.comb += feed.rows.valid.eq(call_referee if self._is_referee else start)
        with m.If(now.flush):
            m.d.sync += [own.started.eq(now.due), own.timer.eq(design.head_start)]
            m.d.sync += [own.running.eq(0), own.waiting.eq(1), own.refereed.eq(1)]
        with m.Elif(now.timer != 0):
            m.d.sync += own.timer.eq(~stepped(~now.timer))
        with m.Else():
            m.d.sync += [own.running.eq(start), own.waiting.eq(0)]
            with m.If(start):
                m.d.sync += own.timer.eq(design.row_cycles - 1)
            with m.If(start & ~now.refereed):
                m.d.sync += own.started.eq(following)
        return now.running & (now.timer == design.row_cycles // geometry.slots - geometry.beats)

    def _time_answers(self, m: Module, now: Any, last_beat: Value) -> Any:
        """The majority of the datapaths' words, a cycle after each is due."""
        geometry = self._design.geometry
        output = Signal(output_layout(geometry))
        on_their_way = delays(m, last_beat, latency(geometry), "answer_due", reset=True)
        first, agreed = on_their_way[-1], majority(m, self.answer, "agreed")
        index = Mux(first, 0, output.index + 1)
        m.d.sync += [
            output.valid.eq(first | output.valid & ~output.last),
            output.index.eq(index),
            output.last.eq(index == geometry.outputs - 1 if geometry.outputs > 1 else 1),
            output.word.eq(agreed.word),
            output.saturated.eq(agreed.saturated),
        ]
        with m.If(now.flush):
            m.d.sync += [each.eq(0) for each in (*on_their_way[1:], output.valid)]
        return output

    def _compare(self, m: Module, now: Any, own: Any, output: Any) -> Value:
        """Accept a row or dispute it. Returns which datapaths stand alone on a refereed word."""
        answers, checked = self.answer.all, output.valid & ~now.flush
        # Bit k is for the two channels other than k. The referee's word only decides whom to blame,
        # so each of the others compares its own with it, once for all.
        if not self._is_referee:
            m.d.sync += self.against_referee.own.eq(self.answer.own != answers[2])
        against = self.against_referee.all
        differ = Cat(against[1], against[0], registered(m, answers[0] != answers[1], "differ"))
        dispute = checked & differ[-1] & ~now.refereed
        m.d.sync += own.flush.eq(dispute)
        accepted = checked & output.last & ~dispute
        m.d.sync += own.due.eq(stepped(now.due, accepted))
        with m.If(accepted):
            m.d.sync += own.refereed.eq(0)
        alone = Cat(differ[k - 1] & differ[k - 2] for k in range(CHANNELS))
        return Mux(checked & now.refereed, alone, 0)

    def _send(
        self, m: Module, now: Any, own: Any, output: Any, untrusted: Value, tags: Any
    ) -> None:
        """Queue each word, and offer those of the rows that have been accepted."""
        design, outputs = self._design, self._design.geometry.outputs
        newest = Signal.like(self.pins.transfer)
        m.d.comb += [
            newest.word.eq(output.word),
            newest.user.row_end.eq(output.last),
            newest.user.saturated.eq(output.saturated),
            newest.user.untrusted.eq(untrusted),
        ]
        if design.quantised.network.classes:
            m.d.comb += newest.user.winner.eq(winner(m, design.geometry, output))
        # The sign that fills the port adds an even number of bits, which leave the parity alone.
        sealed = Signal.like(newest)
        m.d.comb += [sealed.eq(newest), sealed.user.parity.eq(newest.as_value().xor())]
        address = self._place(now.due, output.index, outputs)
        queue = block_memory(m, "queue", len(sealed.as_value()), 2 ** len(address))
        write(m, queue, output.valid, address, sealed)

        kept = now.offering & ~self.m_axis_tready
        fetch = (now.leaving != now.due) & ~kept
        m.d.sync += own.offering.eq(fetch | kept)
        row_leaves = fetch & (now.next_output == outputs - 1)
        m.d.sync += own.leaving.eq(stepped(now.leaving, row_leaves))
        m.d.sync += own.next_output.eq(Mux(row_leaves, 0, stepped(now.next_output, fetch)))

        address = self._place(now.leaving, now.next_output, outputs)
        oldest = newest.shape()(read(m, queue, address, fetch))
        tag, transfer = (
            design.tag_layout(read(m, tags, now.leaving[:-1], fetch)),
            self.pins.transfer,
        )
        tlast = tag.tlast & oldest.user.row_end
        m.d.comb += [
            self.pins.valid.eq(now.offering & ~ResetSignal()),
            transfer.eq(oldest),
            transfer.tlast.eq(tlast),
            transfer.user.bad_row.eq(tag.bad_row),
            transfer.user.out_of_range.eq(tag.out_of_range),
            transfer.user.parity.eq(oldest.user.parity ^ tlast ^ tag.bad_row ^ tag.out_of_range),
        ]

    def _keep_status(self, m: Module, dispute: Value, outvoted: Value, swept: Value) -> Any:
        """`outvoted` names datapaths. A channel whose control or memory strays says so itself.

        Returns the voted status.
        """
        now, own = voted_registers(m, self.status, "status")
        strayed = self.strayed.all.as_value()
        blamed = outvoted | strayed
        # Two faulty channels can outvote the sound one, which then seems to be a second to fail.
        two_failed = vote(*(blamed | now.failed))
        m.d.sync += [
            own.alarm.eq(now.alarm | two_failed),
            own.lately.eq(blamed | Mux(swept, 0, now.lately)),
            own.failed.eq(blamed | Mux(swept, now.lately, now.failed)),
        ]
        counted = (dispute | strayed.any()) & ~now.corrections.all()
        m.d.sync += own.corrections.eq(now.corrections + counted)
        return now
