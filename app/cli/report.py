from pathlib import Path
from typing import Any

import click

import rbfhil
from rbfhil.cli import campaign_options, options
from rbfhil.cli.output import print_json, progress_bar
from rbfhil.cli.verdict import end_with, requirement_options, verdict_entry
from rbfhil.data import ReadOptions
from rbfhil.model.support.files import refuse_overwriting
from rbfhil.running.backends import On


@click.command("report")
@options.network_argument
@options.data_argument
@click.option("-o", "--output", type=options.NEW_FILE, required=True, help="The page to write.")
@requirement_options(whole_core=True)
@click.option(
    "--faults",
    metavar="KIND",
    multiple=True,
    help="A campaign, or a class of `assess`, that --max-critical and --max-error must hold for. "
    "Repeat it for several.  [default: single-weight, single-neuron and single-bit]",
)
@click.option(
    "--before",
    "before_path",
    metavar="NET0",
    type=options.EXISTING_FILE,
    help="The network before hardening.  [default: NET's groups without their copies]",
)
@click.option(
    "--repair",
    type=options.EXISTING_FILE,
    metavar="DATA2",
    help="The rows that the section on repair learns from.  [default: half of DATA]",
)
@options.keep_far_option
@click.option("--build", type=options.FOLDER, help="A folder from `rbfhil build`, for resources.")
@click.option("--trials", type=int, help="Of each random campaign.  [default: sized to seconds]")
@click.option("--rows", type=int, help="The most rows, drawn at random.  [default: sized too]")
@click.option("--assess/--no-assess", default=True, help="Also inject faults into the whole core.")
@click.option("--injections", type=int, help="The most of each class in the whole core.")
@campaign_options.protect_option
@campaign_options.upset_options
@options.rate_options
@campaign_options.trial_options
@campaign_options.format_options
@campaign_options.on_options("rtl")
@options.read_options
@options.json_option
def command(
    network_path: Path,
    data_path: Path,
    output: Path,
    requirement: "rbfhil.Requirement | None",
    before_path: Path | None,
    build: Path | None,
    rows: int | None,
    assess: bool,
    family: str,
    on: On,
    reading: ReadOptions,
    as_json: bool,
    **settings: Any,
) -> None:
    """Write the evidence for a reviewer, as one HTML page.

    Exits 1 if the hardware differs from the model, or if a requirement is not met.
    The campaigns run on the bit-exact model, and a part of each also runs on --on.
    """
    from rbfhil.boards.summary import SUMMARY_FILE

    inputs = (
        network_path,
        data_path,
        settings["repair"],
        before_path,
        build and build / SUMMARY_FILE,
    )
    refuse_overwriting([output, on.waves], inputs)
    if not assess:
        options.refuse_given(["family"], "with --no-assess, no core is synthesised")
    campaign_options.refuse_idle_clock(settings["upset_rate"])
    names = "faults", "injections", "upset_rate", "scrub", "clock_mhz"
    given = {name: settings.pop(name) for name in names}
    campaign = campaign_options.load_campaign(network_path, data_path, reading, **settings)
    with progress_bar("Gathering evidence") as progress:
        evidence = rbfhil.write_report(
            campaign,
            output,
            on,
            requirement=requirement,
            before=None if before_path is None else rbfhil.Network.load(before_path),
            build=build,
            rows=rows,
            family=family if assess else None,
            **given,
            title=f"{network_path.name} on {data_path.name}",
            progress=progress,
        )
    device = evidence.comparison.ran_on
    for check in evidence.comparison.checks:
        if check.mismatch is not None:
            click.echo(f"{check.label} first differs on {device} in {check.mismatch}.", err=as_json)
    equal = evidence.comparison.equal
    if as_json:
        check_entry = {"report": str(output), "ran_on": device, "equal": equal}
        print_json(check_entry | verdict_entry(evidence.verdict))
    else:
        click.echo(f"The report is {output}. It checks the model against {device}.")
    if not equal:
        raise SystemExit(1)
    end_with(evidence.verdict, as_json)
