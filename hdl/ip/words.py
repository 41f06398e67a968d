"""What every exported core works out from the words that pass its ports."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal, Value, signed
from amaranth.lib import data

from rbfhil.hdl.geometry import Geometry
from rbfhil.hdl.layouts import beat_layout
from rbfhil.hdl.lib.arithmetic import below, saturate
from rbfhil.hdl.lib.memory import constant_at
from rbfhil.model.numbers.quantise import Quantised


def clip(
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


def out_of_range(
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


def winner(m: Module, geometry: Geometry, output: Any) -> Value:
    """With a row's last `output`, the `winning_class` of its words. With the others, zero."""
    if geometry.outputs == 1:
        return Mux(output.last, output.word > 0, 0)
    best, leader = Signal.like(output.word), Signal.like(output.index)
    leads = (output.index == 0) | (output.word > best)
    with m.If(output.valid & leads):
        m.d.sync += [best.eq(output.word), leader.eq(output.index)]
    return Mux(output.last, Mux(leads, output.index, leader), 0)
