"""What `assess` gives."""

from dataclasses import dataclass
from typing import Any

from rbfhil.assessment import failure_rate as rates
from rbfhil.assessment.family import clock_for
from rbfhil.assessment.figures import ClassFigures
from rbfhil.export.core import CoreRecord
from rbfhil.model.campaign import Campaign
from rbfhil.model.campaign.tolerance import tolerances_of
from rbfhil.model.faults.protection import Protection
from rbfhil.model.network import Network
from rbfhil.sim.gates.circuit import Resources


@dataclass(frozen=True, eq=False)
class Assessment:
    """What faults do to a whole core, from a simulation of its netlist.

    Args:
        core: The core's `module`, `spec` and the `digest` of its Verilog, and its `fit` if it was
            placed and routed.
        family: The family of FPGAs that the core was synthesised for.
        resources: Its `luts`, `flip_flops`, `block_rams`, `distributed_rams` and `dsps`.
        misfit: Why no part of that family holds the core, if none does. It then gets no verdict.
        rows: How many rows of the data streamed through it.
        all_rows: How many there were.
        seed, tolerance: As they were given.
        classes: For each class of fault, its `sites`, `injected`, `counts`, `cross_section`,
            `parts` and `worst_sites`.
        campaign: The network, its data and the settings, if `assess` took them from a campaign.
        tolerance_is_a_limit: Whether `tolerance` only followed a requirement's `max_error`. It then
            has no say in a verdict on another requirement.
    """

    core: CoreRecord
    family: str
    resources: Resources
    misfit: str | None
    rows: int
    all_rows: int
    seed: int
    tolerance: float | tuple[float, ...] | None
    classes: dict[str, ClassFigures]
    campaign: Campaign | None = None
    tolerance_is_a_limit: bool = False

    @property
    def network(self) -> Network:
        """The network whose words the core holds."""
        return self.core.network

    @property
    def protection(self) -> Protection:
        """What the core does about its own faults."""
        return self.core.spec.protection

    @property
    def lanes(self) -> int:
        """The lanes of a datapath."""
        return self.core.spec.geometry.lanes

    @property
    def cycles_per_row(self) -> int:
        """The clock cycles between two answers."""
        return self.core.spec.row_cycles

    @property
    def loadable(self) -> bool:
        """Whether the core has a load port, which was idle."""
        return self.core.spec.loadable

    def failure_rate(
        self,
        upset_rate: str | float,
        scrub: str | float | None = None,
        clock_mhz: float | None = None,
    ) -> rates.FailureRate:
        """How often the core fails where its bits are upset at this rate.

        Args:
            upset_rate: Such as "1e-7/bit-day" or "75 FIT/Mbit". A number is per bit-day.
            scrub: The time between reloads of the FPGA, such as "10min". A number is in seconds.
                Without it, the share of wrong answers is the mean over a first year.
            clock_mhz: The core's clock, which says how many answers an hour holds. By default 50,
                or what the core reaches if that is less. A faster one is refused.

        Returns:
            `failures_per_hour`, `fit` and `wrong_answers`, each for "silent" and "announced".
        """
        clock = clock_for(self.core, self.family, clock_mhz)
        environment = rates.Environment.of(upset_rate, scrub, clock)
        return rates.failure_rate(self.classes, self.rows, self.cycles_per_row, environment)

    def to_dict(self) -> dict[str, Any]:
        """What `rbfhil assess --json` prints."""
        fit, tolerances = self.core.fit, tolerances_of(self).tolist()
        return {
            "module": self.core.module,
            "digest": self.core.digest,
            "family": self.family,
            "fits": self.misfit is None,
            **({"part": fit.to_dict()} if fit else {}),
            "protect": self.protection.name,
            "loadable": self.loadable,
            "ran_on": "a simulated netlist",
            "bits": self.core.spec.geometry.bits,
            "lanes": self.lanes,
            "cycles_per_row": self.cycles_per_row,
            "rows": self.rows,
            "all_rows": self.all_rows,
            "seed": self.seed,
            "tolerances": [t if t < float("inf") else None for t in tolerances],
            "resources": self.resources._asdict(),
            "classes": {kind: figures.to_dict() for kind, figures in self.classes.items()},
        }
