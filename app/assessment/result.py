"""What `assess` gives."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from rbfhil.assessment.die import Die
from rbfhil.assessment.environment import Environment, Time, UpsetRate, check_environment
from rbfhil.assessment.failure_rate import Exposure, FailureRate
from rbfhil.assessment.family import clock_for
from rbfhil.assessment.figures import ClassFigures
from rbfhil.assessment.pairs import PairFigures, neighbours_factor
from rbfhil.assessment.shares import total
from rbfhil.export.core import CoreRecord
from rbfhil.model.campaign import Campaign
from rbfhil.model.campaign.tolerance import tolerances_of
from rbfhil.model.faults.protection import Protection
from rbfhil.model.network import Network
from rbfhil.model.support.arguments import argument
from rbfhil.model.support.errors import InputError
from rbfhil.model.support.estimate import Estimate
from rbfhil.model.support.notation import Brief, Table, ranged
from rbfhil.sim.gates.circuit import Resources
from rbfhil.sim.gates.sites import CONFIGURATION, MEDIA


@dataclass(frozen=True, eq=False, repr=False)
class Assessment(Brief):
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
        pairs: For a routed core, what two upsets do together that neither does alone.
        die: For a routed core, its `spots` and `worst_nets`, where the failing bits lie.
        campaign: The network, its data and the settings, if `assess` took them from a campaign.
        tolerance_is_a_limit: Whether `tolerance` only followed a requirement's `max_error`. It then
            has no say in a verdict on another requirement.
        route: Makes `routed`, if the core was not routed and its rows are at hand.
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
    pairs: dict[str, PairFigures]
    die: Die | None
    campaign: Campaign | None = None
    tolerance_is_a_limit: bool = False
    route: Callable[[], Assessment] | None = field(default=None, repr=False)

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

    @cached_property
    def routed(self) -> Assessment:
        """This assessment if its core was routed, and else a new one on the smallest part."""
        if self.core.fit is not None:
            return self
        if self.route is None:
            raise InputError(
                "Most upsets that fail a core strike its routing, so a failure rate needs a routed "
                f"core. Assess it again with {argument(board='auto')}, or with your board."
            )
        return replace(self.route(), tolerance_is_a_limit=self.tolerance_is_a_limit)

    @property
    def neighbours(self) -> Estimate | None:
        """How many times as often two adjacent configuration bits fail the core silently as one.

        It is None if they were not tried, or if single bits might never fail.
        """
        if "neighbours" not in self.pairs:
            return None
        single = total(self.classes[kind].cross_section for kind in MEDIA[CONFIGURATION])
        return neighbours_factor(self.pairs["neighbours"], single)

    def failure_rate(
        self,
        upset_rate: UpsetRate,
        scrub: Time = None,
        clock_mhz: float | None = None,
        reload: Time = None,
    ) -> FailureRate:
        """How often the core fails where its bits are upset at this rate.

        The figures are those of `routed`, so a core that had no board is routed and assessed first.

        Args:
            upset_rate: Such as "1e-7/bit-day" or "75 FIT/Mbit". A number is per bit-day. A mapping
                gives one each for "configuration", "memory" and "flip-flop".
            scrub: The time in which a scrubber mends the configuration, and nothing else, such as
                "10min". A number is in seconds.
            clock_mhz: The core's clock, which says how many answers an hour holds. By default 50,
                or what the core reaches if that is less. A faster one is refused.
            reload: The time between reloads of the FPGA, which mend everything. Without it, the
                figures are the mean over a first year.

        Returns:
            `failures_per_hour`, `fit`, `mttf_hours` and `wrong_answers`, each for "silent" and
            "announced", and the `parts` for an FMEDA.
        """
        check_environment(upset_rate, scrub, clock_mhz, reload)
        routed = self.routed
        assert routed.core.fit is not None
        # Memory in logic cells is upset as the configuration is.
        rams = {
            "memory": routed.resources.block_rams,
            CONFIGURATION: routed.resources.distributed_rams,
        }
        return Exposure(
            routed.classes,
            routed.pairs,
            Environment.of(upset_rate, scrub, clock_for(routed.core.fit, clock_mhz), reload),
            routed.rows,
            self.cycles_per_row,
            self.core.spec.healing_cycles,
            self.protection.announces,
            tuple(medium for medium, count in rams.items() if count) or ("memory",),
        ).failure_rate()

    def summary(self) -> tuple[str, Table]:
        rows = [
            (kind, each.sites, each.injected, ranged(each.cross_section))
            for kind, each in self.classes.items()
        ]
        where = self.core.fit.part.title if self.core.fit else f"{self.family} family"
        sentence = (
            f"{self.core.module} for the {where}, on {self.rows:,} of {self.all_rows:,} rows."
        )
        return sentence, Table(("class", "sites", "injected", "sites that fail it silently"), rows)

    def _of_the_routed_core(self) -> dict[str, Any]:
        if self.die is None:
            return {}
        return {
            "routing_is_estimated": self.die.is_estimate,
            "worst_nets": [net._asdict() for net in self.die.worst_nets],
            "pairs": {sort: figures.to_dict() for sort, figures in self.pairs.items()},
            **(factor.entries("neighbours_factor") if (factor := self.neighbours) else {}),
        }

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
            "checked_ports": self.core.spec.checked_ports,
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
            **self._of_the_routed_core(),
        }
