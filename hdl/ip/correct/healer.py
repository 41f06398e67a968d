"""Rewrites one channel's memories, over and over, from three voted images of their words."""

from functools import reduce
from operator import xor
from typing import Any

from amaranth import Cat, Module, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from rbfhil.hdl.ip.correct.schedule import Schedule
from rbfhil.hdl.ip.correct.voting import ballot, majority, voted_registers
from rbfhil.hdl.ip.loading.image import image_signature, share
from rbfhil.hdl.ip.spec import powered_up
from rbfhil.hdl.layouts import store_layout, table_store_layout
from rbfhil.hdl.lib.memory import filled_memory, read, unless_reset, write
from rbfhil.hdl.lib.pipeline import flagged
from rbfhil.model.numbers.formats import power_tables

_CHECKSUM_BITS = 4


def healer_ballots(design: Schedule) -> dict[str, wiring.Member]:
    """The healers agree on where they are in the image, and on its word there."""
    return {"walk": ballot(design.walk.layout), "image": ballot(design.geometry.bits)}


class Healer(wiring.Component):
    """Puts each voted word back in its own image, and offers it to its channel's datapath.

    The core is `awake` once most healers have `waited`, and `swept` pulses after each pass.
    `word_parity` is that of the word which it has read, and `spoilt` says that the voted words are
    wrong. In a loadable core it shares the image with the `loader`, and keeps a half-written
    network's words from the datapath.
    """

    def __init__(self, design: Schedule, referee: bool) -> None:
        self._design, self._is_referee, self._walk = design, referee, design.walk
        self._geometry = design.referee if referee else design.geometry
        ports = {"store": Out(store_layout(self._geometry))}
        ports |= {"table_store": Out(table_store_layout(self._geometry))}
        ports |= dict.fromkeys(("waited", "awake", "swept", "word_parity", "spoilt"), Out(1))
        if design.loadable:
            ports["loader"] = In(image_signature(design.contents))
        super().__init__(ports | healer_ballots(design))

    def elaborate(self, platform: object) -> Module:
        m, words, walk = Module(), self._design.image, self._walk
        now, own = voted_registers(m, self.walk, "walk")
        m.d.comb += self.waited.eq(powered_up(m))
        m.d.sync += [own.awake.eq(self.waited), own.writing.eq(now.awake & ~now.writing)]

        image = filled_memory(m, "image", self._geometry.bits, len(words), words, exported=True)
        word, withheld = majority(m, self.image, "word"), None
        if self._design.loadable:
            first = len(self._design.tables)
            stored, handing_on = share(m, image, walk, now, self.loader, first, mended=word)
            before_first = walk.leaves(now, first - 1)
            m.d.comb += [self.loader.word.eq(word), self.loader.at_start.eq(before_first)]
            withheld = ~handing_on
        else:
            write(m, image, unless_reset(now.writing), now.address, word)
            stored = read(m, image, now.address, ~now.writing)
        m.d.comb += [
            self.image.own.eq(stored),
            self.awake.eq(now.awake),
            self.swept.eq(walk.leaves(now, len(words) - 1)),
        ]

        m.d.comb += self.word_parity.eq(self.image.own.xor() & now.writing)
        m.d.comb += self.spoilt.eq(self._spoilt(m, now, word))
        self._offer(m, now, word, withheld)
        walk.go_on(m, now, own, self.swept)
        return m

    def _spoilt(self, m: Module, now: Any, word: Value) -> Value:
        """Whether the fixed words of the last pass had the wrong checksum.

        The same upset in two images wins the vote, and only this can tell.
        """
        words = self._design.fixed_words
        checksum = Signal(_CHECKSUM_BITS, name="checksum")
        folded = checksum ^ Cat(word[bit::_CHECKSUM_BITS].xor() for bit in range(_CHECKSUM_BITS))
        with m.If(self.swept):
            m.d.sync += checksum.eq(0)
        with m.Elif(now.writing):
            m.d.sync += checksum.eq(folded)
        total = reduce(xor, words)
        due = reduce(xor, (total >> bit for bit in range(0, len(word), _CHECKSUM_BITS)))
        ended = self._walk.leaves(now, len(words) - 1)
        return flagged(m, ended & (folded != due % 2**_CHECKSUM_BITS), "spoilt")

    def _offer(self, m: Module, now: Any, word: Value, withheld: Value | None) -> None:
        """Hold the `word` that is being written for two cycles, with its place in the datapath."""
        walk = self._walk
        store, tables = Signal.like(self.store), Signal.like(self.table_store)
        in_coarse = walk.before(now, len(power_tables(self._geometry.format).coarse))
        in_tables = walk.before(now, len(self._design.tables))
        no_store = in_tables if withheld is None else withheld | ~walk.at_a_site(now)
        m.d.comb += [self.store.eq(store), self.table_store.eq(tables)]
        m.d.comb += [
            self.store.valid.eq(unless_reset(store.valid)),
            self.table_store.coarse.eq(unless_reset(tables.coarse)),
            self.table_store.correction.eq(unless_reset(tables.correction)),
            self.table_store.word.eq(store.word),
        ]
        m.d.sync += tables.again.eq(~now.writing)
        with m.If(now.writing):
            m.d.sync += [
                tables.entry.eq(now.address),
                tables.coarse.eq(in_coarse),
                tables.correction.eq(in_tables & ~in_coarse),
                store.valid.eq(~no_store),
                store.word.eq(word),
                *walk.aim(now, store.place, one_lane=self._is_referee),
            ]
