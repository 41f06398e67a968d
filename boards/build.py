"""From a network or a core to a bitstream that meets timing, or to a vendor tool's project."""

import logging
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from shutil import copyfile

from rbfhil.boards.board import Board, Resources
from rbfhil.boards.clock import fastest_pll
from rbfhil.boards.families.family import TOP, OpenFlow, Pll, family_of
from rbfhil.boards.fitting.core import MisfitError
from rbfhil.boards.fitting.room import shortages
from rbfhil.boards.flow import ROUTING_LOG, Flow, check_multipliers
from rbfhil.boards.payload import Payload, harness_for, instrument_for
from rbfhil.boards.summary import SUMMARY_FILE, Summary, load_summary
from rbfhil.boards.synthesis import FOR_A_BITSTREAM, synthesise
from rbfhil.boards.top import BoardTop
from rbfhil.hdl.bench.design import Design, on_the_bus
from rbfhil.hdl.ip.instance import Exported
from rbfhil.hdl.tools.verilog import to_verilog
from rbfhil.model.network import Network
from rbfhil.model.numbers.formats import DEFAULT_BITS
from rbfhil.model.support.arguments import argument
from rbfhil.model.support.errors import InputError, ToolError
from rbfhil.model.support.files import StrPath, replacing, write_text

logger = logging.getLogger(__name__)

_CLOCKS_TRIED = 3
#: Another clock means another placement, which may come out a little slower.
_RETRY_MARGIN = 0.96


class TimingError(ToolError):
    """A design reaches only `fmax_mhz`."""

    def __init__(self, message: str, fmax_mhz: float = 0.0) -> None:
        super().__init__(message)
        self.fmax_mhz = fmax_mhz


def build(
    network: Network | Exported,
    board: Board,
    folder: StrPath,
    bits: int = DEFAULT_BITS,
    lanes: int | None = None,
    clock_mhz: float | None = None,
    protect: str = "none",
) -> Summary:
    """Make a bitstream for a board, or a Vivado project where there are no open tools for it.

    Args:
        network: A `Core`, whose Verilog goes into a harness as it is. Or a `Network`, which sets
            the size of the design for campaigns; any that is no larger can be loaded at run time.
        board: The board, from `load_board`.
        folder: Takes the bitstream, its Verilog, and build.json with the summary that is returned.
        bits: The word size. A core has settled it, and also `lanes` and `protect`.
        lanes: How many units work in parallel; by default, what suits the board.
        clock_mhz: The fastest clock to use, which must then meet timing. By default the board's
            usual clock is tried first, and then slower ones.
        protect: "none", "detect" or "correct": the protection that campaigns on it will test.
    """
    if isinstance(network, Network):
        load = instrument_for(network, board, bits, lanes, protect)
    elif (bits, lanes, protect) == (DEFAULT_BITS, None, "none"):
        load = harness_for(network, board)
    else:
        raise InputError("Leave out 'bits', 'lanes' and 'protect': the core settles them.")
    pll = fastest_pll(board, board.clock.target_mhz if clock_mhz is None else clock_mhz)
    family, folder = family_of(board), Path(folder)
    logger.info("Building %d lane(s) for the %s.", load.geometry.lanes, board.title)

    used = fmax_mhz = None
    if family.flow is None:
        for name, text in project(board, load.design, pll).items():
            path = folder / name
            if not path.exists() or path.read_text(encoding="utf-8", errors="replace") != text:
                (folder / family.bitstream).unlink(missing_ok=True)  # it is of another design
                write_text(path, text)
    else:
        tries = _CLOCKS_TRIED if clock_mhz is None else 1
        routed, pll, fmax_mhz, used = _meet_timing(family.flow, board, load, pll, tries)
        for name in (f"{TOP}.v", ROUTING_LOG, family.bitstream):
            with replacing(folder / name) as copy:
                copyfile(routed / name, copy)

    with suppress(InputError):  # an earlier build's bitstream would pass for this one's
        earlier = family_of(load_summary(folder).board).bitstream
        if earlier != family.bitstream:
            (folder / earlier).unlink(missing_ok=True)
    summary = Summary(
        board=board,
        geometry=asdict(load.geometry),
        bitstream=family.bitstream,
        lanes=load.geometry.lanes,
        clock_mhz=pll.mhz,
        fmax_mhz=fmax_mhz,
        used=used,
        latency_cycles=load.latency_cycles,
        inferences_per_second=load.rate(pll.mhz),
        core=load.digest,
    )
    write_text(folder / SUMMARY_FILE, summary.model_dump_json(indent=2) + "\n")
    return summary


def project(board: Board, design: Design, pll: Pll) -> dict[str, str]:
    """The Verilog and the constraints, by file name."""
    verilog = to_verilog(BoardTop(board, design, pll), TOP) + on_the_bus(design).verilog
    return {f"{TOP}.v": verilog, **family_of(board).project_files(board)}


def _meet_timing(
    steps: OpenFlow, board: Board, load: Payload, pll: Pll, tries: int
) -> tuple[Path, Pll, float, Resources]:
    steps.require_tools()
    while True:
        files = project(board, load.design, pll)
        netlist = synthesise(files[f"{TOP}.v"], TOP, board.family, FOR_A_BITSTREAM)
        flow = Flow(board, netlist.read_bytes(), pll.mhz, files)
        used = flow.count_resources()
        if lacking := shortages(used, board.resources):
            lanes = f"{argument('lanes')} or fewer " if load.geometry.lanes > 1 else ""
            remedy = "Export the core with" if load.digest else "Try"
            raise MisfitError(
                f"After synthesis the design does not fit the {board.title}: it needs {lacking}. "
                f"{remedy} fewer {lanes}{argument('bits')}.",
                lacking,
            )
        check_multipliers(used, load.multipliers, load.geometry.bits)
        routed, fmax_mhz = flow.place_and_route()
        if fmax_mhz >= pll.mhz:
            return routed, pll, fmax_mhz, used
        miss = f"Timing is not met: the design reaches {fmax_mhz:.1f} MHz, not {pll.mhz:.4g} MHz."
        if not (tries := tries - 1):
            remedy = f"Try a lower {argument('clock_mhz')}; see {routed / ROUTING_LOG}."
            raise TimingError(f"{miss} {remedy}", fmax_mhz)
        logger.info("%s Trying a slower clock.", miss)
        pll = fastest_pll(board, _RETRY_MARGIN * fmax_mhz)
