"""What `assess` gives."""

from dataclasses import dataclass
from typing import Any

from rbfhil.assessment import failure_rate as rates
from rbfhil.assessment.figures import ClassFigures
from rbfhil.model.campaign import Campaign
from rbfhil.model.faults.protection import Protection
from rbfhil.sim.gates.circuit import Resources


@dataclass(frozen=True, eq=False)
class Assessment:
    """What faults do to a whole core, from a simulation of its netlist.

    Args:
        campaign: The network, its data, and the settings that were used.
        family: The family of FPGAs that the core was synthesised for.
        resources: Its `luts`, `flip_flops`, `block_rams`, `distributed_rams` and `dsps`.
        lanes: The lanes of a datapath.
        cycles_per_row: The clock cycles between two answers.
        rows: How many rows of the data streamed through it.
        classes: For each class of fault, its `sites`, `injected`, `counts`, `cross_section`,
            `parts` and `worst_sites`.
        loadable: Whether the core has a load port, which was idle.
    """

    campaign: Campaign
    family: str
    resources: Resources
    lanes: int
    cycles_per_row: int
    rows: int
    classes: dict[str, ClassFigures]
    loadable: bool = False

    @property
    def protection(self) -> Protection:
        """What the core does about its own faults."""
        return self.campaign.protection

    def failure_rate(
        self,
        upset_rate: str | float,
        scrub: str | float | None = None,
        clock_mhz: float = rates.DEFAULT_CLOCK_MHZ,
    ) -> rates.FailureRate:
        """How often the core fails where its bits are upset at this rate.

        Args:
            upset_rate: Such as "1e-7/bit-day" or "75 FIT/Mbit". A number is per bit-day.
            scrub: The time between reloads of the FPGA, such as "10min". A number is in seconds.
                Without it, the share of wrong answers is the mean over a first year.
            clock_mhz: The core's clock, which says how many answers an hour holds.

        Returns:
            `failures_per_hour`, `fit` and `wrong_answers`, each for "silent" and "announced".
        """
        environment = rates.Environment.of(upset_rate, scrub, clock_mhz)
        return rates.failure_rate(self.classes, self.rows, self.cycles_per_row, environment)

    def to_dict(self) -> dict[str, Any]:
        """What `rbfhil assess --json` prints."""
        campaign = self.campaign
        return {
            "family": self.family,
            "protect": self.protection.name,
            "loadable": self.loadable,
            "ran_on": "a simulated netlist",
            "bits": campaign.bits,
            "lanes": self.lanes,
            "cycles_per_row": self.cycles_per_row,
            "rows": self.rows,
            "all_rows": campaign.samples,
            "seed": campaign.seed,
            "tolerances": [t if t < float("inf") else None for t in campaign.tolerances.tolist()],
            "resources": self.resources._asdict(),
            "classes": {kind: figures.to_dict() for kind, figures in self.classes.items()},
        }
