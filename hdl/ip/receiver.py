"""How every core gathers the transfers of its input port into rows."""

from typing import Any, NamedTuple

from amaranth import Cat, Const, Module, Mux, Signal, Value, signed
from amaranth.lib import data

from rbfhil.hdl.geometry import Geometry
from rbfhil.hdl.ip.checks import Heard
from rbfhil.hdl.ip.loading.loader import Loader
from rbfhil.hdl.ip.spec import CoreSpec
from rbfhil.hdl.layouts import beat_layout
from rbfhil.hdl.lib.arithmetic import below, saturate
from rbfhil.hdl.lib.memory import block_memory, constant_at, read, spare_the_constants, write
from rbfhil.hdl.lib.pipeline import flagged
from rbfhil.model.numbers.quantise import Quantised


class RowSoFar(NamedTuple):
    """The registers that follow a row as it comes in. One without bits is zero."""

    #: The row's number.
    filling: Any
    beat: Any
    #: After an early TLAST, the row's other beats are filled with zeros.
    padding: Any
    bad_row: Any
    out_of_range: Any


class Receiver:
    """Takes each transfer that is `heard` while the core is `ready`, into the row that is `now`.

    With `step` there are `words` to store.
    """

    def __init__(self, design: CoreSpec, now: RowSoFar, heard: Heard, ready: Value) -> None:
        now = RowSoFar(*(register if len(register) else Const(0) for register in now))
        self._design, self._now, self._heard = design, now, heard
        geometry = design.geometry
        self._last_beat = now.beat == geometry.beats - 1
        words, self._clipped = _clip(geometry, design.quantised, heard.fields, self._last_beat)
        self.step, self.words = heard.valid & ready | now.padding, Mux(now.padding, 0, words)

    def keep(
        self, m: Module, depth: int, written_at: Value, read_at: Value, z: Any, reading: Value
    ) -> Value:
        """Store the words, and give them to `z`.

        Returns whether the beat that a datapath was `reading` two cycles ago had gone bad.
        """
        sealed = Cat(self.words, self._parity()) if self._design.seals_rows else self.words
        rows = block_memory(m, "rows", len(sealed), depth)
        if self._design.guards_bare_rows:
            spare_the_constants(rows)
        write(m, rows, self.step, written_at, sealed)
        stored = read(m, rows, read_at)
        m.d.comb += z.eq(stored[: len(self.words)])
        if not self._design.seals_rows:
            return Const(0)
        return flagged(m, flagged(m, reading, "read") & ~stored.xor(), "misread")

    def _parity(self) -> Value:
        """It is odd, so that a place that was never written fails. The sender's covers the port."""
        heard, design = self._heard, self._design
        if heard.parity is None:
            return ~self.words.xor()
        if design.input_field_bits == design.geometry.bits:
            return ~heard.parity | self._now.padding
        mismatch = heard.parity ^ heard.fields.as_value().xor()
        return ~self.words.xor() ^ (mismatch & ~self._now.padding)

    def follow(
        self, m: Module, own: RowSoFar, completed: Signal, tag: Any, loader: Loader | None
    ) -> None:
        """Raise `completed` with a row's last beat, and drive `tag` with its flags so far.

        It writes the `own` registers, which are `now` itself unless a vote lies between. A row
        that a `loader` tears in two is a bad row.
        """
        design, now = self._design, self._now
        m.d.comb += [
            completed.eq(self.step & self._last_beat),
            tag.tlast.eq(now.padding | self._heard.tlast),
            tag.bad_row.eq(now.padding | now.bad_row | self._clipped),
        ]
        carried = [(own.beat, now.beat + 1), (own.padding, tag.tlast), (own.bad_row, tag.bad_row)]
        if design.checks_range:
            loaded = loader.settings if loader else None
            checked = design.geometry, design.quantised, self.words, now.beat, loaded
            m.d.comb += tag.out_of_range.eq(now.out_of_range | _out_of_range(m, *checked))
            carried.append((own.out_of_range, tag.out_of_range))
        with m.If(completed):
            m.d.sync += [register.eq(0) for register, _ in carried]
            m.d.sync += own.filling.eq(now.filling + 1)
        with m.Elif(self.step):
            m.d.sync += [register.eq(value) for register, value in carried]
        if loader is not None:
            m.d.comb += loader.rows.begun.eq(now.beat != 0)
            with m.If(loader.rows.torn & ~completed):
                m.d.sync += own.bad_row.eq(1)


def _clip(
    geometry: Geometry, quantised: Quantised, fields: data.View, last_beat: Value
) -> tuple[Value, Value]:
    """A transfer's `fields` held to words, and whether that changed one of the row's inputs."""
    last_column = geometry.shape(quantised.sites).last_column
    words, clipped = [], []
    for column, field in enumerate(fields):
        word, changed = saturate(field, geometry.bits)
        words.append(word[: geometry.bits])
        clipped.append(changed & ~last_beat if column > last_column else changed)
    return Cat(words), Cat(clipped).any()


def _out_of_range(
    m: Module, geometry: Geometry, quantised: Quantised, words: Value, beat: Value, loaded: Any
) -> Value:
    """Whether one of the `words` of a row's `beat` lies outside its input's trained range.

    In a core with a load port, the `loaded` settings hold that range.
    """
    if loaded is None:
        lows, highs = _fixed_range(geometry, quantised, beat)
    else:
        m.d.comb += loaded.beat.eq(beat)
        lows, highs = loaded.lows, loaded.highs
    columns = zip(beat_layout(geometry)(words), lows, highs, strict=True)
    return Cat(below(word, low) | below(high, word) for word, low, high in columns).any()


def _fixed_range(geometry: Geometry, quantised: Quantised, beat: Value) -> list[list[Value]]:
    columns, one, word = geometry.inputs_per_cycle, geometry.format.one, signed(geometry.bits)
    lows, highs = quantised.trained_range.tolist()
    # Fields past the row's end may hold anything.
    return [
        [constant_at(beat, ends[c::columns][: geometry.beats], word) for c in range(columns)]
        for ends in (lows + [-one - 1] * columns, highs + [one] * columns)
    ]
