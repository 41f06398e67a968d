"""What result files and checkpoints record to tell one campaign from another."""

import json
from dataclasses import asdict, dataclass, fields, replace
from functools import cache
from typing import Any

import numpy as np

from rbfhil.model.campaign import Campaign
from rbfhil.model.faults.chosen import Fault
from rbfhil.model.faults.file import fault_entry
from rbfhil.model.faults.protection import UNPROTECTED
from rbfhil.model.faults.rates import Rates
from rbfhil.model.network import Network
from rbfhil.model.repair.trials import as_repaired
from rbfhil.model.support.files import digest
from rbfhil.model.support.types import Floats
from rbfhil.running.backends import BackendKind, On, model_for
from rbfhil.running.devices import Device

#: These three are part of the checkpoint's format: with other values, no saved one would resume.
_SPECIMEN_TRIALS, _SPECIMEN_ROWS = 8, 32
_SPECIMEN_SUMS = ("sse", "worst", "masked", "critical", "correct", "saturated", "signature")


@dataclass(frozen=True)
class Settings:
    """The fields of a `Campaign` but its network and rows, with no count left to a default."""

    faults: str
    rates: Rates
    trials: int
    first_trial: int
    seed: int
    bits: int
    lanes: int
    bit_fault: str
    chosen: tuple[Fault, ...]
    tolerance: float | tuple[float, ...] | None
    max_rounding: float | None
    drift_headroom: float | None = None
    #: Whether the trials were conditioned, as none were in files without this key.
    condition_on_hit: bool = False
    custom: tuple[tuple[Fault, ...], ...] = ()
    protect: str = UNPROTECTED.name
    #: Whether its repairs were anchored, as none were in files without this key.
    anchor_repair: bool = False

    @staticmethod
    def of(campaign: Campaign) -> Settings:
        given = {field.name: getattr(campaign, field.name) for field in fields(Settings)}
        given |= {"trials": len(campaign.trial_range), "lanes": campaign.lane_count}
        given["condition_on_hit"] = campaign.is_conditioned
        given["anchor_repair"] &= campaign.repair is not None
        return Settings(**given)

    def to_dict(self) -> dict[str, Any]:
        entries = asdict(replace(self, custom=()))
        entries["chosen"] = [fault_entry(fault) for fault in self.chosen]
        entry = cache(fault_entry)
        entries["custom"] = [[entry(fault) for fault in faults] for faults in self.custom]
        # Left out where they say nothing, so that such a file is as earlier releases wrote it.
        later = ("drift_headroom", "condition_on_hit", "custom", "protect", "anchor_repair")
        entries["protect"] = self.protect != UNPROTECTED.name and self.protect
        return {key: value for key, value in entries.items() if value or key not in later}


def network_digest(network: Network) -> str:
    return digest(to_json(network.to_dict()))


def data_digest(x: Floats, y: Floats) -> str:
    """A hash of the rows' numbers, which stays the same if their file is saved in another form."""
    return digest(*(rows.astype("<f8", copy=False).tobytes() for rows in (x, y)))


def specimen_sums(campaign: Campaign, trials: range, backend: BackendKind) -> list[float]:
    """What this release's model makes of a few of `trials`, on the first rows of `campaign`.

    Random trials run again with frequent faults, since at low rates they might hold none.
    """
    rows = range(min(_SPECIMEN_ROWS, campaign.samples))
    starts = np.unique(np.linspace(trials[0], trials[-1], _SPECIMEN_TRIALS).astype(np.int64))
    variants = [campaign]
    if campaign.kind.is_random:
        variants.append(replace(campaign, rates=Rates(campaign.rates.drift, 0.1, 0.1, 0.02)))
    with Device(On(model_for(backend).name)).open() as opened:
        model = as_repaired(opened, campaign)
        tallies = [model.tally(each, starts[:, None] + np.arange(2), rows) for each in variants]
    return [float(getattr(tally, name).sum()) for tally in tallies for name in _SPECIMEN_SUMS]


def to_json(value: Any, indent: int | None = None) -> str:
    """NumPy's arrays and numbers become lists and plain numbers."""
    return json.dumps(value, indent=indent, allow_nan=False, default=lambda array: array.tolist())
