"""A repair of one device, judged by ordinary campaigns on the network that it gives."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from networks import random_case
from paper_values import paper_network
from strategies import campaigns
from threadpoolctl import threadpool_limits

from rbfhil import Campaign, Fault, Network, Rates, predict, repair, replay, run
from rbfhil.model.backends.fixed import FixedBackend
from rbfhil.model.campaign.spread import spread_rows
from rbfhil.model.numbers.sites import by_role
from rbfhil.model.repair import lessons
from rbfhil.model.repair.routine import Rows, repair_devices
from rbfhil.model.repair.solving import RIDGE, solve
from rbfhil.model.repair.trials import Bench, Workshop
from rbfhil.paper.sine import sine_test_set, sine_training_set

ROWS = sine_training_set()


def damaged(network, *faults, rows=ROWS):
    return Campaign(network, *rows, "chosen", chosen=faults)


def check_never_worse(campaign):
    trial = campaign.first_trial
    repaired = repair(campaign, trial)
    before, after = repaired.calibration.before, repaired.calibration.after
    assert before.mse == pytest.approx(replay(campaign, trial).mse, rel=1e-9, abs=1e-20)
    if campaign.network.classes is None:
        assert np.all(np.array(after.mse_by_output) <= before.mse_by_output)
    else:
        assert after.mse <= before.mse
        assert after.accuracy >= before.accuracy
    if not repaired.improved:
        assert (repaired.network, after) == (campaign.network, before)
        return repaired

    # The network, stored afresh and run by the reference with the same faults, gives those errors.
    again = replace(
        campaign.without_faults(same_words=True), network=repaired.network, max_rounding=1e9
    ).quantised
    layer = Workshop(FixedBackend(), campaign).repair(np.array([trial])).layer
    stored, old = by_role(again.sites, again.words), campaign.quantised
    assert np.array_equal(stored.weights.T, layer.weights[0])
    assert (stored.biases[:, 0].tolist(), again.bias_shift) == (
        *layer.bias.tolist(),
        *layer.bias_shift,
    )
    assert np.array_equal(stored.centers, by_role(old.sites, old.words).centers)
    words, _ = again.infer(again.encode_inputs(campaign.x), campaign.trial_faults(trial))
    rms = np.sqrt(((again.decode_outputs(words) - campaign.y) ** 2).mean(axis=0))
    assert np.all(np.abs(rms - np.sqrt(after.mse_by_output)) <= 1.001 * old.output_steps)
    return repaired


@settings(max_examples=60)
@given(st.sampled_from([8, 12, 16, 20]).flatmap(lambda bits: campaigns(bits, 3, 3, 3, 9, 30)))
def test_no_kind_of_fault_leaves_the_rows_worse(campaign):
    check_never_worse(campaign)


@settings(max_examples=60)
@given(
    seed=st.integers(0, 999),
    outputs=st.integers(1, 3),
    classifier=st.booleans(),
    level=st.sampled_from(["stuck-at-0", "stuck-at-1"]),
    ber=st.sampled_from([0, 0.003, 0.03, 0.3]),
)
def test_stuck_bits_or_no_faults_never_leave_the_rows_worse(seed, outputs, classifier, level, ber):
    case = random_case(seed, 2, outputs, 5, 40, classifier)
    campaign = Campaign(*case, "bit-errors", Rates(ber=ber), seed=seed, bit_fault=level)
    repaired = check_never_worse(campaign)
    assert ber or not (repaired.damaged or repaired.improved)


def test_the_weights_are_those_of_a_ridge_regression_on_the_damaged_units():
    network = paper_network(0)
    anchors = spread_rows(network, 4 * network.units)
    x, y = map(
        np.vstack, zip(network.sample_rows(*ROWS), (anchors, network.predict(anchors)), strict=True)
    )
    faults = Fault("unit", "stuck", 2, value=-1), Fault("center", "drift", 5, value=0.125)
    centers = network.centers.copy()
    centers[5] *= 1.125
    hidden = replace(network, centers=centers).hidden(network.scale_inputs(x))
    hidden[:, 2] = -1
    pull = np.sqrt(RIDGE * len(x)) * np.eye(9, 10)
    design = np.vstack([np.column_stack([hidden, np.ones(len(x))]), pull])
    wanted = np.vstack([network.scale_targets(y), pull[:, :9] @ network.weights])
    expected = np.linalg.lstsq(design, wanted)[0].ravel()
    for on, tolerance in ("float", 1e-3), ("fixed", 2e-2):
        found = repair(damaged(network, *faults), on=on).network
        np.testing.assert_allclose(np.append(found.weights, found.bias), expected, atol=tolerance)


def test_a_device_that_no_campaign_describes_is_repaired_from_its_answers():
    """Every unit has swapped its response with another's, and one has changed its sign."""
    bench = Bench(FixedBackend(), Campaign(paper_network(0), *ROWS, "none"))

    class Miswired:
        def __len__(self):
            return 1

        def respond(self, weights, bias, bias_shift):
            miswired = weights[..., ::-1] * np.r_[-1, np.ones(8)]
            return bench.sound_device.respond(miswired, bias, bias_shift)

    outcome = repair_devices(bench.coding, Rows(Miswired(), bench.sound), bench.targets, None)
    errors = bench.coding.run(Miswired(), outcome.layer) - bench.targets
    assert (errors**2).mean() < 1e-3 * bench.targets.var()


@pytest.mark.parametrize("on", ["fixed", "float"])
def test_each_unit_gets_its_diagnosis(on):
    faults = (
        Fault("weight", "open", 1),
        Fault("unit", "stuck", 2, value=0),
        Fault("unit", "stuck", 3, value=-1),
        Fault("center", "drift", 4, value=0.02),
        Fault("weight", "drift", 5, value=0.02),
    )
    expected = "sound", "dead", "dead", "stuck", "shifted", "shifted", "sound", "sound", "sound"
    assert repair(damaged(paper_network(0), *faults), on=on).diagnosis == expected


@pytest.mark.parametrize("bit", [13, 14, 15])
@pytest.mark.parametrize("effect", [("flip", None), ("stuck", 0), ("stuck", 1)])
def test_the_other_units_make_up_for_a_weight_with_a_faulty_high_bit(tuned, bit, effect):
    for group in range(0, tuned.groups, 3):
        fault = Fault("weight", effect[0], group, bit=bit, value=effect[1])
        assert repair(damaged(tuned, fault), test=sine_test_set()).test.after.mse < 0.002


def test_an_output_that_is_not_damaged_keeps_its_words():
    network, x, y = random_case(1, 2, 2, 6, 50)
    repaired = repair(damaged(network, Fault("weight", "open", index=1), rows=(x, y)))
    before, after = repaired.calibration.before, repaired.calibration.after
    assert after.mse_by_output[1] < before.mse_by_output[1]
    assert after.mse_by_output[0] == before.mse_by_output[0]


def test_the_saved_network_meets_the_renumbered_faults(tuned, tmp_path):
    repaired = repair(Campaign(tuned, *ROWS), 7, test=sine_test_set())
    repaired.network.save(tmp_path / "net.json")
    again = damaged(Network.load(tmp_path / "net.json"), *repaired.faults, rows=sine_test_set())
    assert run(again).mse == pytest.approx(repaired.test.after.mse, rel=0.01)
    assert repaired.test.after.mse < repaired.test.before.mse / 20


def test_the_weights_do_not_depend_on_the_threads_of_blas():
    campaign, found = Campaign(*random_case(4, 3, 1, 40, 1500), bits=20), []
    for threads in 1, 2:
        with threadpool_limits(threads):
            found.append(repair(campaign).network.to_dict())
    assert found[0] == found[1] != campaign.network.to_dict()


def test_the_solver_agrees_with_lapack():
    random = np.random.default_rng(0)
    factor, right = random.normal(size=(3, 7, 5)), random.normal(size=(3, 7, 2))
    matrix = factor @ factor.mT + 0.01 * np.eye(7)
    found, trace = solve(matrix, right)
    np.testing.assert_allclose(found, np.linalg.solve(matrix, right))
    np.testing.assert_allclose(trace, np.linalg.trace(np.linalg.inv(matrix)))


@pytest.mark.parametrize("rows", [1, 12])
def test_a_few_noisy_rows_do_not_spoil_a_device_with_little_damage(rows):
    network, x, y = random_case(1, 3, 2, 12, 200)
    campaign = damaged(network, Fault("weight", "flip", bit=5), rows=(x[:rows], y[:rows]))
    repaired = repair(campaign)
    sound, old = predict(network, x), replay(replace(campaign, x=x, y=y), 0).outputs
    new = replay(damaged(repaired.network, *repaired.faults, rows=(x, y)), 0).outputs
    assert repaired.damaged
    assert (np.abs(new - sound).max(axis=0) <= np.abs(old - sound).max(axis=0) + 1e-12).all()


def test_of_very_many_rows_a_sample_teaches_and_all_are_scored(tuned, monkeypatch):
    monkeypatch.setattr(lessons, "_USUAL_RESPONSES", 1)
    x = np.linspace(0, 6, 20_000)
    campaign = Campaign(tuned, x, np.sin(x))
    repaired = repair(campaign, 7)
    assert lessons.lesson_counts(campaign)[0] == 40 * tuned.units
    assert repaired.calibration.before.mse == pytest.approx(replay(campaign, 7).mse)
    assert repaired.calibration.after.mse < repaired.calibration.before.mse / 20


BAD_ROWS = {
    "a corner of the range": lambda x, y: (each[np.argsort(x[:, 0])[:60]] for each in (x, y)),
    "too few": lambda x, y: (x[:3], y[:3]),
    "one row again and again": lambda x, y: (each[[0] * 99] for each in (x, y)),
    "a class or a sign absent": lambda x, y: (
        each[y[:, 0] < np.median(y[:, 0]) + 1e-9] for each in (x, y)
    ),
    "targets of other rows": lambda x, y: (x, y[::-1]),
    "markers": lambda x, y: (
        x,
        np.where(np.arange(len(y))[:, None] % 17, y, y.mean(0) - 7 * y.std(0)),
    ),
    "an offset": lambda x, y: (x, y + y.std(axis=0) / 2),
}


@pytest.mark.parametrize("flaw", BAD_ROWS)
@settings(max_examples=15)
@given(
    seed=st.integers(0, 999),
    inputs=st.integers(1, 3),
    outputs=st.integers(1, 2),
    classifier=st.booleans(),
    faults=st.sampled_from(["single-bit", "single-neuron", "universal", "bit-errors"]),
)
def test_bad_rows_never_leave_a_device_worse(flaw, seed, inputs, outputs, classifier, faults):
    """Judged on 2,000 other rows from the whole range, against the sound network's answers."""
    classifier &= flaw not in ("markers", "an offset")
    network, x, y = random_case(seed, inputs, outputs, 8, 2200, classifier)
    campaign = Campaign(
        network, *BAD_ROWS[flaw](x[:200], y[:200]), faults, Rates(ber=0.005), seed=seed
    )
    trial = seed * 7919 % campaign.possible_trials
    everywhere = replace(campaign, x=x[200:], y=y[200:])

    old, new = (
        replay(replace(everywhere, repair=rows), trial) for rows in (None, (campaign.x, campaign.y))
    )

    before, after = (((each.outputs - old.fault_free) ** 2).mean(axis=0) for each in (old, new))
    assert after.sum() <= before.sum() if classifier else (after <= before).all()


@pytest.mark.parametrize("flaw", ["a corner of the range", "too few", "markers"])
def test_poor_rows_still_mend_a_device_across_its_range(tuned, flaw):
    x, y = tuned.sample_rows(np.linspace(0, 6, 200), np.sin(np.linspace(0, 6, 200)))
    fault = Fault("unit", "stuck", 2, value=-1)
    scores = repair(damaged(tuned, fault, rows=tuple(BAD_ROWS[flaw](x, y))), test=(x, y)).test
    assert scores.after.mse < scores.before.mse / 20


@pytest.mark.parametrize("on", ["fixed", "float"])
def test_a_repaired_device_is_held_to_the_original_network_when_it_is_repaired_again(
    tuned, tmp_path, on
):
    test = sine_test_set()
    first = repair(damaged(tuned, Fault("unit", "stuck", 2, value=-1)), on=on, test=test)
    first.network.save(tmp_path / "net.json")
    mended, corner = Network.load(tmp_path / "net.json"), tuple(each[:8] for each in ROWS)
    further = Fault("unit", "stuck", 11, value=1)

    same, more = (
        repair(damaged(mended, *first.faults, *faults, rows=corner), on=on, test=test)
        for faults in ([], [further])
    )

    assert same.test.after.mse < 1.5 * first.test.after.mse
    assert more.test.after.mse < more.test.before.mse / 10
    assert more.network.original.to_dict() == tuned.to_dict()
