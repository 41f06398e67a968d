"""The figures of hardening in docs/measured-networks.md, as Markdown tables.

python bench/hardening.py FOLDER [--part NAME ...] [--splits N]

FOLDER holds the four UCI files that DATA_SETS names.
"""

import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import click
import numpy as np
from scipy.spatial.distance import pdist
from scipy.stats import gmean
from sklearn.cluster import KMeans

import rbfhil
from rbfhil.data import read_training_data
from rbfhil.model.backends.exact import expected_mse, output_mse
from rbfhil.model.campaign import Campaign
from rbfhil.model.hardening.harden import harden
from rbfhil.model.hardening.sweep import DESIGNS, sweep
from rbfhil.model.network import Input, Network, Output, squared_distances
from rbfhil.model.training.train import train, train_plain
from rbfhil.paper.sine import sine_test_set, sine_training_set

DATA_SETS = {
    "airfoil": ("airfoil_self_noise.dat", ["6"]),
    "ENB2012": ("ENB2012_data.csv", ["heatload", "coolload"]),
    "power plant": ("Folds5x2_pp.csv", ["PE"]),
    "red wine": ("winequality-red.csv", ["quality"]),
}
REDUNDANCY = 24


def print_markdown(title, header, rows):
    print(f"\n{title}\n\n| {' | '.join(header)} |\n|{'---|' * len(header)}")
    for row in rows:
        cells = (
            np.format_float_positional(cell, 3, fractional=False, trim="-")
            if isinstance(cell, float)
            else str(cell)
            for cell in row
        )
        print(f"| {' | '.join(cells)} |", flush=True)


def split(folder, name, seed):
    """A random 80% for training, and the rest."""
    file, targets = DATA_SETS[name]
    data = read_training_data(folder / file, targets)
    order = np.random.default_rng(seed).permutation(len(data.x))
    return [(data.x[rows], data.y[rows]) for rows in np.split(order, [len(order) * 4 // 5])]


def ridge_network(x, y, groups=24):
    """Standardised data, k-means centres, spread half the median distance, ridge 1e-4."""
    z, targets = (x - x.mean(axis=0)) / x.std(axis=0), (y - y.mean(axis=0)) / y.std(axis=0)
    centers = KMeans(groups, n_init=1, random_state=0).fit(z[:10_000]).cluster_centers_
    gamma = np.log(2) / (np.median(pdist(z[:2000])) / 2) ** 2
    hidden = np.exp(-gamma * squared_distances(z, centers))
    centred = hidden - hidden.mean(axis=0)
    gram = centred.T @ centred / len(z) + 1e-4 * np.eye(groups)
    weights = np.linalg.solve(gram, centred.T @ targets / len(z))
    return Network(
        tuple(Input(f"x{i}", v.mean(), v.std(), v.min(), v.max()) for i, v in enumerate(x.T)),
        tuple(Output(f"y{i}", v.mean(), v.std()) for i, v in enumerate(y.T)),
        centers,
        np.full(groups, gamma),
        weights,
        -hidden.mean(axis=0) @ weights,
        np.ones(groups),
    )


def sine(folder, splits):
    training, test = sine_training_set(), sine_test_set()
    network = train_plain(*training)
    print_markdown(
        "The paper's network",
        ("design", "units", "cycles", "Ea", "sum Ew", "sum Eo"),
        (
            (
                DESIGNS[p.design],
                p.units,
                p.cycles,
                p.errors.universal,
                p.weight_exposure,
                p.neuron_exposure,
            )
            for p in sweep(network, *training, (0, 9, 18), test=test).points
        ),
    )


def rtl(folder, splits):
    training, test = sine_training_set(), sine_test_set()
    network = train_plain(*training)
    rows = []
    for method in ("paper", "tuned"):
        hardened = harden(network, *training, 9, method)
        result = rbfhil.run(Campaign(hardened, *test, trials=20_000), on="cxxrtl")
        errors = (
            expected_mse(hardened, *training, "none"),
            expected_mse(hardened, *test, "universal"),
        )
        rows.append((method, *errors, result.mse, result.mse_stderr))
    header = "method", "training E", "exact Ea", "Ea on cxxrtl", "standard error"
    print_markdown("R = 9 in simulated RTL, 20,000 trials", header, rows)


def gains(folder, splits):
    def measure(start, name, seed):
        training, test = split(folder, name, seed)
        network = start(*training)
        by_rule, tuned = (harden(network, *training, REDUNDANCY, m) for m in ("paper", "tuned"))
        rule_ea, tuned_ea = (expected_mse(n, *test, "universal") for n in (by_rule, tuned))
        variance = test[1].var(axis=0).mean()
        fault_free = expected_mse(tuned, *test, "none") / expected_mse(network, *test, "none")
        return rule_ea / variance, tuned_ea / variance, rule_ea / tuned_ea, fault_free

    def summary(values):
        return f"{np.median(values):.2f} ({values.min():.2f} to {values.max():.2f})"

    header = "data", "rule's Ea / variance", "tuned Ea / variance", "gain", "E after / before"
    for title, start in (
        ("From the ridge network", ridge_network),
        ("From train's default", train),
    ):
        found = np.array([[measure(start, n, seed) for seed in range(splits)] for n in DATA_SETS])
        rows = [(name, *map(summary, runs.T)) for name, runs in zip(DATA_SETS, found, strict=True)]
        rows.append(("geometric mean", "", "", summary(gmean(found[:, :, 2])), ""))
        print_markdown(f"{title}: median and range of {splits} splits", header, rows)


def hardware_faults(folder, splits):
    def cases():
        yield "sine", train_plain(*sine_training_set()), sine_training_set(), sine_test_set(), 9
        for name in DATA_SETS:
            training, test = split(folder, name, 0)
            yield name, train(*training), training, test, REDUNDANCY

    def rows():
        for name, network, training, test, redundancy in cases():
            for method in ("unhardened", "paper", "tuned"):
                built = network
                if method != "unhardened":
                    built = harden(network, *training, redundancy, method)
                sound, single = (
                    rbfhil.run(Campaign(built, *test, f)) for f in ("none", "single-bit")
                )
                random = rbfhil.run(Campaign(built, *test, "bit-errors", trials=20_000))
                lanes = [
                    rbfhil.run(Campaign(built, *test, "single-lane", lanes=n)) for n in (2, 4, 8)
                ]
                critical = (r.to_dict()["critical_rate"] for r in (single, random, lanes[1]))
                added = single.trials * (single.mse - sound.mse)
                yield (
                    name,
                    method,
                    sound.mse,
                    single.mse,
                    added,
                    random.mse,
                    *(r.mse for r in lanes),
                    " / ".join(f"{100 * rate:.1f}" for rate in critical),
                )

    header = "data", "method", "E", "single-bit", "bits x added", "bit-errors"
    header += "2 lanes", "4 lanes", "8 lanes", "critical, %"
    print_markdown("Bits and lanes, MSE on fixed", header, rows())


def rare_faults(folder, splits):
    rates = rbfhil.Rates(0, 1e-6, 1e-6)

    def rows():
        for name, (_, targets) in DATA_SETS.items():
            training, test = split(folder, name, 0)
            network = train(*training)
            built = [harden(network, *training, REDUNDANCY, m, rates) for m in ("paper", "tuned")]
            results = [rbfhil.run(Campaign(n, *test, "single-bit")) for n in (network, *built)]
            for output, target in enumerate(targets):
                label = name if len(targets) == 1 else f"{name}, {target}"
                yield label, *(result.worst_by_output[output].error for result in results)

    header = "data", "unhardened", "paper", "tuned"
    print_markdown("The worst single-bit error, after hardening for rare faults", header, rows())


def max_error(folder, splits):
    def attempt(network, training, limits, method, error_factor):
        try:
            return rbfhil.harden_to_error(
                network, *training, limits, method, error_factor=error_factor
            )
        except rbfhil.InputError as error:
            print(error, file=sys.stderr)

    def units(network):
        return network.units if network else "out of reach"

    def ratios(values):
        return " and ".join(f"{value:.3f}" for value in values)

    def rows():
        for name in DATA_SETS:
            training, test = split(folder, name, 0)
            network, deviations = train(*training), training[1].std(axis=0)
            for part in (0.5, 0.1):
                copied, tuned, looser = (
                    attempt(network, training, part * deviations, *how)
                    for how in (("paper", 1), ("tuned", 1), ("tuned", 1.25))
                )
                held_out = "-"
                if tuned:
                    after, before = (output_mse(n, *test, "none") for n in (tuned, network))
                    held_out = ratios(after / before)
                before = ratios(rbfhil.error_bound(network) / deviations)
                yield (
                    name,
                    network.units,
                    before,
                    part,
                    *map(units, (copied, tuned)),
                    held_out,
                    units(looser),
                )

    header = "data", "units", "bound", "X", "copying alone", "tuned", "held-out E after / before"
    print_markdown("Units for --max-error", (*header, "tuned, factor 1.25"), rows())


def speed(folder, splits):
    def measure(groups, rows, inputs):
        generator = np.random.default_rng(0)
        x = generator.normal(size=(rows, inputs))
        y = np.sin(x[:, 0]) + x[:, 1] * x[:, 2] / 2 + np.tanh(x @ generator.normal(size=inputs) / 3)
        y = (y + generator.normal(0, 0.1, rows))[:, None]
        with tempfile.TemporaryDirectory() as scratch:
            network = ridge_network(x, y, groups)
            network.save(Path(scratch, "net.json"))
            names = ",".join(column.name for column in (*network.inputs, *network.outputs))
            np.savetxt(
                Path(scratch, "rows.csv"), np.hstack([x, y]), "%.6g", ",", header=names, comments=""
            )
            arguments = f"-m rbfhil harden net.json rows.csv -R {groups} -o hard.json".split()
            before, start = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
            subprocess.run(
                [sys.executable, *arguments], cwd=scratch, check=True, capture_output=True
            )
        elapsed, after = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN)
        cpu = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
        return groups, f"{rows:,}", inputs, elapsed, cpu, after.ru_maxrss / 1e6

    print_markdown(
        "The whole harden command",
        ("groups", "rows", "inputs", "elapsed s", "CPU s", "peak GB"),
        (measure(*size) for size in ((24, 1000, 8), (200, 100_000, 16))),
    )


# Speed comes first: a child process starts with its parent's peak of memory.
PARTS = {
    part.__name__: part
    for part in (speed, sine, rtl, gains, hardware_faults, rare_faults, max_error)
}


@click.command(help=__doc__)
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--part", "parts", type=click.Choice(list(PARTS)), multiple=True)
@click.option("--splits", default=10, help="Random splits of each data set.")
def main(folder, parts, splits):
    for name in parts or PARTS:
        PARTS[name](folder, splits)


if __name__ == "__main__":
    main()
