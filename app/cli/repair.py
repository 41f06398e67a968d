from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
from click.core import ParameterSource

import rbfhil
from rbfhil.cli import campaign_options, options
from rbfhil.cli.output import print_json, print_table
from rbfhil.cli.sections import Sectioned
from rbfhil.data import ReadOptions
from rbfhil.model.support.errors import InputError
from rbfhil.model.support.files import check_writable, refuse_overwriting
from rbfhil.model.support.notation import counted, percent
from rbfhil.running.backends import RTL, On

if TYPE_CHECKING:
    from rbfhil.results.repair import Scores


@click.command("repair", cls=Sectioned)
@campaign_options.source_argument
@options.data_argument
@click.option("-o", "--output", type=options.NEW_FILE, help="Write the repaired network.")
@click.option("--trial", type=int, help="Inject the faults of this trial of the campaign.")
@click.option("--test", "test_path", type=options.EXISTING_FILE, help="Also score on these rows.")
@campaign_options.fault_options
@options.rate_options
@click.option("--seed", default=0, help="Picks the random faults.")
@campaign_options.format_options
@campaign_options.on_options("fixed")
@options.keep_far_option
@options.read_options
@options.json_option
def command(
    source_path: Path,
    data_path: Path,
    output: Path | None,
    trial: int | None,
    test_path: Path | None,
    on: On,
    reading: ReadOptions,
    as_json: bool,
    **settings: Any,
) -> None:
    """Solve new weights for a damaged device.

    DATA holds the rows to learn from. A loadable CORE is probed through its own port, on a
    board or by default on rtl, and keeps the new weights. For NET, the damage comes from
    --fault-file, or from a --trial of the campaign that the options describe. Without them, no
    fault is injected.
    """
    fault_file, core = settings["fault_file"], campaign_options.exported_core(source_path)
    read = *campaign_options.files_of(source_path, core), data_path, test_path, fault_file
    refuse_overwriting([output, on.waves], read)
    if core is not None:
        kept = "output", "test_path", "keep_far"
        campaign_options.refuse_all_but(kept, "an exported core has only its own damage")
        on = _device_for_a_core(on, output)
    if trial is None and fault_file is None:
        settings["faults"] = settings["faults"] or "none"
    campaign = campaign_options.load_campaign(
        core or source_path, data_path, reading, repairs=True, **settings
    )
    if campaign.faults == "none":
        options.refuse_given(campaign.kind.unused_settings, "without --trial, no fault is injected")
    campaign_options.refuse_unused(campaign.faults)
    if trial is None and campaign.possible_trials > 1:
        raise InputError("Name the trial with --trial. `rbfhil campaign` prints the worst one.")
    test = rbfhil.read_samples(test_path, campaign.network, options=reading) if test_path else None
    if core is None:
        repaired = rbfhil.repair(campaign, trial or 0, on, test=test)
    else:
        repaired = rbfhil.repair_core(core, campaign.x, campaign.y, on, test=test)
    if output is not None:
        repaired.network.save(output)
    if as_json:
        print_json(repaired.to_dict())
    else:
        _print(repaired)
    _tell_of_looser_bounds(repaired, as_json)
    if output is not None:
        click.echo(f"Wrote {output}.", err=True)


def _device_for_a_core(on: On, output: Path | None) -> On:
    if output is not None:
        check_writable(output)
    elif on.kind.design == "flashed":
        raise InputError("Name a file with -o: the board's new network has scales of its own.")
    source = click.get_current_context().get_parameter_source("backend")
    return replace(on, backend=RTL.name) if source is ParameterSource.DEFAULT else on


def _print(repaired: rbfhil.Repair) -> None:
    from rbfhil.results.wording import REPAIR_ASSUMES

    network = repaired.campaign.network
    injected = counted(len(repaired.faults), "fault")
    click.echo(f"Probed {counted(network.units, 'unit')} on {repaired.ran_on}, with {injected}.\n")
    places = [(group, copy) for group, count in enumerate(network.copies) for copy in range(count)]
    rows = [(unit, *places[unit], state) for unit, state in enumerate(repaired.diagnosis)]
    print_table(("unit", "group", "copy", "diagnosis"), rows)
    counts = Counter(repaired.diagnosis).most_common()
    click.echo(f"Units: {', '.join(f'{count:,} {state}' for state, count in counts)}.")

    _print_scores(network, repaired.calibration, "given to learn from")
    if repaired.test is not None:
        _print_scores(network, repaired.test, "held out")
    if not repaired.damaged:
        verdict = "The device answers as a sound one, so it keeps its weights."
    elif not repaired.improved:
        verdict = (
            "New weights were not better both on these rows and across the trained range, so the "
            "device keeps the old ones."
        )
    else:
        verdict = f"The new weights suit this damage alone. {REPAIR_ASSUMES}"
        if network.redundancy:
            verdict += " In the new network each unit is a group, with the unit's number."
        if not repaired.exports_as_checked:
            verdict += (
                " This device's words leave more room for drift than an exported core's, so"
                " `export` will not give the words that were checked."
            )
    click.echo("\n" + click.wrap_text(verdict, 100))


def _tell_of_looser_bounds(repaired: rbfhil.Repair, as_json: bool) -> None:
    from rbfhil.model.numbers.bound import rounded_up

    bounds = repaired.error_bounds or {"before": [], "after": []}
    for output, (before, after) in enumerate(zip(bounds["before"], bounds["after"], strict=True)):
        if after > before and rounded_up(after) != rounded_up(before):
            name = repaired.network.output_name(output)
            note = (
                f"The repair loosens the bound on one fault in {name} from {rounded_up(before)} to "
                f"{rounded_up(after)}. A limit that `harden --max-error` met may not hold for a "
                "further fault."
            )
            click.echo(click.wrap_text(note, 100), err=as_json)


def _print_scores(network: rbfhil.Network, scores: Scores, which: str) -> None:

    stages = scores.before, scores.after, scores.fault_free
    rows: list[tuple[object, ...]] = [
        (f"MSE of {network.output_name(output)}", *(each.mse_by_output[output] for each in stages))
        for output in range(len(network.outputs))
    ]
    if network.classes is not None:
        rows.append(("accuracy", *(percent(each.accuracy or 0) for each in stages)))
    title = f"\nOn the {counted(scores.rows, 'row')} {which}:"
    print_table(("", "before", "after", "without faults"), rows, title)
