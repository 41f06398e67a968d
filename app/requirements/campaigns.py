"""Judging a campaign's result."""

from collections.abc import Iterator
from dataclasses import replace
from math import inf

from rbfhil.model.campaign import Campaign
from rbfhil.model.campaign.result import Result
from rbfhil.model.campaign.tally import Tally
from rbfhil.model.faults.kinds import NONE
from rbfhil.model.numbers.bound import single_fault_bound
from rbfhil.model.support.arguments import argument
from rbfhil.model.support.errors import InputError
from rbfhil.model.support.estimate import Estimate
from rbfhil.model.support.notation import counted, percent
from rbfhil.model.support.types import Progress
from rbfhil.requirements.requirement import SHARES, Requirement
from rbfhil.requirements.verdict import NO_EVIDENCE, Finding, Verdict, limited_outputs
from rbfhil.requirements.worst_trial import worst_trial
from rbfhil.results.replay import trial_faults
from rbfhil.results.wording import (
    critical_in_words,
    faults_in_words,
    protection_in_words,
    repair_in_words,
)
from rbfhil.running.backends import BACKENDS, EXACT, BackendKind, On, as_on, model_for
from rbfhil.running.campaigns import run
from rbfhil.running.runner import Runner

_WORST = "critical answers of the worst fault"


def check_campaign(requirement: Requirement, campaign: Campaign, backend: BackendKind) -> None:
    """Raise unless this campaign on this back end can answer the requirement."""
    requirement.error_limits(campaign.network)
    if of_a_core := [*requirement.rates, *{"max_failing"} & set(requirement.shares)]:
        raise InputError(f"{argument(of_a_core[0])} needs an assessment of the whole core.")
    if campaign.kind is NONE:
        raise InputError("The campaign 'none' has no faults to judge a requirement by.")
    requirement.check_limits_something(campaign.protection)
    if backend is EXACT:
        raise InputError(
            "'exact' gives only mean squared errors, so it cannot judge a requirement. "
            f"Use {argument(on='fixed')} or {argument(on='float')}."
        )


def judge_campaign(
    result: Result, requirement: Requirement, on: str | On | None, progress: Progress
) -> Verdict:
    campaign, backend = result.campaign, BACKENDS[result.backend]
    check_campaign(requirement, campaign, backend)
    on = replace(as_on(on or model_for(backend).name), waves=None)
    if on.kind.bit_exact != backend.bit_exact:
        raise InputError(f"{argument(on=on.backend)} does not give the trials of {backend.name}.")

    if requirement.max_critical is not None:
        result = _with_tolerance(result, requirement, on, progress)
    campaign, tally = result.campaign, result.tally
    assert tally is not None
    findings, terms = list(_errors(result, requirement)), []
    findings += (_average(result, tally, *each) for each in requirement.shares.items())
    if (limit := requirement.shares.get("max_critical")) is not None:
        terms.append(f"An answer is critical when {critical_in_words(campaign)}.")
        if not result.is_sampled and campaign.possible_trials > 1:
            with Runner(on) as runner:
                findings.append(_worst(result, tally, limit, runner, progress))
                if runner.kind.ran_on != result.ran_on:
                    terms.append(f"The worst fault was found on {runner.kind.ran_on}.")
    terms.append(
        f"The trials ran on {result.ran_on}, and the figures hold for their "
        f"{counted(campaign.samples, 'row')}: other inputs can do worse."
    )
    limits = requirement.error_limits(campaign.network)
    if campaign.repair is not None:
        terms.append(repair_in_words(campaign))
    elif campaign.protection.announces:
        terms.append(protection_in_words(campaign))
    elif limits and campaign.kind.is_single and backend.bit_exact:
        terms.append(_bound_in_words(campaign, limits))
    if requirement.max_flagged is None and tally.flagged.any():
        findings = [_with_flags(each, result, tally) for each in findings]
    if campaign.injects_nothing:
        findings = [each.unproven(NO_EVIDENCE) for each in findings]
    return Verdict(tuple(findings), (_tried(result),), tuple(terms))


def _with_tolerance(result: Result, requirement: Requirement, on: On, progress: Progress) -> Result:
    """The same trials again, if they were not scored by the requirement's tolerance."""
    campaign = requirement.applied_to(result.campaign)
    return result if campaign is result.campaign else run(campaign, on, progress=progress)


def _with_flags(finding: Finding, result: Result, tally: Tally) -> Finding:
    """Until the user accepts flagged answers, each of them might be wrong by any amount."""
    flagged = _average(result, tally, "max_flagged", 0)
    remedy = (
        f"The core flags {percent(flagged.value)} of its answers, and any of them may be wrong. "
        f"Say with {argument('max_flagged')} what share it may flag."
    )
    if finding.limits == "max_error":
        return finding.unproven(remedy)
    # All the flagged answers might be those of the worst fault.
    more = (
        tally.flagged.sum() / result.campaign.samples if finding.figure == _WORST else flagged.high
    )
    return finding.between(finding.low, min(1.0, finding.high + float(more))).decided_by(remedy)


def _bound_in_words(campaign: Campaign, limits: tuple[float, ...]) -> str:
    if (single_fault_bound(campaign.quantised) <= limits).all():
        return "By the network's bound, no input takes a single fault past the error limit."
    return "The network's bound for any input lies beyond the error limit."


def _errors(result: Result, requirement: Requirement) -> Iterator[Finding]:
    campaign, worst = result.campaign, result.worst_by_output
    limits, errors = requirement.error_limits(campaign.network), [each.error for each in worst]
    remedy = _the_rest(result)
    if result.is_sampled:
        remedy = (
            "Random trials can show that a worst error is too large, but never that it is small "
            f"enough. Try every fault of a kind, as with {argument(faults='single-bit')}."
        )
    for output, name, limit in limited_outputs(campaign.network, limits, errors):
        error, trial, _ = worst[output]
        high = inf if result.is_sampled or result.is_partial else error
        figure, where = f"worst error of {name}", _trial_in_words(campaign, trial) if error else ""
        found = Estimate.between(error, error, high)
        yield Finding(campaign.faults, "max_error", figure, limit, found, where).decided_by(remedy)


def _average(result: Result, tally: Tally, name: str, limit: float) -> Finding:
    campaign, outcome = result.campaign, SHARES[name]
    found = result.outcomes.get(outcome, Estimate.exact(0.0))  # a plain core flags none
    finding = Finding(campaign.faults, name, f"{outcome} answers, on average", limit, found)
    if found.interval is None:
        # The faults that were not tried might spoil no answer, or every one.
        seen = int(getattr(tally, outcome).sum())
        answers = campaign.possible_trials * campaign.samples
        unseen = answers - result.trials * campaign.samples
        finding = finding.between(seen / answers, (seen + unseen) / answers)
        return finding.decided_by(_the_rest(result))
    if finding.answer != "undecided":
        return finding
    if (trials := finding.draws_needed(result.trials)) > campaign.possible_trials:
        return finding.decided_by("The share is too near its limit for random trials to decide.")
    return finding.decided_by(
        f"If the {outcome} share stays as it is, {argument(trials=trials)} would decide it."
    )


def _worst(
    result: Result, tally: Tally, limit: float, runner: Runner, progress: Progress
) -> Finding:
    campaign = result.campaign
    trial, share, beyond = worst_trial(campaign, tally, limit, runner, progress)
    where = _trial_in_words(campaign, trial) if share else ""
    if beyond:
        where += f"; in all, {beyond:,} of {counted(result.trials, 'trial')} went beyond the limit"
    found = Estimate.between(share, share, 1.0 if result.is_partial else share)
    finding = Finding(campaign.faults, "max_critical", _WORST, limit, found, where)
    return finding.decided_by(_the_rest(result))


def _the_rest(result: Result) -> str:
    return f"Running all {result.campaign.possible_trials:,} trials would decide it."


def _trial_in_words(campaign: Campaign, trial: int) -> str:
    faults = trial_faults(campaign, trial)
    return f"trial {trial} ({faults[0] if len(faults) == 1 else counted(len(faults), 'fault')})"


def _tried(result: Result) -> str:
    campaign, trials = result.campaign, counted(result.trials, "trial")
    if result.is_partial:
        trials = f"only {result.trials:,} of the {campaign.possible_trials:,} trials"
    elif not result.is_sampled and result.trials > 1:
        trials = f"all {trials}"
    tried = f"{trials} of {campaign.faults} ({faults_in_words(campaign)})"
    if (flagged := result.outcomes.get("flagged")) is None:
        return tried
    return f"{tried}, in which {percent(flagged.value)} of the answers were flagged"
