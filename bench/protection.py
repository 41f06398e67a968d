"""What each protection costs and what it stops, beside the two textbook ones.

Run `python bench/protection.py`. It takes an hour or two of one processor, and needs Verilator.
"""

import re
import sys
from pathlib import Path

import click
import numpy as np

from rbfhil import Campaign, Rates, harden, run
from rbfhil.cli.output import print_table
from rbfhil.model.faults.protection import PROTECTIONS
from rbfhil.model.support.notation import percent
from rbfhil.paper.sine import sine_network, sine_test_set, sine_training_set
from rbfhil.sim.gates.grades import Outcome
from rbfhil.sim.gates.job import Faults
from rbfhil.sim.gates.netlist import FAMILIES
from rbfhil.sim.gates.sites import CLASSES

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests"))
from gates.baselines import harmful, inexact, silent, three_with_a_voter, two_with_a_comparator
from gates.bombardment import bombard
from gates.cores import core_of
from networks import random_case

_LANES = 8
#: The injections that are graded at a time.
_PIECE = 2**15
_SUCCESSIVE_UPSETS = 10_000
#: How the name of a cell in a channel begins.
_INSIDE = re.compile(r"(\$flatten\\)?body\.channel_\d\.")


def _paper():
    """18 units, on 20 rows."""
    plain = sine_network()
    return harden(plain, *sine_training_set(), 9, "tuned"), *(a[::5] for a in sine_test_set())


def _classifier():
    """64 random units with 8 inputs and 3 classes, on 6 rows."""
    return random_case(0, inputs=8, outputs=3, groups=64, rows=6, classifier=True, most_copies=1)


_CASES = {"paper": _paper, "classifier": _classifier}
_DESIGNS = {
    "none": ("none", None),
    "two with a comparator": ("none", two_with_a_comparator),
    "detect": ("detect", None),
    "three with a voter": ("none", three_with_a_voter),
    "correct": ("correct", None),
}


def _core(case, family, design):
    protect, multiply = _DESIGNS[design]
    core = core_of(*_CASES[case](), family, lanes=_LANES, protect=protect)
    return multiply(core) if multiply else core


def _inject(job, kind, count):
    """A line of the table, and the cells in which a fault is silent."""
    numbers, sites = range(min(count, job.population(kind))), job.circuit.sites[kind]
    pieces = (numbers[start : start + _PIECE] for start in range(0, len(numbers), _PIECE))
    grades = np.concatenate([job.grade(job.faults(kind, piece)) for piece in pieces])
    counts = [int(measure(grades).sum()) for measure in (inexact, harmful, silent)]
    sections = [round(count * len(sites) / len(grades)) for count in counts[1:]]
    announced = int((grades["outcome"] == Outcome.FLAGGED).sum())
    cells = [
        sorted({sites[site].name for site in grades["site"][measure(grades)]})
        for measure in (harmful, silent)
    ]
    return (kind, len(sites), len(grades), announced, *counts, *sections), cells


@click.group(chain=True, invoke_without_command=True)
@click.pass_context
def main(context):
    if context.invoked_subcommand is None:
        context.invoke(campaigns)
        context.invoke(faults)
        context.invoke(remains)
        context.invoke(successive)


def _some(name, choices):
    choice = click.Choice(list(choices))
    return click.option(f"--{name}", multiple=True, type=choice, default=list(choices))


@main.command()
def campaigns():
    """Critical and flagged answers on the model, from one fault to many at once."""
    network, table = _paper()[0], []
    kinds = [("single-bit", 0), ("single-lane", 0), ("bit-errors", 1e-5), ("bit-errors", 1e-3)]
    for kind, ber in (*kinds, ("universal", 0)):
        table.append([f"{kind} {ber or ''}"])
        for protect in PROTECTIONS:
            settings = {"lanes": _LANES, "protect": protect, "trials": 100_000 if ber else None}
            result = run(Campaign(network, *sine_test_set(), kind, Rates(ber=ber), **settings))
            shares = (result.outcomes.get(name) for name in ("critical", "flagged"))
            shown = ", ".join(percent(share.value) for share in shares if share)
            table[-1].append(f"{shown}; {result.mse:.3g}")
    print_table(("campaign", *PROTECTIONS), table, "Critical, flagged; MSE")


@main.command()
@_some("case", _CASES)
@_some("family", FAMILIES)
@_some("design", _DESIGNS)
@click.option("--upsets", default=500_000, help="Of each of the two classes.")
@click.option("--lasting", default=50_000, help="Of each of the two classes.")
def faults(case, family, design, upsets, lasting):
    """Single faults in the netlists."""
    header = "class", "sites", "injected", "announced", "inexact", "harmful", "silent"
    header += "harmful cross-section", "silent cross-section"
    for key in ((c, f, d) for c in case for f in family for d in design):
        job = _core(*key).job()
        counts = {kind: lasting if CLASSES[kind].permanent else upsets for kind in CLASSES}
        results = [_inject(job, kind, count) for kind, count in counts.items()]
        print_table(header, [line for line, _ in results], f"{key}: {job.circuit.resources}")
        for line, (harmful_cells, silent_cells) in results:
            if key[-1] == "correct" and harmful_cells:
                click.echo(f"{line[0]}, harmful: {', '.join(harmful_cells)}")
            if key[-1] != "none" and silent_cells:
                click.echo(f"{line[0]}, silent: {', '.join(silent_cells)}")


@main.command()
@_some("case", _CASES)
@_some("family", FAMILIES)
def remains(case, family):
    """Every lasting fault in the cells of `correct` that lie outside its channels."""
    for key in ((c, f, "correct") for c in case for f in family):
        core = _core(*key)
        job, cells, table = core.job(), core.netlist.cells, []
        for kind in (kind for kind in CLASSES if CLASSES[kind].permanent):
            sites = job.circuit.sites[kind]
            outside = [n for n in range(len(sites)) if not _INSIDE.match(cells[sites[n].cell].name)]
            grades = job.grade(Faults(kind, outside, np.full(len(outside), job.window.start)))
            quiet = sorted({sites[site].name for site in grades["site"][silent(grades)]})
            counts = harmful(grades).sum(), silent(grades).sum()
            table.append((kind, len(outside), *map(int, counts), ", ".join(quiet)))
        print_table(("class", "injected", "harmful", "silent", "silent cells"), table, str(key))


@main.command()
@_some("case", _CASES)
def successive(case):
    """Upsets in the Verilog's registers and memories, one in each healing time."""
    table = []
    for name in case:
        spacing = _core(name, "ice40", "correct").design.healing_cycles
        for design in ("three with a voter", "correct"):
            ending = bombard(_core(name, "ice40", design), _SUCCESSIVE_UPSETS, spacing)
            table.append((name, design, spacing, *ending))
    print_table(("network", "design", "spacing", "upsets", "exact words", "ending"), table)


if __name__ == "__main__":
    main()
