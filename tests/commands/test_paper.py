"""`rbfhil paper` against the table of the paper's experiment."""

import json
import os
import signal
import subprocess
import sys
import time

import pytest
from cli_runner import assert_refused, rbfhil
from paper_values import CENTERS, TABLE

from rbfhil import Network
from rbfhil.paper import experiment


def test_paper_reproduces_the_table_on_the_models_and_the_rtl(tmp_path, monkeypatch):
    measured = experiment.paper_experiment()
    monkeypatch.setattr(experiment, "measure_models", lambda progress: measured)
    monkeypatch.setattr(experiment, "check_device", lambda device, models, progress: measured)
    result = rbfhil("paper", "-o", tmp_path, "--json")
    report = json.loads(result.stdout)
    found = {(m["method"], m["redundancy"], m["measure"]): m for m in report["measurements"]}

    assert (result.exit_code, report["equal"]) == (0, True)
    for redundancy, (copies, *errors) in TABLE.items():
        network = Network.load(tmp_path / f"paper-r{redundancy}.json")
        assert network.copies.tolist() == list(copies)
        assert network.centers[:, 0] == pytest.approx(CENTERS)
        for measure, error in zip(("Ew", "Eo", "Ea"), errors, strict=True):
            m = found["paper", redundancy, measure]
            assert m["float_mse"] == pytest.approx(error, rel=0.015 if measure == "Ea" else 1e-3)
            assert m["rtl"]["device_mse"] == m["rtl"]["model_mse"]
    paper, tuned = (found[method, 9, "Ea"]["rtl"]["device_mse"] for method in ("paper", "tuned"))
    assert paper / tuned > 2.2
    repaired = {(m["method"], m["redundancy"]): m["mse"] for m in report["repaired"]}
    assert repaired["tuned", 9] < TABLE[9][3] / 200
    assert (tmp_path / "figure.png").read_bytes().startswith(b"\x89PNG")

    short, full = (rbfhil("paper", "-o", tmp_path, *more).stdout for more in ((), ("--full",)))
    assert f"9 units to 18 cuts the error {TABLE[0][3] / TABLE[9][3]:.1f} times" in short
    assert len(short.splitlines()) < 17 < 40 < len(full.splitlines())


@pytest.fixture
def paper_with_compiler(tmp_path):
    """Starts `rbfhil paper` with nothing built, and a shell script for its C++ compiler."""

    def start(script):
        (compiler := tmp_path / "c++").write_text(f"#!/bin/sh\n{script}\n")
        compiler.chmod(0o755)
        path = f"{tmp_path}{os.pathsep}{os.environ['PATH']}"
        return subprocess.Popen(
            [sys.executable, "-m", "rbfhil", "paper"],
            env=os.environ | {"PATH": path, "RBFHIL_CACHE": str(tmp_path / "cache")},
            cwd=tmp_path,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            # A shell starts its background jobs with Ctrl-C ignored.
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        )

    return start


@pytest.mark.slow
def test_the_models_results_do_not_wait_for_the_compiler_and_ctrl_c_ends_it(
    tmp_path, paper_with_compiler
):
    pid_file = tmp_path / "pid"
    with paper_with_compiler(f"echo $$ >new; mv new '{pid_file}'; exec sleep 600") as paper:
        assert paper.stdout.readline().startswith("Expected squared error")
        while not pid_file.exists():
            assert paper.poll() is None
            time.sleep(0.1)
        paper.send_signal(signal.SIGINT)
        assert paper.communicate()[1].endswith("\nInterrupted.\n")
    assert paper.returncode == 130
    with pytest.raises(ProcessLookupError):
        os.kill(int(pid_file.read_text()), 0)


@pytest.mark.slow
def test_a_failed_compilation_gives_its_error(paper_with_compiler):
    with paper_with_compiler("echo no room on the disk; exit 1") as paper:
        printed, messages = paper.communicate()
    assert paper.returncode == 2
    assert messages.endswith("Error: c++ failed:\nno room on the disk\n")
    assert "equals the fixed model" not in printed


@pytest.mark.parametrize(("backend", "program"), [("cxxrtl", "c++"), ("icarus", "iverilog")])
def test_a_missing_simulator_is_refused_before_any_result(backend, program, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", "")
    assert_refused(rbfhil("paper", "--on", backend, "-o", tmp_path), f"{program} was not found")
