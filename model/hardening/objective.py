"""What tuning minimises over centres and gammas, and its gradient.

The weights are solved for at every step (variable projection). Since they are optimal, the gradient
needs no term for the way in which they follow the centres and gammas.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy.sparse import csr_array

from rbfhil.model.backends.exact import copy_gains
from rbfhil.model.faults.rates import Rates
from rbfhil.model.hardening.capped_fit import Cap, Quadratic, capped_fit, charges
from rbfhil.model.hardening.fault_tables import (
    FaultTable,
    fault_table,
    interpolation,
    table_gradient,
)
from rbfhil.model.hardening.two_threads import side_by_side
from rbfhil.model.network import Network, squared_distances
from rbfhil.model.support.types import Floats

#: The variance of a unit's output from 16-bit arithmetic. It counts as fault-free error, which
#: denies the search any accuracy that the datapath could not deliver.
ROUNDING_VARIANCE = 1e-9

_LEAST_VARIANCE = 1e-5  # keeps the fit well posed where groups coincide
_VALUES_IN_A_BLOCK = 1 << 16
_LOWEST_EXPONENT = -150.0  # products of smaller values would be denormal, and very slow


@dataclass(frozen=True)
class Goal:
    """The least sum over outputs of `importance * (Ea + charges for E)`, in scaled units."""

    rates: Rates
    importance: Floats
    caps: tuple[Cap, ...]
    #: A variance that every unit's output counts as having, on top of what the faults give it.
    noise: float = 0.0
    #: The prices of a similar fit, from which this one's are found sooner.
    likely_prices: Floats | None = None


@dataclass(frozen=True)
class Block:
    z: Floats
    targets: Floats
    interpolation: csr_array | Floats


@dataclass(frozen=True)
class Fit:
    network: Network
    #: For each output, the Ea that one more unit of E would save.
    prices: Floats
    #: Each group's term of the goal's Ea, if it had one copy.
    variances: Floats
    #: The goal's Ea plus what its fault-free error costs. Always positive.
    cost: float


@dataclass(frozen=True)
class _Activity:
    """A block's hidden outputs, and their mean and mean square under centre faults."""

    block: Block
    hidden: Floats
    mean: Floats
    square: Floats


def blocks(z: Floats, targets: Floats, nodes: list[Floats], groups: int) -> Iterator[Block]:
    # A block with fewer rows than groups or nodes would spend its time on adding up its results.
    step = max(_VALUES_IN_A_BLOCK // groups, 2 * groups, sum(map(len, nodes)))
    for start in range(0, len(z), step):
        rows = slice(start, start + step)
        yield Block(z[rows], targets[rows], interpolation(z[rows], nodes, groups))


def fit_weights(network: Network, rows: Iterable[Block], nodes: list[Floats], goal: Goal) -> Fit:
    """The best weights for the network's centres, gammas and copies, in one pass over the rows."""
    tables = _tables(network, nodes, goal.rates)
    return _fit(network, (_activity(network, block, tables) for block in rows), goal)


def cost_and_gradient(
    network: Network, rows: list[Block], nodes: list[Floats], goal: Goal
) -> tuple[Fit, Floats, Floats]:
    """The fit, and the derivatives of its cost by centres and by log gammas."""
    tables = _tables(network, nodes, goal.rates)
    activities = [_activity(network, block, tables) for block in rows]
    fit = _fit(network, activities, goal)
    by_center, by_log_gamma = np.zeros_like(network.centers), np.zeros(network.groups)
    by_table = [np.zeros_like(table.log_factors) for table in tables]
    for activity in activities:
        here = _block_gradient(fit, activity, goal, by_table)
        by_center += here[0]
        by_log_gamma += here[1]
    first, second = (
        partial(table_gradient, nodes, *each) for each in zip(tables, by_table, strict=True)
    )
    for here in side_by_side(first, second, by_table[0].size):
        by_center += here[0]
        by_log_gamma += here[1]
    count = sum(len(block.z) for block in rows)
    return fit, by_center / count, by_log_gamma / count


def _block_gradient(
    fit: Fit, activity: _Activity, goal: Goal, by_table: list[Floats]
) -> tuple[Floats, Floats]:
    """The derivatives through the Gaussians. Those by the two tables are added to `by_table`."""
    network, block, mean = fit.network, activity.block, activity.mean
    weights, bias = network.weights, network.bias
    gain, square_gain, _ = copy_gains(goal.rates)
    exposure = weights**2 @ goal.importance / network.copies

    def through_table(index: int, by_log: Floats) -> Floats:
        by_table[index] += block.interpolation.T @ by_log.astype(by_table[0].dtype, copy=False)
        return by_log

    def through_mean() -> Floats:
        faulty = (mean @ (gain * weights) + bias - block.targets) * goal.importance
        by_mean = faulty @ (2 * gain * weights.T) - 2 * gain**2 * exposure * mean
        return through_table(0, mean * by_mean)

    def through_the_rest() -> tuple[Floats, Floats]:
        fault_free = (activity.hidden @ weights + bias - block.targets) * goal.importance
        by_log_hidden = activity.hidden * (fault_free @ (2 * fit.prices * weights).T)
        return by_log_hidden, 2 * through_table(1, square_gain * exposure * activity.square)

    by_log_mean, the_rest = side_by_side(through_mean, through_the_rest, mean.size)
    by_log_hidden, by_square = the_rest
    by_log_hidden += by_log_mean + by_square
    return gaussian_gradient(block.z, network.centers, network.gammas, by_log_hidden)


def fault_free_errors(network: Network, z: Floats, targets: Floats) -> tuple[Quadratic, Floats]:
    """E as a function of the weights alone, at the best bias; and each group's mean output."""
    size = network.groups + 1 + targets.shape[1]
    products, centred = np.zeros((size, size)), targets - targets.mean(axis=0)
    step = max(_VALUES_IN_A_BLOCK // network.groups, 2 * network.groups)
    for start in range(0, len(z), step):
        hidden = gaussians(z[start : start + step], network.centers, network.gammas)
        design = np.hstack([np.ones((len(hidden), 1)), hidden, centred[start : start + step]])
        products += design.T @ design / len(z)
    means, groups = products[0, 1:], network.groups
    covariances = products[1:, 1:] - np.outer(means, means)
    gram = covariances[:groups, :groups] + ROUNDING_VARIANCE * np.eye(groups)
    return Quadratic(gram, covariances[:groups, groups:], targets.var(axis=0)), means[:groups]


def gaussians(z: Floats, centers: Floats, gammas: Floats) -> Floats:
    """Each group's output, but never so small that it would slow the arithmetic."""
    exponents = squared_distances(z, centers)
    exponents *= -gammas
    return _exponentiate(exponents)


def _exponentiate(exponents: Floats) -> Floats:
    return np.exp(exponents.clip(_LOWEST_EXPONENT, 0, out=exponents), out=exponents)


def gaussian_gradient(
    z: Floats, centers: Floats, gammas: Floats, by_log_hidden: Floats
) -> tuple[Floats, Floats]:
    """Derivatives by centres and by log gammas, from those by the log of each hidden output."""
    total, moment = by_log_hidden.sum(axis=0), by_log_hidden.T @ z
    pull = moment - total[:, None] * centers
    spread = (z**2).sum(axis=1) @ by_log_hidden
    return 2 * gammas[:, None] * pull, -gammas * (spread - ((moment + pull) * centers).sum(axis=1))


def _tables(network: Network, nodes: list[Floats], rates: Rates) -> list[FaultTable]:
    """For a unit's output and for its square, which is a Gaussian of twice the gamma."""
    first, second = (
        partial(fault_table, nodes, network.centers, n * network.gammas, rates) for n in (1, 2)
    )
    return list(side_by_side(first, second, network.groups * sum(map(len, nodes))))


def _activity(network: Network, block: Block, tables: list[FaultTable]) -> _Activity:
    log_hidden = -network.gammas * squared_distances(block.z, network.centers)

    def moment(power: int) -> Floats:
        exponents = power * log_hidden
        exponents += block.interpolation @ tables[power - 1].log_factors
        return _exponentiate(exponents)

    mean, square = side_by_side(partial(moment, 1), partial(moment, 2), log_hidden.size)
    return _Activity(block, _exponentiate(log_hidden), mean, square)


def _fit(network: Network, activities: Iterable[_Activity], goal: Goal) -> Fit:
    groups = network.groups
    gain, square_gain, stuck_square = copy_gains(goal.rates)
    size = groups + 1 + len(network.outputs)
    products, squares = np.zeros((2, size, size)), np.zeros(groups)

    def add_products(total: Floats, columns: Floats, targets: Floats) -> None:
        design = np.hstack([columns, np.ones((len(targets), 1)), targets])
        total += design.T @ design

    for activity in activities:
        side_by_side(
            partial(add_products, products[0], gain * activity.mean, activity.block.targets),
            partial(add_products, products[1], activity.hidden, activity.block.targets),
            activity.mean.size,
        )
        squares += activity.square.sum(axis=0)
    count = products[0, groups, groups]
    products /= count
    variances = square_gain * squares / count + stuck_square - products[0].diagonal()[:groups]
    variances = np.maximum(variances, 0) + max(goal.noise, _LEAST_VARIANCE)
    faulty = _quadratic(products[0], variances / network.copies)
    fault_free = _quadratic(products[1], np.full(groups, ROUNDING_VARIANCE))
    solution, prices = capped_fit(faulty, fault_free, goal.caps, goal.likely_prices)
    weights, bias = solution[:-1], solution[-1]
    costs = faulty(solution) + charges(fault_free(solution), goal.caps)
    return Fit(
        replace(network, weights=weights, bias=bias),
        prices,
        variances * (weights**2 @ goal.importance),
        max(float(goal.importance @ costs), 1e-100),
    )


def _quadratic(products: Floats, ridge: Floats) -> Quadratic:
    size = len(ridge) + 1
    gram = products[:size, :size].copy()
    gram[np.diag_indices(len(ridge))] += ridge
    return Quadratic(gram, products[:size, size:], products.diagonal()[size:])
