"""The commands predict, campaign, compare, paper and doctor, as a user runs them."""

import json
import re
import subprocess
import sys

import numpy as np
import pytest
from cli_runner import rbfhil
from paper_values import TABLE, TEST_X, paper_network

from rbfhil.cli import COMMANDS, main


def test_help_lists_every_command_without_loading_numpy():
    program = (
        "import sys; from rbfhil.cli import main; main(['--help'], standalone_mode=False);"
        "assert 'numpy' not in sys.modules"
    )
    text = subprocess.run(
        [sys.executable, "-c", program], capture_output=True, text=True, check=True
    )
    assert all(f"\n  {name} " in text.stdout for name in COMMANDS)


@pytest.mark.slow
def test_predict_writes_the_same_csv_from_fixed_and_rtl(sine):
    floating, fixed, rtl = (
        rbfhil("predict", *sine, "--on", on).stdout for on in ("float", "fixed", "rtl")
    )
    assert fixed == rtl != floating
    for text, error in ((floating, 1e-12), (fixed, 1e-3)):
        header, *rows = text.splitlines()
        assert header == "y"
        np.testing.assert_allclose(
            np.array(rows, float), paper_network().predict(TEST_X)[:, 0], atol=error
        )


def test_campaign_gives_the_same_integer_sum_on_fixed_and_rtl(sine):
    fixed, rtl, exact = (
        json.loads(
            rbfhil("campaign", *sine, "--faults", "single-neuron", "--on", on, "--json").stdout
        )
        for on in ("fixed", "rtl", "exact")
    )
    assert (fixed["faults"], fixed["trials"], fixed["samples"]) == ("single-neuron", 36, 100)
    assert (rtl["backend"], rtl["sse"], rtl["mse"]) == ("cxxrtl", fixed["sse"], fixed["mse"])
    assert isinstance(fixed["sse"], int)
    assert [fixed["mse"], exact["mse"]] == pytest.approx([TABLE[9][2]] * 2, rel=1e-3)


def test_compare_says_what_it_covered(sine):
    result = rbfhil("compare", *sine, "--trials", 30, "--rows", 9)
    assert result.exit_code == 0
    assert result.stdout.count(" equal\n") == 11
    assert "30 of 912" in result.stdout
    assert "9 of 100" in result.stdout
    assert "corners: 21 of 21 agree" in result.stdout


@pytest.mark.parametrize(
    "on", ["icarus", "amaranth", pytest.param("verilator", marks=pytest.mark.slow)]
)
def test_waveforms_are_written_on_request(sine, tmp_path, on):
    waves = tmp_path / "run.vcd"
    options = "--faults", "none", "--rows", 2, "--lanes", 1, "--waves", waves
    assert rbfhil("compare", *sine, "--on", on, *options).exit_code == 0
    text = waves.read_text()
    assert "$enddefinitions" in text
    assert "exponent" in text


def test_doctor_says_how_to_get_what_is_missing(monkeypatch):
    assert "--on rtl uses cxxrtl" in rbfhil("doctor").stdout
    monkeypatch.setenv("PATH", "")
    text = rbfhil("doctor").stdout
    assert "apt install iverilog" in text
    assert "--on rtl uses amaranth" in text


@pytest.mark.parametrize("name", COMMANDS)
def test_help_lists_each_option_once_and_the_commands_own_first(name):
    page = rbfhil(name, "--help").stdout
    options = [each for each in main.get_command(None, name).params if each.opts[0][0] == "-"]
    for flag in (each.opts[-1] for each in options):
        assert len(re.findall(rf"^  (?:-\w, )?{flag}(?![\w-])", page, re.M)) == 1
    assert "--delimiter" not in page.partition("--help")[0]
