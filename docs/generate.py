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
    rows = []
    for name in main.list_commands(root):
        command = main.get_command(root, name)
        _, *arguments = command.collect_usage_pieces(click.Context(command, parent=root))
        rows.append((f"`{' '.join([name, *arguments])}`", command.get_short_help_str(200)))
    parts = [
        "# Commands",
        NOTE,
        "`rbfhil COMMAND --help` explains each command's options. `NET` is a\n"
        "[network file](files.md), `CORE` an [exported core's folder](export.md), `DATA` a\n"
        "[data file](data.md), and `COL` a column's name or its number from 1.",
        table(("command", "purpose"), rows),
        "Results go to standard output, as a table or with `--json` as one object.\n"
        "Progress and messages go to standard error. The exit code is 0 for success, and\n"
        "1 where hardware differs from the model or a requirement is not met. It is 2 for\n"
        "a refusal, which leaves existing files as they were.",
    ]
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
