"""Options of the commands that run campaigns."""

from collections.abc import Iterable
from dataclasses import fields
from functools import partial
from pathlib import Path
from typing import Any

import click

import rbfhil
from rbfhil.cli.options import (
    EXISTING_FILE,
    NEW_FILE,
    Decorator,
    bundle,
    keep_far_option,
    refuse_given,
    together,
)
from rbfhil.data import ReadOptions
from rbfhil.export import MANIFEST_FORMAT, MANIFEST_SUFFIX
from rbfhil.model.faults.kinds import BIT_FAULTS, KINDS
from rbfhil.model.faults.protection import PROTECTIONS
from rbfhil.model.support.errors import InputError
from rbfhil.running.backends import CHOICES, On

source_argument = click.argument(
    "source_path", metavar="NET|CORE", type=click.Path(exists=True, path_type=Path)
)


def on_options(default: str) -> Decorator:
    return bundle("on", On, backend_options(default))


def backend_options(default: str | None) -> Decorator:
    """The fields of `On`, one by one."""
    names = [kind.name for kind in CHOICES]
    return together(
        click.option(
            "--on",
            "backend",
            type=click.Choice(names),
            default=default,
            metavar="BACKEND",
            help=f"One of {', '.join(names)}.",
        ),
        click.option("--port", help="The serial port, for --on board."),
        click.option(
            "--board",
            metavar="NAME",
            help="A board's name or file, for --on netlist or for a report's core.",
        ),
        click.option("--waves", type=NEW_FILE, help="Write the simulation to this VCD file."),
        click.option(
            "--jobs",
            type=int,
            help="Local workers.  [default: one for each core; for amaranth, one]",
        ),
        click.option("--scheduler", metavar="ADDRESS", help="Spread the work over a Dask cluster."),
    )


bits_option = click.option("--bits", default=16, help="The word size, from 8 to 20.")
max_rounding_option = click.option(
    "--max-rounding",
    type=float,
    help="Refuse a network that rounding changes by more than this part of an output's "
    "deviation.  [default: 0.02; 0.1 below 16 bits]",
)
#: Each of these options has the name of a field of `Campaign`.
format_options = together(
    bits_option,
    click.option(
        "--lanes", type=int, help="Lanes that the units share.  [default: 4, or a board's]"
    ),
    max_rounding_option,
)
trial_options = together(
    click.option("--seed", default=0, help="Picks the random faults."),
    click.option(
        "--tolerance",
        type=float,
        multiple=True,
        callback=lambda context, option, limits: limits or None,
        help="An output further than this from its fault-free value is critical. Give it once, "
        "or once for each output in order.  "
        "[default: any --max-error; else a tenth of the output's deviation in training, or a "
        "changed class]",
    ),
)
protect_option = click.option(
    "--protect",
    type=click.Choice(list(PROTECTIONS)),
    default="none",
    help="Whether the core announces a fault of its own, or corrects it.",
)
upset_options = together(
    click.option(
        "--family",
        type=click.Choice(["ice40", "ecp5"]),
        help="The FPGAs to synthesise the whole core for.  [default: the board's; else ice40, or "
        "ecp5 for a failure rate or a verdict on a core that fits no iCE40]",
    ),
    click.option(
        "--upset-rate",
        metavar="RATE",
        help="For a failure rate of the routed core: such as 1e-7/bit-day, 75FIT/Mbit or "
        "75FIT/Mbit,memory=300FIT/Mbit.",
    ),
    click.option(
        "--scrub",
        metavar="TIME",
        help="How often a scrubber mends the configuration, such as 10min.",
    ),
    click.option(
        "--reload", metavar="TIME", help="How often the FPGA is reloaded, which mends everything."
    ),
    click.option(
        "--clock",
        "clock_mhz",
        type=float,
        help="In MHz, for the share of wrong answers.  [default: 50, or a slower core's]",
    ),
)
fault_file_option = click.option(
    "--fault-file", type=EXISTING_FILE, help="Chosen faults or custom trials, in TOML or JSON."
)
repair_options = together(
    click.option(
        "--repair",
        type=EXISTING_FILE,
        metavar="DATA2",
        help="Repair each trial from the rows of DATA2 before it is scored on DATA.",
    ),
    keep_far_option,
)
fault_options = together(
    click.option(
        "--faults",
        type=click.Choice(list(KINDS)),
        help="The campaign.  [default: universal, or what --fault-file lists]",
    ),
    fault_file_option,
    click.option(
        "--bit-fault",
        type=click.Choice(list(BIT_FAULTS)),
        default="flip",
        help="For bit campaigns.",
    ),
    click.option(
        "--condition-on-hit/--no-condition-on-hit",
        default=True,
        help="At rare rates, run only trials that hold a hit, and weight the figures to suit.",
    ),
)


def exported_core(path: Path) -> rbfhil.Core | None:
    """The core that a `source_argument` names, if it names one. It settles some options."""
    is_named_so = path.name.endswith(MANIFEST_SUFFIX)  # as a network's file might be
    if not (path.is_dir() or (is_named_so and MANIFEST_FORMAT.encode() in path.read_bytes())):
        return None
    core = rbfhil.load_core(path)
    refuse_given([*core.settings, *core.spec.options], f"the core in {path} settles it")
    return core


def refuse_all_but(kept: Iterable[str], why: str) -> None:
    """Raise for any option but those that are `kept`, that read the data, or that name a device."""
    kept = {*kept, "as_json", *(each.name for kind in (ReadOptions, On) for each in fields(kind))}
    names = (option.name or "" for option in click.get_current_context().command.params)
    refuse_given(set(names) - kept, why)


def files_of(path: Path, core: rbfhil.Core | None) -> tuple[Path, ...]:
    """What a command must not overwrite, given its `source_argument`."""
    if core is None:
        return (path,)
    from rbfhil.export.manifest import exported_beside

    return exported_beside(path)


def load_campaign(
    source: Path | rbfhil.Core,
    data_path: Path,
    reading: ReadOptions,
    faults: str | None = None,
    fault_file: Path | None = None,
    repair: Path | None = None,
    keep_far: bool = False,
    repairs: bool = False,
    **settings: Any,
) -> rbfhil.Campaign:
    """The campaign that these options describe. With `repairs`, a repair learns from its rows."""
    from rbfhil.model.faults.file import read_given

    wanted = faults is None or KINDS[faults].takes_faults
    given = read_given(fault_file) if fault_file and wanted else {}
    faults = faults or next(iter(given), "universal")
    if list(given) != [faults] * KINDS[faults].takes_faults or (fault_file and not wanted):
        raise InputError(
            "--faults chosen needs a --fault-file that lists faults, --faults custom needs one "
            "that lists trials, and no other campaign takes one."
        )
    settings |= given
    if isinstance(source, Path):
        network = rbfhil.Network.load(source)
    else:
        network, settings = source.network, settings | source.settings
    read = partial(rbfhil.read_samples, network=network, options=reading)
    x, y = read(data_path, keep_far=keep_far or not repairs)
    if repair is not None:
        settings["repair"] = read(repair, keep_far=keep_far)
    elif not repairs:
        refuse_given(["keep_far"], "only the rows of --repair are checked for far values")
    return rbfhil.Campaign(network, x, y, faults, **settings)


def refuse_unused(*kinds: str) -> None:
    """Raise if the user gave an option that changes nothing in campaigns of these kinds."""
    unused = set.intersection(*(set(KINDS[kind].unused_settings) for kind in kinds))
    refuse_given(unused, f"it changes nothing in the campaign {' or '.join(map(repr, kinds))}")


def refuse_idle_clock(upset_rate: str | None) -> None:
    if upset_rate is None:
        refuse_given(["clock_mhz"], "it acts only on the failure rate, which needs --upset-rate")
