"""The figures of repair in docs/measured-networks.md, as Markdown tables.

python bench/repair.py FOLDER [--part NAME ...]

FOLDER holds the four UCI files that bench/hardening.py names, and penguins.csv.
"""

import time
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import click
import numpy as np
from hardening import DATA_SETS, REDUNDANCY, print_markdown, split

import rbfhil
from boards import SimulatedLine
from rbfhil import Campaign, On, Rates, run
from rbfhil.boards.clock import cycles_per_bit
from rbfhil.boards.fitting.rate import USB_SECONDS
from rbfhil.hdl.host.driver import Driver
from rbfhil.hdl.host.link import LinkBus
from rbfhil.model.backends.fixed import FixedBackend
from rbfhil.model.repair.trials import Workshop
from rbfhil.paper.sine import sine_network, sine_test_set, sine_training_set
from rbfhil.sim.virtual_board import SimulatedBoard

DATA_TRIALS = 200


def paper_campaign(method="tuned", redundancy=9):
    rows = sine_training_set()
    plain = sine_network()
    return Campaign(rbfhil.harden(plain, *rows, redundancy, method), *sine_test_set(), repair=rows)


def paper(folder):
    def row(name, campaign):
        result = run(campaign)
        return name, result.unrepaired.mse, result.mse, result.fault_free_mse

    tuned, bits = paper_campaign(), {"faults": "bit-errors", "rates": Rates(ber=0.01)}
    others = ("paper", 0), ("paper", 9), ("tuned", 0)
    cases = {f"{method}, R = {extra}": paper_campaign(method, extra) for method, extra in others}
    cases |= {
        "tuned, R = 9": tuned,
        "one stuck lane of four": replace(tuned, faults="single-lane"),
        "one flipped bit": replace(tuned, faults="single-bit"),
        "1% of bits stuck at 1": replace(tuned, **bits, bit_fault="stuck-at-1"),
        "1% of bits flipped": replace(tuned, **bits),
    }
    header = "case", "before", "after repair", "without faults"
    print_markdown("The paper's network", header, (row(*case) for case in cases.items()))


def data(folder):
    def repaired(training, test, **settings):
        network = rbfhil.harden(rbfhil.train(*training, **settings), *training, REDUNDANCY)
        return run(Campaign(network, *test, trials=DATA_TRIALS, repair=training))

    def rows():
        for name in DATA_SETS:
            result = repaired(*split(folder, name, seed=0))
            for before, after in zip(result.unrepaired.by_output, result.by_output, strict=True):
                errors = after.fault_free_mse, before.mse, after.mse
                yield name, result.campaign.network.units, *errors, errors[2] / errors[0]

    header = "data", "units", "without faults", "Ea", "after repair", "ratio"
    print_markdown("Held-out MSE", header, rows())

    options = rbfhil.ReadOptions(drop_missing=True)
    birds = rbfhil.read_training_data(
        folder / "penguins.csv", ["species"], classify=True, options=options
    )
    order = np.random.default_rng(0).permutation(len(birds.x))
    parts = [(birds.x[part], birds.y[part]) for part in np.split(order, [len(order) * 4 // 5])]
    result = repaired(*parts, classes=birds.classes)
    shares = result.fault_free_accuracy, result.unrepaired.accuracy.value, result.accuracy.value
    row = "penguins", result.campaign.network.units, *(f"{share:.2%}" for share in shares)
    print_markdown("Held-out accuracy", header[:-1], [row])


def speed(folder):
    campaign = paper_campaign()
    run(replace(campaign, trials=10))
    began = time.process_time()
    trials = run(campaign, On(jobs=1)).trials
    print(f"\n`fixed`: {trials / (time.process_time() - began):,.0f} trials a second of CPU time.")


def board(folder):
    campaign, trial = paper_campaign().calibration, np.zeros(1, np.int64)
    icebreaker = rbfhil.load_board("icebreaker")
    mhz = icebreaker.clock.oscillator_mhz  # a built design runs faster than this
    geometry = rbfhil.fit_geometry(campaign.network, icebreaker)
    with closing(SimulatedBoard(geometry, cycles_per_bit(icebreaker, mhz))) as simulated:
        line = SimulatedLine(simulated, icebreaker.baud)
        found = Workshop(Driver(LinkBus(line, "the simulator")), campaign).repair(trial)
        seconds = simulated.cycles / (mhz * 1e6)
    assert all(
        map(
            np.array_equal,
            found.layer,
            Workshop(FixedBackend(), campaign).repair(trial).layer,
            strict=True,
        )
    )
    print(
        f"\niCEBreaker at {mhz:g} MHz: {seconds:.3g} s, or "
        f"{seconds + line.requests * USB_SECONDS:.3g} s with USB, in {line.requests} requests."
    )


PARTS = {part.__name__: part for part in (paper, data, speed, board)}


@click.command()
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--part", "parts", type=click.Choice(list(PARTS)), multiple=True)
def main(folder, parts):
    for name in parts or PARTS:
        PARTS[name](folder)


if __name__ == "__main__":
    main()
