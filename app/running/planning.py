"""Cutting a campaign into pieces of work, whose tallies add up to the whole.

Rough guesses at each back end's speed size the pieces. They never change a result.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from math import ceil
from typing import NamedTuple

import numpy as np

from rbfhil.hdl.geometry import Geometry
from rbfhil.model.campaign import Campaign
from rbfhil.model.numbers.sites import Sites
from rbfhil.model.repair.estimate import model_seconds
from rbfhil.model.repair.lessons import lesson_counts
from rbfhil.model.support.types import Ints
from rbfhil.running.devices import Device

#: Enough pieces to keep many workers busy and a progress bar moving.
_PIECES = 64
#: Ctrl-C waits for the pieces under way, so they are short unless a huge network needs more.
_PIECE_SECONDS, _LONGEST_PIECE_SECONDS = 0.5, 2.0
#: Whole tiles of the kernel, few enough to stay in the second-level cache.
_MODEL_ROWS = 1088


class Piece(NamedTuple):
    blocks: Ints
    rows: range


@dataclass(frozen=True, eq=False)
class Plan:
    """The pieces of a campaign, by rows first: a chip must load rows, but draws trials itself."""

    blocks: Ints
    samples: int
    rows_each: int
    trials_each: int

    def __len__(self) -> int:
        trials = int(np.diff(self.blocks).sum())
        return ceil(self.samples / self.rows_each) * ceil(trials / self.trials_each)

    def __iter__(self) -> Iterator[Piece]:
        starts, stops = self.blocks.T
        # Positions count the trials of the blocks, leaving out any gaps between them.
        ends = np.cumsum(stops - starts)
        for first_row in range(0, self.samples, self.rows_each):
            rows = range(first_row, min(first_row + self.rows_each, self.samples))
            for begin in range(0, ends[-1], self.trials_each):
                end = begin + self.trials_each
                met = slice(np.searchsorted(ends, begin, "right"), np.searchsorted(ends, end) + 1)
                shift = (stops[met] - ends[met])[:, None]
                yield Piece(np.clip(self.blocks[met], begin + shift, end + shift), rows)


def trial_seconds(device: Device, campaign: Campaign, rows: int) -> float:
    geometry = device.geometry
    if campaign.repair is not None:
        return _repair_seconds(device, campaign.calibration, rows)
    if geometry is None:
        seconds = _kernel_seconds(campaign.sites, rows, not campaign.kind.is_single)
        return seconds * campaign.protection.channels / device.on.kind.pace
    turnarounds = campaign.host_writes_faults * ceil(rows / geometry.chunk_rows(campaign.sites))
    running = cycle_seconds(device) * geometry.campaign_cycles(campaign, rows)
    return running + turnarounds * device.on.kind.turnaround_seconds


def _repair_seconds(device: Device, calibration: Campaign, rows: int) -> float:
    if device.geometry is None:
        return model_seconds(calibration, rows)
    runs = 2 * calibration.sites.units + 8
    each = trial_seconds(device, calibration, sum(lesson_counts(calibration)[:2]))
    each += device.on.kind.turnaround_seconds
    return runs * each + trial_seconds(device, calibration, rows)


def cycle_seconds(device: Device) -> float:
    return _logic_size(device.design) / _logic_size(Geometry()) / device.on.kind.pace


def _logic_size(geometry: Geometry) -> float:
    return 16 + geometry.protection.total_lanes(geometry.lanes) * (3 + geometry.inputs_per_cycle)


def _kernel_seconds(sites: Sites, rows: int, all_units: bool) -> float:
    scoring = 1e-7 + 3e-9 * rows * sites.outputs
    return scoring + all_units * (6e-10 * rows * sites.units + (4e-9 + 5e-11 * rows) * sites.total)


def plan_work(device: Device, campaign: Campaign, blocks: Ints) -> Plan:
    """The plan does not depend on the number of workers, so neither does a sum of floats."""
    if device.geometry is None:
        rows = min(_MODEL_ROWS, campaign.samples)
        # A piece begins with a fault-free pass, which should stay a small part of it.
        fault_free = _kernel_seconds(campaign.sites, rows, all_units=True)
        shortest = min(0.02 + 32 * fault_free, _LONGEST_PIECE_SECONDS)
    else:
        rows = min(device.geometry.chunk_rows(campaign.sites), campaign.samples)
        shortest = device.on.kind.shortest_piece_seconds
    if campaign.repair is not None:  # each piece repairs its trials, so it scores all their rows
        rows = campaign.samples
        shortest = max(shortest, min(8 * trial_seconds(device, campaign, rows), _PIECE_SECONDS))
    each = trial_seconds(device, campaign, rows)
    total = each * (blocks[:, 1] - blocks[:, 0]).sum() * campaign.samples / rows
    seconds = max(shortest, min(total / _PIECES, _PIECE_SECONDS))
    return Plan(blocks, campaign.samples, rows, max(1, int(seconds / each)))
