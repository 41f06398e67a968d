"""The options that state a requirement, and the printing of its verdict."""

import functools
from typing import Any

import click

import rbfhil
from rbfhil.cli.options import Command, Decorator, together
from rbfhil.cli.output import print_table, print_text

LIMIT_OPTIONS = {
    "max_critical": click.option(
        "--max-critical",
        metavar="P%",
        help="Require that no more than this share of a campaign's answers is critical.",
    ),
    "max_failing": click.option(
        "--max-failing",
        metavar="P%",
        help="Require that no more than this share of each class's faults fails the core silently.",
    ),
    "max_flagged": click.option(
        "--max-flagged",
        metavar="P%",
        help="Require that a protected core flags no more than this share. The other limits "
        "count only what it does not flag.",
    ),
    "max_error": click.option(
        "--max-error",
        metavar="X",
        type=float,
        multiple=True,
        callback=lambda context, option, limits: limits or None,
        help="Require that no fault moves an output further than this. Give it once, or once for "
        "each output in order.",
    ),
    "max_fit": click.option(
        "--max-fit",
        metavar="FIT",
        type=float,
        help="Require that the whole core fails silently no more often than this, at --upset-rate.",
    ),
    "max_alarm_fit": click.option(
        "--max-alarm-fit", metavar="FIT", type=float, help="The same for announced failures."
    ),
}
_OF_CAMPAIGNS, _OF_THE_CORE = {"max_critical"}, {"max_failing", "max_fit", "max_alarm_fit"}


def requirement_options(campaigns: bool, whole_core: bool) -> Decorator:
    """Hand the limits to a command as one argument `requirement`, which is None without any."""
    idle = (set() if campaigns else _OF_CAMPAIGNS) | (set() if whole_core else _OF_THE_CORE)
    names = [name for name in LIMIT_OPTIONS if name not in idle]

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def bundled(**arguments: Any) -> Any:
            given = {name: limit for name in names if (limit := arguments.pop(name)) is not None}
            return command(**arguments, requirement=rbfhil.Requirement(**given) if given else None)

        return together(*(LIMIT_OPTIONS[name] for name in names))(bundled)

    return decorate


def verdict_entry(verdict: rbfhil.Verdict | None) -> dict[str, Any]:
    """What `--json` gains."""
    return {} if verdict is None else {"verdict": verdict.to_dict()}


def print_verdict(verdict: rbfhil.Verdict) -> None:
    answer, findings = verdict.summary()
    click.echo()
    print_table(*findings)
    click.echo()
    for note in verdict.notes:
        print_text(note)
    print_text(" ".join([answer, *verdict.covers]))


def end_with(verdict: rbfhil.Verdict | None, as_json: bool) -> None:
    """Print the verdict, if there is one, and exit 1 unless the requirement is met."""
    if verdict is None:
        return
    if not as_json:
        print_verdict(verdict)
    raise SystemExit(0 if verdict else 1)
