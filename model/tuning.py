"""Tuning: moving centres, gammas, weights and copies to minimise the exact Ea.

This module plans the searches and judges what they find. Work is planned from the size of the
problem, never from a clock, and every random choice is seeded, so the result is repeatable.
"""

import itertools
import logging
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from threadpoolctl import threadpool_limits

from rbfhil.model.exact import scaled_errors
from rbfhil.model.network import Network
from rbfhil.model.placement import in_lane_order, paper_copies, uniform_copies
from rbfhil.model.rates import Rates
from rbfhil.model.tuning_objective import ROUNDING_VARIANCE, Goal
from rbfhil.model.tuning_search import PENALTY_LADDER, Box, Problem, search
from rbfhil.model.types import Floats, Ints, Progress

logger = logging.getLogger(__name__)

_CAP_MARGIN = 1e-5  # covers the rounding in the quadratic forms that the search sees
_FAITHFUL_ROUNDING = 0.002**2  # of the target's variance
_REGULARISING_PRICE = 1e4  # acts like a ridge of about 1e-5

# Budgets are in the nominal seconds of `_step_cost`.
_SEARCH_BUDGET, _POLISH_BUDGET, _RESTART_BUDGET = 30.0, 20.0, 1.0
_MOST_STEPS, _MOST_STARTS = 70, 4
_SEARCH_VALUES, _POLISH_VALUES = 1 << 21, 20 << 20  # rows times groups
_POLISH_PENALTIES = (10.0,)


@dataclass(frozen=True)
class _Stage:
    rows: int
    penalties: tuple[float, ...]
    steps: int


def tune(
    network: Network,
    z: Floats,
    targets: Floats,
    redundancy: int,
    rates: Rates,
    error_factor: float,
    progress: Progress,
) -> Network:
    """The best network found whose every output has at most `error_factor` times the input's E."""
    by_rule = replace(network, copies=paper_copies(network.weights, redundancy))
    # The matrices are too small to gain from threads, whose number would also change the sums.
    with threadpool_limits(1, "blas"):
        errors = scaled_errors(network, z, targets, "none")
        variances = targets.var(axis=0)
        caps = np.minimum(error_factor * np.maximum(errors, 1e-300), errors + 1e6 * variances)
        found = _candidates(by_rule, z, targets, caps, rates, progress)
        rounding = ROUNDING_VARIANCE * (network.weights**2).sum(axis=0)
        if not found and (rounding > np.maximum(caps, _FAITHFUL_ROUNDING * variances)).any():
            logger.warning(
                "The network owes its accuracy to cancelling weights of up to %.2g, which 16-bit "
                "words cannot carry. Keeping the accuracy of a regularised fit instead.",
                np.abs(network.weights).max(),
            )
            caps = np.maximum(caps, _regularised_errors(network, z, targets))
            found = _candidates(by_rule, z, targets, caps, rates, progress)
        if not found:
            logger.warning(
                "Tuning found no other network as accurate as this one, so the paper's rule "
                "placed the copies. Allow more fault-free error with --error-factor."
            )
            return by_rule
        return min(
            in_lane_order(found[0]),
            by_rule,
            key=lambda candidate: float(
                scaled_errors(candidate, z, targets, "universal", rates) @ network.output_scales**2
            ),
        )


def _candidates(
    network: Network, z: Floats, targets: Floats, caps: Floats, rates: Rates, progress: Progress
) -> list[Network]:
    """The results of all searches that meet `caps` on all rows, the best first."""
    generator = np.random.default_rng(0)
    shuffled = generator.permutation(len(z))
    mean = targets.mean(axis=0)  # taken out, as it would cancel in the quadratic forms
    everything = _problem(network, z, targets - mean, caps * (1 - _CAP_MARGIN), rates)
    stages, start_count = _plan(network, len(z))
    problems = [_subset(everything, network, shuffled[: stage.rows], mean) for stage in stages]
    total = start_count * sum(len(stage.penalties) * stage.steps for stage in stages)
    steps = itertools.count(1)

    def on_step() -> None:
        progress(min(next(steps), total), total)

    ends = [network]
    for moved in itertools.islice(_starts(network, z, generator), start_count):
        box = Box.around(moved, z)
        for stage, problem in zip(stages, problems, strict=True):
            moved = search(moved, problem, box, stage.penalties, stage.steps, on_step)
        ends.append(moved)
    fits = [everything.fit(end, everything.penalised(1e3 * PENALTY_LADDER[-1])) for end in ends]
    fits.sort(key=lambda fit: fit.cost)
    fitted = (replace(fit.network, bias=fit.network.bias + mean) for fit in fits)
    found = [end for end in fitted if (scaled_errors(end, z, targets, "none") <= caps).all()]
    progress(total, total)
    return found


def _problem(network: Network, z: Floats, targets: Floats, caps: Floats, rates: Rates) -> Problem:
    importance = network.output_scales**2 / (network.output_scales**2).sum()
    uncapped = Goal(rates, importance, caps, penalties=np.zeros_like(caps))
    least = Problem(z, targets, uncapped).fit(network, uncapped).cost
    # Each output's cap weighs the same, however little that output adds to Ea.
    stakes = np.maximum(len(caps) * importance * caps, 1e-12 * least)
    return Problem(z, targets, replace(uncapped, penalties=least / stakes))


def _subset(problem: Problem, network: Network, rows: Ints, mean: Floats) -> Problem:
    """The problem on some rows, with caps that follow how hard the network finds those rows."""
    if len(rows) == len(problem.z):
        return problem
    z, targets = problem.z[rows], problem.targets[rows]
    here = scaled_errors(network, z, targets + mean, "none")
    overall = scaled_errors(network, problem.z, problem.targets + mean, "none")
    ratio = np.divide(here, overall, out=np.ones_like(here), where=overall > 0)
    return Problem(z, targets, replace(problem.goal, caps=problem.goal.caps * ratio))


def _plan(network: Network, rows: int) -> tuple[list[_Stage], int]:
    """The stages of one search, and the number of searches."""

    def stage(values: int, penalties: tuple[float, ...], budget: float) -> _Stage:
        taken = min(rows, values // network.groups)
        steps = int(budget / (len(penalties) * _step_cost(network, taken)))
        return _Stage(taken, penalties, min(steps, _MOST_STEPS))

    stages = [stage(_SEARCH_VALUES, PENALTY_LADDER, _SEARCH_BUDGET)]
    if stages[0].rows < rows:
        stages.append(stage(_POLISH_VALUES, _POLISH_PENALTIES, _POLISH_BUDGET))
    one_search = len(PENALTY_LADDER) * _MOST_STEPS * _step_cost(network, rows)
    starts = int(np.clip(_RESTART_BUDGET / one_search, 1, _MOST_STARTS))
    return [stage for stage in stages if stage.steps], starts


def _step_cost(network: Network, rows: int) -> float:
    """About the seconds that one step takes on one core."""
    groups, inputs = network.centers.shape
    for_each_value = 30 + 3 * inputs + 0.1 * groups + 0.5 * len(network.outputs)
    return float(1e-9 * (4e5 + rows * groups * for_each_value + 0.5 * groups**3))


def _starts(network: Network, z: Floats, generator: np.random.Generator) -> Iterator[Network]:
    """First the input's own centres, then rows drawn at random."""
    groups, inputs = network.centers.shape
    natural_gamma = 0.5 * groups ** (1 / inputs) / (z.var(axis=0).sum() or 1)
    # Much wider units are nearly alike on the data, which is what makes weights cancel.
    gammas = np.maximum(network.gammas, natural_gamma / 3)
    # Groups that coincide have the same gradient, and without a nudge would never part.
    nudge = generator.normal(0, 1e-2, network.centers.shape) * z.std(axis=0)
    even = uniform_copies(groups, network.redundancy)
    yield replace(network, centers=network.centers + nudge, gammas=gammas, copies=even)
    while True:
        centers = z[generator.choice(len(z), groups, replace=groups > len(z))]
        yield replace(network, centers=centers, gammas=np.full(groups, natural_gamma), copies=even)


def _regularised_errors(network: Network, z: Floats, targets: Floats) -> Floats:
    """The fault-free errors of a fit with small weights, on the units that searches start from."""
    start = next(_starts(network, z, np.random.default_rng(0)))
    ones = np.ones(len(network.outputs))
    goal = Goal(Rates(), ones, caps=0 * ones, penalties=_REGULARISING_PRICE * ones)
    return scaled_errors(Problem(z, targets, goal).fit(start, goal).network, z, targets, "none")
