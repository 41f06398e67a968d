"""What each protection costs and what it stops, beside the two textbook ones.

Run `python bench/protection.py`. It takes most of a day of one processor, and needs Verilator.
"""

import re
import sys
from collections import Counter
from functools import cache
from itertools import product
from pathlib import Path

import click
import numpy as np

from rbfhil import Campaign, Rates, harden, harden_to_error, run, train
from rbfhil.cli.output import print_table
from rbfhil.model.faults.protection import PROTECTIONS
from rbfhil.model.support.notation import percent
from rbfhil.paper.sine import sine_network, sine_test_set, sine_training_set
from rbfhil.sim.gates.circuit import Resources, resources_of
from rbfhil.sim.gates.grades import Outcome
from rbfhil.sim.gates.names import PARTS
from rbfhil.sim.gates.sites import CONFIGURATION, MEDIA

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests"))
from gates.baselines import inexact, silent, three_with_a_voter, two_with_a_comparator
from gates.bombardment import Target, bombard, negated
from gates.cores import core_of

#: The injections that are graded at a time.
_PIECE = 2**15
#: The smallest that holds every design.
_BOARD = "ulx3s-45f"
_OUTSIDE = re.compile(r"aclk|aresetn|[sm]_axis|alarm|heartbeat")
_SHARED = re.compile(rf"{_OUTSIDE.pattern}|constant")
_MOST_NAMED = 200


def _paper():
    """18 units, on 8 rows."""
    plain = sine_network()
    return harden(plain, *sine_training_set(), 9, "tuned"), *(a[::13] for a in sine_test_set())


def _sensor():
    """A pressure sensor's hardened network, on 8 of its test rows."""
    random, tables = np.random.default_rng(0), []
    for rows in (600, 200):
        x = random.uniform([0, -20, 3.0], [1023, 85, 3.6], (rows, 3))
        reading, celsius, volts = x.T
        pressure = 40 * np.tanh(reading / 200 / volts) * (1 + 0.003 * celsius)
        tables.append((x.round(4), (pressure + random.normal(0, 0.3, rows)).round(4)[:, None]))
    return harden_to_error(train(*tables[0]), *tables[0], 4), *(a[:8] for a in tables[1])


#: Each with its lanes.
_CASES = {"paper": (cache(_paper), 4), "sensor": (cache(_sensor), 2)}
_DESIGNS = {
    "none": ({}, None),
    "two with a comparator": ({}, two_with_a_comparator),
    "detect": ({"protect": "detect"}, None),
    "checked detect": ({"protect": "detect", "checked_ports": True}, None),
    "three with a voter": ({}, three_with_a_voter),
    "correct": ({"protect": "correct"}, None),
    "checked correct": ({"protect": "correct", "checked_ports": True}, None),
}


def _core(case, design, **changes):
    (made, lanes), (options, multiply) = _CASES[case], _DESIGNS[design]
    core = core_of(*made(), "ecp5", **{"lanes": lanes} | options | changes)
    return multiply(core) if multiply else core


def _grades(job, kind, count=None):
    numbers = range(job.population(kind))[:count]
    pieces = (numbers[start : start + _PIECE] for start in range(0, len(numbers), _PIECE))
    return np.concatenate([job.grade(job.faults(kind, piece)) for piece in pieces])


@click.group(chain=True, invoke_without_command=True)
@click.pass_context
def main(context):
    if context.invoked_subcommand is None:
        for command in (campaigns, cost, bits, upsets, traffic):
            context.invoke(command)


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
            settings = {"lanes": 8, "protect": protect, "trials": 100_000 if ber else None}
            result = run(Campaign(network, *sine_test_set(), kind, Rates(ber=ber), **settings))
            shares = (result.outcomes.get(name) for name in ("critical", "flagged"))
            shown = ", ".join(percent(share.value) for share in shares if share)
            table[-1].append(f"{shown}; {result.mse:.3g}")
    print_table(("campaign", *PROTECTIONS), table, "Critical, flagged; MSE")


@main.command()
@_some("design", _DESIGNS)
@click.option("--lanes", multiple=True, default=[1, 2, 8])
def cost(design, lanes):
    """The cells of the paper's network, from a plain synthesis for the ECP5."""
    for count in lanes:
        table = [
            (name, *resources_of(_core("paper", name, lanes=count).netlist)) for name in design
        ]
        print_table(("design", *Resources._fields), table, f"{count} lane(s)")


@main.command()
@_some("case", _CASES)
@_some("design", _DESIGNS)
@click.option("--seed", multiple=True, default=[1, 2], help="The placer's.")
def bits(case, design, seed):
    """Every configuration bit of the routed designs, and the nets on which the silent ones lie."""
    for *key, placement in product(case, design, seed):
        job = _core(*key).routed(_BOARD, placement).job()
        total, sure, doubtful, inner = 0, Counter(), Counter(), []
        for kind in MEDIA[CONFIGURATION]:
            grades, sites = _grades(job, kind), job.circuit.sites[kind]
            doubts = ~silent(grades) & (grades["doubt"] >= Outcome.CRITICAL)
            for found, chosen in ((sure, silent(grades)), (doubtful, doubts)):
                places = {site: _where(kind, sites, site) for site in grades["site"][chosen]}
                found.update(places.values())
                inner += [sites.name(n) for n, at in places.items() if not _OUTSIDE.match(at)]
            total += len(grades)
        high = sure.total() + doubtful.total()
        click.echo(f"{key}, seed {placement}: {sure.total()} silent, at most {high}, of {total}")
        click.echo(f"  silent: {dict(sure)}\n  doubtful: {dict(doubtful)}")
        if len(inner) <= _MOST_NAMED:
            click.echo("".join(f"    {name}\n" for name in inner), nl=False)


def _where(kind, sites, site):
    """A shared net that the bit touches, or else the part that it is in."""
    names = [sites.name(site)] if kind == "lut" else sites.nets(site)
    shared = (_SHARED.match(name) for name in names)
    return next((found[0] for found in shared if found), f"inner {list(PARTS)[sites.parts[site]]}")


@main.command()
@_some("case", _CASES)
@click.option("--count", default=500_000, help="Of flip-flops, and of memories.")
def upsets(case, count):
    """Single upsets in the synthesised cores, whose sink stalls."""
    table = []
    for key in product(case, ("detect", "correct")):
        job = _core(*key).job(ready=(True, False, True, True, False, False, True))
        grades = np.concatenate([_grades(job, kind, count) for kind in ("flip-flop", "memory")])
        flagged = grades["outcome"] == Outcome.FLAGGED
        table.append(
            (*key, len(grades), *(int(n.sum()) for n in (inexact(grades), flagged, silent(grades))))
        )
    print_table(("network", "design", "upsets", "inexact", "flagged", "silent"), table)


@main.command()
@_some("case", _CASES)
def traffic(case):
    """Upsets in a loadable correcting core's Verilog, among stalls, gaps and loads."""
    for name in case:
        core = _core(name, "correct", loadable=True)
        target, other, healing = Target(core), negated(core.design), core.design.healing_cycles
        bursts = target.in_bursts(1_000_000, 10, 2 * healing, length=2000)
        click.echo(f"{name}, in bursts: {bombard(core, bursts, other, longest_rest=300)}")
        pairs, options = target.in_pairs(10_000, healing + 1), {"longest_rest": 4 * healing}
        click.echo(f"{name}, in pairs: {bombard(core, pairs, other, may_announce=True, **options)}")


if __name__ == "__main__":
    main()
