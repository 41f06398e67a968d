"""What rbfhil needs to know about a family of FPGAs."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from importlib import import_module
from typing import Any

from rbfhil.boards.board import Board, Part
from rbfhil.hdl.tools.programs import Tool
from rbfhil.model.support.errors import InputError

#: The stem of every file that a build makes, and the name of the top module.
TOP = "rbfhil"

RAM_18_KBIT = ((512, 36), (1024, 18), (2048, 9), (4096, 4), (8192, 2), (16384, 1))


@dataclass(frozen=True)
class Pll:
    """One setting of a PLL."""

    mhz: float
    vco_mhz: float
    parameters: Mapping[str, object]
    cell: Callable[..., Any]

    def create(self, oscillator: Any, clock: Any, locked: Any) -> Any:
        """The gateware that drives `clock` and `locked`."""
        parameters = {f"p_{name}": value for name, value in self.parameters.items()}
        return self.cell(oscillator, clock, locked, **parameters)


@dataclass(frozen=True)
class Step:
    """One run of a program, with the arguments that it takes for a part."""

    tool: Tool
    arguments: Callable[[Part], str]


@dataclass(frozen=True)
class FlipFlop:
    """The plainest one, as Yosys names its cell and pins."""

    cell: str
    clock: str
    data: str
    #: The logic cells that one takes if no look-up table feeds it.
    cells_alone: int = 0


@dataclass(frozen=True)
class OpenFlow:
    """The way from RTL to a bitstream with open tools."""

    #: The pip packages whose versions could change a bitstream.
    distributions: tuple[str, ...]
    #: What a user would run on an exported core, and what `build` runs. Each is a Yosys script,
    #: with a place for the `{options}` of its synthesis command.
    plain_synthesis: str
    synthesis: str
    flip_flop: FlipFlop
    place_and_route: Step
    #: The option that makes nextpnr read the pins from the `project_files`.
    pins_input: str
    #: The option that makes nextpnr write what `pack` reads.
    routed_output: str
    pack: Step
    #: The cells that nextpnr reports for each field of `Resources`, and how many each counts as.
    utilisation: Mapping[str, Mapping[str, float]]
    #: Yosys's behavioural models, and the synthesis options that avoid cells that have none.
    cell_models: tuple[str, ...]
    modelled_cells_only: str = ""

    def require_tools(self) -> None:
        """Refuse now, and not after a long synthesis, if a later step has no tool."""
        for step in (self.place_and_route, self.pack):
            step.tool.require()


@dataclass(frozen=True)
class CellCosts:
    """Logic cells at 16 bits, memories aside, fitted to the results of synthesis."""

    base: int
    compact_base: int
    lane: int
    further_column: int = 110
    several_outputs: int = 250
    #: For each bit of a site's number, since counters and addresses widen with it.
    site_bit: int = 25
    #: The control, sum and bias of each datapath after the first, with its part of the vote.
    further_channel: int = 350
    queue: int = 250

    def of_lane(self, inputs_per_cycle: int) -> int:
        return self.lane + self.further_column * (inputs_per_cycle - 1)


@dataclass(frozen=True)
class Family:
    bitstream: str
    plls: Callable[[Board], Iterator[Pll]]
    best_vco_mhz: float
    #: The names and contents of the files that go with the RTL.
    project_files: Callable[[Board], dict[str, str]]
    #: The widest signed operands of one multiplier.
    multiplier_bits: int
    #: Each shape of a block RAM, as depth and width.
    ram_shapes: tuple[tuple[int, int], ...]
    #: Whether shallow memories can live in logic cells.
    has_lut_ram: bool
    #: Synthesis takes a block RAM where it saves this many cells.
    cells_worth_a_ram: int
    cell_costs: CellCosts
    #: The share of the logic cells that can be filled and still be routed at speed.
    usable_cells: float
    flow: OpenFlow | None
    #: Whether a lane may take several inputs in a cycle.
    wide_lanes: bool = True
    #: Two multipliers of up to so many bits share one DSP.
    half_multiplier_bits: int = 0


def family_named(name: str) -> Family:
    family: Family = import_module(f"rbfhil.boards.families.{name}").FAMILY
    return family


def family_of(part: Part) -> Family:
    return family_named(part.family)


def flow_of(part: Part) -> OpenFlow:
    if (flow := family_of(part).flow) is None:
        raise InputError(
            f"The {part.title} needs Vivado, so rbfhil cannot synthesise, place or route for it."
        )
    return flow


def extra_tool(program: str, family: str) -> Tool:
    """A program that the pip extra named after `family` brings."""
    return Tool(
        program,
        f"placing and routing for {family} boards",
        f"Install it with `pip install '.[{family}]'` in rbfhil's folder.",
    )
