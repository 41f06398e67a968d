"""Without faults, the simulated netlist gives the model's words."""

from dataclasses import replace

import numpy as np
import pytest
from gates.cores import core_of
from networks import random_case

from rbfhil.model.backends.fixed import FixedBackend
from rbfhil.model.numbers.sites import by_role
from rbfhil.model.support.errors import InputError, ToolError
from rbfhil.sim.gates.job import Job
from rbfhil.sim.gates.netlist import netlist_of
from rbfhil.sim.gates.workload import Workload, data_of


def assert_equals_fixed(core, job):
    expected = FixedBackend().answers(core.campaign, 0, range(core.campaign.samples)).outputs
    np.testing.assert_array_equal(data_of(job.sound), expected)
    assert len(np.unique(expected)) > 1


def test_a_classifier_equals_fixed(core, job):
    assert_equals_fixed(core, job)


@pytest.mark.slow
@pytest.mark.parametrize("family", ["ice40", "ecp5"])
@pytest.mark.parametrize("seed", range(4))
def test_random_shapes_equal_fixed(family, seed):
    random = np.random.default_rng(seed)
    inputs, outputs, groups, lanes, columns = random.integers(1, [10, 5, 30, 4, 3]).tolist()
    core = core_of(
        *random_case(seed, inputs, outputs, groups, rows=20, classifier=seed == 1),
        family,
        bits=(8, 13, 16, 20)[seed],
        lanes=lanes,
        inputs_per_cycle=columns,
        fault_registers=seed == 0,
    )
    assert_equals_fixed(core, core.job(ready=(True, False, True)))


def test_faults_strike_only_while_the_core_is_full_and_at_speed(core, job):
    assert job.window.start > 512 + core.design.latency
    assert len(job.window) == core.campaign.samples * core.design.row_cycles


def changed(netlist, cell_type, **changes):
    """With changes to the first cell of a type."""
    cells = list(netlist.cells)
    at = [cell.type for cell in cells].index(cell_type)
    cells[at] = replace(cells[at], **{k: change(cells[at]) for k, change in changes.items()})
    return replace(netlist, cells=cells)


@pytest.mark.parametrize(
    ("cell_type", "changes", "message"),
    [
        ("SB_DFF", {"type": lambda _: "SB_DFFN"}, "cannot be simulated: SB_DFFN"),
        ("SB_DFF", {"inputs": lambda c: c.inputs | {"C": c.inputs["D"]}}, "a second clock"),
        ("SB_MAC16", {"parameters": lambda c: c.parameters | {"MODE_8x8": "1"}}, "MODE_8x8 = 1"),
        ("SB_LUT4", {"inputs": lambda c: c.inputs | {"I0": c.outputs["O"]}}, "a loop"),
        ("SB_MAC16", {"inputs": lambda c: c.inputs | {"CE": [0]}}, "differs from the model"),
    ],
)
def test_a_netlist_that_cannot_be_judged_is_an_error(core, cell_type, changes, message):
    with pytest.raises(ToolError, match=message):
        Job.prepare(changed(core.netlist, cell_type, **changes), core.workload())


def test_a_core_that_never_answers_is_an_error(core):
    mute = replace(core.netlist, outputs=core.netlist.outputs | {"m_axis_tvalid": [0]})
    with pytest.raises(ToolError, match="stops answering"):
        Job.prepare(mute, core.workload())


def test_bad_arguments_are_named(core):
    z, tolerances = np.zeros((2, 5), int), [0, 0, 0]
    for name, arguments in [
        ("z", (z[:0], tolerances)),
        ("z", (z[:, 1:], tolerances)),
        ("z", (z + 2**15, tolerances)),
        ("tolerances", (z, [0])),
        ("ready", (z, tolerances, (False,))),
    ]:
        with pytest.raises(InputError, match=f"'{name}'"):
            Workload.of(core.design, *arguments)
    with pytest.raises(InputError, match="'family'"):
        netlist_of(core.verilog, "rbf_core", "gowin")


@pytest.mark.slow
@pytest.mark.parametrize("family", ["ice40", "ecp5"])
def test_a_core_with_fault_registers_starts_without_a_reset(family):
    core = core_of(*random_case(0, 1, 1, 3, 4), family, bits=9, lanes=1, fault_registers=True)
    assert (data_of(core.job().sound) == core.workload().expected).all()


@pytest.mark.slow
@pytest.mark.parametrize(("inputs", "bits"), [(2, 16), (8, 15)])
def test_an_ice40s_multiplier_keeps_the_top_bit_of_a_distance(inputs, bits):
    """The distance just passes 2^32. Without that bit, it would be nearly zero."""
    network, x, y = random_case(1, inputs, 1, 3, 4, most_copies=1)
    network = replace(network, centers=np.full_like(network.centers, -1.95))
    core = core_of(network, x, y, "ice40", bits, lanes=1)
    sites, words = core.design.quantised.sites, core.design.quantised.words
    centres = by_role(sites, words).centers
    workload = Workload.of(core.design, centres + int(np.sqrt(2**32 / inputs)) + 1, [0])
    assert (data_of(Job.prepare(core.netlist, workload).sound) == workload.expected).all()
