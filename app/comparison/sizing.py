"""How much of a campaign fits a time, and which of its trials to take."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from time import perf_counter

import numpy as np

from rbfhil.model.campaign import DEFAULT_TRIALS, Campaign
from rbfhil.model.campaign.tally import trial_blocks
from rbfhil.model.numbers.sites import bias_site, center_site, gamma_site, weight_site
from rbfhil.model.support.types import Ints
from rbfhil.running.runner import Runner

BLOCKS = 8
#: Rows give way until this many trials fit the time, but not below the wanted rows.
_WANTED_TRIALS, _WANTED_ROWS = 40, 8
#: Below this many trials, the rows give way altogether.
_FEW_TRIALS = 4
#: What a block's command and its tally put on the bus.
_BLOCK_WORDS = 40


@dataclass
class Budget:
    """The time of a comparison. Checks are sized by estimates, and held to it by the clock.

    A device that keeps its estimated pace so gets the same trials and rows every time.
    """

    seconds: float
    _estimated: float = field(default=0.0, init=False)
    _measured: float = field(default=0.0, init=False)

    def left(self, kept_back: float = 0.0) -> float:
        """The estimated seconds that further checks may be sized to."""
        return self._left(kept_back, max(self._estimated, self._measured))

    def affords(self, estimate: float, kept_back: float = 0.0) -> bool:
        return estimate <= self._left(kept_back, self._measured)

    def promise(self, seconds: float) -> None:
        """Leave at least this much for the checks to come, however slow the earlier ones were."""
        self.seconds = max(self.seconds, self._measured + seconds)

    def _left(self, kept_back: float, spent: float) -> float:
        pace = self._estimated / spent if spent else 1.0
        return (self.seconds - kept_back - spent) * pace

    @contextmanager
    def spending(self, estimate: float) -> Iterator[None]:
        began = perf_counter()
        yield
        # The first check also starts the simulator, which says nothing about its pace.
        self._measured += perf_counter() - began if self._estimated else estimate
        self._estimated += estimate


def loading_seconds(runner: Runner, campaign: Campaign) -> float:
    """The estimated time to write a network's stored words and read them back."""
    return runner.transfer_seconds(campaign, 2 * campaign.sites.total)


def check_seconds(runner: Runner, campaign: Campaign, trials: int, rows: int, blocks: int) -> float:
    sites = campaign.sites
    words = rows * (sites.inputs + 2 * sites.outputs) + (blocks + 2) * _BLOCK_WORDS
    words += len(campaign.drift_table) * campaign.kind.drifts
    # Two more trials go on the fault-free outputs and on reading words back.
    running = (trials + 2) * runner.trial_seconds(campaign, rows)
    return running + runner.transfer_seconds(campaign, words)


def affordable_trials(
    runner: Runner, campaign: Campaign, seconds: float, rows: int, blocks: int = BLOCKS
) -> int:
    spare = seconds - check_seconds(runner, campaign, 0, rows, blocks)
    return int(spare / runner.trial_seconds(campaign, rows))


def size(
    runner: Runner, campaign: Campaign, seconds: float, trials: int | None, rows: int | None
) -> tuple[int, int]:
    """The trials and rows that fit `seconds`, or else one of each. Given ones stay as they are."""
    most = min(trials or DEFAULT_TRIALS, campaign.possible_trials)

    def affordable(rows: int) -> int:
        return affordable_trials(runner, campaign, seconds, rows, min(most, BLOCKS))

    if rows is None:
        rows = campaign.samples
        for wanted, fewest_rows in ((_WANTED_TRIALS, _WANTED_ROWS), (_FEW_TRIALS, 1)):
            while rows > fewest_rows and affordable(rows) < min(most, trials or wanted):
                rows = max(fewest_rows, rows * 3 // 4)
            if trials:
                break
    rows = min(rows, campaign.samples)
    return min(most, trials or max(1, affordable(rows))), rows


def chosen_blocks(campaign: Campaign, trials: int) -> Ints:
    """Blocks of `trials` in all, from the campaign's first trial to its last."""
    every_bit = campaign.possible_trials == len(campaign.stored_sites) * campaign.bits
    if every_bit and trials < min(BLOCKS * campaign.bits, campaign.possible_trials):
        return _top_bit_blocks(campaign, trials)
    among = trials if campaign.kind.is_random else campaign.possible_trials
    blocks = trial_blocks(range(trials), BLOCKS)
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
    in_turn = np.arange(len(aims)) % campaign.protection.channels * sites.total
    stored = np.searchsorted(campaign.stored_sites, aims + in_turn, "right") - 1
    chosen = list(dict.fromkeys(stored.tolist()))[:trials]
    sizes = np.minimum(np.diff(trial_blocks(range(trials), len(chosen)))[:, 0], campaign.bits)
    ends = (np.sort(chosen) + 1) * campaign.bits
    return np.column_stack([ends - sizes, ends])
