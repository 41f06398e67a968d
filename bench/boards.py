"""The figures of the boards in docs/measured-cores.md, as Markdown tables.

python bench/boards.py [--part builds|rates] [--board NAME ...]
"""

import sys
import tempfile
from contextlib import closing, nullcontext
from pathlib import Path
from unittest.mock import patch

import click
import numpy as np

from rbfhil.boards.board import Board, load_board
from rbfhil.boards.build import build
from rbfhil.boards.clock import cycles_per_bit, fastest_pll
from rbfhil.boards.fitting import rate
from rbfhil.boards.fitting.choice import fit_geometry
from rbfhil.hdl.geometry import Geometry
from rbfhil.hdl.host.link import LinkBus
from rbfhil.model.campaign import DEFAULT_TRIALS, Campaign
from rbfhil.model.hardening.harden import harden
from rbfhil.model.network import Input, Network, Output
from rbfhil.paper.sine import sine_network, sine_test_set, sine_training_set
from rbfhil.running.backends import BOARD, On
from rbfhil.running.campaigns import run
from rbfhil.sim.virtual_board import SimulatedBoard

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests"))
from cables import SimulatedLine

BOARDS = ("icebreaker", "tang-nano-9k", "ulx3s-85f")
#: The board, the network and the protection.
BUILDS = (
    *((board, name, "none") for board in BOARDS[:2] for name in ("paper", "48 x 8 x 2")),
    *(("ulx3s-85f", "paper", protect) for protect in ("none", "detect", "correct")),
    ("ulx3s-25f", "48 x 8 x 2", "none"),
)
#: A second campaign is longer by these, which gives the cycles of a trial.
MORE_TRIALS = 6400


def paper_network() -> Network:
    x, y = sine_training_set()
    return harden(sine_network(), x, y, 9, method="paper")


def larger_network() -> Network:
    """Only its size matters to a build."""
    random = np.random.default_rng(0)
    return Network(
        tuple(Input(f"x{number}", 0, 1, -2, 2) for number in range(8)),
        (Output("y0"), Output("y1")),
        centers=random.uniform(-2, 2, (48, 8)),
        gammas=np.full(48, 0.1),
        weights=random.normal(size=(48, 2)),
        bias=np.zeros(2),
        copies=np.ones(48, np.int64),
    )


def builds(boards: tuple[str, ...]) -> None:
    networks = {"paper": paper_network(), "48 x 8 x 2": larger_network()}
    print("| board | network | lanes | cells | DSPs | RAMs | clock | Fmax | latency | rate |")
    print("|---" * 10 + "|")
    for board, name, protect in (each for each in BUILDS if not boards or each[0] in boards):
        lanes, label = (None, name) if protect == "none" else (4, f"{name}, `{protect}`")
        with tempfile.TemporaryDirectory() as folder:
            summary = build(networks[name], load_board(board), folder, lanes=lanes, protect=protect)
        used = (f"{count:,}" for _, count in summary.used or ())
        print(
            f"| {summary.board.title} | {label} | {summary.lanes} | {' | '.join(used)} "
            f"| {summary.clock_mhz:.4g} | {summary.fmax_mhz:.1f} | {summary.latency_cycles} "
            f"| {summary.inferences_per_second / 1e6:.3g} M |"
        )


def simulate(board: Board, geometry: Geometry, mhz: float, trials: int) -> tuple[float, int]:
    """The seconds and round trips of `run` on a physical board, from the opening of its port."""
    campaign = Campaign(paper_network(), *sine_test_set(), trials=trials)
    with closing(SimulatedBoard(geometry, cycles_per_bit(board, mhz))) as chip:
        line = SimulatedLine(chip, board.baud)
        with (
            patch("rbfhil.boards.port.open_port", lambda port: nullcontext(LinkBus(line, port))),
            patch("rbfhil.running.runner.VIRTUAL_BOARD", BOARD),
        ):
            result = run(campaign, On("board", port="the simulator"))
        assert not result.tally.differences(run(campaign).tally)
        return chip.cycles / (mhz * 1e6) + line.requests * rate.USB_SECONDS, line.requests


def rates(boards: tuple[str, ...]) -> None:
    print("| board | clock | queue | round trips | time | rate | cycles a trial | highest rate |")
    print("|---" * 8 + "|")
    for board in map(load_board, boards or BOARDS):
        geometry = fit_geometry(paper_network(), board)
        mhz = fastest_pll(board, board.clock.target_mhz).mhz
        seconds, trips = simulate(board, geometry, mhz, DEFAULT_TRIALS)
        longer, _ = simulate(board, geometry, mhz, DEFAULT_TRIALS + MORE_TRIALS)
        per_trial = (longer - seconds) / MORE_TRIALS
        print(
            f"| {board.title} | {mhz:.4g} | {'yes' if geometry.queue else 'no'} | {trips} "
            f"| {seconds * 1e3:.0f} ms | {DEFAULT_TRIALS * rate.ROWS / seconds / 1e6:.3g} M "
            f"| {per_trial * mhz * 1e6:.0f} | {rate.ROWS / per_trial / 1e6:.3g} M |"
        )


@click.command()
@click.option("--part", "parts", type=click.Choice(["builds", "rates"]), multiple=True)
@click.option("--board", "boards", multiple=True)
def main(parts: tuple[str, ...], boards: tuple[str, ...]) -> None:
    for part in (builds, rates):
        if not parts or part.__name__ in parts:
            part(boards)
            print()


if __name__ == "__main__":
    main()
