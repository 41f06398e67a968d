"""An exported core inside an Amaranth design: a heater that follows a sensor's network.

    rbfhil export net.json -o core
    python examples/thermostat.py core 21.5 > thermostat.v

The network has one input and one output. Synthesise the result together with the core's Verilog.
"""

import sys

from amaranth import Module, signed
from amaranth.back import verilog
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

import rbfhil


class Thermostat(wiring.Component):
    """Takes a sensor's input words, and heats while the network's answer is below `setpoint`."""

    def __init__(self, core: rbfhil.Core, setpoint: float) -> None:
        (output,) = core.scales["outputs"]
        self._core, self._limit = core, round((setpoint - output["offset"]) / output["step"])
        word = signed(core.scales["input_bits"])
        super().__init__({"readings": In(stream.Signature(word)), "heating": Out(1)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.network = network = self._core.component()
        m.d.comb += [
            network.s_axis_tvalid.eq(self.readings.valid),
            network.s_axis_tdata.eq(self.readings.payload),
            network.s_axis_tlast.eq(1),
            self.readings.ready.eq(network.s_axis_tready),
            network.m_axis_tready.eq(1),
        ]
        with m.If(network.m_axis_tvalid):
            m.d.sync += self.heating.eq(network.m_axis_tdata.as_signed() < self._limit)
        return m


if __name__ == "__main__":
    design = Thermostat(rbfhil.load_core(sys.argv[1]), float(sys.argv[2]))
    print(verilog.convert(design, name="thermostat", emit_src=False))
