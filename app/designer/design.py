"""The whole way from a design file to its network, core, bitstream and report."""

import logging
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

from rbfhil.assessment.duty import checked_part
from rbfhil.assessment.file import save_assessment
from rbfhil.boards.board import Board
from rbfhil.boards.build import build
from rbfhil.boards.families.family import flow_of
from rbfhil.data.training import Dataset, read_training_data
from rbfhil.designer.candidates import KINDS, Fall, candidates, likely_falls
from rbfhil.designer.file import DesignFile, worded_as_keys
from rbfhil.designer.networks import OutOfReachError, accurate_networks, bounds_faults, hardened
from rbfhil.designer.result import Design
from rbfhil.designer.search import Search, offer
from rbfhil.designer.trial import Proven, Trial
from rbfhil.export.folder import export_core
from rbfhil.model.campaign.tolerance import output_limits
from rbfhil.model.faults.protection import protection_named
from rbfhil.model.numbers.quantise import Quantised
from rbfhil.model.support.errors import InputError
from rbfhil.model.support.files import StrPath, check_writable, refuse_overwriting
from rbfhil.model.support.types import Progress, no_progress
from rbfhil.report.page import write_report

logger = logging.getLogger(__name__)

_FILES = {
    "network": "network.json",
    "core": "core",
    "bitstream": "bitstream",
    "assessment": "assessment.json",
    "report": "report.html",
}
#: Says that those names in a folder are a design's.
_MARK = ".rbfhil-design"


def design(path: StrPath, folder: StrPath, *, progress: Progress = no_progress) -> Design:
    """Find the cheapest core that meets a design file, and write it with its evidence.

    The logger "rbfhil" tells of each step. No file is written unless a core is found.

    Args:
        path: The design file, in TOML.
        folder: Takes the network, the core, a bitstream and the report. They replace those of an
            earlier design, and no other files.
        progress: Called with the work done and its total, in each long step.

    Example:
        >>> found = design("sensor.toml", "sensor")  # doctest: +SKIP
        >>> found.core.fit.fmax_mhz if found else found.obstacle  # doctest: +SKIP
    """
    needs, folder = DesignFile.load(path), Path(folder)
    files = {role: folder / name for role, name in _FILES.items()}
    with worded_as_keys():
        board, data = _checked(needs)
        refuse_overwriting(files.values(), [path, needs.data, needs.board])
        _refuse_foreign(folder)
        check_writable(files["report"])
        try:
            choices = list(_choices(needs, data))
        except OutOfReachError as error:
            fall = Fall("within", str(error), error.worst_error)
            return Design((), f"{error} {_unmet([fall], '', folder)}", fall.key)
        search = Search(
            partial(likely_falls, needs=needs, board=board),
            lambda candidate: Trial(candidate, needs, board, data, progress).run(),
            needs.rows_per_second,
        )
        if (proven := search.first_of(candidates(choices, board))) is None:
            falls = list(search.remedies().values())
            joint = "; or " if search.has_single_remedies else "; and "
            return Design(tuple(search.notable), _unmet(falls, joint, folder), falls[0].key)
        (folder / _MARK).touch()
        files["report"].unlink(missing_ok=True)  # it must never stand beside another core
        return _written(proven, search, needs, board, data, files, progress)


def _checked(needs: DesignFile) -> tuple[Board, Dataset]:
    """All that can be refused before the long work."""
    board = needs.load_board()
    flow_of(board).require_tools()
    if needs.upsets is not None:
        checked_part(None, board)
    columns = {"ignore": needs.ignore, "keep_far": needs.keep_far, "options": needs.reading}
    data = read_training_data(needs.data, needs.target, **columns)  # type: ignore[arg-type]
    for table in (needs.upsets, needs.faults):
        if table is not None and table.max_error is not None:
            output_limits(table.max_error, [output.name for output in data.outputs], "max_error")
    return board, data


def _choices(needs: DesignFile, data: Dataset) -> Iterator[tuple[Quantised, tuple[str, bool]]]:
    """A network is hardened only for a core that would not mask the faults by itself."""
    masking = [kind for kind in KINDS if protection_named(kind[0]).masks]
    others = [kind for kind in KINDS if kind not in masking]
    for words in accurate_networks(data, needs.within):
        if needs.faults is None or bounds_faults(words, needs.faults.max_error):
            yield from product([words], KINDS)
        else:
            yield from product([words], masking)
            yield from product(hardened(words, data, needs.within, needs.faults.max_error), others)


def _refuse_foreign(folder: Path) -> None:
    in_the_way = [path for name in _FILES.values() if (path := folder / name).exists()]
    if in_the_way and not (folder / _MARK).exists():
        raise InputError(
            f"{in_the_way[0]} is in the way, and is not from an earlier design. "
            "Move it, or choose another folder."
        )


def _unmet(falls: list[Fall], joint: str, folder: Path) -> str:
    """What binds, which is the first of `falls`, and what to write in its place."""
    sentences = [f"No core meets the design file, and `{falls[0].key}` is what binds."]
    if offers := [f"`{offer(fall)}`" for fall in falls if fall.would_do is not None]:
        sentences.append(f"What is likely to do is {joint.join(offers)}.")
    if (folder / _MARK).exists():
        sentences.append(f"The files in {folder} are still those of an earlier design.")
    return " ".join(sentences)


def _written(
    proven: Proven,
    search: Search,
    needs: DesignFile,
    board: Board,
    data: Dataset,
    files: dict[str, Path],
    progress: Progress,
) -> Design:
    core, upsets, options = proven.core, needs.upsets, search.attempts[-1].candidate.options
    logger.info("Writing the core, its bitstream and the report.")
    export_core(core.network, files["core"], data.x, board=board, **options)
    core.network.save(files["network"])
    built = build(core, board, files["bitstream"], clock_mhz=proven.clock_mhz)
    if proven.assessment is None:
        files.pop("assessment").unlink(missing_ok=True)  # it would pass for this core's
    else:
        save_assessment(proven.assessment, files["assessment"])
    requirement, faults = upsets.requirement if upsets else None, needs.faults
    environment: dict[str, Any] = {}
    if upsets is not None and core.fit is not None:
        environment = {"upset_rate": upsets.rate, "scrub": upsets.scrub, "reload": upsets.reload}
        environment["clock_mhz"] = min(proven.clock_mhz, core.fit.fmax_mhz)
    if faults is not None and not bounds_faults(core.spec.quantised, faults.max_error):
        # The core must mask them, which the report's campaigns put to the test.
        requirement = replace(requirement or faults.requirement, max_error=faults.max_error)
    evidence = write_report(
        core.campaign(data.x, data.y, tolerance=needs.tolerance),
        files["report"],
        requirement=requirement,
        also=proven.verdict,
        build=files["bitstream"],
        core=core,
        assessment=proven.assessment,
        family=None,
        **environment,
        title=f"{', '.join(each.name for each in data.outputs)} from {needs.data.name}",
        progress=progress,
    )
    obstacle = ""
    if not evidence.comparison.equal:
        obstacle = f"The model differs from {evidence.comparison.ran_on}. The report says where."
    elif not evidence.verdict:
        obstacle = "The core falls short in the report's own campaigns."
    files["bitstream"] /= built.bitstream
    return Design(tuple(search.notable), obstacle, None, core, evidence.verdict, files)
