from pathlib import Path
from typing import Any

import click

import rbfhil
from rbfhil.cli import campaign_options, options
from rbfhil.cli.output import print_json, progress_bar
from rbfhil.cli.sections import Sectioned
from rbfhil.cli.verdict import end_with, requirement_options, verdict_entry
from rbfhil.data import ReadOptions
from rbfhil.model.faults.kinds import KINDS, Pattern
from rbfhil.model.support.files import refuse_overwriting
from rbfhil.running.backends import BACKENDS, On


@click.command("report", cls=Sectioned)
@campaign_options.source_argument
@options.data_argument
@click.option("-o", "--output", type=options.NEW_FILE, required=True, help="The page to write.")
@requirement_options(campaigns=True, whole_core=True)
@click.option(
    "--faults",
    metavar="KIND",
    type=click.Choice([name for name, kind in KINDS.items() if kind.pattern is not Pattern.GIVEN]),
    multiple=True,
    help="A campaign that the limits must hold for. Repeat it for several.  "
    "[default: single-weight, single-neuron and single-bit]",
)
@click.option(
    "--class",
    "classes",
    metavar="CLASS",
    multiple=True,
    help="The same for a class of `assess`.  [default: none; with --max-failing, all in its cells]",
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
@click.option(
    "--build", type=options.FOLDER, help="A folder from `build`, for resources and lanes."
)
@click.option("--trials", type=int, help="Of each random campaign.  [default: sized to seconds]")
@click.option("--rows", type=int, help="The most rows, drawn at random.  [default: sized too]")
@click.option("--assess/--no-assess", default=True, help="Also inject faults into the whole core.")
@click.option("--injections", type=int, help="The most of each class in the whole core.")
@campaign_options.protect_option
@campaign_options.upset_options
@options.rate_options
@campaign_options.trial_options
@campaign_options.format_options
@campaign_options.backend_options("rtl")
@options.read_options
@options.json_option
def command(
    source_path: Path,
    data_path: Path,
    output: Path,
    requirement: rbfhil.Requirement | None,
    before_path: Path | None,
    build: Path | None,
    rows: int | None,
    assess: bool,
    family: str | None,
    classes: tuple[str, ...],
    reading: ReadOptions,
    as_json: bool,
    **settings: Any,
) -> None:
    """Write the evidence for a reviewer, as one HTML page.

    CORE is a folder from `export`, whose very Verilog is then assessed.
    Exits 1 if the hardware differs from the model, or if a requirement is not met.
    The campaigns run on the bit-exact model, and a part of each also runs on --on.
    """
    from rbfhil.assessment.duty import AUTOMATIC
    from rbfhil.assessment.plan import checked_classes
    from rbfhil.boards.summary import SUMMARY_FILE

    # The board names the core's part. It is the back end's too, if that simulates a netlist.
    chosen = {name: settings.pop(name) for name in vars(On())}
    board, takes_board = chosen["board"], "board" in BACKENDS[chosen["backend"]].takes
    on = On(**(chosen if takes_board else chosen | {"board": None}))
    core = campaign_options.exported_core(source_path)
    inputs = (
        *campaign_options.files_of(source_path, core),
        data_path,
        settings["repair"],
        before_path,
        board,
        build and build / SUMMARY_FILE,
    )
    refuse_overwriting([output, on.waves], inputs)
    if not assess:
        options.refuse_given(["family"], "with --no-assess, no core is synthesised")
    campaign_options.refuse_idle_clock(settings["upset_rate"])
    names = "faults", "injections", "upset_rate", "scrub", "reload", "clock_mhz"
    given = {name: settings.pop(name) for name in names}
    given["faults"] += tuple(checked_classes(classes))
    campaign = campaign_options.load_campaign(core or source_path, data_path, reading, **settings)
    with progress_bar("Gathering evidence") as progress:
        evidence = rbfhil.write_report(
            campaign,
            output,
            on,
            requirement=requirement,
            before=None if before_path is None else rbfhil.Network.load(before_path),
            build=build,
            rows=rows,
            family=(family or AUTOMATIC) if assess else None,
            core=core,
            board=board,
            **given,
            title=f"{source_path.resolve().name} on {data_path.name}",
            progress=progress,
        )
    device = evidence.comparison.ran_on
    for check in evidence.comparison.checks:
        if check.mismatch is not None:
            click.echo(f"{check.label} first differs on {device} in {check.mismatch}.", err=as_json)
    equal = evidence.comparison.equal
    if as_json:
        check_entry = {"report": str(output), "ran_on": device, "equal": equal}
        if (named := evidence.core) is not None:
            check_entry |= {"digest": named.digest} | (
                {"part": named.fit.to_dict()} if named.fit else {}
            )
        print_json(check_entry | verdict_entry(evidence.verdict))
    else:
        click.echo(f"The report is {output}. It checks the model against {device}.")
    if not equal:
        raise SystemExit(1)
    end_with(evidence.verdict, as_json)
