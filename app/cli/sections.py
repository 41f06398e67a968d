"""A command whose `--help` gives its own options first, and the shared ones under headings."""

from dataclasses import fields

import click

from rbfhil.cli.verdict import LIMIT_OPTIONS
from rbfhil.data import ReadOptions
from rbfhil.model.faults.rates import Rates
from rbfhil.running.backends import On


def _names(record: type) -> set[str]:
    return {each.name for each in fields(record)}


#: The names of the arguments under each heading.
_SECTIONS = {
    "The requirement": set(LIMIT_OPTIONS),
    "The failure rate": {"upset_rate", "scrub", "reload", "clock_mhz"},
    "The rates of random faults": _names(Rates),
    "Where it runs": _names(On) - {"board"},
    "Reading the data": _names(ReadOptions) | {"keep_far"},
}


class Sectioned(click.Command):
    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        options = (each for each in self.get_params(ctx) if isinstance(each, click.Option))
        left = {each.name: each.get_help_record(ctx) for each in options}
        sections = {}
        for title, names in _SECTIONS.items():
            # A heading for one option would only hide it.
            if len(shared := [name for name in left if name in names]) > 1:
                sections[title] = [left.pop(name) for name in shared]
        for title, records in {"Options": list(left.values()), **sections}.items():
            with formatter.section(title):
                formatter.write_dl([record for record in records if record])
