"""One suite for every bit-exact back end: each output word and each tally equals `fixed`."""

from contextlib import contextmanager
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from networks import every_campaign, random_case
from paper_values import paper_network
from strategies import at_the_extremes, campaigns

from rbfhil import Campaign, Fault, Input, Network, On, Output
from rbfhil.hdl.geometry import Geometry
from rbfhil.model.backends.fixed import FixedBackend
from rbfhil.model.campaign.tally import trial_blocks
from rbfhil.paper.sine import sine_test_set
from rbfhil.running.devices import Device
from rbfhil.running.runner import Runner
from rbfhil.sim.virtual_board import virtual_board

# Lanes that do not divide the units, columns that do not divide the inputs, and sample memories
# so small that the rows come in chunks.
FOLDED = Geometry(
    13, 3, inputs_per_cycle=2, slots=3, inputs=5, outputs=3, sample_words=9, compact=True
)
WIDE = Geometry(20, 2, inputs_per_cycle=3, slots=160, inputs=4, outputs=4, sample_words=12)
DETECTING = replace(FOLDED, protect="detect")
CORRECTING = replace(WIDE, bits=14, lanes=3, slots=4, protect="correct", queue=True)

#: Each back end, with the trials of each campaign that it has time for.
BACKENDS = [
    ("cxxrtl", 10_000),
    ("virtual-board", 24),
    ("icarus", 6),
    ("amaranth", 2),
    ("verilator", 400),
]


@contextmanager
def opened(backend, geometry):
    if backend == "virtual-board":
        with (
            virtual_board(geometry) as port,
            Device(On("board", port=port)).open() as driver,
        ):
            yield driver
    else:
        with Device(On(backend), geometry).open() as driver:
            yield driver


def assert_equals_fixed(driver, campaign, trials):
    """Trial by trial, word by word, and then as blocks, in which trials overlap on the chip."""
    model, rows = FixedBackend(), range(campaign.samples)
    singly = np.column_stack([trials, np.add(trials, 1)])
    together = trial_blocks(range(max(trials[0], trials[-1] - len(trials)), trials[-1] + 1), 1)
    for blocks in (singly, together):
        assert (
            driver.tally(campaign, blocks, rows).differences(model.tally(campaign, blocks, rows))
            == []
        )
    for trial in trials:
        np.testing.assert_equal(
            driver.answers(campaign, trial, rows), model.answers(campaign, trial, rows)
        )


def spread(campaign, most):
    span = campaign.trial_range
    return np.unique(np.linspace(span[0], span[-1], min(most, len(span))).astype(int)).tolist()


@pytest.mark.slow
@pytest.mark.parametrize(("backend", "most"), BACKENDS)
@pytest.mark.parametrize(
    ("geometry", "case"),
    [
        (FOLDED, {"seed": 4, "inputs": 3, "outputs": 3, "groups": 2, "classifier": True}),
        (WIDE, {"seed": 2, "inputs": 4, "outputs": 2, "groups": 2}),
        (DETECTING, {"seed": 2, "inputs": 3, "outputs": 2, "groups": 2}),
        (CORRECTING, {"seed": 4, "inputs": 4, "outputs": 3, "groups": 2, "classifier": True}),
    ],
    ids=["folded-classifier", "wide-regressor", "detect", "correct"],
)
@pytest.mark.in_ci("folded-*", "*-cxxrtl-*")
def test_every_campaign_equals_fixed(backend, most, geometry, case):
    if backend == "amaranth":  # it compiles each memory word by word
        geometry = replace(geometry, bits=min(geometry.bits, 14), slots=3)
    network, x, y = random_case(**case, rows=3 if backend == "amaranth" else 7)
    options = {"bits": geometry.bits, "lanes": geometry.lanes, "random_trials": min(most, 50)}
    options["protect"] = geometry.protect
    with opened(backend, geometry) as driver:
        for campaign in every_campaign(network, x, y, **options):
            assert_equals_fixed(driver, campaign, spread(campaign, most))


@pytest.mark.slow
@pytest.mark.parametrize(
    "geometry",
    [FOLDED, WIDE, DETECTING, CORRECTING, replace(FOLDED, protect="correct")],
    ids=["folded", "wide", "detect", "correct", "folded-correct"],
)
@pytest.mark.in_ci("folded", "wide", "detect", "correct")
def test_any_network_that_fits_equals_fixed(geometry):
    sizes = geometry.inputs, geometry.outputs, min(geometry.units, 11)
    with opened("cxxrtl", geometry) as driver:

        @settings(max_examples=150)
        @given(campaigns(geometry.bits, geometry.lanes, *sizes, 20, 5, geometry.protect))
        def check(campaign):
            assert_equals_fixed(driver, campaign, list(campaign.trial_range))

        check()


@pytest.mark.slow
@pytest.mark.parametrize("bits", [8, 9, 10, 11, 12, 14, 15, 16, 17, 18, 19])
@pytest.mark.in_ci("8", "9", "12", "17", "19")
def test_any_geometry_equals_fixed(bits):
    """Each geometry is a tight fit for its network, so no counter has a bit to spare."""
    random = np.random.default_rng(bits)
    inputs, outputs, groups, columns, lanes = random.integers(1, [5, 4, 4, 4, 6]).tolist()
    network, x, y = random_case(bits, inputs, outputs, groups, rows=4, classifier=bits % 3 == 0)
    geometry = Geometry.for_network(network, bits, lanes, columns, 8, compact=bits % 2 == 0)
    with opened("icarus", geometry) as driver:
        for campaign in every_campaign(network, x, y, bits=bits, lanes=lanes, max_rounding=1e9):
            assert_equals_fixed(driver, at_the_extremes(campaign), spread(campaign, 2))


@pytest.mark.parametrize("compact", [False, True])
def test_the_smallest_design_equals_fixed(compact):
    network, x, y = random_case(0, inputs=1, outputs=1, groups=1, rows=2, most_copies=1)
    geometry = Geometry.for_network(network, lanes=1, sample_words=1, compact=compact)
    with opened("icarus", geometry) as driver:
        for campaign in every_campaign(network, x, y, lanes=1):
            assert_equals_fixed(driver, campaign, spread(campaign, 2))


@pytest.mark.parametrize("sign", [1, -1])
def test_an_output_beyond_its_word_saturates_and_is_counted(sign):
    """Only flipped weights can get there: 300 units, each made a full-scale weight."""
    weights = np.zeros((300, 1))
    weights[0] = 1
    columns = (Input("x", 0, 1, -1, 1),), (Output("y"),)
    network = Network(*columns, np.zeros((300, 1)), np.ones(300), weights, [0], np.ones(300))
    faults = [Fault("weight", "flip", group, bit=WIDE.bits - 1) for group in range(1, 300)]
    faults += [Fault("unit", "stuck", group, value=-sign) for group in range(1, 300)]
    campaign = Campaign(network, [0, 1], [0, 0], "chosen", chosen=faults, bits=WIDE.bits)
    with opened("cxxrtl", WIDE) as driver:
        assert_equals_fixed(driver, campaign, [0])
        assert driver.tally(campaign, np.array([[0, 1]]), range(2)).saturated.tolist() == [2]
        limit = 2 ** (WIDE.format.output_bits - 1)
        assert set(driver.answers(campaign, 0, range(2)).outputs.flat) == {
            limit - 1 if sign > 0 else -limit
        }


def test_a_long_campaign_on_the_paper_network_equals_fixed():
    blocks = trial_blocks(range(2000), 7)
    campaign = Campaign(paper_network(9), *sine_test_set(), seed=7)
    with Runner("cxxrtl") as rtl, Runner("fixed") as model:
        assert rtl.tally(campaign, blocks).differences(model.tally(campaign, blocks)) == []
