from pathlib import Path
from typing import TYPE_CHECKING

import click

import rbfhil
from rbfhil.cli.campaign_options import bits_option, exported_core, protect_option, source_argument
from rbfhil.cli.options import FOLDER, json_option
from rbfhil.cli.output import print_json, print_table

if TYPE_CHECKING:
    from rbfhil.boards.summary import Summary

BOARD_HELP = "icebreaker, ulx3s-85f (-45f, -25f, -12f), tang-nano-9k, arty-a7, or a board file."
lanes_option = click.option(
    "--lanes", type=click.IntRange(1), show_default="what suits the board", help="Parallel units."
)


@click.command("build")
@source_argument
@click.option("--board", "board_name", metavar="NAME", required=True, help=BOARD_HELP)
@click.option("-o", "--output", "folder", type=FOLDER, required=True, help="The folder to fill.")
@bits_option
@lanes_option
@protect_option
@click.option(
    "--clock",
    "clock_mhz",
    metavar="MHZ",
    type=click.FloatRange(0, min_open=True),
    show_default="the board's, or slower if timing needs it",
    help="Use the PLL's nearest clock at or below this, and fail if timing is not met.",
)
@json_option
def command(
    source_path: Path,
    board_name: str,
    folder: Path,
    bits: int,
    lanes: int | None,
    protect: str,
    clock_mhz: float | None,
    as_json: bool,
) -> None:
    """Make a bitstream for a board.

    CORE is a folder from `rbfhil export`, whose Verilog goes on the board as it is. With NET, the
    bitstream runs campaigns on any network with no more units, inputs and outputs.
    """
    from rbfhil.boards.families.xilinx import BUILD_COMMAND

    source = exported_core(source_path) or rbfhil.Network.load(source_path)
    summary = rbfhil.build(
        source, rbfhil.load_board(board_name), folder, bits, lanes, clock_mhz, protect
    )
    bitstream = str(folder / summary.bitstream)
    if as_json:
        print_json(summary.model_dump(mode="json") | {"bitstream": bitstream})
    else:
        print_table(None, _rows(summary, bitstream))
    if summary.used is None:
        click.echo(
            f"Wrote a Vivado project. To build it, run in {folder}: {BUILD_COMMAND}", err=True
        )


def _rows(summary: Summary, bitstream: str) -> list[tuple[str, object]]:
    from rbfhil.boards.fitting.room import utilisation

    geometry, board = summary.geometry, summary.board
    holds = geometry["lanes"] * geometry["slots"], geometry["inputs"], geometry["outputs"]
    microseconds = summary.latency_cycles / summary.clock_mhz
    rate = [("campaign rate", f"{summary.inferences_per_second:,.0f} faulty inferences a second")]
    if summary.core is not None:
        rate = [("rows a second", f"{summary.inferences_per_second:,.0f}"), ("core", summary.core)]
    return [
        ("board", board.title),
        ("bitstream", bitstream if summary.used else f"{bitstream} (not built yet)"),
        ("lanes", summary.lanes),
        ("protection", geometry["protect"]),
        ("holds", "{} units, {} input(s), {} output(s)".format(*holds)),
        *(utilisation(summary.used, board.resources) if summary.used else ()),
        ("clock", f"{summary.clock_mhz:.4g} MHz"),
        ("Fmax", summary.fmax_mhz and f"{summary.fmax_mhz:.4g} MHz, from place and route"),
        ("latency", f"{summary.latency_cycles} cycles, {microseconds:.3g} us"),
        *rate,
    ]
