"""Simulated RTL and the virtual board are repaired just as the model is."""

import pytest
from networks import every_campaign, random_case
from paper_values import paper_network

from rbfhil import Campaign, On, class_targets, fit_geometry, load_board, repair, run, virtual_board
from rbfhil.paper.sine import sine_test_set, sine_training_set
from rbfhil.sim.tools import has_compiler

pytestmark = pytest.mark.skipif(not has_compiler(), reason="needs a C++ compiler")


def assert_same(found, model):
    assert found.network.to_dict() == model.network.to_dict()
    names = {"backend": model.backend, "ran_on": model.ran_on}
    assert found.to_dict() | names == model.to_dict()


@pytest.mark.parametrize("classifier", [False, True])
def test_cxxrtl_reaches_the_models_weights_for_every_kind_of_fault(classifier):
    improved, (network, x, y) = 0, random_case(3, 2, 2, 3, 60, classifier)
    if classifier:  # whose labels are otherwise random
        y = class_targets(network.predict(x).argmax(axis=1), 2)
    for campaign in every_campaign(network, x, y):
        trial = min(campaign.possible_trials - 1, 47)
        assert_same(repair(campaign, trial, "cxxrtl"), model := repair(campaign, trial))
        improved += model.improved
    assert improved >= 6


@pytest.mark.slow
def test_the_virtual_board_reaches_the_models_weights():
    network = paper_network(9)
    campaign, test = Campaign(network, *sine_training_set()), sine_test_set()
    with virtual_board(fit_geometry(network, load_board("icebreaker"))) as port:
        found = repair(campaign, 3, On("board", port=port), test=test)
        repairing = Campaign(
            network, *test, "single-lane", trials=1, repair=(campaign.x, campaign.y)
        )
        sums = run(repairing, On("board", port=port))
    assert not sums.tally.differences(run(sums.campaign).tally)
    assert (found.backend, found.improved) == ("virtual-board", True)
    assert_same(found, repair(campaign, 3, test=test))


def test_cxxrtl_gives_the_models_sums_even_on_more_rows_than_it_holds():
    network, x, y = random_case(3, 2, 2, 3, 540)
    campaign = Campaign(network, x, y, trials=2, repair=(x[:520], y[:520]))
    found, model = run(campaign, "cxxrtl"), run(campaign)
    assert not found.tally.differences(model.tally)
    assert not found.unrepaired.tally.differences(model.unrepaired.tally)
    assert found.fault_free_mse == model.fault_free_mse
