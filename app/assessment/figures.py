"""The figures of one class of faults: its outcomes, its cross-section and its worst sites."""

from dataclasses import asdict, dataclass
from typing import Any, Self

import numpy as np

from rbfhil.assessment.failures import Failures
from rbfhil.assessment.shares import share_of
from rbfhil.assessment.subject import Subject
from rbfhil.assessment.sums import ANSWER_COUNTS, COUNTS, DOUBTS, OUTCOMES, Sums
from rbfhil.model.support.estimate import Estimate
from rbfhil.model.support.types import Ints
from rbfhil.sim.gates.effects import Effect
from rbfhil.sim.gates.job import Job
from rbfhil.sim.gates.names import PARTS

_WORST_SITES = 10


@dataclass(frozen=True)
class Outcomes:
    """What became of the faults in a whole class, or in one part of the design."""

    sites: int
    #: The sites at which a fault changes anything.
    active: int
    injected: int
    #: The number of faults with each outcome: masked, tolerable, flagged, critical and hung.
    counts: dict[str, int]
    #: The sites times the share of faults that are critical or hung: the silent failures.
    cross_section: Estimate
    #: The same for the faults that are flagged, harmful or not: each costs availability.
    announced_cross_section: Estimate
    #: The faults that are silent, announced or hung only in a less likely reading. They count
    #: towards the high end of an interval.
    doubts: dict[str, int]
    #: The sites at which a harmless fault makes the core show a channel as failed, and those at
    #: which one changes the netlist without any sign.
    outvoted: float
    unseen: float

    def section(self, sort: str) -> Estimate:
        """The "silent" or the "announced" cross-section."""
        return self.cross_section if sort == "silent" else self.announced_cross_section

    def to_dict(self) -> dict[str, Any]:
        figures: dict[str, Any] = {"sites": self.sites, "injected": self.injected, **self.counts}
        figures |= {"active": self.active, "doubtful": self.doubts["silent"]}
        for name in ("cross_section", "announced_cross_section"):
            figures |= getattr(self, name).entries(name)
        return figures


@dataclass(frozen=True)
class WorstSite:
    """A site at which faults failed the core silently."""

    name: str
    part: str
    injected: int
    failures: int
    #: The silent critical answers of an injection here, on average.
    critical_answers: float
    #: The number of one injection that failed, for `replay_fault`.
    injection: int


@dataclass(frozen=True)
class ClassFigures(Outcomes):
    """One class of faults. The cross-sections of its `parts` add up to its own."""

    #: How many different faults there are: sites, times cycles for an upset.
    population: int
    parts: dict[str, Outcomes]
    worst_sites: tuple[WorstSite, ...]
    #: Each output's largest error, in the data's units.
    worst_errors: tuple[float, ...]
    #: The same for the answers that the core did not announce.
    worst_silent_errors: tuple[float, ...]
    #: The same in any reading of the faults.
    worst_conceivable_errors: tuple[float, ...]
    #: The sums of `ANSWER_COUNTS`, from which the share of wrong answers follows.
    answers: dict[str, float]
    #: How many rows the faults met, if those were not all.
    sampled_rows: int | None = None
    #: The faults of a larger search, which met all rows only if they failed on the first few, and
    #: those of them that failed silently. It sharpens the cross-section, but not its high end.
    searched: int = 0
    found_by_search: int = 0
    #: Those of them that hung the core.
    hung_in_search: int = 0

    @property
    def exhaustive(self) -> bool:
        """Whether every fault of the class was tried."""
        return self.injected == self.population

    def share(self, count: float, doubtful: int = 0) -> Estimate:
        """The share of all the class's faults that `count` of those injected stand for."""
        return share_of(count, self.injected, self.population, self.sampled_rows, doubtful)

    @classmethod
    def of(
        cls, sums: Sums, subject: Subject, kind: str, failures: Failures, search: Sums | None
    ) -> Self:
        job, steps = subject.job, subject.design.quantised.output_steps
        sites, population = job.circuit.sites[kind], job.population(kind)
        sampled_rows = subject.sampled_rows

        def section(count: int, doubtful: int, most: int) -> Estimate:
            share = share_of(count, sums.injected, population, sampled_rows, doubtful)
            found = share.times(len(sites))
            return Estimate.between(
                found.value, found.low, max(found.value, min(found.high, float(most)))
            )

        found = search or sums

        def raised(section: Estimate, is_own: Any, searched: Any) -> Estimate:
            if search is None:
                return section
            count, value = searched[COUNTS.index("silent")], float(failures.weights[is_own].sum())
            seen = share_of(count, search.injected, population, sampled_rows).times(len(sites))
            ends = min(value, max(seen.low, section.low)), max(section.high, value)
            return Estimate.between(value, *ends)

        def outcomes(is_own: Any, row: Any, searched: Any) -> Outcomes:
            own_sites = int(is_own.sum())
            counts = dict(zip(COUNTS, row.tolist(), strict=True))
            doubts = {name: counts[f"doubt_{name}"] for name in DOUBTS}
            alarms = own_sites * subject.design.protection.announces
            return Outcomes(
                own_sites,
                int((sites.effects.kinds[is_own] != Effect.IDLE).sum()),
                counts["injected"],
                {name: counts[name] for name in OUTCOMES},
                raised(section(counts["silent"], doubts["silent"], own_sites), is_own, searched),
                section(counts["flagged"], doubts["announced"], alarms),
                doubts,
                *(len(sites) * counts[n] / max(sums.injected, 1) for n in ("outvoted", "unseen")),
            )

        in_parts = [sites.parts == part for part in range(len(PARTS))]
        whole = sums.by_part.sum(axis=0)
        searched = found.by_part.sum(axis=0)
        worst_silent = np.maximum(sums.worst_silent, found.worst_silent)
        conceivable = np.maximum(worst_silent, sums.doubt_silent)
        # A search sees only some of the answers that its faults spoil.
        spoilt = np.maximum(whole, searched * sums.injected / max(found.injected, 1))
        return cls(
            **vars(outcomes(np.ones(len(sites), np.bool_), whole, searched)),
            population=population,
            parts=dict(
                zip(
                    PARTS,
                    map(outcomes, in_parts, sums.by_part, found.by_part, strict=True),
                    strict=True,
                )
            ),
            worst_sites=_worst_sites(failures.by_site, job, kind),
            worst_errors=tuple((np.maximum(sums.worst, found.worst) * steps).tolist()),
            worst_silent_errors=tuple((worst_silent * steps).tolist()),
            worst_conceivable_errors=tuple((conceivable * steps).tolist()),
            answers={name: float(spoilt[COUNTS.index(name)]) for name in ANSWER_COUNTS},
            sampled_rows=sampled_rows,
            searched=search.injected if search else 0,
            found_by_search=search.silent if search else 0,
            hung_in_search=int(searched[COUNTS.index("hung")]) if search else 0,
        )

    def to_dict(self) -> dict[str, Any]:
        return super().to_dict() | {
            "population": self.population,
            "exhaustive": self.exhaustive,
            "searched": self.searched,
            "found_by_search": self.found_by_search,
            "worst_errors": self.worst_errors,
            "worst_silent_errors": self.worst_silent_errors,
            "parts": {name: part.to_dict() for name, part in self.parts.items()},
            "worst_sites": [asdict(site) for site in self.worst_sites],
        }


def _worst_sites(by_site: Ints, job: Job, kind: str) -> tuple[WorstSite, ...]:
    """By the share of their injections that failed, and then by the answers that those spoilt."""
    sites, failed = job.circuit.sites[kind], np.flatnonzero(by_site[1])
    injected, failures, answers, example = by_site[:, failed]
    ranked = np.lexsort((-answers / injected, -failures / injected))[:_WORST_SITES]
    return tuple(
        WorstSite(
            sites.name(int(failed[at])),
            list(PARTS)[sites.parts[failed[at]]],
            int(injected[at]),
            int(failures[at]),
            float(answers[at] / injected[at]),
            int(example[at]) - 1,
        )
        for at in ranked
    )
