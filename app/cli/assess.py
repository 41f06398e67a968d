"""`rbfhil assess`."""

from pathlib import Path
from typing import Any

import click

import rbfhil
from rbfhil.cli import campaign_options, options
from rbfhil.cli.assess_output import print_assessment, print_failure_rate
from rbfhil.cli.export import loadable_option
from rbfhil.cli.output import print_json, print_table, progress_bar
from rbfhil.cli.verdict import end_with, requirement_options, verdict_entry
from rbfhil.data import ReadOptions
from rbfhil.model.support.errors import InputError
from rbfhil.model.support.files import refuse_overwriting


def _fault(context: click.Context, option: click.Parameter, text: str | None) -> Any:
    if text is None:
        return None
    kind, _, number = text.rpartition(":")
    if not number.isdecimal():
        raise click.BadParameter(f"'{text}' is not a class and a number, such as lut:17.")
    return kind, int(number)


@click.command("assess")
@options.network_argument
@options.data_argument
@campaign_options.protect_option
@loadable_option
@campaign_options.upset_options
@requirement_options(whole_core=True)
@click.option(
    "--faults",
    metavar="CLASS",
    multiple=True,
    help="Only flip-flop, memory, lut or stuck-at. Repeat it for several.  [default: all]",
)
@click.option("--injections", type=int, help="The most of each class, whatever the time.")
@click.option(
    "--seconds", default=40.0, help="Size the rows and injections to this processor time."
)
@click.option(
    "--rows", type=int, help="Rows of DATA, drawn at random.  [default: all, if they fit the time]"
)
@campaign_options.trial_options
@campaign_options.format_options
@click.option("--inputs-per-cycle", default=1, help="Input words in one transfer.")
@click.option(
    "-o", "--csv", type=options.NEW_FILE, help="Write a line for each fault to this file."
)
@click.option(
    "--checkpoint",
    type=options.NEW_FILE,
    help="Save the work here as it goes, and resume from it.  [default: beside the CSV file]",
)
@click.option("--jobs", type=int, help="Local workers.  [default: one for each core]")
@click.option("--scheduler", metavar="ADDRESS", help="Spread the work over a Dask cluster.")
@click.option(
    "--replay",
    metavar="CLASS:N",
    callback=_fault,
    help="Run only this injection, and write its waveform to --waves.",
)
@click.option("--waves", type=options.NEW_FILE, help="The VCD file of --replay.")
@options.read_options
@options.json_option
def command(
    network_path: Path,
    data_path: Path,
    upset_rate: str | None,
    scrub: str | None,
    clock_mhz: float,
    requirement: "rbfhil.Requirement | None",
    csv: Path | None,
    checkpoint: Path | None,
    replay: tuple[str, int] | None,
    waves: Path | None,
    reading: ReadOptions,
    as_json: bool,
    **settings: Any,
) -> None:
    """Inject faults into the whole synthesised core, and give its failure rate.

    The rows of DATA stream through a simulation of the netlist of the core that `export` writes.
    With --csv or --checkpoint, the same command resumes an assessment that was stopped.
    With --max-critical, --max-error or --max-fit, it exits 1 unless that requirement is met.
    """
    from rbfhil import assess, replay_fault
    from rbfhil.assessment.begun import as_begun
    from rbfhil.assessment.failure_rate import check_classes, environment_of
    from rbfhil.requirements.cores import check_core

    if (replay is None) != (waves is None) or (replay and (csv or checkpoint or requirement)):
        raise InputError(
            "--replay and --waves go together, and without --csv, --checkpoint or a requirement. "
            "Give a --max-error as --tolerance."
        )
    campaign_options.refuse_idle_clock(upset_rate)
    of_the_core = "family", "loadable", "rows", "seconds", "inputs_per_cycle"
    core = {name: settings.pop(name) for name in of_the_core}
    work = {n: settings.pop(n) for n in ("faults", "injections", "jobs", "scheduler")}
    if environment_of(upset_rate, scrub, clock_mhz) and work["faults"]:
        check_classes(work["faults"])
    checkpoint = checkpoint or (csv and Path(f"{csv}.checkpoint"))
    written = csv, checkpoint, checkpoint and f"{checkpoint}.part", waves
    refuse_overwriting(written, [network_path, data_path])
    campaign = campaign_options.load_campaign(network_path, data_path, reading, "none", **settings)
    if requirement is not None:
        check_core(requirement, campaign, upset_rate is not None)
        campaign = requirement.applied_to(as_begun(campaign, checkpoint))

    if replay is not None and waves is not None:
        line = replay_fault(campaign, *replay, waves, **core)
        print_json(line) if as_json else print_table(None, line.items())
        click.echo(f"The waveform is {waves}.", err=True)
        return
    with progress_bar("Injecting") as progress:
        result = assess(campaign, **core, **work, csv=csv, checkpoint=checkpoint, progress=progress)
    rate = None if upset_rate is None else result.failure_rate(upset_rate, scrub, clock_mhz)
    verdict = rbfhil.judge(result, requirement, failure_rate=rate) if requirement else None
    if as_json:
        rate_entry = {"failure_rate": rate.to_dict()} if rate else {}
        print_json(result.to_dict() | rate_entry | verdict_entry(verdict))
    else:
        print_assessment(result)
        print_failure_rate(rate)
    if checkpoint is not None:
        checkpoint.unlink(missing_ok=True)
    end_with(verdict, as_json)
