"""From cross-sections and upset rates to failures an hour. docs/failure-rate.md has the method."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from math import expm1, inf, sqrt
from typing import Any

from rbfhil.assessment.environment import Environment
from rbfhil.assessment.figures import ClassFigures
from rbfhil.assessment.fmeda import PartRates, by_part
from rbfhil.assessment.pairs import PairFigures
from rbfhil.assessment.shares import total
from rbfhil.assessment.units import FIT_HOURS
from rbfhil.model.support.errors import InputError
from rbfhil.model.support.estimate import Estimate
from rbfhil.model.support.notation import Brief, Table, ranged, rough
from rbfhil.sim.gates.pairs import sort_name
from rbfhil.sim.gates.sites import CONFIGURATION, MEDIA, UPSET_CLASSES

SORTS = ("silent", "announced")
_ANYTHING = Estimate.between(0.0, 0.0, 1.0)


@dataclass(frozen=True, repr=False)
class FailureRate(Brief):
    """Each dictionary of figures is keyed by "silent" and "announced"."""

    environment: Environment
    #: Upsets that give a critical answer or lose a row unannounced, and those that raise an alarm.
    failures_per_hour: dict[str, Estimate]
    #: Those among them that take an earlier upset too.
    meetings_per_hour: dict[str, Estimate]
    #: The share of all answers that are critical or lost, on average over `environment.hours`.
    wrong_answers: dict[str, Estimate]
    #: The upsets that have piled up just before they are mended, but for those that change nothing.
    upsets_between_reloads: float
    #: Single upsets, for each part of the design and for the "whole core".
    parts: dict[str, PartRates]

    @property
    def fit(self) -> dict[str, Estimate]:
        """Failures in a thousand million hours."""
        return {sort: rate.times(FIT_HOURS) for sort, rate in self.failures_per_hour.items()}

    @property
    def mttf_hours(self) -> dict[str, Estimate]:
        """The mean time to a failure, which is infinite where none was seen."""
        rates = self.failures_per_hour.items()
        return {sort: rate.mapped(lambda each: 1 / each if each else inf) for sort, rate in rates}

    def summary(self) -> tuple[str, Table]:
        rows = [(sort, rough(fit.value), ranged(fit)) for sort, fit in self.fit.items()]
        return "From a simulated netlist.", Table(("failures", "FIT", "could be"), rows)

    def to_dict(self) -> dict[str, Any]:
        figures = self.environment.to_dict()
        figures["upsets_between_reloads"] = self.upsets_between_reloads
        for sort in SORTS:
            figures[sort] = {}
            for name in ("failures_per_hour", "fit", "meetings_per_hour", "wrong_answers"):
                figures[sort] |= getattr(self, name)[sort].entries(name)
            mttf = self.mttf_hours[sort]
            value, *ends = (t if t < inf else None for t in (mttf.value, mttf.low, mttf.high))
            figures[sort] |= {"mttf_hours": value, "mttf_hours_interval": ends}
        return figures | {"parts": {name: part.to_dict() for name, part in self.parts.items()}}


def check_classes(injected: Collection[str]) -> None:
    if missing := [kind for kind in UPSET_CLASSES if kind not in injected]:
        raise InputError(f"A failure rate needs {' and '.join(missing)} faults to be injected too.")


@dataclass(frozen=True)
class Exposure:
    """An assessed core in an environment. It answers its `rows` over and over."""

    classes: Mapping[str, ClassFigures]
    pairs: Mapping[str, PairFigures]
    environment: Environment
    rows: int
    row_cycles: int
    #: After so many cycles no upset is left in a memory or a flip-flop, if the core heals.
    healing_cycles: int | None = None
    is_protected: bool = False
    #: The media whose rates its memories may have, the likeliest first.
    memory_media: tuple[str, ...] = ("memory",)

    def failure_rate(self) -> FailureRate:
        check_classes(self.classes)
        singles = {sort: total(self._singles(k, sort) for k in UPSET_CLASSES) for sort in SORTS}
        meetings = {sort: self._meetings(sort) for sort in SORTS}
        most = sum(self._upsets(medium).high for medium in MEDIA)

        def together(sort: str) -> Estimate:
            # No more upsets fail the core than strike it.
            cap = max(most, singles[sort].high)
            return total([singles[sort], meetings[sort]]).mapped(lambda rate: min(rate, cap))

        upsets = {kind: self._per_bit(kind) for kind in UPSET_CLASSES}
        return FailureRate(
            self.environment,
            {sort: together(sort) for sort in SORTS},
            meetings,
            {sort: self._wrong_answers(sort, meetings[sort]) for sort in SORTS},
            sum(self._piled_up(medium).value for medium in MEDIA),
            by_part(self.classes, upsets, self.is_protected),
        )

    def _per_bit(self, kind: str) -> Estimate:
        rates = self.environment.upsets_per_bit_hour
        media = [medium for medium, kinds in MEDIA.items() if kind in kinds]
        each = [rates[medium] for medium in (self.memory_media if kind == "memory" else media)]
        return Estimate.between(each[0], min(each), max(each))

    def _singles(self, kind: str, sort: str) -> Estimate:
        return self.classes[kind].section(sort).by(self._per_bit(kind))

    def _upsets(self, medium: str) -> Estimate:
        """In an hour, at the sites where they change anything."""
        return total(self._per_bit(kind).times(self.classes[kind].active) for kind in MEDIA[medium])

    def _piled_up(self, medium: str) -> Estimate:
        """On average, half as many lie in the core as this."""
        hours = self.environment.hours_in(medium)
        if self.healing_cycles and medium != CONFIGURATION:
            hours = min(hours, 2 * self.healing_cycles / self.environment.clock_mhz / 3600e6)
        return self._upsets(medium).times(hours)

    def _meetings(self, sort: str) -> Estimate:
        """Upsets that fail the core with one that lies there already. Three are not tried."""
        if sort == "announced" and not self.is_protected:
            return Estimate.exact(0.0)

        def share(first: str, second: str) -> Estimate:
            tried = self.pairs.get(sort_name(first, second))
            return tried.share(sort) if tried else _ANYTHING

        piled = {medium: self._piled_up(medium) for medium in MEDIA}
        most = sum(each.high for each in piled.values())
        # As if some upsets were harmful, and any two of those failed the core.
        harmful = sum(each.value * sqrt(share(m, m).value) for m, each in piled.items())
        rates = []
        for second in MEDIA:
            partners = total(piled[first].by(share(first, second)) for first in MEDIA)
            met = partners.mapped(_mean_damage)
            value, low = met.value, met.low
            if sort == "announced":
                value = min(value, partners.value / 2 * _left_by_reloads(harmful))
                low = min(low, partners.low / 2 * _left_by_reloads(most))
            chance = Estimate.between(value, low, min(1.0, met.high + _mean_crowding(most)))
            rates.append(self._upsets(second).by(chance))
        return total(rates)

    def _wrong_answers(self, sort: str, meetings: Estimate) -> Estimate:
        """At the high end, no scrubber undoes what an upset has done to the core's state."""
        given, once, piled = self.environment, 0.0, []
        if sort == "announced" and not self.is_protected:
            return Estimate.exact(0.0)
        for medium, kinds in MEDIA.items():
            hours = Estimate.between(given.hours_in(medium), given.hours_in(medium), given.hours)
            for kind in kinds:
                figures, rate = self.classes[kind], self._per_bit(kind)
                spoilt = figures.answers[f"once_{sort}"] / max(figures.injected, 1)
                once += rate.value * figures.sites * spoilt
                lasting = figures.answers[f"lasting_{sort}"] / self.rows
                share = figures.share(lasting, figures.doubts[sort])
                piled.append(share.times(figures.sites).by(rate).by(hours))
        piled.append(Estimate.between(0.0, 0.0, meetings.high * given.hours))
        once /= 3600e6 * given.clock_mhz / self.row_cycles
        return total(piled).mapped(lambda damage: min(1.0, _mean_damage(damage) + once))


def _mean_damage(at_end: float) -> float:
    """The mean of 1 - exp(-t) for t from 0 to `at_end`: the chance of one event or more."""
    return at_end / 2 if at_end < 1e-6 else 1 + expm1(-at_end) / at_end


def _left_by_reloads(harmful: float) -> float:
    """The share of their pairs that raise an alarm, if each alarm clears the `harmful` upsets."""
    return 1.0 if harmful < 1e-6 else (harmful + expm1(-2 * harmful) / 2) / harmful**2


def _mean_crowding(at_end: float) -> float:
    """The same for two events or more."""
    from scipy.special import gammainc

    return float(gammainc(2, at_end) - 2 * gammainc(3, at_end) / at_end) if at_end else 0.0
