"""Where there are several outputs, each has figures of its own."""

import json
import re
from dataclasses import replace

import numpy as np
import pytest
from cli_runner import rbfhil, write_rows
from networks import random_case

from rbfhil import Campaign, load_result, replay, run
from rbfhil.model.support.notation import number


@pytest.mark.parametrize("backend", ["fixed", "float"])
def test_the_figures_are_those_of_the_outputs_themselves(case, backend):
    campaign = Campaign(*case, "single-neuron")
    trials = [replay(campaign, trial, backend) for trial in campaign.trial_range]
    outputs, first = np.array([trial.outputs for trial in trials]), trials[0]
    squares, moves = (outputs - first.targets) ** 2, np.abs(outputs - first.fault_free)

    result = run(campaign, backend, every_trial=True)

    for output, found in enumerate(result.by_output):
        y, sound = case[2][:, output], ((first.fault_free - first.targets) ** 2)[:, output].mean()
        by_trial, worst = squares[..., output].mean(axis=1), moves[..., output].max(axis=1)
        assert found.name == f"y{output}"
        assert found.mse == pytest.approx(by_trial.mean())
        assert found.fault_free_mse == pytest.approx(sound)
        assert found.sites_x_added_mse == pytest.approx(case[0].units * (by_trial.mean() - sound))
        scale = case[0].outputs[output].scale
        assert (found.baseline_mse, found.tolerance) == pytest.approx((y.var(), scale / 10))
        assert found.worst_error == pytest.approx(worst.max())
        assert worst[found.worst_trial] == pytest.approx(worst.max())
        assert result.every_trial[f"mse_{output}"] == pytest.approx(by_trial)
        assert result.every_trial[f"worst_error_{output}"] == pytest.approx(worst)
        assert first.by_output[output] == pytest.approx(
            {
                "name": found.name,
                "mse": by_trial[0],
                "fault_free_mse": sound,
                "tolerance": found.tolerance,
                "beyond_tolerance": (moves[0, :, output] > found.tolerance).sum(),
                "worst_error": worst[0],
            }
        )


def test_each_interval_holds_its_outputs_closed_form(case):
    campaign = Campaign(*case, trials=300)
    true = [each.mse for each in run(campaign, "exact").by_output]
    intervals = np.array(
        [
            [each.mse_interval for each in run(replace(campaign, seed=seed)).by_output]
            for seed in range(100)
        ]
    )
    low, high = intervals[..., 0], intervals[..., 1]
    assert (((low <= true) & (true <= high)).mean(axis=0) >= 0.9).all()
    # The errors differ 3,000-fold, so the large output's allowance would swamp the small one.
    assert (np.median(high / low, axis=0) < 3).all()


def test_commands_and_the_result_file_show_each_output(files, tmp_path):
    path = tmp_path / "result.json"
    printed = rbfhil("campaign", *files, "--trials", 50, "-o", path).stdout
    replayed = json.loads(rbfhil("replay", path, "--json").stdout)

    for text, figures in [
        (printed, load_result(path).figures),
        (rbfhil("replay", path).stdout, replayed),
    ]:
        assert [each["name"] for each in figures["by_output"]] == ["y0", "y1"]
        for each in figures["by_output"]:
            cells = " ".join(re.findall(f"^{each['name']} .*", text, re.M)).split()
            for key in ("mse", "fault_free_mse", "tolerance", "worst_error"):
                assert number(each[key]) in cells


def test_a_small_output_that_fails_is_not_hidden_by_a_large_one(case, files):
    network, x, y = case
    y[:, 0] += 3 * y[:, 0].std()
    write_rows(files[1], network, x, y)

    result = rbfhil("campaign", *files, "--faults", "none", "--json")

    assert not json.loads(result.stdout)["worse_than_mean"]
    assert "worse than that of predicting the mean for y0." in result.stderr


def test_a_replay_points_to_the_output_that_made_a_row_critical(files):
    options = "--faults", "single-neuron", "--trial", 0, "--rows", 1
    limits = "--tolerance", 1e-5, "--tolerance", 100
    worst_row = rbfhil("replay", *files, *options, *limits).stdout.splitlines()[-1]
    assert worst_row.split()[-2:] == ["y0", "critical"]


@pytest.mark.parametrize(("outputs", "scored"), [(1, "1"), (3, "012")])
def test_a_classifiers_outputs_name_their_classes(outputs, scored):
    network, x, y = random_case(0, 2, outputs, 3, rows=4, classifier=True)
    network = replace(network, classes=tuple("012"[: max(outputs, 2)]))
    names = [each.name for each in run(Campaign(network, x, y, "none"), "exact").by_output]
    assert names == [f"score of class {label}" for label in scored]
