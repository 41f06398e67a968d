"""A line for each fault of an enumeration, as a data frame or streamed to a CSV file."""

# So that `inspect.signature` works without the modules that are loaded late.
from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from rbfhil.model.campaign import Campaign
from rbfhil.model.campaign.readings import block_table
from rbfhil.model.faults.chosen import PLACES
from rbfhil.model.faults.decoding import locate_sites
from rbfhil.model.faults.draws import enumerated_fault
from rbfhil.model.faults.kinds import BIT_FAULTS
from rbfhil.model.numbers.fault_words import STUCK_LEVELS
from rbfhil.model.support.arguments import argument
from rbfhil.model.support.errors import InputError
from rbfhil.model.support.files import StrPath, replacing
from rbfhil.model.support.types import Ints, Progress, no_progress
from rbfhil.running.backends import On
from rbfhil.running.runner import Runner

if TYPE_CHECKING:
    import polars as pl


def fault_table(
    campaign: Campaign, on: str | On = "fixed", *, progress: Progress = no_progress
) -> pl.DataFrame:
    """Run each fault of an enumeration, and give a Polars data frame with a row for each.

    A row names its fault as `Fault` does, by `site`, `effect`, `group`, `copy`, `index`, `bit` and
    `value`. Then come its `mse`, its `worst_error`, and how many of the data's rows were `masked`,
    `tolerable` and `critical`. A protected core adds `channel` and `flagged`. A trial of `custom`
    has its `faults` in words.

    Args:
        campaign: Of any kind but the random ones.
        on: The back end.
        progress: Called with the faults done and their number.

    Example:
        >>> table = fault_table(Campaign(network, x, y, "single-bit"))
        >>> table.sort("worst_error").row(-1, named=True)["bit"]
        15
    """
    import polars as pl

    return pl.concat(_parts(campaign, on, progress))


def write_fault_table(
    campaign: Campaign, path: StrPath, on: str | On = "fixed", *, progress: Progress = no_progress
) -> None:
    """Write the rows of `fault_table` as CSV while they are worked out, in little memory.

    Args:
        campaign: Of any kind but the random ones.
        path: The file to write.
        on: The back end.
        progress: Called with the faults done and their number.
    """
    with replacing(path) as scratch, scratch.open("wb") as file:
        for number, part in enumerate(_parts(campaign, on, progress)):
            part.write_csv(file, include_header=not number)


def check_enumerated(campaign: Campaign) -> None:
    if campaign.kind.is_random:
        raise InputError(
            f"A trial of {campaign.faults} holds many faults drawn at random, so they have no line "
            f"each. {argument('every_trial')} keeps each trial's figures."
        )


def _parts(campaign: Campaign, on: str | On, progress: Progress) -> Iterator[pl.DataFrame]:
    import polars as pl

    check_enumerated(campaign)
    with Runner(on) as runner:
        campaign = runner.settle(campaign)
        trials = campaign.trial_range
        for tally in runner.each_trial(campaign, trials):
            figures = block_table(campaign, tally)
            figures.pop("sse", None)  # it can outgrow 64 bits
            numbers = figures.pop("trial")
            yield pl.DataFrame({"trial": numbers, **_named(campaign, numbers), **figures})
            progress(int(numbers[-1]) + 1 - trials.start, len(trials))


def _named(campaign: Campaign, trials: Ints) -> dict[str, Any]:
    """The columns that say which fault each trial holds. What does not apply is left empty."""
    import polars as pl

    kind = campaign.kind
    if not (kind.is_single or kind.hits_lanes):
        sets = (campaign.given_trials[trial] for trial in trials.tolist())
        return {"faults": ["; ".join(map(str, faults)) for faults in sets]}
    target, _, _, stuck = enumerated_fault(campaign.fault_model, trials)
    if kind.hits_lanes:
        site, group, copy = np.full(len(trials), "lane"), target, target
        channel, index = np.divmod(target, campaign.lanes_in_use)
    else:
        hit = campaign.exposed_sites[target]
        site, group, copy, index, channel = locate_sites(campaign.network, hit)
    effect, bit, value = "open", None, None
    if kind.hits_bits:
        sticks, level = BIT_FAULTS[campaign.bit_fault]
        effect, bit = "stuck" if sticks else "flip", trials % campaign.bits
        value = np.full(len(trials), int(level)) if sticks else None
    elif kind.levels:
        site = site if kind.hits_lanes else np.full(len(trials), "unit")
        effect, value = "stuck", np.take(STUCK_LEVELS, stuck)

    def column(values: Any, applies: Any) -> pl.Series:
        empty = np.flatnonzero(~np.broadcast_to(applies, len(trials)))
        return pl.Series(np.zeros_like(trials) if values is None else values).scatter(empty, None)

    places = {
        key: column(values, np.isin(site, [name for name in PLACES if key in PLACES[name]]))
        for key, values in (("group", group), ("copy", copy), ("index", index))
    }
    details = {"bit": column(bit, bit is not None), "value": column(value, value is not None)}
    if campaign.protection.announces:
        places["channel"] = pl.Series(channel)
    return {"site": site, "effect": np.full(len(trials), effect), **places, **details}
