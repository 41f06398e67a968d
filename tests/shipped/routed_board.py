"""A routed ECP5 bitstream's design in the gate-level simulator, behind its UART pins."""

import json

import numpy as np

from rbfhil.boards.flow import ROUTED
from rbfhil.sim.gates.batch import Batch, Snapshot
from rbfhil.sim.gates.circuit import lower
from rbfhil.sim.gates.effects import NO_STRIKES
from rbfhil.sim.gates.netlist import Netlist
from rbfhil.sim.gates.routed.assembly import assemble
from rbfhil.sim.gates.routed.ecp5 import fabric_of
from rbfhil.sim.gates.workload import Workload


def netlist_in(folder):
    """All but the PLL, which is taken to have locked, and the pins' buffers."""
    (module,) = json.loads((folder / ROUTED).read_bytes())["modules"].values()
    pins = {name: cell["connections"] for name, cell in module["cells"].items()}
    (pll,) = (each for each in pins.values() if "LOCK" in each)
    (rx,), (tx,) = (pins[f"{port}$tr_io"][pin] for port, pin in (("rx", "O"), ("tx", "I")))
    # The simulator drives only a core's ports, so the line goes by the name of one.
    inputs = {"aclk": pll["CLKOS"], "aresetn": pll["LOCK"], "m_axis_tready": [rx]}
    inputs |= {f"s_axis_{name}": [] for name in ("tvalid", "tlast", "tdata")}
    nets = {rx, tx, *pll["CLKOS"], *pll["LOCK"]}
    wires = {name: w["bits"] for name, w in module["netnames"].items() if nets & set(w["bits"])}
    ports = Netlist("ecp5", [], inputs, {"tx": [tx]}, wires)
    fabric = fabric_of(folder, ports)
    cells = [(c, fabric.cell(c)) for c in fabric.design.cells if c.cell.type != "TRELLIS_IO"]
    for _, cell in cells:  # only an unlocked PLL would set the two that hold the reset
        if cell.parameters.get("SRMODE") == "ASYNC":
            cell.parameters["SRMODE"] = "LSR_OVER_CE"
    return assemble(ports, fabric.design, cells, {tx: tx}, {}, (0, 0), {})


class RoutedBoard:
    """It has the `run` of a `SimulatedBoard`."""

    def __init__(self, netlist, spec, cycles_per_bit):
        circuit, self._cycles_per_bit = lower(netlist, netlist.outputs), cycles_per_bit
        idle = Workload.of(spec, np.zeros((1, spec.geometry.inputs)), [0] * spec.geometry.outputs)
        start, due = Snapshot.at_power_up(circuit), np.zeros((1, idle.outputs), np.int64)
        self._batch = batch = Batch(circuit, idle, start, NO_STRIKES, due)
        self._tx = np.array([[batch._rows_of("tx")[0], 0]])
        batch._bench = batch._bench._replace(probes=self._tx)
        self._levels = []

    def run(self, sent, byte_times):
        levels = [(1 << 9 | byte << 1) >> bit & 1 for byte in sent for bit in range(10)]
        for level in levels + [1] * 10 * (byte_times - len(sent)):
            self._batch._bench.ready[:] = level
            for _ in range(self._cycles_per_bit):
                self._batch.run(self._batch.cycle + 1)
                self._levels.append(int(self._tx[0, 1] & 1))
        return bytes(self._bytes_heard())

    def _bytes_heard(self):
        cycles = self._cycles_per_bit
        while 0 in self._levels:
            del self._levels[: self._levels.index(0)]
            bits = self._levels[cycles // 2 :: cycles][:10]
            if len(bits) < 10:
                return
            del self._levels[: 9 * cycles + cycles // 2]
            if bits[0] == 0 and bits[9] == 1:
                yield sum(bit << place for place, bit in enumerate(bits[1:9]))
