"""Injecting faults into the whole core."""

import logging
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from math import inf
from typing import Any

from numpy.typing import ArrayLike

from rbfhil.assessment.begun import unless_early
from rbfhil.assessment.die import Die
from rbfhil.assessment.duty import AUTOMATIC, Duty
from rbfhil.assessment.failures import Failures
from rbfhil.assessment.family import misfit
from rbfhil.assessment.figures import ClassFigures
from rbfhil.assessment.pairs import PairFigures
from rbfhil.assessment.plan import Plan, board_for, checked_classes
from rbfhil.assessment.result import Assessment
from rbfhil.assessment.subject import DEFAULT_SECONDS, Subject
from rbfhil.assessment.underway import Underway
from rbfhil.boards.board import Part
from rbfhil.export.core import Core
from rbfhil.export.manifest import exported_beside, load_core
from rbfhil.model.campaign import Campaign
from rbfhil.model.support.arguments import argument, whole_number
from rbfhil.model.support.files import StrPath, refuse_overwriting
from rbfhil.model.support.types import Progress, no_progress
from rbfhil.running.checkpoint_file import CheckpointFile
from rbfhil.running.cluster import connect_dask, on_cluster
from rbfhil.running.workers import in_threads, local_cores

logger = logging.getLogger(__name__)


def assess(
    campaign: Campaign,
    family: str | None = None,
    *,
    board: Part | StrPath | None = None,
    loadable: bool = False,
    checked_ports: bool = False,
    inputs_per_cycle: int = 1,
    **work: Any,
) -> Assessment:
    """Assess the core that `export_core` would write for a campaign's network.

    Args:
        campaign: Gives the network, the rows, `seed`, `tolerance`, `bits`, `lanes` and `protect`.
            Its kind of fault and its rates do not matter.
        family, board: As for `assess_core`.
        loadable, checked_ports, inputs_per_cycle: As for `export_core`.
        work: Any of the arguments of `assess_core` from `faults` on.

    Example:
        >>> assessment = assess(Campaign(network, x, y), board="auto")  # doctest: +SKIP
        >>> assessment.failure_rate("1e-7/bit-day", scrub="1h").fit["silent"]  # doctest: +SKIP
    """
    checked_classes(work.get("faults"))
    options = {"loadable": loadable, "checked_ports": checked_ports}
    duty = Duty.of(campaign, None, family, board, inputs_per_cycle=inputs_per_cycle, **options)
    rows = {"seed": duty.seed, "tolerance": duty.tolerance}
    found = assess_core(duty.core, duty.x, family=family, **rows, **work)
    return replace(found, campaign=replace(campaign.without_faults(), tolerance=found.tolerance))


def assess_core(
    core: Core | StrPath,
    x: ArrayLike,
    *,
    family: str | None = None,
    board: Part | StrPath | None = None,
    seed: int = 0,
    tolerance: float | Sequence[float] | Mapping[str, float] | None = None,
    faults: Sequence[str] | None = None,
    injections: int | None = None,
    seconds: float = DEFAULT_SECONDS,
    rows: int | None = None,
    csv: StrPath | None = None,
    checkpoint: StrPath | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: Progress = no_progress,
) -> Assessment:
    """Synthesise an exported core's very Verilog, and inject faults into all of its cells.

    Args:
        core: Its folder, or what `load_core` gave. A load port stays idle while faults strike.
        x: The rows of inputs that stream through it, in the data's units.
        family: "ice40" or "ecp5". By default that of the board, or else "ice40".
        board: A board's name or file, for which the core is placed and routed. The faults then
            strike the routed design, as a failure rate needs. By default, any board that the core
            was exported for. "auto" takes that, or else the smallest ECP5 (or iCE40) that fits.
        seed, tolerance: As in `Campaign`.
        faults: Only these of the classes "flip-flop", "memory", "lut", "stuck-at", "routing" and
            "mode". The last two have the core routed.
        injections: The most faults of each class, and of pairs. By default, what fits `seconds`.
        seconds: About the processor time to spend. Rows come first, and may take longer. The work
            is sized by a formula and not by the clock, so every machine gives the same result.
        rows: How many rows stream through the core, drawn at random. By default all, unless that
            takes far more than `seconds`. Rows that are left out leave every interval open above.
        csv: A file to write, with a line for each fault.
        checkpoint: A file that follows the work, and from which the same call resumes.
        jobs: Local workers; by default one for each core.
        scheduler: The address of a Dask scheduler, whose workers take their place.
        progress: Called with the injections done and their number.
    """
    board = board_for(board, faults)
    injections = None if injections is None else whole_number("injections", injections, 1)
    jobs = local_cores() if jobs is None else whole_number("jobs", jobs, 1)
    read = () if isinstance(core, Core) else exported_beside(core)
    refuse_overwriting([csv, checkpoint, checkpoint and f"{checkpoint}.part"], read)
    core = core if isinstance(core, Core) else load_core(core)
    duty = Duty(core, core.network.input_rows(x), seed, tolerance).on(family, board)
    with ExitStack() as stack:
        client = None if scheduler is None else stack.enter_context(connect_dask(scheduler))
        file = stack.enter_context(CheckpointFile(checkpoint, "assessment").held())
        begun = file.read()
        subject = Subject.of(duty, family, rows, seconds)
        plan = Plan.of(subject, faults, may_search=injections is None)
        counts = plan.counts(injections, seconds)
        begun = unless_early(begun, file, csv)
        underway = Underway(subject, plan, counts, csv, file, begun)
        _tell_of_a_long_wait(subject, counts, seconds if injections is None else inf)
        lines = stack.enter_context(underway.listing())

        left = underway.left
        if client is None:
            answers = in_threads(plan.work, plan.pieces(left), jobs)
        else:
            count = sum(1 for _ in plan.pieces(left))
            each = plan.piece_runs * plan.run_seconds
            answers = on_cluster(client, plan.work, plan.pieces(left), max(count, 1), each)
        for kind, found in answers:
            underway.absorb(kind, found, lines)
            progress(underway.injected, sum(counts.values()))
    found = _assessment(subject, plan, underway)
    if duty.core.fit is not None:
        return found
    alike: dict[str, Any] = {
        "family": family,
        "seed": seed,
        "tolerance": duty.tolerance,
        "rows": rows,
        "jobs": jobs,
    }
    alike |= {"board": AUTOMATIC, "injections": injections, "seconds": seconds}
    return replace(found, route=partial(assess_core, duty.core, duty.x, **alike))


def _tell_of_a_long_wait(subject: Subject, counts: dict[str, int], seconds: float) -> None:
    if min(filter(None, counts.values()), default=0) * subject.injection_seconds > 2 * seconds:
        logger.info(
            f"Each fault meets {subject.job.workload.rows:,} rows, which may take some minutes. "
            f"Fewer {argument('rows')} give a quick look, but can never show that a limit is met."
        )


def _assessment(subject: Subject, plan: Plan, underway: Underway) -> Assessment:
    job, duty, netlist = subject.job, subject.duty, subject.netlist
    routed, sums, pairs = netlist.configuration, underway.sums, dict[str, PairFigures]()
    searched = {"routing": underway.search} if underway.search else {}
    failures = {kind: Failures.of(sums[kind], searched.get(kind)) for kind in sums}
    classes = {
        kind: ClassFigures.of(sums[kind], subject, kind, failures[kind], searched.get(kind))
        for kind in sums
    }
    for kind, counted in underway.pair_sums.items():
        pairs |= PairFigures.by_sort(counted, plan.pairs[kind], subject.sampled_rows)
    return Assessment(
        duty.core,
        netlist.family,
        subject.resources,
        misfit(duty.core, netlist.family, netlist),
        job.workload.rows,
        len(duty.x),
        duty.seed,
        duty.tolerance,
        classes,
        pairs,
        None if routed is None else Die.of(routed, job.circuit, failures),
    )
