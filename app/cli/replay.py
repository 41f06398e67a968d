from dataclasses import fields
from pathlib import Path
from typing import Any

import click

import rbfhil
from rbfhil.cli import campaign_options, options
from rbfhil.cli.output import print_json, print_table
from rbfhil.cli.output_figures import print_outputs
from rbfhil.cli.sections import Sectioned
from rbfhil.data import ReadOptions
from rbfhil.model.support.errors import InputError
from rbfhil.model.support.files import refuse_overwriting
from rbfhil.model.support.notation import counted, number
from rbfhil.running.backends import FIXED, RTL, On, model_for

_FAULTS_SHOWN = 60


@click.command("replay", cls=Sectioned)
@click.argument("source", metavar="RESULT|NET", type=options.EXISTING_FILE)
@click.argument("data_path", metavar="[DATA]", type=options.EXISTING_FILE, required=False)
@click.option("--trial", type=int, help="The trial's number.  [default: a result's worst]")
@click.option("--rows", "shown", type=click.IntRange(1), default=10, help="Worst rows to show.")
@campaign_options.backend_options(None)
@campaign_options.fault_options
@campaign_options.repair_options
@campaign_options.protect_option
@options.rate_options
@campaign_options.trial_options
@campaign_options.format_options
@options.read_options
@options.json_option
def command(
    source: Path,
    data_path: Path | None,
    trial: int | None,
    shown: int,
    reading: ReadOptions,
    as_json: bool,
    **settings: Any,
) -> None:
    """Show one trial: its faults, outputs and waveform.

    Give a result file, with DATA if the data has moved; or NET, DATA and the campaign's options.
    The trial runs on the model, or with --waves on simulated RTL, unless --on says otherwise.
    """
    from rbfhil.results.file import is_result_file

    where = {field.name: settings.pop(field.name) for field in fields(On)}
    fault_file, model, saved = settings["fault_file"], FIXED, None
    if is_result_file(source):
        given = click.get_current_context().params.keys() - {*where, "trial", "shown", "as_json"}
        options.refuse_given(given, f"{source} records the whole campaign")
        saved = rbfhil.load_result(source)
        data_path = data_path or saved.data_path
        campaign = saved.campaign(data_path if data_path != saved.data_path else None)
        trial = saved.figures.get("worst_trial") if trial is None else trial
        model = model_for(saved.backend)
    elif data_path is None:
        raise InputError(f"{source} is no result file. Give one, or give both NET and DATA.")
    else:
        campaign = campaign_options.load_campaign(source, data_path, reading, **settings)
        campaign_options.refuse_unused(campaign.faults)
    if trial is None and campaign.possible_trials > 1:
        raise InputError("Name the trial with --trial. `rbfhil campaign` prints the worst one.")

    where["backend"] = where["backend"] or (RTL if where["waves"] else model).name
    on = On(**where)
    refuse_overwriting([on.waves], [source, data_path, fault_file, settings["repair"]])
    replayed = rbfhil.replay(campaign, trial or 0, on)
    if as_json:
        print_json(replayed.to_dict())
    else:
        if saved is not None:
            click.echo(f"The result was made on {saved.ran_on}.")
        _print(replayed, shown)
    if on.waves is not None:
        rows = replayed.rows_run
        click.echo(f"The waveform of rows {rows.start + 1} to {rows.stop} is {on.waves}.", err=True)
    raise SystemExit(1 if replayed.equals_model is False else 0)


def _print(replayed: rbfhil.Replay, shown: int) -> None:
    from rbfhil.results.replay import trial_faults
    from rbfhil.results.wording import critical_in_words, protection_in_words, repair_in_words

    campaign, faults = replayed.campaign, trial_faults(replayed.campaign, replayed.trial)
    seed = f", seed {campaign.seed}," if campaign.kind.is_random else ""
    click.echo(
        f"Trial {replayed.trial} of {campaign.faults}{seed} has {counted(len(faults), 'fault')}."
    )
    for fault in faults[:_FAULTS_SHOWN]:
        click.echo(f"  {fault}")
    if len(faults) > _FAULTS_SHOWN:
        click.echo(f"  and {len(faults) - _FAULTS_SHOWN:,} more, which --json lists")

    if campaign.repair is not None:
        click.echo(click.wrap_text(repair_in_words(campaign), 100))
    if campaign.protection.announces:
        click.echo(click.wrap_text(protection_in_words(campaign), 100))

    counts = ", ".join(f"{count:,} {name}" for name, count in replayed.counts.items())
    click.echo(
        f"\nOn {replayed.ran_on}, the MSE is {number(replayed.mse)}, "
        f"and {number(replayed.fault_free_mse)} without faults."
        f"\nRows: {counts}. A row is critical when {critical_in_words(campaign)}."
    )
    if campaign.sites.outputs > 1:
        print_outputs(replayed.by_output)
    _print_rows(replayed, replayed.worst_rows[:shown])
    if replayed.equals_model is not None:
        verdict = (
            "equals the model to the bit" if replayed.equals_model else "DIFFERS from the model"
        )
        click.echo(f"\nOn {counted(len(replayed.rows_run), 'row')}, {replayed.ran_on} {verdict}.")


def _print_rows(replayed: rbfhil.Replay, rows: list[int]) -> None:
    network, table = replayed.campaign.network, []
    errors = replayed.relative_errors[rows]
    for row, output in zip(rows, errors.argmax(axis=1).tolist(), strict=True):
        values = [
            each[row] for each in (replayed.campaign.y, replayed.fault_free, replayed.outputs)
        ]
        cells = [
            network.labels(v).item() if network.classes else f"{v[output]:.6g}" for v in values
        ]
        change = float(values[2][output] - values[1][output])
        table.append((row + 1, *cells, change, network.output_name(output), replayed.outcomes[row]))
    header = "row", "target", "fault-free", "faulty", "worst change", "in", "outcome"
    print_table(header, table, "\nThe worst rows:")
