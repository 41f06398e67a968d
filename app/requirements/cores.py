"""Judging an assessment of the whole core. Only failures that the core does not announce count."""

from collections.abc import Iterator
from dataclasses import replace
from math import inf

from rbfhil.assessment.failure_rate import FailureRate
from rbfhil.assessment.family import no_verdict
from rbfhil.assessment.figures import ClassFigures
from rbfhil.assessment.rate_wording import environment_in_words
from rbfhil.assessment.result import Assessment
from rbfhil.assessment.units import FIT_HOURS
from rbfhil.assessment.wording import (
    CHECKED_PORTS,
    coverage_in_words,
    identity_in_words,
    rows_in_words,
    rows_left_out,
)
from rbfhil.model.campaign import Campaign
from rbfhil.model.campaign.tolerance import tolerances_of
from rbfhil.model.network import Network
from rbfhil.model.support.arguments import argument
from rbfhil.model.support.errors import InputError
from rbfhil.model.support.estimate import Estimate
from rbfhil.model.support.notation import ranged
from rbfhil.requirements.requirement import RATES, Requirement
from rbfhil.requirements.verdict import NO_EVIDENCE, Finding, Verdict, limited_outputs
from rbfhil.results.wording import critical_in_words
from rbfhil.sim.gates.sites import CONFIGURATION, MEDIA, UPSET_CLASSES

_IN_DOUBT = "It turns on faults whose effect is not known, which no more injections can settle."


def check_core(requirement: Requirement, core: Campaign | Assessment, has_upset_rate: bool) -> None:
    """Raise unless an assessment can answer the requirement."""
    requirement.error_limits(core.network)
    requirement.check_limits_something(core.protection)
    if requirement.rates and not has_upset_rate:
        raise InputError(
            f"{argument(next(iter(requirement.rates)))} needs {argument('upset_rate')}."
        )


def judge_core(
    assessment: Assessment, requirement: Requirement, rate: FailureRate | None
) -> Verdict:
    check_core(requirement, assessment, rate is not None)
    if requirement.max_critical is not None:
        raise InputError(
            f"{argument('max_critical')} limits a campaign's answers. For the share of faults that "
            f"fail a core, give {argument('max_failing')}."
        )
    if requirement.rates:
        assessment = assessment.routed
    network, classes = assessment.network, assessment.classes
    if assessment.misfit is not None:
        raise no_verdict(assessment.misfit, assessment.family)
    findings: list[Finding] = []
    for kind, figures in classes.items():
        findings += _errors(kind, figures, requirement, network)
        if requirement.max_failing is not None:
            findings.append(_failing(kind, figures, float(requirement.max_failing)))
        if requirement.max_flagged is not None:
            findings.append(_flagged(kind, figures, float(requirement.max_flagged)))
    judged = {each.faults for each in findings}
    terms = [
        f"An answer is critical when {critical_in_words(assessment)}.",
        f"The core's netlist was simulated on {rows_in_words(assessment)}, with a sink that is "
        "always ready. Other inputs, or stalls, can do worse. A failure that it announces does "
        "not count.",
    ]
    terms += [CHECKED_PORTS] * assessment.core.spec.checked_ports
    if requirement.rates and rate is not None:
        findings += (_fit(assessment, rate, *each) for each in requirement.rates.items())
        judged.update(UPSET_CLASSES)
        terms.append(f"The failure rate holds {environment_in_words(rate, with_clock=False)}.")
        if assessment.protection.announces and requirement.max_alarm_fit is None:
            terms.append(f"Alarms come at {ranged(rate.fit['announced'])} FIT.")
    findings = [_as_far_as_shown(each, assessment, requirement) for each in findings]
    counts = ", ".join(
        f"{'all ' * each.exhaustive}{each.injected:,} {kind}"
        for kind, each in classes.items()
        if kind in judged
    )
    tried = f"faults in the core, one at a time ({counts})"
    if requirement.rates:
        tried += f" and in {sum(each.injected for each in assessment.pairs.values()):,} pairs"
    terms += [identity_in_words(assessment), coverage_in_words(assessment)]
    return Verdict(tuple(findings), (tried,), tuple(terms))


def _as_far_as_shown(finding: Finding, assessment: Assessment, requirement: Requirement) -> Finding:
    """`finding`, with each end open that the assessment has not earned."""
    stated = replace(assessment, tolerance=None) if assessment.tolerance_is_a_limit else assessment
    wanted = requirement.applied_to(stated)
    if finding.limits in ("max_failing", "max_fit"):
        remedy = (
            "The faults were graded by another tolerance than this requirement's. Assess again "
            f"with {argument(tolerance=tuple(tolerances_of(wanted).tolist()))}."
        )
        if wanted.tolerance is None:
            remedy = "The faults were graded by another requirement's limit. Assess again."
        if (tolerances_of(wanted) > tolerances_of(assessment)).any():
            finding = finding.between(0.0, finding.high).decided_by(remedy)
        if (tolerances_of(wanted) < tolerances_of(assessment)).any():
            finding = finding.unproven(remedy)
    if not any(each.injected for each in assessment.classes.values()):
        return finding.unproven(NO_EVIDENCE)
    is_empty = finding.faults in assessment.classes and not assessment.classes[finding.faults].sites
    if assessment.rows < assessment.all_rows and not is_empty:
        return finding.unproven(rows_left_out(assessment))
    return finding


def _errors(
    kind: str, figures: ClassFigures, requirement: Requirement, network: Network
) -> Iterator[Finding]:
    def worst(figure: str, limit: float, value: float, conceivable: float) -> Finding:
        found = Estimate.between(value, value, conceivable if figures.exhaustive else inf)
        finding = Finding(kind, "max_error", figure, limit, found)
        if figures.exhaustive:
            return finding.decided_by(_IN_DOUBT)
        return finding.decided_by(
            f"Only all {kind} faults can show that none is too bad: "
            f"{argument(injections=figures.population)}."
        )

    limits, errors = requirement.error_limits(network), figures.worst_silent_errors
    for output, name, limit in limited_outputs(network, limits, errors):
        yield worst(
            f"worst silent error of {name}",
            limit,
            errors[output],
            figures.worst_conceivable_errors[output],
        )
    if limits:  # an answer that never comes is within no limit
        hung = max(figures.counts["hung"], figures.hung_in_search)
        yield worst("faults that hang the core", 0, hung, hung + figures.doubts["hung"])


def _failing(kind: str, figures: ClassFigures, limit: float) -> Finding:
    estimate = figures.cross_section.mapped(lambda failing: failing / max(figures.sites, 1))
    where = ""
    if figures.worst_sites:
        site = figures.worst_sites[0]
        where = f"the worst is injection {site.injection}, at {site.name}"
    finding = Finding(kind, "max_failing", "faults that fail silently", limit, estimate, where)
    return _by_more_injections(
        finding, [figures], f"the share of {kind} faults", _doubted(figures, "silent")
    )


def _flagged(kind: str, figures: ClassFigures, limit: float) -> Finding:
    estimate = figures.share(figures.counts["flagged"], figures.doubts["announced"])
    finding = Finding(kind, "max_flagged", "faults that are flagged", limit, estimate)
    return _by_more_injections(
        finding, [figures], f"the flagged share of {kind} faults", _doubted(figures, "announced")
    )


def _fit(assessment: Assessment, rate: FailureRate, name: str, limit: float) -> Finding:
    sort = RATES[name]
    finding = Finding("whole core", name, f"{sort} failures in FIT", limit, rate.fit[sort])
    upset = [assessment.classes[kind] for kind in UPSET_CLASSES]
    if rate.fit[sort].high - rate.meetings_per_hour[sort].high * FIT_HOURS <= limit:
        return finding.decided_by(
            "Upsets pile up until they are mended, and may fail the core together. A shorter "
            f"{argument('scrub')} or {argument('reload')} would keep them apart."
        )
    classes = (assessment.classes[kind] for kind in MEDIA[CONFIGURATION])
    doubtful = sum(each.sites * _doubted(each, sort) for each in classes)
    fit_a_bit = rate.environment.upsets_per_bit_hour[CONFIGURATION] * FIT_HOURS
    return _by_more_injections(finding, upset, "the failure rate", doubtful * fit_a_bit)


def _doubted(figures: ClassFigures, sort: str) -> float:
    return figures.doubts[sort] / max(figures.injected, 1)


def _by_more_injections(
    finding: Finding, classes: list[ClassFigures], what: str, doubt: float
) -> Finding:
    """`doubt` is what the doubtful faults would add to the figure."""
    sampled = [each for each in classes if not each.exhaustive]
    if finding.answer != "undecided":
        return finding
    if not sampled or finding.value < finding.limit < finding.value + doubt:
        return finding.decided_by(_IN_DOUBT)
    nearest = finding.value + doubt * (finding.value < finding.limit)
    shifted = replace(finding, found=Estimate.between(nearest, finding.low, finding.high))
    needed = shifted.draws_needed(max(each.injected for each in sampled))
    needed = min(needed, max(each.population for each in sampled))
    more = argument(injections=needed)
    return finding.decided_by(f"If {what} stays as it is, {more} would decide it.")
