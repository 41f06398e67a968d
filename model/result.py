"""The figures of a campaign, in the data's units."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from rbfhil.model.campaign import Campaign
from rbfhil.model.faults import Kind
from rbfhil.model.tally import Tally
from rbfhil.model.types import Floats


def output_steps(campaign: Campaign, tally: Tally) -> Floats:
    """What one count of the tally is worth, for each output."""
    if tally.sse.dtype == object:
        return campaign.quantised.output_steps
    return np.ones(campaign.sites.outputs)


def block_mse(campaign: Campaign, tally: Tally) -> Floats:
    squares = tally.sse.astype(np.float64) @ output_steps(campaign, tally) ** 2
    return np.asarray(squares / tally.trials / campaign.y.size)


def mean_mse(campaign: Campaign, tally: Tally) -> float:
    return float(np.average(block_mse(campaign, tally), weights=tally.trials))


@dataclass(frozen=True, eq=False)
class Result:
    campaign: Campaign
    backend: str
    #: Over trials, samples and outputs, against the targets.
    mse: float
    fault_free_mse: float
    #: None from `exact`, which runs no trials.
    tally: Tally | None

    @property
    def trials(self) -> int:
        return 0 if self.tally is None else int(self.tally.trials.sum())

    @property
    def mse_stderr(self) -> float | None:
        """From the spread of the blocks: 0 where nothing is random, None from a single trial."""
        if self.tally is None or not self.campaign.kind.is_random:
            return 0.0
        if len(self.tally.blocks) < 2:
            return None
        squares = self.tally.trials * (block_mse(self.campaign, self.tally) - self.mse) ** 2
        return float(np.sqrt(squares.sum() / (len(squares) - 1) / self.trials))

    @property
    def sse(self) -> int | None:
        """The sum of squared errors in output words, from the bit-exact back ends."""
        if self.tally is None or self.tally.sse.dtype != object:
            return None
        return int(self.tally.sse.sum())

    @property
    def fault_sites(self) -> int | None:
        """The places that a single fault can strike: weights, units, bits or lanes."""
        levels = {Kind.SINGLE_WEIGHT: 1, Kind.SINGLE_BIT: 1, Kind.SINGLE_NEURON: 2}
        each = (levels | {Kind.SINGLE_LANE: 3}).get(self.campaign.kind)
        return None if each is None else self.campaign.possible_trials // each

    def to_dict(self) -> dict[str, Any]:
        """What `rbfhil campaign --json` prints."""
        figures: dict[str, Any] = {
            "faults": self.campaign.faults,
            "backend": self.backend,
            "trials": self.trials,
            "samples": self.campaign.samples,
            "mse": self.mse,
            "mse_stderr": self.mse_stderr,
            "fault_free_mse": self.fault_free_mse,
            "baseline_mse": self.campaign.baseline_mse,
        }
        if self.fault_sites is not None:
            figures["sites"] = self.fault_sites
            figures["sites_x_added_mse"] = self.fault_sites * (self.mse - self.fault_free_mse)
        if self.tally is not None and self.sse is not None:
            figures |= {"sse": self.sse, "saturated": int(self.tally.saturated.sum())}
        return figures
