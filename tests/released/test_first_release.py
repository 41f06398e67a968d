"""Files of format version 1 open whole and give the same sums. Commit 2c053bb wrote them all."""

import json
import shutil
from pathlib import Path

import pytest
from cli_runner import rbfhil as command
from early_files import assert_holds

import rbfhil

FILES = Path(__file__).with_name("2c053bb")


def stored(name):
    return json.loads((FILES / name).read_text())


@pytest.mark.parametrize("name", ["regressor.json", "classifier.json"])
def test_a_network_is_written_back_whole(name, tmp_path):
    rbfhil.Network.load(FILES / name).save(tmp_path / name)
    assert json.loads((tmp_path / name).read_text()) == stored(name)


@pytest.mark.parametrize("name", ["universal", "bit-errors", "rare", "chosen", "float"])
def test_a_result_runs_again_to_the_same_figures(name):
    document = stored(f"{name}.result.json")
    saved = rbfhil.load_result(FILES / f"{name}.result.json")
    assert saved.figures == document["result"]
    assert saved.every_trial == document["every_trial"]

    again = rbfhil.run(saved.campaign(), saved.figures["backend"], every_trial=True)
    assert_holds(again.to_dict(), document["result"])
    columns = {name: column.tolist() for name, column in again.every_trial.items()}
    assert_holds(columns, document["every_trial"] or {})
    assert command("replay", FILES / f"{name}.result.json").exit_code == 0


def test_a_fault_file_gives_the_same_sums():
    paths = FILES / "regressor.json", FILES / "rows.csv", "--fault-file", FILES / "faults.toml"
    figures = json.loads(command("campaign", *paths, "--json").stdout)
    assert_holds(figures, stored("chosen.result.json")["result"])


@pytest.mark.parametrize(
    ("faults", "options", "sse", "critical_rate"),
    [
        ("universal", ("--seed", 9), 7760115975276892, 0.886693125),
        ("bit-errors", ("--ber", 1e-5), 201107070630545, 0.00165475),
    ],
)
def test_a_checkpoint_resumes_to_the_same_sums(faults, options, sse, critical_rate, tmp_path):
    checkpoint = shutil.copy(FILES / f"{faults}.checkpoint", tmp_path)
    result = command(
        *("campaign", FILES / "regressor.json", FILES / "rows.csv", "--faults", faults, *options),
        *("--trials", 200_000, "--checkpoint", checkpoint, "--json"),
    )
    assert "Resuming" in result.stderr
    assert_holds(json.loads(result.stdout), {"sse": sse, "critical_rate": critical_rate})


def test_a_board_file_keeps_its_own_settings():
    board = rbfhil.load_board(FILES / "board.toml")
    assert (board.device, board.baud, board.pins.rx, board.pins.tx) == ("45k", 115200, "B11", "C11")


@pytest.mark.parametrize("name", ["arty"])
def test_a_build_can_still_be_flashed(name, tmp_path):
    summary = stored(f"{name}/build.json")
    folder = shutil.copytree(FILES / name, tmp_path / name)
    (folder / summary["bitstream"]).touch()
    assert summary["board"]["programmer"]["board"] in command("flash", folder, "--dry-run").stdout
