"""A routed iCE40. No wheel says where its bits lie, so each switch counts for as many as it has.

A multiplexer's source is a binary number, beside a bit that enables it. A wire that nothing drives
reads low.
"""

import re
from collections import defaultdict
from dataclasses import replace
from itertools import chain, cycle
from pathlib import Path

from rbfhil.boards.flow import ROUTED
from rbfhil.sim.gates.configuration import Tile
from rbfhil.sim.gates.effects import Effect
from rbfhil.sim.gates.netlist import ZERO, Cell, Netlist, Nets
from rbfhil.sim.gates.routed.assembly import assemble
from rbfhil.sim.gates.routed.design import Placed, RoutedDesign, is_port_alone
from rbfhil.sim.gates.routed.survey import Survey
from rbfhil.sim.gates.routed.tree import Tree, location

#: The UP5K's columns and rows.
_SIZE = 26, 32
#: The bits of the first kind of switch that fits "source>wire", as Project IceStorm lists them.
_SWITCH_BITS = {
    r".*>.*_lut": 0,
    r"sp4.*>sp4.*": 3,
    r"(sp12.*>sp12|span.*>span).*": 2,
    r".*>(sp|carry_in).*": 1,
    r".*>(glb2local.*|fabout|.*:(cen|s_r|[RW]CLKE|[RW]E))": 4,
    r".*": 5,
}
#: Without a source, these pins read high.
_ENABLES = ":cen", "CLKE"
_LOGIC_PINS = {"CLK": "lutff_global:clk", "CEN": "lutff_global:cen", "SR": "lutff_global:s_r"}
#: The settings of a logic cell, each with the pin without which it does nothing.
_LOGIC_SETTINGS = {
    "DFF_ENABLE": "O",
    "CARRY_ENABLE": "COUT",
    "SET_NORESET": "SR",
    "ASYNC_SR": "SR",
    "NEG_CLK": "CLK",
}
_HARD_BLOCKS = {"ICESTORM_RAM": "SB_RAM40_4K", "ICESTORM_DSP": "SB_MAC16"}
#: The most tiles that a hard block spans.
_BLOCK_ROWS = 4


def routed_netlist(folder: Path, synthesised: Netlist) -> Netlist:
    design = RoutedDesign.read(folder / ROUTED, synthesised, _source_of)
    tree, ends = design.tree, _ends(design.tree)
    cells, ports, modes = [], {}, Survey()
    for placed in design.cells:
        if is_port_alone(placed):
            if placed.port is not None:
                ports[placed.port] = _logic_pin(design, placed, "I0")
            continue
        if placed.port is not None:
            placed = _without_its_register(placed)
            ports[placed.port or ZERO] = placed.cell.outputs["O"][0]
        cells.append((placed, _cell(design, placed, ends)))
        _add_modes(modes, placed)
    surveys = {"routing": _switches(tree), "mode": modes}
    bits = {kind: each.bits(tree.signals, design.drivers) for kind, each in surveys.items()}
    return assemble(synthesised, design, cells, ports, bits, _SIZE, {})


def _source_of(switch: str) -> str:
    return "X{}/Y{}/{}".format(*re.findall(r"/(\d+)\.(\d+)\.(.*)\.->", switch)[0])


def _tile(place: str) -> Tile:
    return Tile(place.rpartition("/")[0], *location(place))


def _ends(tree: Tree) -> dict[int, list[str]]:
    """The wires at which each net ends."""
    found, inner = defaultdict(list), set(tree.parents.values())
    for wire, net in tree.owners.items():
        if wire not in inner:
            found[net].append(wire)
    return found


def _without_its_register(placed: Placed) -> Placed:
    """nextpnr packs the flip-flop behind an output with the table that drives that output."""
    cell = placed.cell
    inputs = {pin: nets for pin, nets in cell.inputs.items() if pin != "CLK"}
    parameters = cell.parameters | {"DFF_ENABLE": "0"}
    return replace(placed, cell=replace(cell, parameters=parameters, inputs=inputs))


def _logic_pin(design: RoutedDesign, placed: Placed, pin: str) -> int:
    tile, _, number = placed.place.rpartition("/lc")
    if pin == "CIN":
        (net,), entrance = placed.cell.inputs[pin], f"{tile}/carry_in_mux"
        is_first = number == "0" and design.tree.owners.get(entrance) == net
        return design.tree.net_at(entrance) if is_first else net
    wire = _LOGIC_PINS.get(pin, f"lutff_{number}:in_{pin[1:]}_lut")
    return design.pin(placed, pin, f"{tile}/{wire}")


def _cell(design: RoutedDesign, placed: Placed, ends: dict[int, list[str]]) -> Cell:
    cell, (x, y) = placed.cell, location(placed.place)
    if cell.type == "ICESTORM_LC":
        inputs = {pin: [_logic_pin(design, placed, pin)] for pin in cell.inputs}
        # A table may feed its own cell's carry, through a pin that it ignores.
        is_direct = cell.parameters["DFF_ENABLE"] == "0"
        fed = (pin for pin, nets in cell.inputs.items() if nets == cell.outputs.get("O"))
        return replace(cell, inputs=inputs, settings=dict.fromkeys(fed, ZERO) if is_direct else {})
    # A multiplier's wires are not named after its pins, so those of one net are dealt out in turn.
    spanned = tuple(f"X{x}/Y{y + row}/" for row in range(_BLOCK_ROWS if "DSP" in cell.type else 2))
    near = {net: [w for w in ends[net] if w.startswith(spanned)] for (net,) in cell.inputs.values()}
    in_turn = {net: cycle(wires) for net, wires in near.items()}
    inputs = {}
    for pin, (net,) in cell.inputs.items():
        named = (wire for wire in near[net] if wire.endswith(f":{pin}"))
        wire = next(named, None) or next(in_turn[net], "")
        inputs[pin] = [design.pin(placed, pin, wire)]
    if cell.type not in _HARD_BLOCKS:
        return replace(cell, inputs=inputs)
    outputs = {
        pin: [net or design.tree.new_net(placed.name) for net in nets]
        for pin, nets in _buses(cell.outputs).items()
    }
    return Cell(cell.name, _HARD_BLOCKS[cell.type], cell.parameters, _buses(inputs), outputs)


def _buses(pins: dict[str, Nets]) -> dict[str, Nets]:
    """Pins such as RADDR_3, joined as Yosys has them. A bit that is left open is low."""
    buses: dict[str, Nets] = defaultdict(list)
    for pin, (net,) in pins.items():
        name, number = re.findall(r"(.*?)(?:_(\d+))?$", pin)[0]
        bus, bit = buses[name], int(number or 0)
        bus += [ZERO] * (bit + 1 - len(bus))
        bus[bit] = net
    return dict(buses)


def _switches(tree: Tree) -> Survey:
    found = Survey()
    for wire, net in tree.nets.items():
        if wire not in tree.parents:
            continue
        name = wire.rpartition("/")[2]
        switch = f"{tree.parents[wire].rpartition('/')[2]}>{name}"
        count = next(bits for kind, bits in _SWITCH_BITS.items() if re.fullmatch(kind, switch))
        opened = Effect.HIGH if name.endswith(_ENABLES) else Effect.LOW
        for bit in range(count):
            found.add(_tile(wire), f"{name} bit {bit}", Effect.ASTRAY if bit else opened, [net])
    return found


def _add_modes(modes: Survey, placed: Placed) -> None:
    cell, tile = placed.cell, _tile(placed.place)
    nets, place = list(chain(*cell.outputs.values())), placed.place.rpartition("/")[2]
    if cell.type == "ICESTORM_LC":
        pins = cell.inputs | cell.outputs
        acts = {name: pin in pins for name, pin in _LOGIC_SETTINGS.items()}
    else:
        acts = {
            f"{name}[{bit}]": True
            for name, digits in cell.parameters.items()
            if not name.startswith("INIT")
            for bit in range(1 if name.endswith("SIGNED") else min(len(digits), 2))
        }
    for name, does in acts.items() if nets else ():
        modes.add(tile, f"{place} {name}", Effect.UNKNOWN if does else Effect.IDLE, nets)
