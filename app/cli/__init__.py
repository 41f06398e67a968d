"""The command line. Commands parse and print; the work is done by the Python API.

So that `rbfhil --help` answers at once, a command's module imports nothing at the top that loads
NumPy. It reaches the API through `rbfhil`, whose names load on first use.
"""

import atexit
import gc
import io
import shlex
import sys
from importlib import import_module
from typing import Any

import click

from rbfhil.model.support.arguments import option_wording
from rbfhil.model.support.errors import RbfhilError

#: As `--help` lists them. Each is the `command` of the module of that name.
_SECTIONS = {
    "Start here": ("design", "paper", "doctor"),
    "On a board": ("flash", "virtual-board", "compare", "predict"),
    "The steps of design, one by one": ("train", "export", "assess", "build", "report"),
    "Lasting faults in the network": ("campaign", "harden", "sweep", "replay", "repair"),
}
COMMANDS = tuple(name for names in _SECTIONS.values() for name in names)


class _Refusal(click.ClickException):
    exit_code = 2


def _as_option(name: str, value: Any) -> str:
    """A Python argument with its value, if it has one, as the running command takes it."""
    if isinstance(value, tuple):
        return " ".join(_as_option(name, each) for each in value)
    context = click.get_current_context(silent=True)  # a worker's thread has none
    flags = {each.name: each.opts[-1] for each in (context.command.params if context else ())}
    flag = flags.get(name, f"--{name.replace('_', '-')}")
    if value is False:
        return flag.replace("--", "--no-")
    return flag if value is None or value is True else f"{flag} {shlex.quote(str(value))}"


class _Commands(click.Group):
    def main(self, *args: Any, **kwargs: Any) -> Any:
        # As on standard error, a letter that the terminal lacks is shown as its escape.
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(errors="backslashreplace")
        return super().main(*args, **kwargs)

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = import_module(f"{__name__}.{cmd_name.replace('-', '_')}").command
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, COMMANDS))
        for title, names in _SECTIONS.items():
            commands = {name.ljust(width): self.get_command(ctx, name) for name in names}
            with formatter.section(title):
                formatter.write_dl(
                    [(n, c.get_short_help_str(80)) for n, c in commands.items() if c]
                )

    def invoke(self, ctx: click.Context) -> Any:
        option_wording.append(_as_option)
        ctx.call_on_close(option_wording.pop)
        try:
            return super().invoke(ctx)
        except RbfhilError as error:
            raise _Refusal(str(error)) from None
        except MemoryError:
            raise _Refusal("This machine ran out of memory. Try fewer rows or jobs.") from None
        except BrokenPipeError:
            raise  # click ends quietly when the reader has gone
        except OSError as error:
            place = f"{error.filename}: " if error.filename else ""
            raise _Refusal(f"{place}{error.strerror or error}.") from None
        except KeyboardInterrupt:
            click.echo("Interrupted.", err=True)
            ctx.exit(130)  # click's own code, 1, would read as "compare found a difference"


@click.group(
    cls=_Commands,
    context_settings={
        "help_option_names": ["-h", "--help"],
        "show_default": True,
        "max_content_width": 100,
    },
)
@click.version_option(package_name="rbfhil")
def main() -> None:
    """From a table of data to a fault-tolerant FPGA core, with the evidence for it."""
    from rbfhil.cli.output import show_log

    show_log()
    # The libraries load a million objects that live to the end. Sweeping them for garbage, again
    # and again and once more at exit, would add a third to a short command.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
