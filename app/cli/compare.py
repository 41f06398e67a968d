from dataclasses import asdict
from pathlib import Path
from typing import Any

import click

from rbfhil.cli.campaign_options import (
    FAULT_KINDS,
    fault_file_option,
    format_options,
    load_campaign,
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
from rbfhil.model.files import refuse_overwriting
from rbfhil.on import On


@click.command("compare")
@network_argument
@data_argument
@click.option(
    "--faults", type=click.Choice(FAULT_KINDS), multiple=True, help="Only these.  [default: all]"
)
@fault_file_option
@click.option("--seconds", default=10.0, help="Size the trials and rows to about this time.")
@click.option("--trials", type=int, help="The most trials of each campaign, whatever the time.")
@click.option("--rows", type=int, help="The most rows, evenly spaced, whatever the time.")
@rate_options
@trial_options
@format_options
@on_options("rtl")
@read_options
@json_option
def command(
    network_path: Path,
    data_path: Path,
    faults: tuple[str, ...],
    fault_file: Path | None,
    seconds: float,
    trials: int | None,
    rows: int | None,
    on: On,
    reading: ReadOptions,
    as_json: bool,
    **settings: Any,
) -> None:
    """Check RTL or a board against the model, to the bit.

    Runs every campaign on both, and exits 1 if they differ.
    """
    from rbfhil import compare

    refuse_overwriting([on.waves], [network_path, data_path, fault_file])
    campaign = load_campaign(network_path, data_path, reading, fault_file=fault_file, **settings)
    with progress_bar("Comparing") as progress:
        comparison = compare(
            campaign,
            on,
            faults=faults,
            trials=trials,
            rows=rows,
            seconds=seconds,
            progress=progress,
        )
    backend, checks = comparison.backend, comparison.checks
    if as_json:
        print_json({"equal": comparison.equal, **asdict(comparison)})
    else:
        print_table(
            ("campaign", "trials", "rows", "fixed MSE", f"{backend} MSE", "bits"),
            (
                (
                    c.label,
                    *c.coverage,
                    c.model_mse,
                    c.device_mse,
                    "DIFFER" if c.mismatch else "equal",
                )
                for c in checks
            ),
        )
        click.echo(f"\nPredicting the mean has an MSE of {comparison.baseline_mse:.4g}.")
        for check in checks:
            if check.mismatch is not None:
                click.echo(f"{check.label} first differs on {backend} in {check.mismatch}.")
        if comparison.equal:
            click.echo(f"On the trials and rows above, {backend} equals the model to the bit.")
    raise SystemExit(0 if comparison.equal else 1)
