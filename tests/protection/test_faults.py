"""Faults in the netlists of small protected cores."""

import json
import re
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from cli_runner import rbfhil
from gates.baselines import (
    harmful,
    inexact,
    silent,
    successive_upsets,
    three_with_a_voter,
    two_with_a_comparator,
)
from gates.bombardment import Target, bombard, negated
from gates.cores import core_of, tiny
from networks import random_case
from paper_values import paper_network

from rbfhil.model.faults.protection import PROTECTIONS
from rbfhil.paper.sine import sine_test_set
from rbfhil.sim.gates.circuit import resources_of
from rbfhil.sim.gates.grades import Outcome
from rbfhil.sim.gates.job import Faults, Job
from rbfhil.sim.gates.netlist import netlist_of

pytestmark = pytest.mark.slow

UPSETS, LASTING = ("flip-flop", "memory"), ("lut", "stuck-at")
each_family = pytest.mark.parametrize("family", ["ice40", "ecp5"])

each_port = pytest.mark.parametrize("loadable", [False, True], ids=["fixed", "loadable"])


def small(protect, family="ice40", loadable=False):
    return _synthesised(protect, family, loadable)


@cache
def _synthesised(protect, family, loadable):
    case = random_case(3, inputs=2, outputs=3, groups=3, rows=6, classifier=True, most_copies=1)
    return core_of(*case, family, bits=9, lanes=2, protect=protect, loadable=loadable)


@cache
def sample(job, kind):
    return job.grade(job.faults(kind, range(8000)))


def cross_section(job, measure):
    """How many of the lasting faults `measure` picks out, going by a sample."""
    return sum(measure(sample(job, kind)).mean() * job.population(kind) for kind in LASTING)


@pytest.mark.parametrize(
    ("family", "ready"), [("ice40", (True,)), ("ecp5", (True, False, False, True, False))]
)
@each_port
@pytest.mark.in_ci("fixed-ecp5-*", "loadable-ice40-*")
def test_an_upset_is_masked_or_announced(family, ready, loadable):
    plain, detect, correct = (small(p, family, loadable).job(ready=ready) for p in PROTECTIONS)
    for kind in UPSETS:
        assert silent(sample(plain, kind)).any()
        assert not silent(sample(detect, kind)).any()
        assert (sample(correct, kind)["outcome"] == Outcome.MASKED).all()


@pytest.mark.parametrize("protect", ["detect", "correct"])
def test_every_upset_of_an_idle_load_port_is_masked_or_announced(protect):
    job = small(protect, "ice40", True).job()
    # Synthesis names some registers of the port's settings after the wires that they feed.
    of_the_port = re.compile("loader|copier|healer|(beyond_before|shape):")
    for kind in UPSETS:
        known = job.circuit.sites[kind]
        sites = [s for s in range(len(known)) if of_the_port.search(known.name(s))]
        assert len(sites) > 250
        cycles = np.random.default_rng(0).choice(job.window, len(sites))
        grades = job.grade(Faults(kind, np.array(sites), cycles))
        unannounced = inexact(grades) & (grades["outcome"] != Outcome.FLAGGED)
        assert not unannounced.any()
        assert protect == "detect" or (grades["outcome"] == Outcome.MASKED).all()


@each_family
@each_port
@pytest.mark.in_ci("fixed-ecp5", "loadable-ice40")
def test_few_lasting_faults_are_silent_or_get_past_the_vote(family, loadable):
    plain, detect, correct = (small(protect, family, loadable).job() for protect in PROTECTIONS)
    unprotected = cross_section(plain, silent)
    assert cross_section(detect, silent) <= unprotected / 100
    assert cross_section(correct, silent) <= unprotected / 100
    assert cross_section(correct, harmful) <= unprotected / 20
    for kind in LASTING:
        grades, sites = sample(correct, kind), correct.circuit.sites[kind]
        assert not [s for s in grades["site"][inexact(grades)] if "channel_" in sites.name(s)]


@pytest.mark.parametrize("protect", ["detect", "correct"])
def test_assess_fails_a_core_whose_copies_synthesis_may_merge(protect, tmp_path, monkeypatch):
    def merging(verilog, *target):
        return netlist_of(re.sub(r"\(\* keep_hierarchy.*\*\)", "", verilog), *target)

    plain = small("none", "ecp5")
    allowed = cross_section(plain.job(), silent) / 100
    plain.campaign.network.save(tmp_path / "net.json")
    rows = np.column_stack([plain.campaign.x, plain.campaign.y.argmax(axis=1)])
    lines = ["x0,x1,class", *(f"{first},{second},c{label:.0f}" for first, second, label in rows)]
    (tmp_path / "rows.csv").write_text("\n".join(lines))
    options = "--family ecp5 --bits 9 --lanes 2 --max-rounding 1e9 --class lut --class stuck-at"
    command = "assess", tmp_path / "net.json", tmp_path / "rows.csv", "--protect", protect
    command += *options.split(), "--injections", 20_000, "--max-failing", "0.04%", "--json"
    assert rbfhil(*command).exit_code == 0

    monkeypatch.setattr("rbfhil.assessment.subject.netlist_of", merging)
    merged = rbfhil(*command)
    figures = json.loads(merged.stdout)
    assert (merged.exit_code, figures["verdict"]["answer"]) == (1, "missed")
    classes = figures["classes"].values()
    assert sum((c["critical"] + c["hung"]) * c["sites"] / c["injected"] for c in classes) > allowed


def test_no_two_channels_keep_bare_rows_in_rams_with_tied_address_pins():
    def in_rams(core):
        cells = core.netlist.cells
        return any(".rows." in cell.name and "DP" in cell.type for cell in cells)

    assert in_rams(tiny())
    assert not in_rams(tiny(protect="detect"))
    deep = core_of(*random_case(0, 9, 1, 2, rows=4), "ecp5", bits=8, lanes=1, protect="detect")
    assert in_rams(deep)
    job = deep.job()
    sites = job.circuit.sites["memory"]
    rows = np.array([n for n in range(len(sites)) if "channel_0.buffer.rows" in sites.name(n)])
    grades = job.grade(Faults("memory", rows, np.full(len(rows), job.window.start)))
    # Only a parity can announce an upset that changes no word.
    flagged = grades[grades["outcome"] == Outcome.FLAGGED]
    assert (~inexact(flagged)).any()


def test_the_protections_cost_no_more_than_the_textbook_ones():
    case = paper_network(9), *sine_test_set()
    plain, detect, correct = (core_of(*case, "ecp5", lanes=8, protect=p) for p in PROTECTIONS)
    designs = detect, two_with_a_comparator(plain), correct, three_with_a_voter(plain)
    detecting, two, correcting, three = (resources_of(core.netlist) for core in designs)
    assert detect.design.row_cycles == correct.design.row_cycles == plain.design.row_cycles
    assert detecting.dsps <= 1.1 * two.dsps
    assert detecting.luts <= 1.1 * two.luts
    assert correcting.dsps <= 0.75 * three.dsps
    assert correcting.luts <= 0.9 * three.luts


@pytest.mark.parametrize("kind", UPSETS)
@each_port
def test_upsets_do_not_pile_up_in_the_netlist(kind, loadable):
    core = small("correct", "ice40", loadable)
    grades = successive_upsets(core.job(), kind, 20, core.design.healing_cycles, runs=500)
    assert (grades["outcome"] == Outcome.MASKED).all()


def test_ten_thousand_upsets_defeat_three_cores_with_a_voter_but_not_the_correcting_one():
    core = small("correct")
    spacing = core.design.healing_cycles
    ending = bombard(core, Target(core).anywhere(10_000, spacing))
    assert (ending.reason, ending.upsets) == ("survived", 10_000)
    three = three_with_a_voter(small("none"))
    assert bombard(three, Target(three).anywhere(10_000, spacing)).reason != "survived"


def under_traffic(strikes, **options):
    """The loadable correcting core takes turns with a network of other weights."""
    core = small("correct", "ice40", True)
    ending = bombard(core, strikes(Target(core)), negated(core.design), **options)
    assert ending.reason == "survived"
    assert ending.loads > 100
    return ending


def test_upsets_change_no_word_among_stalls_gaps_and_loads():
    rest = 2 * small("correct", "ice40", True).design.healing_cycles
    ending = under_traffic(lambda target: target.in_bursts(50_000, 20, rest), longest_rest=100)
    assert ending.upsets == 50_000


def test_two_upsets_in_one_long_stall_or_gap_spoil_no_word_silently():
    healing = small("correct", "ice40", True).design.healing_cycles
    options = {"longest_rest": 4 * healing, "may_announce": True}
    assert (
        under_traffic(lambda target: target.in_pairs(2000, healing + 1), **options).announced > 10
    )


def test_a_lasting_fault_in_the_healer_shows_however_few_the_rows_are():
    core = tiny(protect="correct")
    job, workload = core.job(), core.workload()
    repeats = 2 * core.design.healing_cycles // len(job.window)
    again = {
        name: np.concatenate([getattr(workload, name)] * repeats)
        for name in ("transfers", "expected")
    }
    sites = job.circuit.sites["stuck-at"]
    healing = [
        site for site in range(0, len(sites), 5) if re.search(r"healer\.(?!age)", sites.name(site))
    ]
    faults = Faults("stuck-at", healing, np.full(len(healing), job.window.start))

    def noticed(**changes):
        return (
            Job.prepare(core.netlist, replace(workload, **changes)).grade(faults)["outvoted"].sum()
        )

    assert noticed(settling=0) < 0.95 * noticed()
    assert noticed() > 0.98 * noticed(**again)


def test_a_second_lasting_fault_is_nearly_always_masked_or_announced():
    job = small("correct").job()
    random, sites = np.random.default_rng(0), len(job.circuit.sites["stuck-at"])
    pairs = np.array([random.choice(sites, 2, replace=False) for _ in range(5000)])
    cycles = np.tile(job.window.start + np.array([0, 300]), (len(pairs), 1))
    grades = job.grade(Faults("stuck-at", pairs, cycles))
    unannounced = inexact(grades) & (grades["outcome"] != Outcome.FLAGGED)
    assert inexact(grades).sum() > 100
    assert unannounced.sum() <= inexact(grades).sum() / 100
