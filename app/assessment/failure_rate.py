"""From cross-sections and an upset rate to failures an hour. docs/assess.md has the method."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from math import expm1, inf
from typing import Any

import numpy as np

from rbfhil.assessment.figures import ClassFigures
from rbfhil.assessment.units import FIT_A_MBIT, FIT_HOURS, YEAR_HOURS, in_hours, per_bit_hour
from rbfhil.model.support.arguments import argument
from rbfhil.model.support.errors import InputError
from rbfhil.model.support.estimate import Estimate
from rbfhil.sim.gates.sites import CLASSES

#: The classes whose sites are bits that radiation can upset.
UPSET_CLASSES = tuple(kind for kind in CLASSES if kind != "stuck-at")
SORTS = ("silent", "announced")


@dataclass(frozen=True)
class Environment:
    """Where and how the core runs."""

    upsets_per_bit_hour: float
    #: The time between reloads, or None if the core is never reloaded.
    scrub_hours: float | None
    clock_mhz: float

    @staticmethod
    def of(upset_rate: str | float, scrub: str | float | None, clock_mhz: float) -> Environment:
        """See `Assessment.failure_rate`."""
        rate, hours = per_bit_hour(upset_rate), None if scrub is None else in_hours(scrub)
        if not 0 < clock_mhz < inf:
            raise InputError(f"The clock must be above 0 MHz, not {clock_mhz}.")
        return Environment(rate, hours, clock_mhz)

    @property
    def hours(self) -> float:
        """The time over which damage piles up: until the next reload, or else a first year."""
        return self.scrub_hours or YEAR_HOURS


@dataclass(frozen=True)
class FailureRate:
    """Each figure is keyed by "silent" and "announced"."""

    environment: Environment
    #: Upsets that give a critical answer or lose a row unannounced, and those that raise an alarm.
    failures_per_hour: dict[str, Estimate]
    #: The share of all answers that are critical or lost, on average over `environment.hours`.
    wrong_answers: dict[str, Estimate]
    #: All upsets that strike the core in `environment.hours`, harmless ones included.
    upsets_between_reloads: float

    @property
    def fit(self) -> dict[str, Estimate]:
        """Failures in a thousand million hours."""
        return {sort: rate.times(FIT_HOURS) for sort, rate in self.failures_per_hour.items()}

    @property
    def upsets_pile_up(self) -> bool:
        """Whether two upsets often meet, which the injections of one at a time do not cover."""
        return self.upsets_between_reloads > 0.1

    def to_dict(self) -> dict[str, Any]:
        given = self.environment
        figures: dict[str, Any] = {
            "upsets_per_bit_day": 24 * given.upsets_per_bit_hour,
            "fit_per_mbit": given.upsets_per_bit_hour / FIT_A_MBIT,
            "scrub_hours": given.scrub_hours,
            "clock_mhz": given.clock_mhz,
            "upsets_between_reloads": self.upsets_between_reloads,
        }
        for sort in SORTS:
            figures[sort] = {}
            for name in ("failures_per_hour", "fit", "wrong_answers"):
                figures[sort] |= getattr(self, name)[sort].entries(name)
        return figures


def check_environment(
    upset_rate: str | float | None, scrub: str | float | None, clock_mhz: float | None
) -> None:
    """For callers to whom a failure rate is optional, before the work begins."""
    if upset_rate is not None:
        Environment.of(upset_rate, scrub, 1.0 if clock_mhz is None else clock_mhz)
    elif scrub is not None:
        raise InputError(f"{argument('scrub')} needs {argument('upset_rate')}.")


def check_classes(injected: Collection[str]) -> None:
    if missing := [kind for kind in UPSET_CLASSES if kind not in injected]:
        raise InputError(f"A failure rate needs {' and '.join(missing)} faults to be injected too.")


def failure_rate(
    classes: Mapping[str, ClassFigures], rows: int, row_cycles: int, environment: Environment
) -> FailureRate:
    """For a core that answers the `rows` over and over, one in every `row_cycles`."""
    check_classes(classes)
    upset, rate = [classes[kind] for kind in UPSET_CLASSES], environment.upsets_per_bit_hour
    answers_an_hour = 3600e6 * environment.clock_mhz / row_cycles

    failures = {
        "silent": _total([each.cross_section for each in upset]).times(rate),
        "announced": _total([each.announced_cross_section for each in upset]).times(rate),
    }

    def wrong_answers(sort: str) -> Estimate:
        once = sum(c.sites * c.answers[f"once_{sort}"] / max(c.injected, 1) for c in upset)
        if not failures[sort].high:
            return failures[sort]
        lasting = _total(
            [c.share(c.answers[f"lasting_{sort}"] / rows).times(c.sites) for c in upset]
        )
        piled = lasting.times(rate * environment.hours).mapped(_mean_damage)
        return piled.mapped(lambda share: min(1.0, share + rate * once / answers_an_hour))

    upsets = rate * environment.hours * sum(each.sites for each in upset)
    return FailureRate(environment, failures, {sort: wrong_answers(sort) for sort in SORTS}, upsets)


def _total(estimates: list[Estimate]) -> Estimate:
    """The ends are added too, which errs on the wide side."""
    figures = [(each.value, each.low, each.high) for each in estimates]
    return Estimate.between(*np.sum(figures, axis=0, dtype=float).tolist())


def _mean_damage(at_end: float) -> float:
    """The mean of 1 - exp(-t) for t from 0 to `at_end`: each upset spoils a share of the rest."""
    return at_end / 2 if at_end < 1e-6 else 1 + expm1(-at_end) / at_end
