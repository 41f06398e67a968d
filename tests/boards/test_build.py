import json
import re
from pathlib import Path

import pytest
from cli_runner import assert_refused, rbfhil
from networks import random_case
from paper_values import paper_network

from rbfhil.boards import flow
from rbfhil.boards.board import Resources, built_in_boards, load_board
from rbfhil.boards.clock import fastest_pll
from rbfhil.boards.families.family import family_of
from rbfhil.boards.fitting.choice import fit_geometry
from rbfhil.boards.fitting.estimate import estimate
from rbfhil.boards.fitting.rate import campaign_rate
from rbfhil.boards.summary import load_summary
from rbfhil.hdl.geometry import Geometry
from rbfhil.hdl.tools.programs import Tool
from rbfhil.model.numbers.sites import sites_of
from rbfhil.model.support.errors import InputError

PAPER = paper_network(9)
#: Lanes and faulty inferences a second that the paper's network must reach.
PROMISES = {"icebreaker": (2, 3e6), "ulx3s-85f": (18, 50e6)}


def sized(units, inputs=8, outputs=2):
    return random_case(0, inputs, outputs, units, rows=1, most_copies=1)[0]


def run_build(tmp_path, network, board, *options):
    network.save(tmp_path / "net.json")
    return rbfhil(
        "build", tmp_path / "net.json", "--board", board, "-o", tmp_path / "out", *options
    )


@pytest.mark.parametrize("name", built_in_boards())
def test_every_board_holds_both_networks(name):
    board = load_board(name)
    for network in (PAPER, sized(48)):
        geometry = fit_geometry(network, board)
        geometry.check_fits(network)
        assert geometry.multipliers <= board.resources.dsps


@pytest.mark.parametrize("name", PROMISES)
def test_the_chosen_design_keeps_its_promise_at_the_target_clock(name):
    board, (lanes, rate) = load_board(name), PROMISES[name]
    geometry = fit_geometry(PAPER, board)
    mhz = fastest_pll(board, board.clock.target_mhz).mhz
    assert geometry.lanes == lanes
    assert campaign_rate(geometry, sites_of(PAPER), mhz, board.baud) >= rate


def test_the_size_that_a_refusal_names_is_the_largest_that_fits():
    board = load_board("icebreaker")
    with pytest.raises(InputError, match=r"block RAMs.*'board' .*ulx3s-85f") as refusal:
        fit_geometry(sized(500), board)
    most = int(re.search(r"up to (\d+) units", str(refusal.value))[1])
    assert fit_geometry(sized(most), board).units >= most
    with pytest.raises(InputError):
        fit_geometry(sized(most + 1), board)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--lanes", 5], ["17 DSPs", "--lanes 2"]),
        (["--bits", 18], ["up to 16 bits"]),
        (["--bits", 3], ["8 to 20 bits"]),
        (["--clock", 60], ["above the 50 MHz"]),
    ],
)
def test_what_cannot_be_built_is_refused_at_once(tmp_path, options, words):
    assert_refused(run_build(tmp_path, PAPER, "icebreaker", *options), *words)
    assert not (tmp_path / "out").exists()


def test_a_missing_extra_is_named(tmp_path, monkeypatch):
    monkeypatch.setattr(Tool, "find", lambda tool: None)
    assert_refused(run_build(tmp_path, PAPER, "tang-nano-9k"), "[gowin]")


def test_the_arty_gets_a_project_and_no_claim_of_a_bitstream(tmp_path):
    (out := tmp_path / "out").mkdir()
    (out / "rbfhil.bit").write_text("of an earlier design")
    result = run_build(tmp_path, PAPER, "arty-a7", "--lanes", 1)
    assert "not built yet" in result.stdout
    assert load_summary(out).fmax_mhz is None
    for source in re.findall(r"add_files .*?(\S+)$", (out / "build.tcl").read_text(), re.MULTILINE):
        assert (out / source).is_file()
    top = re.search(r"module rbfhil\((.*?)\)", (out / "rbfhil.v").read_text())[1]
    constrained = re.findall(r"get_ports (\w+)", (out / "rbfhil.xdc").read_text())
    assert set(constrained) == set(top.split(", "))
    marks = re.findall(r"\(\* keep_hierarchy.*", (out / "rbfhil.v").read_text())
    assert marks == ['(* keep_hierarchy = "yes" *)'] * 4  # as Vivado wants it: a lane, three biases
    assert_refused(rbfhil("flash", out, "--dry-run"), "vivado -mode batch")

    (out / "rbfhil.bit").write_text("of this design")
    run_build(tmp_path, PAPER, "arty-a7", "--lanes", 1)
    assert rbfhil("flash", out, "--dry-run").exit_code == 0


class TestTiming:
    """With nextpnr's report made up, since a real miss takes minutes."""

    @pytest.fixture
    def report(self, tmp_path, monkeypatch):
        def nextpnr(self, route):
            (routed := tmp_path / "routed").mkdir(exist_ok=True)
            (routed / "report.json").write_text(json.dumps(report))
            for name in ("rbfhil.v", "rbfhil.bin", "nextpnr.log"):
                (routed / name).write_text(str(self.clock_mhz))
            return routed

        report = {"utilization": {"ICESTORM_DSP": {"used": 8}}, "fmax": {"clk": {"achieved": 29.5}}}
        monkeypatch.setattr(flow.Flow, "_nextpnr", nextpnr)
        monkeypatch.setattr(Tool, "require", lambda tool: tool.program)
        (netlist := tmp_path / "netlist.json").touch()
        monkeypatch.setattr("rbfhil.boards.build.project", lambda *design: {"rbfhil.v": ""})
        monkeypatch.setattr("rbfhil.boards.build.synthesise", lambda *design: netlist)
        return report

    def test_a_miss_is_built_again_at_a_slower_clock(self, tmp_path, report):
        summary = json.loads(run_build(tmp_path, PAPER, "icebreaker", "--json").stdout)
        assert 27 < summary["clock_mhz"] < summary["fmax_mhz"] == 29.5
        assert (tmp_path / "out" / "rbfhil.bin").read_text() == str(summary["clock_mhz"])

    def test_a_build_for_another_family_takes_the_earlier_bitstream_away(self, tmp_path, report):
        run_build(tmp_path, PAPER, "icebreaker")
        assert (tmp_path / "out" / "rbfhil.bin").exists()
        assert run_build(tmp_path, PAPER, "arty-a7", "--lanes", 1).exit_code == 0
        assert not (tmp_path / "out" / "rbfhil.bin").exists()

    @pytest.mark.parametrize(
        ("change", "message"),
        [
            ({}, "Timing is not met"),
            ({"fmax": {}}, "reported no timing"),
            ({"utilization": {"ICESTORM_LC": {"used": 6000}}}, "6,000 logic cells"),
            ({"utilization": {"ICESTORM_DSP": {"used": 7}}}, "kept 7 of the design's 8"),
        ],
    )
    def test_a_failure_leaves_no_bitstream(self, tmp_path, report, change, message):
        report |= change
        assert_refused(run_build(tmp_path, PAPER, "icebreaker", "--clock", 33), message)
        assert not (tmp_path / "out").exists()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "network", "options"),
    [
        ("icebreaker", PAPER, []),
        ("icebreaker", sized(48), []),
        ("tang-nano-9k", PAPER, []),
        ("ulx3s-85f", PAPER, []),
        ("ulx3s-85f", PAPER, ["--protect", "correct", "--lanes", 4]),
    ],
    ids=["icebreaker-paper", "icebreaker-48", "tang-nano-paper", "ulx3s-paper", "ulx3s-correct"],
)
@pytest.mark.in_ci("icebreaker-paper", "ulx3s-paper")
def test_a_bitstream_meets_timing(tmp_path, name, network, options):
    result = run_build(tmp_path, network, name, *options, "--json")
    assert result.exit_code == 0, result.stderr
    summary, board = json.loads(result.stdout), load_board(name)
    assert summary["clock_mhz"] <= min(summary["fmax_mhz"], board.clock.max_mhz)
    assert Path(summary["bitstream"]).stat().st_size > 100_000

    used, geometry = Resources(**summary["used"]), Geometry(**summary["geometry"])
    expected = estimate(geometry, family_of(board))
    assert used.dsps == expected.dsps
    assert used.rams <= expected.rams
    assert used.cells == pytest.approx(expected.cells, rel=0.1)
    if network is PAPER and name in PROMISES and not options:
        assert summary["inferences_per_second"] >= PROMISES[name][1]
