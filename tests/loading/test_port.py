"""Other networks load into running cores, under cocotb."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from exported import run
from networks import random_case

from rbfhil import Campaign, Fault, export_core, repair
from rbfhil.model.numbers.quantise import quantise
from rbfhil.sim.cocotb.runner import build

HERE = Path(__file__).parent
LOOSE = {"max_rounding": 1e9}


def networks(inputs, outputs, bits):
    first, x, _ = random_case(1, inputs, outputs, 2, 60)
    first = replace(first, copies=np.array([2, 1]))
    second, _, _ = random_case(2, inputs, outputs, 3, 1, most_copies=1)
    narrow = [replace(c, min=c.offset - c.scale / (1 + n)) for n, c in enumerate(second.inputs)]
    second = replace(second, inputs=tuple(narrow), weights=np.sign(second.weights))
    second = replace(second, bias=np.full(outputs, 2.9))
    fault = Fault("weight", "open", 0, 1, 0)
    campaign = Campaign(first, x, first.predict(x), "chosen", chosen=(fault,), bits=bits, **LOOSE)
    repaired = repair(campaign).network
    assert (repaired.groups, repaired.units) == (3, first.units)
    old, new = (quantise(each, bits, **LOOSE) for each in (first, second))
    assert old.bias_shift != new.bias_shift
    assert (old.trained_range != new.trained_range).any()
    return {"first": first, "second": second, "repaired": repaired, "other_shape": second}


def simulate(folder, simulator, module, protect, inputs, outputs, bits, **options):
    for name, network in networks(inputs, outputs, bits).items():
        network.save(folder / f"{name}.json")
        # Only the first is a core here. The others' words must suit it, whatever their options.
        own = {"protect": protect, **options} if name == "first" else {"lanes": 1}
        own |= {"bits": bits - (name == "other_shape"), **LOOSE}
        export_core(network, folder / name, name=name, loadable=True, rows=1, **own)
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


@pytest.mark.parametrize("protect", ["none", "detect", "correct"])
@pytest.mark.parametrize(
    "shape",
    [
        {"inputs": 3, "outputs": 2, "bits": 10, "lanes": 2, "inputs_per_cycle": 2},
        pytest.param({"inputs": 1, "outputs": 1, "bits": 16, "lanes": 3}, marks=pytest.mark.slow),
    ],
    ids=["several beats", "a row a cycle"],
)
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
