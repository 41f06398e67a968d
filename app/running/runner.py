"""A back end held open, which runs campaigns in pieces on as many workers as it has."""

from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, ExitStack
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import TYPE_CHECKING, Any, cast

import numpy as np
from numpy.typing import NDArray

from rbfhil.model.backends.floating import refuse_hardware_faults
from rbfhil.model.campaign import Campaign
from rbfhil.model.campaign.tally import Answers, Backend, Tally, single_trial_blocks
from rbfhil.model.repair.trials import as_repaired, check_repairable
from rbfhil.model.support.errors import InputError
from rbfhil.model.support.types import Ints
from rbfhil.running.backends import BOARD, VIRTUAL_BOARD, BackendKind, On, as_on
from rbfhil.running.cluster import connect_dask, on_cluster
from rbfhil.running.devices import Device, device_for
from rbfhil.running.planning import Piece, Plan, cycle_seconds, plan_work, trial_seconds
from rbfhil.running.workers import BackendPool, Job, Task, local_cores, locally, perform_alone

if TYPE_CHECKING:
    from rbfhil.hdl.host.driver import Driver

#: Trials times outputs in one part of `each_trial`.
_VALUES_AT_ONCE = 1 << 17


def _tally(backend: Backend, campaign: Campaign, piece: Piece) -> Tally:
    return as_repaired(backend, campaign).tally(campaign, *piece)


def _answers(backend: Backend, campaign: Campaign, piece: Piece) -> Answers:
    return as_repaired(backend, campaign).answers(campaign, int(piece.blocks[0, 0]), piece.rows)


class Runner(ExitStack):
    """Runs campaigns on one back end. Its simulators start on first use and end with the `with`."""

    def __init__(self, on: str | On = "fixed") -> None:
        super().__init__()
        self.on = as_on(on).resolved()
        if self.on.kind.opener is None:
            raise InputError(f"'{self.on.backend}' is a formula: it has no trials and no outputs.")
        self._pool = self.enter_context(BackendPool())
        self._dask: Any = None
        self._held: Device | None = None

    @property
    def kind(self) -> BackendKind:
        """The back end as results record it. A board's handshake tells whether it is virtual."""
        if self.on.kind.design != "flashed":
            return self.on.kind
        return VIRTUAL_BOARD if self._board().simulated else BOARD

    @property
    def bit_exact(self) -> bool:
        return self.on.kind.bit_exact

    def device(self, campaign: Campaign) -> Device:
        if self.on.kind.design == "flashed":
            return Device(replace(self.on, backend=self.kind.name), self._board().geometry)
        return self._held or device_for(self.on, campaign)

    def hold(self, campaign: Campaign) -> Device:
        """Run all later campaigns on the device for this one, though a smaller would do."""
        self._held = self.device(campaign)
        return self._held

    def lend(self, campaign: Campaign) -> AbstractContextManager[Backend]:
        """The back end itself, for work that cannot be cut into pieces."""
        self._check(campaign)
        return self._pool.lend(self._as_opened(self.device(campaign)))

    def _as_opened(self, device: Device) -> Device:
        """A board was opened before its geometry was known."""
        return Device(self.on) if self.on.kind.design == "flashed" else device

    def _check(self, campaign: Campaign) -> None:
        """A refusal comes now, not from a worker after hours of earlier rows."""
        if campaign.repair is not None:
            check_repairable(campaign)
        if self.bit_exact:
            campaign.check_range()
        else:
            refuse_hardware_faults(campaign, self.on.backend)

    def _board(self) -> Driver:
        with self._pool.lend(Device(self.on)) as driver:
            return cast("Driver", driver)

    def settle(self, campaign: Campaign) -> Campaign:
        """`campaign` with this back end's lanes, if it names none of its own."""
        geometry = self.device(campaign).geometry
        if geometry is None or campaign.lanes is not None or geometry.lanes == campaign.lane_count:
            return campaign
        return replace(campaign, lanes=geometry.lanes)

    def trial_seconds(self, campaign: Campaign, rows: int) -> float:
        return trial_seconds(self.device(campaign), campaign, rows)

    def transfer_seconds(self, campaign: Campaign, words: int) -> float:
        """A word on the bus takes about half as long as a cycle in which the lanes work."""
        return words * cycle_seconds(self.device(campaign)) / 2

    def plan(self, campaign: Campaign, blocks: Ints) -> Plan:
        return plan_work(self.device(campaign), campaign, blocks)

    def parts(self, campaign: Campaign, plan: Plan, skip: int = 0) -> Iterator[Tally]:
        """The tally of each piece of `plan` after the first `skip`, in order."""
        return self._map(_tally, campaign, plan, islice(plan, skip, None))

    def tally(self, campaign: Campaign, blocks: Ints, in_one_piece: bool = False) -> Tally:
        total = Tally.empty(blocks, campaign.sites.outputs, self.bit_exact)
        plan = self.plan(campaign, blocks)
        if in_one_piece:
            plan = replace(plan, rows_each=campaign.samples, trials_each=int(total.trials.sum()))
        for part in self.parts(campaign, plan):
            total.absorb(part)
        return total

    def each_trial(self, campaign: Campaign, trials: range) -> Iterator[Tally]:
        """Tallies with a block for each of `trials`, in parts so that memory stays small."""
        step = _VALUES_AT_ONCE // campaign.sites.outputs
        for first in range(0, len(trials), step):
            yield self.tally(campaign, single_trial_blocks(trials[first : first + step]))

    def outputs(self, campaign: Campaign, trial: int) -> NDArray[Any]:
        return self.answers(campaign, trial).outputs

    def answers(self, campaign: Campaign, trial: int, rows: range | None = None) -> Answers:
        plan = self.plan(campaign, np.array([[trial, trial + 1]]))
        pieces = plan if rows is None else [Piece(plan.blocks, rows)]
        parts = self._map(_answers, campaign, plan, pieces)
        return Answers(*map(np.concatenate, zip(*parts, strict=True)))

    def _map(
        self, task: Task, campaign: Campaign, plan: Plan, pieces: Iterable[Piece]
    ) -> Iterator[Any]:
        self._check(campaign)
        device = self.device(campaign)
        # Only a script with a main guard can start processes, so they must be asked for.
        jobs = self.on.jobs or (1 if self.on.kind.workers == "processes" else local_cores())
        jobs = min(jobs, len(plan)) if self.on.is_divisible else 1
        if self.on.scheduler is not None:
            self._dask = self._dask or self.enter_context(connect_dask(self.on.scheduler))
            seconds = plan.trials_each * trial_seconds(device, campaign, plan.rows_each)
            work = partial(perform_alone, Job(device, task, campaign))
            return on_cluster(self._dask, work, pieces, len(plan), seconds)
        return locally(self._pool, Job(self._as_opened(device), task, campaign), pieces, jobs)
