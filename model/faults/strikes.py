"""The faults of trials that are conditioned on at least one hit, for rates too low to wait for.

A place that is hit with probability p can be thought of as taking a Poisson number of strikes,
-log(1 - p) on average, and as being hit if it takes any. So a trial draws the number of all its
strikes, given that there are enough to do harm, and then where each lands. That is exact,
however many there are.
"""

from math import expm1, log1p
from typing import NamedTuple

import numpy as np

from rbfhil.model.faults.draws import FaultModel, bit_masks, draw
from rbfhil.model.faults.kinds import FaultKind
from rbfhil.model.faults.rates import Rates
from rbfhil.model.numbers.arithmetic import Value
from rbfhil.model.numbers.fault_words import FaultWords
from rbfhil.model.numbers.sites import Sites, by_role
from rbfhil.model.support.types import Floats, Ints

#: Trials are conditioned where fewer than this share would hold a hit. Saved campaigns rely on it.
RARE = 0.25
#: A draw is as fine as a float, so no chance is out by more than about 1e-16.
_DRAW_BITS = 53


class Strikes(NamedTuple):
    """Two ascending tables. A draw picks the first entry that it does not exceed."""

    #: For one strike, for two, and so on.
    counts: Ints
    #: For each site.
    sites: Ints


NO_STRIKES = Strikes(np.zeros(0, np.int64), np.zeros(0, np.int64))


def mean_strikes(kind: FaultKind, sites: Sites, rates: Rates, bits: int) -> Floats:
    """The strikes at each site of a channel in an average trial. A drift is a certain hit."""
    if kind.hits_bits:
        return np.full(sites.total, bits * _mean(rates.ber))
    means = np.zeros(sites.total)
    roles = by_role(sites, means)
    roles.centers[:] = roles.weights[:] = _mean(1 if rates.drift else rates.open)
    roles.gammas[:] = _mean(2 * rates.stuck)
    return means


def _mean(probability: float) -> float:
    return -log1p(-probability) if probability < 1 else np.inf


def chance_of_strikes(mean: float, fewest: int) -> float:
    """That a trial takes at least the `fewest`, where it takes `mean` on average."""
    if fewest == 1:
        return -expm1(-mean)
    from scipy.special import gammainc

    return float(gammainc(fewest, mean))


def strike_tables(means: Floats, fewest: int) -> Strikes:
    """For trials of at least the `fewest` strikes. Sites take `means`, less than one in all."""
    mean = float(means.sum())
    chances = [0.0] * (fewest - 1) + [mean / expm1(mean)]
    while chances[-1] >= 2**-_DRAW_BITS:
        chances.append(chances[-1] * mean / (len(chances) + 1))
    return Strikes(_table(np.array(chances)), _table(means))


def _table(shares: Floats) -> Ints:
    ends = np.cumsum(shares)
    return np.asarray(np.rint(ends / ends[-1] * 2**_DRAW_BITS), np.int64) - 1


def struck_words(model: FaultModel, tables: Strikes, sites: Sites, trials: Ints) -> FaultWords:
    """The faults of `trials`, shaped (trials, sites)."""
    words = FaultWords.sound(len(trials), len(tables.sites))
    counts = strike_count(model, tables, trials)
    for number in range(counts.max(initial=0)):
        struck = np.flatnonzero(counts > number)
        site, clear, flip, stuck = strike(model, tables, sites, trials[struck], number)
        words.clear[struck, site] |= clear
        words.flip[struck, site] |= flip
        words.stuck[struck, site] = stuck
    return words


# These functions run on arrays above, and on scalars in the kernel.


def fine_draw(model: FaultModel, trial: Value, subject: int, number: int) -> Value:
    high, low = draw(model, trial, subject, number)
    return np.int64(high) << (_DRAW_BITS - 32) | np.int64(low) >> (64 - _DRAW_BITS)


def strike_count(model: FaultModel, tables: Strikes, trial: Value) -> Value:
    return 1 + np.searchsorted(tables.counts, fine_draw(model, trial, 0, 0))


def strike(
    model: FaultModel, tables: Strikes, sites: Sites, trial: Value, number: int
) -> tuple[Value, ...]:
    """The site that a trial's strike lands on, with its two masks and its stuck code."""
    site = np.searchsorted(tables.sites, fine_draw(model, trial, number, 1))
    choice = fine_draw(model, trial, number, 2)
    if model.hits_bits:
        clear, flip = bit_masks(model, 1 << choice % model.bits)
        return site, clear, flip, 0
    sticks = site % sites.total % sites.per_unit == sites.inputs
    return site, (1 - sticks) * ((1 << model.bits) - 1), 0, sticks * (1 + (choice & 1))
