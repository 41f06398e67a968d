from pathlib import Path
from typing import Any

import click

import rbfhil
from rbfhil.cli.campaign_options import format_options, protect_option
from rbfhil.cli.options import EXISTING_FILE, FOLDER, json_option, network_argument, read_options
from rbfhil.cli.output import print_json, print_table
from rbfhil.cli.sections import Sectioned
from rbfhil.data import ReadOptions

loadable_option = click.option(
    "--loadable", is_flag=True, help="Include an AXI4-Lite port that loads another network."
)
checked_ports_option = click.option(
    "--checked-ports",
    is_flag=True,
    help="Give a protected core's streams check signals, and add a heartbeat.",
)


@click.command("export", cls=Sectioned)
@network_argument
@click.argument("data_path", metavar="[DATA]", type=EXISTING_FILE, required=False)
@click.option("-o", "--output", "folder", type=FOLDER, required=True, help="The folder to fill.")
@click.option("--name", default="rbf_core", help="The Verilog module's name, and the files'.")
@click.option(
    "--board", metavar="NAME", help="Place and route it for this board, or for a board file's part."
)
@protect_option
@click.option("--fault-registers", is_flag=True, help="Include the fault-injection registers.")
@loadable_option
@checked_ports_option
@format_options
@click.option("--inputs-per-cycle", default=1, help="Input words in one transfer.")
@click.option("--rows", default=64, help="Rows of test vectors, from DATA or else generated.")
@read_options
@json_option
def command(
    network_path: Path,
    data_path: Path | None,
    folder: Path,
    reading: ReadOptions,
    as_json: bool,
    **settings: Any,
) -> None:
    """Write a Verilog core with its data sheet and testbench.

    `assess`, `report` and `campaign` take the folder in place of NET.
    """
    network = rbfhil.Network.load(network_path)
    x = rbfhil.read_inputs(data_path, network, options=reading) if data_path else None
    core = rbfhil.export_core(network, folder, x, **settings)
    summary = core.to_dict()
    if as_json:
        print_json(summary)
    else:
        errors = ", ".join(f"{error:.2g}" for error in core.rounding_errors)
        summary |= {"rounding_errors": f"{errors} RMS"}
        if core.part is not None:
            summary |= {"part": f"{core.part.part.title}, from place and route"}
            summary |= dict(core.part.rows())
        print_table(None, summary.items())
