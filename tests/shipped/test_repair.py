"""`repair` through a loadable core's own ports."""

import json
import re
from dataclasses import replace

import numpy as np
import pytest
from cli_runner import assert_refused, rbfhil, write_rows
from paper_values import TEST_X, TEST_Y, TRAIN_X, TRAIN_Y, paper_network
from shipped.cores import NETWORK, SMALL, X, Y, damaged, exported, small

from rbfhil import (
    Campaign,
    DeviceError,
    Fault,
    InputError,
    export_core,
    repair,
    repair_core,
)
from rbfhil.hdl.ip.loading.contents import Contents
from rbfhil.model.numbers.quantise import quantise
from rbfhil.shipped.device import harnessed

IDENTITY = 0x30


def with_unit_0_stuck(core):
    """In a core with a lane for each unit."""
    assignment = re.search(r"weighted_a <= .*;", core.verilog)[0]
    return damaged(core, assignment, f"weighted_a <= {core.spec.geometry.format.one};")


class System:
    """A user's own way to a core."""

    def __init__(self, driver):
        self.driver, self.runs_left = driver, np.inf

    def read(self, offset):
        return self.driver.read_registers(offset, 1)[0]

    def write(self, offset, value):
        self.driver.write_registers(offset, [value])

    def run(self, words):
        self.runs_left -= 1
        if self.runs_left < 0:
            raise KeyboardInterrupt
        return self.driver.outputs(words).tolist()


@pytest.mark.slow
def test_a_stuck_unit_in_the_verilog_is_mended_as_well_as_on_the_model():
    network, test = paper_network(9), (TEST_X, TEST_Y)
    core = with_unit_0_stuck(exported(network, loadable=True, lanes=network.units))
    stuck = Campaign(network, TRAIN_X, TRAIN_Y, "chosen", chosen=[Fault("unit", "stuck", value=1)])
    model = repair(stuck, test=test)
    with harnessed(core, "cxxrtl") as (driver, _):
        system = System(driver)
        repaired = repair_core(core, TRAIN_X, TRAIN_Y, system, test=test)
        loaded = quantise(repaired.network)
        answers = loaded.decode_outputs(driver.outputs(loaded.encode_inputs(TEST_X)))
        assert system.read(IDENTITY) == Contents(loaded).checksum
    assert repaired.diagnosis == ("stuck", *["sound"] * 17)
    assert repaired.test.before.mse == model.test.before.mse > 100 * model.test.after.mse
    assert np.mean((answers - TEST_Y) ** 2) <= 2 * model.test.after.mse
    assert repair_core(core, TRAIN_X, TRAIN_Y, "cxxrtl", test=test).test == repaired.test


@pytest.mark.slow
def test_the_command_finds_a_simulated_core_sound(tmp_path):
    export_core(NETWORK, tmp_path / "core", loadable=True, rows=1, **SMALL)
    files = tmp_path / "core", write_rows(tmp_path / "rows.csv", NETWORK, X[:20], Y[:20])
    found = json.loads(rbfhil("repair", *files, "--json").stdout)
    assert (found["damaged"], set(found["diagnosis"])) == (False, {"sound"})
    assert_refused(rbfhil("repair", *files, "--trial", 1), "its own damage")
    assert_refused(rbfhil("repair", *files, "--on", "board", "--port", tmp_path / "none"), "-o")


def test_a_repair_loses_no_network():
    core = small(loadable=True)
    own, other = core.spec.contents, replace(NETWORK, bias=-NETWORK.bias)
    other = Contents(quantise(other, 10, max_rounding=1e9))
    with harnessed(core, "rtl") as (driver, _):
        system = System(driver)
        assert not repair_core(core, X[:20], Y[:20], system).improved
        assert system.read(IDENTITY) == own.checksum
        system.runs_left = 4
        with pytest.raises(KeyboardInterrupt):
            repair_core(core, X[:20], Y[:20], system)
        assert system.read(IDENTITY) == own.checksum

        system.run = lambda words: driver.outputs(words) % 2**32
        with pytest.raises(DeviceError, match="signed integer"):
            repair_core(core, X[:20], Y[:20], system)

        driver.write_registers(0x40, other.words)
        system.write(0x2C, other.checksum)
        with pytest.raises(DeviceError, match="runs another network"):
            repair_core(core, X[:20], Y[:20], system)
        assert system.read(IDENTITY) == other.checksum


@pytest.mark.slow
@pytest.mark.parametrize(
    ("options", "words"), [(("none", False), "loadable"), (("detect", True), "protected core")]
)
def test_other_cores_are_refused(options, words):
    with pytest.raises(InputError, match=words):
        repair_core(small(*options), X, Y)
