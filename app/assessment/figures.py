"""The figures of one class of faults: its outcomes, its cross-section and its worst sites."""

from dataclasses import asdict, dataclass
from typing import Any, Self

import numpy as np

from rbfhil.assessment.subject import Subject
from rbfhil.assessment.sums import COUNTS, OUTCOMES, Sums
from rbfhil.model.support.estimate import Estimate
from rbfhil.sim.gates.job import Job
from rbfhil.sim.gates.names import PARTS

_WORST_SITES = 10


def _share(count: float, injected: int, population: int, sampled_rows: int | None) -> Estimate:
    """The Clopper-Pearson interval. It also holds where each fault counts for a part of one.

    Where rows were left out, any fault might fail on one of them. The low end then allows for the
    choice of the rows too, by trusting no more draws than there were rows.
    """
    from scipy.special import betaincinv

    value = count / max(injected, 1)
    if injected == population and (sampled_rows is None or not population):
        return Estimate.exact(value)
    draws = min(injected, sampled_rows or injected)
    hits, others = value * draws, (1 - value) * draws
    low = betaincinv(hits, others + 1, 0.025) if hits else 0.0
    high = betaincinv(hits + 1, others, 0.975) if others and sampled_rows is None else 1.0
    return Estimate.between(value, float(low), float(high))


@dataclass(frozen=True)
class Outcomes:
    """What became of the faults in a whole class, or in one part of the design."""

    sites: int
    injected: int
    #: The number of faults with each outcome: masked, tolerable, flagged, critical and hung.
    counts: dict[str, int]
    #: The sites times the share of faults that are critical or hung: the silent failures.
    cross_section: Estimate
    #: The same for the faults that are flagged, harmful or not: each costs availability.
    announced_cross_section: Estimate

    def to_dict(self) -> dict[str, Any]:
        figures: dict[str, Any] = {"sites": self.sites, "injected": self.injected, **self.counts}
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
    #: The sums of `ANSWER_COUNTS`, from which the share of wrong answers follows.
    answers: dict[str, int]
    #: How many rows the faults met, if those were not all.
    sampled_rows: int | None = None

    @property
    def exhaustive(self) -> bool:
        """Whether every fault of the class was tried."""
        return self.injected == self.population

    def share(self, count: float) -> Estimate:
        """The share of all the class's faults that `count` of those injected stand for."""
        return _share(count, self.injected, self.population, self.sampled_rows)

    @classmethod
    def of(cls, sums: Sums, subject: Subject, kind: str) -> Self:
        job, steps = subject.job, subject.design.quantised.output_steps
        sites, population = job.circuit.sites[kind], job.population(kind)
        sampled_rows = None if subject.has_all_rows else job.workload.rows

        def section(count: int, most: int) -> Estimate:
            found = _share(count, sums.injected, population, sampled_rows).times(len(sites))
            return Estimate.between(
                found.value, found.low, max(found.value, min(found.high, float(most)))
            )

        def outcomes(own_sites: int, row: Any) -> Outcomes:
            counts = dict(zip(COUNTS, row.tolist(), strict=True))
            silent = section(counts["silent"], own_sites)
            announced = section(counts["flagged"], own_sites * ("alarm" in job.circuit.outputs))
            chosen = {name: counts[name] for name in OUTCOMES}
            return Outcomes(own_sites, counts["injected"], chosen, silent, announced)

        in_parts = np.bincount(sites.parts, minlength=len(PARTS)).tolist()
        whole = sums.by_part.sum(axis=0)
        return cls(
            **vars(outcomes(len(sites), whole)),
            population=population,
            parts=dict(zip(PARTS, map(outcomes, in_parts, sums.by_part, strict=True), strict=True)),
            worst_sites=_worst_sites(sums, job, kind),
            worst_errors=tuple((sums.worst * steps).tolist()),
            worst_silent_errors=tuple((sums.worst_silent * steps).tolist()),
            answers={n: int(v) for n, v in zip(COUNTS, whole, strict=True) if "_" in n},
            sampled_rows=sampled_rows,
        )

    def to_dict(self) -> dict[str, Any]:
        return super().to_dict() | {
            "population": self.population,
            "exhaustive": self.exhaustive,
            "worst_errors": self.worst_errors,
            "worst_silent_errors": self.worst_silent_errors,
            "parts": {name: part.to_dict() for name, part in self.parts.items()},
            "worst_sites": [asdict(site) for site in self.worst_sites],
        }


def _worst_sites(sums: Sums, job: Job, kind: str) -> tuple[WorstSite, ...]:
    """By the share of their injections that failed, and then by the answers that those spoilt."""
    sites, failed = job.circuit.sites[kind], np.flatnonzero(sums.by_site[1])
    injected, failures, answers, example = sums.by_site[:, failed]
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
