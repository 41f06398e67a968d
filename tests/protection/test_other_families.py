"""The channels stay apart in Yosys's flows for the families that rbfhil has no board for."""

import json
import re

import pytest
from networks import random_case

from rbfhil import export_core
from rbfhil.hdl.tools.yosys import run_yosys

pytestmark = pytest.mark.slow

_FLIP_FLOP = re.compile(r"FD[RSCP]E|FD1P3\w+|SLE|DFF\w*")
_ROW = re.compile(r"^\| `(\w+)` \| (\d+) \| (\d+) \|$", re.M)


def exported(folder, protect):
    network, _, _ = random_case(0, 2, 1, 3, 1, most_copies=1)
    return export_core(network, folder, bits=8, lanes=1, rows=1, protect=protect, max_rounding=1e9)


def flip_flops(core, family):
    """For each channel: how many it has, and how many of them lie in each register."""
    folder = core.verilog.parent
    flatten = "setattr -mod -unset keep_hierarchy; flatten; write_json cells.json"
    run_yosys(
        f"read_verilog {core.verilog.name}; synth_{family} -top {core.module}; {flatten}", folder
    )
    module = json.loads((folder / "cells.json").read_text())["modules"][core.module]
    cells = [
        (name, cell) for name, cell in module["cells"].items() if _FLIP_FLOP.fullmatch(cell["type"])
    ]
    stored = {cell["connections"]["Q"][0] for _, cell in cells}

    def nets(pattern):
        wires = (wire for name, wire in module["netnames"].items() if re.search(pattern, name))
        return stored & {bit for wire in wires for bit in wire["bits"]}

    return [sum(f"channel_{n}" in name for name, _ in cells) for n in (0, 1)], nets


def stated_and_found(core, nets):
    rows = _ROW.findall(core.data_sheet.read_text())
    assert len(rows) >= 2
    stated = {name: int(in_all) for name, _, in_all in rows}
    return stated, {name: len(nets(rf"channel_\d\.{name}$")) for name in stated}


@pytest.mark.parametrize("family", ["xilinx", "nexus", "microchip", "gowin"])
@pytest.mark.parametrize("protect", ["detect", "correct"])
@pytest.mark.in_ci("detect-xilinx", "detect-microchip", "correct-nexus", "correct-gowin")
def test_the_registers_are_as_many_as_the_data_sheet_says(tmp_path, protect, family):
    core = exported(tmp_path, protect)
    (first, second), nets = flip_flops(core, family)
    assert first == second > 150
    stated, found = stated_and_found(core, nets)
    assert found == stated


def test_without_the_attributes_they_are_fewer(tmp_path):
    """Yosys cannot tell that the registers which `detect` lists are equal, as other tools may."""
    core = exported(tmp_path, "correct")
    # It merges only registers whose first values it knows, so it is given those too.
    verilog = core.verilog.read_text().replace("SYNTHESIS", "UNHEARD")
    core.verilog.write_text(re.sub(r"\(\* keep_hierarchy.*\*\)", "", verilog))
    stated, found = stated_and_found(core, flip_flops(core, "gowin")[1])
    assert sum(found.values()) < sum(stated.values())


@pytest.mark.parametrize("options", [{}, {"loadable": True, "protect": "detect"}], ids=str)
def test_a_flash_fpga_takes_the_other_cores_too(tmp_path, options):
    network, _, _ = random_case(0, 2, 1, 3, 1, most_copies=1)
    core = export_core(network, tmp_path, bits=8, lanes=3, rows=1, max_rounding=1e9, **options)
    assert flip_flops(core, "microchip")[1]("datapath")
