import json

import numpy as np
import paper_values as paper
import pytest
from click.testing import CliRunner

from rbfhil import Network, train
from rbfhil.cli import main

X = np.random.default_rng(0).uniform(-1, 1, (100, 2))
Y = np.column_stack([np.sin(2 * X[:, 0]) + X[:, 1], 10 * X[:, 0]])


@pytest.fixture(autouse=True)
def data_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return write_table(tmp_path, "p,u,v,q", np.column_stack([Y[:, 0], X, Y[:, 1]]))


def write_table(folder, header, rows):
    path = folder / "data.csv"
    path.write_text("\n".join([header, *(",".join(map(str, row)) for row in rows)]))
    return path


def run(arguments):
    return CliRunner().invoke(main, ["train", "data.csv", "-o", "net.json", *arguments.split()])


def test_writes_the_network_that_the_api_trains_on_all_rows():
    report = json.loads(run("--target p --target 4 --units 8 --seed 2 --json").stdout)
    network = Network.load("net.json")
    columns = [(column.name, column.position) for column in network.inputs + network.outputs]
    assert columns == [("u", 2), ("v", 3), ("p", 1), ("q", 4)]
    assert network.predict(X) == pytest.approx(train(X, Y, 8, seed=2).predict(X))
    assert (report["rows"], report["units"], report["held_out"]["rows"]) == (100, 8, 20)
    assert report["held_out"]["baseline_mse"] == pytest.approx(Y.var(axis=0).mean(), rel=0.5)
    assert 0 < report["held_out"]["mse"] < 0.05 * report["held_out"]["baseline_mse"]


def test_an_output_that_is_not_learnt_shows_beside_a_larger_one_that_is(tmp_path):
    noise = np.random.default_rng(1).normal(size=100) / 100
    write_table(tmp_path, "u,v,big,noise", np.column_stack([X, Y[:, 1], noise]))
    result = run("-t big -t noise --method plain --units 40 --spread 1")
    big, small = (line.split() for line in result.stdout.splitlines()[-2:])
    assert (big[0], small[0]) == ("big", "noise")
    assert float(big[1]) < 0.1 * float(big[3])
    assert float(small[3]) == pytest.approx(noise.std(), rel=0.3)
    assert "in floating point, since 16-bit words cannot carry this network" in result.stdout
    assert "worse than predicting the mean for 'noise'." in result.stderr


def test_reports_a_classifiers_accuracy(tmp_path):
    write_table(tmp_path, "u,note,side", [(u, v, 7 if u > 0 else 3) for u, v in X])
    lines = run("--target side --ignore note --classify --units 4").stdout.splitlines()
    network = Network.load("net.json")
    assert network.labels(network.predict([-0.5, 0.5])).tolist() == ["3", "7"]
    [accuracy] = [line.split()[-1] for line in lines if line.startswith("held-out accuracy")]
    assert float(accuracy.removesuffix("%")) >= 90


def test_plain_gives_the_papers_network(tmp_path):
    write_table(tmp_path, "x,y", np.hstack([paper.TRAIN_X, paper.TRAIN_Y]))
    assert run("--target y --method plain --goal 0.01 --spread 0.5").exit_code == 0
    assert Network.load("net.json").centers[:, 0] == pytest.approx(paper.CENTERS)


def test_says_when_rows_are_too_few_to_judge(tmp_path):
    write_table(tmp_path, "x,y", X[:5])
    result = run("--target y --json")
    assert json.loads(result.stdout)["held_out"] is None
    assert "too few" in result.stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--target nowhere", "nowhere"),
        ("--target p --goal 1", "belong to --method plain"),
        ("--target p --method plain --spread nan", "spread"),
        ("--target p --units 100000", "more than the limit"),
        ("--target p -o data.csv", "would overwrite"),
        ("--target p -o link.csv", "would overwrite"),
    ],
)
def test_a_mistake_leaves_the_files_as_they_were(arguments, message, tmp_path, data_file):
    (tmp_path / "net.json").write_text("earlier")
    (tmp_path / "link.csv").symlink_to(data_file)
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    result = run(arguments)
    assert result.exit_code == 2
    assert message in result.stderr
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before
