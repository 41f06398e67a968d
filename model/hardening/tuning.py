"""Tuning: moving centres, gammas, weights and copies to minimise the exact Ea.

This module plans the searches and judges what they find. Work is planned from the size of the
problem, never from a clock, and every random choice is seeded, so the result is repeatable.
"""

import itertools
import logging
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from rbfhil.model.backends.exact import scaled_errors, scaled_samples
from rbfhil.model.faults.rates import Rates
from rbfhil.model.hardening.capped_fit import Cap
from rbfhil.model.hardening.objective import ROUNDING_VARIANCE, Fit
from rbfhil.model.hardening.placement import in_lane_order, uniform_copies
from rbfhil.model.hardening.promise import Promise, Shortfall
from rbfhil.model.hardening.search import PENALTY_LADDER, Box, Problem, search
from rbfhil.model.hardening.spread import in_spreads, with_outputs
from rbfhil.model.hardening.two_threads import two_threads
from rbfhil.model.network import Input, Network
from rbfhil.model.support.types import Floats, Ints, Progress
from rbfhil.model.training.columns import examples
from rbfhil.model.training.scaling import scaling_for

logger = logging.getLogger(__name__)

_CAP_MARGIN = 1e-5  # covers the rounding in the quadratic forms that the search sees
_FAITHFUL_ROUNDING = 0.002**2  # of the target's variance
_REGULARISING_PRICE = 1e3  # acts like a ridge of about 1e-4
_SCALING_ROWS = 20_000

# Budgets are in the nominal seconds of `_step_cost`.
_SEARCH_BUDGET, _POLISH_BUDGET, _RESTART_BUDGET = 30.0, 20.0, 1.0
_MOST_STEPS, _MOST_STARTS = 70, 4
_SEARCH_VALUES, _POLISH_VALUES = 1 << 21, 20 << 20  # rows times groups
_POLISH_PENALTIES, _FINAL_PENALTY = (10.0,), 1e6

# An output that is worse than by the paper's rule counts for more in the next search, and its cap
# falls by somewhat more than it missed by. Weights that are too large meet more noise.
_MOST_REPAIRS, _REPAIR_FACTOR, _REPAIR_OVERSHOOT = 4, 3.0, 1.5


@dataclass(frozen=True)
class _Stage:
    rows: int
    penalties: tuple[float, ...]
    steps: int


def tune(promise: Promise, progress: Progress) -> Network:
    """The best network found that keeps the promise and the cap on E; or else the rule's."""
    if found := best_tuned(promise, progress):
        return found
    logger.warning(
        "Tuning found no network that is as accurate as this one and beats the paper's rule in "
        "every output, so that rule placed the copies."
    )
    return promise.by_rule


def best_tuned(promise: Promise, progress: Progress) -> Network | None:
    x, y, network = promise.x, promise.y, in_spreads(promise.by_rule, promise.y)
    data = examples(x, y, network.inputs, network.outputs, classes=None)
    scaling = scaling_for(data, np.arange(0, len(x), 1 + len(x) // _SCALING_ROWS))
    with two_threads():
        for start, caps in _attempts(network, scaling.inputs, promise):
            if found := _best_within(caps, start, promise, progress):
                return found
    return None


def _attempts(
    network: Network, scaled_inputs: tuple[Input, ...], promise: Promise
) -> Iterator[tuple[Network, Floats]]:
    """Starting networks with their caps. Each is tried only if those before it came to nothing."""
    x, y = promise.x, promise.y
    z, targets = scaled_samples(network, x, y)
    variances, rule_ea = targets.var(axis=0), promise.limits[-1] / network.output_scales**2

    def allowed(errors: Floats) -> Floats:
        """An E above the rule's Ea could not keep the promise, whatever the factor."""
        raised = promise.error_factor * np.maximum(errors, 1e-300)
        return np.asarray(np.clip(rule_ea, errors, raised).clip(max=errors + 1e6 * variances))

    own_errors = scaled_errors(network, z, targets, "none")
    caps = allowed(own_errors)
    if Box.around(network, z).fits_format:
        yield network, caps
        if promise.error_factor > 1:  # more room must not end in the rule where less would not
            yield network, own_errors
    standardised = _rescaled(network, x, scaled_inputs)
    yield standardised, caps
    rounding = ROUNDING_VARIANCE * (network.weights**2).sum(axis=0)
    if (rounding > np.maximum(caps, _FAITHFUL_ROUNDING * variances)).any():
        logger.warning(
            "The network owes its accuracy to cancelling weights of up to %.2g, which 16-bit words "
            "cannot carry. Keeping the accuracy of a regularised fit instead.",
            np.abs(network.weights).max(),
        )
        regularised = _regularised(standardised, x, y)
        errors = scaled_errors(regularised, *scaled_samples(regularised, x, y), "none")
        yield regularised, np.maximum(caps, allowed(errors))


def _best_within(
    caps: Floats, network: Network, promise: Promise, progress: Progress
) -> Network | None:
    """The best result of all searches that meets `caps` and keeps the promise, on all rows."""
    z, targets = scaled_samples(network, promise.x, promise.y)
    generator = np.random.default_rng(0)
    shuffled = generator.permutation(len(z))
    stages, start_count = _plan(network, len(z))
    total = start_count * sum(len(stage.penalties) * stage.steps for stage in stages)
    steps = itertools.count(1)

    def on_step() -> None:
        progress(min(next(steps), total), total)

    def accurate(fit: Fit) -> bool:
        return bool((scaled_errors(fit.network, z, targets, "none") <= caps).all())

    def searched(moved: Network, problem: Problem) -> Fit:
        box = Box.around(moved, z)
        for stage in stages:
            sample = _subset(problem, network, shuffled[: stage.rows])
            moved = search(moved, sample, box, stage.penalties, stage.steps, on_step)
            if accurate(fit := problem.fit(moved, _FINAL_PENALTY)):
                return fit
        return problem.fit(moved, _FINAL_PENALTY)

    problem = _problem(network, z, targets, caps, promise.rates)
    starts = itertools.islice(_starts(network, z, generator), start_count)
    fits = [problem.fit(network, _FINAL_PENALTY), *(searched(each, problem) for each in starts)]
    progress(total, total)
    repairs = _MOST_REPAIRS
    for fit in sorted(fits, key=lambda fit: fit.cost):
        while accurate(fit):
            finished = with_outputs(in_lane_order(fit.network), promise.by_rule.outputs)
            if not (shortfall := promise.shortfall(finished)):
                return finished
            if not repairs:
                break
            repairs -= 1
            problem = _stricter(problem, fit.network, shortfall)
            fit = searched(fit.network, problem)
    return None


def _problem(network: Network, z: Floats, targets: Floats, caps: Floats, rates: Rates) -> Problem:
    # However rare faults are, the search reckons with one stuck unit. Or else large weights would
    # be free, and a negligible gain in Ea would be paid for when a fault does come.
    noise = 1 / network.units - 2 * rates.stuck
    caps, importance = _coarse(caps * (1 - _CAP_MARGIN)), np.full(len(caps), 1 / len(caps))
    uncapped = Problem(z, _coarse(targets), rates, importance, Cap(caps, 0 * caps), noise)
    least = uncapped.fit(network, 0).cost
    # Each output's cap weighs the same, however little that output adds to Ea.
    return replace(uncapped, cap=Cap(caps, least / np.maximum(caps, 1e-12 * least)))


def _stricter(problem: Problem, network: Network, shortfall: Shortfall) -> Problem:
    """The problem for another search, after `network` fell short of the promise.

    The search weighs faults at least as heavily as Ew, Eo and Ea do, so all three tend to fall when
    it is made to care more for E.
    """
    if shortfall.weights_too_large:
        stuck = 2 * problem.rates.stuck
        return replace(problem, noise=_REPAIR_FACTOR * (max(problem.noise, 0) + stuck) - stuck)
    excess = shortfall.excess / network.output_scales**2
    errors = scaled_errors(network, problem.z, problem.targets, "none")
    lowered = _coarse(np.maximum(errors - _REPAIR_OVERSHOOT * excess, errors / 2))
    return replace(
        problem,
        importance=problem.importance * np.where(excess > 0, _REPAIR_FACTOR, 1),
        cap=replace(problem.cap, errors=np.where(excess > 0, lowered, problem.cap.errors)),
    )


def _subset(problem: Problem, network: Network, rows: Ints) -> Problem:
    """The problem on some rows, with caps that follow how hard the network finds those rows."""
    if len(rows) == len(problem.z):
        return problem
    z, targets = problem.z[rows], problem.targets[rows]
    here = scaled_errors(network, z, targets, "none")
    overall = scaled_errors(network, problem.z, problem.targets, "none")
    ratio = _coarse(np.divide(here, overall, out=np.ones_like(here), where=overall > 0))
    cap = replace(problem.cap, errors=ratio * problem.cap.errors)
    return replace(problem, z=z, targets=targets, cap=cap)


def _coarse(values: Floats) -> Floats:
    """Drop the last digits, which change with a column's unit and which a search amplifies."""
    return values.astype(np.float32).astype(np.float64)


def _plan(network: Network, rows: int) -> tuple[list[_Stage], int]:
    """The stages of one search, and the number of searches.

    Large data is searched on a sample. More rows follow if the result misses its cap on them.
    """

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
    """The nominal seconds of one step on one core. Large networks take less."""
    groups, inputs = network.centers.shape
    for_each_value = 30 + 3 * inputs + 0.1 * groups + 0.5 * len(network.outputs)
    return float(1e-9 * (4e5 + rows * groups * for_each_value + 0.5 * groups**3))


def _starts(network: Network, z: Floats, generator: np.random.Generator) -> Iterator[Network]:
    """First the input's own centres, then rows drawn at random."""
    groups, natural_gamma = network.groups, _natural_gamma(z, network.groups)
    # Much wider units are nearly alike on the data, which is what makes weights cancel.
    gammas = np.maximum(network.gammas, natural_gamma / 3)
    # Groups that coincide have the same gradient, and without a nudge would never part.
    nudge = generator.normal(0, 1e-2, network.centers.shape) * z.std(axis=0)
    even = uniform_copies(groups, network.redundancy)
    yield replace(network, centers=network.centers + nudge, gammas=gammas, copies=even)
    while True:
        centers = z[generator.choice(len(z), groups, replace=groups > len(z))]
        yield replace(network, centers=centers, gammas=np.full(groups, natural_gamma), copies=even)


def _natural_gamma(z: Floats, groups: int) -> float:
    """A width at which that many units cover the rows, and overlap well."""
    return float(0.5 * groups ** (1 / z.shape[1]) / (z.var(axis=0).sum() or 1))


def _rescaled(network: Network, x: Floats, scaled: tuple[Input, ...]) -> Network:
    """The same centres over inputs scaled as in `scaled`, with fresh widths and no weights yet."""
    inputs = tuple(
        replace(old, offset=new.offset, scale=new.scale)
        for old, new in zip(network.inputs, scaled, strict=True)
    )
    rescaled = replace(network, inputs=inputs, weights=0 * network.weights)
    offsets, scales = np.transpose([(old.offset, old.scale) for old in network.inputs])
    gamma = _natural_gamma(rescaled.scale_inputs(x), network.groups)
    centers = rescaled.scale_inputs(offsets + scales * network.centers)
    return replace(rescaled, centers=centers, gammas=np.full(network.groups, gamma))


def _regularised(network: Network, x: Floats, y: Floats) -> Network:
    """About the most accurate network with small weights: tuned at a fixed price, without caps."""
    z, targets = scaled_samples(network, x, y)
    ones = np.ones(len(network.outputs))
    cap = Cap(0 * ones, _REGULARISING_PRICE * ones)
    problem = Problem(z, _coarse(targets), Rates(), ones, cap)
    for stage in _plan(network, len(z))[0][:1]:
        rows = np.random.default_rng(0).permutation(len(z))[: stage.rows]
        sample = _subset(problem, network, rows)
        network = search(network, sample, Box.around(network, z), (1,), stage.steps, lambda: None)
    return problem.fit(network, 1).network
