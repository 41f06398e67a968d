from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

import click

from rbfhil.cli.campaign_options import on_options
from rbfhil.cli.options import FOLDER, json_option
from rbfhil.cli.output import print_json, print_table, progress_bar
from rbfhil.running.backends import On

if TYPE_CHECKING:
    from rbfhil.paper.experiment import Experiment, ModelResults

_TITLES = {"paper": "Copies placed by the paper's rule", "tuned": "Tuned, with as many units"}


@click.command("paper")
@click.option(
    "-o", "folder", type=FOLDER, default="rbfhil-paper", help="For the figure, networks and data."
)
@click.option("--full", is_flag=True, help="Print every measure on every back end.")
@on_options("rtl")
@json_option
def command(folder: Path, full: bool, on: On, as_json: bool) -> None:
    """Reproduce the paper's experiment on the models and on RTL."""
    from rbfhil.paper.device import opening_device

    with opening_device(on) as device:
        # The first time, these imports too are slow, so they wait until the compilers have started.
        from rbfhil.paper.experiment import check_device, measure_models
        from rbfhil.paper.files import save_experiment

        with progress_bar("The paper's experiment on the models") as progress:
            models = measure_models(progress)
        if not (full or as_json):
            _print_finding(models)
            _print_repair()
        with progress_bar("The same on RTL") as progress:
            experiment = check_device(device(), models, progress)
    figure = save_experiment(experiment, folder)
    if as_json:
        measurements = [asdict(measurement) for measurement in experiment.measurements]
        summary = {"backend": experiment.backend, "equal": experiment.equal, "figure": str(figure)}
        repaired = [
            {"method": method, "redundancy": extra, **result.to_dict()}
            for (method, extra), result in experiment.repaired.items()
        ]
        print_json(summary | {"measurements": measurements, "repaired": repaired})
    else:
        if full:
            _print_all(experiment)
            _print_repair()
        _print_agreement(experiment)
        click.echo(f"The figure is {figure}. The networks and the data lie beside it.")
    raise SystemExit(0 if experiment.equal else 1)


def _print_finding(models: ModelResults) -> None:
    from rbfhil.paper.sine import REDUNDANCIES

    mse = {(m.method, m.redundancy, m.measure): m.exact for m in models.measurements}
    units = {extra: models.networks["paper", extra].units for extra in REDUNDANCIES}
    repaired = {extra: f"{models.repaired['tuned', extra].mse:.2g}" for extra in units}
    print_table(
        ("hidden units", "the paper's rule", "rbfhil's tuning", "tuned and repaired"),
        (
            (count, *(mse[method, extra, "Ea"] for method in _TITLES), repaired[extra])
            for extra, count in units.items()
        ),
        "Expected squared error of a network that computes sin(x), under many faults at once",
    )
    most = max(REDUNDANCIES)
    plain = mse["paper", 0, "Ea"]
    by_rule, tuned = (mse[method, most, "Ea"] for method in _TITLES)
    click.echo(
        f"\nGoing from {units[0]} units to {units[most]} cuts the error {plain / by_rule:.1f} "
        "times with the paper's rule for placing copies,\n"
        f"and {plain / tuned:.1f} times with tuning. "
        f"Without faults the error is {mse['paper', 0, 'E']:.2g}. --full prints every measure."
    )


def _print_all(experiment: Experiment) -> None:
    from rbfhil.paper.sine import MEASURES, sine_test_set

    backend = experiment.backend
    header = ("", "R", "exact", "float", "fixed", "trials", backend, "fixed*", "trials*", "rows*")
    for method, title in _TITLES.items():
        rows: list[tuple[object, ...]] = [
            (
                *(m.measure, m.redundancy, m.exact, m.float_mse, m.fixed_mse, m.trials),
                *(m.rtl.device_mse, m.rtl.model_mse, m.rtl.trials, m.rtl.samples),
            )
            for m in experiment.measurements
            if m.method == method
        ]
        rows.sort(key=lambda row: list(MEASURES).index(str(row[0])))
        for (own, extra), result in experiment.repaired.items():
            if own == method:
                rows.append(("Ea repaired", extra, None, None, result.mse, result.trials))
        print_table(header, rows, title)
        click.echo()
    click.echo(
        "MSE without faults (E), with one weight open (Ew), with one neuron stuck (Eo) and under\n"
        f"universal faults (Ea). Predicting the mean gives {sine_test_set()[1].var():.4g}.\n"
        f"* What the RTL covered in {backend}, and the fixed model on just that."
    )


def _print_repair() -> None:
    from rbfhil.paper.experiment import REPAIR_TRIALS
    from rbfhil.results.wording import REPAIR_ASSUMES

    note = f"Repair solves the weights again in each of {REPAIR_TRIALS:,} trials on the model."
    click.echo(click.wrap_text(f"{note} {REPAIR_ASSUMES}", 100))


def _print_agreement(experiment: Experiment) -> None:
    for m in experiment.measurements:
        if m.rtl.mismatch is not None:
            click.echo(f"{m.measure}, {m.method}, R = {m.redundancy} differs in {m.rtl.mismatch}.")
    if experiment.equal:
        click.echo(
            f"In the trials that it ran, {experiment.backend} equals the fixed model to the bit."
        )
