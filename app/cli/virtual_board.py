from pathlib import Path
from threading import Event

import click

import rbfhil
from rbfhil.cli.build import BOARD_HELP, lanes_option
from rbfhil.cli.campaign_options import bits_option, exported_core, protect_option, source_argument
from rbfhil.cli.options import refuse_given


@click.command("virtual-board")
@source_argument
@click.option("--board", "board_name", metavar="NAME", default="icebreaker", help=BOARD_HELP)
@bits_option
@lanes_option
@protect_option
def command(source_path: Path, board_name: str, bits: int, lanes: int | None, protect: str) -> None:
    """Simulate a board on a serial port.

    Serves the design that `rbfhil build` would make for NET or CORE. Prints the port as its first
    line, for `--on board --port PORT`, and runs until Ctrl-C.
    """
    if (core := exported_core(source_path)) is not None:
        refuse_given(["board_name"], "a core's harness is the same on every board")
        served, what = rbfhil.virtual_board(core), f"a board with the core {core.module}"
    else:
        board, network = rbfhil.load_board(board_name), rbfhil.Network.load(source_path)
        geometry = rbfhil.fit_geometry(network, board, bits, lanes, protect)
        served = rbfhil.virtual_board(geometry)
        what = f"the {board.title} with {geometry.lanes} lane(s)"
    with served as port:
        click.echo(port)
        click.echo(f"Simulating {what}. Ctrl-C ends it.", err=True)
        Event().wait()
