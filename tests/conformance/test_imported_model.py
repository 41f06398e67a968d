"""A scikit-learn model of realistic size, from its import to the RTL."""

import numpy as np
import pytest
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVR

from rbfhil import Campaign, Network, compare, predict


@pytest.mark.slow
def test_500_support_vectors_run_bit_exact_on_cxxrtl():
    random = np.random.default_rng(0)
    x = random.uniform(-2, 2, (750, 3)) * [1, 10, 100]
    y = np.sin(x / [1, 10, 100]).sum(axis=1) + 0.3 * random.normal(size=750)
    model = make_pipeline(StandardScaler(), SVR()).fit(x, y)
    network = Network.from_sklearn(model, x)

    assert network.units >= 500
    assert compare(Campaign(network, x, y), "cxxrtl", seconds=3).equal
    np.testing.assert_allclose(predict(network, x, "cxxrtl")[:, 0], model.predict(x), atol=0.01)
