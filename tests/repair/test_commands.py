"""Repair from the command line."""

import json

import numpy as np
import pytest
from cli_runner import assert_refused, rbfhil, write_rows

from rbfhil import Campaign, Network, error_bound, replay
from rbfhil.model.numbers.bound import rounded_up
from rbfhil.paper.sine import sine_test_set, sine_training_set


@pytest.fixture(autouse=True)
def files(tuned, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    tuned.save("net.json")
    write_rows("train.csv", tuned, *sine_training_set())
    write_rows("test.csv", tuned, *sine_test_set())


def figures(*arguments):
    result = rbfhil(*arguments, "--json")
    assert result.exit_code == 0, result.output
    return json.loads(result.stdout)


def test_the_written_network_has_the_printed_error_in_the_same_trial():
    options = "--trial", 5, "--seed", 2
    found = figures("repair", "net.json", "train.csv", *options, "--test", "test.csv", "-o", "new")
    for network, stage in ("net.json", "before"), ("new", "after"):
        replayed = figures("replay", network, "test.csv", *options)
        assert replayed["mse"] == pytest.approx(found["test"][stage]["mse"], rel=0.01)


def test_a_stuck_lane_from_a_fault_file_is_diagnosed(tmp_path):
    fault = {"site": "lane", "effect": "stuck", "index": 1, "value": 1}
    (tmp_path / "faults.json").write_text(json.dumps({"faults": [fault]}))
    result = rbfhil("repair", "net.json", "train.csv", "--fault-file", "faults.json")
    assert "Units: 13 sound, 5 stuck." in result.stdout
    assert "faults that last" in " ".join(result.stdout.split())


def test_without_damage_the_network_stays_as_it_is(tuned):
    result = rbfhil("repair", "net.json", "train.csv", "-o", "new.json")
    assert "keeps its weights" in result.stdout
    assert Network.load("new.json").to_dict() == tuned.to_dict()


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (("--faults", "single-lane"), "--trial"),
        (("--faults", "single-lane", "--trial", 12), "0 to 11"),
        (("--on", "exact"), "formula"),
        (("--faults", "single-bit", "--trial", 0, "--on", "float"), "only in bits"),
        (("-o", "net.json"), "net.json"),
    ],
)
def test_refusals(options, words):
    assert_refused(rbfhil("repair", "net.json", "train.csv", *options), words)


def test_a_campaign_shows_the_error_before_repair_and_its_result_replays():
    options = "--repair", "train.csv", "--faults", "single-lane"
    result = rbfhil("campaign", "net.json", "test.csv", *options, "--max-error", 9, "-o", "result")
    text = " ".join(result.stdout.split())
    assert "MSE before repair 0.03" in text
    assert text.count("repaired from 61 rows, of which 4 are also scored") == 2
    again = figures("replay", "result", "--trial", 1)
    assert again == figures(
        "replay", "net.json", "test.csv", *options, "--trial", 1, "--tolerance", 9
    )
    assert again["repaired"]
    assert again["mse"] < 0.002


def test_wrong_targets_do_a_campaigns_devices_no_harm(tuned):
    x, y = sine_training_set()
    write_rows("wrong.csv", tuned, x, -y)
    found = figures("campaign", "net.json", "test.csv", "--repair", "wrong.csv", "--trials", 99)
    assert found["mse"] <= found["unrepaired"]["mse"]


def test_a_campaign_says_when_its_own_rows_fit_worse_after_repair(tuned):
    x, y = sine_test_set()
    write_rows("own.csv", tuned, x, replay(Campaign(tuned, x, y), 0).outputs)
    result = rbfhil("campaign", "net.json", "own.csv", "--repair", "train.csv", "--trials", 1)
    assert "repair raised the error of y" in result.stdout


@pytest.mark.parametrize(
    "command",
    [
        ("repair", "net.json", "far.csv", "--trial", 1),
        ("campaign", "net.json", "test.csv", "--repair", "far.csv", "--trials", 2),
        ("replay", "net.json", "test.csv", "--repair", "far.csv", "--trial", 2),
        ("sweep", "net.json", "far.csv", "-R", 0),
    ],
)
def test_far_values_among_the_rows_to_learn_from_are_a_question(tuned, command):
    x, y = sine_training_set()
    write_rows("far.csv", tuned, x, np.where(np.arange(61) % 20, y.ravel(), -20))
    assert_refused(rbfhil(*command), "-20", "--keep-far")
    assert rbfhil(*command, "--keep-far").exit_code == 0


def test_a_looser_bound_is_named(tuned):
    command = "repair", "net.json", "train.csv", "--trial", 7, "-o", "new.json"
    bounds, text = figures(*command)["error_bounds"], " ".join(rbfhil(*command).stdout.split())
    (before,), (after,) = error_bound(tuned), error_bound(Network.load("new.json"))
    assert bounds == {"before": [before], "after": [after]}
    assert after > 1.1 * before
    assert f"loosens the bound on one fault in y from {rounded_up(before)} to" in text
    assert "loosens" not in rbfhil("repair", "net.json", "train.csv").stdout


def test_running_out_of_memory_is_a_refusal(monkeypatch):
    monkeypatch.setattr("rbfhil.repair", lambda *_, **__: np.empty(2**58))
    assert_refused(rbfhil("repair", "net.json", "train.csv"), "ran out of memory")


@pytest.mark.slow
def test_a_sweep_shows_the_repaired_error_of_all_designs_but_tmr():
    arguments = "sweep", "net.json", "train.csv", "-R", 9, "--test", "test.csv"
    points = {point["design"]: point for point in figures(*arguments)["points"]}
    assert points["tmr"]["repaired_mse"] is None
    assert 0 < points["tuned"]["repaired_mse"] < points["tuned"]["errors"]["universal"] / 50
