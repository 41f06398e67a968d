"""The same campaigns on the model and on another back end, and where they first differ."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from rbfhil.campaigns import without_faults
from rbfhil.model.campaign import DEFAULT_TRIALS, Campaign
from rbfhil.model.errors import InputError
from rbfhil.model.faults import BIT_FAULTS, KINDS, Kind
from rbfhil.model.result import mean_mse
from rbfhil.model.sites import bias_site, center_site, gamma_site, weight_site
from rbfhil.model.tally import Tally, trial_blocks
from rbfhil.model.types import Ints, Progress, no_progress
from rbfhil.on import On
from rbfhil.runner import Runner

DEFAULT_SECONDS = 10.0
_BLOCKS = 8
#: Rows give way until this many trials fit the time, but not below the fewest rows.
_WANTED_TRIALS, _FEWEST_TRIALS, _FEWEST_ROWS = 40, 4, 8


@dataclass(frozen=True)
class Mismatch:
    """`sample` and `output` count from 0, and are None where only a sum or a count differs."""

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

    @property
    def label(self) -> str:
        return self.faults if self.bit_fault is None else f"{self.faults} {self.bit_fault}"

    @property
    def coverage(self) -> tuple[str, str]:
        """The trials and the rows, in words."""
        counts = (self.trials, self.all_trials), (self.samples, self.all_samples)
        trials, rows = (f"{n:,}" + (f" of {of:,}" if of and n < of else "") for n, of in counts)
        return trials, rows


@dataclass(frozen=True)
class Comparison:
    backend: str
    checks: tuple[Check, ...]
    #: The MSE of predicting each target's mean.
    baseline_mse: float

    @property
    def equal(self) -> bool:
        return all(check.mismatch is None for check in self.checks)


def compare(
    campaign: Campaign,
    on: str | On = "rtl",
    *,
    faults: Sequence[str] | None = None,
    trials: int | None = None,
    rows: int | None = None,
    seconds: float = DEFAULT_SECONDS,
    progress: Progress = no_progress,
) -> Comparison:
    """Run every kind of campaign, or those in `faults`, with the settings of `campaign`.

    Unless `trials` or `rows` fix them, both are sized to take about `seconds` in all.
    """
    if not 0 < seconds < np.inf or any(count is not None and count < 1 for count in (trials, rows)):
        raise InputError("The seconds, trials and rows of a comparison must be above zero.")
    with open_device(on) as runner:
        variants = _variants(runner.settle(campaign), faults)
        checks: list[Check] = []
        for variant in variants:
            progress(len(checks), len(variants))
            checks.append(check_campaign(runner, variant, seconds / len(variants), trials, rows))
        return Comparison(runner.name, tuple(checks), campaign.baseline_mse)


def open_device(on: str | On) -> Runner:
    runner = Runner(on)
    if runner.name in ("float", "fixed"):
        raise InputError(
            f"'{runner.name}' is a model. Use --on to name an RTL simulator, a netlist or a board."
        )
    return runner


def _variants(campaign: Campaign, faults: Sequence[str] | None) -> list[Campaign]:
    names = ([faults] if isinstance(faults, str) else faults) or [
        name for name in KINDS if name != "chosen" or campaign.chosen
    ]
    variants = []
    for name in names:
        chosen = campaign.chosen if name == "chosen" else ()
        variant = replace(without_faults(campaign), faults=name, chosen=chosen)
        bit_faults = BIT_FAULTS if variant.kind.hits_bits else [variant.bit_fault]
        variants += [replace(variant, bit_fault=bit_fault) for bit_fault in bit_faults]
    return variants


def check_campaign(
    runner: Runner,
    whole: Campaign,
    seconds: float,
    trials: int | None = None,
    rows: int | None = None,
) -> Check:
    whole.check_range()
    kind = whole.kind
    trials, rows = _size(runner, whole, seconds, trials, rows)
    kept = np.linspace(0, whole.samples - 1, rows).round().astype(np.int64)
    campaign = whole if rows == whole.samples else replace(whole, x=whole.x[kept], y=whole.y[kept])
    if kind is Kind.SINGLE_BIT and trials < min(_BLOCKS * whole.bits, whole.possible_trials):
        blocks = _top_bit_blocks(whole, trials)
    else:
        blocks = _spread_blocks(trials, trials if kind.is_random else whole.possible_trials)

    with Runner("fixed") as model:
        expected, found = model.tally(campaign, blocks), runner.tally(campaign, blocks)
        mismatch = _first_mismatch(model, runner, campaign, expected, found)
    if mismatch is not None and mismatch.sample is not None:
        mismatch = replace(mismatch, sample=int(kept[mismatch.sample]))
    return Check(
        whole.faults,
        whole.bit_fault if kind.hits_bits else None,
        int(found.trials.sum()),
        None if kind.is_random else whole.possible_trials,
        rows,
        whole.samples,
        mean_mse(campaign, expected),
        mean_mse(campaign, found),
        mismatch,
    )


def _size(
    runner: Runner, campaign: Campaign, seconds: float, trials: int | None, rows: int | None
) -> tuple[int, int]:
    most = min(trials or DEFAULT_TRIALS, campaign.possible_trials)

    def affordable(rows: int) -> float:
        # Two more trials go on the fault-free outputs and on reading words back.
        return seconds / runner.trial_seconds(campaign, rows) - 2

    if rows is None:
        rows = campaign.samples
        while rows > _FEWEST_ROWS and affordable(rows) < min(most, trials or _WANTED_TRIALS):
            rows = max(_FEWEST_ROWS, rows * 3 // 4)
    rows = min(rows, campaign.samples)
    return min(most, trials or max(_FEWEST_TRIALS, int(affordable(rows)))), rows


def _spread_blocks(trials: int, among: int) -> Ints:
    """Blocks of `trials` in all, from the first of `among` trials to the last."""
    blocks = trial_blocks(range(trials), _BLOCKS)
    gaps = np.arange(len(blocks)) * (among - trials) // max(len(blocks) - 1, 1)
    return blocks + gaps[:, None]


def _top_bit_blocks(campaign: Campaign, trials: int) -> Ints:
    """Too few trials to spread go where they show: the top bits of each sort of stored word."""
    sites, last = campaign.sites, campaign.sites.units - 1
    aims = (
        *(weight_site(sites, 0, 0), gamma_site(sites, last), center_site(sites, last // 2, 0)),
        *(bias_site(sites, 0, 1), weight_site(sites, last, sites.outputs - 1)),
        *(gamma_site(sites, 0), center_site(sites, last, sites.inputs - 1), sites.total - 1),
    )
    chosen = list(dict.fromkeys(aims))[:trials]
    sizes = np.minimum(np.diff(trial_blocks(range(trials), len(chosen)))[:, 0], campaign.bits)
    ends = (np.sort(chosen) + 1) * campaign.bits
    return np.column_stack([ends - sizes, ends])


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
        blocks = trial_blocks(span, _BLOCKS)
        expected, found = model.tally(campaign, blocks), device.tally(campaign, blocks)

    wanted, words = model.outputs(campaign, trial), device.outputs(campaign, trial)
    for sample, output in np.argwhere(wanted != words)[:1].tolist():
        at = sample, output
        return Mismatch(trial, sample, output, "output word", int(wanted[at]), int(words[at]))
    return in_tally
