"""What synthesis makes of the design, for each family with an open flow."""

import json
from collections import defaultdict

import numpy as np
import pytest
from networks import every_campaign, random_case
from paper_values import paper_network

from rbfhil.boards.board import load_board
from rbfhil.boards.build import project
from rbfhil.boards.clock import fastest_pll
from rbfhil.boards.families.family import TOP
from rbfhil.boards.fitting.choice import fit_geometry
from rbfhil.boards.synthesis import FOR_A_BITSTREAM, synthesise
from rbfhil.hdl.geometry import Geometry
from rbfhil.hdl.host.driver import Driver
from rbfhil.model.backends.fixed import FixedBackend
from rbfhil.paper.sine import sine_test_set
from rbfhil.sim.cocotb.netlist import open_netlist

pytestmark = pytest.mark.slow

PAPER = paper_network(9)
BOARDS = ["icebreaker", "ulx3s-85f", "tang-nano-9k"]
CHAINED_MULTIPLIERS = f"""
module {TOP}(input clk, input [13:0] a, b, c, output reg [27:0] product);
  reg [13:0] held_a, held_b, held_c;
  wire [27:0] first = held_a * held_b;
  always @(posedge clk) {{held_a, held_b, held_c}} <= {{a, b, c}};
  always @(posedge clk) product <= first[27:14] * held_c;
endmodule
"""
ADDER_WITH_CARRY_IN = f"""
module {TOP}(input [15:0] a, b, input carry, output [15:0] sum);
  assign sum = a + b + carry;
endmodule
"""


def synthesised(board, files):
    """The design's own modules, without the library's."""
    netlist = synthesise(files[f"{TOP}.v"], TOP, board.family, FOR_A_BITSTREAM)
    modules = json.loads(netlist.read_bytes())["modules"]
    return {name: module for name, module in modules.items() if name.startswith(TOP)}


def multipliers(module):
    return [c for c in module["cells"].values() if c["type"].startswith(("SB_MAC16", "MULT"))]


def unregistered(module):
    """The multipliers with anything but a register before an operand or after the product."""
    drivers, readers = {}, defaultdict(list)
    for cell in module["cells"].values():
        for port, bits in cell["connections"].items():
            for bit in bits:
                if cell["port_directions"][port] == "output":
                    drivers[bit] = cell["type"]
                else:
                    readers[bit].append(cell["type"])
    for port in module["ports"].values():
        for bit in port["bits"] * (port["direction"] == "output"):
            readers[bit].append("a port")

    def registered(cell):
        if cell["type"] == "SB_MAC16":  # nextpnr takes its pins for registers, so they must be
            inside = ("A_REG", "B_REG", "TOP_8x8_MULT_REG", "BOT_8x8_MULT_REG")
            return all(int(cell["parameters"][r], 2) for r in (*inside, "PIPELINE_16x16_MULT_REG1"))
        neighbours = set()
        for port, bits in cell["connections"].items():
            for bit in (bit for bit in bits if isinstance(bit, int)):  # the others are constants
                is_output = cell["port_directions"][port] == "output"
                neighbours.update(readers[bit] if is_output else [drivers.get(bit, "a port")])
        return all("FF" in kind or kind in ("GND", "VCC") for kind in neighbours)

    return [cell for cell in multipliers(module) if not registered(cell)]


@pytest.mark.parametrize(
    ("name", "network"),
    [
        *((name, PAPER) for name in BOARDS),
        ("icebreaker", random_case(0, 8, 2, groups=48, rows=1, most_copies=1)[0]),
    ],
    ids=[*BOARDS, "icebreaker-48"],
)
def test_every_lane_and_bias_copy_survives_and_every_multiplier_is_registered(name, network):
    board = load_board(name)
    geometry = fit_geometry(network, board)
    modules = synthesised(
        board, project(board, geometry, fastest_pll(board, board.clock.target_mhz))
    )
    instances = [cell["type"] for cell in modules[TOP]["cells"].values() if cell["type"] in modules]

    lanes = [modules[each] for each in instances if ".lane_" in each]
    assert [len(multipliers(lane)) for lane in lanes] == [
        geometry.inputs_per_cycle + 2
    ] * geometry.lanes
    biases = [modules[each] for each in instances if ".bias_" in each]
    assert [bool(copy["cells"]) for copy in biases] == [True] * 3
    assert sum(len(multipliers(module)) for module in modules.values()) == geometry.multipliers
    assert [cell for module in modules.values() for cell in unregistered(module)] == []


@pytest.mark.parametrize("name", BOARDS)
def test_the_check_finds_multipliers_with_no_register_between_them(name):
    modules = synthesised(load_board(name), {f"{TOP}.v": CHAINED_MULTIPLIERS})
    assert len(unregistered(modules[TOP])) == 2


def carries_from_logic(module):
    """The ALU cells whose carry comes neither from a constant nor from another ALU cell."""
    cells = module["cells"].values()
    sources = {"GND": "G", "VCC": "V", "ALU": "COUT"}
    proper = {c["connections"][sources[c["type"]]][0] for c in cells if c["type"] in sources}
    alus = [cell for cell in cells if cell["type"] == "ALU"]
    return [alu for alu in alus if alu["connections"]["CIN"][0] not in {"0", "1", *proper}]


@pytest.mark.parametrize(
    "network",
    [PAPER, random_case(0, 3, 3, groups=4, rows=1, classifier=True)[0]],
    ids=["paper", "classifier"],
)
def test_every_gowin_carry_chain_starts_from_a_constant(network):
    board = load_board("tang-nano-9k")
    files = project(board, fit_geometry(network, board), fastest_pll(board, board.clock.target_mhz))
    modules = synthesised(board, files).values()
    assert [alu for module in modules for alu in carries_from_logic(module)] == []


def test_the_check_finds_a_carry_in_from_logic():
    modules = synthesised(load_board("tang-nano-9k"), {f"{TOP}.v": ADDER_WITH_CARRY_IN})
    assert len(carries_from_logic(modules[TOP])) == 1


def assert_equals_fixed(board, geometry, network, x, y):
    """The last two trials of each campaign."""
    model, rows = FixedBackend(), range(len(x))
    with open_netlist(board, geometry) as bus:
        driver = Driver(bus)
        for campaign in every_campaign(network, x, y, bits=geometry.bits, lanes=geometry.lanes):
            trials = campaign.trial_range[-2:]
            blocks = np.array([[trials.start, trials.stop]])
            tallies = [backend.tally(campaign, blocks, rows) for backend in (driver, model)]
            assert tallies[0].differences(tallies[1]) == []
            words = [
                backend.answers(campaign, trials[0], rows).outputs for backend in (driver, model)
            ]
            np.testing.assert_array_equal(*words)


def test_the_ice40_netlist_equals_fixed_on_the_paper_network():
    board, (x, y) = load_board("icebreaker"), sine_test_set()
    geometry = fit_geometry(PAPER, board)
    assert_equals_fixed(board, geometry, PAPER, x[::12], y[::12])


@pytest.mark.parametrize("name", BOARDS)
@pytest.mark.in_ci("ulx3s-85f")
def test_the_netlist_equals_fixed_on_a_classifier(name):
    network, x, y = random_case(4, inputs=3, outputs=3, groups=2, rows=4, classifier=True)
    bits = 16 if name == "icebreaker" else 12  # the others' multipliers are made of logic here
    geometry = Geometry.for_network(network, bits, lanes=1, sample_words=16, compact=True)
    assert_equals_fixed(load_board(name), geometry, network, x, y)
