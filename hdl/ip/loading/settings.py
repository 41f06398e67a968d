"""What a core takes from its network besides the stored words. Without a load port, constants."""

from typing import Any

from amaranth import Module, Mux, Signal, Value, unsigned
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from rbfhil.hdl.geometry import Geometry
from rbfhil.hdl.ip.loading.contents import Contents
from rbfhil.hdl.layouts import beat_layout, shape_layout
from rbfhil.hdl.lib.memory import block_memory, constant_at, write
from rbfhil.hdl.lib.pipeline import counter_bits

_ENDS = ("lows", "highs")


def settings_signature(geometry: Geometry) -> wiring.Signature:
    """`lows` and `highs` are the trained range of the inputs in `beat`, in the same cycle."""
    shift = shape_layout(geometry)["bias_shift"].shape
    ends = dict.fromkeys(_ENDS, Out(beat_layout(geometry)))
    return wiring.Signature({"bias_shift": Out(shift), "beat": In(range(geometry.beats)), **ends})


class Settings(wiring.Component):
    """Keeps `Contents.settings`. With `write`, the setting with this `number` becomes `word`.

    After a reset they are written again. Only a core that `checks_range` keeps the trained range.
    """

    def __init__(self, geometry: Geometry, contents: Contents, checks_range: bool) -> None:
        self._geometry, self._contents, self._checks_range = geometry, contents, checks_range
        number = counter_bits(len(contents.settings))
        ports = {"write": In(1), "number": In(number), "word": In(geometry.bits)}
        super().__init__(ports | {"values": Out(settings_signature(geometry))})

    def elaborate(self, platform: object) -> Module:
        m, settings = Module(), self._contents.settings
        shift = Signal.like(self.values.bias_shift, name="shift")
        is_shift = self.number == len(settings) - 1
        with m.If(self.write & is_shift):
            m.d.sync += shift.eq(self.word)
        m.d.comb += self.values.bias_shift.eq(shift)
        if self._checks_range:
            self._keep_range(m, self.write & ~is_shift)
        return m

    def _keep_range(self, m: Module, enable: Value) -> None:
        """A memory for each end of each column, with a word for each beat."""
        geometry, values, one = self._geometry, self.values, self._geometry.format.one
        columns, beats = geometry.inputs_per_cycle, geometry.beats
        layout = data.StructLayout({"beat": counter_bits(beats), "column": counter_bits(columns)})
        places = [
            layout.const({"beat": number // columns, "column": number % columns}).as_bits()
            for number in range(geometry.inputs)
        ]
        place: Any = Signal(layout)
        m.d.comb += place.eq(constant_at(self.number[1:], places, unsigned(layout.size)))
        for end, (name, widest) in enumerate(zip(_ENDS, (-one - 1, one), strict=True)):
            for column in range(columns):
                memory = block_memory(m, f"{name}_{column}", geometry.bits, beats)
                mine = (self.number[0] == end) & (place.column == column)
                write(m, memory, enable & mine, place.beat, self.word)
                port = memory.read_port(domain="comb")
                # Fields past the row's end may hold anything.
                is_short = (beats - 1) * columns + column >= geometry.inputs
                unused = values.beat == beats - 1 if is_short else 0
                limit = getattr(values, name)[column]
                m.d.comb += [port.addr.eq(values.beat), limit.eq(Mux(unused, widest, port.data))]
