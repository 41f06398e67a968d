"""nextpnr's routed JSON as cells, ports and a tree of wires, whatever the family."""

import json
from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path
from typing import Any, Self

from rbfhil.boards.surround import PORT_CELL, port_wire
from rbfhil.model.support.errors import ToolError
from rbfhil.sim.gates.circuit import CLOCK
from rbfhil.sim.gates.names import cell_names, signal_names
from rbfhil.sim.gates.netlist import ONE, ZERO, Cell, Netlist, Nets, cell_of
from rbfhil.sim.gates.routed.tree import Tree

#: The nets by which nextpnr brings constants to pins.
_CONSTANTS = {"$PACKER_GND_NET": "constant_0", "$PACKER_VCC_NET": "constant_1"}
_GLOBAL_BUFFERS = {"DCCA", "SB_GB"}


@dataclass(frozen=True)
class Placed:
    """A cell as nextpnr has it, with its readable name and its place, such as X3/Y14/lc0."""

    cell: Cell
    name: str
    place: str
    #: If it holds the flip-flop that takes an output port: that port's net before routing.
    port: int | None


@dataclass(frozen=True)
class RoutedDesign:
    """The flip-flops that stand for the inputs are gone, and their nets are `inputs`."""

    cells: list[Placed]
    tree: Tree
    inputs: dict[str, Nets]
    wires: dict[str, Nets]
    #: The name of the cell that drives each signal inside the core.
    drivers: dict[str, str]

    @classmethod
    def read(cls, path: Path, synthesised: Netlist, source_of: Callable[[str], str]) -> Self:
        """`source_of` gives the wire that a switch reads, from nextpnr's name for that switch."""
        (module,) = json.loads(path.read_bytes())["modules"].values()
        named = {name: wire["bits"][0] for name, wire in module["netnames"].items()}
        routed = _routed_nets(synthesised, named)
        inputs = {port: [routed[net] for net in nets] for port, nets in synthesised.inputs.items()}
        wires = {
            **{name: [named[net]] for net, name in _CONSTANTS.items() if net in named},
            **_wires(synthesised, routed),
        }
        outside = set(chain(*inputs.values()))
        cells = [cell_of(name, cell) for name, cell in module["cells"].items()]
        cells = [cell for cell in cells if outside.isdisjoint(chain(*cell.outputs.values()))]
        netlist = replace(synthesised, cells=cells, wires=wires)
        names = cell_names(netlist)
        signals = dict.fromkeys(named.values(), "") | signal_names(netlist, names)
        clocks = list(inputs[CLOCK])
        for buffer in (cell for cell in cells if cell.type in _GLOBAL_BUFFERS):
            ((source,),), ((net,),) = buffer.inputs.values(), buffer.outputs.values()
            signals[net] = signals[source]
            clocks += [net] * (source == clocks[0])

        ports = {named.get(port_wire(net)): net for net in chain(*synthesised.outputs.values())}
        placed = [
            Placed(cell, name, _place(module, cell), _port(cell, ports))
            for cell, name in zip(cells, names, strict=True)
        ]
        drivers = {
            signals[net]: each.name
            for each in placed
            if each.cell.type not in _GLOBAL_BUFFERS
            for net in chain(*each.cell.outputs.values())
            if signals[net].partition("[")[0] not in synthesised.outputs
        }
        return cls(
            placed, Tree(*_routes(module, source_of), signals, clocks), inputs, wires, drivers
        )

    def pin(self, placed: Placed, pin: str, wire: str) -> int:
        """The net that `pin` reads, at the end of the stretch to `wire`."""
        if self.tree.owners.get(wire) != placed.cell.inputs[pin][0]:
            raise ToolError(f"The route to the pin {pin} of {placed.name} cannot be followed.")
        return self.tree.net_at(wire)


def is_port_alone(placed: Placed) -> bool:
    """Whether the cell holds nothing of the core."""
    return placed.cell.name.startswith(PORT_CELL)


def _place(module: dict[str, Any], cell: Cell) -> str:
    return str(module["cells"][cell.name]["attributes"]["NEXTPNR_BEL"])


def _port(cell: Cell, ports: dict[int | None, int]) -> int | None:
    return next((ports[net] for net in chain(*cell.outputs.values()) if net in ports), None)


def _routed_nets(synthesised: Netlist, named: dict[str, int]) -> dict[int, int]:
    """nextpnr's number for each net that it has kept. It knows each by one of its names."""
    found = {
        net: named[name]
        for wire, nets in synthesised.wires.items()
        for bit, net in enumerate(nets)
        for name in (wire,) * (len(nets) == 1) + (f"{wire}[{bit}]",)
        if name in named
    }
    return found | {ZERO: ZERO, ONE: ONE}


def _wires(synthesised: Netlist, routed: dict[int, int]) -> dict[str, Nets]:
    return {
        wire: [routed[net] for net in nets]
        for wire, nets in synthesised.wires.items()
        if all(net in routed for net in nets)
    }


def _routes(
    module: dict[str, Any], source_of: Callable[[str], str]
) -> tuple[dict[str, int], dict[str, str]]:
    owners, parents = {}, {}
    for net in module["netnames"].values():
        route = net["attributes"].get("ROUTING", "").split(";")
        for wire, switch in zip(route[0::3], route[1::3], strict=False):
            owners[wire] = net["bits"][0]
            if switch:
                parents[wire] = source_of(switch)
    return owners, parents
