"""A routed ECP5's cells as the bitstream sets them up, each pin at the end of its own wire."""

import re
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain

from rbfhil.sim.gates.configuration import Tile
from rbfhil.sim.gates.netlist import ONE, ZERO, Cell, Nets
from rbfhil.sim.gates.routed.design import Placed, RoutedDesign
from rbfhil.sim.gates.routed.tree import location
from rbfhil.sim.gates.routed.trellis import Chip, type_of

#: How the wires at the pins of these cells end.
HARD_BLOCKS = {"DP16KD": "EBR", "MULT18X18D": "MULT18"}
#: The pins whose wire is a whole slice's.
_SHARED_PINS = "CLK", "CE", "LSR", "WCK", "WRE"
#: These are wired to a neighbour for good.
_FIXED_PINS = re.compile(r"FCI|F1|WD|WAD\d")


@dataclass
class Fabric:
    """Turns the cells of `design` into the simulator's, and notes what their settings act on.

    The keys of its records are places, such as X3/Y14/SLICEA, X3/Y14/CLK0 or X22/Y25/EBR0.
    """

    design: RoutedDesign
    chip: Chip
    #: The nets that leave a slice's tables, a hard block, or the cells on a control wire.
    outputs: dict[str, Nets] = field(default_factory=dict)
    #: The net that stands for each setting of one bit.
    settings: dict[str, int] = field(default_factory=dict)

    def cell(self, placed: Placed) -> Cell:
        if placed.cell.type in HARD_BLOCKS:
            return self._hard_block(placed)
        if placed.cell.type == "DCCA":
            buffer = placed.place.rpartition("/")[2]
            source = self.design.pin(placed, "CLKI", f"X0/Y0/G_CLKI_{buffer}")
            return replace(placed.cell, inputs={"CLKI": [source]})
        in_slice = {"TRELLIS_FF": self._register, "TRELLIS_COMB": self._table}
        return in_slice.get(placed.cell.type, self._write_port)(placed, _Spot.of(placed))

    def port(self, placed: Placed) -> int:
        """The net that reaches the flip-flop behind an output."""
        pin = "M" if "M" in placed.cell.inputs else "DI"
        return self.design.pin(placed, pin, _Spot.of(placed).wire(pin))

    def table_word(self, placed: Placed) -> tuple[Tile, str]:
        """Where the bitstream holds a look-up table."""
        spot = _Spot.of(placed)
        return self._logic_tiles[location(placed.place)], f"SLICE{spot.letter}.K{spot.half}.INIT"

    def _pins(self, placed: Placed, spot: _Spot, but: str = "") -> dict[str, Nets]:
        return {
            pin: nets
            if _FIXED_PINS.fullmatch(pin)
            else [self.design.pin(placed, pin, spot.wire(pin))]
            for pin, nets in placed.cell.inputs.items()
            if pin not in list(but)
        }

    def _setting(self, placed: Placed, key: str, is_set: bool) -> int:
        self.settings[key] = self.design.tree.stretch(int(is_set), self._signal(placed))
        return self.settings[key]

    def _signal(self, placed: Placed) -> str:
        """The signal that suffers if one of a cell's constants does."""
        nets = list(chain(*placed.cell.outputs.values()))
        return self.design.tree.signals[nets[0]] if len(nets) == 1 else placed.name

    def _serves(self, key: str, placed: Placed) -> None:
        self.outputs.setdefault(key, []).extend(chain(*placed.cell.outputs.values()))

    def _controlled(self, placed: Placed, spot: _Spot) -> None:
        for pin in {"CLK", "WCK", "LSR"}.intersection(placed.cell.inputs):
            for wire in self.design.tree.upstream(spot.wire(pin)):
                if re.search(r"/(CLK|LSR)[01]$", wire):
                    self._serves(wire, placed)

    def _table(self, placed: Placed, spot: _Spot) -> Cell:
        """The router may swap a table's inputs, so its pins and bits are the bitstream's."""
        cell, tree = placed.cell, self.design.tree
        if cell.parameters.get("MODE") == "RAMW_BLOCK":
            return cell
        tile, word = self.table_word(placed)
        inputs = self._pins(placed, spot, but="ABCD") | {
            pin: [tree.net_or(f"{spot.tile}/{pin}{spot.number}", ONE, self._signal(placed))]
            for pin in "ABCD"
        }
        self._serves(spot.slice, placed)
        self._controlled(placed, spot)
        settings = {}
        if cell.parameters.get("MODE") == "CCU2":
            key, injects = f"{spot.slice}.CCU2.INJECT1_{spot.half}", cell.parameters["CCU2_INJECT1"]
            settings["INJECT1"] = self._setting(placed, key, injects == "YES")
        parameters = cell.parameters | {"INITVAL": self.chip.settings[tile][word]}
        return replace(cell, parameters=parameters, inputs=inputs, settings=settings)

    def _write_port(self, placed: Placed, spot: _Spot) -> Cell:
        self._serves(spot.slice, placed)
        inputs = {
            pin: [self.design.pin(placed, pin, replace(spot, half=int(pin[1])).wire(pin[0]))]
            for pin in placed.cell.inputs
        }
        return replace(placed.cell, inputs=inputs)

    def _register(self, placed: Placed, spot: _Spot) -> Cell:
        tree, given, signal = self.design.tree, placed.cell.parameters, self._signal(placed)
        inputs, key = self._pins(placed, spot), f"{spot.slice}.REG{spot.half}"
        self._controlled(placed, spot)
        # An unused enable is tied high, and inverted for a register that never loads.
        inverts = given.get("CEMUX", "1") in ("0", "INV")
        if "CE" not in inputs:
            inputs["CE"] = [tree.net_or(f"{spot.tile}/CE{spot.number // 2}", ONE, signal)]
        if "LSR" not in inputs:
            inputs["LSR"] = [tree.net_or(f"{spot.tile}/MUXLSR{spot.number // 2}", ZERO, signal)]
        direct, table = (tree.owners.get(spot.wire(pin), ONE) for pin in "MF")
        takes_table = "DI" in inputs
        inputs["DI"] = inputs["DI"] if takes_table else inputs.pop("M")
        settings = {
            "SD": self._setting(placed, f"{key}.SD", False),
            "REGSET": self._setting(placed, f"{key}.REGSET", given.get("REGSET") == "SET"),
            "LSRMODE": self._setting(placed, f"{key}.LSRMODE", False),
            "OTHER": direct if takes_table else table,
            "M": direct,
        }
        parameters = given | {"CEMUX": "INV" if inverts else "CE"}
        return Cell(placed.cell.name, "SLICE_FF", parameters, inputs, placed.cell.outputs, settings)

    def _hard_block(self, placed: Placed) -> Cell:
        """nextpnr ties a constant pin with a parameter, which calls a low one "0" or "INV"."""
        cell, tile = placed.cell, placed.place.rpartition("/")[0]
        wires = f"{tile}/J{{}}_{HARD_BLOCKS[cell.type]}"
        inputs = {pin: [self.design.pin(placed, pin, wires.format(pin))] for pin in cell.inputs}
        ties = {key: value for key, value in cell.parameters.items() if key.endswith("MUX")}
        for pin, value in ((key.removesuffix("MUX"), value) for key, value in ties.items()):
            if pin not in inputs:
                wire, level = self._entrance(wires.format(pin)), int(value not in ("0", "INV"))
                inputs[pin] = [self.design.tree.net_or(wire, level, f"{placed.name} {pin}")]
        self._serves(placed.place, placed)
        parameters = {key: value for key, value in cell.parameters.items() if key not in ties}
        return replace(cell, parameters=parameters, inputs=inputs)

    def _entrance(self, wire: str) -> str:
        """The wire of the general routing from which a hard block's pin takes its value."""
        while wire in self._fixed_sources:
            wire = self._fixed_sources[wire]
        return wire

    @cached_property
    def _fixed_sources(self) -> dict[str, str]:
        found = {}
        for tile in (tile for tile in self.chip.settings if tile.name.startswith("MIB")):
            kind = type_of(tile)
            defaults = [
                (sink, source)
                for sink, sources in kind.multiplexers.items()
                for source, pattern in sources.items()
                if not pattern
            ]
            for sink, source in (*kind.connections, *defaults):
                found[sink.seen_from(tile)] = source.seen_from(tile)
        return found

    @cached_property
    def _logic_tiles(self) -> dict[tuple[int, int], Tile]:
        return {(t.x, t.y): t for t in self.chip.settings if t.name.endswith(":PLC2")}


@dataclass(frozen=True)
class _Spot:
    """One half of a slice."""

    tile: str
    letter: str
    half: int

    @staticmethod
    def of(placed: Placed) -> _Spot:
        tile, letter, half = re.findall(r"(.*)/SLICE(.)\.\D+(\d?)", placed.place)[0]
        return _Spot(tile, letter, int(half or 0))

    @property
    def slice(self) -> str:
        return f"{self.tile}/SLICE{self.letter}"

    @property
    def number(self) -> int:
        """Among the tile's eight."""
        return 2 * "ABCD".index(self.letter) + self.half

    def wire(self, pin: str) -> str:
        place = self.number // 2 if pin in _SHARED_PINS else self.number
        return f"{self.tile}/{pin}{self.letter if pin.startswith('FX') else place}_SLICE"
