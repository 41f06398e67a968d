"""`predict` on an exported core, and the networks that a loadable one takes."""

from contextlib import closing, nullcontext
from dataclasses import replace

import numpy as np
import pytest
from cables import SimulatedLine
from cli_runner import assert_refused, rbfhil, write_rows
from networks import random_case
from paper_values import paper_network
from shipped.cores import NETWORK, SMALL, X, Y, damaged, exported, small

from rbfhil import (
    DeviceError,
    InputError,
    On,
    compare_core,
    export_core,
    predict,
    predict_core,
    virtual_board,
)
from rbfhil.hdl.host.link import LinkBus
from rbfhil.hdl.link.uart import BITS_PER_BYTE
from rbfhil.sim.virtual_board import SimulatedBoard

SMALLER, SMALLER_X, _ = random_case(4, 3, 2, 1, 5, most_copies=1)


def by_the_model(network, x):
    return predict(network, x, bits=SMALL["bits"], max_rounding=1e9)


def test_the_command_writes_the_models_answers_from_the_verilog(tmp_path):
    export_core(NETWORK, tmp_path / "core", rows=1, **SMALL)
    NETWORK.save(tmp_path / "net.json")
    rows = write_rows(tmp_path / "rows.csv", NETWORK, X, Y)
    model = rbfhil("predict", tmp_path / "net.json", rows, "--bits", 10, "--max-rounding", 1e9)
    assert model.stdout.count("\n") == 1 + len(X)
    for on in ("fixed", "icarus"):
        assert rbfhil("predict", tmp_path / "core", rows, "--on", on).stdout == model.stdout
    loading = "--load", tmp_path / "net.json"
    assert_refused(rbfhil("predict", tmp_path / "core", rows, *loading), "--load", "loadable")


@pytest.mark.slow
@pytest.mark.parametrize("protect", ["none", "correct"])
def test_a_network_with_fewer_units_loads_and_gives_its_own_answers(protect):
    assert SMALLER.units < NETWORK.units
    answers = predict_core(small(protect, True), SMALLER_X, "icarus", load=SMALLER)
    assert answers.tolist() == by_the_model(SMALLER, SMALLER_X).tolist()


@pytest.mark.parametrize(("shape", "words"), [((3, 2, 9), "9 units"), ((2, 2, 1), "2 inputs")])
def test_a_network_that_does_not_fit_is_refused(shape, words):
    network, x, _ = random_case(0, *shape, 1, most_copies=1)
    with pytest.raises(InputError, match=f"does not fit the core: it has {words}"):
        predict_core(small(loadable=True), x, "icarus", load=network)


def test_no_answer_comes_from_a_core_that_announces_a_fault():
    core = damaged(small("detect"), "$signed(weighted_a) * ", "$signed(weighted_a | 10'h40) * ")
    with pytest.raises(DeviceError, match=r"untrusted.*cannot be trusted"):
        predict_core(core, X[:9], "icarus")


@pytest.mark.slow
def test_the_same_words_in_other_units_are_another_network_which_compare_puts_back():
    outputs = tuple(replace(o, offset=1e3 * o.offset, scale=1e3 * o.scale) for o in NETWORK.outputs)
    core, in_other_units = small(loadable=True), replace(NETWORK, outputs=outputs)
    with virtual_board(core) as port:
        on = On("board", port=port)
        answers = predict_core(core, X, on, load=in_other_units)
        assert answers == pytest.approx(1e3 * by_the_model(NETWORK, X))
        assert compare_core(core, X, on, rows=8).equal
        with pytest.raises(DeviceError, match="runs another network"):
            predict_core(core, X, on)


@pytest.mark.slow
def test_predicting_takes_little_longer_than_its_bytes_on_the_line(monkeypatch):
    """At the iCEBreaker's slowest usual clock, from the opening of the port."""
    network, x, cycles_per_bit = paper_network(9), np.linspace(0, 6, 10_000), 24
    core = exported(network, lanes=1)
    with closing(SimulatedBoard(core, cycles_per_bit)) as board:
        line = SimulatedLine(board, 10**6)
        opener = "rbfhil.boards.port.open_port"
        monkeypatch.setattr(opener, lambda port: nullcontext(LinkBus(line, port)))
        answers = predict_core(core, x, On("board", port="simulated"))
    assert answers.tolist() == predict(network, x).tolist()
    bytes_of_a_row = (16 + 24) / 8
    least = len(x) * bytes_of_a_row * BITS_PER_BYTE * cycles_per_bit
    assert least / board.cycles > 0.8
