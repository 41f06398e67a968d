"""Options that `harden` and `sweep` share."""

import click

from rbfhil.cli.options import EXISTING_FILE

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
