"""An exported core among other people's tools."""

import json
import sys
from pathlib import Path

import pytest
from exported import run
from paper_values import paper_network

from rbfhil import export_core

EXAMPLE = Path(__file__).parents[2] / "examples/thermostat.py"
USERS_CORE = """CAPI=2:
name: ::product:1
filesets: {rtl: {files: [top.v], file_type: verilogSource, depend: ["::on"]}}
targets: {default: {filesets: [rtl], toplevel: top, flow: sim, flow_options: {tool: icarus}}}
"""


@pytest.fixture
def core(tmp_path):
    # YAML would take this name for a truth value.
    return export_core(paper_network(), tmp_path / "core", name="on", lanes=1, rows=2)


def fusesoc(folder, *arguments):
    (folder / "own.conf").write_text("[main]\ncache_root = cache\n")
    options = "--config", "own.conf", "--cores-root", "."
    return run([sys.executable, "-m", "fusesoc.main", *options, "run", *arguments], folder)


def test_fusesoc_runs_the_testbench_and_builds_a_design_that_depends_on_the_core(core, tmp_path):
    finished = fusesoc(tmp_path, "--target", "sim", "on")
    assert (finished.returncode, "PASS" in finished.stdout) == (0, True), finished.stdout
    (tmp_path / "product.core").write_text(USERS_CORE)
    (tmp_path / "top.v").write_text('module top; on core(); initial $display("built"); endmodule')
    finished = fusesoc(tmp_path, "product")
    assert (finished.returncode, "built" in finished.stdout) == (0, True), finished.stdout


def test_the_amaranth_example_heats_below_its_setpoint(core, tmp_path):
    made = run([sys.executable, EXAMPLE, "core", "0.5"], tmp_path)
    (tmp_path / "thermostat.v").write_text(made.stdout)
    step = json.loads(core.scales.read_text())["inputs"][0]["step"]
    readings = 0.3, 0.8, 2.4, 2.9  # the network is a sine
    (tmp_path / "bench.v").write_text(
        "module bench; reg clk = 0, rst = 1; reg [15:0] word = 0; wire heating;\n"
        "always #1 clk = !clk;\n"
        "thermostat t(.clk(clk), .rst(rst), .readings__valid(1'b1), .readings__payload(word), "
        ".heating(heating));\ninitial begin #4 rst = 0; #1100;\n"
        + "".join(f'word = {round(x / step)}; #200 $write("%b", heating);\n' for x in readings)
        + "$finish(0); end endmodule\n"
    )
    compiled = run(["iverilog", "-o", "bench", "bench.v", "thermostat.v", core.verilog], tmp_path)
    assert compiled.returncode == 0, compiled.stdout
    assert run(["vvp", "bench"], tmp_path).stdout.strip() == "1001"
