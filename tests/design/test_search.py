"""The order of the search, with tools that are stood in for, and whole designs with real ones."""

import json
from functools import partial

import numpy as np
import pytest
from cli_runner import rbfhil
from networks import random_case

from rbfhil import Campaign, load_board, load_core, predict_core, run
from rbfhil.designer.candidates import KINDS, Fall, candidates, likely_falls
from rbfhil.designer.file import DesignFile
from rbfhil.designer.search import Search, offer
from rbfhil.designer.trial import FallenError
from rbfhil.model.numbers.quantise import quantise

WORDS = quantise(random_case(0, inputs=2, outputs=1, groups=6, rows=1, most_copies=1)[0], 16)
BOARD = load_board("ulx3s-25f")
ALL = candidates([(WORDS, kind) for kind in KINDS], BOARD)
#: What the stand-ins find: each protection's clock in MHz, and each kind's two failure rates.
MHZ = {"none": 120, "detect": 100, "correct": 60}
FITS = dict(zip(KINDS, [(1, 0), (0.004, 5), (4e-4, 5), (0.004, 0.1), (4e-4, 0.1)], strict=True))


def needing(rows_per_second=None, **limits):
    upsets = {"rate": "75FIT/Mbit", **limits} if limits else None
    least = {"data": "", "target": "y", "board": "", "within": 1}
    return DesignFile(**least, rows_per_second=rows_per_second, upsets=upsets)


def prove(needs, candidate):
    if candidate.resources.dsps > BOARD.resources.dsps:
        raise FallenError(Fall("board", ""))
    rate = 1e6 * MHZ[candidate.kind[0]] / candidate.spec.row_cycles
    if rate < (needs.rows_per_second or 0):
        raise FallenError(Fall("rows_per_second", "", rate))
    for key, fit in zip(("max_fit", "max_alarm_fit"), FITS[candidate.kind], strict=True):
        if fit > (getattr(needs.upsets, key, None) or np.inf):
            raise FallenError(Fall(key, "", float(fit)))
    return candidate


def meets(needs, candidate):
    try:
        return prove(needs, candidate)
    except FallenError:
        return None


def searched(needs):
    estimate = partial(likely_falls, needs=needs, board=BOARD)
    search = Search(estimate, partial(prove, needs), needs.rows_per_second)
    return search, search.first_of(ALL)


@pytest.mark.parametrize("rate", [None, 5.5e6, 9e6, 11e6, 18e6, 30e6, 55e6])
@pytest.mark.parametrize(
    "limits",
    [{}, {"max_fit": 0.5}, {"max_fit": 0.001}, {"max_fit": 0.01, "max_alarm_fit": 1}],
    ids=str,
)
def test_it_finds_what_trying_everything_does_with_few_tries(rate, limits):
    needs = needing(rate, **limits)
    search, found = searched(needs)
    assert found is next((each for each in ALL if meets(needs, each)), None)
    assert sum(each.was_tried for each in search.attempts) <= 7 < len(ALL) / 5


@pytest.mark.parametrize(
    ("asked", "binding"),
    [({"max_fit": 1e-5}, "max_fit"), ({"rows_per_second": 7e7, "max_fit": 0.01}, None)],
)
def test_each_measured_offer_would_do(asked, binding):
    search, found = searched(needing(**asked))
    remedies = search.remedies()
    assert found is None
    assert binding in (None, next(iter(remedies)))
    for fall in (each for each in remedies.values() if each.key != "board"):
        key, value = offer(fall).split(" = ")
        assert fall.is_estimate or searched(needing(**asked | {key: float(value)}))[1]


@pytest.mark.slow
def test_a_network_is_hardened_where_that_is_cheaper_than_correcting(tmp_path):
    x = np.linspace(0, 3, 40)
    y = np.sin(x)
    np.savetxt(tmp_path / "rows.csv", np.c_[x, y], "%.17g", ",", header="x,y", comments="")
    needs = 'data = "rows.csv"\ntarget = "y"\nboard = "icebreaker"\nwithin = 0.05\n'
    (tmp_path / "needs.toml").write_text(needs := needs + "[faults]\nmax_error = 0.5")
    result = rbfhil("design", tmp_path / "needs.toml", "-o", tmp_path, "--json")

    assert (result.exit_code, json.loads(result.stdout)["met"]) == (0, True)
    core = load_core(tmp_path / "core")
    assert core.spec.protection.name == "none"
    assert np.abs(predict_core(core, x)[:, 0] - y).max() <= 0.05
    for kind in ("single-bit", "single-weight", "single-neuron"):
        assert run(Campaign(core.network, x, y, kind, **core.settings)).worst.error <= 0.5
    assert (tmp_path / "bitstream/rbfhil.bin").stat().st_size > 100_000

    (tmp_path / "needs.toml").write_text("rows_per_second = 1e12\n" + needs)
    again = rbfhil("design", tmp_path / "needs.toml", "-o", tmp_path)
    assert again.exit_code == 1
    assert "still those of an earlier design" in " ".join(again.stdout.split())
