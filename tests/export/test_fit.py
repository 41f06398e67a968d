"""Whether a core fits its chip, and that no verdict rests on one that does not."""

import json
import re
from collections import Counter

import pytest
from amaranth.hdl import Fragment, MemoryInstance
from cli_runner import assert_refused, write_rows
from cli_runner import rbfhil as command
from networks import random_case
from paper_values import paper_network

import rbfhil
from rbfhil import Campaign, InputError, Requirement
from rbfhil.boards.board import load_part
from rbfhil.hdl.ip.choice import core_spec
from rbfhil.model.numbers.quantise import quantise
from rbfhil.sim.gates.circuit import resources_of
from rbfhil.sim.gates.netlist import netlist_of

NETWORK, X, Y = random_case(0, inputs=1, outputs=1, groups=4, rows=6, most_copies=1)
SMALL = "--bits", 10, "--max-rounding", 9
PART = """
title = "A `small` | part"
family = "ice40"
device = "up5k"
package = "sg48"
[resources]
cells = {cells}
dsps = 8
rams = 30
"""


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    NETWORK.save("net.json")
    write_rows("rows.csv", NETWORK, X, Y)
    return tmp_path


@pytest.mark.parametrize(
    ("options", "need", "remedy"),
    [
        ("--lanes 3", "3 lane(s) it needs at least 9 DSPs", "--lanes 2; or --board ulx3s-12f"),
        ("--protect correct --lanes 2", "at least 15 DSPs", "--lanes 1; or"),
        ("--protect correct --lanes 4", "at least 27 DSPs", "ulx3s-25f"),
    ],
)
@pytest.mark.parametrize("name", ["export", "assess", "report"])
def test_a_core_that_cannot_fit_is_refused_at_once(here, monkeypatch, name, options, need, remedy):
    monkeypatch.setattr("rbfhil.export.core.core_verilog", None)
    result = command(
        name, "net.json", "rows.csv", "-o", "out", "--board", "icebreaker", *options.split()
    )
    assert_refused(result, "does not fit the iCEBreaker", need, "room for 8", remedy)
    assert not (here / "out").exists()


def test_boards_that_the_open_tools_cannot_serve_are_refused():
    assert_refused(command("export", "net.json", "-o", "core", "--board", "arty-a7"), "Vivado")
    assess = "assess", "net.json", "rows.csv", "--board"
    assert_refused(command(*assess, "tang-nano-9k"), "can be assessed for ice40 and ecp5")
    assert_refused(command(*assess, "icebreaker", "--family", "ecp5"), "Leave out --family")


def test_a_part_needs_no_pins_but_a_bitstream_does(here):
    (here / "part.toml").write_text(PART.format(cells=5280))
    assert load_part("part.toml").resources.dsps == 8
    assert_refused(command("build", "net.json", "-o", "out", "--board", "part.toml"), "required")


@pytest.mark.slow
def test_no_verdict_is_given_on_a_core_that_fits_no_part_of_its_family():
    assess = "assess", "net.json", "rows.csv", *SMALL, "--lanes", 3, "--injections", 100, "--json"
    figures = json.loads(command(*assess, "-o", "saved.json").stdout)
    assert (figures["family"], figures["fits"], figures["resources"]["dsps"]) == ("ice40", False, 9)
    limit = "--max-failing", "99%"
    for asked in (*assess, "--family", "ice40", *limit), ("assess", "saved.json", *limit):
        assert_refused(command(*asked), "fits no ice40 part", "9 DSPs", "no verdict")
    with pytest.raises(InputError, match="family='ecp5'"):
        rbfhil.judge(rbfhil.load_assessment("saved.json"), Requirement(max_failing="99%"))

    moved = command(*assess, *limit)

    figures = json.loads(moved.stdout)
    assert (figures["family"], figures["fits"], figures["verdict"]["answer"]) == (
        "ecp5",
        True,
        "met",
    )
    assert "fits no ice40 part" in moved.stderr


@pytest.mark.slow
def test_no_verdict_names_a_clock_and_no_figure_takes_one_out_of_reach():
    campaign = Campaign(NETWORK, X, Y, bits=10, lanes=1, max_rounding=9)
    assessment = rbfhil.assess(campaign, board="auto", injections=100)
    rate = assessment.failure_rate("1e-7/bit-day")
    assert rate.environment.clock_mhz == 50 < assessment.core.fit.fmax_mhz
    verdict = rbfhil.judge(assessment, Requirement(max_fit=1e9), failure_rate=rate)
    assert verdict
    assert "at 50 MHz" not in " ".join(verdict.covers)
    with pytest.raises(InputError, match="that the core reaches on the ULX3S-12F"):
        assessment.failure_rate("1e-7/bit-day", clock_mhz=assessment.core.fit.fmax_mhz + 1)


def memories(fragment):
    for inner, *_ in fragment.subfragments:
        if isinstance(inner, MemoryInstance):
            yield inner._data.depth
        else:
            yield from memories(inner)


@pytest.mark.parametrize("protect", ["none", "detect", "correct"])
@pytest.mark.parametrize("loadable", [False, True])
def test_a_specs_cost_counts_the_memories_that_its_gateware_has(protect, loadable):
    network = random_case(1, inputs=5, outputs=3, groups=30, rows=1)[0]
    spec = core_spec(quantise(network, max_rounding=9), 2, protect=protect, loadable=loadable)
    built = Counter(memories(Fragment.get(spec.gateware(), None)))
    counted = Counter(each.depth for each in spec.memories() for _ in range(each.copies))
    # The shallow ones are queues, whose last word may lie in a register.
    assert {d: n for d, n in counted.items() if d > 15} == {
        d: n for d, n in built.items() if d > 15
    }


@pytest.mark.slow
@pytest.mark.parametrize(
    ("board", "lanes", "cap"),
    [("icebreaker", 2, 50), ("ulx3s-12f", 4, 150), ("tang-nano-9k", 4, 50)],
)
def test_export_takes_lanes_that_fit_and_gives_their_figures(here, board, lanes, cap):
    export = "export", "net.json", "-o", "core", "--board", board
    figures = json.loads(command(*export, "--json").stdout)
    part, mhz = figures["part"], figures["part"]["fmax_mhz"]
    assert (part["board"], figures["lanes"], part["resources"]["dsps"]) == (board, lanes, 3 * lanes)
    assert 20 < mhz <= cap
    assert part["latency_us"] == pytest.approx(figures["latency_cycles"] / mhz)
    assert part["rows_per_second"] == pytest.approx(1e6 * mhz / figures["cycles_per_row"])
    for text in command(*export).stdout, (here / "core/rbf_core.md").read_text():
        assert re.search(rf"Fmax\W+{mhz:.1f} MHz", text)
        assert re.search(rf"logic cells\W+{part['resources']['cells']:,} of", text)


@pytest.mark.thorough
def test_the_papers_correcting_core_fits_the_icebreaker_at_16_bits():
    fit = rbfhil.export_core(paper_network(9), "core", protect="correct", board="icebreaker").part
    assert fit.resources.cells <= 5280
    assert fit.fmax_mhz >= 24


@pytest.mark.thorough
def test_a_5g_ecp5_is_routed_at_its_only_speed_grade(here):
    part = PART.format(cells=24_000).replace("ice40", "ecp5").replace("sg48", "CABGA381")
    (here / "part.toml").write_text(part.replace("up5k", "um5g-25k"))
    assert rbfhil.export_core(NETWORK, "core", board="part.toml", lanes=1).part.fmax_mhz > 50


@pytest.mark.slow
def test_an_assessment_keeps_to_the_part_that_its_core_was_routed_for():
    exported = rbfhil.export_core(NETWORK, "core", board="icebreaker")
    assess = "assess", "core", "rows.csv", "--injections", 100, "--upset-rate", "1e-7", "--json"
    figures, fit = json.loads(command(*assess).stdout), exported.part
    assert figures["part"] == fit.to_dict()
    assert figures["failure_rate"]["clock_mhz"] == fit.fmax_mhz < 50
    assert_refused(command(*assess, "--clock", 50), f"above the {fit.fmax_mhz:g} MHz")
    moved = json.loads(command(*assess, "--family", "ecp5").stdout)
    assert moved["part"]["board"] == "ulx3s-12f"

    counted = resources_of(netlist_of(exported.verilog.read_text(), "rbf_core", "ice40"))
    assert counted.luts < fit.resources.cells < counted.luts + counted.flip_flops
    assert (counted.dsps, counted.block_rams) == (fit.resources.dsps, fit.resources.rams)


@pytest.mark.slow
def test_lanes_are_dropped_until_the_cells_suffice(here):
    cells = rbfhil.export_core(NETWORK, "core", board="icebreaker").part.resources.cells
    (here / "part.toml").write_text(PART.format(cells=cells - 1))
    export = "export", "net.json", "-o", "core", "--board", "part.toml"
    assert_refused(command(*export, "--lanes", 2), f"needs {cells:,} logic cells where there is")
    assert json.loads(command(*export, "--json").stdout)["lanes"] == 1
    assert "`small` |" not in (here / "core/rbf_core.md").read_text()


def test_a_folder_that_does_not_fit_is_to_be_exported_again():
    rbfhil.export_core(NETWORK, "core", rows=1)
    refused = command("assess", "core", "rows.csv", "--board", "icebreaker")
    assert_refused(refused, "--lanes 2", "export the core again")


def test_a_report_gives_no_verdict_on_a_core_too_large_to_assess_or_to_fit():
    random_case(0, inputs=1, outputs=1, groups=60, rows=1, most_copies=1)[0].save("large.json")
    report = "report", "large.json", "rows.csv", "-o", "page.html", "--max-error", 1e9
    assert_refused(command(*report, "--lanes", 60, "--max-rounding", 9), "180 DSPs", "no verdict")


def test_a_board_file_is_not_overwritten(here):
    (here / "part.toml").write_text(PART.format(cells=5280))
    for name in ("assess", "report"):
        files = "net.json", "rows.csv", "--board", "part.toml", "-o", "part.toml"
        assert_refused(command(name, *files), "overwrite")
