"""The output weights with the least Ea among those that keep the fault-free error under a cap.

For fixed centres, gammas and copies, both errors are quadratic in the weights. So the best weights
minimise `Ea + price * E` for one price on each output, and a single generalised eigendecomposition
gives them for every price.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import eigh
from scipy.optimize import brentq

from rbfhil.model.types import Floats


@dataclass(frozen=True)
class Quadratic:
    """The error `w' gram w - 2 w' cross + constant` of each output; w ends with the bias."""

    gram: Floats  # (groups + 1, groups + 1)
    cross: Floats  # (groups + 1, outputs)
    constant: Floats  # (outputs,)

    def __call__(self, weights: Floats) -> Floats:
        errors: Floats = (weights * (self.gram @ weights - 2 * self.cross)).sum(axis=0)
        return errors + self.constant


def capped_fit(
    faulty: Quadratic, fault_free: Quadratic, caps: Floats, highest_prices: Floats
) -> tuple[Floats, Floats]:
    """The weights and each output's price. An output misses its cap only at its highest price."""
    curvatures, basis = eigh(fault_free.gram, faulty.gram, check_finite=False)
    curvatures = np.maximum(curvatures, 0)
    faulty_pull, fault_free_pull = faulty.cross.T @ basis, fault_free.cross.T @ basis

    def coordinates(price: float, output: int) -> Floats:
        pull = faulty_pull[output] + price * fault_free_pull[output]
        return np.asarray(pull / (1 + price * curvatures))

    def excess(log_price: float, output: int) -> float:
        u = coordinates(np.expm1(log_price), output)
        error = u @ (curvatures * u - 2 * fault_free_pull[output]) + fault_free.constant[output]
        return float(error - caps[output])

    prices = np.zeros(len(caps))
    for output, highest in enumerate(np.log1p(highest_prices)):
        if excess(highest, output) >= 0:
            prices[output] = highest_prices[output]
        elif excess(0, output) > 0:
            prices[output] = np.expm1(brentq(excess, 0, highest, args=(output,)))
    solution = [coordinates(price, output) for output, price in enumerate(prices)]
    return basis @ np.transpose(solution), prices
