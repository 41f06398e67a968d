"""The default training against scikit-learn's default SVR and SVC, on public data sets.

python bench/accuracy.py FOLDER [--splits N] [--large]
"""

import resource
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import click
import numpy as np
from sklearn.compose import TransformedTargetRegressor
from sklearn.model_selection import train_test_split
from sklearn.multioutput import MultiOutputRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, SVR

import rbfhil
from rbfhil.cli.output import print_table
from rbfhil.model.network import winning_class

REGRESSION = {
    "airfoil_self_noise.dat": ["6"],
    "ENB2012_data.csv": ["heatload", "coolload"],
    "Folds5x2_pp.csv": ["PE"],
    "winequality-red.csv": ["quality"],
}
CLASSIFICATION = {"iris.csv": ["5"], "penguins.csv": ["species"]}
#: Rows, inputs, outputs and units.
LARGE = [(10**6, 8, 1, None), (5 * 10**6, 8, 1, None), (5000, 256, 64, None), (20_000, 8, 1, 4096)]


def one_split(data, seed):
    x, unseen_x, y, unseen_y = train_test_split(data.x, data.y, test_size=0.2, random_state=seed)
    start = time.process_time()
    network = rbfhil.train(x, y, inputs=data.inputs, outputs=data.outputs, classes=data.classes)
    seconds = time.process_time() - start
    outputs = network.predict(unseen_x)
    if data.classes:
        truth = winning_class(unseen_y)
        ours = 100 * (winning_class(outputs) == truth).mean()
        svc = make_pipeline(StandardScaler(), SVC()).fit(x, winning_class(y))
        theirs = 100 * svc.score(unseen_x, truth)
    else:
        ours = ((outputs - unseen_y) ** 2).mean()
        svr = TransformedTargetRegressor(MultiOutputRegressor(SVR()), transformer=StandardScaler())
        svr = make_pipeline(StandardScaler(), svr).fit(x, y)
        theirs = ((svr.predict(unseen_x) - unseen_y) ** 2).mean()
    rounding = (rbfhil.predict(network, unseen_x, on="fixed") - outputs) / data.y.std(axis=0)
    rounding = 100 * np.sqrt((rounding**2).mean(axis=0)).max()
    return ours, theirs, network.units, np.abs(network.weights).max(), rounding, seconds


def one_file(path, targets, splits):
    data = rbfhil.read_training_data(path, targets, options=rbfhil.ReadOptions(drop_missing=True))
    figures = np.array([one_split(data, seed) for seed in range(splits)])
    ours, theirs, units, weights, rounding, seconds = figures.T
    if data.classes:
        against = (ours - theirs).mean(), (ours - theirs).min()
    else:
        against = (ours / theirs).mean(), (ours / theirs).max()
    sizes = f"{units.min():.0f} to {units.max():.0f}"
    worst = weights.max(), rounding.max()
    return path.name, ours.mean(), theirs.mean(), *against, sizes, *worst, seconds.mean()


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


@click.command(help=__doc__)
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--splits", default=10, help="Random splits, each holding out a fifth of the rows.")
@click.option("--large", is_flag=True, help="Also time large synthetic jobs.")
def main(folder, splits, large):
    if large:
        # A new process for each job, and first, as a process inherits its parent's peak memory.
        with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
            header = ("rows", "inputs", "outputs", "units", "MSE / variance", "CPU s", "peak MB")
            print_table(header, pool.map(one_large_job, LARGE))
    shared = ("worst split", "units", "largest weight", "worst fixed - float, %", "CPU s")
    for files, header in (
        (REGRESSION, ("file", "MSE", "SVR", "ratio", *shared)),
        (CLASSIFICATION, ("file", "accuracy, %", "SVC", "difference", *shared)),
    ):
        print_table(header, [one_file(folder / name, files[name], splits) for name in files])


if __name__ == "__main__":
    main()
