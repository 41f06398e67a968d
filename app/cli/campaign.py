from pathlib import Path
from typing import Any

import click

import rbfhil
from rbfhil.cli import campaign_options, options
from rbfhil.cli.output import print_json, print_table, progress_bar
from rbfhil.cli.output_figures import print_outputs
from rbfhil.cli.sections import Sectioned
from rbfhil.cli.verdict import end_with, requirement_options, verdict_entry
from rbfhil.data import ReadOptions
from rbfhil.model.support.errors import InputError
from rbfhil.model.support.files import refuse_overwriting
from rbfhil.model.support.notation import counted, number, percent, span
from rbfhil.running.backends import EXACT, On


def _share(context: click.Context, option: click.Parameter, text: str | None) -> float | None:
    if text is None:
        return None
    try:
        return float(text.removesuffix("%")) / (100 if text.endswith("%") else 1)
    except ValueError:
        raise click.BadParameter(f"'{text}' is not a share, such as 1% or 0.01.") from None


@click.command("campaign", cls=Sectioned)
@campaign_options.source_argument
@options.data_argument
@campaign_options.fault_options
@campaign_options.repair_options
@campaign_options.protect_option
@click.option("--trials", type=int, help="[default: 10,000 random ones, or all single faults]")
@click.option(
    "--precision",
    metavar="P%",
    callback=_share,
    help="Run until the MSE's 95% interval is this tight, such as 1%; at rare rates, the added "
    "MSE's. --trials is then a limit.",
)
@requirement_options(campaigns=True, whole_core=False)
@options.rate_options
@campaign_options.trial_options
@campaign_options.format_options
@campaign_options.on_options("fixed")
@options.read_options
@click.option("-o", "--output", type=options.NEW_FILE, help="Write a result file.")
@click.option("--every-trial", is_flag=True, help="Keep each trial's figures in the result file.")
@click.option("--csv", type=options.NEW_FILE, help="Write a line for each fault of an enumeration.")
@click.option(
    "--checkpoint",
    type=options.NEW_FILE,
    help="Save the work here as it goes, and resume from it.  [default: beside the result file]",
)
@options.json_option
def command(
    source_path: Path,
    data_path: Path,
    precision: float | None,
    requirement: rbfhil.Requirement | None,
    on: On,
    reading: ReadOptions,
    output: Path | None,
    every_trial: bool,
    csv: Path | None,
    checkpoint: Path | None,
    as_json: bool,
    **settings: Any,
) -> None:
    """Run one fault campaign and score it.

    With -o or --checkpoint, the same command resumes a campaign that was stopped.
    With --max-critical or --max-error, it exits 1 unless that requirement is met.
    """
    from rbfhil.requirements.campaigns import check_campaign
    from rbfhil.results.fault_table import check_enumerated
    from rbfhil.running.checkpoint import as_begun

    if every_trial and output is None:
        raise InputError("--every-trial needs -o, the result file that holds them.")
    checkpoint = checkpoint or (output and Path(f"{output}.checkpoint"))
    core = campaign_options.exported_core(source_path)
    inputs = (
        *campaign_options.files_of(source_path, core),
        data_path,
        settings["fault_file"],
        settings["repair"],
    )
    refuse_overwriting([output, csv, checkpoint, on.waves], inputs)
    campaign = campaign_options.load_campaign(core or source_path, data_path, reading, **settings)
    if csv is not None:
        check_enumerated(campaign)
    campaign_options.refuse_unused(campaign.faults)
    if not on.kind.bit_exact:
        options.refuse_given(["bits", "max_rounding"], f"--on {on.backend} rounds to no words")
    if on.kind is EXACT:
        options.refuse_given(["tolerance"], "--on exact counts no critical answers")
    if requirement is not None:
        check_campaign(requirement, campaign, on.kind)
        campaign = requirement.applied_to(as_begun(campaign, checkpoint))
    with progress_bar(campaign.faults) as progress:
        result = rbfhil.run(
            campaign,
            on,
            precision=precision,
            every_trial=every_trial,
            checkpoint=checkpoint,
            progress=progress,
        )
    if csv is not None:  # only now, since `run` may yet refuse its options or its checkpoint
        with progress_bar("Each fault") as progress:
            rbfhil.write_fault_table(result.campaign, csv, on, progress=progress)
    if output is not None:
        rbfhil.save_result(result, output, data_path=data_path, options=reading)
    verdict = None
    if requirement is not None:
        with progress_bar("Judging") as progress:
            verdict = rbfhil.judge(result, requirement, on=on, progress=progress)
    _print(result, verdict, as_json)
    if checkpoint is not None and result.tally is not None:
        checkpoint.unlink(missing_ok=True)
    end_with(verdict, as_json)


def _print(result: rbfhil.Result, verdict: rbfhil.Verdict | None, as_json: bool) -> None:
    from rbfhil.results.wording import (
        cautions,
        conditioning_in_words,
        critical_in_words,
        faults_in_words,
        protection_in_words,
        repair_in_words,
    )

    campaign = result.campaign
    if as_json:
        print_json(result.to_dict() | verdict_entry(verdict))
    else:
        work = f"on {counted(campaign.samples, 'row')}"
        seed = f", seed {campaign.seed}" if result.is_sampled else ""
        if result.tally is None:
            work = f"The closed form {work}"
        else:
            work = f"{counted(result.trials, 'trial')} {work}{seed}, on {result.ran_on}"
        click.echo(f"{campaign.faults}: {faults_in_words(campaign)}.")
        click.echo(f"{work}.")
        if rare := result.is_sampled and campaign.is_conditioned:
            click.echo(click.wrap_text(conditioning_in_words(campaign), 100))
        if campaign.repair is not None:
            click.echo(click.wrap_text(repair_in_words(campaign), 100))
        if campaign.protection.announces:
            click.echo(click.wrap_text(protection_in_words(campaign), 100))
        click.echo()
        rows = _rows(result, rare)
        columns = 3 if any(row[2] for row in rows) else 2
        print_table(("", "value", "95% interval")[:columns], (row[:columns] for row in rows))
        if len(result.by_output) > 1:
            print_outputs([vars(each) for each in result.by_output], rare)
        if result.outcomes:
            click.echo(
                "\nAn inference is masked when its outputs equal the fault-free ones, and critical"
                f"\nwhen {critical_in_words(campaign)}."
            )
    for note in cautions(result):
        click.echo(note, err=as_json)


def _rows(result: rbfhil.Result, rare: bool) -> list[tuple[str, str, str]]:
    campaign = result.campaign
    rows = [
        ("MSE", number(result.mse), span(result.mse_interval)),
        ("MSE without faults", number(result.fault_free_mse), ""),
        ("MSE of predicting the mean", number(campaign.baseline_mse), ""),
    ]
    if rare and result.added_mse is not None:
        rows.insert(1, ("added MSE", number(result.added_mse), span(result.added_mse_interval)))
    if result.sites_x_added_mse is not None:
        name = f"{result.fault_sites:,} sites x added MSE"
        rows.append((name, number(result.sites_x_added_mse), ""))
    if (accuracy := result.accuracy) is not None:
        rows.append(("accuracy", percent(accuracy.value), span(accuracy.interval, percent)))
        rows.append(("accuracy without faults", percent(result.fault_free_accuracy or 0), ""))
    if rare and (loss := result.accuracy_loss) is not None:
        rows.append(("accuracy lost", percent(loss.value), span(loss.interval, percent)))
    for name, rate in result.outcomes.items():
        rows.append((name, percent(rate.value), span(rate.interval, percent)))
    if (before := result.unrepaired) is not None:
        rows.insert(1, ("MSE before repair", number(before.mse), span(before.mse_interval)))
        for name, share in ("accuracy", before.accuracy), ("critical", before.outcomes["critical"]):
            if share is not None:
                shown = percent(share.value), span(share.interval, percent)
                rows.append((f"{name} before repair", *shown))
    if (worst := result.worst) is not None and worst.error:
        name = f"worst error ({campaign.network.output_name(worst.output)})"
        rows.append((name, number(worst.error), ""))
        rows.append(("worst trial", str(worst.trial), ""))
    if result.saturated is not None:
        rows.append(("saturated outputs", f"{result.saturated:,}", ""))
    return rows
