"""A netlist as the simulator takes it: operations in order, stored bits, and sites of faults."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, count
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rbfhil.model.support.errors import ToolError
from rbfhil.model.support.types import Ints
from rbfhil.sim.gates.cells import ecp5, ecp5_slice, ice40
from rbfhil.sim.gates.cells.builder import Builder, CellType, Draft
from rbfhil.sim.gates.code import HEADER, OUTPUT, READ, TABLE
from rbfhil.sim.gates.cone import cone, ordered, readable_bits
from rbfhil.sim.gates.configuration import Bits
from rbfhil.sim.gates.effects import Effect, Effects
from rbfhil.sim.gates.names import cell_names, part_of
from rbfhil.sim.gates.neighbour import add_neighbour
from rbfhil.sim.gates.netlist import ZERO, Netlist, Nets
from rbfhil.sim.gates.sites import CLASSES, Group, Sites

CLOCK = "aclk"
_CELL_TYPES = {"ice40": ice40.CELLS, "ecp5": ecp5.CELLS | ecp5_slice.CELLS}


class Resources(NamedTuple):
    """The cells of a core. An ECP5's carry cell counts as the two LUTs that it is."""

    luts: int = 0
    flip_flops: int = 0
    block_rams: int = 0
    distributed_rams: int = 0
    dsps: int = 0


@dataclass(frozen=True, eq=False)
class Circuit:
    """All that can reach one of `outputs`. The rest of a netlist has sites, but no effect."""

    sites: dict[str, Sites | Bits]
    inputs: dict[str, Nets]
    outputs: dict[str, Nets]
    #: The encoded operations. Each comes after those that it reads, and the writes come last.
    code: NDArray[np.int32]
    #: Where each of them begins, and where the last ends.
    starts: Ints
    nets: int
    tables: int
    #: Every stored bit after configuration, and which of them can reach an output.
    state: NDArray[np.uint8]
    live: NDArray[np.bool_]
    #: For each live register's bit: its net, its place in the state, and the net that it takes.
    registers: Ints

    @cached_property
    def effects(self) -> Effects:
        """Those of all classes in turn, and last that of `no_site`."""
        nothing = Effects.alike(Effect.IDLE, np.array([ZERO]))
        return Effects.joined([*(sites.effects for sites in self.sites.values()), nothing])

    def first_site(self, kind: str) -> int:
        """Where a class begins, if sites are numbered through all classes."""
        return sum(map(len, list(self.sites.values())[: list(self.sites).index(kind)]))

    @property
    def no_site(self) -> int:
        """The number of a fault that does nothing, for a run that has fewer than others."""
        return len(self.effects.kinds) - 1

    @cached_property
    def drivers(self) -> Ints:
        """For each net that a gate drives, where that gate is in `code`."""
        drivers = np.full(self.nets, -1)
        drivers[self.code[self.starts[:-1] + OUTPUT]] = self.starts[:-1]
        return drivers

    def tables_of(self, nets: Ints) -> Ints:
        """The tables of the buffers that drive `nets`."""
        return self.code[self.drivers[nets] + TABLE].astype(np.int64)

    def sources_of(self, nets: Ints) -> Ints:
        """The nets that those buffers read."""
        return self.code[self.drivers[nets] + HEADER].astype(np.int64)


def resources_of(netlist: Netlist) -> Resources:
    known, counts = _cell_types(netlist), Counter[str]()
    for cell in netlist.cells:
        counts[known[cell.type].resource] += known[cell.type].amount
    return Resources(**counts)


def _cell_types(netlist: Netlist) -> dict[str, CellType]:
    known = _CELL_TYPES[netlist.family]
    if unknown := sorted({cell.type for cell in netlist.cells} - set(known)):
        raise ToolError(f"The netlist has cells that cannot be simulated: {', '.join(unknown)}.")
    return known


def lower(netlist: Netlist, outputs: dict[str, Nets]) -> Circuit:
    """The circuit that gives `outputs`, which may be any nets of `netlist`, and `ANNOUNCED`."""
    known, routed = _cell_types(netlist), netlist.configuration
    stretches, bits = (routed.stretches, routed.bits) if routed else ([], {})
    driven = (nets for cell in netlist.cells for nets in cell.outputs.values())
    highest = max(chain(*netlist.wires.values(), *stretches, *driven))
    draft = Draft(None if routed else netlist.inputs[CLOCK][0], count(highest + 1))
    for source, net in stretches:
        draft.buffer(source, net)
    names = routed.names if routed else cell_names(netlist)
    for number, (cell, name) in enumerate(zip(netlist.cells, names, strict=True)):
        cell_type = known[cell.type]
        cell_type.build(Builder(draft, cell, number, name, cell_type.clocks))

    outputs = outputs | add_neighbour(draft, netlist)

    operations, registers, reached = cone(draft, chain(*outputs.values()))
    readable = readable_bits(draft, operations, reached)
    if bits:  # a bridge can bring any net to an output
        touched = (np.unique(each.effects.targets).tolist() for each in bits.values())
        operations, registers, _ = cone(draft, chain(*outputs.values(), *touched))
    encoded = [operation.encoded() for operation in ordered(operations)]
    live = np.zeros(len(draft.state), np.bool_)
    live[[draft.places[net] for net in registers]] = True
    for read in (operation for operation in operations if operation.kind == READ):
        live[read.setting :][: read.width << len(read.inputs)] = True
    return Circuit(
        {kind: _sites(kind, groups, readable) for kind, groups in draft.sites.items()} | bits,
        netlist.inputs,
        outputs,
        np.fromiter(chain.from_iterable(encoded), np.int32),
        np.cumsum([0, *map(len, encoded)]),
        next(draft.nets),
        next(draft.tables),
        np.array(draft.state, np.uint8),
        live,
        np.array([(q, draft.places[q], draft.following[q]) for q in registers], np.int64).reshape(
            -1, 3
        ),
    )


def _sites(
    kind: str, members: list[tuple[Group, Sequence[int]]], readable: NDArray[np.bool_]
) -> Sites | Bits:
    groups = [group for group, _ in members]
    sizes = np.array([len(targets) for _, targets in members], np.int64)
    parts = {name: part_of(name) for name in {group.name for group in groups}}
    targets = np.fromiter(chain.from_iterable(own for _, own in members), np.int64)
    effects = Effects.alike(Effect.ENTRY if CLASSES[kind].permanent else Effect.FLIP, targets)
    if not CLASSES[kind].permanent:
        effects.kinds[~readable[targets]] = Effect.IDLE
    return Sites(
        kind,
        groups,
        np.cumsum(sizes) - sizes,
        np.repeat(np.array([parts[group.name] for group in groups], np.int64), sizes),
        effects,
    )
