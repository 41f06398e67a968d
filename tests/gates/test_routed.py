"""Routed netlists: without faults, and with faults whose effect is known some other way."""

from functools import cache

import numpy as np
import pytest
from gates.baselines import silent
from gates.cores import core_of, tiny
from networks import random_case

from rbfhil.sim.gates.effects import Effect
from rbfhil.sim.gates.grades import Outcome
from rbfhil.sim.gates.job import Faults
from rbfhil.sim.gates.pairs import PAIR_COUNTS, Pairs
from rbfhil.sim.gates.workload import data_of

CLOCKED = "SLICE_FF", "DP16KD"
FIELDS = ["outcome", "lost", "wrong", "critical", "worst"]


@pytest.fixture(scope="module")
def core():
    return tiny().routed()


@pytest.fixture(scope="module")
def job(core):
    return core.job()


def at_once(job, kind, sites):
    return job.grade(Faults(kind, sites, np.full(len(sites), job.window.start)))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("seed", "board", "options"),
    [
        (1, "ulx3s-25f", {"protect": "detect", "loadable": True}),
        (2, "ulx3s-25f", {"protect": "correct"}),
        (3, "ulx3s-12f", {"inputs_per_cycle": 2, "lanes": 2}),
        (4, "ulx3s-85f", {"fault_registers": True}),
        (5, "icebreaker", {"lanes": 2}),
        (6, "icebreaker", {"protect": "detect"}),
    ],
)
@pytest.mark.in_ci("1-*", "3-*", "6-*")
def test_without_faults_a_routed_core_gives_the_models_words(seed, board, options):
    random, family = np.random.default_rng(seed), "ice40" if board == "icebreaker" else "ecp5"
    shape = dict(
        zip(("inputs", "outputs", "groups"), random.integers(2, 5, 3).tolist(), strict=True)
    )
    case = random_case(seed, **shape, rows=40, classifier=seed % 2, most_copies=2)
    core = core_of(*case, family, int(random.integers(10, 17)), **{"lanes": 1} | options)
    z, _ = core.campaign.sample_words(range(40))

    words = core.routed(board).job(ready=(True, False, True)).sound

    np.testing.assert_array_equal(data_of(words), core.campaign.quantised.infer(z)[0])
    np.testing.assert_array_equal(words, core.job().sound)


def test_an_open_before_a_single_pin_is_that_pin_stuck_high(core, job):
    stuck, routing = (job.circuit.sites[kind] for kind in ("stuck-at", "routing"))
    readers = [net for cell in core.netlist.cells for (net,) in cell.inputs.values()]
    readers += [source for source, _ in core.netlist.configuration.stretches]
    alone = set(np.flatnonzero(np.bincount(readers) == 1).tolist())
    pins = {
        nets[0]: start + 1
        for group, start in zip(stuck.groups, stuck.starts, strict=True)
        if (nets := core.netlist.cells[group.cell].inputs.get(group.member)) and nets[0] in alone
    }
    nets = routing.effects.targets[routing.effects.starts[:-1]]
    opens = np.flatnonzero((routing.effects.kinds == Effect.HIGH) & np.isin(nets, list(pins)))

    opened = at_once(job, "routing", opens)

    assert len(opens) > 2000
    assert len(set(opened["outcome"])) == 4
    held = at_once(job, "stuck-at", [pins[net] for net in nets[opens]])
    np.testing.assert_array_equal(opened[FIELDS], held[FIELDS])


def test_a_registers_settings_act_as_the_slices_description_has_them(core, job):
    modes, stuck = job.circuit.sites["mode"], job.circuit.sites["stuck-at"]
    inverting = np.flatnonzero(modes.effects.kinds == Effect.INVERT)
    site_of = dict(
        zip(modes.effects.targets[modes.effects.starts[inverting]], inverting, strict=True)
    )
    pin = {(g.cell, g.member): start for g, start in zip(stuck.groups, stuck.starts, strict=True)}
    constants = {net for source, net in core.netlist.configuration.stretches if source < 2}
    pairs, presets = [], {False: [], True: []}
    for number, cell in enumerate(core.netlist.cells):
        if cell.type == "SLICE_FF":
            presets[cell.inputs["LSR"][0] in constants].append(site_of[cell.settings["REGSET"]])
            if cell.settings["OTHER"] == 1:  # its other source is an idle wire
                pairs.append((site_of[cell.settings["SD"]], pin[number, "DI"] + 1))

    switched, held = (
        at_once(job, *each) for each in zip(("mode", "stuck-at"), np.transpose(pairs), strict=True)
    )

    np.testing.assert_array_equal(switched[FIELDS], held[FIELDS])
    assert len(set(switched["outcome"])) > 2
    # The level of a reset matters only to a register that has one.
    assert not at_once(job, "mode", presets[True])["outcome"].any()
    assert at_once(job, "mode", presets[False])["outcome"].any()


def test_a_bridge_that_closes_a_loop_is_in_doubt_and_no_other(core, job):
    """A search through whole cells finds a loop wherever one through their gates does."""
    sources = {net: source for source, net in core.netlist.configuration.stretches}
    reads = {net: [source] for net, source in sources.items()}
    for cell in core.netlist.cells:
        for output, (net,) in cell.outputs.items() if cell.type not in CLOCKED else ():
            ignored = ("W", "M", "FX", "F1") if output == "F" else ()
            reads[net] = [n for pin, (n,) in cell.inputs.items() if not pin.startswith(ignored)]

    @cache
    def cone(net):
        return frozenset([net]).union(*map(cone, reads.get(net, [])))

    effects = job.circuit.sites["routing"].effects
    bridges = np.flatnonzero(effects.kinds == Effect.BRIDGE)
    own, other = (effects.targets[effects.starts[bridges] + side].tolist() for side in (0, 1))
    loops = np.array([a in cone(sources[b]) for a, b in zip(own, other, strict=True)])
    back = np.array([b in cone(sources[a]) for a, b in zip(own, other, strict=True)])
    faults = Faults("routing", bridges, np.full(len(bridges), job.window.start))

    in_doubt = np.bincount(job.readings(faults).owners) > 2

    assert not in_doubt[~(loops | back)].any()
    assert in_doubt[loops | back].mean() > 0.9
    looping = at_once(job, "routing", bridges[in_doubt & loops & ~back])
    assert len(looping) > 50
    assert not looping["outcome"].any()
    assert (looping["doubt"] >= Outcome.CRITICAL).any()


def test_the_clocks_trunk_stops_the_core_and_a_far_branch_need_not(job):
    routing = job.circuit.sites["routing"]
    opens = np.flatnonzero(routing.effects.kinds == Effect.LOW)
    clock = [site for site in opens if routing.nets(site) == ["aclk"]]
    outcomes = dict(
        zip(map(routing.name, clock), at_once(job, "routing", clock)["outcome"], strict=True)
    )

    trunk = {outcome for name, outcome in outcomes.items() if "MID_" in name}
    assert trunk == {Outcome.HUNG}
    assert any("TAP_DRIVE" in name for name in outcomes)
    assert Outcome.CRITICAL in outcomes.values()


def test_the_order_of_faults_in_a_batch_makes_no_difference(job):
    faults = job.faults("routing", range(3000))
    together = job.grade(faults)
    few = [job.grade(job.faults("routing", range(start, 3000, 60))) for start in range(0, 60, 7)]
    for start, grades in zip(range(0, 60, 7), few, strict=True):
        np.testing.assert_array_equal(grades, together[start::60])


def test_the_counts_of_neighbours_add_up_to_their_failures(core, job):
    neighbours = Pairs.adjacent(job, core.netlist.configuration.addresses)
    _, pairs = neighbours.faults(range(3000))
    places = np.concatenate([core.netlist.configuration.addresses[k] for k in ("routing", "mode")])
    routed = pairs.sites[(pairs.sites >= job.circuit.first_site("routing")).all(axis=1)]
    apart = np.diff(places[routed - job.circuit.first_site("routing")], axis=1)
    assert {tuple(each) for each in apart[:, 0].tolist()} == {(0, 1), (1, 0)}

    counts = dict(zip(PAIR_COUNTS, neighbours.count(range(3000))[0], strict=True))

    first, second = (
        silent(at_once(job, None, sites)).sum() for sites in (pairs.sites[:, 0], pairs.sites[:, 1])
    )
    assert silent(job.grade(pairs)).sum() == first + second + counts["silent"] - counts["absorbed"]
    assert counts["absorbed"] > 20
