"""The self-test: one channel's datapath gets a bias with a bit inverted, until the host ends it."""

from typing import Any

from amaranth import Module, Signal, Value

from rbfhil.hdl.layouts import Role

#: They hold 1 + the channel's number, so no value of theirs can name two channels.
TESTED_BITS = 2


def as_tested(m: Module, store: Any, tested: Value, channel: int) -> Any:
    """`store`, as this `channel` is to take it.

    Every answer holds the first bias. Each channel has a bit of its own, so two that were misled
    into a test would still disagree.
    """
    spoilt, place = Signal.like(store, name="tested_store"), store.place
    is_hit = (tested == 1 + channel) & (place.role == Role.BIAS) & (place.index == 0)
    bit = len(store.word) - 1 - channel
    m.d.comb += [spoilt.eq(store), spoilt.word[bit].eq(store.word[bit] ^ is_hit)]
    return spoilt
