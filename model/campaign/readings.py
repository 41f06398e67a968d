"""A tally's sums, read in the data's units."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from rbfhil.model.campaign.campaign import Campaign
from rbfhil.model.campaign.intervals import Blocks
from rbfhil.model.campaign.tally import Tally
from rbfhil.model.numbers.arithmetic import Value
from rbfhil.model.support.types import Floats, Ints


def outcome_names(campaign: Campaign) -> tuple[str, ...]:
    """Every inference is one of these."""
    return "masked", "tolerable", *["flagged"] * campaign.protection.announces, "critical"


def output_steps(campaign: Campaign, tally: Tally) -> Floats:
    """What one count of the tally is worth, for each output."""
    if tally.bit_exact:
        return campaign.quantised.output_steps
    return np.ones(campaign.sites.outputs)


def block_mse(campaign: Campaign, tally: Tally) -> Floats:
    squares = tally.sse.astype(np.float64) @ output_steps(campaign, tally) ** 2
    return np.asarray(squares / tally.trials / campaign.y.size)


def mean_mse(campaign: Campaign, tally: Tally) -> float:
    return Blocks(block_mse(campaign, tally), tally.trials).mean


def block_mse_by_output(campaign: Campaign, tally: Tally) -> Floats:
    """Each block's MSE for each output, shaped (blocks, outputs)."""
    squares = tally.sse.astype(np.float64) * output_steps(campaign, tally) ** 2
    return np.asarray(squares / tally.trials[:, None] / campaign.samples)


def mse_by_output(campaign: Campaign, tally: Tally) -> Floats:
    return np.asarray(np.average(block_mse_by_output(campaign, tally), 0, tally.trials))


def over_all_trials(campaign: Campaign, fault_free: Value, as_run: Value) -> Value:
    """A mean over the trials that were run, with the sound ones that conditioning left out."""
    if not campaign.is_conditioned:
        return as_run
    return fault_free + campaign.hit_chance * (as_run - fault_free)


def inference_counts(campaign: Campaign, tally: Tally) -> dict[str, Ints]:
    tolerable = tally.trials * campaign.samples - tally.masked - tally.flagged - tally.critical
    counted = vars(tally) | {"tolerable": tolerable}
    counts = {name: counted[name] for name in outcome_names(campaign)}
    return counts if campaign.network.classes is None else counts | {"correct": tally.correct}


def block_table(campaign: Campaign, tally: Tally) -> dict[str, NDArray[Any]]:
    """Columns with one row for each block. Outcomes are counts of inferences."""
    worst = tally.worst * output_steps(campaign, tally)
    table: dict[str, NDArray[Any]] = {
        "trial": tally.blocks[:, 0],
        "mse": block_mse(campaign, tally),
        "worst_error": worst.max(axis=1),
        **inference_counts(campaign, tally),
    }
    if tally.bit_exact:
        table |= {"sse": tally.sse.sum(axis=1), "saturated": tally.saturated}
    if campaign.sites.outputs > 1:
        for name, columns in ("mse", block_mse_by_output(campaign, tally)), ("worst_error", worst):
            table |= {f"{name}_{output}": column for output, column in enumerate(columns.T)}
    return table
