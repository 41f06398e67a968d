"""Injecting faults into the whole core, and replaying one of them."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from functools import partial
from math import inf
from typing import Any

import numpy as np

from rbfhil.assessment.begun import Begun, as_begun, early_rows
from rbfhil.assessment.fault_list import fault_columns
from rbfhil.assessment.figures import ClassFigures
from rbfhil.assessment.result import Assessment
from rbfhil.assessment.subject import DEFAULT_SECONDS, Subject
from rbfhil.assessment.underway import Underway
from rbfhil.model.campaign import Campaign
from rbfhil.model.support.arguments import argument, whole_number
from rbfhil.model.support.errors import InputError
from rbfhil.model.support.files import StrPath, refuse_overwriting
from rbfhil.model.support.types import Progress, no_progress
from rbfhil.running.checkpoint_file import CheckpointFile
from rbfhil.running.cluster import connect_dask, on_cluster
from rbfhil.running.workers import in_threads, local_cores
from rbfhil.sim.gates.batch import MOST_FAULTY
from rbfhil.sim.gates.grades import Grades
from rbfhil.sim.gates.job import Job
from rbfhil.sim.gates.sites import CLASSES

logger = logging.getLogger(__name__)

_FEWEST_INJECTIONS = 2 * MOST_FAULTY
#: Ctrl-C waits for the pieces under way. A piece of a few batches wastes little on its last.
_PIECE_SECONDS, _PIECE_BATCHES = 1.5, (2, 64)

_Piece = tuple[str, range]


def assess(
    campaign: Campaign,
    family: str = "ice40",
    *,
    loadable: bool = False,
    faults: Sequence[str] | None = None,
    injections: int | None = None,
    seconds: float = DEFAULT_SECONDS,
    rows: int | None = None,
    inputs_per_cycle: int = 1,
    csv: StrPath | None = None,
    checkpoint: StrPath | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: Progress = no_progress,
) -> Assessment:
    """Export and synthesise the network's core, and inject faults into all of its cells.

    Args:
        campaign: Gives the network, the rows, `seed`, `tolerance`, `bits`, `lanes` and `protect`.
            Its kind of fault and its rates do not matter.
        family: "ice40" or "ecp5".
        loadable: As for `export_core`. The load port stays idle while faults strike.
        faults: Only these of the classes "flip-flop", "memory", "lut" and "stuck-at".
        injections: The most faults of each class. By default, as many as fit `seconds`.
        seconds: About the processor time to spend. Rows come first, and may take longer. The work
            is sized by a formula and not by the clock, so every machine gives the same result.
        rows: How many rows stream through the core, drawn at random. By default all, unless that
            takes far more than `seconds`. Rows that are left out leave every interval open above.
        inputs_per_cycle: As for `export_core`.
        csv: A file to write, with a line for each fault.
        checkpoint: A file that follows the work, and from which the same call resumes.
        jobs: Local workers; by default one for each core.
        scheduler: The address of a Dask scheduler, whose workers take their place.
        progress: Called with the injections done and their number.

    Example:
        >>> assessment = assess(Campaign(network, x, y), injections=1000)  # doctest: +SKIP
        >>> assessment.failure_rate("1e-7/bit-day", scrub="1h").fit["silent"]  # doctest: +SKIP
    """
    kinds = _checked_classes(faults)
    injections = None if injections is None else whole_number("injections", injections, 1)
    jobs = local_cores() if jobs is None else whole_number("jobs", jobs, 1)
    refuse_overwriting([csv, checkpoint, checkpoint and f"{checkpoint}.part"], [])
    with ExitStack() as stack:
        client = None if scheduler is None else stack.enter_context(connect_dask(scheduler))
        file = stack.enter_context(CheckpointFile(checkpoint, "assessment").held())
        begun, campaign = Begun.read(checkpoint), as_begun(campaign, checkpoint)
        early = begun if begun and begun.has_early_defaults else None
        core = {"loadable": loadable, "inputs_per_cycle": inputs_per_cycle}
        wanted = early_rows if early and rows is None else rows
        subject = Subject.of(campaign, family, wanted, seconds, **core)
        counts = _counts(subject, kinds, injections, seconds)
        if early and injections is None:
            counts = {kind: early.assessment.injections.get(kind, 0) for kind in kinds}
        underway = Underway(subject, counts, csv, file, begun)
        _tell_of_a_long_wait(subject, counts, seconds if injections is None else inf)
        lines = stack.enter_context(underway.listing())

        batches = int(_PIECE_SECONDS / subject.injection_seconds / MOST_FAULTY)
        size = MOST_FAULTY * int(np.clip(batches, *_PIECE_BATCHES))
        left = {kind: range(underway.sums[kind].injected, counts[kind]) for kind in kinds}
        work, pieces = partial(_grade, subject.job), _pieces(left, size)
        if client is None:
            answers = in_threads(work, pieces, jobs)
        else:
            count = sum(map(len, left.values())) // size + 1
            answers = on_cluster(client, work, pieces, count, size * subject.injection_seconds)
        for kind, grades in answers:
            underway.absorb(kind, grades, lines)
            progress(underway.injected, sum(counts.values()))
    return _assessment(subject, underway)


def replay_fault(
    campaign: Campaign,
    fault_class: str,
    injection: int,
    waves: StrPath,
    family: str = "ice40",
    *,
    loadable: bool = False,
    seconds: float = DEFAULT_SECONDS,
    rows: int | None = None,
    inputs_per_cycle: int = 1,
) -> dict[str, Any]:
    """Run one injection of an assessment again, and write its waveform.

    Args:
        campaign: As for `assess`, with the same seed.
        fault_class: "flip-flop", "memory", "lut" or "stuck-at".
        injection: The fault's number, from the list of faults or of the worst sites.
        waves: The VCD file to write. It shows the sound core beside the faulty one.
        family: As for `assess`.
        loadable: As for `assess`.
        seconds, rows: As for `assess`, where they settle the rows.
        inputs_per_cycle: As for `assess`.

    Returns:
        The fault's line of the list of faults, by column.
    """
    from rbfhil.sim.gates.waveform import replay

    _checked_classes(fault_class)
    core = {"loadable": loadable, "inputs_per_cycle": inputs_per_cycle}
    subject = Subject.of(campaign, family, rows, seconds, **core)
    job = subject.job
    injection = whole_number("injection", injection, 0, job.population(fault_class) - 1)
    fault = job.faults(fault_class, range(injection, injection + 1))
    columns = fault_columns(
        subject, fault_class, injection, replay(subject.netlist, job, fault, waves)
    )
    return {name: np.asarray(column)[0].item() for name, column in columns.items()}


def _counts(subject: Subject, kinds: list[str], most: int | None, seconds: float) -> dict[str, int]:
    """`most` of each class, or what fits `seconds`. A class with no more is tried in full."""
    fitting = float(f"{seconds / len(kinds) / subject.injection_seconds:.1g}")
    fitting = max(_FEWEST_INJECTIONS, fitting)
    # Most upsets soon die out, so twice as many take no longer.
    wanted = {kind: most or int(fitting) * (1 if CLASSES[kind].permanent else 2) for kind in kinds}
    return {kind: min(count, subject.job.population(kind)) for kind, count in wanted.items()}


def _tell_of_a_long_wait(subject: Subject, counts: dict[str, int], seconds: float) -> None:
    if max(counts.values()) * subject.injection_seconds > 2 * seconds:
        logger.info(
            f"Each fault meets {subject.job.workload.rows:,} rows, which may take some minutes. "
            f"Fewer {argument('rows')} give a quick look, but can never show that a limit is met."
        )


def _checked_classes(faults: Sequence[str] | None) -> list[str]:
    wanted = [faults] if isinstance(faults, str) else list(faults or CLASSES)
    if unknown := [kind for kind in wanted if kind not in list(CLASSES)]:
        raise InputError(f"A class of fault is one of {', '.join(CLASSES)}, not {unknown[0]!r}.")
    return [kind for kind in CLASSES if kind in wanted]


def _pieces(left: dict[str, range], size: int) -> Iterator[_Piece]:
    for kind, numbers in left.items():
        yield from ((kind, numbers[start : start + size]) for start in range(0, len(numbers), size))


def _grade(job: Job, pieces: list[_Piece]) -> list[tuple[str, Grades]]:
    return [(kind, job.grade(job.faults(kind, numbers))) for kind, numbers in pieces]


def _assessment(subject: Subject, underway: Underway) -> Assessment:
    job, design = subject.job, subject.design
    return Assessment(
        subject.campaign,
        subject.netlist.family,
        job.circuit.resources,
        design.geometry.lanes,
        design.row_cycles,
        job.workload.rows,
        {kind: ClassFigures.of(sums, subject, kind) for kind, sums in underway.sums.items()},
        design.loadable,
    )
