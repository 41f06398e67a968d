"""A reset is all that a core needs, whatever its registers and buffers hold before."""

import re

import pytest
from exported import assert_passes, simulate
from networks import random_case

from rbfhil import export_core, load_core
from rbfhil.hdl.layouts import store_layout

CORES = [
    {},
    {"fault_registers": True},
    {"loadable": True},
    {"protect": "detect"},
    {"protect": "detect", "loadable": True, "checked_ports": True},
    {"protect": "correct", "lanes": 1},
    {"protect": "correct", "loadable": True, "checked_ports": True},
]
_FOR_SIMULATORS = re.compile(r"^`ifndef SYNTHESIS\n.*?^`endif\n", re.M | re.S)


def exported(folder, options, seed=0):
    network, _, _ = random_case(seed, 3 - seed % 3, 2 - seed % 2, 3, 1, most_copies=2)
    return export_core(network, folder, bits=9, rows=2, max_rounding=1e9, **{"lanes": 2} | options)


def start_from(verilog, value):
    """`verilog` with all that only a simulator is given replaced by `value`."""
    return _FOR_SIMULATORS.sub(lambda block: re.sub(r" = \S+;", f" = {value};", block[0]), verilog)


def random_bits(seed):
    return f"{{$random, $random, $random}} >> {seed}"


@pytest.mark.slow
@pytest.mark.parametrize("options", CORES, ids=str)
def test_the_testbench_passes_from_random_registers(tmp_path, options):
    core = exported(tmp_path, options)
    verilog = core.verilog.read_text()
    assert not re.search(r"initial (?!begin)|^ *reg .* = ", _FOR_SIMULATORS.sub("", verilog), re.M)
    # So a part that clears its registers needs no reset. A checksum starts afresh before each use.
    assert all(
        name == "crc" for name in re.findall(r"initial (\w+?)(?:_reg)? = \d+'h0*[1-9a-f]", verilog)
    )
    core.verilog.write_text(start_from(verilog, random_bits(0)))
    assert_passes(core)


@pytest.mark.slow
@pytest.mark.parametrize("options", CORES, ids=str)
def test_it_does_so_from_other_starts_and_for_another_shape(tmp_path, options):
    core = exported(tmp_path, options, seed=5)
    verilog = core.verilog.read_text()
    for value in ("-1", *map(random_bits, range(1, 4))):
        core.verilog.write_text(start_from(verilog, value))
        assert_passes(core)


def test_a_write_in_the_resets_first_cycle_would_be_noticed(tmp_path, monkeypatch):
    monkeypatch.setattr("rbfhil.hdl.ip.plain.unless_reset", lambda enable: enable)
    core = exported(tmp_path, {})
    # A store of all ones to the first unit's centre.
    word = store_layout(load_core(tmp_path).spec.geometry)["word"]
    store = 1 | 2**word.width - 1 << word.offset
    text, count = re.subn(r"(initial .store\S* +=).*", rf"\1 {store};", core.verilog.read_text())
    assert count == 1
    core.verilog.write_text(text)
    assert "FAIL: output" in simulate(core).stdout
