"""What the evidence says, worked out for the page's sentences."""

from typing import NamedTuple

import numpy as np

from rbfhil.boards.fitting.core import Fit
from rbfhil.model.campaign.result import Result
from rbfhil.model.faults.chosen import Fault
from rbfhil.model.faults.kinds import KINDS
from rbfhil.model.numbers.bound import single_fault_bound
from rbfhil.model.numbers.sites import by_role
from rbfhil.report.evidence import Evidence
from rbfhil.requirements.verdict import Finding
from rbfhil.results.replay import trial_faults
from rbfhil.sim.gates.sites import CLASSES

TITLES = {name: kind.title for name, kind in KINDS.items()}
TOP_BITS = 4
_WORST_FLIPS = 5
#: A smaller ratio than this is not worth a reader's notice.
_NOTICEABLE = 1.05


class Change(NamedTuple):
    #: better, worse or same.
    direction: str
    words: str


class Flip(NamedTuple):
    trial: int
    fault: Fault
    added_mse: float


def title(faults: str) -> str:
    """Of a kind of campaign, a class of fault in the core, or the core as a whole."""
    if faults in CLASSES:
        return f"One {faults} fault in the core"
    return TITLES.get(faults, faults.capitalize())


def against_limit(finding: Finding) -> list[float]:
    """The ends of its bar, in percent of a gauge that has the limit at three quarters."""
    ends = finding.low, finding.high
    shares = (end / finding.limit if finding.limit else 2.0 * (end > 0) for end in ends)
    return [round(min(100, 75 * share), 1) for share in shares]


def usage(fit: Fit) -> list[tuple[str, str, float]]:
    """Each resource, how much of it is used in words, and as a share."""
    counts = zip(fit.utilisation, fit.resources, fit.part.resources, strict=True)
    return [(*words, used / max(there, 1)) for words, (_, used), (_, there) in counts]


def bounds(evidence: Evidence) -> list[tuple[str, float]]:
    """What the bound on one fault is for each output, or for all of a classifier's scores."""
    campaign = evidence.flips
    network, values = campaign.network, single_fault_bound(campaign.quantised).tolist()
    if network.classes is not None:
        return [("any class's score", max(values))]
    return [(f"“{network.output_name(output)}”", value) for output, value in enumerate(values)]


def change(before: Result, after: Result, output: int | None = None) -> Change:
    """In one output's error, or in that of all. Single faults count by sites times added error,
    since more units are more to hit."""
    figures = [each if output is None else each.by_output[output] for each in (before, after)]
    old, new = (f.mse if before.fault_sites is None else f.sites_x_added_mse or 0 for f in figures)
    if before.is_sampled:
        one, other = (each.mse_interval for each in figures)
        if one is None or other is None or (one.low <= other.high and other.low <= one.high):
            return Change("same", "no clear change")
    smaller, larger = sorted((old, new))
    if larger <= _NOTICEABLE * max(smaller, 0):
        return Change("same", "about the same")
    times = f"{larger / smaller:,.1f}\N{MULTIPLICATION SIGN} " if smaller > 0 else ""
    return Change("better", f"{times}lower") if new < old else Change("worse", f"{times}higher")


def output_concerns(evidence: Evidence) -> list[str]:
    """A sentence for each way in which one output does badly, whatever the pooled figures say."""
    first, own = evidence.designs[0], evidence.designs[-1]
    concerns = []
    for output, sound in enumerate(own.results["none"].by_output):
        results = own.results.items()
        campaigns = {
            "does worse than predicting its mean": [
                name for name, result in results if result.by_output[output].worse_than_mean
            ],
            f"has a higher error or total harm than {first.label.lower()}": [
                name
                for name, result in results
                if change(first.results[name], result, output).direction == "worse"
            ],
        }
        for verdict, names in campaigns.items():
            if names:
                titles = "; ".join(TITLES[name].lower() for name in names)
                concerns.append(f"The output “{sound.name}” {verdict} under: {titles}.")
    return concerns


def worst_flips(evidence: Evidence) -> list[Flip]:
    campaign = evidence.flips
    added = evidence.sensitivity.ravel()  # in the order of the trials
    trials = np.argsort(-added, kind="stable")[:_WORST_FLIPS].tolist()
    return [Flip(t, trial_faults(campaign, t)[0], added[t]) for t in trials if added[t] > 0]


def top_bits_share(evidence: Evidence) -> float:
    """The part of all harm by single flips that comes from the top bits of the words."""
    harm = np.maximum(evidence.sensitivity, 0).sum(axis=0)
    return float(harm[-TOP_BITS:].sum() / (harm.sum() or 1))


def bias_is_masked(evidence: Evidence) -> bool:
    biases = by_role(evidence.campaign.sites, evidence.sensitivity.T).biases
    fault_free = evidence.designs[-1].results["none"].mse
    return bool(np.abs(biases).max() <= 1e-12 * fault_free)
