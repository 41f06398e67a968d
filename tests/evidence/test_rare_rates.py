"""Campaigns that are conditioned on a hit, against enumerations, formulas and plain sampling."""

import json
from dataclasses import replace

import numpy as np
import pytest
from cli_runner import rbfhil as command
from cli_runner import write_rows
from networks import random_case, reference_tally
from paper_values import paper_network
from scipy import stats

from rbfhil import Campaign, InputError, On, Rates, compare, load_result, replay, run
from rbfhil.model.backends.exact import expected_mse
from rbfhil.model.faults.kinds import BIT_FAULTS
from rbfhil.model.network import class_targets
from rbfhil.model.numbers.sites import by_role
from rbfhil.model.support.notation import percent
from rbfhil.report.evidence import _band
from rbfhil.running.runner import Runner

X = np.linspace(0, 6, 16)
SINE = paper_network(9), X, np.sin(X)
REGRESSOR = random_case(3, inputs=2, outputs=2, groups=3, rows=10)
#: One unit of 8-bit words, so that strikes often meet in a word or a bit.
TINY = random_case(1, inputs=1, outputs=1, groups=1, rows=4, most_copies=1)


def classifier():
    """Three units with a class each, on rows around them."""
    network, _, _ = random_case(4, 2, 3, groups=3, rows=1, classifier=True, most_copies=1)
    network = replace(network, weights=2 * np.eye(3), bias=-np.ones(3), gammas=np.full(3, 3.0))
    classes = np.arange(21) % 3
    z = network.centers[classes] + np.random.default_rng(0).normal(0, 0.15, (21, 2))
    x = [
        each.offset + each.scale * column for each, column in zip(network.inputs, z.T, strict=True)
    ]
    return network, np.transpose(x), class_targets(classes, 3)


def bit_errors(case, ber, trials=None, **settings):
    return Campaign(*case, "bit-errors", Rates(ber=ber), trials, **settings)


def crowded(trials, **settings):
    """Just below the rate at which conditioning ends."""
    campaign = bit_errors(TINY, 0.0059, trials, bits=8, max_rounding=1e9, **settings)
    assert campaign.is_conditioned
    return campaign


def assert_close(value, interval, truth, within):
    """The interval is no wider than `within` of the truth, which lies in twice its width."""
    low, high = interval
    assert low < value < high
    assert abs(value - truth) < high - low < within * abs(truth)


@pytest.mark.parametrize("case", [REGRESSOR, classifier()], ids=["regressor", "classifier"])
@pytest.mark.parametrize(
    ("ber", "bit_fault"), [(1e-9, "flip"), (1e-15, "stuck-at-1"), (1e-200, "stuck-at-0")]
)
def test_a_tiny_rate_gives_the_rate_times_the_enumeration(case, ber, bit_fault):
    single = run(Campaign(*case, "single-bit", bit_fault=bit_fault))
    result, hits = run(bit_errors(case, ber, 200_000, bit_fault=bit_fault)), ber * single.trials

    assert result.campaign.hit_chance == pytest.approx(hits, rel=1e-5, abs=0)
    for found, whole in zip((result, *result.by_output), (single, *single.by_output), strict=True):
        added = ber * whole.sites_x_added_mse
        assert_close(found.added_mse, found.added_mse_interval, added, 0.2)
        assert found.mse == pytest.approx(whole.fault_free_mse + found.added_mse, rel=1e-14)
    for name in ("tolerable", "critical"):
        assert_close(*result.outcomes[name], hits * single.outcomes[name].value, 0.1)
    assert sum(rate.value for rate in result.outcomes.values()) == pytest.approx(1, abs=1e-15)
    if result.accuracy is not None:
        loss = hits * (single.fault_free_accuracy - single.accuracy.value)
        assert_close(*result.accuracy_loss, loss, 0.1)
        total = result.accuracy.value + result.accuracy_loss.value
        assert total == pytest.approx(single.fault_free_accuracy, abs=1e-15)


def test_the_hits_are_binomial_given_one_and_fall_on_every_bit_alike():
    campaign = crowded(None)
    flips = campaign.fault_words(np.arange(400_000)).flip
    hits = (flips[:, :, None] >> np.arange(8) & 1).astype(bool).reshape(len(flips), -1)
    law = stats.binom(hits.shape[1], campaign.rates.ber)
    chances = np.append(law.pmf([1, 2, 3]), law.sf(3)) / law.sf(0)
    none, *seen = np.bincount(np.minimum(hits.sum(axis=1), 4))

    assert (none, campaign.hit_chance) == (0, pytest.approx(law.sf(0)))
    assert stats.chisquare(seen, chances * len(hits)).pvalue > 0.001
    assert stats.chisquare(hits.sum(axis=0)).pvalue > 0.001
    pairs = hits[hits.sum(axis=1) == 2].astype(float)
    assert stats.chisquare((pairs.T @ pairs)[np.triu_indices(hits.shape[1], 1)]).pvalue > 0.001


@pytest.mark.slow
@pytest.mark.parametrize("bit_fault", BIT_FAULTS)
def test_near_the_switch_it_agrees_with_a_long_plain_run(bit_fault):
    campaign = crowded(1_000_000, bit_fault=bit_fault)
    result, plain = run(campaign), run(replace(campaign, trials=4_000_000, condition_on_hit=False))

    assert abs(result.mse - plain.mse) < 4 * np.hypot(result.mse_stderr, plain.mse_stderr)
    assert plain.mse_stderr < 0.01 * abs(plain.added_mse)
    for name, rate in result.outcomes.items():
        assert_close(*plain.outcomes[name], rate.value, 0.03)


def test_the_vote_on_a_bias_fails_as_often_as_two_copies_share_a_hit():
    campaign, trials = crowded(None), 500_000
    biases = by_role(campaign.sites, campaign.fault_words(np.arange(trials)).flip).biases
    one, two, three = biases[:, 0].T
    failures = np.count_nonzero(one & two | one & three | two & three)
    chance = 1 - stats.binom.cdf(1, 3, campaign.rates.ber) ** 8
    assert stats.binomtest(failures, trials, chance / campaign.hit_chance).pvalue > 0.001


def test_rare_open_and_stuck_faults_without_drift_meet_the_closed_form():
    """The closed form is taken at a rate that it can resolve, where it is already linear."""
    fault_free = expected_mse(*SINE, "none")
    slope = (expected_mse(*SINE, "universal", Rates(0, 3e-7, 1e-7)) - fault_free) / 1e-7
    for backend in ("fixed", "float"):
        result = run(Campaign(*SINE, "universal", Rates(0, 3e-14, 1e-14), 40_000), backend)
        assert_close(result.added_mse, result.added_mse_interval, slope * 1e-14, 0.08)
    stuck = by_role(result.campaign.sites, result.campaign.fault_words(np.arange(40_000)).stuck)
    assert stats.chisquare(np.bincount(stuck.gammas.ravel())[1:]).pvalue > 0.001


def test_the_intervals_cover_95_times_in_100():
    single, ber, repeats = run(Campaign(*SINE, "single-bit")), 1e-12, 400
    results = [run(bit_errors(SINE, ber, 2000, seed=n), On(jobs=1)) for n in range(repeats)]
    added = ber * single.sites_x_added_mse
    critical = ber * single.trials * single.outcomes["critical"].value
    for truth, intervals in (
        (added, [each.added_mse_interval for each in results]),
        (critical, [each.outcomes["critical"].interval for each in results]),
    ):
        covered = np.mean([low <= truth <= high for low, high in intervals])
        print(f"{covered:.1%} cover {truth:.4g}")
        assert covered == pytest.approx(0.95, abs=3 * np.sqrt(0.95 * 0.05 / repeats))


@pytest.mark.parametrize(
    "campaign",
    [
        bit_errors(SINE, 0, 200),
        bit_errors(SINE, 3.2e-4, 200),
        Campaign(*SINE, rates=Rates(0.01, 1e-6, 0), trials=200),
    ],
    ids=["never", "just over a quarter", "with drift"],
)
def test_other_rates_keep_their_plain_trials(campaign):
    assert run(campaign).to_dict() == run(replace(campaign, condition_on_hit=False)).to_dict()


@pytest.mark.slow
@pytest.mark.parametrize(
    "campaign",
    [
        *(crowded(300, bit_fault=bit_fault) for bit_fault in BIT_FAULTS),
        Campaign(*TINY, "universal", Rates(0, 0.06, 0.06), 300, bits=8, max_rounding=1e9),
    ],
    ids=[*BIT_FAULTS, "universal"],
)
def test_the_reference_the_kernel_and_the_rtl_run_the_same_trials(campaign):
    model, rtl = (run(campaign, on, every_trial=True).trial_tally for on in ("fixed", "cxxrtl"))
    sites_hit = np.any(campaign.fault_words(np.arange(300)), axis=0).sum(axis=1)

    assert sites_hit.min() == 1 < sites_hit.max()
    assert (
        model.differences(rtl) == model.differences(reference_tally(campaign, model.blocks)) == []
    )
    assert replay(campaign, sites_hit.argmax(), "cxxrtl").equals_model


def test_a_comparison_says_that_its_trials_hold_a_hit():
    campaign = bit_errors(TINY, 1e-12, bits=8, max_rounding=1e9)
    comparison = compare(campaign, "cxxrtl", faults="bit-errors", trials=50)
    assert comparison.equal
    assert comparison.checks[0].label == "bit-errors flip, given a hit"


def test_the_band_of_a_report_holds_the_sound_trials_too():
    with Runner("fixed") as model:
        band = _band(Campaign(*SINE, rates=Rates(0, 0, 0.003)), model)
    changed = (band.faulty != band.fault_free).any(axis=(1, 2)).mean()
    assert changed == pytest.approx(1 - 0.994 ** SINE[0].units, abs=0.005)


def test_the_precision_is_that_of_the_added_error():
    result = run(bit_errors(SINE, 1e-12), precision=0.03)
    assert result.added_mse_interval == pytest.approx([result.added_mse] * 2, rel=0.03, abs=0)
    assert result.precision_reached
    assert result.precision > 0.02


def test_a_checkpoint_goes_on_with_the_sort_of_trials_that_it_began_with(tmp_path):
    campaign = bit_errors(SINE, 1e-5, 500)
    plain = replace(campaign, condition_on_hit=False)
    for name, begun in (("plain", plain), ("conditioned", campaign)):
        expected = run(begun, checkpoint=tmp_path / name).to_dict()
        assert run(campaign, checkpoint=tmp_path / name).to_dict() == expected
    with pytest.raises(InputError, match="differs in condition on hit"):
        run(plain, checkpoint=tmp_path / "conditioned")


def test_the_command_and_its_file_say_what_was_done(tmp_path):
    network, x, y = REGRESSOR
    network.save(tmp_path / "net.json")
    files = tmp_path / "net.json", write_rows(tmp_path / "rows.csv", network, x, y)
    line, path = ("campaign", *files, "--faults", "bit-errors", "--ber"), tmp_path / "result.json"
    text = command(*line, 1e-15, "--every-trial", "-o", path).stdout
    saved = load_result(path)
    figures, worst = saved.figures, saved.figures["worst_trial"]
    replayed = json.loads(command("replay", path, "--json").stdout)

    assert figures["conditioned"]
    assert json.loads(path.read_text())["version"] == 2
    assert f"at least one hit is {figures['hit_chance']:.3g}" in text
    for each in (figures, *figures["by_output"]):
        assert f"{each['added_mse']:.4g}" in text
    assert replayed["worst_error"] == pytest.approx(figures["worst_error"])
    assert replayed["mse"] == pytest.approx(saved.every_trial["mse"][worst])
    plain = json.loads(command(*line, 1e-6, "--no-condition-on-hit", "--json").stdout)
    assert plain["conditioned"] is False


@pytest.mark.parametrize(
    ("share", "text"),
    [(2.5e-6, "0.00025%"), (4.56e-13, "4.56e-13"), (1 - 4.6e-13, "1 - 4.6e-13"), (0, "0%")],
)
def test_small_shares_are_readable(share, text):
    assert percent(share) == text
