"""Where a channel's agreed words wait for the sink. No bit waits without a parity over it."""

from typing import Any

from amaranth import Cat, Module, Mux, ResetSignal, Signal, Value

from rbfhil.hdl.ip.correct.answers import Verdict
from rbfhil.hdl.ip.correct.schedule import Schedule
from rbfhil.hdl.ip.winner import winner
from rbfhil.hdl.lib.arithmetic import stepped
from rbfhil.hdl.lib.memory import block_memory, read, spare_the_constants, write


def place_of(design: Schedule, row: Value, word: Value, words: int) -> Value:
    """The address of a `row`'s `word`, in a buffer that has so many `words` for each row."""
    return Cat(word[: (words - 1).bit_length()], row[: design.place_bits])


class Queue:
    """Offers the words of the rows that have been accepted on `pins`, under the voted control."""

    def __init__(self, m: Module, design: Schedule, now: Any, pins: Any) -> None:
        self._m, self._design, self._now, self._pins = m, design, now, pins
        places, words = design.row_places, 1 << (design.geometry.outputs - 1).bit_length()
        self._words = block_memory(m, "queue", len(pins.transfer.as_value()) + 1, places * words)
        self._tags = block_memory(m, "tags", design.tag_layout.size + 1, places)
        spare_the_constants(self._words)
        spare_the_constants(self._tags)

    def take_tag(self, step: Value, tag: Any) -> None:
        """That of the row which is being received."""
        sealed = Cat(tag, ~tag.as_value().xor())
        write(self._m, self._tags, step, self._now.filling[:-1], sealed)

    def take_word(self, verdict: Verdict) -> None:
        m, design, now, output = self._m, self._design, self._now, verdict.output
        newest = Signal.like(self._pins.transfer, name="newest")
        m.d.comb += [
            newest.word.eq(output.word),
            newest.user.row_end.eq(output.last),
            newest.user.saturated.eq(output.saturated),
            newest.user.untrusted.eq(verdict.outvoted.all()),
        ]
        if design.quantised.network.classes:
            m.d.comb += newest.user.winner.eq(winner(m, design.geometry, output))
        # The sign that fills the port adds an even number of bits, which leave the parity alone.
        # It is odd in here, so that a place that was never written fails.
        sealed = Signal.like(newest, name="sealed")
        m.d.comb += [sealed.eq(newest), sealed.user.parity.eq(~newest.as_value().xor())]
        address = place_of(design, now.due, output.index, design.geometry.outputs)
        # With no row due, a word comes from an upset, and its place may be the oldest row's.
        write(
            m,
            self._words,
            output.valid & (now.due != now.filling),
            address,
            Cat(sealed, now.due[-1]),
        )

    def send(self, own: Any, sink_ready: Value) -> None:
        m, design, now = self._m, self._design, self._now
        outputs, transfer = design.geometry.outputs, self._pins.transfer
        kept = now.offering & ~sink_ready
        fetch = (now.leaving != now.due) & ~kept
        row_leaves = fetch & (now.next_output == outputs - 1)
        m.d.sync += [
            own.offering.eq(fetch | kept),
            own.leaving.eq(stepped(now.leaving, row_leaves)),
            own.next_output.eq(Mux(row_leaves, 0, stepped(now.next_output, fetch))),
        ]
        address = place_of(design, now.leaving, now.next_output, outputs)
        *stored, its_lap = read(m, self._words, address, fetch)
        oldest, lap = transfer.shape()(Cat(stored)), Signal(name="lap")
        with m.If(fetch):
            m.d.sync += lap.eq(now.leaving[-1])
        # A word from the last time round has a good parity, but its place was not written.
        untrusted = oldest.user.untrusted | (its_lap != lap)
        sealed = read(m, self._tags, now.leaving[:-1], fetch)
        tag, row_end = design.tag_layout(sealed[:-1]), oldest.user.row_end
        changes = tag.tlast & ~row_end, untrusted & ~oldest.user.untrusted
        m.d.comb += [
            self._pins.valid.eq(now.offering & ~ResetSignal()),
            transfer.eq(oldest),
            transfer.tlast.eq(tag.tlast & row_end),
            transfer.user.bad_row.eq(tag.bad_row),
            transfer.user.out_of_range.eq(tag.out_of_range),
            transfer.user.untrusted.eq(untrusted),
            transfer.user.parity.eq(Cat(oldest.user.parity, sealed[-1], changes).xor()),
        ]
