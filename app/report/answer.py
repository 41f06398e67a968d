"""The requirement that a report leads with, and its verdict."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from rbfhil.assessment.failure_rate import FailureRate
from rbfhil.model.campaign import Campaign
from rbfhil.model.faults.kinds import KINDS, NONE
from rbfhil.model.support.arguments import argument
from rbfhil.model.support.errors import InputError
from rbfhil.report.evidence import CAMPAIGNS, Evidence
from rbfhil.requirements.cores import check_core
from rbfhil.requirements.judge import judge
from rbfhil.requirements.requirement import RATES, Requirement
from rbfhil.requirements.verdict import Verdict, together
from rbfhil.running.backends import On
from rbfhil.running.campaigns import run
from rbfhil.sim.gates.sites import CELL_CLASSES, CLASSES

#: Every kind of campaign and class of fault that a report can judge by.
_FAULTS = [name for name in (*CAMPAIGNS, *CLASSES) if name != NONE.name]
_SINGLE_FAULTS = [name for name in CAMPAIGNS if KINDS[name].is_single]
#: The limits that judge each sort. The first is its own.
_OF_CAMPAIGNS = "max_critical", "max_error", "max_flagged"
_OF_CLASSES = "max_failing", "max_error", "max_flagged"


class Answer(NamedTuple):
    verdict: Verdict
    #: The faults that were not asked about, and under which the same limits are missed.
    missed_elsewhere: list[str]


@dataclass(frozen=True)
class Question:
    """A requirement, with the faults that its limits on errors and shares hold for."""

    requirement: Requirement
    faults: list[str]

    @staticmethod
    def of(
        requirement: Requirement | None,
        faults: Sequence[str] | None,
        campaign: Campaign,
        has_upset_rate: bool,
    ) -> Question | None:
        """See `write_report`."""
        named = [faults] if isinstance(faults, str) else list(faults or ())
        if unknown := [name for name in named if name not in _FAULTS]:
            choices = ", ".join(_FAULTS)
            raise InputError(f"{argument('faults')} takes {choices}, not {unknown[0]!r}.")
        if named and not (requirement and requirement.only(*_OF_CAMPAIGNS, *_OF_CLASSES)):
            raise InputError(
                f"{argument('faults')} says where limits such as {argument('max_error')} must "
                "hold, and none was given."
            )
        if requirement is None:
            return None
        check_core(requirement, campaign, has_upset_rate)
        kinds = [name for name in named if name not in CLASSES]
        classes = [name for name in named if name in CLASSES]
        for faults, limits in ((kinds, _OF_CAMPAIGNS), (classes, _OF_CLASSES)):
            if faults and not requirement.only(*limits):
                raise InputError(f"No limit judges {faults[0]} faults. Give {argument(limits[0])}.")
        if not kinds and requirement.only(*_OF_CAMPAIGNS[: 1 if classes else None]):
            kinds = _SINGLE_FAULTS
        if not classes and requirement.max_failing is not None:
            classes = list(CELL_CLASSES)
        return Question(requirement, [name for name in _FAULTS if name in (*kinds, *classes)])

    @property
    def needs_core(self) -> bool:
        return bool(self.requirement.rates or self.classes)

    @property
    def classes(self) -> list[str]:
        """Those of its faults that strike the whole core."""
        return [name for name in self.faults if name in CLASSES]

    def answer(
        self, evidence: Evidence, all_rows: Campaign, rate: FailureRate | None, on: On
    ) -> Answer:
        """The campaigns that are asked about take every row, though the page's others may not."""
        verdicts, elsewhere, core = [], [], evidence.assessment
        if limits := self.requirement.only(*_OF_CAMPAIGNS):
            for name, result in evidence.designs[-1].results.items():
                if name in self.faults:
                    if result.campaign.samples < all_rows.samples:
                        result = run(replace(result.campaign, x=all_rows.x, y=all_rows.y), on)
                    verdicts.append(judge(result, limits, on=on))
                elif name in _FAULTS and judge(result, limits, on=on).answer == "missed":
                    elsewhere.append(name)
        if core and (limits := self.requirement.only(*_OF_CLASSES)):
            findings = judge(core, limits).findings
            missed = {each.faults for each in findings if each.answer == "missed"}
            elsewhere += [name for name in CLASSES if name in missed and name not in self.faults]
            if asked := {name: core.classes[name] for name in CLASSES if name in self.faults}:
                verdicts.append(judge(replace(core, classes=asked), limits))
        if core and (limits := self.requirement.only(*RATES)):
            verdicts.append(judge(core, limits, failure_rate=rate))
        return Answer(together(verdicts), elsewhere)
