"""`rbfhil assess`."""

from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import click

import rbfhil
from rbfhil.cli import campaign_options, options
from rbfhil.cli.assess_output import print_assessment
from rbfhil.cli.export import checked_ports_option, loadable_option
from rbfhil.cli.output import print_json, print_table, progress_bar
from rbfhil.cli.sections import Sectioned
from rbfhil.cli.verdict import end_with, requirement_options, verdict_entry
from rbfhil.data import ReadOptions
from rbfhil.model.support.errors import InputError
from rbfhil.model.support.files import check_writable, refuse_overwriting


def _fault(context: click.Context, option: click.Parameter, text: str | None) -> Any:
    if text is None:
        return None
    kind, _, number = text.rpartition(":")
    if not number.isdecimal():
        raise click.BadParameter(f"'{text}' is not a class and a number, such as lut:17.")
    return kind, int(number)


@click.command("assess", cls=Sectioned)
@campaign_options.source_argument
@click.argument("data_path", metavar="[DATA]", type=options.EXISTING_FILE, required=False)
@click.option(
    "--board",
    metavar="NAME",
    help="Assess the core as it is routed for this board, or board file.  [default: the core's "
    "own; with --upset-rate, auto, which is the smallest ECP5 that fits]",
)
@campaign_options.protect_option
@loadable_option
@checked_ports_option
@campaign_options.upset_options
@requirement_options(campaigns=False, whole_core=True)
@click.option(
    "--class",
    "faults",
    metavar="CLASS",
    multiple=True,
    help="Only flip-flop, memory, lut, stuck-at, routing or mode. Repeat it for several.  "
    "[default: all, and the last two for a routed core]",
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
    "-o",
    "--output",
    "save",
    type=options.NEW_FILE,
    help="Save the assessment as JSON, to judge it again without DATA.",
)
@click.option("--csv", type=options.NEW_FILE, help="Write a line for each fault to this file.")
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
    source_path: Path,
    data_path: Path | None,
    upset_rate: str | None,
    scrub: str | None,
    reload: str | None,
    clock_mhz: float | None,
    requirement: rbfhil.Requirement | None,
    as_json: bool,
    **work: Any,
) -> None:
    """Inject faults into the whole core, and give its failure rate.

    The rows of DATA stream through a simulation of the netlist of CORE, a folder from `export`, or
    of the core that `export` would write for NET. Without DATA, a file from -o takes their
    place. With --csv or --checkpoint, the same command resumes an assessment that was stopped.
    With a limit, such as --max-fit, it exits 1 unless that requirement is met.
    """
    from rbfhil.assessment.environment import check_environment
    from rbfhil.assessment.failure_rate import check_classes

    campaign_options.refuse_idle_clock(upset_rate)
    check_environment(upset_rate, scrub, clock_mhz, reload)
    if upset_rate is not None and work["faults"]:
        check_classes(work["faults"])
    result: rbfhil.Assessment | dict[str, Any]
    if data_path is None:
        result = _saved(source_path, [*work, *vars(work["reading"])])
    else:
        asked = _Asked(requirement, upset_rate is not None, clock_mhz)
        result = _run(source_path, data_path, asked, **work)
    if isinstance(result, dict):
        print_json(result) if as_json else print_table(None, result.items())
        click.echo(f"The waveform is {work['waves']}.", err=True)
        return
    rate = None
    if upset_rate is not None:
        rate = result.failure_rate(upset_rate, scrub, clock_mhz, reload)
    verdict = rbfhil.judge(result, requirement, failure_rate=rate) if requirement else None
    if as_json:
        rate_entry = {"failure_rate": rate.to_dict()} if rate else {}
        print_json(result.to_dict() | rate_entry | verdict_entry(verdict))
    else:
        print_assessment(result, rate)
    if checkpoint := _checkpoint(work["checkpoint"], work["csv"]):
        checkpoint.unlink(missing_ok=True)
    end_with(verdict, as_json)


class _Asked(NamedTuple):
    """What will be asked of the assessment, which is checked before it runs."""

    requirement: Any  # naming its class would load it with every command
    has_upset_rate: bool
    clock_mhz: float | None


def _checkpoint(given: Path | None, csv: Path | None) -> Path | None:
    return given or (csv and Path(f"{csv}.checkpoint"))


def _saved(path: Path, settled: list[str]) -> rbfhil.Assessment:
    missing = "Missing argument 'DATA'. Only a file from -o goes without it"
    if path.is_dir():
        raise click.UsageError(f"{missing}.")
    try:
        assessment = rbfhil.load_assessment(path)
    except InputError as error:
        raise InputError(f"{missing}, and {error}") from None
    options.refuse_given(settled, f"the assessment in {path} has already run")
    return assessment


def _run(
    source_path: Path,
    data_path: Path,
    asked: _Asked,
    reading: ReadOptions,
    family: str | None,
    csv: Path | None,
    save: Path | None,
    checkpoint: Path | None,
    replay: tuple[str, int] | None,
    waves: Path | None,
    **settings: Any,
) -> rbfhil.Assessment | dict[str, Any]:
    """The assessment, or the line of the fault to `replay`."""
    from rbfhil.assessment.duty import Duty
    from rbfhil.assessment.family import checked_family
    from rbfhil.assessment.plan import board_for
    from rbfhil.requirements.cores import check_core

    if (replay is None) != (waves is None) or (replay and (csv or checkpoint or save)):
        raise InputError("--replay and --waves go together, and without --csv, --checkpoint or -o.")
    names = "board", "loadable", "checked_ports", "inputs_per_cycle"
    of_the_core = {name: settings.pop(name) for name in names}
    size = {name: settings.pop(name) for name in ("rows", "seconds")}
    work = {name: settings.pop(name) for name in ("faults", "injections", "jobs", "scheduler")}
    named = [*work["faults"], *([replay[0]] if replay else [])]
    board = board_for(of_the_core["board"], named, asked.has_upset_rate)
    core, checkpoint = campaign_options.exported_core(source_path), _checkpoint(checkpoint, csv)
    written = csv, save, checkpoint, checkpoint and f"{checkpoint}.part", waves
    read = *campaign_options.files_of(source_path, core), data_path, of_the_core["board"]
    refuse_overwriting(written, read)
    if save is not None:
        if save.suffix.lower() == ".csv":
            raise InputError(f"-o writes JSON. For a line for each fault, give --csv {save}.")
        check_writable(save)
    campaign = campaign_options.load_campaign(
        core or source_path, data_path, reading, "none", **settings
    )
    if asked.requirement is not None:
        check_core(asked.requirement, campaign, asked.has_upset_rate)
    duty = Duty.of(campaign, core, family, **of_the_core | {"board": board})
    stated = duty.tolerance
    if asked.requirement is not None:
        duty = asked.requirement.applied_to(duty)
    family = checked_family(duty.core, family, asked.requirement is not None, asked.clock_mhz)

    rows = {"seed": duty.seed, "tolerance": duty.tolerance}
    if replay is not None and waves is not None:
        campaign = duty.core.campaign(campaign.x, campaign.y, "none", **rows)
        return rbfhil.replay_fault(campaign, *replay, waves, family, core=duty.core, **size)
    with progress_bar("Injecting") as progress:
        work |= {"csv": csv, "checkpoint": checkpoint, "progress": progress}
        result = rbfhil.assess_core(duty.core, duty.x, family=family, **rows, **size, **work)
    result = replace(result, tolerance_is_a_limit=duty.tolerance != stated)
    if save is not None:
        rbfhil.save_assessment(result, save)
    return result
