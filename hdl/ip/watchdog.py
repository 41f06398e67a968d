"""The heartbeat, which stops for good if the rows do not come out as they went in."""

from typing import Any, NamedTuple

from amaranth import Const, Module, Mux, Signal, Value
from amaranth.lib import data

from rbfhil.hdl.ip.spec import CoreSpec
from rbfhil.hdl.lib.arithmetic import below
from rbfhil.hdl.lib.pipeline import counter_bits


class Traffic(NamedTuple):
    """What passes the ports in this cycle."""

    row_in: Value
    row_out: Value
    valid: Value
    #: The core takes rows, or has a reason not to: it is starting, or being loaded.
    willing: Value


def watchdog_layout(design: CoreSpec) -> data.StructLayout:
    """`owed` counts rows. The `beat` rests until `started`, so that the shortest reset shows."""
    owed = counter_bits(design.rows_in_flight + 2)
    return data.StructLayout({"started": 1, "stopped": 1, "beat": 1, "owed": owed})


def keep_watch(m: Module, design: CoreSpec, now: Any, own: Any, traffic: Traffic) -> None:
    """It writes the `own` registers, which are `now` itself unless a vote lies between."""
    quiet = Signal(design.quiet_bits + 2, name="quiet")
    at_rest = traffic.valid | (now.owed == 0) & traffic.willing
    too_many = below(Const(design.rows_in_flight, len(now.owed)), now.owed)
    stuck = quiet[-2:].all() | too_many | traffic.valid & (now.owed == 0)
    m.d.sync += [
        quiet.eq(Mux(at_rest, 0, quiet + 1)),
        own.owed.eq(now.owed + traffic.row_in - traffic.row_out),
        own.started.eq(1),
        own.stopped.eq(now.stopped | stuck),
        own.beat.eq(~now.beat & now.started & ~now.stopped),
    ]
