from pathlib import Path
from typing import Any

import click

import rbfhil
from rbfhil.cli import options
from rbfhil.cli.campaign_options import bits_option, max_rounding_option
from rbfhil.cli.output import print_json, progress_bar
from rbfhil.cli.sections import Sectioned
from rbfhil.data import ReadOptions
from rbfhil.model.faults.rates import Rates
from rbfhil.model.support.errors import InputError
from rbfhil.model.support.files import refuse_overwriting


@click.command("harden", cls=Sectioned)
@options.network_argument
@options.data_argument
@click.option(
    "-R",
    "--redundancy",
    type=click.IntRange(min=0),
    metavar="R",
    help="The result's units beyond one for each group. Copies that NET has are placed anew.",
)
@click.option(
    "--max-mse",
    type=float,
    multiple=True,
    metavar="X",
    help="In place of R: take the smallest redundancy whose Ea on DATA is at most X. Repeat it to "
    "give each output a limit; a single X limits their mean.",
)
@click.option(
    "--max-error",
    type=float,
    multiple=True,
    metavar="X",
    help="In place of R: take the fewest units with which no single fault moves an output by more "
    "than X, for any input. Repeat it to give each output its own limit.",
)
@click.option(
    "--method",
    type=click.Choice(["tuned", "paper"]),
    default="tuned",
    help="tuned also moves centres, gammas and weights; paper only copies units.",
)
@options.error_factor_option
@bits_option
@max_rounding_option
@options.universal_rate_options
@options.test_option
@options.keep_far_option
@options.read_options
@click.option("-o", "--output", type=options.NEW_FILE, required=True, help="The network to write.")
@options.json_option
def command(
    network_path: Path,
    data_path: Path,
    redundancy: int | None,
    max_mse: tuple[float, ...],
    max_error: tuple[float, ...],
    method: str,
    error_factor: float,
    bits: int,
    max_rounding: float | None,
    rates: Rates,
    test_path: Path | None,
    keep_far: bool,
    reading: ReadOptions,
    output: Path,
    as_json: bool,
) -> None:
    """Add redundant units, and tune a network against faults.

    DATA is the training data. Prints each output's exact errors, the bound on what one fault can
    do to it, and the critical rate under bit errors, before and after.
    """
    from rbfhil.cli.harden_figures import Words, compare_networks, print_comparison

    if (redundancy is not None) + bool(max_mse) + bool(max_error) != 1:
        raise InputError("Give one of --redundancy, --max-mse and --max-error.")
    words = Words(bits, max_rounding)
    refuse_overwriting([output], [data_path, test_path])
    network = rbfhil.Network.load(network_path)
    samples = rbfhil.read_samples(data_path, network, options=reading, keep_far=keep_far)
    x, y = rbfhil.read_samples(test_path, network, options=reading) if test_path else samples
    with progress_bar("Hardening") as progress:
        tuning: dict[str, Any] = {"error_factor": error_factor, "progress": progress}
        if redundancy is not None:
            hardened = rbfhil.harden(network, *samples, redundancy, method, rates, **tuning)
        elif max_mse:
            hardened = rbfhil.harden_to_mse(network, *samples, max_mse, method, rates, **tuning)
        else:
            tuning |= vars(words)
            hardened = rbfhil.harden_to_error(network, *samples, max_error, method, **tuning)
    hardened.save(output)

    figures = compare_networks(network, hardened, x, y, rates, words)
    if as_json:
        placed = {"redundancy": hardened.redundancy, "copies": hardened.copies.tolist()}
        print_json({"network": str(output), "method": method, **placed, **figures})
    else:
        print_comparison(figures)
    outputs = figures["after"]["by_output"]
    if beaten := [each["name"] for each in outputs if each["universal"] > each["baseline_mse"]]:
        verdict = "At these fault rates the network is still worse than predicting the mean"
        remedy = {"tuned": "Raise --redundancy or --error-factor", "paper": "Try --method tuned"}
        click.echo(f"{verdict} for {', '.join(beaten)}. {remedy[method]}.", err=True)
    click.echo(f"Wrote {output}, with redundancy {hardened.redundancy}.", err=True)
