"""A command whose `--help` gives its own options first, and the shared ones under headings."""

from dataclasses import fields

import click

from rbfhil.data import ReadOptions
from rbfhil.running.backends import On

#: The names of the arguments under each heading.
_SECTIONS = {
    "The requirement": {
        *("max_error", "max_critical", "max_flagged", "max_failing", "max_fit", "max_alarm_fit")
    },
    "The failure rate": {"upset_rate", "scrub", "reload", "clock_mhz"},
    "The rates of random faults": {"drift", "open", "stuck", "ber"},
    "Where it runs": {each.name for each in fields(On)} - {"board"},
    "Reading the data": {each.name for each in fields(ReadOptions)} | {"keep_far"},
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
