"""The table with a line for each fault, and trials that the user lists."""

import json
from dataclasses import replace
from itertools import count

import numpy as np
import pandas as pd
import pytest
from cli_runner import assert_refused, rbfhil
from networks import random_case, some_trials

from rbfhil import (
    Campaign,
    Fault,
    InputError,
    fault_table,
    load_result,
    read_trials,
    replay,
    run,
    save_result,
    write_fault_table,
)
from rbfhil.model.faults import given
from rbfhil.model.faults.file import fault_entry

CASE = random_case(1, inputs=2, outputs=2, groups=2, rows=7)
FLIP = Fault("weight", "flip", bit=14)


def chosen(faults, **settings):
    return Campaign(*CASE, "chosen" if faults else "none", chosen=faults, **settings)


@pytest.mark.parametrize(
    ("faults", "bit_fault"),
    [
        *((name, "flip") for name in ("single-weight", "single-neuron", "single-lane")),
        *(("single-bit", name) for name in ("flip", "stuck-at-0", "stuck-at-1")),
    ],
)
def test_each_line_names_the_fault_whose_figures_it_gives(faults, bit_fault):
    campaign = Campaign(*CASE, faults, bit_fault=bit_fault)
    table = fault_table(campaign)
    assert table["trial"].to_list() == list(campaign.trial_range)
    assert table["mse"].mean() == pytest.approx(run(campaign).mse)
    for line in table[:: 1 + len(table) // 30].iter_rows(named=True):
        fault = Fault(**{key: line[key] for key in vars(FLIP) if line.get(key) is not None})
        alone = run(chosen([fault]))
        assert (line["mse"], line["worst_error"]) == pytest.approx((alone.mse, alone.worst.error))
        assert line["critical"] == round(7 * alone.outcomes["critical"].value)


@pytest.mark.slow
def test_the_file_is_written_in_parts_and_holds_the_table(tmp_path, monkeypatch):
    campaign = Campaign(*CASE, "single-bit")
    whole = fault_table(campaign)
    monkeypatch.setattr("rbfhil.running.runner._VALUES_AT_ONCE", 100)
    write_fault_table(campaign, tmp_path / "faults.csv", "cxxrtl")
    expected = pd.DataFrame(whole.to_dict(as_series=False)).astype({"value": float})
    pd.testing.assert_frame_equal(pd.read_csv(tmp_path / "faults.csv"), expected)


def test_the_command_writes_the_lines_of_an_enumeration_only(files, tmp_path):
    csv = tmp_path / "faults.csv"
    assert_refused(rbfhil("campaign", *files, "--csv", csv), "--every-trial")
    assert not csv.exists()
    said = rbfhil("campaign", *files, "--faults", "single-neuron", "--csv", csv, "--json").stdout
    assert pd.read_csv(csv).mse.mean() == pytest.approx(json.loads(said)["mse"])


@pytest.mark.parametrize("on", ["fixed", "cxxrtl"])
def test_custom_trials_pool_what_each_gives_alone(on):
    trials = some_trials(CASE[0], 16)
    campaign = Campaign(*CASE, "custom", custom=(iter(each) for each in trials))
    alone = [run(chosen(each, drift_headroom=round(0.4 * 2**14) / 2**14)) for each in trials]

    result = run(campaign, on)

    assert result.sse == sum(each.sse for each in alone)
    assert result.worst.trial == np.argmax([each.worst.error for each in alone])
    assert replay(campaign, 3, on).faults == trials[3]
    assert fault_table(campaign)["faults"][3] == str(trials[3][0])


def test_custom_trials_in_floating_point_equal_networks_changed_by_hand():
    network, x, y = random_case(1, inputs=2, outputs=1, groups=3, rows=7, most_copies=1)
    pairs = [(0, 1), (1, 2)]
    trials = [[Fault("weight", "open", group) for group in pair] for pair in pairs]
    kept = [~np.isin(np.arange(3), pair)[:, None] for pair in pairs]
    errors = [replace(network, weights=network.weights * each).predict(x) - y for each in kept]
    found = run(Campaign(network, x, y, "custom", custom=trials), "float").mse
    assert found == pytest.approx(np.mean(np.square(errors)))


def test_an_endless_generator_needs_a_number_of_trials(monkeypatch):
    def endless():
        return ([replace(FLIP, bit=number % 16)] for number in count())

    assert run(Campaign(*CASE, "custom", custom=endless(), trials=40)).trials == 40
    monkeypatch.setattr(given, "MOST_TRIALS", 50)
    with pytest.raises(InputError, match="at most 50 trials"):
        Campaign(*CASE, "custom", custom=endless())


def test_a_list_that_is_cut_short_says_so_and_keeps_its_figures():
    trials = [[FLIP], [], [Fault("weight", "drift", value=0.9)]]
    whole, cut = (Campaign(*CASE, "custom", custom=trials, trials=most) for most in (None, 2))
    assert (run(whole).is_partial, run(cut).is_partial) == (False, True)
    assert fault_table(cut).equals(fault_table(whole).head(2))


@pytest.mark.parametrize(
    ("custom", "message"),
    [
        ([FLIP], "In trial 0: Each trial must be one flat list"),
        ([[FLIP], [FLIP, FLIP]], "In trial 1: .* listed 2 times"),
        ([[replace(FLIP, group=9)]], "the group must be from 0 to 1"),
        ([], "needs a list of faults"),
        (FLIP, "must be a list of trials"),
    ],
)
def test_a_wrong_list_is_refused(custom, message):
    with pytest.raises(InputError, match=message):
        run(Campaign(*CASE, "custom", custom=custom))


def test_custom_trials_go_through_files(case, files, tmp_path):
    trials = some_trials(case[0], 16)
    listed, saved = tmp_path / "trials.json", tmp_path / "result.json"
    listed.write_text(json.dumps({"trials": [list(map(fault_entry, each)) for each in trials]}))
    assert read_trials(listed) == trials
    result = run(Campaign(*case, "custom", custom=trials), checkpoint=tmp_path / "checkpoint")

    said = rbfhil("campaign", *files, "--fault-file", listed, "--json").stdout
    assert json.loads(said)["sse"] == result.sse
    save_result(result, saved)
    assert run(load_result(saved).campaign(case[1:])).sse == result.sse
    with pytest.raises(InputError, match="differs in custom"):
        run(Campaign(*case, "custom", custom=trials[::-1]), checkpoint=tmp_path / "checkpoint")
    assert_refused(
        rbfhil("campaign", *files, "--faults", "chosen", "--fault-file", listed), "lists"
    )
