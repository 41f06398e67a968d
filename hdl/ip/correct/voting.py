"""Registers that three channels keep together."""

from typing import Any

from amaranth import Cat, Module, Signal, Value
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from rbfhil.hdl.ip.correct.schedule import CHANNELS
from rbfhil.hdl.lib.pipeline import flagged
from rbfhil.model.numbers.arithmetic import vote

_BITS_AT_ONCE = 6


def ballot(shape: Any) -> wiring.Member:
    """A port on which a channel shows its `own` value, and sees those of `all` three."""
    return Out(wiring.Signature({"own": Out(shape), "all": In(data.ArrayLayout(shape, CHANNELS))}))


def majority(m: Module, port: Any, name: str) -> Any:
    """Each bit as most channels have it on a `ballot`."""
    agreed = Signal(port.own.shape(), name=name)
    m.d.comb += agreed.eq(vote(*map(Value.cast, port.all)))
    return agreed


def voted_registers(m: Module, port: Any, name: str) -> tuple[Any, Any]:
    """Registers on a `ballot`: the majority to read, and this channel's own to write.

    What is not written takes the majority's value, so an upset lasts for one cycle.
    """
    now, own = majority(m, port, name), Signal(port.own.shape(), name=f"own_{name}")
    m.d.sync += own.eq(now)
    m.d.comb += port.own.eq(own)
    return now, own


def differed(m: Module, mine: Any, theirs: Any, name: str, when: Any = 1) -> Value:
    """Whether the two differed a cycle ago, `when` it mattered. Short paths make for few LUTs."""
    changes = Value.cast(mine) ^ Value.cast(theirs)
    starts = range(0, len(changes), _BITS_AT_ONCE)
    parts = Cat(changes[start : start + _BITS_AT_ONCE].any() & when for start in starts)
    return flagged(m, parts, name).any()


def outsiders(m: Module, port: Any, mine: Value) -> Value:
    """For each channel, whether its own `mine` was unlike the others' a cycle ago.

    They compare a few parities on the `ballot` `port`, which takes far less logic than every bit.
    No channel has to blame itself, as one that has stopped would not.
    """
    width = len(port.own)
    m.d.sync += port.own.eq(Cat(mine[bit::width].xor() for bit in range(width)))
    return Cat(each != vote(*port.all) for each in port.all)


def forward(inner: Any, outer: Any) -> list[Any]:
    """The statements that let a part of a channel use the channel's `ballot`."""
    return [outer.own.eq(inner.own), inner.all.eq(outer.all)]
