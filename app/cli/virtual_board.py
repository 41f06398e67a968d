from pathlib import Path
from threading import Event

import click

import rbfhil
from rbfhil.cli.build import BOARD_HELP, lanes_option
from rbfhil.cli.campaign_options import bits_option, protect_option
from rbfhil.cli.options import network_argument


@click.command("virtual-board")
@network_argument
@click.option("--board", "board_name", metavar="NAME", default="icebreaker", help=BOARD_HELP)
@bits_option
@lanes_option
@protect_option
def command(
    network_path: Path, board_name: str, bits: int, lanes: int | None, protect: str
) -> None:
    """Simulate a board on a serial port.

    Serves the design that `rbfhil build` would make for NET. Prints the port as its first line,
    for `--on board --port PORT`, and runs until Ctrl-C.
    """
    board = rbfhil.load_board(board_name)
    geometry = rbfhil.fit_geometry(rbfhil.Network.load(network_path), board, bits, lanes, protect)
    with rbfhil.virtual_board(geometry) as port:
        click.echo(port)
        click.echo(
            f"Simulating the {board.title} with {geometry.lanes} lane(s). Ctrl-C ends it.", err=True
        )
        Event().wait()
