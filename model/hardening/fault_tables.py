"""What centre faults do to a unit's mean output, tabulated along each input.

The expected Gaussian is the fault-free one times a factor for each input. Those factors are smooth,
so tuning evaluates their logarithms at a few nodes and interpolates. That costs one exponential for
each row and group, where the closed form takes several for each row, group and input.

Large networks keep the tables in single precision. The fault-free error and the final checks never
use it.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from rbfhil.model.faults.rates import Rates
from rbfhil.model.support.types import Floats

_NODES_IN_A_WIDTH = 6
_FEWEST_NODES = 8
_MOST_TABLE_VALUES = 1 << 20
_MOST_GROUPS_IN_DOUBLES = 100
#: BLAS does about this many products in the time that a sparse matrix takes for one.
_DENSE_ADVANTAGE = 8


def _precision_for(groups: int) -> type[np.floating[Any]]:
    """Large tables are most of a step's work, and single precision errs less than interpolation."""
    return np.float64 if groups <= _MOST_GROUPS_IN_DOUBLES else np.float32


def choose_nodes(z: Floats, gammas: Floats) -> list[Floats]:
    """Each input's nodes: its own values if they are few, or else enough for the narrowest unit."""
    most = _MOST_TABLE_VALUES // (len(gammas) * z.shape[1])
    nodes = []
    for column in z.T:
        values = np.unique(column)
        wanted = _NODES_IN_A_WIDTH * np.ptp(values) * np.sqrt(gammas.max())
        count = max(_FEWEST_NODES, int(min(wanted, most)))
        nodes.append(values if len(values) <= count else np.linspace(values[0], values[-1], count))
    return nodes


def interpolation(z: Floats, nodes: list[Floats], groups: int) -> csr_array | Floats:
    """The matrix that takes values at all inputs' nodes to each row's sum over its inputs."""
    counts = np.array([len(points) for points in nodes])
    places = np.column_stack(
        [np.interp(z[:, d], points, np.arange(len(points))) for d, points in enumerate(nodes)]
    )
    below = places.astype(np.int64)
    columns = np.hstack([below, np.minimum(below + 1, counts - 1)])
    columns += np.tile(np.cumsum(counts) - counts, 2)
    shares = np.hstack([1 - (places - below), places - below])
    starts = np.arange(len(z) + 1) * shares.shape[1]
    matrix = csr_array((shares.ravel(), columns.ravel(), starts), (len(z), counts.sum()))
    matrix.eliminate_zeros()
    if (precision := _precision_for(groups)) is np.float64:
        return matrix
    matrix = matrix.astype(precision)
    return matrix.toarray() if _DENSE_ADVANTAGE * matrix.nnz > len(z) * counts.sum() else matrix


@dataclass(frozen=True)
class FaultTable:
    """The logarithm of each factor and its derivatives, all shaped (nodes, groups)."""

    log_factors: Floats
    by_center: Floats
    by_log_gamma: Floats


def fault_table(nodes: list[Floats], centers: Floats, gammas: Floats, rates: Rates) -> FaultTable:
    precision, counts = _precision_for(len(gammas)), [len(points) for points in nodes]

    def at_nodes(by_input: Floats) -> Floats:
        return np.repeat(by_input.T.astype(precision), counts, axis=0)

    growth = 1 + 2 * gammas[:, None] * (rates.drift * centers) ** 2
    c, widening = at_nodes(centers), at_nodes(growth)
    lost = at_nodes(1 - 1 / growth)  # the share of the exponent that drift takes away
    z, gammas = np.concatenate(nodes, dtype=precision)[:, None], gammas.astype(precision)
    gap = z - c
    exponent = gammas * gap**2
    open_gain = exponent - gammas * z**2
    with np.errstate(divide="ignore"):  # a rate of 0 or 1 leaves one of the two terms
        if_open = float(np.log(rates.open)) + open_gain
        if_drifted = float(np.log1p(-rates.open)) + exponent * lost - at_nodes(np.log(growth) / 2)
    log_factors = _log_of_sum(if_open, if_drifted)
    open_share = np.exp(if_open - log_factors)
    by_widening = (1 - open_share) * (exponent / widening - 0.5) / widening
    by_exponent = open_share + (1 - open_share) * lost
    return FaultTable(
        log_factors,
        by_center=gammas * (4 * float(rates.drift) ** 2 * c * by_widening - 2 * gap * by_exponent),
        by_log_gamma=open_share * open_gain
        + (1 - open_share) * exponent * lost
        + by_widening * (widening - 1),
    )


def table_gradient(
    nodes: list[Floats], table: FaultTable, by_log_factor: Floats
) -> tuple[Floats, Floats]:
    """Derivatives by centres and by log gammas, from those by each of the table's values."""
    starts = np.cumsum([0, *map(len, nodes[:-1])])
    by_center = np.add.reduceat(by_log_factor * table.by_center, starts).T
    return by_center, (by_log_factor * table.by_log_gamma).sum(axis=0)


def _log_of_sum(first: Floats, second: Floats) -> Floats:
    """From the logs of its two terms. NumPy's own takes one value at a time, in any precision."""
    if first.dtype == np.float64:
        return np.logaddexp(first, second)
    return np.asarray(np.maximum(first, second) + np.log1p(np.exp(-np.abs(first - second))))
