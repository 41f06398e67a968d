"""The local search of tuning: L-BFGS-B on centres and gammas, alternating with placing copies."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import Bounds, minimize

from rbfhil.model.faults.rates import Rates
from rbfhil.model.hardening.capped_fit import Cap
from rbfhil.model.hardening.fault_tables import choose_nodes
from rbfhil.model.hardening.objective import Fit, Goal, blocks, cost_and_gradient, fit_weights
from rbfhil.model.hardening.placement import best_copies
from rbfhil.model.network import Network
from rbfhil.model.support.types import Floats

#: The penalty of each round, as Ea added for each 100% of E above the cap, relative to the least
#: Ea. A mild one lets the units move with small weights; the later ones enforce the cap.
PENALTY_LADDER = (0.3, 1, 3, 10, 30, 1000)

# A network that only just meets its cap on the training rows misses it on new rows half of the
# time. So the search goes on to 80% of the cap, as long as 5% of E costs under 1% of Ea.
MARGIN, _MARGIN_PENALTY = 0.8, 0.2

# The number format needs the gammas within a ratio of 10,000, and gamma * reach^2 below 10,000.
_GAMMA_RANGE = (1 / 30, 100)
_MOST_EXPONENT = 2500


@dataclass(frozen=True)
class Problem:
    """Rows in scaled units, and the cap on their E at a penalty of 1."""

    z: Floats
    targets: Floats
    rates: Rates
    importance: Floats
    cap: Cap
    #: See `Goal.noise`.
    noise: float = 0.0

    def goal(self, penalty: float) -> Goal:
        errors, prices = self.cap.errors, self.cap.prices
        margin = Cap(MARGIN * errors, min(_MARGIN_PENALTY, penalty) * prices)
        caps = margin, Cap(errors, penalty * prices)
        return Goal(self.rates, self.importance, caps, self.noise)

    def fit(self, network: Network, penalty: float) -> Fit:
        nodes, goal = choose_nodes(self.z, network.gammas), self.goal(penalty)
        return fit_weights(
            network, blocks(self.z, self.targets, nodes, network.groups), nodes, goal
        )


@dataclass(frozen=True)
class Box:
    """The centres and gammas that quantise well."""

    reach: float
    lowest_gamma: float
    highest_gamma: float

    @classmethod
    def around(cls, network: Network, z: Floats) -> Box:
        reach = max(float(np.abs(z).max()), float(np.abs(network.centers).max())) or 1.0
        typical = float(np.median(network.gammas))
        highest = min(typical * _GAMMA_RANGE[1], max(_MOST_EXPONENT / reach**2, typical))
        return cls(reach, typical * _GAMMA_RANGE[0], highest)

    @property
    def fits_format(self) -> bool:
        """False where the typical unit is already too narrow for inputs of this size."""
        return self.highest_gamma * self.reach**2 <= 4 * _MOST_EXPONENT


def search(
    network: Network,
    problem: Problem,
    box: Box,
    penalties: tuple[float, ...],
    steps: int,
    on_step: Callable[[], None],
) -> Network:
    """One round of at most `steps` steps for each penalty."""
    for penalty in penalties:
        fit = _descend(network, problem, box, problem.goal(penalty), steps, on_step)
        network = replace(fit.network, copies=best_copies(fit.variances, network.redundancy))
    return network


def _descend(
    start: Network, problem: Problem, box: Box, goal: Goal, steps: int, on_step: Callable[[], None]
) -> Fit:
    nodes = choose_nodes(problem.z, start.gammas)
    rows = list(blocks(problem.z, problem.targets, nodes, start.groups))
    # Centres move in units of a typical width, so that they and the log gammas are scaled alike.
    width = 1 / np.sqrt(np.median(start.gammas))
    fits: list[Fit] = []

    def pack(log_gammas: Floats | float, centers: Floats | float) -> Floats:
        return np.append(
            np.broadcast_to(log_gammas, start.groups), np.broadcast_to(centers, start.centers.shape)
        )

    def log_cost(point: Floats) -> tuple[float, Floats]:
        log_gammas, centers = np.split(point, [start.groups])
        centers = width * centers.reshape(start.centers.shape)
        moved = replace(start, centers=centers, gammas=np.exp(log_gammas))
        guided = replace(goal, likely_prices=fits[0].prices) if fits else goal
        fit, by_center, by_log_gamma = cost_and_gradient(moved, rows, nodes, guided)
        fits[:] = [min([*fits, fit], key=lambda fit: fit.cost)]
        on_step()
        return np.log(fit.cost), pack(by_log_gamma, width * by_center) / fit.cost

    bounds = Bounds(
        pack(np.log(box.lowest_gamma), -box.reach / width),
        pack(np.log(box.highest_gamma), box.reach / width),
    )
    minimize(
        log_cost,
        pack(np.log(start.gammas), start.centers / width).clip(bounds.lb, bounds.ub),
        jac=True,
        method="L-BFGS-B",
        bounds=bounds,
        options={"maxfun": steps, "maxcor": 30, "ftol": 1e-6},
    )
    return fits[0]
