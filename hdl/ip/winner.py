"""The class that a classifier's words stand for."""

from typing import Any

from amaranth import Module, Mux, Signal, Value

from rbfhil.hdl.geometry import Geometry


def winner(m: Module, geometry: Geometry, output: Any) -> Value:
    """With a row's last `output`, the `winning_class` of its words. With the others, zero."""
    if geometry.outputs == 1:
        return Mux(output.last, output.word > 0, 0)
    best, leader = Signal.like(output.word), Signal.like(output.index, name="leader")
    leads = (output.index == 0) | (output.word > best)
    with m.If(output.valid & leads):
        m.d.sync += [best.eq(output.word), leader.eq(output.index)]
    return Mux(output.last, Mux(leads, output.index, leader), 0)
