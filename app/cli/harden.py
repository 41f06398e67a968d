"""`rbfhil harden`."""

from pathlib import Path

import click

from rbfhil.cli import options
from rbfhil.cli.hardening_options import error_factor_option, test_option
from rbfhil.cli.output import print_json, print_table, progress_bar
from rbfhil.data import ReadOptions
from rbfhil.model.rates import Rates

_ERROR_NAMES = ("E, no faults", "Ew, one open weight", "Eo, one stuck unit", "Ea, universal faults")


@click.command("harden")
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
    metavar="X",
    help="In place of R: take the smallest redundancy whose Ea on DATA is at most X.",
)
@click.option(
    "--method",
    type=click.Choice(["tuned", "paper"]),
    default="tuned",
    help="tuned also moves centres, gammas and weights; paper only copies units.",
)
@error_factor_option
@options.universal_rate_options
@test_option
@options.read_options
@click.option("-o", "--output", type=options.NEW_FILE, required=True, help="The network to write.")
@options.json_option
def command(
    network_path: Path,
    data_path: Path,
    redundancy: int | None,
    max_mse: float | None,
    method: str,
    error_factor: float,
    rates: Rates,
    test_path: Path | None,
    reading: ReadOptions,
    output: Path,
    as_json: bool,
) -> None:
    """Add redundant units, and tune a network against faults.

    DATA is the training data. Prints the exact errors before and after.
    """
    from rbfhil.data import read_samples
    from rbfhil.model.errors import InputError
    from rbfhil.model.exact import exact_errors
    from rbfhil.model.files import refuse_overwriting
    from rbfhil.model.hardening.harden import harden, harden_to_mse
    from rbfhil.model.network import Network, winning_class

    if (redundancy is None) == (max_mse is None):
        raise InputError("Give either --redundancy or --max-mse.")
    refuse_overwriting([output], [data_path, test_path])
    network = Network.load(network_path)
    samples = read_samples(data_path, network, options=reading)
    x, y = read_samples(test_path, network, options=reading) if test_path else samples
    with progress_bar("Hardening") as progress:
        if max_mse is not None:
            hardened = harden_to_mse(
                network,
                *samples,
                max_mse,
                method,
                rates,
                error_factor=error_factor,
                progress=progress,
            )
        elif redundancy is not None:
            hardened = harden(
                network,
                *samples,
                redundancy,
                method,
                rates,
                error_factor=error_factor,
                progress=progress,
            )
    hardened.save(output)

    def figures(network: Network) -> dict[str, float]:
        found = {
            "units": network.units,
            **exact_errors(network, x, y, rates)._asdict(),
            "largest_weight": float(abs(network.weights / network.copies[:, None]).max()),
        }
        if network.classes is not None:
            found["accuracy"] = float(
                (winning_class(network.predict(x)) == winning_class(y)).mean()
            )
        return found

    before, after, baseline = figures(network), figures(hardened), float(y.var(axis=0).mean())
    if as_json:
        print_json(
            {
                "network": str(output),
                "method": method,
                "redundancy": hardened.redundancy,
                "copies": hardened.copies.tolist(),
                "samples": len(x),
                "baseline_mse": baseline,
                "before": before,
                "after": after,
            }
        )
    else:
        names = ("units", *_ERROR_NAMES, "largest stored weight", "accuracy, no faults")
        print_table(
            ("", "before", "after"),
            zip(names, before.values(), after.values(), strict=False),
            f"Exact MSE on {len(x):,} rows; predicting the mean gives {baseline:.4g}.",
        )
    if after["universal"] > baseline:
        click.echo(
            "At these fault rates the network is still worse than predicting the mean. "
            + (
                "Raise --redundancy or --error-factor."
                if method == "tuned"
                else "Try --method tuned."
            ),
            err=True,
        )
    click.echo(f"Wrote {output}, with redundancy {hardened.redundancy}.", err=True)
