"""What tuning does only for large networks: a subspace, single precision and a second thread."""

import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from networks import random_case

from rbfhil import Rates, harden
from rbfhil.model.backends.exact import expected_mse, scaled_errors, scaled_samples
from rbfhil.model.hardening import capped_fit, tuning, two_threads
from rbfhil.model.hardening.capped_fit import Cap, Quadratic
from rbfhil.model.hardening.fault_tables import choose_nodes
from rbfhil.model.hardening.objective import Goal, blocks, cost_and_gradient


@pytest.fixture(autouse=True)
def threads_as_in_tuning():
    with two_threads.two_threads():
        yield


def least_squares(design, targets, ridge):
    gram = design.T @ design / len(design) + ridge * np.eye(design.shape[1])
    return Quadratic(gram, design.T @ targets / len(design), (targets**2).mean(axis=0))


@pytest.mark.parametrize("rounds", [1, 6])  # one round is too few, and the decomposition steps in
@pytest.mark.parametrize("guess", [None, 0.0, 1e5])
@pytest.mark.parametrize("shares", [(0.5, 0.01), (2.0, 1e-12)])
def test_the_weights_are_the_constrained_optimum(shares, guess, rounds, monkeypatch):
    monkeypatch.setattr(capped_fit, "_MOST_ROUNDS", rounds)
    random = np.random.default_rng(0)
    design = random.normal(size=(600, 420)) * np.logspace(0, -4, 420)
    targets = design @ random.normal(size=(420, 2)) + 1e-3 * random.normal(size=(600, 2))
    faulty, fault_free = (
        least_squares(0.9 * design, targets, 0.01),
        least_squares(design, targets, 1e-9),
    )
    cap = Cap(shares * fault_free(np.linalg.solve(faulty.gram, faulty.cross)), np.full(2, 1e6))
    guesses = None if guess is None else np.full(2, guess)
    weights, prices = capped_fit.capped_fit(faulty, fault_free, [cap], guesses)

    for output, price in enumerate(prices):
        pull = (faulty.cross + price * fault_free.cross)[:, output]
        best = np.linalg.solve(faulty.gram + price * fault_free.gram, pull)
        assert weights[:, output] == pytest.approx(best, abs=1e-6)
    if shares[0] < 1:
        assert fault_free(weights) == pytest.approx(cap.errors, rel=1e-7)
    else:  # one cap leaves room, and the other is out of reach
        assert prices.tolist() == [0, 1e6]


@pytest.mark.parametrize("rates", [Rates(), Rates(0.3, 0.2, 0.1), Rates(0, 0, 0), Rates(0.1, 1, 0)])
@pytest.mark.parametrize("rows", [8, 400])  # the interpolation is dense, and then sparse
def test_single_precision_gives_the_exact_ea_and_its_slope(rows, rates):
    network, x, y = random_case(5, inputs=3, outputs=1, groups=210, rows=rows)
    z, targets = scaled_samples(network, x, y)
    goal = Goal(rates, np.ones(1), (Cap(np.ones(1), np.zeros(1)),), noise=0.01)
    nodes = choose_nodes(z, 4 * network.gammas)
    samples = list(blocks(z, targets, nodes, network.groups))
    fit, by_center, by_log_gamma = cost_and_gradient(network, samples, nodes, goal)

    def exact_cost(step):
        centers = network.centers + step * by_center
        moved = replace(
            fit.network, centers=centers, gammas=network.gammas * np.exp(step * by_log_gamma)
        )
        noise = goal.noise * (moved.weights[:, 0] ** 2 / moved.copies).sum()
        return scaled_errors(moved, z, targets, "universal", rates)[0] + noise

    tolerance = 1e-4 if rows == 8 else 1e-2
    assert fit.cost == pytest.approx(exact_cost(0), rel=tolerance)
    slope = (by_center**2).sum() + (by_log_gamma**2).sum()
    assert slope == pytest.approx(
        (exact_cost(1e-4) - exact_cost(-1e-4)) / 2e-4, rel=tolerance, abs=1e-12
    )


def test_the_second_thread_changes_no_bit(monkeypatch):
    monkeypatch.setattr(tuning, "_MOST_STEPS", 3)
    monkeypatch.setattr(tuning, "_MOST_STARTS", 1)
    network, x, y = random_case(1, inputs=4, outputs=1, groups=210, rows=500)
    tuned = []
    for fewest_values in (0, np.inf):
        monkeypatch.setattr(two_threads, "_FEWEST_VALUES", fewest_values)
        tuned.append(harden(network, x, y, 100))
    for name in ("centers", "gammas", "weights", "bias", "copies"):
        assert np.array_equal(*(getattr(each, name) for each in tuned))
    by_rule = harden(network, x, y, 100, "paper")
    assert expected_mse(tuned[0], x, y, "universal") < expected_mse(by_rule, x, y, "universal")


def test_hardening_to_a_bound_holds_scipys_blas_to_one_thread_too():
    """In a new process, where nothing has loaded SciPy yet."""
    script = (
        "import numpy as np, rbfhil, threadpoolctl as pools\n"
        "columns = [rbfhil.Input('x', 0, 1, -2, 2)], [rbfhil.Output('y')]\n"
        "network = rbfhil.Network(*columns, [[0], [1]], [1, 1], [[3], [-2]], [0], [1, 1])\n"
        "x, seen = np.linspace(-2, 2, 20)[:, None], set()\n"
        "def note(done, total):\n"
        "    if not seen: seen.update(p['num_threads'] for p in pools.threadpool_info())\n"
        "rbfhil.harden_to_error(network, x, network.predict(x) + x / 9, 1, progress=note)\n"
        "print(*seen)"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "1\n"
