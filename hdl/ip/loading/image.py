"""The image: a memory with the network's words and checksum, which the host shares with a walk.

The host writes only the image. A commit then walks through it, and the words go to the datapath
and into the checksum together.
"""

from typing import Any

from amaranth import Module, Mux, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.memory import Memory
from amaranth.lib.wiring import In, Out

from rbfhil.hdl.datapath.walk import Walk
from rbfhil.hdl.geometry import Geometry
from rbfhil.hdl.ip.loading.contents import Contents
from rbfhil.hdl.ip.loading.register_map import HASH_WORDS
from rbfhil.hdl.layouts import store_layout
from rbfhil.hdl.lib.memory import filled_memory, read, unless_reset, write
from rbfhil.hdl.lib.pipeline import counter_bits


def image_signature(contents: Contents) -> wiring.Signature:
    """An image as its loader sees it."""
    bits = contents.quantised.format.bits
    host = {
        # The host may read in every other cycle and write in the rest, if the word at `index` is
        # `free`. What it reads is on `word` a cycle later.
        "turn_to_read": In(1),
        "index": Out(counter_bits(len(contents.image))),
        "free": In(1),
        "read": Out(1),
        "write": Out(1),
        "new_word": Out(bits),
        "word": In(bits),
    }
    walk = {
        # The datapath gets the words while `copying`, and one that heals also while `whole`.
        "copying": Out(1),
        "whole": Out(1),
        # A pass may start after this cycle; it hands on the present `word`; that is its last.
        "at_start": In(1),
        "passing": In(1),
        "at_end": In(1),
        # All of the network's words have passed, and its checksum is passing.
        "at_checksum": In(1),
        # The word that is passing is the setting with this number, and is to be taken.
        "take_setting": In(1),
        "setting": In(counter_bits(len(contents.settings))),
    }
    return wiring.Signature(host | walk)


def share(
    m: Module, memory: Memory, walk: Walk, now: Any, port: Any, first: int, mended: Any = None
) -> tuple[Value, Value]:
    """Give the host's `port` the cycles in which the walk leaves `memory` alone.

    What the host stores starts at the address `first`. A walk that heals writes back each `mended`
    word. Returns what the memory reads, and whether the walk may hand its words on.
    """
    place, heals = (port.index + first)[: len(now.address)], mended is not None
    handing_on = port.copying | port.whole if heals else port.copying
    rewriting = now.writing if heals else 0
    written = Mux(rewriting, mended, port.new_word) if heals else port.new_word
    enable = unless_reset(rewriting | port.write)
    write(m, memory, enable, Mux(rewriting, now.address, place), written)
    m.d.comb += [
        port.turn_to_read.eq(now.writing),
        # Or healing would put the old word back, or write the one that is being read.
        port.free.eq(now.awake & (place != now.address if heals else 1)),
        port.passing.eq(now.writing & handing_on & ~walk.before(now, first + HASH_WORDS)),
        port.at_end.eq(walk.leaves(now, walk.length - 1)),
        port.at_checksum.eq(port.passing & (now.address == walk.length - walk.tail)),
        port.take_setting.eq(port.passing & walk.before(now, walk.first_site)),
        port.setting.eq(now.address - (first + HASH_WORDS)),
    ]
    address = Mux(now.writing, place, now.address)
    return read(m, memory, address, ~now.writing | port.read), handing_on


class Copier(wiring.Component):
    """The image of a core that does not heal. Its walk rests at the first word between commits."""

    def __init__(self, geometry: Geometry, contents: Contents) -> None:
        self._geometry, self._contents = geometry, contents
        ports = {"loader": In(image_signature(contents)), "store": Out(store_layout(geometry))}
        super().__init__(ports | {"awake": In(1)})

    def elaborate(self, platform: object) -> Module:
        m, port, store, words = Module(), self.loader, self.store, self._contents.image
        sites, tail = self._contents.quantised.sites, len(self._contents.checksum_shifts)
        walk = Walk(self._geometry, sites, len(words), tail)
        now = Signal(walk.layout, name="walk")
        m.d.sync += [now.awake.eq(self.awake), now.writing.eq(~now.writing)]
        walk.go_on(m, now, now, port.at_end | ~port.copying)

        image = filled_memory(m, "image", self._geometry.bits, len(words), words, exported=True)
        word, handing_on = share(m, image, walk, now, port, 0)
        m.d.comb += [port.word.eq(word), port.at_start.eq(now.awake & now.writing & ~port.copying)]
        m.d.sync += [
            store.valid.eq(handing_on & now.writing & walk.at_a_site(now)),
            store.word.eq(port.word),
            *walk.aim(now, store.place),
        ]
        return m
