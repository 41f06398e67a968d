"""Other networks load into running cores, under cocotb."""

import re
from pathlib import Path

import pytest
from exported import run
from loading.exports import LOOSE, export_all_but_the_core

from rbfhil import export_core
from rbfhil.sim.cocotb.runner import build

HERE = Path(__file__).parent


def simulate(folder, simulator, module, protect, inputs, outputs, bits, **options):
    first = export_all_but_the_core(folder, inputs, outputs, bits)
    options |= {"protect": protect, "bits": bits, **LOOSE}
    export_core(first, folder / "first", name="first", loadable=True, rows=1, **options)
    flags = "-std=c99", "-shared", "-fPIC", "-I.", "-o", "firmware.so"
    compiled = run(["cc", *flags, HERE / "firmware.c"], folder)
    assert compiled.returncode == 0, compiled.stdout
    core, reach_inside = folder / "first/first.v", []
    if simulator == "verilator":  # which finds no signal with a dollar in its name
        core.write_text(re.sub(r"\\\S+", lambda name: name[0].replace("$", "S"), core.read_text()))
        reach_inside = ["--public-flat-rw"]
    design = build(simulator, [core], "first", build_arguments=reach_inside)
    design.test(f"loading.{module}", folder, {"EXPORTS": str(folder)})
    return (folder / "simulation.log").read_text()


@pytest.mark.slow
@pytest.mark.parametrize("protect", ["none", "detect", "correct"])
@pytest.mark.parametrize(
    "shape",
    [
        {"inputs": 3, "outputs": 2, "bits": 10, "lanes": 2, "inputs_per_cycle": 2},
        {"inputs": 1, "outputs": 1, "bits": 16, "lanes": 3},
    ],
    ids=["several beats", "a row a cycle"],
)
@pytest.mark.in_ci("several beats-*", "a row a cycle-none")
def test_scenarios(tmp_path, protect, shape):
    log = simulate(tmp_path, "icarus", "scenarios", protect, **shape)
    assert re.search(r"a_second_network_loads_into_the_running_core +PASS", log)


@pytest.mark.slow
@pytest.mark.parametrize("protect", ["detect", "correct"])
def test_an_upset_during_a_load_is_masked_or_announced(tmp_path, protect):
    """In Verilator, where a read past a memory's end gives bits, as it does in an FPGA."""
    log = simulate(tmp_path, "verilator", "upsets", protect, inputs=2, outputs=1, bits=9, lanes=2)
    upsets, announced = map(int, re.search(r"(\d+) upsets, (\d+) announced", log).groups())
    assert upsets > 300
    assert (announced > 0) == (protect == "detect")
