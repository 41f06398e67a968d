import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_iris
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

from rbfhil import InputError, Network, Rates, RBFClassifier, RBFRegressor, harden, train

X = np.random.default_rng(0).uniform(-1, 1, (60, 2))
Y = np.sin(2 * X[:, 0]) + X[:, 1]


@pytest.mark.slow
@pytest.mark.parametrize("kind", [RBFRegressor, RBFClassifier])
@pytest.mark.parametrize(
    "settings",
    [
        {"units": 4},
        {},
        {"units": 4, "redundancy": 2},
    ],
    ids=str,
)
@pytest.mark.in_ci("{'units': 4}-*", "{}-RBFRegressor", "*2}-RBFClassifier")
def test_passes_scikit_learns_checks(kind, settings):
    results = check_estimator(kind(**settings), on_skip=None)
    not_run = {result["check_name"] for result in results if result["status"] != "passed"}
    assert not_run <= {"check_array_api_input"}  # it needs SciPy started in another mode


def test_works_in_a_pipeline_and_a_grid_search():
    pipeline = make_pipeline(StandardScaler(), RBFRegressor())
    search = GridSearchCV(pipeline, {"rbfregressor__units": [1, 8]}, cv=2).fit(X, Y)
    assert search.best_estimator_[-1].network_.units == 8
    assert search.best_score_ > 0.95


@pytest.mark.slow
@pytest.mark.parametrize("method", ["paper", "tuned"])
def test_equals_train_and_harden(method):
    rates = Rates(stuck=0.01)
    model = RBFRegressor(6, redundancy=4, method=method, rates=rates, random_state=3).fit(X, Y)
    expected = harden(train(X, Y, 6, seed=3), X, Y, 4, method, rates)
    assert model.network_.redundancy == 4
    assert model.network_.copies.tolist() == expected.copies.tolist()
    assert model.predict(X).tolist() == expected.predict(X)[:, 0].tolist()


def test_regressor_keeps_column_names():
    inputs, targets = pd.DataFrame(X, columns=["u", "v"]), pd.DataFrame({"up": Y, "down": -Y})
    network = RBFRegressor(4).fit(inputs, targets).network_
    assert [column.name for column in network.inputs + network.outputs] == ["u", "v", "up", "down"]


@pytest.mark.parametrize(("rows", "outputs"), [(150, 3), (100, 1)])
def test_a_saved_classifier_gives_the_estimators_labels(rows, outputs, tmp_path):
    iris = load_iris(as_frame=True)
    x, y = iris.data[:rows], pd.Series(iris.target_names[iris.target[:rows]], name="species")
    model = RBFClassifier(8).fit(x, y)
    model.network_.save(tmp_path / "net.json")
    network = Network.load(tmp_path / "net.json")
    assert [output.name for output in network.outputs] == ["species"] * outputs
    assert network.labels(network.predict(x)).tolist() == model.predict(x).tolist()
    assert model.score(x, y) > 0.95


@pytest.mark.parametrize("setting", [{"units": 0}, {"redundancy": -1}, {"redundancy": 0.5}])
def test_refuses_bad_parameters_by_name(setting):
    with pytest.raises(InputError, match=next(iter(setting))):
        RBFRegressor(**setting).fit(X, Y)
