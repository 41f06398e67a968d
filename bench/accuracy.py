"""The default training against scikit-learn, on formulas and on public data sets.

python bench/accuracy.py FOLDER [--part NAME ...] [--seed N]
"""

import resource
import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from itertools import product
from multiprocessing import get_context
from pathlib import Path

import click
import numpy as np
from problems import SMOOTH, problems
from scipy.stats import gmean
from sklearn.compose import TransformedTargetRegressor
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import GridSearchCV, ShuffleSplit, train_test_split
from sklearn.neural_network import MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, SVR
from threadpoolctl import threadpool_limits

import rbfhil
from rbfhil.cli.output import print_table
from rbfhil.model.network import winning_class

CLASSIFICATION = {"iris.csv": ["5"], "penguins.csv": ["species"]}
SVR_GRID = {
    "C": [1, 10, 100, 1000],
    "gamma": [0.03, 0.1, 0.3, 1, 3, 10],
    "epsilon": [0.001, 0.01, 0.1],
}
#: The grid is searched on no more rows than these, and its winner then learns from all.
SVR_GRID_ROWS = 1500
#: Rows, inputs, outputs and units.
LARGE = [(10**6, 8, 1, None), (5 * 10**6, 8, 1, None), (5000, 256, 64, None), (20_000, 8, 1, 4096)]


def standardised(model):
    scaled = TransformedTargetRegressor(model, transformer=StandardScaler())
    return make_pipeline(StandardScaler(), scaled)


def perceptrons(x, y, units):
    """A hidden unit of either network has one parameter for each input, and two more."""
    for activation, seed in product(("tanh", "relu"), range(3)):
        settings = {"solver": "lbfgs", "max_iter": 5000, "tol": 1e-9, "random_state": seed}
        yield standardised(
            MLPRegressor(hidden_layer_sizes=(units,), activation=activation, **settings)
        ).fit(x, y)


def searched_svr(x, y):
    z, targets = (StandardScaler().fit_transform(each)[:SVR_GRID_ROWS] for each in (x, y[:, None]))
    split = ShuffleSplit(1, test_size=0.25, random_state=0)
    search = GridSearchCV(SVR(max_iter=3_000_000), SVR_GRID, cv=split, refit=False)
    return standardised(SVR(**search.fit(z, targets[:, 0]).best_params_)).fit(x, y)


def one_problem(name, x, y, seed):
    x, unseen_x, y, unseen_y = train_test_split(x, y, test_size=0.2, random_state=seed)

    def rms(outputs):
        return float(np.sqrt(((outputs.ravel() - unseen_y) ** 2).mean()))

    start = time.process_time()
    network = rbfhil.train(x, y)
    seconds = time.process_time() - start
    outputs = rbfhil.predict(network, unseen_x)
    ours, worst = rms(outputs), float(np.abs(outputs[:, 0] - unseen_y).max())
    mlp = min(rms(each.predict(unseen_x)) for each in perceptrons(x, y, network.units))
    svr = rms(searched_svr(x, y).predict(unseen_x))
    sizes = *x.shape, network.units, float((network.weights**2).sum())
    return name, *sizes, seconds, float(y.std()), ours, worst, ours / mlp, ours / svr


def regression(folder, seed):
    with warnings.catch_warnings(), threadpool_limits(1):
        warnings.simplefilter("ignore", ConvergenceWarning)
        rows = [one_problem(*problem, seed) for problem in problems(folder, seed)]
    groups = {"smooth": rows[: len(SMOOTH)], "noisy or real": rows[len(SMOOTH) :], "all": rows}
    means = [
        (f"geometric mean, {name}", *[""] * 8, *gmean([row[-2:] for row in group]).tolist())
        for name, group in groups.items()
    ]
    header = "problem", "rows", "inputs", "units", "squared weights", "CPU s", "deviation"
    print_table((*header, "RMS", "worst", "over MLP", "over SVR"), rows + means)


def one_split(data, seed):
    x, unseen_x, y, unseen_y = train_test_split(data.x, data.y, test_size=0.2, random_state=seed)
    network, truth = rbfhil.train(x, y, classes=data.classes), winning_class(unseen_y)
    ours = (winning_class(rbfhil.predict(network, unseen_x)) == truth).mean()
    svc = make_pipeline(StandardScaler(), SVC()).fit(x, winning_class(y))
    return 100 * ours, 100 * svc.score(unseen_x, truth)


def classes(folder, seed):
    rows, options = [], rbfhil.ReadOptions(drop_missing=True)
    for name, targets in CLASSIFICATION.items():
        data = rbfhil.read_training_data(folder / name, targets, options=options)
        ours, theirs = np.transpose([one_split(data, seed + split) for split in range(10)])
        rows.append((name, ours.mean(), theirs.mean(), (ours - theirs).min()))
    print_table(("file", "accuracy, %", "SVC", "worst split"), rows)


def one_large_job(job):
    rows, inputs, outputs, units = job
    random = np.random.default_rng(0)
    x = random.uniform(-1, 1, (rows + 2000, inputs))
    y = np.sin(x[:, :8] @ random.normal(0, 0.6, (8, outputs))) + x[:, :1] * x[:, 1:2]
    start = time.process_time()
    network = rbfhil.train(x[:rows], y[:rows], units)
    seconds = time.process_time() - start
    megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024
    unexplained = ((network.predict(x[rows:]) - y[rows:]) ** 2).mean() / y.var(axis=0).mean()
    return rows, inputs, outputs, network.units, unexplained, seconds, megabytes


def large(folder, seed):
    # A new process for each job, and first, as a process inherits its parent's peak memory.
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
        header = ("rows", "inputs", "outputs", "units", "MSE / variance", "CPU s", "peak MB")
        print_table(header, pool.map(one_large_job, LARGE))


PARTS = {part.__name__: part for part in (large, regression, classes)}


@click.command(help=__doc__)
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--part", "parts", type=click.Choice(list(PARTS)), multiple=True)
@click.option("--seed", default=0, help="Draws the formulas' rows, and the rows held out.")
def main(folder, parts, seed):
    for name in parts or PARTS:
        PARTS[name](folder, seed)


if __name__ == "__main__":
    main()
