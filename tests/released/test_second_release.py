"""Files that commit 490a6b4 wrote open whole, and give the sums that it gave.

`finished.json` holds that release's figures for the work that each checkpoint had begun.
"""

import gzip
import json
import shutil
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest
from cli_runner import rbfhil as command
from early_files import assert_holds
from exported import assert_passes, run

import rbfhil
from rbfhil.sim.cocotb.runner import build

FILES = Path(__file__).with_name("490a6b4")
INPUTS = FILES / "net.json", FILES / "rows.csv"
FINISHED = json.loads((FILES / "finished.json").read_text())
OPTIONS = {
    "plain": (),
    "conditioned": ("--faults", "bit-errors", "--ber", 1e-9),
    "protected": ("--faults", "bit-errors", "--protect", "correct"),
    "repaired": ("--repair", FILES / "train.csv"),
}


@pytest.mark.parametrize("name", ["conditioned", "protected", "repaired"])
def test_a_result_runs_again_to_the_same_figures(name):
    path = FILES / f"{name}.result.json"
    document, saved = json.loads(path.read_text()), rbfhil.load_result(path)
    assert document["version"] == 2
    assert (saved.figures, saved.every_trial) == (document["result"], document["every_trial"])

    again = rbfhil.run(saved.campaign(), every_trial=True)
    assert_holds(again.to_dict(), document["result"])
    columns = {name: column.tolist() for name, column in again.every_trial.items()}
    assert_holds(columns, document["every_trial"])
    assert command("replay", path).exit_code == 0


@pytest.mark.parametrize("name", OPTIONS)
def test_a_checkpoint_resumes_to_the_same_sums(name, tmp_path):
    checkpoint = shutil.copy(FILES / f"{name}.checkpoint", tmp_path)
    work = "--trials", FINISHED[name]["trials"], "--checkpoint", checkpoint
    result = command("campaign", *INPUTS, *OPTIONS[name], *work, "--json")
    assert "Resuming" in result.stderr
    assert_holds(json.loads(result.stdout), FINISHED[name])


@pytest.mark.slow
def test_an_assessment_is_read_and_kept_whole_and_runs_again_on_todays_core(tmp_path):
    """The release's netlist is not today's, so its faults cannot be pooled with new ones."""
    stored = {
        name: gzip.decompress((FILES / f"{name}.gz").read_bytes())
        for name in ("assessment.checkpoint", "faults.csv.part")
    }
    for name, contents in stored.items():
        (tmp_path / name).write_bytes(contents)
    files = "--checkpoint", tmp_path / "assessment.checkpoint", "--csv", tmp_path / "faults.csv"
    options = "--lanes", 1, "--bits", 10, "--injections", 600

    result = command("assess", *INPUTS, *options, *files, "--json")

    assert {name: (tmp_path / f"{name}.0.1.0").read_bytes() for name in stored} == stored
    early = pd.read_csv(tmp_path / "faults.csv.part.0.1.0")
    whole = json.loads(stored["assessment.checkpoint"])["state"]["sums"]
    for kind, sums in whole.items():
        own = early[early["class"] == kind][: sum(part[0] for part in sums["by_part"])]
        silent = own.outcome.isin(["critical", "hung"]).sum()
        assert (
            f"{silent} of {len(own)} {kind} faults" in " ".join(result.stderr.split()) or own.empty
        )
    found = json.loads(result.stdout)
    lines = pd.read_csv(tmp_path / "faults.csv")
    for kind, figures in found["classes"].items():
        own = lines[lines["class"] == kind]
        assert own.injection.tolist() == list(range(figures["injected"]))
        assert (own.outcome == "critical").sum() == figures["critical"]


def test_stored_words_and_their_loader_work_on_a_new_core(tmp_path):
    stored = rbfhil.Network.load(shutil.copy(FILES / "net.json", tmp_path / "stored.json"))
    shutil.copytree(FILES, tmp_path / "stored")
    first = replace(stored, weights=-stored.weights)
    first.save(tmp_path / "first.json")
    core = rbfhil.export_core(first, tmp_path / "first", name="first", loadable=True, lanes=1)
    flags = "-std=c99", "-shared", "-fPIC", "-I.", "-o", "firmware.so"
    assert run(["cc", *flags, Path(__file__).with_name("firmware.c")], tmp_path).returncode == 0

    design = build("icarus", [core.verilog], "first")
    design.test("released.stored_words", tmp_path, {"EXPORTS": str(tmp_path)})

    assert "TESTS=2 PASS=2" in (tmp_path / "simulation.log").read_text()


@pytest.mark.parametrize("names", [("stored", "fresh"), ("fresh", "stored")])
def test_stored_words_and_new_ones_go_into_one_program(tmp_path, names):
    """The first of the two loaders serves both."""
    network = rbfhil.Network.load(FILES / "net.json")
    rbfhil.export_core(network, tmp_path, name="fresh", loadable=True, lanes=1, rows=1)
    words = (
        "rbfhil_input_word(stored_network(), 0, 4.0), rbfhil_input_word(fresh_network(), 0, 4.0)"
    )
    (tmp_path / "main.c").write_text(
        "".join(f'#include "{name}_words.h"\n' for name in names)
        + f'#include <stdio.h>\nint main(void) {{ printf("%d %d", {words}); }}\n'
    )
    assert run(["cc", "-std=c99", "-Wall", "-Werror", "-I", FILES, "main.c"], tmp_path).stdout == ""
    (column,) = json.loads((FILES / "stored_words.json").read_text())["inputs"]
    word = round((4 - column["offset"]) / column["step"])
    assert run(["./a.out"], tmp_path).stdout == f"{word} {word}"


@pytest.mark.slow
@pytest.mark.parametrize("protect", ["none", "detect", "correct"])
def test_the_releases_testbench_passes_on_a_new_core(tmp_path, protect):
    """It stands for a design that uses that release's ports, timing and register map."""
    network, name = rbfhil.Network.load(FILES / "net.json"), f"old_{protect}"
    core = rbfhil.export_core(network, tmp_path, name=name, lanes=2, protect=protect, loadable=True)
    shutil.copytree(FILES / "testbenches", tmp_path, dirs_exist_ok=True)
    assert_passes(core)
