"""The compiled kernel against the NumPy reference, however the work is cut up."""

import os
import platform
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from networks import every_campaign, random_case, reference_answers, reference_tally
from numba import njit
from strategies import campaigns

from rbfhil import Campaign, On, run
from rbfhil.comparison.directed import directed_campaigns
from rbfhil.hdl.geometry import Geometry
from rbfhil.model.backends.fixed import FixedBackend
from rbfhil.model.backends.kernel.loops import find_hidden
from rbfhil.model.backends.kernel.units import new_units
from rbfhil.model.campaign.tally import Tally, trial_blocks
from rbfhil.model.faults.protection import PROTECTIONS
from rbfhil.model.numbers.formats import WORD_SIZES, power_table
from rbfhil.model.numbers.quantise import quantise
from rbfhil.model.numbers.sites import by_role
from rbfhil.running.planning import Plan


@pytest.mark.parametrize("protect", PROTECTIONS)
@settings(max_examples=200)
@given(data=st.data(), bits=st.integers(8, 20), lanes=st.integers(1, 6))
def test_the_kernel_equals_the_reference(protect, data, bits, lanes):
    sizes = {"inputs": 19, "outputs": 4, "units": 14, "rows": 12, "trials": 6}
    campaign = data.draw(campaigns(bits, lanes, **sizes, protect=protect))
    blocks, rows = trial_blocks(campaign.trial_range, 2), range(campaign.samples)
    assert (
        FixedBackend().tally(campaign, blocks, rows).differences(reference_tally(campaign, blocks))
        == []
    )
    trial = campaign.trial_range[-1]
    answers, _ = reference_answers(campaign, trial)
    np.testing.assert_equal(FixedBackend().answers(campaign, trial, rows), answers)


@pytest.mark.parametrize(
    ("classifier", "protect"),
    [(False, "none"), (True, "none"), (False, "detect"), (True, "correct")],
)
def test_rows_beyond_one_tile_equal_the_reference(classifier, protect):
    case = random_case(1, 6, 3, 3, rows=1200, classifier=classifier)
    for campaign in every_campaign(*case, protect=protect):
        blocks = trial_blocks(campaign.trial_range[:200][-40:], 3)
        found = FixedBackend().tally(campaign, blocks, range(1200))
        assert found.differences(reference_tally(campaign, blocks)) == []


@settings(max_examples=40)
@given(st.integers(1, 30), st.integers(1, 40), st.sampled_from(["universal", "single-bit"]))
def test_pieces_add_up_to_the_whole(rows_each, trials_each, faults):
    campaign = Campaign(*random_case(5, 2, 2, 3, rows=23), faults)
    blocks = np.array([[0, 1], [1, 9], [20, 37], [90, 95]])
    plan, total = Plan(blocks, 23, rows_each, trials_each), Tally.empty(blocks, 2)
    pieces = list(plan)
    for piece in reversed(pieces):
        total.absorb(FixedBackend().tally(campaign, *piece))
    assert len(pieces) == len(plan)
    assert total.differences(FixedBackend().tally(campaign, blocks, range(23))) == []


@njit
def gaussians(units, exponents):
    hidden = np.empty_like(exponents)
    find_hidden(units, exponents, (1.0, 1.0), hidden, len(exponents))
    return hidden


@pytest.mark.parametrize("bits", WORD_SIZES)
def test_every_gaussian_equals_the_reference(bits):
    quantised, exponents = quantise(random_case(0, 1, 1, 2, 4)[0], bits), np.arange(2**bits)
    fmt = quantised.format
    whole, fraction = np.divmod(exponents, 2**fmt.exponent_fraction_bits)
    found = gaussians(new_units(fmt, quantised.sites, np.zeros((1, 1), int)), 1.0 * exponents)
    np.testing.assert_array_equal(found, power_table(fmt)[fraction] >> whole)


@pytest.mark.parametrize("bits", [8, 11, 12, 16, 17, 20])
@pytest.mark.parametrize("inputs", [1, 2, 5, 64, 129])
def test_dot_products_are_exact_whatever_their_size(bits, inputs):
    """Words grow from tiny to the format's ends, across every change of method on the way."""
    geometry = Geometry(bits, inputs=inputs, outputs=2)
    full = next(c for c in directed_campaigns(geometry) if c.aim == "the last lane and slot")
    random, one = np.random.default_rng(bits * inputs), geometry.format.one
    for size in np.geomspace(0.01, 1.01, 25):
        words, signs = full.words.copy(), random.choice([-1, 1], inputs)
        near = random.uniform(0.97, 1, (geometry.units + 4, inputs)) * signs * size * (one + 1)
        by_role(full.sites, words).centers[:] = np.clip(near[4:], -one - 1, one)
        x = np.rint(np.clip(near[:4] * [[1], [1], [-1], [0]], -one, one))
        campaign = replace(
            full, faults="none", trials=1, first_trial=0, words=words, x=x, y=0 * x[:, [0, 0]]
        )
        expected, _ = campaign.quantised.infer(x.astype(int))
        np.testing.assert_array_equal(
            FixedBackend().answers(campaign, 0, range(4)).outputs, expected
        )


@pytest.mark.slow
@pytest.mark.skipif(platform.machine() != "x86_64", reason="These are x86 processors.")
@pytest.mark.parametrize(
    ("processor", "features"), [("x86-64", "+sse2"), ("haswell", "+avx,+avx2,+fma")]
)
def test_the_kernel_is_right_on_other_processors(processor, features, tmp_path):
    variables = {"NUMBA_CPU_NAME": processor, "NUMBA_CPU_FEATURES": features}
    command = [sys.executable, "-m", "pytest", "-q", __file__, "-k", "reference or dot_products"]
    finished = subprocess.run(
        [*command, "-m", "not slow"],
        env=os.environ | variables | {"NUMBA_CACHE_DIR": str(tmp_path)},
        capture_output=True,
        text=True,
    )
    assert finished.returncode == 0, finished.stdout


def test_a_sum_of_squares_beyond_64_bits_is_exact():
    network, x, _ = random_case(0, 1, 1, 2, rows=3000)
    far = quantise(network, 20).decode_outputs(np.full((3000, 1), 2**27 - 2))
    campaign = Campaign(network, x, far, "none", bits=np.int64(20))
    z, targets = campaign.sample_words(range(3000))
    expected = sum(int(error) ** 2 for error in (campaign.quantised.infer(z)[0] - targets).flat)
    assert run(campaign).sse == expected > 2**64


@pytest.mark.parametrize("backend", ["fixed", "float"])
def test_the_number_of_jobs_changes_nothing(backend):
    campaign = Campaign(*random_case(2, 3, 2, 10, rows=2500), trials=300)
    alone, shared = (run(campaign, On(backend, jobs=jobs)) for jobs in (1, 3))
    assert alone.tally.differences(shared.tally) == []
    assert alone.mse != run(replace(campaign, seed=1), backend).mse
