"""What result files and checkpoints record to tell one campaign from another."""

import json
from dataclasses import asdict, dataclass, fields
from typing import Any

from rbfhil.model.campaign import Campaign
from rbfhil.model.chosen import Fault
from rbfhil.model.fault_file import fault_entry
from rbfhil.model.files import digest
from rbfhil.model.network import Network
from rbfhil.model.network_file import network_document
from rbfhil.model.rates import Rates
from rbfhil.model.types import Floats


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
    tolerance: float | None
    max_rounding: float | None

    @staticmethod
    def of(campaign: Campaign) -> "Settings":
        given = {field.name: getattr(campaign, field.name) for field in fields(Settings)}
        given |= {"trials": len(campaign.trial_range), "lanes": campaign.lane_count}
        return Settings(**given)

    def to_dict(self) -> dict[str, Any]:
        return asdict(self) | {"chosen": [fault_entry(fault) for fault in self.chosen]}


def network_digest(network: Network) -> str:
    return digest(to_json(network_document(network)))


def data_digest(x: Floats, y: Floats) -> str:
    """Of the numbers themselves, so that it survives saving the file in another form."""
    return digest(*(rows.astype("<f8", copy=False).tobytes() for rows in (x, y)))


def to_json(value: Any, indent: int | None = None) -> str:
    """NumPy's arrays and numbers become lists and plain numbers."""
    return json.dumps(value, indent=indent, allow_nan=False, default=lambda array: array.tolist())
