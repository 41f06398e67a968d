"""How time and memory grow with cores, trials, rows and units."""

import re
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

from cases import make_case, seconds, trials_per_second

import rbfhil
from rbfhil import On
from rbfhil.cli.output import print_table


def _peak_megabytes(seed, trials):
    rbfhil.run(make_case("small", seed).campaign(trials=trials))
    # Not getrusage, whose peak a new process inherits from its parent.
    return int(re.search(r"VmHWM:\s+(\d+)", Path("/proc/self/status").read_text())[1]) / 1024


def _rate(case, on):
    return trials_per_second(lambda n: rbfhil.run(case.campaign(trials=n), on), goal_seconds=2)


def report(cases):
    seed, rows = cases[0].seed, []

    def compare(what, before, after):
        rows.append((what, before, after, f"{after / before:.2f}x"))

    for backend, case in [*(("fixed", case) for case in cases), ("cxxrtl", cases[0])]:
        one, two = (_rate(case, On(backend, jobs=jobs)) for jobs in (1, 2))
        compare(f"1 to 2 cores, {backend}, {case.name}: trials a second", round(one), round(two))

    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as fresh:
        compare(
            "1 to 10 million trials: MB", *fresh.map(_peak_megabytes, [seed] * 2, [10**6, 10**7])
        )

    def run_seconds(case, *arguments, **settings):
        return seconds(lambda: rbfhil.run(case.campaign(*arguments, **settings)), repeats=3)

    many_rows = (make_case("medium", seed, rows=count) for count in (10**5, 10**6))
    compare("100,000 to a million rows: s", *(run_seconds(case, trials=50) for case in many_rows))

    for faults in ("single-weight", "single-neuron", "single-bit"):
        sized = [make_case("medium", seed, units, rows=20_000) for units in (100, 1000)]
        each = [
            1e9 * run_seconds(c, faults) / len(c.campaign(faults).trial_range) / len(c.x)
            for c in sized
        ]
        compare(f"100 to 1,000 units, {faults}: ns for a fault and a row", *each)
    print_table(("change", "before", "after", "ratio"), rows, "Scaling")
