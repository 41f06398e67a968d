"""Where the rows of a plain core wait for its datapath."""

from amaranth import Cat, Module, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from rbfhil.hdl.ip.checks import Heard
from rbfhil.hdl.ip.loading.loader import Loader
from rbfhil.hdl.ip.receiver import Receiver, RowSoFar
from rbfhil.hdl.ip.spec import CoreSpec
from rbfhil.hdl.layouts import feed_signature


class RowBuffer(wiring.Component):
    """Gathers the transfers that it may `admit` into rows, and holds each on `feed` as it is read.

    `completed` is high, with the row's `tag`, in the cycle before a row is offered. `padding` and
    `step` are as in `Receiver`. `misread` is its verdict on what the datapath was `reading`.
    """

    def __init__(self, design: CoreSpec, heard: Heard, loader: Loader | None) -> None:
        self._design, self._heard, self._loader = design, heard, loader
        flags = dict.fromkeys(("ready", "padding", "step", "completed", "misread"), Out(1))
        ports = {"tag": Out(design.tag_layout), "feed": Out(feed_signature(design.geometry))}
        super().__init__({"admit": In(1), "reading": In(1)} | flags | ports)

    def elaborate(self, platform: object) -> Module:
        m, design, feed = Module(), self._design, self.feed
        filling, not_running = Signal(range(design.row_places)), Signal(range(design.row_places))
        # Every register starts at zero, and the row that runs is the one before the first.
        running = ~not_running
        flags = Signal(name="clipped_before"), Signal(name="beyond_before")
        row = RowSoFar(filling, Signal.like(feed.beat, name="beat"), self.padding, *flags)
        receiver = Receiver(design, row, self._heard, self.ready)
        receiver.follow(m, row, self.completed, self.tag, self._loader)
        m.d.comb += [
            self.ready.eq(self.admit & (filling != running) & ~row.padding),
            self.step.eq(receiver.step),
            feed.rows.valid.eq(filling != (running + 1)[: len(running)]),
        ]
        with m.If(feed.rows.valid & feed.rows.ready):
            m.d.sync += not_running.eq(not_running - 1)

        beat_bits = (design.geometry.beats - 1).bit_length()
        places = Cat(row.beat[:beat_bits], filling), Cat(feed.beat[:beat_bits], running)
        depth = design.row_buffer_depth(design.row_places)
        m.d.comb += self.misread.eq(receiver.keep(m, depth, *places, feed.z, self.reading))
        return m
