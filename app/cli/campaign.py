from pathlib import Path
from typing import Any

import click

from rbfhil.cli.campaign_options import (
    BIT_FAULTS,
    FAULT_KINDS,
    format_options,
    on_options,
    trial_options,
)
from rbfhil.cli.options import (
    data_argument,
    json_option,
    network_argument,
    rate_options,
    read_options,
)
from rbfhil.cli.output import print_json, print_table, progress_bar
from rbfhil.data import ReadOptions
from rbfhil.on import On


@click.command("campaign")
@network_argument
@data_argument
@click.option("--faults", type=click.Choice(FAULT_KINDS), default="universal", help="The campaign.")
@click.option("--trials", type=int, help="[default: 10,000 random ones, or all single faults]")
@click.option(
    "--bit-fault", type=click.Choice(BIT_FAULTS), default="flip", help="For bit campaigns."
)
@rate_options
@trial_options
@format_options
@on_options("fixed")
@read_options
@json_option
def command(
    network_path: Path,
    data_path: Path,
    on: On,
    reading: ReadOptions,
    as_json: bool,
    **settings: Any,
) -> None:
    """Run one fault campaign and score it."""
    from rbfhil import Campaign, Network, read_samples, run

    network = Network.load(network_path)
    campaign = Campaign(network, *read_samples(data_path, network, options=reading), **settings)
    with progress_bar(campaign.faults) as progress:
        result = run(campaign, on, progress=progress)
    if as_json:
        print_json(result.to_dict())
    else:
        print_table(None, result.to_dict().items())
