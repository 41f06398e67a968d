from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import Any, NoReturn

import click

import rbfhil
from rbfhil.cli.campaign_options import (
    exported_core,
    fault_file_option,
    files_of,
    format_options,
    load_campaign,
    on_options,
    protect_option,
    refuse_all_but,
    refuse_unused,
    source_argument,
    trial_options,
)
from rbfhil.cli.options import (
    data_argument,
    json_option,
    rate_options,
    read_options,
)
from rbfhil.cli.output import print_json, print_table, progress_bar
from rbfhil.cli.sections import Sectioned
from rbfhil.data import ReadOptions
from rbfhil.model.faults.kinds import KINDS
from rbfhil.model.support.files import refuse_overwriting
from rbfhil.model.support.notation import number
from rbfhil.running.backends import On


@click.command("compare", cls=Sectioned)
@source_argument
@data_argument
@click.option(
    "--faults",
    type=click.Choice([*KINDS, "directed"]),
    multiple=True,
    help="Only these.  [default: all]",
)
@fault_file_option
@click.option("--seconds", default=10.0, help="Size the trials and rows to about this time.")
@click.option("--trials", type=int, help="The most trials of each campaign, whatever the time.")
@click.option("--rows", type=int, help="The most rows, whatever the time.")
@rate_options
@trial_options
@format_options
@protect_option
@on_options("rtl")
@read_options
@json_option
def command(
    source_path: Path,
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

    For a CORE from `rbfhil export`, checks every word and flag of its Verilog, its timing, and any
    load port and self-test. For NET, runs every campaign on both, then directed checks of the
    design's corners. Exits 1 if they differ.
    """
    core = exported_core(source_path)
    refuse_overwriting([on.waves], [*files_of(source_path, core), data_path, fault_file])
    if core is not None:
        refuse_all_but(["seconds", "rows"], "an exported core runs no campaigns")
        x = rbfhil.read_inputs(data_path, core.network, options=reading)
        with progress_bar("Comparing") as progress:
            found = rbfhil.compare_core(core, x, on, rows=rows, seconds=seconds, progress=progress)
        _end(found, as_json, lambda: _print_core(found))
    campaign = load_campaign(source_path, data_path, reading, fault_file=fault_file, **settings)
    if kinds := [kind for kind in faults if kind in KINDS]:
        refuse_unused(*kinds)
    with progress_bar("Comparing") as progress:
        comparison = rbfhil.compare(
            campaign,
            on,
            faults=faults,
            trials=trials,
            rows=rows,
            seconds=seconds,
            progress=progress,
        )
    _end(comparison, as_json, lambda: _print(comparison, campaign.network))


def _end(
    found: rbfhil.Comparison | rbfhil.CoreComparison, as_json: bool, show: Callable[[], None]
) -> NoReturn:
    if as_json:
        print_json({"equal": found.equal, "ran_on": found.ran_on, **asdict(found)})
    else:
        show()
    raise SystemExit(0 if found.equal else 1)


def _print_core(found: rbfhil.CoreComparison) -> None:
    rows = [(c.label, "FAILS" if c.mismatch else "passes", c.covered or "") for c in found.checks]
    print_table(("check", "result", "covered"), rows)
    click.echo(f"\nThe device was {found.ran_on}, with the core {found.digest[:16]}.")
    if found.cycles_per_row is not None:
        click.echo(
            f"The harness counted a latency of {found.latency_cycles} cycles, and a row every "
            f"{found.cycles_per_row:g}."
        )
    for check in found.checks:
        if check.mismatch is not None:
            click.echo(f"{check.label}: {check.mismatch}")
    if found.equal:
        click.echo(f"In these checks, the core on {found.backend} equals the model to the bit.")


def _print(comparison: rbfhil.Comparison, network: rbfhil.Network) -> None:
    backend, several = comparison.backend, len(network.outputs) > 1
    rows: list[tuple[object, ...]] = []
    for c in comparison.campaigns:
        verdict = "DIFFER" if c.mismatch else "equal"
        rows.append((c.label, *c.coverage, c.model_mse, c.device_mse, verdict))
        if several and network.classes is None:
            each = zip(network.outputs, c.model_mses, c.device_mses, strict=True)
            rows += [(f"  {output.name}", "", "", *mses, "") for output, *mses in each]
    if rows:
        print_table(("campaign", "trials", "rows", "fixed MSE", f"{backend} MSE", "bits"), rows)
        click.echo(f"\nPredicting the mean has an MSE of {number(comparison.baseline_mse)}.")
    if directed := comparison.directed:
        passed = sum(check.mismatch is None for check in directed)
        click.echo(f"Directed checks of the design's corners: {passed} of {len(directed)} agree.")
    click.echo(f"The device was {comparison.ran_on}.")
    if comparison.not_run:
        click.echo(f"Not run, for lack of --seconds: {'; '.join(comparison.not_run)}.")
    for check in comparison.checks:
        if check.mismatch is not None:
            click.echo(f"{check.label} first differs on {backend} in {check.mismatch}.")
    if comparison.equal:
        click.echo(f"In the checks that ran, {backend} equals the model to the bit.")
