"""95% confidence intervals from blocks of trials.

The rows of one trial share its faults, so the trial is the unit of chance. When faults are rare,
the spread of the trials seen says little about the one that was missed. Each upper limit is
therefore that of the sample with one more trial in it, as bad as one can expect. For trials that
simply pass or fail, this is the Clopper-Pearson interval.
"""

from math import sqrt
from typing import NamedTuple

import numpy as np

from rbfhil.model.campaign.campaign import Campaign
from rbfhil.model.numbers.sites import BIAS_COPIES
from rbfhil.model.support.estimate import Interval
from rbfhil.model.support.types import Floats, Ints

_LOW, _HIGH = 0.025, 0.975
#: The normal distribution's quantile at `_HIGH`.
Z = 1.959963984540054


class Blocks(NamedTuple):
    """A figure's mean in each block, and the trials that each block has."""

    means: Floats
    trials: Ints

    @property
    def mean(self) -> float:
        return float(np.average(self.means, weights=self.trials))

    @property
    def standard_error(self) -> float | None:
        if len(self.means) < 2:
            return None
        squares = self.trials * (self.means - self.mean) ** 2
        return sqrt(squares.sum() / (len(squares) - 1) / self.trials.sum())


def _cautious_error(blocks: Blocks) -> float | None:
    """The standard error, widened as Student's t does for being itself an estimate."""
    from scipy.special import stdtrit

    error = blocks.standard_error
    return error and error * float(stdtrit(len(blocks.means) - 1, _HIGH)) / Z


def rate_interval(blocks: Blocks) -> Interval:
    """For a figure that lies from 0 to 1 in every trial: a beta distribution's quantiles."""
    from scipy.special import betaincinv

    trials, mean, error = int(blocks.trials.sum()), blocks.mean, _cautious_error(blocks)
    all_or_nothing = mean * (1 - mean)
    variance = all_or_nothing if error is None else min(all_or_nothing, trials * error**2)

    def limit(extra_trial: int, quantile: float) -> float:
        if mean == extra_trial:
            return mean
        share = 1 / (trials + 1)
        middle = mean + share * (extra_trial - mean)
        spread = (1 - share) * (variance + share * (extra_trial - mean) ** 2) / (trials + 2)
        size = middle * (1 - middle) / spread - 1
        return float(betaincinv(size * middle, size * (1 - middle), quantile))

    return Interval(limit(0, _LOW), limit(1, _HIGH))


def mse_interval(blocks: Blocks, fault_free_mse: float, unseen_harm: float) -> Interval | None:
    """A gamma distribution's quantiles, since what faults add to the MSE has a long upper tail.

    `unseen_harm` is what one trial that was missed might add. One trial alone gives no interval.
    """
    from scipy.special import gammaincinv

    trials, mean, error = int(blocks.trials.sum()), blocks.mean, _cautious_error(blocks)
    if error is None:
        return None
    # Where faults help as often as they harm, this floor lies far down, and the shape is normal.
    floor = min(fault_free_mse, float(blocks.means.min()))
    added = mean - floor

    def limit(extra: float, quantile: float) -> float:
        # Half a trial, as in Jeffreys' interval, since the harm is itself a high guess.
        middle, variance = added + extra / 2, error**2 + extra**2 / 2
        if middle <= 0 or variance == 0:
            return mean
        return floor + variance / middle * float(gammaincinv(middle**2 / variance, quantile))

    seen_harm = error**2 / added if added > 0 else 0.0
    return Interval(min(mean, limit(0, _LOW)), limit(max(seen_harm, unseen_harm / trials), _HIGH))


def unseen_harm(campaign: Campaign, trials: int, outputs: slice = slice(None)) -> float:
    """About the most that one fault adds to the MSE of `outputs`; less if `trials` expect none."""
    network, sites, rates = campaign.network, campaign.sites, campaign.rates
    trials *= campaign.protection.channels
    # Each sort of fault: how many a trial expects, and how far one can move each output.
    if campaign.kind.drifts:
        weights = np.abs(network.weights / network.copies[:, None]).max(axis=0)
        weights *= network.output_scales
        sorts = [
            (sites.first_bias * rates.open, weights),
            (sites.units * 2 * rates.stuck, 2 * weights),
        ]
    else:
        quantised = campaign.quantised
        top_bit = quantised.output_steps * 2 ** (campaign.bits - 1)
        # The vote gives way only when the same bit of two copies is hit.
        outvoted = sites.outputs * BIAS_COPIES * rates.ber**2
        sorts = [
            (sites.first_bias * campaign.bits * rates.ber, top_bit),
            (outvoted, top_bit * 2**quantised.bias_shift),
        ]
    return max(
        min(1, trials * count / campaign.sampled_share) * float(np.mean(moves[outputs] ** 2))
        for count, moves in sorts
    )
