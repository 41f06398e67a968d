"""The limit beyond which an output is critical: its default, and one for each output."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from cli_runner import assert_refused, rbfhil
from early_files import edit_result
from networks import random_case

from rbfhil import (
    Campaign,
    InputError,
    Network,
    load_result,
    replay,
    run,
    save_result,
    train,
    train_plain,
)
from rbfhil.model.campaign.spread import spread_rows

NETWORK, X, Y = random_case(5, inputs=1, outputs=1, groups=4, rows=400)


@pytest.mark.parametrize("spoil", [lambda y: y, lambda y: 0 * y, lambda y: np.where(y > 0, -9, y)])
def test_a_trained_network_gives_a_tenth_of_its_training_targets_deviation(spoil):
    x = np.linspace(0, 6, 60)
    network, y = train(x, 40 + 7 * np.sin(x), units=4), 7 * np.sin(x)
    assert Campaign(network, x, spoil(y)).tolerances == pytest.approx([0.1 * y.std()])


@pytest.mark.parametrize("unit", [1e-6, 1, 1e6])
def test_an_unscaled_network_gives_a_tenth_of_its_own_answers_deviation(unit):
    x = np.linspace(0, 6, 61)
    network = train_plain(x, unit * np.sin(x), goal=0.01 * unit**2)
    found = {Campaign(network, x, y).tolerances[0] for y in (unit * np.sin(x), 0 * x)}
    assert list(found) == [pytest.approx(0.1 * unit * np.sin(x).std(), rel=0.06)]


def test_a_scale_far_beyond_the_answers_does_not_widen_the_tolerance():
    (output,) = NETWORK.outputs
    outputs = (replace(output, scale=1000 * output.scale),)
    same = replace(
        NETWORK, outputs=outputs, weights=NETWORK.weights / 1000, bias=NETWORK.bias / 1000
    )
    assert Campaign(same, X, Y).tolerances[0] < 0.5 * NETWORK.predict(X).std()


def test_spread_rows_keep_to_the_ranges_and_give_each_row_one_category():
    network = Network.load(Path(__file__).parents[1] / "released/2c053bb/regressor.json")
    rows = spread_rows(network, 400)
    low, high = np.array([(column.min, column.max) for column in network.inputs]).T
    assert ((low <= rows) & (rows <= high)).all()
    assert (np.ptp(rows, axis=0) > 0.95 * (high - low)).all()
    assert {tuple(row) for row in rows[:, 2:]} == {(0, 1), (1, 0)}


def with_a_stray():
    y = Y.copy()
    y[7] -= 100 * Y.std()
    return y


def test_one_stray_hides_no_critical_fault():
    clean, spoilt = (
        run(Campaign(NETWORK, X, y, "single-bit")).outcomes["critical"].value
        for y in (Y, with_a_stray())
    )
    assert spoilt == clean


def test_a_result_is_run_again_with_the_tolerance_that_judged_it(tmp_path):
    y, path = with_a_stray(), tmp_path / "result.json"
    early = run(Campaign(NETWORK, X, y, trials=50, tolerance=0.1 * y.std()))
    save_result(early, path)
    edit_result(path, lambda file: file["settings"].update(tolerance=None))
    assert run(load_result(path).campaign((X, y))).outcomes == early.outcomes


@pytest.mark.parametrize(
    "tolerance",
    [
        [0.01, 0.5],
        np.array([0.01, 0.5]),
        {"y1": 0.5, "y0": 0.01},
        pd.Series({"y1": 0.5, "y0": 0.01}),
    ],
)
def test_each_output_is_judged_by_its_own_tolerance(case, tolerance):
    campaign = Campaign(*case, trials=30, tolerance=tolerance)
    moves = np.array([replay(campaign, trial, "float").errors for trial in range(30)])
    beyond = moves > [0.01, 0.5]

    assert beyond.any(axis=2).mean() > beyond.mean(axis=(0, 1)).max()
    assert run(campaign, "float").outcomes["critical"].value == beyond.any(axis=2).mean()


def test_a_list_of_one_serves_all_outputs(case):
    assert Campaign(*case, tolerance=[1.0]).tolerances.tolist() == [1, 1]


@pytest.mark.parametrize(
    ("tolerance", "message"),
    [
        ([], "0 limits"),
        ([1, 2, 3], "in this order: y0, y1"),
        ([[1, 2]], "finite number"),
        ([1, -1], "not -1"),
        ("1", "not '1'"),
        ({"y0": 1}, "no entry for the output 'y1'"),
    ],
)
def test_an_unusable_tolerance_is_refused(case, tolerance, message):
    with pytest.raises(InputError, match=message):
        replace(Campaign(*case), tolerance=tolerance)


def test_the_option_is_given_once_for_each_output(files, tmp_path):
    options = "--trials", 20, "--tolerance", 0.01, "--tolerance", 0.5
    printed = rbfhil("campaign", *files, *options, "--json", "-o", tmp_path / "result.json").stdout

    assert json.loads(printed)["tolerances"] == [0.01, 0.5]
    assert load_result(tmp_path / "result.json").campaign().tolerance == (0.01, 0.5)
    assert_refused(rbfhil("campaign", *files, *options, "--tolerance", 1), "3 limits")
