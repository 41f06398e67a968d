from pathlib import Path
from typing import Any

import click

import rbfhil
from rbfhil.cli.campaign_options import (
    exported_core,
    files_of,
    format_options,
    on_options,
    source_argument,
)
from rbfhil.cli.options import EXISTING_FILE, data_argument, read_options, refuse_given
from rbfhil.cli.output import data_stream
from rbfhil.cli.sections import Sectioned
from rbfhil.data import ReadOptions
from rbfhil.model.support.files import refuse_overwriting
from rbfhil.running.backends import On


@click.command("predict", cls=Sectioned)
@source_argument
@data_argument
@click.option(
    "--load",
    type=EXISTING_FILE,
    metavar="NET",
    help="First load this network into a loadable CORE.",
)
@format_options
@on_options("fixed")
@read_options
def command(
    source_path: Path,
    data_path: Path,
    load: Path | None,
    on: On,
    reading: ReadOptions,
    **settings: Any,
) -> None:
    """Write a network's outputs, or its classes, as CSV.

    A simulator or a board runs the very Verilog of a CORE, which is a folder from `rbfhil export`.
    """
    from rbfhil.data import read_inputs_in_place, write_predictions

    core = exported_core(source_path)
    refuse_overwriting([on.waves], [*files_of(source_path, core), data_path, load])
    if core is None:
        refuse_given(["load"], "only an exported core has a load port")
    network = core.network if core and not load else rbfhil.Network.load(load or source_path)
    x, used = read_inputs_in_place(data_path, network, reading)
    if core is None:
        outputs = rbfhil.predict(network, x, on, **settings)
    else:
        outputs = rbfhil.predict_core(core, x, on, load=network if load else None)
    write_predictions(network, outputs, data_stream(), used)
