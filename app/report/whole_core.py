"""The exported core that a report is about, and its assessment."""

from dataclasses import dataclass, replace
from typing import Self

from rbfhil.assessment.assess import assess_core
from rbfhil.assessment.duty import AUTOMATIC, Duty, checked_part
from rbfhil.assessment.family import checked_family, no_verdict, sure_misfit
from rbfhil.assessment.result import Assessment
from rbfhil.assessment.subject import DEFAULT_SECONDS
from rbfhil.boards.board import Part
from rbfhil.export.core import Core, core_of
from rbfhil.hdl.ip.choice import core_spec
from rbfhil.model.campaign import Campaign
from rbfhil.model.network.schedule import cycles_per_inference
from rbfhil.model.support.arguments import whole_number
from rbfhil.model.support.errors import InputError
from rbfhil.model.support.files import StrPath
from rbfhil.sim.gates.netlist import FAMILIES

_BRIEF_SECONDS = 8.0
#: A larger core would keep a report waiting for minutes.
_MOST_CYCLES, _MOST_LANES = 1000, 32


@dataclass(frozen=True)
class WholeCore:
    """The first fields are arguments of `write_report`."""

    core: Core | None
    board: Part | StrPath | None
    family: str | None
    injections: int | None
    clock_mhz: float | None
    assessed: Assessment | None
    #: The page gives a verdict, so its core must fit a part.
    is_judged: bool
    #: Unless that verdict rests on the assessment, it gets less time.
    is_brief: bool

    def __post_init__(self) -> None:
        if self.injections is not None:
            whole_number("injections", self.injections, 1)
        if self.assessed and self.assessed.core.digest != (self.core and self.core.digest):
            raise InputError("The assessment is not of this report's core.")
        if self.family is not None:
            checked_part(self._family, self.board)

    @property
    def _family(self) -> str | None:
        return None if self.family == AUTOMATIC else self.family

    def settled(self, campaign: Campaign) -> tuple[Campaign, Self]:
        """With the core placed and routed for any board, and the campaign on its lanes."""
        core = self.core
        if core is not None:
            core.check_campaign(campaign)
        if self.board not in (None, AUTOMATIC):
            core = core_of(campaign, self.board) if core is None else core.on(self.board)
            campaign = replace(campaign, lanes=campaign.lanes or core.spec.geometry.lanes)
        if self.is_judged and (core or self.family) and not (core and core.fit):
            self._check_might_fit(campaign)
        return campaign, replace(self, core=core)

    def _check_might_fit(self, campaign: Campaign) -> None:
        """This holds for a core that is too large to assess, too."""
        if self.core is None:
            spec = core_spec(campaign.quantised, campaign.lanes, protect=campaign.protect)
        else:
            spec = self.core.spec
        family = self._family or FAMILIES[-1]
        if reason := sure_misfit(spec, family):
            raise no_verdict(reason, family)

    def is_assessed(self, campaign: Campaign) -> bool:
        sites, lanes = campaign.sites, campaign.lanes_in_use
        cycles = cycles_per_inference(sites.units, sites.inputs, sites.outputs, lanes)
        cycles = cycles if self.core is None else self.core.spec.row_cycles
        is_quick = cycles <= _MOST_CYCLES and campaign.protection.total_lanes(lanes) <= _MOST_LANES
        return self.assessed is not None or (self.family is not None and is_quick)

    def assessment(self, campaign: Campaign, jobs: int | None) -> Assessment | None:
        if self.assessed is not None or not self.is_assessed(campaign):
            return self.assessed
        board = AUTOMATIC if self.board == AUTOMATIC else None
        core = Duty.of(campaign, self.core, self._family, board).core
        return assess_core(
            core,
            campaign.x,
            family=checked_family(core, self._family, self.is_judged, self.clock_mhz),
            seed=campaign.seed,
            tolerance=campaign.tolerance,
            injections=self.injections,
            seconds=_BRIEF_SECONDS if self.is_brief else DEFAULT_SECONDS,
            jobs=jobs,
        )
