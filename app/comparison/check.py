"""One campaign on the model and on a device, narrowed down to the first word that differs."""

from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from rbfhil.comparison.directed import Directed
from rbfhil.comparison.sizing import BLOCKS
from rbfhil.model.campaign import Campaign
from rbfhil.model.campaign.readings import mean_mse, mse_by_output
from rbfhil.model.campaign.tally import Tally, trial_blocks
from rbfhil.model.support.types import Ints
from rbfhil.running.runner import Runner


@dataclass(frozen=True)
class Mismatch:
    """The first place where a device differs from the model, with the value that each gave.

    `sample` and `output` count from 0, and are None where only a sum or a count differs.
    """

    trial: int
    sample: int | None
    output: int | None
    what: str
    model: Any
    device: Any

    def __str__(self) -> str:
        place = f"trial {self.trial}"
        if self.sample is not None:
            place += f", sample {self.sample}, output {self.output} (each counted from 0)"
        return f"{place}: the {self.what} is {self.device}, and the model's is {self.model}"


@dataclass(frozen=True)
class Check:
    """One campaign on both sides, over the trials and rows that were covered."""

    faults: str
    bit_fault: str | None
    trials: int
    #: None for a random campaign, which has no end.
    all_trials: int | None
    samples: int
    all_samples: int
    model_mse: float
    device_mse: float
    mismatch: Mismatch | None
    #: The two MSEs again, for each output.
    model_mses: tuple[float, ...] = ()
    device_mses: tuple[float, ...] = ()
    #: What a directed check aims at. Its network is made up, so its MSEs mean nothing.
    aim: str | None = None
    #: Whether every trial was made to hold a hit. The MSEs are then those of such trials.
    conditioned: bool = False

    @property
    def label(self) -> str:
        return _label(self.faults, self.bit_fault, self.aim, self.conditioned)

    @property
    def coverage(self) -> tuple[str, str]:
        """The trials and the rows, in words."""
        counts = (self.trials, self.all_trials), (self.samples, self.all_samples)
        trials, rows = (f"{n:,}" + (f" of {of:,}" if of and n < of else "") for n, of in counts)
        return trials, rows


def _label(faults: str, bit_fault: str | None, aim: str | None, conditioned: bool) -> str:
    campaign = faults if bit_fault is None else f"{faults} {bit_fault}"
    campaign += ", given a hit" * conditioned
    return campaign if aim is None else f"{aim} ({campaign})"


def _names(campaign: Campaign) -> tuple[str, str | None, str | None]:
    bit_fault = campaign.bit_fault if campaign.kind.hits_bits else None
    return campaign.faults, bit_fault, campaign.aim if isinstance(campaign, Directed) else None


def label(campaign: Campaign) -> str:
    """The label that a check of `campaign` has."""
    return _label(*_names(campaign), campaign.is_conditioned)


def run_check(
    runner: Runner,
    whole: Campaign,
    blocks: Ints,
    rows: int,
    on_device: AbstractContextManager[None] | None = None,
) -> Check:
    """Compare `blocks` on evenly spaced rows. The device's share runs inside `on_device`."""
    faults, bit_fault, aim = _names(whole)
    kept = np.linspace(0, whole.samples - 1, rows).round().astype(np.int64)
    campaign = whole if rows == whole.samples else replace(whole, x=whole.x[kept], y=whole.y[kept])
    with Runner("fixed") as model:
        expected = model.tally(campaign, blocks)
        with on_device or nullcontext():
            found = runner.tally(campaign, blocks, in_one_piece=aim is not None)
            mismatch = _first_mismatch(model, runner, campaign, expected, found)
    if mismatch is not None and mismatch.sample is not None:
        mismatch = replace(mismatch, sample=int(kept[mismatch.sample]))
    return Check(
        faults,
        bit_fault,
        int(found.trials.sum()),
        None if whole.kind.is_random or aim else whole.possible_trials,
        rows,
        whole.samples,
        mean_mse(campaign, expected),
        mean_mse(campaign, found),
        mismatch,
        tuple(mse_by_output(campaign, expected).tolist()),
        tuple(mse_by_output(campaign, found).tolist()),
        aim,
        whole.is_conditioned,
    )


def _first_mismatch(
    model: Runner, device: Runner, campaign: Campaign, expected: Tally, found: Tally
) -> Mismatch | None:
    """Narrow the first block that differs down to a trial, and that trial down to a word.

    Where all blocks agree, the words of the first trial are still compared one by one.
    """
    trial, in_tally = int(expected.blocks[0, 0]), None
    while differences := expected.differences(found):
        block, name = differences[0]
        span = range(*expected.blocks[block])
        trial = span.start
        values = (np.squeeze(getattr(tally, name)[block]).tolist() for tally in (expected, found))
        in_tally = Mismatch(trial, None, None, f"tally's {name}", *values)
        if len(span) == 1:
            break
        blocks = trial_blocks(span, BLOCKS)
        expected, found = model.tally(campaign, blocks), device.tally(campaign, blocks)

    wanted = model.answers(campaign, trial)
    given = device.answers(campaign, trial, range(campaign.samples))
    for sample, output in np.argwhere(wanted.outputs != given.outputs)[:1].tolist():
        words = (int(each.outputs[sample, output]) for each in (wanted, given))
        return Mismatch(trial, sample, output, "output word", *words)
    for sample in np.flatnonzero(wanted.flagged != given.flagged)[:1].tolist():
        flags = (int(each.flagged[sample]) for each in (wanted, given))
        return Mismatch(trial, sample, 0, "row's flag", *flags)
    return in_tally
