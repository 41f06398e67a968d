"""One damaged device, repaired: its new network, its errors and the state of its units."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import asdict, dataclass, replace
from sys import float_info
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from rbfhil.model.campaign import Campaign
from rbfhil.model.campaign.readings import mse_by_output
from rbfhil.model.campaign.tally import Backend, Tally
from rbfhil.model.faults.chosen import PLACES, Fault
from rbfhil.model.faults.file import fault_entry
from rbfhil.model.network import Network
from rbfhil.model.numbers.bound import error_bound
from rbfhil.model.numbers.quantise import DRIFT_ROOM
from rbfhil.model.repair.layer import Layer
from rbfhil.model.repair.probing import diagnose, probe
from rbfhil.model.repair.trials import Workshop, benches, check_repairable
from rbfhil.model.support.errors import InputError
from rbfhil.results.replay import checked_trial, trial_faults
from rbfhil.running.backends import BACKENDS, On
from rbfhil.running.runner import Runner


@dataclass(frozen=True)
class Score:
    """How well a device fits some rows."""

    mse: float
    mse_by_output: list[float]
    #: Of a classifier only.
    accuracy: float | None


@dataclass(frozen=True)
class Scores:
    """The device's before and after its repair, and the model's without faults."""

    rows: int
    before: Score
    after: Score
    fault_free: Score


@dataclass(frozen=True, eq=False)
class Repair:
    """A repair of one device, as `repair` returns it.

    Attributes:
        campaign, trial, backend: Whose damage it was, and the name of the back end that ran it.
        network: The network to load into that device. Each copy has become a group of its own,
            with the number that it had as a unit. If nothing `improved`, it is the old network.
        damaged: Whether the device's outputs differed from those of the undamaged network.
        improved: Whether it got new weights. It does only if no output is then further from the
            targets, or from the sound network's answers across the trained range.
        diagnosis: For each unit, "sound", "shifted", "dead" or "stuck".
        calibration: The errors on the rows that the repair learnt from. Its `before`, `after` and
            `fault_free` each have `mse`, `mse_by_output` and `accuracy`.
        test: The same on the rows held out, if there were any.
    """

    campaign: Campaign
    trial: int
    backend: str
    network: Network
    damaged: bool
    improved: bool
    diagnosis: tuple[str, ...]
    calibration: Scores
    test: Scores | None

    @property
    def ran_on(self) -> str:
        """`backend` in plain words, which tell a simulation from a physical board."""
        return BACKENDS[self.backend].ran_on

    @property
    def faults(self) -> tuple[Fault, ...]:
        """The faults that were injected, with the group numbers of the new `network`."""
        faults, copies = trial_faults(self.campaign, self.trial), self.campaign.network.copies
        firsts = np.cumsum(copies) - copies
        return tuple(
            replace(fault, group=firsts[fault.group] + fault.copy, copy=0)
            if self.improved and "group" in PLACES[fault.site]
            else fault
            for fault in faults
        )

    @property
    def exports_as_checked(self) -> bool:
        """Whether `export_core` gives the words that were checked. A large drift changes them."""
        return self.campaign.largest_drift <= DRIFT_ROOM

    @property
    def error_bounds(self) -> dict[str, list[float]] | None:
        """Each output's `error_bound`, "before" and "after"; None if no words hold the network."""
        networks = {"before": self.campaign.network, "after": self.network}
        words = self.campaign.bits, float_info.max
        try:
            return {when: error_bound(each, *words).tolist() for when, each in networks.items()}
        except InputError:
            return None

    def to_dict(self) -> dict[str, Any]:
        """What `rbfhil repair --json` prints."""
        return {
            "campaign": self.campaign.faults,
            "trial": self.trial,
            "backend": self.backend,
            "ran_on": self.ran_on,
            "damaged": self.damaged,
            "improved": self.improved,
            "exports_as_checked": self.exports_as_checked,
            "error_bounds": self.error_bounds,
            "calibration": asdict(self.calibration),
            "test": self.test and asdict(self.test),
            "diagnosis": list(self.diagnosis),
            "faults": [fault_entry(fault) for fault in self.faults],
        }


def repair(
    campaign: Campaign,
    trial: int = 0,
    on: str | On = "fixed",
    *,
    test: tuple[ArrayLike, ArrayLike] | None = None,
) -> Repair:
    """Probe a damaged device, solve for new weights, and check them on that device.

    The repair sees only the device's output words. It assumes that the faults last. It holds the
    device to the sound network's answers across the trained range, so poor rows cannot spoil it.

    Args:
        campaign: The network, the rows to learn from, and the faults. With the kind `none`,
            nothing is injected, and only a device's own damage is repaired. If it has rows to
            `repair` from, those are learnt from, and its own are the default for `test`.
        trial: The trial whose faults damage the device.
        on: The back end that is the device.
        test: Other rows `(x, y)` to measure the errors on as well.

    Example:
        >>> stuck = Campaign(network, x, y, "chosen", chosen=[Fault("unit", "stuck", value=1)])
        >>> repaired = repair(stuck)
        >>> repaired.diagnosis
        ('stuck', 'sound', 'sound', 'sound')
        >>> repaired.calibration.after.mse < repaired.calibration.before.mse
        True
    """
    check_repairable(campaign)
    if campaign.repair is not None:
        campaign, test = campaign.calibration, test or (campaign.x, campaign.y)
    with Runner(on) as runner:
        return repair_on(runner.lend, runner.kind.name, runner.settle(campaign), trial, test)


def repair_on(
    lend: Callable[[Campaign], AbstractContextManager[Backend]],
    name: str,
    campaign: Campaign,
    trial: int,
    test: tuple[ArrayLike, ArrayLike] | None,
) -> Repair:
    """The repair of the device that `lend` gives for any rows, whose back end has this `name`."""
    trials = np.array([checked_trial(campaign, trial)])

    def scores(scored: Campaign, layer: Layer) -> Scores:
        tallies: list[Tally] = []
        with lend(scored) as backend:
            for bench, _ in benches(backend, scored, range(scored.samples)):
                old = bench.coding.present(1)
                parts = (
                    bench.tally(trials, old),
                    bench.tally(trials, layer),
                    bench.sound_tally(),
                )
                for tally, part in zip(tallies, parts, strict=False):
                    tally.absorb(part)
                tallies = tallies or list(parts)
        found = []
        for tally in tallies:
            errors, correct = mse_by_output(scored, tally), int(tally.correct[0])
            accuracy = None if scored.network.classes is None else correct / scored.samples
            found.append(Score(float(errors.mean()), errors.tolist(), accuracy))
        return Scores(scored.samples, *found)

    x, y = campaign.network.sample_rows(*(test or (campaign.x, campaign.y)))
    with lend(campaign) as backend:
        workshop = Workshop(backend, campaign)
        bench, outcome = workshop.bench, workshop.repair(trials)
    improved = bool(outcome.improved[0])
    return Repair(
        campaign,
        int(trials[0]),
        name,
        bench.coding.networks(outcome.values)[0] if improved else campaign.network,
        bool(outcome.damaged[0]),
        improved,
        tuple(diagnose(outcome.probes, probe(bench.sound_device, bench.coding))),
        scores(campaign, outcome.layer),
        test and scores(replace(campaign, x=x, y=y), outcome.layer),
    )
