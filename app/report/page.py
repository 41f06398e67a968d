"""From the evidence to the page."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime

from jinja2 import Environment, PackageLoader, StrictUndefined

from rbfhil.assessment import rate_wording
from rbfhil.assessment import wording as core_wording
from rbfhil.assessment.duty import AUTOMATIC
from rbfhil.assessment.environment import Time, UpsetRate, check_environment
from rbfhil.assessment.plan import board_for
from rbfhil.assessment.result import Assessment
from rbfhil.boards.board import Part
from rbfhil.boards.fitting.room import utilisation
from rbfhil.boards.summary import load_summary
from rbfhil.export.core import Core
from rbfhil.model.campaign import Campaign, coverage
from rbfhil.model.faults.rates import Rates
from rbfhil.model.network import Network
from rbfhil.model.numbers import bound
from rbfhil.model.support import notation
from rbfhil.model.support.errors import InputError
from rbfhil.model.support.files import StrPath, write_text
from rbfhil.model.support.types import Progress, no_progress
from rbfhil.report import findings
from rbfhil.report.answer import Question
from rbfhil.report.evidence import Evidence, gather
from rbfhil.report.figures import MOST_OUTPUTS_DRAWN, draw_figures
from rbfhil.report.residuals import accuracy_table
from rbfhil.report.whole_core import WholeCore
from rbfhil.requirements import wording as verdict_wording
from rbfhil.requirements.requirement import Requirement
from rbfhil.requirements.verdict import Verdict, together
from rbfhil.results import wording
from rbfhil.results.file import software_versions
from rbfhil.running.backends import BACKENDS, On, as_on
from rbfhil.running.provenance import data_digest, network_digest


def write_report(
    campaign: Campaign,
    path: StrPath,
    on: str | On = "rtl",
    *,
    requirement: Requirement | None = None,
    faults: Sequence[str] | None = None,
    also: Verdict | None = None,
    before: Network | None = None,
    build: StrPath | None = None,
    rows: int | None = None,
    core: Core | None = None,
    assessment: Assessment | None = None,
    board: Part | StrPath | None = None,
    family: str | None = AUTOMATIC,
    injections: int | None = None,
    upset_rate: UpsetRate | None = None,
    scrub: Time = None,
    reload: Time = None,
    clock_mhz: float | None = None,
    title: str = "RBF network",
    progress: Progress = no_progress,
) -> Evidence:
    """Gather the evidence on a network's fault tolerance, and write it as one HTML page.

    Every kind of campaign runs on the bit-exact model, which is checked against `on`. A brief
    assessment adds faults in the whole synthesised core, unless that core is very large.
    For a protected core, repair and the paper's fault rates are left out, unless the campaign has
    its own rates or `repair` rows, or `faults` names them.
    What is returned has the `verdict` on the requirement, and the `comparison` with `on`.

    Args:
        campaign: The network, rows, protection and settings. Its own kind of fault does not
            matter. The section on repair learns from its `repair` rows, or from half of its own.
        path: The page to write.
        on: The RTL simulator, netlist or board to check the model against.
        requirement: The limits whose verdict the page leads with.
        faults: The kinds of campaign, and the classes of `assess`, that its limits must hold for.
            By default, a flipped bit, an open weight or a stuck unit.
        also: A verdict on other evidence, which joins the page's own.
        before: The network before hardening. Without it, the page sets the network against its
            own groups without their copies.
        build: A folder that `build` filled, for the design's resources.
        rows: The most rows for the campaigns, drawn at random. The verdict takes them all.
        core: An exported core, whose very Verilog is assessed. Make the campaign with its
            `Core.campaign`.
        assessment: One of that core on the campaign's rows, in place of a new one.
        board: A board's name or file, for which the core is placed and routed. A failure rate
            takes the smallest ECP5 that fits, unless the core has a board.
        family: "ice40" or "ecp5" for the assessment, or None to leave it out. By default it is the
            board's, or else "ice40" unless there is a requirement and the core fits no iCE40.
        injections: The most faults of each class in the assessment.
        upset_rate: Adds a failure rate. See `Assessment.failure_rate`.
        scrub, reload, clock_mhz: For the failure rate.
        title: What the page calls the network.
        progress: Called with the steps done and their number.
    """
    summary = None if build is None else load_summary(build)
    if summary and summary.core not in (None, core and core.digest):
        raise InputError(f"The build in {build} holds another core than this report's.")
    check_environment(upset_rate, scrub, clock_mhz, reload)
    wants_rate = upset_rate is not None
    question = Question.of(requirement, faults, campaign, wants_rate)
    campaign = campaign if requirement is None else requirement.applied_to(campaign)
    judges_core = bool(question and question.needs_core)
    on, asked = as_on(on), {"is_judged": question is not None, "is_brief": not judges_core}
    board = board_for(board, question.classes if question else None, wants_rate)
    whole = WholeCore(core, board, family, injections, clock_mhz, assessment, **asked)
    needs_core = bool(wants_rate or injections or judges_core)
    wear = _wants_wear(campaign, question)
    evidence = gather(campaign, on, before, summary, rows, whole, needs_core, wear, progress)
    rate = None
    if evidence.assessment is not None and upset_rate is not None:
        rate = evidence.assessment.failure_rate(upset_rate, scrub, clock_mhz, reload)
    missed_elsewhere: list[str] = []
    verdicts = [] if also is None else [also]
    if question is not None:
        verdict, missed_elsewhere = question.answer(evidence, campaign, rate, On(jobs=on.jobs))
        verdicts.append(verdict)
    evidence = replace(evidence, verdict=together(verdicts) if verdicts else None)
    page = _page(
        evidence,
        title=title,
        requirement=requirement,
        missed_elsewhere=missed_elsewhere,
        failure_rate=rate,
        data_digest=data_digest(campaign.x, campaign.y),
    )
    write_text(path, page.lstrip())
    return evidence


def _wants_wear(campaign: Campaign, question: Question | None) -> bool:
    """A protected core is made for one fault at a time, and flags nearly all under many."""
    has_rates = replace(campaign.rates, ber=Rates.ber) != Rates()
    is_named = question is not None and "universal" in question.faults
    return not campaign.protection.announces or has_rates or is_named


def _page(evidence: Evidence, **more: object) -> str:
    templates = Environment(
        loader=PackageLoader("rbfhil.report", ""),
        autoescape=True,
        undefined=StrictUndefined,
    )
    shown = "number", "percent", "counted", "cell", "ranged", "span"
    templates.filters |= {name: getattr(notation, name) for name in shown}
    templates.filters |= {"commas": "{:,.0f}".format}
    templates.globals["percent"] = notation.percent
    return templates.get_template("page.html.j2").render(
        **vars(evidence),
        **more,
        evidence=evidence,
        bound=bound,
        verdict_wording=verdict_wording,
        findings=findings,
        wording=wording,
        device=evidence.comparison.ran_on,
        is_physical=BACKENDS[evidence.comparison.backend].is_physical,
        rate_wording=rate_wording,
        core_wording=core_wording,
        not_injected=coverage.not_injected(),
        figures=draw_figures(evidence),
        outputs_drawn=MOST_OUTPUTS_DRAWN,
        utilisation=utilisation,
        accuracy_table=accuracy_table,
        network_digest=network_digest,
        versions=software_versions(),
        written=datetime.now(UTC),
    )
