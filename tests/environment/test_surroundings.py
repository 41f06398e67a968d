"""A user's shell, home and limits give the right answer or one clear message."""

import json
import resource
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import serial
from cli_runner import assert_refused, rbfhil

from rbfhil.hdl.tools.programs import Tool
from rbfhil.running.backends import On

ROOT = Path(__file__).parents[2]


def assert_right(finished, case):
    assert finished.returncode == 0, finished.stderr
    assert finished.stdout == rbfhil("predict", *case).stdout_bytes


@pytest.mark.slow
def test_the_settings_of_another_cocotb_project_are_ignored(tmp_path, case, shell):
    finished = shell(
        *("predict", *case, "--on", "icarus"),
        RBFHIL_CACHE=tmp_path / "cache",
        COCOTB_TEST_FILTER="theirs",
        COCOTB_TESTCASE="theirs",
        COCOTB_LOG_LEVEL="nonsense",
        COCOTB_USER_COVERAGE=1,
        GPI_USERS="theirs.so",
        PYGPI_USERS="theirs:start",
        SIM_CMD_PREFIX="false",
        RANDOM_SEED="none",
        WAVES=1,
        GUI="maybe",
    )
    assert_right(finished, case)


def test_a_long_temporary_folder_will_do(tmp_path, case, shell):
    (long := tmp_path.joinpath(*["long " * 40] * 8)).mkdir(parents=True)
    arguments = "predict", *case, "--on", "icarus", "--waves", "waves.vcd"
    assert_right(shell(*arguments, TMPDIR=long, RBFHIL_CACHE=tmp_path / "cache"), case)
    assert "$enddefinitions" in (tmp_path / "waves.vcd").read_text()


@pytest.fixture
def read_only(tmp_path):
    """Variables for a home and an install that not even root can write to: files are in the way."""
    skip = shutil.ignore_patterns("__pycache__")
    package = shutil.copytree(ROOT / "app", tmp_path / "rbfhil", ignore=skip)
    for name in ("boards", "hdl", "model", "sim"):
        shutil.copytree(ROOT / name, package / name, ignore=skip)
    for folder in [path for path in package.rglob("*") if path.is_dir()]:
        (folder / "__pycache__").touch()
    (tmp_path / "home").touch()
    (tmp_path / "scratch").mkdir()
    unset = dict.fromkeys(("XDG_CACHE_HOME", "NUMBA_CACHE_DIR", "YOWASP_CACHE_DIR"))
    return unset | {"HOME": tmp_path / "home", "TMPDIR": tmp_path / "scratch", "RBFHIL_CACHE": ""}


@pytest.mark.slow
@pytest.mark.parametrize("backend", ["fixed", "icarus", "cxxrtl"])
@pytest.mark.in_ci("fixed", "icarus")
def test_nothing_needs_to_be_writable_but_the_temporary_folder(case, shell, read_only, backend):
    finished = shell("predict", *case, "--on", backend, **read_only)
    assert_right(finished, case)
    assert finished.stderr.count(b"Set RBFHIL_CACHE") == 1
    assert list(read_only["TMPDIR"].iterdir()) == []


def test_without_a_home_the_kernel_is_kept_in_the_chosen_cache(tmp_path, read_only):
    (tmp_path / "small.py").write_text(
        "from rbfhil.model.backends.kernel.jit import entry_point\n"
        "print(entry_point(lambda x: 2 * x)(4))"
    )
    (tmp_path / "__pycache__").touch()
    variables = {"HOME": read_only["HOME"], "RBFHIL_CACHE": tmp_path / "cache"}
    assert subprocess.check_output([sys.executable, tmp_path / "small.py"], env=variables) == b"8\n"
    assert list((tmp_path / "cache").rglob("*.nbc"))


def test_a_chosen_cache_that_cannot_be_written_is_named(case, monkeypatch):
    monkeypatch.setenv("RBFHIL_CACHE", str(case[0] / "cache"))
    assert_refused(rbfhil("predict", *case, "--on", "icarus"), str(case[0] / "cache"))


def test_latin_1_escapes_what_it_cannot_show_and_changes_no_data(tmp_path, shell):
    def in_latin_1(*arguments):
        finished = shell(*arguments, PYTHONIOENCODING="latin-1")
        assert finished.returncode == 0, finished.stderr
        return finished.stdout

    rows = "".join(f"{n},{'Ωé'[n // 10]}\n" for n in range(20))
    (tmp_path / "rows.csv").write_text("x,kind\n" + rows, encoding="utf-8")
    in_latin_1("train", "rows.csv", "-t", "kind", "-o", "net.json")
    assert in_latin_1("predict", "net.json", "rows.csv", "--on", "float").split() == [
        text.encode() for text in ["kind", *"Ω" * 10, *"é" * 10]
    ]
    cache = shell("doctor", PYTHONIOENCODING="latin-1", RBFHIL_CACHE="Ωé").stdout
    assert cache.endswith("\\u03a9é.\n".encode("latin-1"))


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the limit")
@pytest.mark.parametrize("backend", ["icarus", "cxxrtl"])  # each has a Yosys of its own
def test_too_little_address_space_for_yosys_is_explained(tmp_path, case, shell, backend):
    finished = shell(
        *("predict", *case, "--on", backend),
        before=lambda: resource.setrlimit(resource.RLIMIT_AS, (4 << 30, 4 << 30)),
        RBFHIL_CACHE=tmp_path / "cache",
        **dict.fromkeys(("OMP_NUM_THREADS", "POLARS_MAX_THREADS", "MALLOC_ARENA_MAX"), 1),
    )
    assert finished.returncode == 2
    assert b"ulimit -v" in finished.stderr
    assert b"Traceback" not in finished.stderr


class TestOnWindows:
    @pytest.fixture(autouse=True)
    def windows_with_icarus_and_no_compiler(self, monkeypatch):
        monkeypatch.setattr("rbfhil.sim.tools.sys", type("sys", (), {"platform": "win32"}))
        monkeypatch.setattr(Tool, "find", lambda tool: "x" if tool.program == "iverilog" else None)

    def test_rtl_needs_no_unix_socket(self):
        assert On("rtl").resolved().backend == "amaranth"

    def test_what_needs_unix_says_so(self, case):
        assert_refused(rbfhil("predict", *case, "--on", "icarus"), "WSL")
        assert_refused(rbfhil("virtual-board", case[0]), "WSL")
        assert "WSL" in json.loads(rbfhil("doctor", "--json").stdout)["tools"][0]["remedy"]

    @pytest.mark.parametrize(
        ("cause", "explanation"),
        [
            ("FileNotFoundError(2, 'Das System kann die Datei nicht finden.', None, 2)", "no such"),
            ("PermissionError(13, 'Access is denied.', None, 5)", "another program has it"),
            ("OSError(22, 'The parameter is incorrect.', None, 87)", "not a serial port"),
        ],
    )
    def test_a_port_that_does_not_open_is_explained(self, case, monkeypatch, cause, explanation):
        def as_pyserial_does(port, *settings, **more):
            raise serial.SerialException(f"could not open port {port!r}: {cause}")

        monkeypatch.setattr(serial, "Serial", as_pyserial_does)
        assert_refused(rbfhil("predict", *case, "--on", "board", "--port", "COM7"), explanation)
