"""`rbfhil harden` and `rbfhil sweep`."""

import json
from dataclasses import replace

import numpy as np
import pytest
from click.testing import CliRunner
from paper_values import TABLE, TEST_X, TEST_Y, TMR_EA, TRAIN_X, TRAIN_Y, E, paper_network

from rbfhil import Campaign, Network, Output, Rates, run, train_plain
from rbfhil.cli import main
from rbfhil.model.backends.exact import expected_mse
from rbfhil.model.hardening import tuning
from rbfhil.model.hardening.tmr import tmr_estimates


@pytest.fixture(autouse=True)
def sine_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(tuning, "_MOST_STARTS", 1)
    paper_network().save("net.json")
    for name, rows in (("train.csv", (TRAIN_X, TRAIN_Y)), ("test.csv", (TEST_X, TEST_Y))):
        np.savetxt(name, np.hstack(rows), delimiter=",", header="x,y", comments="")


def rbfhil(command, options):
    return CliRunner().invoke(main, [command, "net.json", "train.csv", *options.split()])


def test_harden_reports_the_errors_before_and_after():
    result = rbfhil("harden", "-R 9 --method paper --test test.csv -o hard.json --json")
    report = json.loads(result.stdout)
    assert report["before"]["universal"] == pytest.approx(TABLE[0][3], abs=5e-5)
    assert report["after"]["universal"] == pytest.approx(TABLE[9][3], abs=5e-5)
    assert tuple(Network.load("hard.json").copies) == tuple(report["copies"]) == TABLE[9][0]


def test_harden_tunes_by_default():
    result = rbfhil("harden", "--redundancy 9 -o hard.json")
    before, after = next(line for line in result.stdout.splitlines() if "Ea," in line).split()[-2:]
    assert float(after) < TABLE[9][3] / 2 < float(before)
    assert Network.load("hard.json").units == 18


def test_harden_meets_a_requirement_at_the_users_rates():
    result = rbfhil("harden", "--max-mse 0.03 --stuck 0 --method paper -o hard.json --json")
    assert 0.027 < json.loads(result.stdout)["after"]["universal"] <= 0.03


def test_harden_says_when_faults_still_beat_the_network():
    result = rbfhil("harden", "-R 0 --stuck 0.3 --method paper -o hard.json")
    assert "worse than predicting the mean" in result.stderr


@pytest.mark.parametrize(
    ("command", "options", "message"),
    [
        ("harden", "-o net.json", "one of --redundancy, --max-mse and --max-error"),
        ("harden", "-R 1 --max-mse 1 -o net.json", "one of --redundancy"),
        ("harden", "-R 0 --max-error 1 -o net.json", "one of --redundancy"),
        ("harden", "--max-error 0 -o net.json", "--max-error must be above 0"),
        ("harden", "--max-error nan -o net.json", "finite number"),
        ("harden", "--max-error 1 --max-error 2 -o net.json", "one for each"),
        ("harden", "--max-error 1e-4 --method paper -o net.json", "use --method tuned"),
        ("harden", "-R 1 --bits 7 -o net.json", "8 to 20 bits"),
        ("harden", "-R 1 --max-rounding -1 -o net.json", "finite number"),
        ("harden", "--max-mse 1e-6 --method paper -o net.json", "The floor is"),
        ("harden", "--max-mse nan -o net.json", "above 0"),
        ("harden", "-R 1 -o train.csv", "would overwrite"),
        ("sweep", "-o train.csv", "would overwrite"),
        ("sweep", "-o sweep.csv", "must end in"),
        ("sweep", "--lanes 0", "'lanes' must be"),
        ("sweep", "-R 1 -R 100000", "limit"),
    ],
)
def test_mistakes_leave_files_alone(command, options, message, tmp_path):
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    result = rbfhil(command, options)
    assert (result.exit_code, result.stdout) == (2, "")
    assert message in result.stderr
    assert before == {path: path.read_bytes() for path in tmp_path.iterdir()}


def test_sweep_shows_where_tmr_wins_and_loses():
    report = json.loads(rbfhil("sweep", "-R 18 --test test.csv --lanes 2 --json").stdout)
    points = {point["design"]: point for point in report["points"]}
    ea = {design: point["errors"]["universal"] for design, point in points.items()}
    assert {(point["units"], point["cycles"]) for point in points.values()} == {(27, 14)}
    assert ea["paper"] == pytest.approx(0.100, abs=5e-4)
    assert ea["tmr"] == pytest.approx(TMR_EA, abs=4 * points["tmr"]["universal_stderr"])
    assert max(ea["tuned"], ea["distinct"], ea["tuned-tmr"]) < ea["paper"] < ea["uniform"]
    assert points["tmr"]["errors"]["single_neuron"] == pytest.approx(E, abs=5e-7)
    assert points["tmr"]["neuron_exposure"] == 0 < points["tuned"]["neuron_exposure"]


@pytest.mark.slow
def test_sweep_prints_a_table_and_draws(tmp_path):
    result = rbfhil("sweep", "-R 0 --test test.csv -o sweep.svg")
    row = next(line for line in result.stdout.splitlines() if line.startswith("paper's rule"))
    weight_sum, neuron_sum = (9 * (error - E) for error in TABLE[0][1:3])
    expected = [9, 3, E, TABLE[0][3], weight_sum, neuron_sum]
    assert [float(cell) for cell in row.split()[2:8]] == pytest.approx(expected, rel=1e-3)
    assert "TMR of tuned" in (tmp_path / "sweep.svg").read_text()


def test_tmr_at_rare_rates_adds_an_error_that_goes_with_their_square():
    network, x, y = paper_network(), TEST_X[::10], TEST_Y[::10]
    sound = np.mean((network.predict(x)[:, 0] - np.ravel(y)) ** 2)
    # The first rate is frequent enough to be sampled as it is.
    added = [tmr_estimates(network, x, y, Rates(0, p, p)).mean() - sound for p in (0.009, 9e-6)]
    assert added[1] * 1e6 == pytest.approx(added[0], rel=0.25)
    assert tmr_estimates(network, x, y, Rates(0, 1e-9, 1e-9)).mean() == pytest.approx(sound)


def test_tmr_masks_faults_that_come_one_at_a_time():
    case, rates = (paper_network(), TEST_X[::10], TEST_Y[::10]), Rates(0, 1e-5, 1e-5)
    sound, alone = (expected_mse(*case, faults, rates) for faults in ("none", "universal"))
    assert 0 < tmr_estimates(*case, rates).mean() - sound < (alone - sound) / 1000


def test_harden_reports_the_critical_rate_that_a_campaign_finds():
    report = json.loads(rbfhil("harden", "-R 9 --method paper -o hard.json --json").stdout)
    table = rbfhil("harden", "-R 9 --method paper -o hard.json").stdout
    shown = next(line for line in table.splitlines() if "critical" in line).split()[-2:]
    for when, path, cell in zip(("before", "after"), ("net.json", "hard.json"), shown, strict=True):
        campaign = Campaign(Network.load(path), TRAIN_X, TRAIN_Y, "bit-errors", trials=2000)
        rate = run(campaign).outcomes["critical"].value
        assert report[when]["critical_rate"] == rate
        assert float(cell.rstrip("%")) == pytest.approx(100 * rate, rel=5e-3)
    assert report["after"]["critical_rate"] > report["before"]["critical_rate"]


def test_harden_does_without_bit_errors_where_no_word_holds_the_weights():
    train_plain(TRAIN_X, TRAIN_Y, goal=1e-14, spread=3).save("net.json")
    result = rbfhil("harden", "-R 9 -o hard.json --json")
    report = json.loads(result.stdout)
    assert report["before"]["critical_rate"] is None
    assert "could not be run before" in result.stderr
    assert 0 < report["after"]["critical_rate"] < 1


@pytest.fixture
def two_outputs():
    """The paper's network twice: as it is, and in units a thousand times smaller."""
    network = paper_network()
    outputs = Output("metres"), Output("$mm^$", scale=1000)
    weights, bias = np.tile(network.weights, 2), np.tile(network.bias, 2)
    replace(network, outputs=outputs, weights=weights, bias=bias).save("net.json")
    rows = np.hstack([TEST_X, TEST_Y, 1000 * TEST_Y])
    np.savetxt("train.csv", rows, delimiter=",", header="x,metres,$mm^$", comments="")
    return pytest.approx([TABLE[9][3], 1e6 * TABLE[9][3]], rel=1e-3)


def test_harden_shows_each_output(two_outputs):
    report = json.loads(rbfhil("harden", "-R 9 --method paper -o hard.json --json").stdout)
    assert [each["name"] for each in report["after"]["by_output"]] == ["metres", "$mm^$"]
    assert [each["universal"] for each in report["after"]["by_output"]] == two_outputs
    table = rbfhil("harden", "--max-mse 0.1433 --max-mse 1e9 --method paper -o hard.json").stdout
    shown = [line.split()[-1] for line in table.splitlines() if "Ea," in line]
    assert [float(each.replace(",", "")) for each in shown] == two_outputs


@pytest.mark.slow
def test_sweep_shows_each_output(two_outputs, tmp_path):
    report = json.loads(rbfhil("sweep", "-R 9 --json").stdout)
    points = [point for output in report["by_output"] for point in output["points"]]
    assert [p["errors"]["universal"] for p in points if p["design"] == "paper"] == two_outputs
    table = rbfhil("sweep", "-R 9 -o sweep.svg").stdout
    rows = [line.split() for line in table.splitlines() if line.startswith("paper's rule")]
    assert [float(row[5]) for row in rows] == two_outputs
    assert all(name in (tmp_path / "sweep.svg").read_text() for name in ("metres", "$mm^$"))
