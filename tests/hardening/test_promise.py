"""Every output is hardened: whatever its unit, and however rare the faults."""

from dataclasses import replace

import numpy as np
import pytest
from networks import random_case

import rbfhil
from rbfhil import Campaign, InputError, Output, Rates, harden, harden_to_mse, sweep, train
from rbfhil.model.backends.exact import output_errors
from rbfhil.model.hardening import tuning
from rbfhil.model.training import fitting


@pytest.fixture(autouse=True)
def one_start(monkeypatch):
    monkeypatch.setattr(tuning, "_MOST_STARTS", 1)


def trained_case(seed, outputs, groups, noise=None):
    """A well-trained network, which leaves tuning little room. Its units span 16 decades."""
    random = np.random.default_rng(seed)
    x = random.uniform(-2, 2, (150, 2))
    y = np.sin(x @ random.normal(size=(2, outputs)))
    y += random.normal(size=y.shape) * (noise or 10 ** random.uniform(-2.5, 0, outputs))
    y *= 10 ** random.uniform(-8, 8, outputs)
    return train(x, y, units=groups), x, y


def random_request(seed):
    random = np.random.default_rng(seed)
    outputs, groups = 1 + seed % 3, int(random.integers(3, 10))
    case = trained_case(seed, outputs, groups)
    if seed % 4 == 0:
        case = random_case(seed, 2, outputs, groups, rows=80)
    rate = 10.0 ** -(1 + seed % 9)
    rates = Rates(*rate * random.uniform(1, 2, 3))
    return case, int(random.choice([0, groups // 2, groups, 3 * groups])), rates


def largest_weights(network):
    return np.abs(network.weights / network.copies[:, None]).max(axis=0)


def gains_over_the_rule(seeds):
    """Checks the promise on the way."""
    gains = []
    for seed in seeds:
        (network, x, y), redundancy, rates = random_request(seed)
        both = [harden(network, x, y, redundancy, method, rates) for method in ("paper", "tuned")]
        by_rule, tuned = (output_errors(each, x, y, rates) for each in both)
        assert (tuned <= by_rule).all(), seed
        gains.append(by_rule[-1] / tuned[-1])
        growth = largest_weights(both[1]) / largest_weights(both[0])
        assert (growth <= np.maximum(1.25, gains[-1])).all(), seed
    return gains


@pytest.mark.slow
def test_no_output_is_worse_than_by_the_rule(monkeypatch):
    monkeypatch.setattr(fitting, "sharpen", lambda *_: None)  # so that tuning has room
    # Handing back the rule's own network would keep the promise too.
    assert sum((gain > 1).all() for gain in gains_over_the_rule(range(27))) >= 20


@pytest.mark.slow
def test_nor_is_one_of_a_network_trained_to_its_limit():
    gains = gains_over_the_rule([1, 3, 7, 9, 13, 17, 18, 22, 25])
    assert any((gain > 1).all() for gain in gains)


@pytest.mark.parametrize("factor", [2, np.inf])
@pytest.mark.parametrize("seed", [0, 4, 8, 19])
def test_an_error_factor_gives_up_only_fault_free_error(seed, factor):
    (network, x, y), redundancy, rates = random_request(seed)
    by_rule, tuned = (
        output_errors(harden(network, x, y, redundancy, m, rates, error_factor=factor), x, y, rates)
        for m in ("paper", "tuned")
    )
    assert (tuned[0] <= factor * by_rule[0]).all()
    assert (tuned[1:3] <= by_rule[1:3] + np.maximum(tuned[0] - by_rule[0], 0)).all()
    assert (tuned[3] <= by_rule[3]).all()
    if seed % 4 == 0:  # an untrained network, on which tuning has room
        assert (tuned[3] < by_rule[3]).all()


def test_a_search_that_harms_an_output_is_not_delivered(monkeypatch):
    """With no regard for faults, the search alone would break the promise."""
    problem = tuning._problem
    monkeypatch.setattr(
        tuning, "_problem", lambda *given: replace(problem(*given), rates=Rates(0, 0, 0), noise=0)
    )
    network, x, y = trained_case(1, outputs=2, groups=8)
    by_rule, tuned = (output_errors(harden(network, x, y, 8, m), x, y) for m in ("paper", "tuned"))
    assert (tuned <= by_rule).all()


@pytest.mark.parametrize("rate", [0, 1e-9, 1e-6])
def test_rare_faults_do_not_buy_large_weights(rate):
    network, x, y = trained_case(3, outputs=1, groups=12, noise=0.2)
    both = [harden(network, x, y, 12, m, Rates(0, rate, rate)) for m in ("paper", "tuned")]
    by_rule, tuned = (rbfhil.run(Campaign(each, x, y, "single-bit")).worst.error for each in both)
    assert tuned < by_rule


def in_other_units(network, y, factors, shifts, stored_in):
    """The same network for `y * factors + shifts`, by its output scales or by its weights."""
    scales, weights = (factors, 1) if stored_in == "scales" else (np.ones(len(factors)), factors)
    outputs = tuple(
        Output(old.name, old.offset * factor + shift, old.scale * scale)
        for old, factor, shift, scale in zip(network.outputs, factors, shifts, scales, strict=True)
    )
    return replace(
        network, outputs=outputs, weights=network.weights * weights, bias=network.bias * weights
    ), y * factors + shifts


@pytest.mark.parametrize("stored_in", ["scales", "weights"])
@pytest.mark.parametrize("method", ["paper", "tuned"])
@pytest.mark.parametrize("seed", [1, 2])
def test_a_columns_unit_changes_nothing_else(seed, method, stored_in):
    network, x, y = trained_case(seed, outputs=3, groups=6)
    factors = np.array([1e-3, 1.8, 453.6e3])
    shifts = np.array([0, 32, -5]) * factors * y.std(axis=0)
    converted, converted_y = in_other_units(network, y, factors, shifts, stored_in)
    first, second = harden(network, x, y, 9, method), harden(converted, x, converted_y, 9, method)
    assert np.array_equal(first.copies, second.copies)
    assert first.centers == pytest.approx(second.centers, rel=1e-9)
    expected = output_errors(first, x, y) * factors**2
    assert output_errors(second, x, converted_y) / expected == pytest.approx(1, rel=1e-9)


@pytest.mark.slow
def test_a_sweep_has_each_outputs_figures_whatever_its_unit():
    network, x, y = trained_case(1, outputs=2, groups=4)
    factors = np.array([1e3, 0.3])
    converted, converted_y = in_other_units(network, y, factors, 0 * factors, "weights")
    first, second = sweep(network, x, y, [4]), sweep(converted, x, converted_y, [4])

    def figures(points):
        return np.array([(*p.errors, p.weight_exposure, p.neuron_exposure) for p in points])

    for one, other, factor in zip(first.by_output, second.by_output, factors, strict=True):
        expected = factor**2 * figures(one.points)
        assert figures(other.points) == pytest.approx(expected, rel=1e-6, abs=0)
    each = [figures(output.points) for output in first.by_output]
    assert figures(first.points) == pytest.approx(np.mean(each, axis=0), abs=0, rel=1e-9)
    fault_free = ((network.predict(x) - y) ** 2).mean(axis=0)
    assert [table[0, 0] for table in each] / fault_free == pytest.approx(1)


def test_a_constant_target_does_not_hold_the_others_back():
    _, x, y = trained_case(2, outputs=2, groups=6)
    y[:, 1] = 0.1
    network = train(x, y, units=6)
    by_rule, tuned = (output_errors(harden(network, x, y, 6, m), x, y) for m in ("paper", "tuned"))
    assert (tuned <= by_rule).all()
    assert tuned[-1, 0] < by_rule[-1, 0]


def test_each_output_can_have_its_own_largest_mse():
    network, x, y = random_case(0, inputs=2, outputs=2, groups=4, rows=40)
    at_five, at_nine = (output_errors(harden(network, x, y, r, "paper"), x, y)[-1] for r in (5, 9))
    # The first output's units are 30 times smaller, so the mean would all but ignore it.
    assert harden_to_mse(network, x, y, [at_nine[0], at_five[1]], "paper").redundancy == 9
    assert harden_to_mse(network, x, y, at_five.mean(), "paper").redundancy == 5
    with pytest.raises(InputError, match="one for each output, not 3 for 2"):
        harden_to_mse(network, x, y, [1, 1, 1])


@pytest.mark.parametrize(("function", "amount"), [(harden, 2), (harden_to_mse, 1), (sweep, [2])])
def test_a_bit_error_rate_is_refused(function, amount):
    network, x, y = random_case(0, inputs=2, outputs=1, groups=4, rows=20)
    with pytest.raises(InputError, match="cannot aim at 'ber'"):
        function(network, x, y, amount, rates=Rates(ber=1e-5))
