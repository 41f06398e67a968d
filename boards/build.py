"""From a network to a bitstream that meets timing, or to a project for the vendor's tool."""

import logging
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from shutil import copyfile

from rbfhil.boards.board import Board, Resources
from rbfhil.boards.clock import fastest_pll
from rbfhil.boards.families.family import TOP, OpenFlow, Pll, family_of
from rbfhil.boards.fitting.choice import fit_geometry
from rbfhil.boards.fitting.rate import campaign_rate
from rbfhil.boards.fitting.room import shortages
from rbfhil.boards.flow import ROUTING_LOG, Flow, check_multipliers
from rbfhil.boards.summary import SUMMARY_FILE, Summary, load_summary
from rbfhil.boards.synthesis import FOR_A_BITSTREAM, synthesise
from rbfhil.boards.top import BoardTop
from rbfhil.hdl.datapath.datapath import latency
from rbfhil.hdl.geometry import Geometry
from rbfhil.hdl.tools.verilog import to_verilog
from rbfhil.model.network import Network
from rbfhil.model.numbers.formats import DEFAULT_BITS
from rbfhil.model.numbers.sites import sites_of
from rbfhil.model.support.arguments import argument
from rbfhil.model.support.errors import InputError, ToolError
from rbfhil.model.support.files import StrPath, replacing, write_text

logger = logging.getLogger(__name__)

_CLOCKS_TRIED = 3
#: Another clock means another placement, which may come out a little slower.
_RETRY_MARGIN = 0.96


def build(
    network: Network,
    board: Board,
    folder: StrPath,
    bits: int = DEFAULT_BITS,
    lanes: int | None = None,
    clock_mhz: float | None = None,
    protect: str = "none",
) -> Summary:
    """Make a bitstream for a board, or a Vivado project where there are no open tools for it.

    Args:
        network: Sets the design's size. Any network that is no larger can be loaded at run time.
        board: The board, from `load_board`.
        folder: Takes the bitstream, its Verilog, and build.json with the summary that is returned.
        bits: The word size.
        lanes: How many units work in parallel; by default, what suits the board.
        clock_mhz: The fastest clock to use, which must then meet timing. By default the board's
            usual clock is tried first, and then slower ones.
        protect: "none", "detect" or "correct": the protection that campaigns on it will test.
    """
    geometry = fit_geometry(network, board, bits, lanes, protect)
    pll = fastest_pll(board, board.clock.target_mhz if clock_mhz is None else clock_mhz)
    family, folder = family_of(board), Path(folder)
    logger.info("Building %d lane(s) for the %s.", geometry.lanes, board.title)

    used = fmax_mhz = None
    if family.flow is None:
        for name, text in project(board, geometry, pll).items():
            path = folder / name
            if not path.exists() or path.read_text(encoding="utf-8", errors="replace") != text:
                (folder / family.bitstream).unlink(missing_ok=True)  # it is of another design
                write_text(path, text)
    else:
        tries = _CLOCKS_TRIED if clock_mhz is None else 1
        routed, pll, fmax_mhz, used = _meet_timing(family.flow, board, geometry, pll, tries)
        for name in (f"{TOP}.v", ROUTING_LOG, family.bitstream):
            with replacing(folder / name) as copy:
                copyfile(routed / name, copy)

    with suppress(InputError):  # an earlier build's bitstream would pass for this one's
        earlier = family_of(load_summary(folder).board).bitstream
        if earlier != family.bitstream:
            (folder / earlier).unlink(missing_ok=True)
    sites = sites_of(network)
    settling = geometry.settling_cycles(sites)
    summary = Summary(
        board=board,
        geometry=asdict(geometry),
        bitstream=family.bitstream,
        lanes=geometry.lanes,
        clock_mhz=pll.mhz,
        fmax_mhz=fmax_mhz,
        used=used,
        latency_cycles=geometry.inference_cycles(sites) + latency(geometry) + settling,
        inferences_per_second=campaign_rate(geometry, sites, pll.mhz, board.baud),
    )
    write_text(folder / SUMMARY_FILE, summary.model_dump_json(indent=2) + "\n")
    return summary


def project(board: Board, geometry: Geometry, pll: Pll) -> dict[str, str]:
    """The Verilog and the constraints, by file name."""
    verilog = to_verilog(BoardTop(board, geometry, pll), TOP)
    return {f"{TOP}.v": verilog, **family_of(board).project_files(board)}


def _meet_timing(
    steps: OpenFlow, board: Board, geometry: Geometry, pll: Pll, tries: int
) -> tuple[Path, Pll, float, Resources]:
    for step in (steps.place_and_route, steps.pack):
        step.tool.require()
    while True:
        files = project(board, geometry, pll)
        netlist = synthesise(files[f"{TOP}.v"], TOP, board.family, FOR_A_BITSTREAM)
        flow = Flow(board, netlist.read_bytes(), pll.mhz, files)
        used = flow.count_resources()
        if lacking := shortages(used, board.resources):
            lanes = f"{argument('lanes')} or fewer " if geometry.lanes > 1 else ""
            raise InputError(
                f"After synthesis the design does not fit the {board.title}: it needs {lacking}. "
                f"Try fewer {lanes}{argument('bits')}."
            )
        check_multipliers(used, geometry.multipliers, geometry.bits)
        routed, fmax_mhz = flow.place_and_route()
        if fmax_mhz >= pll.mhz:
            return routed, pll, fmax_mhz, used
        miss = f"Timing is not met: the design reaches {fmax_mhz:.1f} MHz, not {pll.mhz:.4g} MHz."
        if not (tries := tries - 1):
            raise ToolError(
                f"{miss} Try a lower {argument('clock_mhz')}; see {routed / ROUTING_LOG}."
            )
        logger.info("%s Trying a slower clock.", miss)
        pll = fastest_pll(board, _RETRY_MARGIN * fmax_mhz)
