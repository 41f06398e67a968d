"""What a result says, against the outputs of the NumPy reference."""

import json
from dataclasses import replace

import numpy as np
import pytest
from cli_runner import assert_refused, rbfhil
from networks import random_case

from rbfhil import Campaign, InputError, Rates, run
from rbfhil.model.support.notation import percent
from rbfhil.results.wording import cautions
from rbfhil.running import rounds


def reference_outputs(campaign):
    """The fault-free outputs, and those of every trial."""
    quantised, z = campaign.quantised, campaign.quantised.encode_inputs(campaign.x)
    words = [quantised.infer(z, campaign.trial_faults(t))[0] for t in campaign.trial_range]
    return quantised.decode_outputs(quantised.infer(z)[0]), quantised.decode_outputs(
        np.array(words)
    )


def test_outcomes_and_the_worst_trial(case):
    campaign = Campaign(*case, "bit-errors", Rates(ber=0.003), trials=150, first_trial=7)
    sound, faulty = reference_outputs(campaign)
    errors = np.abs(faulty - sound)
    masked = (errors == 0).all(axis=2).mean()
    critical = (errors > campaign.tolerances).any(axis=2).mean()
    trial, _, output = np.unravel_index(errors.argmax(), errors.shape)

    result = run(campaign, every_trial=True)

    rates = [rate.value for rate in result.outcomes.values()]
    assert rates == pytest.approx([masked, 1 - masked - critical, critical])
    assert min(rates) > 0
    assert result.worst == pytest.approx((errors.max(), 7 + trial, output))
    assert result.every_trial["trial"].tolist() == list(range(7, 157))
    assert result.every_trial["worst_error"] == pytest.approx(errors.max(axis=(1, 2)))
    assert result.to_dict() == run(campaign).to_dict()


@pytest.mark.parametrize("outputs", [1, 3])
def test_accuracy_with_and_without_faults(outputs):
    network, x, y = random_case(5, 2, outputs, groups=6, rows=30, classifier=True)
    campaign = Campaign(network, x, y, trials=40)
    sound, faulty, truth = map(network.labels, (*reference_outputs(campaign), y))

    figures = run(campaign).to_dict()

    assert figures["accuracy"] == pytest.approx((faulty == truth).mean())
    assert figures["fault_free_accuracy"] == pytest.approx((sound == truth).mean())
    assert figures["critical_rate"] == pytest.approx((faulty != sound).mean())
    json.dumps(figures, allow_nan=False)


def test_part_of_an_enumeration_is_not_passed_off_as_the_whole(files):
    part = "campaign", *files, "--faults", "single-bit", "--trials", 10
    figures = json.loads(rbfhil(*part, "--json").stdout)
    assert figures["partial"]
    assert figures["sites_x_added_mse"] is figures["mse_interval"] is None
    assert f"Only 10 of {figures['possible_trials']} trials" in rbfhil(*part).stdout


def test_the_table_says_when_faults_do_worse_than_the_mean(files):
    warning = "These faults make the network worse than predicting the mean"
    assert warning in rbfhil("campaign", *files, "--stuck", 0.5).stdout
    assert warning not in rbfhil("campaign", *files, "--faults", "none").stdout


def test_a_rare_failure_does_not_round_to_a_hundred_percent():
    assert [percent(p) for p in (0, 0.123456, 1 - 3e-6, 1)] == ["0%", "12.3%", "99.99970%", "100%"]


def test_a_precision_is_reached_and_not_far_overshot(case):
    result = run(Campaign(*case), precision=0.02)
    low, high = result.mse_interval
    assert 0.015 < max(high - result.mse, result.mse - low) / result.mse <= 0.02
    assert result.sse == run(Campaign(*case, trials=result.trials)).sse
    assert result.campaign.trials == result.trials


def test_blocks_do_not_grow_in_number_and_trials_are_a_limit(case):
    result = run(Campaign(*case, trials=100_001), precision=1e-4)
    assert (result.trials, result.precision_reached) == (100_001, False)
    assert rounds.BLOCKS <= len(result.tally.blocks) <= 2 * rounds.BLOCKS
    assert "was not reached in 100,001 trials" in cautions(result)[-1]


def test_a_precision_out_of_reach_is_given_up_early(files):
    result = rbfhil("campaign", *files, "--precision", "0.001%", "--json")
    figures = json.loads(result.stdout)
    assert not figures["precision_reached"]
    assert figures["trials"] < 20_000
    assert "more trials than a seed has" in result.stderr


@pytest.mark.parametrize("faults", ["single-weight", "universal"])
def test_a_figure_that_leaves_nothing_to_chance_is_precise_at_once(case, faults):
    result = run(Campaign(*case, faults, Rates(0, 0, 0)), precision=1e-6)
    assert result.precision_reached
    assert result.trials <= rounds.BLOCKS


@pytest.mark.parametrize("precision", ["1", "0", "-1%", "nan", "tight"])
def test_a_precision_is_a_share(files, precision):
    assert_refused(rbfhil("campaign", *files, "--precision", precision), "1%")


def test_too_many_trials_to_keep_are_refused(case):
    with pytest.raises(InputError, match="at most 1,000,000 trials"):
        run(replace(Campaign(*case), trials=10**9), every_trial=True)


@pytest.mark.parametrize("precision", ["1%", 0, 1, float("nan")])
def test_a_precision_is_a_number_between_0_and_1(case, precision):
    with pytest.raises(InputError, match="between 0 and 1"):
        run(Campaign(*case), precision=precision)
