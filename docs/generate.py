"""Writes the look-up pages that follow from the code: python docs/generate.py"""

from pathlib import Path

import click

from rbfhil.cli import main
from rbfhil.hdl import registers
from rbfhil.hdl.bench.harness import registers as harness
from rbfhil.model.faults.kinds import KINDS

NOTE = "<!-- Written by docs/generate.py. -->"


def table(header, rows):
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(
        "| " + " | ".join(cell.replace("|", r"\|") for cell in line) + " |" for line in lines
    )


def commands_page():
    root = click.Context(main, info_name="rbfhil", **main.context_settings)
    parts = [
        "# Commands",
        NOTE,
        "Results go to standard output, as a table or with `--json` as one object.\n"
        "Progress and messages go to standard error. The exit code is 0 for success,\n"
        "1 where hardware differs from the model, and 2 for a refusal, which leaves\n"
        "existing files as they were. `NET` is a [network file](files.md), `DATA` a\n"
        "[data file](data.md), and `COL` a column's name or its number from 1.",
    ]
    usages, options = {}, {}
    for name in main.list_commands(root):
        command = main.get_command(root, name)
        context = click.Context(command, info_name=name, parent=root)
        usage = " ".join(["rbfhil", name, *command.collect_usage_pieces(context)])
        usages[name] = f"    {usage}\n\n{command.get_short_help_str(200)}"
        flags = (each for each in command.params if isinstance(each, click.Option))
        options[name] = [flag.get_help_record(context) for flag in flags]

    def users(record):
        return [name for name in options if record in options[name]]

    shared = {record: users(record) for name in options for record in options[name]}
    shared = {record: names for record, names in shared.items() if len(names) > 2}
    for name, usage in usages.items():
        own = [(f"`{flag}`", text) for flag, text in options[name] if (flag, text) not in shared]
        parts += [f"## {name}", usage, *([table(("option", "meaning"), own)] if own else [])]
    rows = [(f"`{flag}`", text, ", ".join(names)) for (flag, text), names in shared.items()]
    parts += ["## Shared options", table(("option", "meaning", "commands"), rows)]
    return "\n\n".join(parts) + "\n"


def regions(banks, heading):
    rows = [(f"`{r.name}`", f"{r.address:#08x}", r.access, r.meaning) for r in banks]
    yield table(("region", "address", "access", "holds"), rows)
    for bank in banks:
        if bank.registers:
            rows = [(str(r.value), f"`{r.name}`", r.meaning) for r in bank.registers]
            yield from (f"{heading} {bank.name}", table(("offset", "register", "meaning"), rows))


def bits(meanings):
    return [(str(n), f"`{name}`", text) for n, (name, text) in enumerate(meanings.items())]


def registers_page():
    parts = [
        "# Registers",
        NOTE,
        f"The campaign core's map, protocol {registers.PROTOCOL_VERSION}.\n"
        "Addresses count 32-bit words, and signed words are in two's complement.\n"
        "The [link](link.md) carries reads and writes to a board, and `hdl/host/driver.py`\n"
        "shows their order. An exported core's data sheet has its own registers.",
        *regions(registers.MAP, "##"),
        "## Campaigns",
        table(("`kind`", "campaign"), [(str(k.code), f"`{k.name}`") for k in KINDS.values()]),
        "## The harness",
        f"The map of a core's [harness](harness.md), protocol {harness.PROTOCOL_VERSION}.",
        *regions(harness.MAP, "###"),
        table(("bit of `job`", "name", "meaning"), bits(harness.JOBS)),
        table(("bit of `seen`", "name", "the core"), bits(harness.SIGHTS)),
    ]
    return "\n\n".join(parts) + "\n"


PAGES = {"commands.md": commands_page, "registers.md": registers_page}

if __name__ == "__main__":
    for name, page in PAGES.items():
        Path(__file__).with_name(name).write_text(page(), encoding="utf-8")
