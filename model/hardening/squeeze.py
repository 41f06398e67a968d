"""The search for an accurate network of few units, none of which stores a weight above a limit.

A weight is written as `copies * limit * fill`, with a fill from -1 to 1, so that the limit is a
plain bound for L-BFGS-B. It minimises the log of the sum of the copies, with an augmented
Lagrangian for each output's cap on E. The copies start as real numbers, and become whole a few at
a time, while the others make up for the rounding.
"""

import functools
import itertools
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.optimize import Bounds, minimize

from rbfhil.model.backends.exact import scaled_errors
from rbfhil.model.hardening.objective import (
    ROUNDING_VARIANCE,
    fault_free_errors,
    gaussian_gradient,
    gaussians,
)
from rbfhil.model.hardening.placement import copies_needed, least_redundancy, level_copies
from rbfhil.model.hardening.search import MARGIN, Box
from rbfhil.model.network import Network
from rbfhil.model.support.types import Floats, Progress

#: The share of the groups whose copies are whole, in each round.
_WHOLE_SHARES = (0, 0, 0, 0, 0.4, 0.7, 0.85, 0.95, 1)
#: E that is 1% above its cap raises its price by 3. At a price of 1, 1% of E costs 1% of the units.
_STIFFNESS = 300.0
#: The search aims this far under the caps, so that it seldom ends above them.
_AIM = 0.9998
#: The sum of weights is charged for from a little under its limit, which the bias shares.
_SUM_AIM, _SUM_PRICE = 0.93, 1.0
_CORNER = 0.02  # rounds off the corners of the charge
_MOST_STEPS, _FIT_STEPS, _MOST_REPAIRS = 300, 500, 12
_SEARCH_VALUES = 1 << 21  # rows times groups
_BUDGET = 20.0  # nominal seconds


class Layer(NamedTuple):
    """What the search moves, or a derivative by each of them."""

    log_gammas: Floats
    centers: Floats
    copies: Floats
    fills: Floats

    def packed(self) -> Floats:
        return np.concatenate([part.ravel() for part in self])

    def unpacked(self, values: Floats) -> Layer:
        parts = np.split(values, np.cumsum([part.size for part in self[:-1]]))
        return Layer(*(new.reshape(old.shape) for new, old in zip(parts, self, strict=True)))

    def filled(self, *values: Floats | float) -> Floats:
        """One value or array for each part, packed."""
        parts = (np.broadcast_to(new, old.shape) for new, old in zip(values, self, strict=True))
        return Layer(*parts).packed()


class Cost(NamedTuple):
    value: float
    gradient: Layer
    errors: Floats
    #: Each output's price of E for the next round.
    prices: Floats


@dataclass(frozen=True)
class Squeeze:
    """Rows in scaled units, with each output's cap on E and its limit on a stored weight."""

    z: Floats
    targets: Floats
    caps: Floats
    limits: Floats
    #: The sum of its weights' magnitudes above which an output's step grows too coarse.
    sum_limits: Floats

    def weights(self, layer: Layer) -> Floats:
        return layer.copies[:, None] * self.limits * layer.fills

    def cost(self, layer: Layer, prices: Floats) -> Cost:
        weights, gammas = self.weights(layer), np.exp(layer.log_gammas)
        hidden = gaussians(self.z, layer.centers, gammas)
        misses = hidden @ weights - self.targets
        misses -= misses.mean(axis=0)  # the best bias
        errors = (misses**2).mean(axis=0) + ROUNDING_VARIANCE * (weights**2).sum(axis=0) + 1e-300
        prices = np.maximum(prices + _STIFFNESS * np.log(errors / (_AIM * self.caps)), 0)
        by_error = prices / errors
        by_output = misses * (2 * by_error / len(misses))
        by_weight = hidden.T @ by_output + 2 * ROUNDING_VARIANCE * by_error * weights
        hidden *= by_output @ weights.T
        by_center, by_log_gamma = gaussian_gradient(self.z, layer.centers, gammas, hidden)
        charge, charge_by_weight = self._charge_for_sums(weights)
        by_weight += charge_by_weight
        units = layer.copies.sum()
        by_copies = 1 / units + (by_weight * layer.fills) @ self.limits
        by_fill = by_weight * self.limits * layer.copies[:, None]
        cost = np.log(units) + charge + (prices**2).sum() / (2 * _STIFFNESS)
        return Cost(cost, Layer(by_log_gamma, by_center, by_copies, by_fill), errors, prices)

    def _charge_for_sums(self, weights: Floats) -> tuple[float, Floats]:
        """With its gradient. Its slope is limited, so the caps win where both cannot be met."""
        sizes = np.hypot(weights, _CORNER * self.sum_limits / len(weights))
        sums = sizes.sum(axis=0)
        excess = np.maximum(np.log(sums / (_SUM_AIM * self.sum_limits)), 0)
        charges = np.hypot(excess, _CORNER)
        return _SUM_PRICE * charges.sum(), _SUM_PRICE * excess / charges / sums * weights / sizes


def squeezed(network: Network, task: Squeeze, progress: Progress) -> Network:
    """New centres, gammas and weights. They may just miss the caps, so `last_fits` must follow."""
    box = Box.around(network, task.z)
    task, steps = _affordable(network, task)
    copies = np.maximum(copies_needed(network.weights, task.limits), 1)
    fills = network.weights / task.limits / copies[:, None]
    layer = Layer(np.log(network.gammas), network.centers, copies, fills)
    # In these units, a step in any variable changes the outputs about as much.
    unit = layer.filled(1, 1 / np.sqrt(np.median(network.gammas)), copies.mean(), 1)
    prices, whole = np.zeros(len(task.caps)), np.zeros(network.groups, bool)
    done, total = itertools.count(1), steps * len(_WHOLE_SHARES)

    def cost(point: Floats) -> tuple[float, Floats]:
        found = task.cost(layer.unpacked(unit * point), prices)
        progress(min(next(done), total), total)
        return found.value, unit * found.gradient.packed()

    def descended(copies: Floats) -> Layer:
        """Groups that are `whole` keep these copies."""
        low = layer.filled(np.log(box.lowest_gamma), -box.reach, np.where(whole, copies, 1), -1)
        high = layer.filled(
            np.log(box.highest_gamma), box.reach, np.where(whole, copies, np.inf), 1
        )
        start = layer._replace(copies=copies, fills=layer.fills * (layer.copies / copies)[:, None])
        point = _descend(cost, start.packed() / unit, low / unit, high / unit, steps)
        return layer.unpacked(unit * point)

    for share in _WHOLE_SHARES:
        nearest = np.rint(layer.copies)
        by_distance = np.argsort(np.abs(layer.copies - nearest), kind="stable")
        whole[by_distance[: int(share * network.groups)]] = True
        layer = descended(np.where(whole, nearest, layer.copies))
        prices = task.cost(layer, prices).prices
    for _ in range(_MOST_REPAIRS):
        found = task.cost(layer, prices)
        if (found.errors <= task.caps).all():
            break
        neediest = np.arange(network.groups) == found.gradient.copies.argmin()
        layer = descended(layer.copies + neediest)
    progress(total, total)
    gammas, weights = np.exp(layer.log_gammas), task.weights(layer)
    return replace(network, centers=layer.centers, gammas=gammas, weights=weights)


def last_fits(network: Network, task: Squeeze) -> Iterator[Network]:
    """`network` with weights that are fitted on all rows, for the fewest copies that meet the caps.

    In the first fit, E falls on to a margin below its cap where the copies leave room. The second
    stops at the cap, and so has a smaller sum of weights.
    """
    errors, hidden_means = fault_free_errors(network, task.z, task.targets)
    needs = copies_needed(network.weights, task.limits)

    @functools.cache
    def fit(aim: float, redundancy: int) -> Network | None:
        def cost(point: Floats) -> tuple[float, Floats]:
            weights = point.reshape(network.weights.shape)
            excess = np.maximum(errors(weights) / task.caps - aim, 0)
            by_weight = 4 * excess / task.caps * (errors.gram @ weights - errors.cross)
            return float((excess**2).sum()), by_weight.ravel()

        room = np.outer(level_copies(needs, redundancy), task.limits).ravel()
        point = _descend(cost, network.weights.ravel(), -room, room, _FIT_STEPS)
        weights = point.reshape(network.weights.shape)
        if (errors(weights) > task.caps).any():
            return None
        bias = task.targets.mean(axis=0) - hidden_means @ weights
        return replace(network, weights=weights, bias=bias)

    redundancy = least_redundancy(network, lambda each: fit(MARGIN, each) is not None)
    if redundancy is not None:
        yield from filter(None, (fit(aim, redundancy) for aim in (MARGIN, _AIM)))


def _descend(
    cost: Callable[[Floats], tuple[float, Floats]],
    start: Floats,
    low: Floats,
    high: Floats,
    steps: int,
) -> Floats:
    found = minimize(
        cost,
        start.clip(low, high),
        jac=True,
        method="L-BFGS-B",
        bounds=Bounds(low, high),
        options={"maxfun": steps, "maxcor": 20, "ftol": 1e-9, "gtol": 1e-9},
    )
    return np.asarray(found.x)


def _affordable(network: Network, task: Squeeze) -> tuple[Squeeze, int]:
    """The task on a sample, if its rows are many, and the steps that each round may take."""
    rows = np.random.default_rng(0).permutation(len(task.z))[: _SEARCH_VALUES // network.groups]
    z, targets = task.z[rows], task.targets[rows]
    here = scaled_errors(network, z, targets, "none")
    overall = scaled_errors(network, task.z, task.targets, "none")
    # The caps follow how hard the network finds the sample.
    ratio = np.divide(here, overall, out=np.ones_like(here), where=here > 0)
    columns = z.shape[1] + targets.shape[1]
    step_cost = 1e-9 * (2e5 + network.groups * (len(z) * (10 + 0.3 * columns) + 500 * columns))
    steps = int(np.clip(_BUDGET / len(_WHOLE_SHARES) / step_cost, 1, _MOST_STEPS))
    return replace(task, z=z, targets=targets, caps=ratio * task.caps), steps
