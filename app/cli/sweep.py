from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

import click

import rbfhil
from rbfhil.cli import options
from rbfhil.cli.output import print_json, print_table, progress_bar
from rbfhil.cli.sections import Sectioned
from rbfhil.data import ReadOptions
from rbfhil.model.faults.rates import Rates
from rbfhil.model.support.files import refuse_overwriting

if TYPE_CHECKING:
    from rbfhil.model.hardening.sweep import SweepPoint

_HEADER = "design", "units", "cycles", "E", "Ea", "sum Ew", "sum Eo", "Ea repaired"
_NOTES = """\
sum Ew and sum Eo are sites x added error: they compare single faults between designs.
TMR masks every single fault. Its Ea is sampled, and its voter is taken as sound and free."""
_CHOICE = """\
Copies lower the error under many lasting faults at once, and mask none. Against rare upsets, use
--protect: `detect` announces any single fault, and `correct` outvotes it for less than TMR. For
both, harden the network and then protect its core."""


@click.command("sweep", cls=Sectioned)
@options.network_argument
@options.data_argument
@click.option(
    "-R",
    "--redundancy",
    "redundancies",
    type=click.IntRange(min=0),
    multiple=True,
    metavar="R",
    help="A redundancy to try; repeat for more.  [default: 0, 0.5, 1, 2 and 3 times the groups]",
)
@click.option("--lanes", default=4, help="The lanes for which cycles are counted.")
@options.error_factor_option
@options.universal_rate_options
@options.test_option
@options.keep_far_option
@options.read_options
@click.option("-o", "--plot", type=options.NEW_FILE, help="Draw the sweep: .png, .svg or .pdf.")
@options.json_option
def command(
    network_path: Path,
    data_path: Path,
    redundancies: tuple[int, ...],
    lanes: int,
    error_factor: float,
    rates: Rates,
    test_path: Path | None,
    keep_far: bool,
    reading: ReadOptions,
    plot: Path | None,
    as_json: bool,
) -> None:
    """Compare ways to spend redundant units, TMR among them.

    DATA is the training data. Prints each output's error against units and cycles for each design.
    """

    refuse_overwriting([plot], [network_path, data_path, test_path])
    if plot:
        from rbfhil.results.sweep_plot import check_plot_path

        check_plot_path(plot)
    network = rbfhil.Network.load(network_path)
    x, y = rbfhil.read_samples(data_path, network, options=reading, keep_far=keep_far)
    test = rbfhil.read_samples(test_path, network, options=reading) if test_path else None
    with progress_bar("Sweeping") as progress:
        result = rbfhil.sweep(
            network,
            x,
            y,
            redundancies,
            rates,
            test=test,
            lanes=lanes,
            error_factor=error_factor,
            progress=progress,
        )
    if as_json:
        document = asdict(result)
        for part in (document, *document["by_output"]):
            for point in part["points"]:
                point["errors"] = point["errors"]._asdict()
        print_json(document)
    else:
        for output in result.by_output:
            title = f"MSE of {output.name}; predicting the mean gives {output.baseline_mse:.4g}."
            print_table(_HEADER, map(_row, output.points), f"{title} Cycles on {lanes} lane(s).")
            click.echo()
        from rbfhil.results.wording import REPAIR_ASSUMES

        note = "Ea repaired is sampled, with each trial's weights solved again from DATA."
        if test is None:
            note += " Without --test it is scored on those same rows, which flatters it."
        click.echo(f"{_NOTES}\n{click.wrap_text(f'{note} {REPAIR_ASSUMES}', 100)}")
        click.echo(f"\n{_CHOICE}")
    if plot:
        rbfhil.save_sweep_plot(result, plot)
        click.echo(f"Wrote {plot}.", err=True)


def _row(point: SweepPoint) -> tuple[object, ...]:
    from rbfhil.model.hardening.sweep import DESIGNS

    stderr = f" +- {point.universal_stderr:.2g}" if point.universal_stderr else ""
    errors = point.errors.none, f"{point.errors.universal:.4g}{stderr}"
    exposures = point.weight_exposure, point.neuron_exposure
    repaired = None
    if point.repaired_mse is not None:
        repaired = f"{point.repaired_mse:.4g} +- {point.repaired_stderr:.2g}"
    return DESIGNS[point.design], point.units, point.cycles, *errors, *exposures, repaired
