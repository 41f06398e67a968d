"""A quick estimate of the error that repair leaves, for tables that compare many networks."""

from dataclasses import replace

import numpy as np

from rbfhil.model.backends.floating import FloatBackend
from rbfhil.model.campaign import Campaign
from rbfhil.model.campaign.readings import block_mse_by_output, over_all_trials
from rbfhil.model.campaign.tally import single_trial_blocks
from rbfhil.model.repair.lessons import ROWS_A_UNIT, lesson_counts
from rbfhil.model.repair.trials import as_repaired
from rbfhil.model.support.types import Floats

_FEWEST_TRIALS, _MOST_TRIALS = 10, 1000
#: A campaign takes about the first time. It is given up if its fewest trials take the second.
_USUAL_SECONDS, _MOST_SECONDS = 0.1, 5.0


def model_seconds(calibration: Campaign, rows: int) -> float:
    """A guess at the time that a model takes to repair one trial, and score it on `rows`."""
    sites, learnt = calibration.sites, sum(lesson_counts(calibration)[:2])
    probing = sites.outputs * sites.units * learnt * (5e-8 + 2e-10 * sites.units)
    solving = 1e-9 * sites.outputs * sites.units**3
    return probing + solving + (learnt + rows) * (2e-8 * sites.units + 3e-9 * sites.total)


def quick_repairs(campaign: Campaign) -> Campaign | None:
    """`campaign` with as many random trials and rows to repair from as are quick, if any are."""
    learnt = campaign.calibration
    kept = learnt.some_rows(ROWS_A_UNIT * campaign.sites.units)
    campaign = replace(campaign, repair=(learnt.x[kept], learnt.y[kept]))
    each = model_seconds(campaign.calibration, campaign.samples)
    trials = len(campaign.trial_range)
    if campaign.kind.is_random:
        trials = int(np.clip(_USUAL_SECONDS / each, _FEWEST_TRIALS, _MOST_TRIALS))
    return None if trials * each > _MOST_SECONDS else replace(campaign, trials=trials)


def repaired_estimates(campaign: Campaign, fault_free: Floats) -> Floats | None:
    """Independent estimates of each output's MSE after repair, shaped (trials, outputs)."""
    if (quick := quick_repairs(campaign)) is None:
        return None
    blocks = single_trial_blocks(quick.trial_range)
    tally = as_repaired(FloatBackend(), quick).tally(quick, blocks, range(quick.samples))
    return np.asarray(over_all_trials(quick, fault_free, block_mse_by_output(quick, tally)))
