"""A routed ECP5, from nextpnr's JSON and the text form of its bitstream."""

import re
from pathlib import Path

import numpy as np

from rbfhil.boards.families.family import TOP
from rbfhil.boards.flow import ROUTED
from rbfhil.model.support.types import Ints
from rbfhil.sim.gates.configuration import Bits, Tile
from rbfhil.sim.gates.netlist import Netlist
from rbfhil.sim.gates.routed.assembly import assemble
from rbfhil.sim.gates.routed.design import RoutedDesign, is_port_alone
from rbfhil.sim.gates.routed.ecp5_bits import survey
from rbfhil.sim.gates.routed.ecp5_cells import Fabric
from rbfhil.sim.gates.routed.tree import location
from rbfhil.sim.gates.routed.trellis import Chip, labels_in, offsets, type_of

_SWITCH = re.compile(r"X(\d+)/Y(\d+)/(-?\d+)_(-?\d+)_(.*)->.*")


def fabric_of(folder: Path, synthesised: Netlist) -> Fabric:
    chip = Chip.read(folder / f"{TOP}.config")
    design = RoutedDesign.read(folder / ROUTED, synthesised, _source_of)
    _join_the_clock(design, chip)
    return Fabric(design, chip)


def routed_netlist(folder: Path, synthesised: Netlist) -> Netlist:
    fabric = fabric_of(folder, synthesised)
    design, tiles = fabric.design, fabric.chip.tiles.values()
    cells = [(each, fabric.cell(each)) for each in design.cells if not is_port_alone(each)]
    ports = {each.port: fabric.port(each) for each in design.cells if each.port is not None}
    bits = {
        kind: each.bits(design.tree.signals, design.drivers)
        for kind, each in survey(fabric).items()
    }
    tables = [
        fabric.table_word(placed)
        for placed, cell in cells
        if cell.type == "TRELLIS_COMB" and cell.parameters.get("MODE", "LOGIC") in ("LOGIC", "CCU2")
    ]
    addresses = {"lut": _table_addresses(tables)} | {k: _addresses(b) for k, b in bits.items()}
    size = 1 + max(tile.x for tile in tiles), 1 + max(tile.y for tile in tiles)
    return assemble(synthesised, design, cells, ports, bits, size, addresses)


def _source_of(switch: str) -> str:
    x, y, right, down, name = _SWITCH.findall(switch)[0]
    return f"X{int(x) + int(right)}/Y{int(y) + int(down)}/{name}"


def _join_the_clock(design: RoutedDesign, chip: Chip) -> None:
    """nextpnr lists the switches of the clock's network, but not the wires between them."""
    tree = design.tree
    for wire in dict.fromkeys([*tree.parents.values(), *tree.owners]):
        if "/G_" in wire and wire not in tree.parents:
            source = chip.clock_source(wire.rpartition("/")[2], *location(wire))
            if source in tree.owners:
                tree.join(source, wire)
    for buffer in (each for each in design.cells if each.cell.type == "DCCA"):
        name = buffer.place.rpartition("/")[2]
        tree.owners[f"X0/Y0/G_CLKO_{name}"] = buffer.cell.outputs["CLKO"][0]


def _addresses(bits: Bits) -> Ints:
    firsts = np.array([(tile.frame, tile.bit) for tile in bits.tiles])
    within = np.array([offsets(label) for label in bits.labels])
    return np.asarray(firsts[bits.tile_numbers] + within[bits.label_numbers])


def _table_addresses(words: list[tuple[Tile, str]]) -> Ints:
    found = [
        (tile.frame, tile.bit, *offsets(*labels_in([label])))
        for tile, word in words
        for label in type_of(tile).words[word]
    ]
    return np.asarray(np.array(found).reshape(-1, 2, 2).sum(axis=1))
