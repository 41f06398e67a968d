"""The weights that fit the targets best, given each unit's measured response.

Every back end must reach the same words, so nothing here depends on the order in which a library
adds: matrix products are of whole numbers and exact, and the rest is done element by element.
"""

import numpy as np

from rbfhil.model.repair.layer import Coding, Values
from rbfhil.model.repair.probing import Probes
from rbfhil.model.support.types import Flags, Floats

#: How hard weights are pulled towards their present values, beside a mean squared response. A
#: precise network goes on to weaker ridges.
RIDGE = 1e-4
#: The products of this many rows of the widest words still add up exactly in a double.
_EXACT_ROWS = 1024
_SCALE_ROUNDS = 24


class Fit:
    """Ridge regressions on the responses in `probes`."""

    def __init__(self, coding: Coding, probes: Probes) -> None:
        self._coding, self._probes = coding, probes
        swing, rows = probes.swing, probes.swing.shape[-1]
        self._span = probes.high_word - probes.low_word
        parts = (swing[..., at : at + _EXACT_ROWS] for at in range(0, rows, _EXACT_ROWS))
        squares = sum(part @ part.mT for part in parts) / (rows * self._span**2)
        self._means = swing.sum(axis=-1) / (rows * self._span)
        self._covariance = squares - self._means[..., None] * self._means[..., None, :]

    def values(
        self, goal: Floats, ridges: Floats, held: Flags, words: Floats
    ) -> tuple[Values, Floats]:
        """The best values for `goal`, shaped (outputs, rows), with a ridge for each output.

        The weights that are `held` get `words`, each of them probed. With the values come
        the degrees of freedom that each output's fit has used.
        """
        probes, free = self._probes, ~held
        start = self._coding.present(len(held)).weights * free
        wanted = goal - self._sum(probes.swing, start / self._span)
        # This much is on the outputs whatever the free weights are. It counts in the new words.
        given = probes.rest
        for word, answers in (probes.high_word, probes.high), (probes.low_word, probes.low):
            if (chosen := held & (words == word)).any():
                given = given + self._sum(answers, 1.0 * chosen)
        change, bias, freedom = self._regress(np.stack([wanted, -given], axis=-2), ridges, free)

        # The largest weight sets the scale of the words, and that in turn the worth of `given`.
        gain = np.ones(held.shape[:-1])
        for _ in range(_SCALE_ROUNDS if given.any() or held.any() else 1):
            scaled = gain[..., None] * np.where(held, words, change[..., 1])
            values = Values(start + change[..., 0] + scaled, bias[..., 0] + gain * bias[..., 1])
            gain = self._coding.layer(values).gain
        return values, freedom

    @staticmethod
    def _sum(answers: Floats, weights: Floats) -> Floats:
        return np.asarray((answers * weights[..., None]).sum(axis=-2))

    def _regress(
        self, wanted: Floats, ridges: Floats, free: Flags
    ) -> tuple[Floats, Floats, Floats]:
        """Weights (..., units, cases) and biases (..., cases) for `wanted` (..., cases, rows),
        and the fit's degrees of freedom.
        """
        mean = wanted.mean(axis=-1)
        centred = np.moveaxis(wanted - mean[..., None], -2, 0)[..., None, :]
        moments = np.stack([(self._probes.swing * each).mean(axis=-1) for each in centred], -1)
        matrix = self._covariance * (free[..., None] & free[..., None, :])
        matrix += ridges[..., None, None] * np.eye(free.shape[-1])
        weights, trace = solve(matrix, moments * free[..., None] / self._span)
        bias = mean - (self._means[..., None] * weights).sum(axis=-2)
        return weights, bias, 1 + free.shape[-1] - ridges * trace


def solve(matrix: Floats, right: Floats) -> tuple[Floats, Floats]:
    """The solutions for positive definite matrices, and the traces of their inverses."""
    from rbfhil.model.repair.elimination import eliminate  # Numba is slow to import

    both = np.ascontiguousarray(np.concatenate([matrix, right], axis=-1))
    trace = np.zeros(matrix.shape[:-2])
    eliminate(both.reshape(-1, *both.shape[-2:]), trace.reshape(-1))
    return both[..., matrix.shape[-1] :], trace
