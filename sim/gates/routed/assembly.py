"""The last step for any family: a routed design's pieces as one netlist."""

from collections.abc import Mapping

import numpy as np

from rbfhil.model.support.types import Ints
from rbfhil.sim.gates.configuration import Bits, Configuration
from rbfhil.sim.gates.netlist import ONE, ZERO, Cell, Netlist
from rbfhil.sim.gates.routed.design import Placed, RoutedDesign
from rbfhil.sim.gates.routed.tree import location


def assemble(
    synthesised: Netlist,
    design: RoutedDesign,
    cells: list[tuple[Placed, Cell]],
    ports: Mapping[int, int],
    bits: dict[str, Bits],
    size: tuple[int, int],
    addresses: dict[str, Ints],
) -> Netlist:
    """`ports` has the net at the far end of each output, by that output's net before routing."""
    ends = {ZERO: ZERO, ONE: ONE, **ports}
    outputs = {port: [ends[net] for net in nets] for port, nets in synthesised.outputs.items()}
    configuration = Configuration(
        design.tree.stretches,
        bits,
        [placed.name for placed, _ in cells],
        np.array([location(placed.place) for placed, _ in cells]),
        size,
        addresses,
    )
    own = [cell for _, cell in cells]
    wires = design.wires | outputs
    return Netlist(synthesised.family, own, design.inputs, outputs, wires, configuration)
