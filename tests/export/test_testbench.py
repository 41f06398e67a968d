"""Exported cores pass their testbench in Icarus, and damaged ones fail it."""

import json
import re
import shutil
from dataclasses import replace

import numpy as np
import pytest
from exported import assert_passes, run, simulate
from networks import random_case
from paper_values import paper_network

from rbfhil import export_core


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    folder = tmp_path_factory.mktemp("core")
    return export_core(paper_network(9), folder, lanes=2, rows=12, fault_registers=True)


@pytest.fixture
def core(original, tmp_path):
    shutil.copytree(original.verilog.parent, tmp_path, dirs_exist_ok=True)
    roles = ("verilog", "testbench", "stimulus", "expected")
    return replace(original, **{role: tmp_path / getattr(original, role).name for role in roles})


@pytest.mark.slow
@pytest.mark.parametrize("flags", [(), ("-g2005",), ("-g2012",)])
def test_the_data_sheet_gives_what_the_testbench_measures(core, flags):
    printed, sheet = assert_passes(core, *flags), core.data_sheet.read_text()
    latency = re.search(r"latency: (\d+ cycles)", printed)[1]
    assert f"| Latency | {latency}," in sheet
    assert "a row every 9 cycles" in printed  # 18 units on 2 lanes
    assert "a row every 9 cycles" in sheet
    for campaign in ("universal", "single-weight", "single-neuron", "single-bit", "bit-errors"):
        assert campaign in core.stimulus.read_text()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("inputs", "outputs", "classifier", "options"),
    [
        (1, 1, False, {"lanes": 99}),
        (3, 1, True, {"lanes": 99, "inputs_per_cycle": 99, "bits": 20, "fault_registers": True}),
        (5, 3, True, {"lanes": 2, "inputs_per_cycle": 2, "bits": 12, "fault_registers": True}),
        (3, 2, False, {"lanes": 99, "bits": 8, "max_rounding": 1}),
        (1, 5, False, {"lanes": 1}),
    ],
)
def test_shapes(tmp_path, inputs, outputs, classifier, options):
    network, _, _ = random_case(inputs, inputs, outputs, 3, 1, classifier, most_copies=2)
    assert_passes(export_core(network, tmp_path, rows=10, **options))


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(24))
def test_random_shapes(tmp_path, seed):
    random = np.random.default_rng(seed)
    inputs, outputs, groups, lanes, columns = random.integers(1, (8, 6, 6, 9, 5)).tolist()
    network, x, _ = random_case(seed, inputs, outputs, groups, 40, seed % 3 == 0)
    options = {"bits": int(random.integers(8, 21)), "max_rounding": 10, "fault_registers": seed % 2}
    core = export_core(network, tmp_path, x, lanes=lanes, inputs_per_cycle=columns, **options)
    assert_passes(core, "-g2012")


def output_lines(core):
    """Each expected transfer as tlast, tuser and a signed word."""
    lines = [line.split("_") for line in core.expected.read_text().splitlines()[1:]]
    fields = np.array([[int(field, 16) for field in line] for line in lines])
    return fields[:, 0], fields[:, 1], fields[:, 2].astype(np.uint32).view(np.int32)


def test_the_scales_lead_from_values_to_the_float_networks_answers(tmp_path):
    network, x, _ = random_case(5, 2, 3, 4, 20, classifier=True)
    core = export_core(network, tmp_path, x)
    assert_passes(core)
    scales = json.loads(core.scales.read_text())
    (x0, dx), (y0, dy) = (
        np.array([(column["offset"], column["step"]) for column in scales[side]]).T
        for side in ("inputs", "outputs")
    )
    sent = [int(line[2:], 16) for line in core.stimulus.read_text().splitlines()[2:42]]
    assert sent == (np.rint((x - x0) / dx).astype(int).ravel() % 2**16).tolist()
    _, user, words = output_lines(core)
    wanted = network.predict(x)
    np.testing.assert_allclose(y0 + dy * words[:60].reshape(20, 3), wanted, atol=2e-3)
    assert (user[2:60:3] >> 3).tolist() == wanted.argmax(axis=1).tolist()


def test_a_saturated_word_is_flagged(tmp_path):
    # A classifier keeps even a huge bias on the chip, where it nearly fills the output word.
    network = replace(paper_network(0), bias=[500.0], classes=("no", "yes"))
    core = export_core(network, tmp_path, lanes=1, rows=1, fault_registers=True)
    assert_passes(core)
    _, user, words = output_lines(core)
    assert set(words[user & 2 != 0]) == {2**23 - 1}


def test_two_cores_share_a_design(core, tmp_path):
    other = export_core(paper_network(0), tmp_path, name="other", rows=1)
    assert_passes(core, sources=[other.verilog.name])
    assert_passes(other, sources=[core.verilog.name])


def flip_first_weight(text):
    def flipped(found):
        return f"{found[1]}{int(found[2], 16) ^ 0x100:04x}"

    return re.sub(r"(\bsound\[2\] = 16'h)(\w+)", flipped, text, count=1)


DAMAGE = {
    "a stored word": ("verilog", flip_first_weight),
    "back-pressure ignored": ("verilog", lambda t: t.replace("y(m_axis_tready)", "y(1'b1)")),
    "no output": ("verilog", lambda t: t.replace("d(s_axis_tvalid)", "d(1'b0)")),
    "no reset": ("verilog", lambda t: t.replace("rst(!aresetn)", "rst(1'b0)")),
    "no bit flips": ("verilog", lambda t: t.replace("flip(fault_flip)", "flip(16'b0)")),
    "no drift": ("verilog", lambda t: t.replace("drift(fault_drift)", "drift(16'b0)")),
    "no stuck units": ("verilog", lambda t: t.replace("stuck(fault_stuck)", "stuck(2'b0)")),
    "the last expected bit": ("expected", lambda t: f"{t[:-2]}{int(t[-2], 16) ^ 1:x}\n"),
    "expected cut short": ("expected", lambda t: t[: t.rindex("\n", 0, -1)]),
    "stimulus cut short": ("stimulus", lambda t: t[: t.rindex("\n", 0, -1)]),
    "the latency": ("testbench", lambda t: t.replace("LATENCY = ", "LATENCY = 1 + ")),
    "the throughput": ("testbench", lambda t: t.replace("ROW_CYCLES = ", "ROW_CYCLES = -1 + ")),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_damage_fails_the_testbench(core, damage):
    role, edit = DAMAGE[damage]
    path = getattr(core, role)
    path.write_text(edit(path.read_text()))
    finished = simulate(core)
    assert finished.returncode == 1
    assert "FAIL" in finished.stdout
    assert "PASS" not in finished.stdout


def test_missing_vectors_fail_the_testbench(core):
    core.stimulus.unlink()
    core.expected.unlink()
    assert simulate(core).returncode == 1


@pytest.mark.slow
@pytest.mark.parametrize("fault_registers", [False, True])
@pytest.mark.parametrize(
    "options", [{"lanes": 1}, {"lanes": 99, "inputs_per_cycle": 3}, {"bits": 12, "lanes": 3}]
)
def test_verilator_finds_no_lint(tmp_path, options, fault_registers):
    network, _, _ = random_case(0, 3, 3, 4, 1, classifier=True)
    core = export_core(network, tmp_path, fault_registers=fault_registers, **options)
    linted = run(["verilator", "--lint-only", "-Wall", core.verilog.name], tmp_path)
    assert linted.returncode == 0, linted.stdout
    assert len(re.findall(r"^// - .+\n/\* verilator lint_off", core.verilog.read_text(), re.M)) == 4
    assert core.verilog.read_text().count("lint_off") == 4


@pytest.mark.slow
def test_the_testbench_runs_in_verilator(core, tmp_path):
    sources = core.testbench.name, core.verilog.name
    built = run(["verilator", "--binary", "-o", "tb", *sources], tmp_path)
    assert built.returncode == 0, built.stdout
    assert "PASS" in run(["obj_dir/tb"], tmp_path).stdout
