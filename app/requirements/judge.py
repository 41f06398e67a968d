"""The one way of judging, for campaigns and assessments alike."""

# So that `inspect.signature` works without the modules that are loaded late.
from __future__ import annotations

from typing import TYPE_CHECKING

from rbfhil.model.campaign.result import Result
from rbfhil.model.support.types import Progress, no_progress
from rbfhil.requirements.campaigns import judge_campaign
from rbfhil.requirements.requirement import Requirement
from rbfhil.requirements.verdict import Verdict
from rbfhil.running.backends import On

if TYPE_CHECKING:
    from rbfhil.assessment.failure_rate import FailureRate
    from rbfhil.assessment.result import Assessment


def judge(
    evidence: Result | Assessment,
    requirement: Requirement,
    *,
    failure_rate: FailureRate | None = None,
    on: str | On | None = None,
    progress: Progress = no_progress,
) -> Verdict:
    """Say whether a campaign's result, or an assessment, meets a requirement.

    A limit is met if all that its figure could be lies within it, and missed if all lies beyond
    it. Otherwise it is undecided. Where a campaign takes its faults in turn, `max_critical` holds
    for the worst fault as well as the average, and some trials run again to find that fault.

    Args:
        evidence: What `run` or `assess` gave.
        requirement: The limits.
        failure_rate: For `max_fit`: what the assessment's `failure_rate` gave.
        on: Where trials run again; by default on the model whose trials the result's equal.
        progress: Called with the blocks of trials searched and their number.

    Example:
        >>> result = run(Campaign(network, x, y, "single-weight"))
        >>> judge(result, Requirement(max_error=0.01)).answer
        'missed'
    """
    if isinstance(evidence, Result):
        return judge_campaign(evidence, requirement, on, progress)
    from rbfhil.requirements.cores import judge_core  # it loads the gate-level simulator

    return judge_core(evidence, requirement, failure_rate)
