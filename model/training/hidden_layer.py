"""A hidden layer in training, on standardised rows: its outputs, its weights and its growth.

The loss is the mean squared error plus `ridge` times the sum of squared weights.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from rbfhil.model.network import squared_distances
from rbfhil.model.support.types import Floats, Ints
from rbfhil.model.training.selection import forward_selection

GAMMA_RANGE = (1 / 16, 4.0)
#: The largest stretched |z|. With the largest gamma, it keeps every unit within reach of 16 bits.
FARTHEST = 32.0

#: Lower exponents lead to subnormal products, which are slow.
_LOWEST_EXPONENT = -30.0
_CANDIDATE_ROWS = 64
_CANDIDATE_GAMMAS = np.array([1 / 3, 1, 3])  # times the layer's median
_TINY = 1e-9


@dataclass(frozen=True, eq=False)
class Rows:
    """Standardised inputs and targets, with each input's range over all the data."""

    z: Floats
    targets: Floats
    low: Floats
    high: Floats

    def __len__(self) -> int:
        return len(self.z)

    def __getitem__(self, which: NDArray[Any] | slice) -> Self:
        return replace(self, z=self.z[which], targets=self.targets[which])

    @property
    def most_stretch(self) -> Floats:
        most: Floats = FARTHEST / np.maximum(np.maximum(-self.low, self.high), 1)
        return most


@dataclass(frozen=True, eq=False)
class HiddenLayer:
    """Unit k gives `exp(-gammas[k] * |stretch * (z - centers[k])|^2)`."""

    centers: Floats  # (units, inputs)
    gammas: Floats  # (units,)
    stretch: Floats  # (inputs,), large for the inputs that matter

    def __len__(self) -> int:
        return len(self.gammas)

    def outputs(self, z: Floats) -> Floats:
        exponents = squared_distances(z * self.stretch, self.centers * self.stretch)
        exponents *= -self.gammas
        return exp_in_place(exponents)

    def with_units(self, centers: Floats, gammas: Floats) -> Self:
        return replace(
            self, centers=np.vstack([self.centers, centers]), gammas=np.append(self.gammas, gammas)
        )


def exp_in_place(exponents: NDArray[Any]) -> NDArray[Any]:
    np.exp(np.maximum(exponents, _LOWEST_EXPONENT, out=exponents), out=exponents)
    return exponents


def empty_layer(rows: Rows) -> HiddenLayer:
    """No units yet, and a stretch that puts a typical row at a distance of 1 from the mean."""
    stretch = 1 / np.sqrt(max(1.0, np.clip(rows.z, -5, 5).var(axis=0).sum()))
    return HiddenLayer(rows.z[:0], np.empty(0), np.minimum(stretch, rows.most_stretch))


def layer_for_rare_rows(rows: Rows, rare_z: Floats) -> HiddenLayer:
    """No units yet, and stretched along the inputs in which the rows `rare_z` cluster."""
    layer, spread = empty_layer(rows), np.maximum(rows.z.var(axis=0), _TINY)
    # A unit of this sharpness covers those rows. Half of the usual variance may well be chance.
    sharpness = (1 / (rare_z.var(axis=0) + _TINY) - 2 / spread) / 4
    stretch = np.sqrt(np.maximum(sharpness, (layer.stretch / 4) ** 2))
    return replace(layer, stretch=np.minimum(stretch, rows.most_stretch))


def solve_weights(
    blocks: Iterable[tuple[NDArray[Any], NDArray[Any]]], ridge: Floats | float
) -> tuple[Floats, Floats]:
    """The weights and bias of least loss over blocks of (unit outputs, targets).

    Give one ridge, or one for each output.
    """
    count, sums = 0, [np.zeros(())] * 4
    for hidden, targets in blocks:
        count += len(hidden)
        terms = (hidden.T @ hidden, hidden.T @ targets, hidden.sum(axis=0), targets.sum(axis=0))
        sums = [total + term for total, term in zip(sums, terms, strict=True)]
    gram, overlaps, means, target_means = (np.asarray(total, np.float64) / count for total in sums)
    gram -= np.outer(means, means)
    weights, diagonal = overlaps - np.outer(means, target_means), gram.diagonal().copy()
    for own in set(np.ravel(ridge).tolist()):
        outputs = np.flatnonzero(np.broadcast_to(ridge, len(target_means)) == own)
        gram.flat[:: len(gram) + 1] = diagonal + own
        weights[:, outputs] = np.linalg.solve(gram, weights[:, outputs])
    return weights, target_means - means @ weights


def grow(
    layer: HiddenLayer,
    rows: Rows,
    units: int,
    ridge: float,
    lift: float,
    random: np.random.Generator,
) -> HiddenLayer:
    """Bring the layer to `units`, with the candidates that best explain the error left.

    First each input's stretch is raised to `lift` times their RMS.
    """
    residual, gamma = rows.targets - rows.targets.mean(axis=0), 1.0
    if len(layer):
        lifted = np.maximum(layer.stretch, lift * np.sqrt((layer.stretch**2).mean()))
        layer = replace(layer, stretch=np.minimum(lifted, rows.most_stretch))
        hidden = layer.outputs(rows.z)
        weights, bias = solve_weights([(hidden, rows.targets)], ridge)
        residual, gamma = rows.targets - hidden @ weights - bias, float(np.median(layer.gammas))
    new = units - len(layer)
    misses = (residual**2).sum(axis=1) + 1e-12
    sites: Ints = random.choice(len(rows), max(_CANDIDATE_ROWS, new), p=misses / misses.sum())
    pool = HiddenLayer(
        np.repeat(rows.z[sites], len(_CANDIDATE_GAMMAS), axis=0),
        np.tile(np.clip(gamma * _CANDIDATE_GAMMAS, *GAMMA_RANGE), len(sites)),
        layer.stretch,
    )
    columns = pool.outputs(rows.z)
    columns -= columns.mean(axis=0)
    chosen = list(forward_selection(columns, residual, new, ridge * len(rows)))
    return layer.with_units(pool.centers[chosen], pool.gammas[chosen])


def pruned(layer: HiddenLayer, rows: Rows, ridge: float) -> Iterator[HiddenLayer]:
    """The layer less one unit, starting with those that the others best make up for."""
    hidden = layer.outputs(rows.z)
    weights, _ = solve_weights([(hidden, rows.targets)], ridge)
    inverse = np.linalg.inv(np.cov(hidden.T, bias=True) + ridge * np.eye(len(layer)))
    for unit in np.argsort((weights**2).sum(axis=1) / inverse.diagonal()):
        centers, gammas = (np.delete(each, unit, axis=0) for each in (layer.centers, layer.gammas))
        yield replace(layer, centers=centers, gammas=gammas)
