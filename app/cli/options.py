"""Arguments and options that several commands share."""

import functools
from collections.abc import Callable, Iterable
from dataclasses import fields
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from rbfhil.data import ReadOptions
from rbfhil.model.faults.rates import Rates
from rbfhil.model.support.errors import InputError

Command = Callable[..., Any]
Decorator = Callable[[Command], Command]

EXISTING_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
NEW_FILE = click.Path(dir_okay=False, path_type=Path)
FOLDER = click.Path(file_okay=False, path_type=Path)

network_argument = click.argument("network_path", metavar="NET", type=EXISTING_FILE)
data_argument = click.argument("data_path", metavar="DATA", type=EXISTING_FILE)
json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")


def together(*options: Decorator) -> Decorator:
    def decorate(command: Command) -> Command:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


def refuse_given(names: Iterable[str], why: str) -> None:
    """Raise if the user gave an option whose argument is among `names`, though it would not act."""
    context, names = click.get_current_context(), list(names)
    for option in context.command.params:
        given = context.get_parameter_source(option.name or "") is ParameterSource.COMMANDLINE
        if given and isinstance(option, click.Option) and option.name in names:
            flag = max(option.opts, key=len) + "".join(f" and {no}" for no in option.secondary_opts)
            raise InputError(f"Leave out {flag}: {why}.")


def bundle(name: str, kind: type, *options: Decorator) -> Decorator:
    """Hand `options` to a command as one argument `name`, a dataclass of type `kind`."""

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def bundled(**arguments: Any) -> Any:
            given = {f.name: arguments.pop(f.name) for f in fields(kind) if f.name in arguments}
            return command(**arguments, **{name: kind(**given)})

        return together(*options)(bundled)

    return decorate


_UNIVERSAL_RATES = (
    click.option("--drift", default=Rates.drift, help="Deviation of the relative drift."),
    click.option("--open", default=Rates.open, help="Probability of an open weight or centre."),
    click.option("--stuck", default=Rates.stuck, help="Probability of each stuck level, +1 or -1."),
)
universal_rate_options = bundle("rates", Rates, *_UNIVERSAL_RATES)
rate_options = bundle(
    "rates",
    Rates,
    *_UNIVERSAL_RATES,
    click.option("--ber", default=Rates.ber, help="Probability that a stored bit is hit."),
)

keep_far_option = click.option(
    "--keep-far", is_flag=True, help="Accept values that lie far from the rest of their column."
)
read_options = bundle(
    "reading",
    ReadOptions,
    click.option("--drop-missing", is_flag=True, help="Drop the rows that have missing values."),
    click.option(
        "--missing",
        metavar="VALUE",
        multiple=True,
        help="A number or a word that marks a gap, such as -200. Repeat it for several.",
    ),
    click.option(
        "--skip-rows",
        type=click.IntRange(min=0),
        default=0,
        metavar="N",
        help="Pass over the first N rows, where the table is not found without.",
    ),
    click.option("--header/--no-header", default=None, help="Whether a row names the columns."),
    click.option("--delimiter", metavar="CHAR", help="What splits the columns; or tab, or space."),
    click.option("--decimal", type=click.Choice([".", ","]), help="The decimal mark."),
    click.option("--encoding", metavar="NAME", help="The text's encoding, such as cp1251."),
    click.option("--sheet", metavar="NAME", help="The sheet or MATLAB struct, by name or number."),
    click.option(
        "--grid",
        is_flag=True,
        help="Read a grid as three columns: the row's value, the column's value and the cell.",
    ),
    click.option(
        "--categorical",
        metavar="COL",
        multiple=True,
        help="In training, take this column's values as categories, just as they are written.",
    ),
)

error_factor_option = click.option(
    "--error-factor",
    type=click.FloatRange(min=1),
    default=1.0,
    metavar="F",
    help="Let tuning raise the fault-free MSE to F times the input's; inf lifts the cap.",
)
test_option = click.option(
    "--test",
    "test_path",
    type=EXISTING_FILE,
    help="Measure the errors on this data file, which tuning does not see, and not on DATA.",
)
