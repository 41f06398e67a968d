"""Running a campaign, or plain inference, on any back end."""

from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from rbfhil.model.campaign import Campaign
from rbfhil.model.errors import InputError
from rbfhil.model.exact import expected_mse
from rbfhil.model.floating import refuse_hardware_faults
from rbfhil.model.formats import DEFAULT_BITS
from rbfhil.model.network import Network, as_rows, class_targets
from rbfhil.model.result import Result, mean_mse
from rbfhil.model.tally import trial_blocks
from rbfhil.model.types import Floats, Progress, no_progress
from rbfhil.on import On, as_on
from rbfhil.runner import Runner

#: Enough for a standard error, and few enough for a serial link.
BLOCKS = 64


def run(campaign: Campaign, on: str | On = "fixed", *, progress: Progress = no_progress) -> Result:
    if as_on(on).backend == "exact":
        return _exact(campaign)
    with Runner(on) as runner:
        campaign = runner.settle(campaign)
        tally = runner.tally(campaign, trial_blocks(campaign.trial_range, BLOCKS), progress)
        mse = fault_free_mse = mean_mse(campaign, tally)
        if campaign.faults != "none":
            sound = without_faults(campaign)
            fault_free_mse = mean_mse(sound, runner.tally(sound, trial_blocks(range(1), 1)))
        return Result(campaign, runner.name, mse, fault_free_mse, tally)


def without_faults(campaign: Campaign) -> Campaign:
    return replace(campaign, faults="none", trials=None, first_trial=0, chosen=())


def _exact(campaign: Campaign) -> Result:
    refuse_hardware_faults(campaign, "exact")
    if campaign.chosen:
        raise InputError("'exact' has no formula for chosen faults. Use --on float.")
    mse, fault_free_mse = (
        expected_mse(campaign.network, campaign.x, campaign.y, faults, campaign.rates)
        for faults in (campaign.faults, "none")
    )
    return Result(campaign, "exact", mse, fault_free_mse, None)


def predict(
    network: Network,
    x: ArrayLike,
    on: str | On = "fixed",
    *,
    bits: int = DEFAULT_BITS,
    lanes: int | None = None,
    max_rounding: float | None = None,
) -> Floats:
    """Fault-free outputs, shaped (rows, outputs). `network.labels` turns them into classes."""
    if as_on(on).backend in ("float", "exact"):
        return network.predict(x)
    rows = as_rows(x, len(network.inputs), "input")
    no_target = network.output_offsets
    if network.classes is not None:
        no_target = class_targets(np.zeros(1, np.int64), len(network.outputs))[0]
    y = np.broadcast_to(no_target, (len(rows), len(no_target)))
    campaign = Campaign(network, rows, y, "none", bits=bits, lanes=lanes, max_rounding=max_rounding)
    with Runner(on) as runner:
        return campaign.quantised.decode_outputs(runner.outputs(runner.settle(campaign), 0))
