"""Campaigns on the models, against the paper's table and against faults applied by hand."""

from dataclasses import replace

import numpy as np
import pytest
from networks import every_campaign, random_case
from paper_values import TABLE, E, paper_network

from rbfhil import Campaign, Fault, InputError, Rates, run
from rbfhil.model.faults.decoding import DecodedFaults
from rbfhil.paper.sine import MEASURES, REDUNDANCIES, sine_test_set
from rbfhil.running.runner import Runner


@pytest.mark.parametrize("redundancy", REDUNDANCIES)
@pytest.mark.parametrize("measure", MEASURES)
def test_float_gives_the_table_and_fixed_follows_it(redundancy, measure):
    campaign = Campaign(paper_network(redundancy), *sine_test_set(), MEASURES[measure])
    floating, fixed = run(campaign, "float"), run(campaign, "fixed")
    expected = dict(zip(MEASURES, (E, *TABLE[redundancy][1:]), strict=True))[measure]
    assert floating.mse == pytest.approx(expected, rel=1e-3, abs=3.5 * floating.mse_stderr)
    assert fixed.mse == pytest.approx(floating.mse, rel=0.02 if measure == "E" else 0.01)


def by_hand(network, x, faults):
    """The outputs, copy by copy, straight from the definition."""
    z, sums = network.scale_inputs(x), np.tile(network.bias, (len(x), 1))
    for group, copies in enumerate(network.copies):
        for copy in range(copies):
            stored = {
                "center": network.centers[group] * 1,
                "weight": network.weights[group] / copies,
            }
            mine = [fault for fault in faults if (fault.group, fault.copy) == (group, copy)]
            for fault in mine:
                if fault.site != "unit":
                    stored[fault.site][fault.index] *= (
                        0 if fault.effect == "open" else 1 + fault.value
                    )
            hidden = np.exp(-network.gammas[group] * ((z - stored["center"]) ** 2).sum(axis=1))
            for fault in mine:
                if fault.site == "unit":
                    hidden[:] = fault.value
            sums += np.outer(hidden, stored["weight"])
    return network.output_offsets + network.output_scales * sums


@pytest.mark.parametrize("faults", ["single-weight", "single-neuron", "universal", "single-lane"])
def test_each_trial_does_what_its_faults_say(faults):
    network, x, y = random_case(7, inputs=3, outputs=2, groups=4, rows=30)
    campaign = Campaign(network, x, y, faults, Rates(0.1, 0.2, 0.1), lanes=3)
    with Runner("fixed") as fixed, Runner("float") as floating:
        for trial in campaign.trial_range[:20]:
            named = list(DecodedFaults(campaign.trial_faults(trial), network, 16))
            expected = by_hand(network, x, named) / network.output_scales
            found = campaign.quantised.decode_outputs(fixed.outputs(campaign, trial))
            np.testing.assert_allclose(found / network.output_scales, expected, atol=2e-3)
            if faults != "single-lane":
                found = floating.outputs(campaign, trial)
                np.testing.assert_allclose(found / network.output_scales, expected, atol=1e-9)


def test_single_campaigns_hit_every_site_once_and_lanes_take_their_units():
    network = replace(random_case(0, 2, 2, 3, rows=1)[0], copies=np.array([2, 1, 2]))
    units = [(0, 0), (0, 1), (1, 0), (2, 0), (2, 1)]

    def trials(faults):
        campaign = Campaign(network, [[0, 0]], [[0, 0]], faults, lanes=2, bits=8)
        return [
            list(DecodedFaults(campaign.trial_faults(t), network, 8)) for t in campaign.trial_range
        ]

    assert trials("single-weight") == [
        [Fault("weight", "open", *u, i)] for u in units for i in (0, 1)
    ]
    assert trials("single-neuron") == [
        [Fault("unit", "stuck", *u, value=level)] for u in units for level in (1, -1)
    ]
    assert trials("single-lane") == [
        [Fault("unit", "stuck", *u, value=level) for u in units[lane::2]]
        for lane in (0, 1)
        for level in (1, -1, 0)
    ]
    flips = [fault for (fault,) in trials("single-bit")]
    assert len(set(flips)) == len(flips) == (5 * (2 + 1 + 2) + 2 * 3) * 8


def test_the_faults_of_any_trial_replay_as_chosen_faults():
    for campaign in every_campaign(*random_case(9, 2, 2, 3, rows=10))[1:]:
        trial = campaign.trial_range[-1]
        named = list(DecodedFaults(campaign.trial_faults(trial), campaign.network, 16))
        chosen = replace(campaign.without_faults(same_words=True), faults="chosen", chosen=named)
        with Runner() as runner:
            np.testing.assert_array_equal(
                runner.outputs(chosen, 0), runner.outputs(campaign, trial)
            )


def test_one_bad_copy_of_the_bias_is_outvoted_and_two_are_not():
    def masked(*copies):
        chosen = [Fault("bias", "flip", copy=copy, bit=12) for copy in copies]
        return run(
            Campaign(paper_network(9), *sine_test_set(), "chosen", chosen=chosen)
        ).tally.masked

    assert [masked(*copies).sum() for copies in ([0], [1], [2], [0, 2])] == [100, 100, 100, 0]


@pytest.mark.parametrize("backend", ["float", "exact"])
@pytest.mark.parametrize("faults", ["single-bit", "bit-errors", "single-lane"])
def test_the_real_valued_back_ends_refuse_bits_and_lanes(backend, faults):
    with pytest.raises(InputError, match="only in bits or lanes"):
        run(Campaign(paper_network(9), *sine_test_set(), faults), backend)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"faults": "single"}, "'faults' is one of"),
        ({"trials": 0}, "'trials' must be a whole number"),
        ({"trials": 2**32}, "'trials' must be a whole number"),
        ({"faults": "single-weight", "trials": 19}, "from 1 to 18"),
        ({"seed": -1}, "'seed'"),
        ({"bits": 32}, "8 to 20 bits"),
        ({"lanes": 0}, "'lanes'"),
        ({"tolerance": float("nan")}, "'tolerance'"),
        ({"faults": "chosen"}, "needs a list of faults"),
    ],
)
def test_bad_settings_are_refused(settings, message):
    with pytest.raises(InputError, match=message):
        Campaign(paper_network(9), *sine_test_set(), **settings)


def test_a_field_that_does_not_place_a_fault_is_refused():
    with pytest.raises(InputError, match="placed by index, not by group"):
        Fault("lane", "stuck", group=3, value=1)


def test_only_faults_that_disagree_contradict_each_other():
    def mse(*units):
        chosen = [
            Fault("lane", "stuck", value=1),
            *(Fault("unit", "stuck", value=v) for v in units),
        ]
        return run(Campaign(paper_network(9), *sine_test_set(), "chosen", chosen=chosen)).mse

    assert mse(1) == mse()
    with pytest.raises(InputError, match="contradict"):
        mse(-1)
