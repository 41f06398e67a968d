"""Exported cores, built for boards."""

import json
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from cables import SimulatedLine
from cli_runner import assert_refused, rbfhil
from paper_values import paper_network
from shipped.routed_board import RoutedBoard, netlist_in

from rbfhil import export_core, load_board, load_core
from rbfhil.boards.clock import cycles_per_bit
from rbfhil.boards.flow import Flow
from rbfhil.export.packets import answers_to, packet_of
from rbfhil.hdl.host.harness import HarnessDriver
from rbfhil.hdl.host.link import LinkBus

PAPER = paper_network(9)


def build(folder, board, *options, **settings):
    core = export_core(PAPER, folder / "core", rows=1, **settings)
    return core, rbfhil("build", folder / "core", "--board", board, "-o", folder / "out", *options)


def assert_meets_timing(folder, board, *options, **settings):
    core, result = build(folder, board, "--json", *options, **settings)
    assert result.exit_code == 0, result.stderr
    summary = json.loads(result.stdout)
    assert 20 <= summary["clock_mhz"] <= summary["fmax_mhz"]
    assert summary["core"] == core.digest
    assert Path(summary["bitstream"]).stat().st_size > 100_000
    assert (folder / "out/rbfhil.v").read_text().endswith(core.verilog.read_text())
    return summary


def test_a_core_that_cannot_fit_is_refused_at_once(tmp_path):
    assert_refused(build(tmp_path, "icebreaker")[1], "12 DSPs", "export the core again")


def test_a_vendors_project_holds_the_core_unchanged(tmp_path):
    core, result = build(tmp_path, "arty-a7", lanes=1)
    assert core.digest in result.stdout
    assert (tmp_path / "out/rbfhil.v").read_text().endswith(core.verilog.read_text())


@pytest.mark.slow
@pytest.mark.parametrize(
    ("board", "settings"),
    [
        ("icebreaker", {"protect": "correct", "bits": 12}),
        ("tang-nano-9k", {"protect": "detect"}),
    ],
)
def test_a_protected_core_meets_timing_on_a_small_board(tmp_path, board, settings):
    assert_meets_timing(tmp_path, board, lanes=1, **settings)


@pytest.mark.slow
def test_the_routed_design_answers_through_its_uart_pins(tmp_path, monkeypatch):
    routed, place_and_route = [], Flow.place_and_route

    def noting(flow):
        routed.append(place_and_route(flow))
        return routed[-1]

    monkeypatch.setattr(Flow, "place_and_route", noting)
    settings = {"protect": "correct", "loadable": True, "lanes": 2}
    summary = assert_meets_timing(tmp_path, "ulx3s-25f", "--clock", 40, **settings)
    core, board = load_core(tmp_path / "core"), load_board("ulx3s-25f")
    spec, netlist = core.spec, netlist_in(routed[-1][0])
    cells = Counter(cell.type for cell in netlist.cells)
    assert (cells["MULT18X18D"], cells["DP16KD"]) == (15, summary["used"]["rams"])

    chip = RoutedBoard(netlist, spec, cycles_per_bit(board, summary["clock_mhz"]))
    driver = HarnessDriver(LinkBus(SimulatedLine(chip, board.baud), "the pins"), core)
    packet = packet_of(spec, spec.quantised.encode_inputs(np.linspace(-0.5, 6.5, 12)[:, None]))
    given = driver.stream(packet.fields, len(packet.z), stalls=True)
    assert np.array_equal(given, answers_to(spec, spec.quantised, packet))
    assert driver.read_registers(0x30, 1) == [spec.contents.checksum]
    assert (driver.simulated, driver.seen) == (False, [])
