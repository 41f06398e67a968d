from collections.abc import Callable
from dataclasses import asdict
from functools import partial
from itertools import zip_longest
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import rbfhil
from rbfhil.cli import options
from rbfhil.cli.output import print_json, print_table, progress_bar
from rbfhil.cli.sections import Sectioned
from rbfhil.data import ReadOptions
from rbfhil.model.support.errors import InputError
from rbfhil.model.support.files import refuse_overwriting
from rbfhil.model.support.limits import check_limit
from rbfhil.model.support.notation import percent

if TYPE_CHECKING:
    from rbfhil.model.training.quality import Quality


@click.command("train", cls=Sectioned)
@options.data_argument
@click.option(
    "-t",
    "--target",
    "targets",
    metavar="COL",
    multiple=True,
    required=True,
    help="A column to predict, by name or by number from 1. Repeat it for several.",
)
@click.option("--ignore", metavar="COL", multiple=True, help="A column that is not an input.")
@click.option("--classify", is_flag=True, help="Take a target's numbers as classes, as text is.")
@click.option(
    "--within",
    metavar="X",
    type=float,
    multiple=True,
    help="Take the fewest units whose worst error is at most X, in the data's units. Give it once, "
    "or once for each target in order.",
)
@click.option("--bits", default=16, help="The word size that the network must fit, from 8 to 20.")
@click.option(
    "--units",
    type=click.IntRange(min=1),
    metavar="N",
    help="The number of units, in place of the one found best. With --within or plain, the most.",
)
@click.option(
    "--method",
    type=click.Choice(["regularised", "plain"]),
    default="regularised",
    help="plain is the paper's: no scaling, no regularisation.",
)
@click.option(
    "--goal", type=float, help="For plain: the sum of squared errors to reach.  [default: 0.01]"
)
@click.option(
    "--spread",
    type=float,
    help="For plain: the distance at which a unit gives 1/2.  [default: 0.5]",
)
@click.option("--seed", type=click.IntRange(min=0), default=0, help="Seeds every random choice.")
@options.keep_far_option
@options.read_options
@click.option("-o", "--output", type=options.NEW_FILE, required=True, help="The network to write.")
@options.json_option
def command(
    data_path: Path,
    targets: tuple[str, ...],
    ignore: tuple[str, ...],
    classify: bool,
    within: tuple[float, ...],
    bits: int,
    units: int | None,
    method: str,
    goal: float | None,
    spread: float | None,
    seed: int,
    keep_far: bool,
    reading: ReadOptions,
    output: Path,
    as_json: bool,
) -> None:
    """Train a network on a data file.

    The network learns from every row. Its quality is that of a second one, trained in the same way
    without a fifth of the rows and scored on that fifth.
    If no network is found that is --within its limit, it writes the best one and exits 1.
    """
    settings = {"goal": goal, "spread": spread}
    plain: dict[str, Any] = {name: value for name, value in settings.items() if value is not None}
    if plain and method != "plain":
        raise InputError("--goal and --spread belong to --method plain.")
    if method == "plain":
        options.refuse_given(["within"], "--method plain stops at its --goal")
    refuse_overwriting([output], [data_path])
    check_limit("units", units or 0)
    data = rbfhil.read_training_data(
        data_path, targets, classify=classify, ignore=ignore, keep_far=keep_far, options=reading
    )
    columns: dict[str, Any] = {
        name: getattr(data, name) for name in ("inputs", "outputs", "classes")
    }
    quality: Quality | None
    failure = None
    if within:
        from rbfhil.model.training.columns import examples
        from rbfhil.model.training.train import trained

        try:
            with progress_bar("Training") as progress:
                rows = examples(data.x, data.y, **columns)
                network, quality = trained(rows, units, seed, within, bits, progress)
        except rbfhil.AccuracyError as error:
            network, quality, failure = error.network, error.quality, error
    else:
        fit = partial(rbfhil.train, seed=seed, bits=bits)
        if method == "plain":
            fit = partial(rbfhil.train_plain, **plain)
        network, quality = _with_quality(partial(fit, units=units, **columns), data, seed, bits)
    network.save(output)

    summary = {
        "rows": len(data.x),
        "inputs": len(network.inputs),
        "outputs": len(network.outputs),
        "units": network.units,
        "largest_weight": float(abs(network.weights).max()),
    }
    if as_json:
        described = {"network": str(output), "method": method, "classes": network.classes}
        limit = {"within": not failure, "limited_by": failure and failure.limited_by}
        held_out = {"bits": bits, "held_out": quality and asdict(quality)}
        print_json({**described, **summary, **held_out, **(limit if within else {})})
    else:
        print_table(None, [(k.replace("_", " "), v) for k, v in summary.items()] + _pooled(quality))
        if quality:
            click.echo()
            if network.classes:
                _print_classes(network, quality)
            else:
                _print_errors(network, quality, bits)
    if quality is None:
        click.echo("The rows are too few to hold any out, so the quality is not known.", err=True)
    elif worse := _worse_than_the_mean(network, quality):
        verdict = "On held-out rows the network is worse than predicting the mean"
        click.echo(f"{verdict} for {', '.join(map(repr, worse))}.", err=True)
    click.echo(f"Wrote {output}.", err=True)
    if failure:
        click.echo(str(failure), err=True)
        raise SystemExit(1)


def _with_quality(
    fit: Callable[..., rbfhil.Network], data: Any, seed: int, bits: int
) -> tuple[rbfhil.Network, Quality | None]:
    with progress_bar("Training") as progress:
        network = fit(data.x, data.y, progress=progress)
    with progress_bar("Testing on held-out rows") as progress:
        twin, classify = partial(fit, progress=progress), data.classes is not None
        return network, rbfhil.held_out_quality(twin, data.x, data.y, classify, seed, bits)


def _pooled(quality: Quality | None) -> list[tuple[str, object]]:
    lines: list[tuple[str, object]] = [] if quality is None else [("held-out rows", quality.rows)]
    if quality is not None and quality.accuracy is not None:
        lines += [
            ("held-out accuracy", percent(quality.accuracy)),
            ("accuracy of the commonest class", percent(quality.baseline_accuracy or 0)),
        ]
    return lines


def _worse_than_the_mean(network: rbfhil.Network, quality: Quality) -> list[str]:
    pairs = enumerate(zip(quality.output_mse, quality.output_baseline_mse, strict=True))
    return [network.output_name(output) for output, (mse, mean) in pairs if mse > mean]


def _print_errors(network: rbfhil.Network, quality: Quality, bits: int) -> None:
    names = [output.name for output in network.outputs]
    of_the_mean = [mse**0.5 for mse in quality.output_baseline_mse]
    rms, worst, how = quality.output_rms, quality.output_worst, f"in {bits}-bit words"
    if not rms:
        rms, worst = tuple(mse**0.5 for mse in quality.output_mse), ()
        how = f"in floating point, since {bits}-bit words cannot carry this network"
    header = "output", "RMS error", "worst error", "RMS error of the mean"
    print_table(header, zip_longest(names, rms, worst, of_the_mean), f"On held-out rows, {how}:")


def _print_classes(network: rbfhil.Network, quality: Quality) -> None:
    """Each class's own accuracy, which the pooled one could hide."""
    shares = [None if share is None else percent(share) for share in quality.class_accuracy]
    print_table(("class", "held-out accuracy"), zip(network.classes or (), shares, strict=True))
