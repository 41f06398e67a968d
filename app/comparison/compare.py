"""A whole comparison: the user's campaigns, then the directed checks, within a time."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from rbfhil.comparison.check import Check, label, run_check
from rbfhil.comparison.directed import Directed, directed_campaigns, long_block
from rbfhil.comparison.sizing import (
    Budget,
    affordable_trials,
    check_seconds,
    chosen_blocks,
    loading_seconds,
    size,
)
from rbfhil.model.campaign import Campaign
from rbfhil.model.campaign.tally import trial_blocks
from rbfhil.model.faults.kinds import KINDS
from rbfhil.model.support.arguments import argument, whole_number
from rbfhil.model.support.errors import InputError
from rbfhil.model.support.notation import Brief, Table, counted
from rbfhil.model.support.types import Ints, Progress, no_progress
from rbfhil.running.backends import BACKENDS, On
from rbfhil.running.runner import Runner

DEFAULT_SECONDS = 10.0
#: Stands for all the directed checks among the names of campaigns.
DIRECTED = "directed"
#: The long block's part of the time, and the most that all directed checks may set aside.
_LONG_SHARE, _DIRECTED_SHARE = 0.15, 0.5
_LONGEST_BLOCK = 2**24


class Compared(Brief):
    """What follows from the `checks` that ran on a `backend`, each with any `mismatch`."""

    backend: str
    checks: tuple[Any, ...]

    @property
    def ran_on(self) -> str:
        """`backend` in plain words, which tell a simulation from a physical board."""
        return BACKENDS[self.backend].ran_on

    @property
    def equal(self) -> bool:
        """Whether every check that ran gave the model's bits."""
        return all(check.mismatch is None for check in self.checks)

    def summary(self) -> tuple[str, Table]:
        rows = [(check.label, check.mismatch) for check in self.checks if check.mismatch]
        answer = "equals" if self.equal else "differs from"
        return (
            f"The model {answer} {self.ran_on}, in {counted(len(self.checks), 'check')}.",
            Table(("check", "first mismatch"), rows),
        )


@dataclass(frozen=True, repr=False)
class Comparison(Compared):
    """What `compare` found. The verdict is `equal`.

    Attributes:
        backend: The name of the back end that was compared with the model.
        checks: A `Check` for each campaign and then for each directed check, with the trials and
            rows that it covered and its first `mismatch`, if any.
        baseline_mse: The MSE of predicting each target's mean.
        not_run: The labels of the checks for which the time was too short.
    """

    backend: str
    checks: tuple[Check, ...]
    baseline_mse: float
    not_run: tuple[str, ...] = ()

    @property
    def campaigns(self) -> list[Check]:
        """The checks on the user's own network and rows."""
        return [check for check in self.checks if check.aim is None]

    @property
    def directed(self) -> list[Check]:
        """The checks on made-up networks."""
        return [check for check in self.checks if check.aim is not None]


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
    """Check that a simulator or a board gives the same bits as the model.

    It runs every kind of campaign on the given network and rows. Directed checks follow, in which
    small made-up networks reach the corners of the same design.

    Args:
        campaign: The network, rows and settings. Its own kind of fault does not matter.
        on: An RTL simulator, a netlist or a board.
        faults: Only these kinds. The name "directed" stands for the directed checks.
        trials: The most trials of each campaign, whatever the time.
        rows: The most rows, evenly spaced, whatever the time.
        seconds: The time for all checks, not counting the simulator's start. The first check
            always runs; any other that does not fit is named in `not_run`.
        progress: Called with the checks done and their number.

    Example:
        >>> compare(Campaign(network, x, y), on="icarus", seconds=1).equal
        True
    """
    if not 0 < seconds < np.inf or 0 in (trials, rows):
        raise InputError("The seconds, trials and rows of a comparison must be above zero.")
    trials = trials and whole_number("trials", trials, 1)
    rows = rows and whole_number("rows", rows, 1)
    names = [faults] if isinstance(faults, str) else list(faults or _all_names(campaign))
    with open_device(on) as runner:
        campaign = runner.settle(campaign)
        geometry = runner.hold(campaign).design
        variants = [each for name in names if name != DIRECTED for each in campaign.of_kind(name)]
        directed = directed_campaigns(geometry) if DIRECTED in names else []
        session = _Session(runner, seconds, progress, len(variants + directed) + bool(directed))

        kept_back = sum(map(session.whole_seconds, directed)) + _LONG_SHARE * seconds
        kept_back = min(kept_back, _DIRECTED_SHARE * seconds) if directed else 0
        session.check_campaigns(variants, kept_back, trials, rows)
        for each in directed:
            session.check_whole(each)
        if directed:
            session.check_long(long_block(geometry))
        checks, not_run = tuple(session.checks), tuple(session.not_run)
        return Comparison(runner.kind.name, checks, campaign.baseline_mse, not_run)


def open_device(on: str | On) -> Runner:
    runner = Runner(on)
    if runner.on.kind.design is None:
        raise InputError(
            f"'{runner.on.backend}' is a model. "
            f"Use {argument('on')} to name an RTL simulator, a netlist or a board."
        )
    return runner


def check_campaign(runner: Runner, campaign: Campaign, seconds: float) -> Check:
    """As much of one campaign as fits `seconds`."""
    trials, rows = size(runner, campaign, seconds, None, None)
    return run_check(runner, campaign, chosen_blocks(campaign, trials), rows)


def _all_names(campaign: Campaign) -> list[str]:
    kinds = [kind for kind in KINDS.values() if kind is campaign.kind or not kind.takes_faults]
    return [*(kind.name for kind in kinds), DIRECTED]


class _Session:
    """Runs checks one after another on one budget, and notes those that do not fit it."""

    def __init__(self, runner: Runner, seconds: float, progress: Progress, count: int) -> None:
        self._runner, self._budget = runner, Budget(seconds)
        self._long_seconds = _LONG_SHARE * seconds
        self._progress, self._count = progress, count
        self.checks: list[Check] = []
        self.not_run: list[str] = []

    def check_campaigns(
        self, variants: list[Campaign], kept_back: float, trials: int | None, rows: int | None
    ) -> None:
        """Divide all but `kept_back` of the time among `variants`. Each passes on what it saves."""
        runner, budget = self._runner, self._budget
        for done, variant in enumerate(variants):
            variant.check_range()
            loading = 0.0 if done else loading_seconds(runner, variant)
            share = (budget.left(kept_back) - loading) / (len(variants) - done)
            its_trials, its_rows = size(runner, variant, share, trials, rows)
            blocks = chosen_blocks(variant, its_trials)
            estimate = loading + check_seconds(runner, variant, its_trials, its_rows, len(blocks))
            # What the user has fixed runs whatever the time. Fixed trials take none from the rest.
            fits = bool(trials or rows) or budget.affords(estimate, kept_back)
            self._run(variant, blocks, its_rows, None if trials else estimate, fits)
        # A busy machine must not crowd out the directed checks, which find the most.
        budget.promise(_DIRECTED_SHARE * budget.seconds)

    def whole_seconds(self, campaign: Directed) -> float:
        runner, trials = self._runner, len(campaign.trial_range)
        running = check_seconds(runner, campaign, trials, campaign.samples, campaign.blocks)
        return loading_seconds(runner, campaign) + running

    def check_whole(self, campaign: Directed) -> None:
        blocks = trial_blocks(campaign.trial_range, campaign.blocks)
        estimate = self.whole_seconds(campaign)
        self._run(campaign, blocks, campaign.samples, estimate, self._budget.affords(estimate))

    def check_long(self, campaign: Directed) -> None:
        """Check one long block, with as many trials as its share of the time allows."""
        seconds = min(self._budget.left(), self._long_seconds)
        seconds -= loading_seconds(self._runner, campaign)
        trials = affordable_trials(self._runner, campaign, seconds, campaign.samples, blocks=1)
        self.check_whole(replace(campaign, trials=min(max(trials, 1), _LONGEST_BLOCK)))

    def _run(
        self, campaign: Campaign, blocks: Ints, rows: int, estimate: float | None, fits: bool
    ) -> None:
        self._progress(len(self.checks) + len(self.not_run), self._count)
        if fits or not self.checks:
            spending = None if estimate is None else self._budget.spending(estimate)
            self.checks.append(run_check(self._runner, campaign, blocks, rows, spending))
        else:
            self.not_run.append(label(campaign))
