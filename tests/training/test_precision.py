"""Smooth data is learnt to the rounding of the words, and stays so through the later steps."""

import json
from dataclasses import replace

import numpy as np
import pytest
from cli_runner import assert_refused, rbfhil, write_rows
from scipy.optimize import approx_fprime

from rbfhil import (
    AccuracyError,
    Campaign,
    Fault,
    InputError,
    Network,
    RBFRegressor,
    error_bound,
    export_core,
    harden,
    harden_to_error,
    harden_to_mse,
    held_out_quality,
    predict,
    repair,
    run,
    train,
)
from rbfhil.model.training.hidden_layer import HiddenLayer, Rows
from rbfhil.model.training.second_order import _Problem


def thermistor(volts):
    """Degrees Celsius, from -20 to 88."""
    return 1 / (1 / 298.15 + np.log(volts / (3.3 - volts)) / 3950) - 273.15


VOLTS, BETWEEN = np.linspace(0.3, 3, 300), np.linspace(0.301, 2.999, 1000)
CELSIUS = thermistor(VOLTS)


def worst(network, bits=16):
    return np.abs(predict(network, BETWEEN, bits=bits)[:, 0] - thermistor(BETWEEN)).max()


@pytest.fixture(scope="module")
def precise():
    return train(VOLTS, CELSIUS)


def test_a_curve_is_learnt_to_a_few_words_with_few_units_and_small_weights(precise):
    assert worst(precise) < 0.03
    assert precise.units == 16
    assert (precise.weights**2).sum() < 3


def test_wider_words_give_a_finer_network(precise):
    assert worst(train(VOLTS, CELSIUS, bits=20), 20) < worst(precise) / 4


def test_noise_stops_it_and_a_noisy_output_does_not_hold_back_a_precise_one():
    random = np.random.default_rng(0)
    x = random.uniform(-1, 1, (2600, 2))
    truth = np.column_stack([np.sin(2 * x[:, 0]) * np.exp(x[:, 1]), x[:, 0] ** 2])
    network = train(x[:600], truth[:600] + [0, 0.1] * random.normal(size=(600, 2)))
    precise, noisy = np.sqrt(((predict(network, x[600:]) - truth[600:]) ** 2).mean(axis=0))
    assert precise < 0.002
    assert noisy < 0.05


@pytest.mark.slow
@pytest.mark.parametrize("bits", [8, 11, 16, 20])
@pytest.mark.parametrize("seed", range(6))
def test_the_words_can_always_carry_the_network(bits, seed):
    """Steps, spikes and long tails all invite narrow units and weights that cancel."""
    random = np.random.default_rng(seed)
    x = random.standard_t(2, (120, 1 + seed % 2))
    y = [x[:, 0] > 0, 1 / (1e-3 + x[:, 0] ** 2), np.abs(x).sum(axis=1)][seed % 3]
    assert np.isfinite(predict(train(x, y, seed=seed, bits=bits), x, bits=bits)).all()


def test_the_second_order_gradient_equals_finite_differences():
    random = np.random.default_rng(0)
    z, targets = random.normal(size=(60, 3)), random.normal(size=(60, 2))
    start = HiddenLayer(z[:5], np.ones(5), np.full(3, 0.5))
    problem = _Problem(start, Rows(z, targets, z.min(axis=0), z.max(axis=0)))
    vector, ridges = problem.start + random.normal(0, 0.2, 23), np.array([0.01, 0.001])
    expected = approx_fprime(vector, lambda moved: problem.cost(problem.point(moved, ridges)))
    _, gradient = problem.linearised(problem.point(vector, ridges))
    assert 2 * gradient / problem._pace == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("limit", [3, 0.3, 0.05])
def test_within_holds_between_the_rows_too_and_one_unit_fewer_does_not(limit):
    network = train(VOLTS, CELSIUS, within=limit)
    assert worst(network) <= 1.1 * limit
    assert np.abs(predict(network, VOLTS)[:, 0] - CELSIUS).max() <= limit
    assert 1 < network.units < 12
    with pytest.raises(AccuracyError) as shortfall:
        train(VOLTS, CELSIUS, network.units - 1, within=limit)
    assert shortfall.value.limited_by == "units"


def test_each_output_keeps_to_its_own_limit():
    y = np.column_stack([CELSIUS, 1000 * VOLTS**2])
    network = RBFRegressor(within={"y2": 5, "y1": 0.5}).fit(VOLTS[:, None], y).network_
    assert (np.abs(predict(network, VOLTS) - y).max(axis=0) <= [0.5, 5]).all()


def surface(rows):
    x = np.random.default_rng(0).uniform(-1, 1, (rows, 3))
    return x, np.sin(3 * x[:, 0] * x[:, 1]) + np.cos(3 * x[:, 2])


@pytest.mark.slow
@pytest.mark.parametrize(
    ("x", "y", "bits", "cause"),
    [
        (VOLTS, CELSIUS + np.random.default_rng(0).normal(0, 0.5, 300), 16, "noise"),
        (VOLTS, CELSIUS, 10, "bits"),
        (*surface(60), 16, "rows"),
    ],
)
def test_a_limit_out_of_reach_names_what_stands_in_the_way(x, y, bits, cause):
    with pytest.raises(AccuracyError, match=f"(?i){cause}") as shortfall:
        train(x, y, within=0.05, bits=bits)
    assert shortfall.value.limited_by == cause
    errors = predict(shortfall.value.network, x, bits=bits)[:, 0] - y
    assert f"worst error of {np.abs(errors).max():.3g}." in str(shortfall.value)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"within": 0}, "above 0"),
        ({"within": [1, 2]}, "2 limits"),
        ({"within": 1, "x": VOLTS[:9], "y": CELSIUS[:9]}, "at least 20"),
        ({"within": 1, "y": np.sign(CELSIUS), "classes": ("ice", "water")}, "not of a class"),
        ({"bits": 7}, "8 to 20 bits"),
    ],
)
def test_refusals(arguments, message):
    with pytest.raises(InputError, match=message):
        train(**{"x": VOLTS, "y": CELSIUS, **arguments})


def test_the_held_out_errors_are_those_of_the_hardware(precise):
    seen = []
    quality = held_out_quality(lambda x, y: seen.append(x) or precise, VOLTS, CELSIUS, bits=12)
    unseen = ~np.isin(VOLTS, seen[0])
    errors = predict(precise, VOLTS[unseen], bits=12)[:, 0] - CELSIUS[unseen]
    assert quality.output_worst == (np.abs(errors).max(),)
    assert quality.output_rms == pytest.approx([np.sqrt((errors**2).mean())])
    assert quality.output_rms[0] > 10 * quality.mse**0.5


@pytest.fixture
def files(precise, tmp_path):
    precise.save(tmp_path / "precise.json")
    return write_rows(tmp_path / "rows.csv", precise, VOLTS, CELSIUS), tmp_path / "net.json"


def test_the_command_writes_the_best_network_and_exits_1_if_that_is_not_within(files):
    command = "train", files[0], "-t", "y", "-o", files[1], "--within"
    met = rbfhil(*command, 0.3, "--json")
    figures = json.loads(met.stdout)
    assert (met.exit_code, figures["within"], figures["limited_by"]) == (0, True, None)
    assert figures["held_out"]["output_worst"][0] <= 0.3
    assert figures["units"] == train(VOLTS, CELSIUS, within=0.3).units

    missed = rbfhil(*command, 1e-4)
    assert missed.exit_code == 1
    assert "Raise --bits" in missed.stderr
    assert worst(Network.load(files[1])) < 0.03
    assert_refused(rbfhil(*command, 1, "--method", "plain"), "Leave out --within")


@pytest.mark.parametrize(
    ("values", "decades"),
    [
        (np.logspace(-1, 5, 80), 6),
        (np.r_[0, np.logspace(1, 5, 80)], 4),
        (np.linspace(1e-6, 10, 80), None),
        (np.logspace(0, 2, 80), None),
        (np.r_[np.zeros(70), np.logspace(-3, 2, 10)], None),
    ],
)
def test_an_input_that_spans_decades_is_named_with_its_remedy(values, decades, messages):
    train(values, np.arange(len(values)), 4)
    said = [each for each in messages if "decades" in each]
    assert len(said) == (decades is not None)
    assert all(f"'x' spans {decades} decades" in each and "logarithm" in each for each in said)


@pytest.mark.parametrize(
    "hardening",
    [
        lambda network: harden(network, VOLTS, CELSIUS, 16),
        lambda network: harden(network, VOLTS, CELSIUS, 16, "paper"),
        lambda network: harden_to_error(network, VOLTS, CELSIUS, error_bound(network) / 2),
        pytest.param(
            lambda network: harden_to_mse(
                network, VOLTS, CELSIUS, 0.9 * run(Campaign(network, VOLTS, CELSIUS), "exact").mse
            ),
            marks=pytest.mark.slow,
        ),
    ],
    ids=["tuned", "paper", "to an error", "to an MSE"],
)
def test_hardening_keeps_it_precise(precise, hardening):
    assert worst(hardening(precise)) < 2 * worst(precise)


def test_harden_shows_the_errors_in_words_before_and_after(precise, files):
    command = "harden", files[0].with_name("precise.json"), files[0], "-R", 2, "-o", files[1]
    figures = json.loads(rbfhil(*command, "--method", "paper", "--bits", 12, "--json").stdout)
    for when, network in ("before", precise), ("after", Network.load(files[1])):
        errors = predict(network, VOLTS, bits=12)[:, 0] - CELSIUS
        (found,) = figures[when]["by_output"]
        assert found["worst_error"] == pytest.approx(np.abs(errors).max())
        assert found["rms_error"] == pytest.approx(np.sqrt((errors**2).mean()))


def test_a_repair_brings_it_back_to_a_few_times_its_own_error(precise):
    copied = replace(precise, copies=np.full(precise.groups, 2))
    for group in range(0, precise.groups, 4):
        broken = Campaign(copied, VOLTS, CELSIUS, "chosen", chosen=[Fault("weight", "open", group)])
        scores = repair(broken, test=(BETWEEN, thermistor(BETWEEN))).test
        assert scores.after.mse < 4 * scores.fault_free.mse


@pytest.mark.parametrize("bits", [10, 16])
def test_an_export_says_what_its_words_add(precise, bits, tmp_path):
    core = export_core(precise, tmp_path, bits=bits, rows=1)
    added = np.sqrt(((predict(precise, BETWEEN, bits=bits) - precise.predict(BETWEEN)) ** 2).mean())
    assert core.rounding_errors == pytest.approx([added], rel=0.3)
    assert f"| {core.rounding_errors[0]:.2g} |" in core.data_sheet.read_text()


@pytest.mark.slow
def test_within_keeps_growing_through_many_waves_and_blames_a_cap_on_the_units():
    x = np.linspace(0, 6, 400)
    y = np.sin(12 * x)
    assert train(x, y, within=0.05).units <= 26  # it has 23 crests and troughs
    for most in (2, 8):
        with pytest.raises(AccuracyError) as shortfall:
            train(x, y, most, within=0.05)
        assert shortfall.value.limited_by == "units"
