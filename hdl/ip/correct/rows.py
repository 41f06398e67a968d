"""Where a channel keeps each row until it has left, since a dispute may need it again."""

from typing import Any

from amaranth import Module, ResetSignal, Signal, Value

from rbfhil.hdl.datapath.datapath import Datapath
from rbfhil.hdl.ip.checks import Heard
from rbfhil.hdl.ip.correct.audit import Audit
from rbfhil.hdl.ip.correct.queue import Queue, place_of
from rbfhil.hdl.ip.correct.schedule import Schedule
from rbfhil.hdl.ip.loading.loader import Loader
from rbfhil.hdl.ip.receiver import Receiver, RowSoFar


class Rows:
    """Takes what is `heard` while it is `ready`. `completed` is high with a row's last beat."""

    def __init__(self, m: Module, design: Schedule, now: Any, heard: Heard, ready: Value) -> None:
        self._m, self._design, self._now, self._ready = m, design, now, ready
        self._receiver = Receiver(design, _row_so_far(now), heard, ready)
        self.completed = Signal(name="completed")

    def take(self, own: Any, is_open: Value, queue: Queue, loader: Loader | None) -> None:
        m, design, now, receiver = self._m, self._design, self._now, self._receiver
        full = (now.filling ^ now.leaving) == design.row_places
        m.d.comb += self._ready.eq(is_open & ~full & ~now.padding.any() & ~ResetSignal())
        tag = Signal(design.tag_layout)
        receiver.follow(m, _row_so_far(own), self.completed, tag, loader)
        queue.take_tag(receiver.step, tag)
        if loader is not None:
            rows = loader.rows
            m.d.comb += rows.moving.eq(receiver.step | (now.due != now.filling))
            m.d.comb += rows.occupied.eq(rows.begun | (now.leaving != now.filling) | now.offering)

    def give(self, datapath: Datapath, audit: Audit | None) -> Value:
        """Feed the row that was last started, or is audited. Returns whether it has gone bad."""
        m, design, now, feed = self._m, self._design, self._now, datapath.feed
        beats, places = design.geometry.beats, design.row_places
        written_at = place_of(design, now.filling, now.beat, beats)
        read_at = place_of(design, ~now.not_started, feed.beat, beats)
        if audit is not None:
            written_at, read_at = audit.written_at(written_at), audit.read_at(read_at)
            places += 1
        depth = design.row_buffer_depth(places)
        return self._receiver.keep(m, depth, written_at, read_at, feed.z, datapath.reading)


def _row_so_far(control: Any) -> RowSoFar:
    return RowSoFar(*(control[name] for name in RowSoFar._fields))
