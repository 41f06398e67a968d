"""`compare` must fail on gateware that is wrong, and say where."""

import json

import numpy as np
import pytest
from cli_runner import rbfhil, write_rows
from networks import random_case

from rbfhil import Campaign, On, compare
from rbfhil.hdl.bench.engine import scorer
from rbfhil.hdl.datapath import storage
from rbfhil.model.backends.fixed import FixedBackend


@pytest.fixture(autouse=True)
def _own_cache(monkeypatch, tmp_path):
    monkeypatch.setenv("RBFHIL_CACHE", str(tmp_path / "cache"))


def test_a_voter_that_trusts_one_copy_is_found_at_its_first_trial(monkeypatch, tmp_path):
    monkeypatch.setattr(storage, "vote", lambda first, second, third: second)
    network, x, y = random_case(0, inputs=1, outputs=1, groups=1, rows=2, most_copies=1)
    network.save(tmp_path / "net.json")
    data = write_rows(tmp_path / "data.csv", network, x, y)

    options = "--on", "icarus", "--lanes", 1, "--trials", 96, "--jobs", 1, "--json"
    kinds = "--faults", "none", "--faults", "single-weight", "--faults", "single-bit"
    result = rbfhil("compare", tmp_path / "net.json", data, *options, *kinds)

    assert result.exit_code == 1
    report = json.loads(result.stdout)
    none, weight, flip = (check["mismatch"] for check in report["checks"][:3])
    assert (report["equal"], none, weight) == (False, None, None)
    # A centre, a gamma, a weight and the bias's first copy come before its second.
    assert (flip["trial"], flip["sample"], flip["output"]) == (4 * 16, 0, 0)
    sound = FixedBackend().answers(Campaign(network, x, y, "none"), 0, range(1)).outputs[0, 0]
    assert flip["model"] == sound != flip["device"]


def test_a_wrong_sum_is_found_although_every_word_is_right(monkeypatch):
    multiply = scorer.multiply
    monkeypatch.setattr(scorer, "multiply", lambda m, a, b, name: multiply(m, a, b | 1, name))
    campaign = Campaign(*random_case(1, inputs=1, outputs=1, groups=2, rows=4), lanes=1)

    comparison = compare(campaign, On("icarus", jobs=1), faults=["universal"], trials=3)

    mismatch = comparison.checks[0].mismatch
    assert not comparison.equal
    assert (mismatch.trial, mismatch.sample, mismatch.what) == (0, None, "tally's sse")
    assert np.all(mismatch.device > mismatch.model)


def test_even_four_trials_of_single_bit_reach_the_bias(monkeypatch):
    monkeypatch.setattr(storage, "vote", lambda first, second, third: second)
    campaign = Campaign(*random_case(1, inputs=2, outputs=1, groups=3, rows=2), lanes=1)
    flip, *_ = compare(campaign, "icarus", faults="single-bit", trials=4).checks
    assert flip.trials == 4
    assert flip.mismatch.trial == (campaign.sites.first_bias + 2) * 16 - 1
