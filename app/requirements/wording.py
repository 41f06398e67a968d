"""A requirement and its verdict in words, for the terminal and for the report alike."""

from itertools import groupby
from operator import attrgetter

from rbfhil.model.network import Network
from rbfhil.model.support.notation import number, percent
from rbfhil.requirements.requirement import RATES, SHARES, Requirement
from rbfhil.requirements.verdict import Finding, Verdict


def by_faults(verdict: Verdict) -> dict[str, list[Finding]]:
    return {name: list(group) for name, group in groupby(verdict.findings, attrgetter("faults"))}


def limits_in_words(requirement: Requirement, network: Network, announces: bool) -> list[str]:
    """A clause for each limit."""
    limits = requirement.error_limits(network)
    names = ["an output"]
    if len(limits) == len(network.outputs):
        names = [f"“{network.output_name(output)}”" for output in range(len(limits))]
    moves = [f"{name} by more than {number(x)}" for name, x in zip(names, limits, strict=False)]
    moved = ", or ".join(moves) + " unannounced" * announces
    clauses = [f"no fault of the kinds below may move {moved}"] if moves else []
    for name, share in requirement.shares.items():
        clauses.append(f"the {SHARES[name]} share must not exceed {percent(share)}")
    for name, limit in requirement.rates.items():
        clauses.append(f"{RATES[name]} failures must not exceed {number(limit)} FIT")
    return clauses
