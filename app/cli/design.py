from pathlib import Path

import click

import rbfhil
from rbfhil.cli.options import EXISTING_FILE, FOLDER, json_option
from rbfhil.cli.output import print_json, print_table, print_text, progress_bar
from rbfhil.cli.verdict import print_verdict


@click.command("design")
@click.argument("path", metavar="FILE", type=EXISTING_FILE)
@click.option("-o", "--output", "folder", type=FOLDER, required=True, help="The folder to fill.")
@json_option
def command(path: Path, folder: Path, as_json: bool) -> None:
    """Go from data to the cheapest core that meets your needs.

    It writes the network, the core, a bitstream and the report. If no core meets FILE, it exits 1
    and says what would do. FILE is in TOML, and the smallest is like this:

    \b
        data = "probe.csv"
        target = "celsius"
        board = "ulx3s-25f"
        within = 0.5    # the worst error, in the data's units
    """
    with progress_bar("Designing") as progress:
        found = rbfhil.design(path, folder, progress=progress)
    if as_json:
        print_json(found.to_dict())
    else:
        _print(found)
    raise SystemExit(0 if found else 1)


def _print(found: rbfhil.Design) -> None:
    if (candidates := found.summary()[1]).rows:
        print_table(*candidates, are_figures=False)
        click.echo()
    if found.core and found.core.fit and found.verdict is not None:
        print_table(None, [*found.core.fit.rows(), *found.files.items()])
        print_verdict(found.verdict)
    if found.obstacle:
        print_text(found.obstacle)
