"""The output weights with the least Ea among those that keep the fault-free error under a cap.

For fixed centres, gammas and copies, both errors are quadratic in the weights. So the best weights
minimise `Ea + price * E` for one price on each output, and a single generalised eigendecomposition
gives them for every price. With many groups that would be most of tuning's work, so it is done in a
small subspace that holds the best weights.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.linalg import cho_factor, cho_solve, eigh
from scipy.optimize import brentq

from rbfhil.model.support.types import Floats

#: From this size on, a few Cholesky factors for each output are cheaper than one decomposition.
_GROUPS_FOR_EACH_OUTPUT = 200
#: So many derivatives give the weights to about nine digits, at any price so near to their own.
_DERIVATIVES, _NEAR = 6, 0.1
_MOST_ROUNDS = 6


@dataclass(frozen=True)
class Quadratic:
    """The error `w' gram w - 2 w' cross + constant` of each output; w ends with the bias."""

    gram: Floats  # (groups + 1, groups + 1)
    cross: Floats  # (groups + 1, outputs)
    constant: Floats  # (outputs,)

    def __call__(self, weights: Floats) -> Floats:
        errors: Floats = (weights * (self.gram @ weights - 2 * self.cross)).sum(axis=0)
        return errors + self.constant

    def within(self, basis: Floats) -> Quadratic:
        """The same error, of weights that are given as coordinates along the columns of `basis`."""
        return Quadratic(basis.T @ (self.gram @ basis), basis.T @ self.cross, self.constant)


@dataclass(frozen=True)
class Cap:
    """For each output: every unit of E above `errors` costs `prices` units of Ea."""

    errors: Floats
    prices: Floats


def charges(errors: Floats, caps: Sequence[Cap]) -> Floats:
    """What each output pays for its E. `caps` rise in both error and price."""
    rises = np.diff([cap.prices for cap in caps], axis=0, prepend=0)
    return np.asarray((rises * np.maximum(errors - [cap.errors for cap in caps], 0)).sum(axis=0))


def capped_fit(
    faulty: Quadratic, fault_free: Quadratic, caps: Sequence[Cap], guesses: Floats | None = None
) -> tuple[Floats, Floats]:
    """The weights with the least Ea plus charges, and the price of E at which they settle.

    Good `guesses` at those prices save time.
    """
    many_groups = len(faulty.gram) >= _GROUPS_FOR_EACH_OUTPUT * len(faulty.constant)
    if many_groups and (found := _fit_in_subspace(faulty, fault_free, caps, guesses)):
        return found
    return _fit_by_decomposition(faulty, fault_free, caps)


def _fit_in_subspace(
    faulty: Quadratic, fault_free: Quadratic, caps: Sequence[Cap], guesses: Floats | None
) -> tuple[Floats, Floats] | None:
    """Widen a subspace around each guess at a price, until the fit in it bears the guesses out."""
    directions: list[Floats] = []
    guesses = np.array(caps[-1].prices if guesses is None else guesses, np.float64)
    unsettled = np.arange(len(guesses))
    for _ in range(_MOST_ROUNDS):
        for output in unsettled.tolist():
            directions += _directions(faulty, fault_free, output, guesses[output])
        basis = np.linalg.qr(np.transpose(directions)).Q
        fit, prices = _fit_by_decomposition(faulty.within(basis), fault_free.within(basis), caps)
        unsettled = np.flatnonzero(np.abs(prices - guesses) > _NEAR * guesses)
        if not len(unsettled):
            return basis @ fit, prices
        guesses[unsettled] = prices[unsettled]
    return None


def _directions(
    faulty: Quadratic, fault_free: Quadratic, output: int, price: float
) -> list[Floats]:
    """An output's best weights at `price`, and the directions of their derivatives by the price."""
    gram = price * fault_free.gram
    gram += faulty.gram
    # It is symmetric, and its transpose lies in the order that LAPACK needs no copy of.
    factor = cho_factor(gram.T, lower=True, overwrite_a=True, check_finite=False)
    pull = faulty.cross[:, output] + price * fault_free.cross[:, output]
    found = [cho_solve(factor, pull, check_finite=False)]
    pull = fault_free.cross[:, output] - fault_free.gram @ found[0]
    for _ in range(_DERIVATIVES):
        found.append(cho_solve(factor, pull / (np.abs(pull).max() or 1), check_finite=False))
        pull = fault_free.gram @ found[-1]
    return found


def _fit_by_decomposition(
    faulty: Quadratic, fault_free: Quadratic, caps: Sequence[Cap]
) -> tuple[Floats, Floats]:
    curvatures, basis = eigh(fault_free.gram, faulty.gram, check_finite=False)
    curvatures = np.maximum(curvatures, 0)
    faulty_pull, fault_free_pull = faulty.cross.T @ basis, fault_free.cross.T @ basis

    def coordinates(price: float, output: int) -> Floats:
        pull = faulty_pull[output] + price * fault_free_pull[output]
        return np.asarray(pull / (1 + price * curvatures))

    def price_to_meet(cap: Cap, output: int) -> float:
        def excess(log_price: float) -> float:
            u = coordinates(np.expm1(log_price), output)
            error = u @ (curvatures * u - 2 * fault_free_pull[output]) + fault_free.constant[output]
            return float(error - cap.errors[output])

        highest = np.log1p(cap.prices[output])
        if excess(highest) >= 0:
            return float(cap.prices[output])
        return float(np.expm1(_root(excess, highest))) if excess(0) > 0 else 0.0

    outputs = range(len(faulty.constant))
    prices = [max(price_to_meet(cap, output) for cap in caps) for output in outputs]
    solution = [coordinates(price, output) for output, price in enumerate(prices)]
    return basis @ np.transpose(solution), np.array(prices)


def _root(function: Callable[[float], float], highest: float) -> float:
    # SciPy leaves what it is to call in a cycle of references, which would keep every step's
    # matrices until the garbage collector next runs. Its `args` are let go at once.
    return float(brentq(lambda x, call: call(x), 0, highest, args=(function,)))
