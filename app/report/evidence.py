"""The campaigns behind a report."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from itertools import count

import numpy as np

from rbfhil.assessment.result import Assessment
from rbfhil.boards.summary import Summary
from rbfhil.comparison import Comparison, compare, open_device
from rbfhil.export.core import CoreRecord
from rbfhil.hdl.geometry import Geometry
from rbfhil.model.backends.exact import output_mse
from rbfhil.model.campaign import DEFAULT_TRIALS, Campaign
from rbfhil.model.campaign.readings import block_mse
from rbfhil.model.campaign.result import Result
from rbfhil.model.faults.kinds import KINDS
from rbfhil.model.faults.protection import UNPROTECTED
from rbfhil.model.network import Network
from rbfhil.model.support.arguments import argument, whole_number
from rbfhil.model.support.errors import InputError
from rbfhil.model.support.notation import Brief, Table
from rbfhil.model.support.types import Floats, Progress
from rbfhil.report.repair import repairs
from rbfhil.report.residuals import Residuals
from rbfhil.report.whole_core import WholeCore
from rbfhil.requirements.verdict import Verdict
from rbfhil.running.backends import On
from rbfhil.running.campaigns import run
from rbfhil.running.runner import Runner

#: Every kind that needs no list of faults: those of the paper first, and random before single.
CAMPAIGNS = [
    kind.name
    for kind in sorted(
        KINDS.values(), key=lambda k: (bool(k.roles), k.hits_bits or k.hits_lanes, not k.is_random)
    )
    if not kind.takes_faults
]
BIT_ERROR_RATES = np.logspace(-5, -1, 9)
#: Multiples of the universal campaign's rates.
RATE_FACTORS = np.logspace(-2, 0.5, 11)

#: By the runner's guess: single-bit, a random campaign, a point on a curve, and the comparison.
_SINGLE_BIT_SECONDS, _RANDOM_SECONDS, _POINT_SECONDS = 1.0, 0.5, 0.08
COMPARISON_SECONDS = 3.0
_FEWEST_ROWS, _MOST_ROWS, _FEWEST_TRIALS = 100, 2000, 200
_BAND_ROWS, _BAND_TRIALS = 200, 400


@dataclass(frozen=True, eq=False)
class Band:
    """Outputs under universal faults, on some of the rows."""

    x: Floats
    y: Floats
    fault_free: Floats
    #: (trials, rows, outputs)
    faulty: Floats


@dataclass(frozen=True, eq=False)
class Campaigns:
    """Those of one design: the network before hardening, or after."""

    label: str
    #: For each of `CAMPAIGNS` that the report takes. Without `universal`, the rest are empty.
    results: dict[str, Result]
    band: Band | None
    #: Each output's exact MSE under universal faults, for each of `RATE_FACTORS` with valid rates.
    by_rate_factor: dict[float, Floats]
    #: For each of `BIT_ERROR_RATES`.
    by_bit_error_rate: list[Result]

    @property
    def network(self) -> Network:
        return self.results["none"].campaign.network


@dataclass(frozen=True, eq=False, repr=False)
class Evidence(Brief):
    #: With the rows and trials that the report's figures rest on.
    campaign: Campaign
    all_rows: int
    #: The network reported on comes last, after the one that it is set against, if any.
    designs: tuple[Campaigns, ...]
    before_was_given: bool
    comparison: Comparison
    #: The campaign `single-bit`, without protection.
    flips: Campaign
    #: (sites, bits): what each of those flips adds to the MSE.
    sensitivity: Floats
    build: Summary | None
    #: The exported core of the network reported on, if it was given, routed or assessed.
    core: CoreRecord | None
    #: Of the whole core of the network reported on, unless that was left out.
    assessment: Assessment | None
    #: Campaigns that repair the network reported on, without protection.
    repairs: tuple[Result, ...] | None
    #: For each of `designs`, unless they are classifiers.
    residuals: tuple[Residuals, ...]
    #: On the requirement, if there was one.
    verdict: Verdict | None = None

    def summary(self) -> tuple[str, Table]:
        checked, _ = self.comparison.summary()
        answer, findings = ("", Table(None, [])) if self.verdict is None else self.verdict.summary()
        return f"{answer} {checked}".strip(), findings


def gather(
    campaign: Campaign,
    on: On,
    before: Network | None,
    build: Summary | None,
    rows: int | None,
    core: WholeCore,
    needs_core: bool,
    with_wear: bool,
    progress: Progress,
) -> Evidence:
    """Without `with_wear`, nothing drifts, and only rows that were given for it repair."""
    rows = None if rows is None else whole_number("rows", rows, 1)
    trials = campaign.trials if campaign.kind.is_random else None
    repair_rows = campaign.repair
    campaign = replace(campaign.without_faults(), bit_fault="flip")
    if build is not None:
        campaign = _as_built(campaign, build)
    networks = _networks(campaign, before)
    with open_device(on) as device:
        campaign, core = core.settled(device.settle(campaign))
    if needs_core and not core.is_assessed(campaign):
        raise InputError(
            "This report leaves the whole core out, so it can give no failure rate or verdict "
            "for it. `rbfhil assess` does that for a core of any size."
        )
    kinds = [name for name in CAMPAIGNS if with_wear or not KINDS[name].drifts]
    steps, done = 1 + len(networks) * (len(kinds) + with_wear * len(BIT_ERROR_RATES)), count(1)

    # The model's campaigns run while a simulator is being compiled, and the core synthesised.
    with ThreadPoolExecutor(2) as aside, Runner(On(jobs=on.jobs)) as model:
        sized = _sized(model, campaign, rows, trials)
        comparing = aside.submit(compare, campaign, on, seconds=COMPARISON_SECONDS)
        assessing = aside.submit(core.assessment, campaign, on.jobs)

        def advance() -> None:
            for each in (comparing, assessing):
                if each.done():
                    each.result()  # a missing tool, or a refusal, ends the report now
            progress(next(done), steps)

        designs = tuple(
            _design(label, _judged_alike(sized, network), kinds, model, advance)
            for label, network in networks.items()
        )
        plain, single_bit = UNPROTECTED.name, designs[-1].results["single-bit"]
        flips = replace(single_bit.campaign, protect=plain)
        sensitivity = _sensitivity(flips, single_bit.fault_free_mse, model)
        repaired = None
        if with_wear or repair_rows is not None:
            repaired = repairs(replace(sized, protect=plain), repair_rows, model.on)
        residuals = tuple(
            Residuals.of(label, replace(campaign, network=network, protect=plain), model)
            for label, network in networks.items()
            if network.classes is None
        )
        given, comparison = before is not None, comparing.result()
    whole_core = assessing.result()
    return Evidence(
        sized,
        campaign.samples,
        designs,
        given,
        comparison,
        flips,
        sensitivity,
        build,
        core.core if whole_core is None else whole_core.core,
        whole_core,
        repaired,
        residuals,
    )


def _as_built(campaign: Campaign, build: Summary) -> Campaign:
    """The lane faults must be those of the design whose resources the report gives."""
    geometry = Geometry(**build.geometry)
    geometry.check_fits(campaign.network)
    if campaign.bits != geometry.bits or campaign.lanes not in (None, geometry.lanes):
        raise InputError(
            f"The build has {geometry.bits}-bit words and {geometry.lanes} lanes. "
            f"Pass {argument(bits=geometry.bits, lanes=geometry.lanes)}, or build another."
        )
    geometry.check_protection(campaign)
    return replace(campaign, lanes=geometry.lanes)


def _networks(campaign: Campaign, before: Network | None) -> dict[str, Network]:
    network = campaign.network
    replace(campaign, faults="universal").check_range()
    if before is None and not network.redundancy:
        return {"This network": network}
    if before is None:
        labels, before = (
            ("Without copies", "With copies"),
            replace(network, copies=np.ones_like(network.copies)),
        )
    else:
        labels = "Before hardening", "After hardening"
    if _columns(before) != _columns(network):
        raise InputError(
            "The network before hardening must have the same inputs, outputs and classes as the "
            "hardened one, in the same order."
        )
    try:
        replace(campaign, network=before, faults="universal").check_range()
    except InputError as error:
        raise InputError(f"The network {labels[0].lower()} cannot be run. {error}") from None
    return dict(zip(labels, (before, network), strict=True))


def _columns(network: Network) -> object:
    return [i.label for i in network.inputs], [o.name for o in network.outputs], network.classes


def _sized(model: Runner, campaign: Campaign, rows: int | None, trials: int | None) -> Campaign:
    if rows is None:
        single_bit = replace(campaign, faults="single-bit")
        seconds = single_bit.possible_trials * model.trial_seconds(single_bit, _MOST_ROWS)
        rows = int(np.clip(_MOST_ROWS * _SINGLE_BIT_SECONDS / seconds, _FEWEST_ROWS, _MOST_ROWS))
    universal = replace(_on_some_rows(campaign, rows), faults="universal")
    trials = trials or min(DEFAULT_TRIALS, _affordable_trials(model, universal, _RANDOM_SECONDS))
    return replace(universal, trials=trials)


def _affordable_trials(model: Runner, campaign: Campaign, seconds: float) -> int:
    trials = int(seconds / model.trial_seconds(campaign, campaign.samples))
    return max(_FEWEST_TRIALS, round(trials, -2))


def _on_some_rows(campaign: Campaign, rows: int) -> Campaign:
    kept = campaign.some_rows(rows)
    return replace(campaign, x=campaign.x[kept], y=campaign.y[kept])


def _judged_alike(campaign: Campaign, network: Network) -> Campaign:
    """`campaign` on another network, whose own default tolerance may differ."""
    other = replace(campaign, network=network)
    if np.array_equal(other.tolerances, campaign.tolerances):
        return other
    return replace(other, tolerance=campaign.tolerances.tolist())


def _design(
    label: str, universal: Campaign, kinds: list[str], model: Runner, advance: Callable[[], None]
) -> Campaigns:
    def result(**changes: object) -> Result:
        campaign = replace(universal.without_faults(), **changes)  # type: ignore[arg-type]
        if campaign.kind.is_random and campaign.trials is None:
            campaign = replace(campaign, trials=universal.trials)
        found = run(campaign, model.on)
        advance()
        return found

    results = {name: result(faults=name) for name in kinds}
    if universal.faults not in kinds:
        return Campaigns(label, results, None, {}, [])
    trials = min(len(universal.trial_range), _affordable_trials(model, universal, _POINT_SECONDS))
    on_curve = partial(result, faults="bit-errors", trials=trials)
    curve = [on_curve(rates=replace(universal.rates, ber=ber)) for ber in BIT_ERROR_RATES]
    return Campaigns(label, results, _band(universal, model), _by_rate_factor(universal), curve)


def _by_rate_factor(campaign: Campaign) -> dict[float, Floats]:
    errors, given = {}, campaign.rates
    for factor in RATE_FACTORS.tolist():
        scaled = {name: factor * getattr(given, name) for name in ("drift", "open", "stuck")}
        try:
            rates = replace(given, **scaled)
        except InputError:
            break  # a rate has reached its highest value
        errors[factor] = output_mse(campaign.network, campaign.x, campaign.y, "universal", rates)
    return errors


def _band(universal: Campaign, model: Runner) -> Band:
    campaign = _on_some_rows(universal, _BAND_ROWS)
    decode = campaign.quantised.decode_outputs
    fault_free = model.outputs(campaign.without_faults(same_words=True), 0)
    trials = campaign.trial_range[:_BAND_TRIALS]
    # Conditioned trials stand for only a share of all, and the others are sound.
    struck = trials[: round(campaign.sampled_share * len(trials))]
    faulty = [model.outputs(campaign, trial) for trial in struck]
    faulty += [fault_free] * (len(trials) - len(struck))
    return Band(campaign.x, campaign.y, decode(fault_free), decode(np.array(faulty)))


def _sensitivity(campaign: Campaign, fault_free_mse: float, model: Runner) -> Floats:
    errors = [block_mse(campaign, t) for t in model.each_trial(campaign, campaign.trial_range)]
    added: Floats = np.concatenate(errors) - fault_free_mse
    return added.reshape(campaign.sites.total, campaign.bits)
