"""A data frame's columns are found by name, wherever the API takes rows."""

from dataclasses import replace

import numpy as np
import pandas as pd
import polars as pl
import pytest
from networks import random_case

import rbfhil
from rbfhil import Campaign, InputError, class_targets

NETWORK, X, Y = random_case(1, inputs=3, outputs=2, groups=3, rows=30)
NETWORK = replace(
    NETWORK,
    inputs=tuple(
        replace(column, name=name)
        for column, name in zip(NETWORK.inputs, ("air speed", "angle", "chord"), strict=True)
    ),
)
#: In another order and spelling than the network's, with a column that it does not use.
COLUMNS = {
    "y1": Y[:, 1],
    "chord": X[:, 2],
    "note": ["text"] * len(X),
    "Air_Speed": X[:, 0],
    "y0": Y[:, 0],
    "angle": X[:, 1],
}
USES = {
    "Network.predict": lambda x, y, folder: NETWORK.predict(x),
    "predict": lambda x, y, folder: rbfhil.predict(NETWORK, x),
    "run": lambda x, y, folder: rbfhil.run(Campaign(NETWORK, x, y, trials=9)).to_dict(),
    "replay": lambda x, y, folder: rbfhil.replay(Campaign(NETWORK, x, y), 3).to_dict(),
    "harden": lambda x, y, folder: rbfhil.harden(NETWORK, x, y, 2).weights,
    "export": lambda x, y, folder: rbfhil.export_core(NETWORK, folder, x).stimulus.read_text(),
    "train": lambda x, y, folder: (
        rbfhil.train(x, y, 3, inputs=NETWORK.inputs, outputs=NETWORK.outputs).weights
    ),
}


@pytest.fixture(params=[pd.DataFrame, pl.DataFrame], ids=["pandas", "polars"])
def frame(request):
    return request.param


@pytest.mark.slow
@pytest.mark.parametrize("use", USES.values(), ids=USES)
def test_a_reordered_frame_gives_what_the_arrays_give(frame, use, tmp_path):
    np.testing.assert_equal(use(frame(COLUMNS), frame(COLUMNS), tmp_path), use(X, Y, tmp_path))


def test_a_network_trained_on_frames_keeps_their_names(frame):
    data = frame(COLUMNS)
    network = rbfhil.train(data[["chord", "angle"]], data[["y1"]], 3)
    assert [column.name for column in network.inputs + network.outputs] == ["chord", "angle", "y1"]
    np.testing.assert_equal(network.predict(data[["angle", "chord"]]), network.predict(X[:, :0:-1]))


def test_columns_go_by_position_where_one_side_has_no_names(frame):
    np.testing.assert_equal(NETWORK.input_rows(frame(X)), X)
    from_arrays = rbfhil.train(X, Y, 3)
    np.testing.assert_equal(from_arrays.input_rows(frame(dict(zip("abc", X.T, strict=True)))), X)


@pytest.mark.parametrize(
    ("names", "message"),
    [
        (["air speed", "angle", "cord"], "no column 'chord'"),
        (["a", "b", "c"], "no column 'air speed'"),
        (["Angle", "ANGLE", "air speed"], "'angle' fits 2"),
    ],
)
def test_a_missing_or_doubtful_column_is_refused(frame, names, message):
    with pytest.raises(InputError, match=message):
        NETWORK.predict(frame(dict(zip(names, X.T, strict=True))))


@pytest.mark.parametrize("outputs", [1, 3])
def test_categories_and_classes_are_coded_as_from_a_file(frame, outputs):
    network = random_case(0, inputs=2, outputs=outputs, groups=2, rows=1, classifier=True)[0]
    years = zip(network.inputs, ("2007", "2008"), strict=True)
    network = replace(network, inputs=tuple(replace(c, name="year", category=y) for c, y in years))
    data = frame({"class": ["c1", "C0", "c1"], "year": [2008.0, 2007.0, 2007.0]})
    targets = class_targets([1, 0, 1], outputs)

    campaign = Campaign(network, data, data)

    np.testing.assert_equal(campaign.x, [[0, 1], [1, 0], [1, 0]])
    np.testing.assert_equal(campaign.y, targets)
    coded = frame(dict(zip(network.classes[::-1], targets.T[::-1], strict=False)))
    np.testing.assert_equal(network.target_rows(coded), targets)
    with pytest.raises(InputError, match="'2009', which the network does not know"):
        network.predict(frame({"year": [2009]}))


def test_a_frame_that_holds_no_rows_yet_is_refused():
    with pytest.raises(InputError, match="must be numbers"):
        NETWORK.predict(pl.LazyFrame(COLUMNS))


def test_numbers_are_names_where_the_network_has_those_very_names():
    wavelengths = zip(NETWORK.inputs, ("400", "410", "420"), strict=True)
    network = replace(NETWORK, inputs=tuple(replace(c, name=name) for c, name in wavelengths))
    spectra = pd.DataFrame(X, columns=[400, 410, 420])
    assert np.array_equal(network.predict(spectra[[420, 400, 410]]), NETWORK.predict(X))
    assert np.array_equal(network.predict(pd.DataFrame(X)), NETWORK.predict(X))
