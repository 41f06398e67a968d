"""A protected core's datapaths under test, which take the place of the plain core's one."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.fifo import SyncFIFO, SyncFIFOBuffered
from amaranth.lib.wiring import In, Out

from rbfhil.hdl.bus import HOST, bind_writes
from rbfhil.hdl.datapath.datapath import Datapath, latency
from rbfhil.hdl.geometry import Geometry
from rbfhil.hdl.layouts import (
    destination_layout,
    feed_signature,
    output_layout,
    shape_layout,
    store_layout,
)
from rbfhil.hdl.lib.pipeline import delays, registered
from rbfhil.hdl.registers import Control
from rbfhil.model.faults.protection import REFEREE
from rbfhil.model.numbers.arithmetic import compared, refereed

#: Beyond one row, the queue holds the words that come in the cycles which it takes itself.
SPARE_WORDS = 4


def _assign(target: Any, source: Any) -> list[Any]:
    """Field by field, since a referee's fields have other widths."""
    return [target[name].eq(source[name]) for name, _ in target.shape()]


class Channels(wiring.Component):
    """Runs each row on every channel, and gives the word that a protected core would send.

    It has the ports of a `Datapath`, and `Geometry.settling_cycles` more latency. Each `store` goes
    to its `destination`, and `flagged` comes with each word of a row that has an untrusted one.

    An exported core calls its referee only in a dispute. Most rows of a campaign are disputed, so
    here it takes every row, which changes no word.
    """

    def __init__(self, geometry: Geometry) -> None:
        self._geometry = geometry
        ports = {"host": In(HOST), "shape": In(shape_layout(geometry))}
        ports |= {"store": In(store_layout(geometry))}
        ports |= {"destination": In(destination_layout(geometry))}
        ports |= {"feed": In(feed_signature(geometry)), "output": Out(output_layout(geometry))}
        super().__init__(ports | {"flagged": Out(1)})

    def elaborate(self, platform: object) -> Module:
        m, geometry, protection = Module(), self._geometry, self._geometry.protection
        datapaths, answers = [], []
        for number, size in enumerate(geometry.channels):
            datapath = Datapath(size, votes_on_bias=protection.votes_on_bias)
            m.submodules[f"channel_{number}"] = datapath
            store, answer = datapath.store, Cat(datapath.output.saturated, datapath.output.word)
            m.d.comb += [
                *_assign(datapath.shape, self.shape),
                *_assign(store, self.store),
                *_assign(store.place, self.store.place),
                store.valid.eq(self.store.valid & (self.destination.channel == number)),
                datapath.feed.z.eq(self.feed.z),
            ]
            datapaths.append(datapath)
            answers.append(delays(m, answer, latency(geometry) - latency(size), "early")[-1])

        rows, slowest = self.feed.rows, datapaths[-1]
        m.d.comb += [rows.ready.eq(slowest.feed.rows.ready), self.feed.beat.eq(slowest.feed.beat)]
        start = late_start = Cat(rows.valid, rows.payload)
        if protection.referee:
            late_start = self._head_start(m, datapaths[REFEREE])
        for number, datapath in enumerate(datapaths):
            asked = Cat(datapath.feed.rows.valid, datapath.feed.rows.payload)
            m.d.comb += asked.eq(start if number == REFEREE else late_start)

        answer, untrusted = (refereed if protection.referee else compared)(*answers)
        output = Signal.like(self.output, name="settled")
        m.d.sync += [output.eq(datapaths[0].output), Cat(output.saturated, output.word).eq(answer)]
        self._flag_rows(m, output, registered(m, untrusted, "untrusted"))
        return m

    def _flag_rows(self, m: Module, output: Any, untrusted: Value) -> None:
        """Hold a row's words back until its last, since any that is `untrusted` flags them all."""
        geometry = self._geometry
        if geometry.outputs == 1:
            m.d.comb += [self.output.eq(output), self.flagged.eq(untrusted)]
            return
        width, depth = output.shape().size, geometry.outputs + SPARE_WORDS
        m.submodules.words = words = SyncFIFOBuffered(width=width, depth=depth)
        m.submodules.flags = flags = SyncFIFO(width=1, depth=depth)
        earlier, oldest = Signal(), output.shape()(words.r_data)
        with m.If(output.valid):
            m.d.sync += earlier.eq(flags.w_data & ~output.last)
        resting = delays(m, words.r_en, geometry.output_spacing - 1, "resting", reset=True)[1:]
        m.d.comb += [
            words.w_en.eq(output.valid),
            words.w_data.eq(output),
            flags.w_en.eq(output.valid & output.last),
            flags.w_data.eq(earlier | untrusted),
            words.r_en.eq(words.r_rdy & flags.r_rdy & ~Cat(resting).any()),
            flags.r_en.eq(words.r_en & oldest.last),
        ]
        m.d.sync += [self.output.eq(oldest), self.output.valid.eq(words.r_en)]
        m.d.sync += self.flagged.eq(flags.r_data)

    def _head_start(self, m: Module, referee: Datapath) -> Value:
        """Put all units in the `referee`'s lane. Returns each row again when the others must start.

        They then share its beats, and reach their last slots as it does.
        """
        rows, place, last_unit = self.feed.rows, referee.store.place, referee.shape.last_slot
        slots = Signal.like(last_unit)
        head_start = Signal(len(slots) + len(self.shape.last_phase))
        bind_writes(m, self.host, {Control.last_unit: slots, Control.head_start: head_start})
        m.d.comb += [last_unit.eq(slots), referee.shape.last_lane.eq(0)]
        m.d.comb += [place.lane.eq(0), place.slot.eq(self.destination.unit)]

        left, row = Signal.like(head_start), Signal.like(rows.payload, name="row")
        with m.If(rows.valid & rows.ready):
            m.d.sync += [left.eq(head_start), row.eq(rows.payload)]
        with m.Elif(left != 0):
            m.d.sync += left.eq(left - 1)
        at_once = registered(m, head_start == 0, "at_once")
        return Mux(at_once, Cat(rows.valid, rows.payload), Cat(left == 1, row))
