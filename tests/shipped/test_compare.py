"""`compare` on an exported core's very Verilog."""

import json
import re
from collections import Counter
from contextlib import closing

import pytest
from cables import Cable, noise
from cli_runner import assert_refused, rbfhil, write_rows
from networks import random_case
from shipped.cores import NETWORK, SMALL, X, Y, damaged, exported, small

from rbfhil import DeviceError, On, compare_core, export_core, predict, virtual_board
from rbfhil.hdl.geometry import Geometry
from rbfhil.sim.virtual_board import SimulatedBoard, serving

STREAMS = ["timing", "corners", "your rows"]
LOADS = ["another network", "its own again"]


def mismatches(comparison):
    return {check.label: check.mismatch for check in comparison.checks if check.mismatch}


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("shipped")
    core = export_core(NETWORK, folder / "core", protect="detect", loadable=True, rows=1, **SMALL)
    return core, folder / "core", write_rows(folder / "rows.csv", NETWORK, X, Y)


@pytest.mark.slow
def test_the_command_checks_streams_loads_and_self_tests(files):
    core, *paths = files
    result = rbfhil("compare", *paths, "--on", "icarus", "--rows", 20, "--json")
    found = json.loads(result.stdout)
    tests = ["self-test of channel 0", "self-test of channel 1"]
    assert [check["label"] for check in found["checks"]] == STREAMS + LOADS + tests
    assert (result.exit_code, found["equal"], found["rows"]) == (0, True, 20)
    assert (found["digest"], found["ran_on"]) == (core.digest, "simulated RTL (icarus)")
    # The exported testbench measures these two by itself.
    assert found["latency_cycles"] == core.latency_cycles
    assert found["cycles_per_row"] == core.cycles_per_row


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--trials", 3], "runs no campaigns"),
        (["--bits", 12], "settles it"),
        (["--on", "fixed"], "cannot run a core's Verilog"),
        (["--on", "amaranth"], "cannot run a core's Verilog"),
        (["--jobs", 2], "one device"),
    ],
)
def test_an_option_that_cannot_act_is_refused(files, options, words):
    assert_refused(rbfhil("compare", *files[1:], *options), words)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("shape", "options"),
    [
        ((1, 1, 1), {"bits": 8, "lanes": 3}),
        ((7, 3, 1), {"bits": 17, "inputs_per_cycle": 3, "loadable": True}),
        ((3, 1, 0), {"bits": 8, "inputs_per_cycle": 3, "fault_registers": True}),
        ((130, 1, 0), {"bits": 12, "lanes": 1}),
    ],
    ids=["a row a cycle", "three words a transfer", "three bytes", "a long row"],
)
def test_every_size_of_transfer_crosses_the_harness(shape, options):
    network, x, _ = random_case(2, *shape[:2], 1, 9, classifier=bool(shape[2]))
    core = exported(network, max_rounding=1e9, **options)
    assert mismatches(compare_core(core, x, "icarus", rows=9)) == {}


#: In the Verilog of a checked, loadable, correcting core: what is replaced, and who must tell.
PLANTED = {
    "TLAST stuck": (
        ".s_axis_tlast(s_axis_tlast)",
        ".s_axis_tlast(1'b1)",
        "corners",
        "the model gives|alarm",
    ),
    "back-pressure ignored": (
        ".m_axis_treadychk(m_axis_treadychk)",
        ".m_axis_treadychk(1'b0)",
        "corners",
        "stopped answering|under back-pressure",
    ),
    "one channel's multiplier": (
        "$signed(weighted_a) * ",
        "$signed(weighted_a | 10'h4) * ",
        "timing",
        "channel 0 as failed",
    ),
    "a data bit of the load port": (
        ".s_axil_wdata(s_axil_wdata)",
        ".s_axil_wdata(s_axil_wdata & ~32'd8)",
        "another network",
        "fails the commit",
    ),
    "a heartbeat that stands": (
        ".heartbeat(heartbeat)",
        ".heartbeat()); assign heartbeat = 1'b0; wire unused = (1'b0",
        "timing",
        "missed a heartbeat",
    ),
}


@pytest.mark.slow
def test_a_core_that_stops_or_errs_is_a_finding():
    deaf = damaged(small(), ".s_axis_tvalid(s_axis_tvalid)", ".s_axis_tvalid(1'b0)")
    assert "after 0 of 2 words" in mismatches(compare_core(deaf, X, "icarus", rows=1))["timing"]
    wrong = damaged(small(), ".s_axis_tdata(s_axis_tdata)", ".s_axis_tdata(s_axis_tdata | 32'd64)")
    found = mismatches(compare_core(wrong, X, "icarus", rows=8))
    assert re.match(r"For row \d+ of those in use, output 0 is .* model gives", found["your rows"])


@pytest.mark.slow
@pytest.mark.parametrize("pin", ["s_axil_bready", "s_axil_rready"])
def test_a_load_port_that_drops_its_replies_is_a_finding(pin):
    core = damaged(small(loadable=True), f".{pin}({pin})", f".{pin}(1'b1)")
    assert "stopped answering" in str(mismatches(compare_core(core, X, "icarus", rows=1)))


@pytest.mark.slow
@pytest.mark.parametrize("name", PLANTED)
@pytest.mark.in_ci("back-pressure ignored", "one channel's multiplier")
def test_a_planted_fault_is_found_on_the_virtual_board(name):
    sound, faulty, check, words = PLANTED[name]
    core = damaged(small("correct", True, checked_ports=True), sound, faulty)
    with virtual_board(core) as port:
        found = compare_core(core, X, On("board", port=port), rows=16)
    assert not found.equal
    assert re.search(words, mismatches(found)[check])


@pytest.mark.slow
@pytest.mark.parametrize("loadable", [False, True], ids=["fixed", "loadable"])
@pytest.mark.parametrize("protect", ["none", "detect", "correct"])
@pytest.mark.in_ci("none-fixed", "detect-loadable", "correct-fixed")
def test_every_kind_of_core_passes_on_the_virtual_board_through_noise(protect, loadable):
    core, damage = small(protect, loadable, checked_ports=loadable and protect != "none"), Counter()
    with closing(SimulatedBoard(core)) as board, serving(cable := Cable(board)) as port:
        found = [compare_core(core, X, On("board", port=port), rows=len(X))]
        cable.to_board, cable.to_host = noise("out", damage), noise("back", damage)
        found.append(compare_core(core, X, On("board", port=port), rows=len(X)))
    assert [(mismatches(each), each.rows) for each in found] == [({}, len(X))] * 2
    assert {direction for direction, _ in damage} == {"out", "back"}
    channels = {"none": 0, "detect": 2, "correct": 3}[protect]
    assert len(found[1].checks) == len(STREAMS) + loadable * (len(LOADS) + channels)
    assert found[1].backend == "virtual-board"


@pytest.mark.slow
@pytest.mark.parametrize("on", ["cxxrtl", "verilator", On("netlist", board="icebreaker")], ids=str)
def test_the_other_back_ends_run_the_same_harness(on):
    core = small("detect", inputs_per_cycle=1, lanes=1)
    assert mismatches(compare_core(core, X, on, rows=8)) == {}


@pytest.mark.slow
def test_a_wrong_bitstream_is_named():
    held, wanted = small(), small(loadable=True)
    with virtual_board(held) as port:
        with pytest.raises(DeviceError, match=f"{held.digest[:16]}.* is {wanted.digest[:16]}"):
            compare_core(wanted, X, On("board", port=port))
        with pytest.raises(DeviceError, match="holds an exported core"):
            predict(NETWORK, X, On("board", port=port))
    with virtual_board(Geometry(lanes=1, slots=2, sample_words=4)) as port:
        with pytest.raises(DeviceError, match="holds the design for campaigns"):
            compare_core(wanted, X, On("board", port=port))
