"""Chosen faults in the exported Verilog give the documented words, flags and counts."""

import shutil

import pytest
from cli_runner import rbfhil
from protection.directed import CORRECT, DETECT, LOADABLE_CORRECT, LOADABLE_DETECT

CORES = {
    "detect": DETECT,
    "correct": CORRECT,
    "loadable detect": LOADABLE_DETECT,
    "loadable correct": LOADABLE_CORRECT,
}


@pytest.mark.slow
@pytest.mark.parametrize("core", CORES.values(), ids=CORES)
def test_scenarios(tmp_path, exported_networks, core):
    folder = shutil.copytree(exported_networks, tmp_path / "exports")
    assert rbfhil(*core.export_command(folder)).exit_code == 0
    core.simulate(folder)
