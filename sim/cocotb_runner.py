"""Builds Verilog for Icarus or Verilator, runs cocotb testbenches on it, and carries the bus."""

import json
import logging
import shutil
import time
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from importlib.metadata import version
from multiprocessing.connection import Client, Connection
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from cocotb_tools.check_results import get_results
from cocotb_tools.config import libs_dir
from cocotb_tools.runner import Icarus, Runner, Verilator

from rbfhil.hdl.bus import Bus
from rbfhil.hdl.tools import last_lines
from rbfhil.model.errors import DeviceError, ToolError
from rbfhil.model.files import cached, digest, replacing
from rbfhil.sim.tools import ICARUS, verilator_version
from rbfhil.sim.transport import SOCKET_VARIABLE, still_busy

logger = logging.getLogger(__name__)
_WAVE_FILE = "dump.vcd"


@dataclass(frozen=True)
class Build:
    """A design compiled for one simulator."""

    simulator: str
    top: str
    folder: Path
    waves: bool

    def test(self, module: str, scratch: Path, environment: Mapping[str, str]) -> None:
        """Run the cocotb tests of `module`, and raise unless some ran and all passed."""
        log, results = scratch / "simulation.log", scratch / "results.xml"
        icarus = self.simulator == "icarus"
        try:
            _runner(self.simulator).test(
                module,
                self.top,
                hdl_toplevel_lang="verilog",
                build_dir=self.folder,
                test_dir=scratch,
                extra_env=environment,
                # -n: Ctrl-C ends the simulation, where it would wait at a prompt.
                test_args=["-n"] if icarus else [],
                waves=self.waves,
                log_file=log,
                results_xml=str(results),
            )
            ran, failed = get_results(results)
        except (RuntimeError, SystemExit):  # the runner leaves by either
            ran, failed = 0, 0
        if failed or not ran:
            raise ToolError(f"The {self.simulator} simulation failed:\n{_tail(log)}")


class _IcarusWithVcd(Icarus):
    """cocotb's own would write FST, through a module that needs SystemVerilog."""

    def _get_sim_cmd_suffix(self) -> list[str]:
        return ["-vcd"]


def _runner(simulator: str) -> Runner:
    runner = _IcarusWithVcd() if simulator == "icarus" else Verilator()
    runner.log.disabled = True
    return runner


def _tail(log: Path) -> str:
    return last_lines(log.read_text(errors="replace")) if log.exists() else "It did not start."


def build(
    simulator: str,
    sources: Sequence[Path],
    top: str,
    waves: bool = False,
    build_arguments: Sequence[str] = (),
) -> Build:
    tool = ICARUS.run(["-V"]).splitlines()[0] if simulator == "icarus" else verilator_version()

    def compile_into(folder: Path) -> None:
        if simulator == "icarus":
            # As SystemVerilog, Yosys's `always @*` blocks would stay unknown from time zero.
            arguments = ["-g2005"]
            if waves:
                (folder / "dump.v").write_text(
                    f'module dump; initial begin $dumpfile("{_WAVE_FILE}"); $dumpvars(0, {top}); '
                    "end endmodule\n"
                )
                arguments += ["-s", "dump", str(folder / "dump.v")]
        else:
            logger.info("Compiling the design with Verilator, once for this geometry.")
            # Only the ports are public, which lets Verilator optimise all the rest.
            (folder / "ports.vlt").write_text(
                f'`verilator_config\npublic_flat_rw -module "{top}" -var "*"\n'
            )
            arguments = [
                "--no-public-flat-rw",
                str(folder / "ports.vlt"),
                "-Wno-fatal",
                "-Wno-lint",
            ]
        try:
            _runner(simulator).build(
                sources=sources,
                hdl_toplevel=top,
                build_dir=folder,
                build_args=[*arguments, *build_arguments],
                timescale=("1ns", "1ps"),
                waves=waves and simulator != "icarus",
                log_file=folder / "build.log",
            )
        except RuntimeError:
            raise ToolError(f"{simulator} failed:\n{_tail(folder / 'build.log')}") from None

    settings = repr((tool, version("cocotb"), str(libs_dir), top, waves, build_arguments))
    key = digest(settings, Path(__file__).read_bytes(), *(path.read_bytes() for path in sources))
    return Build(simulator, top, cached(simulator, key, compile_into), waves)


class _TestbenchBus:
    def __init__(self, testbench: Connection) -> None:
        self._testbench = testbench

    def _call(self, *request: object) -> Any:
        try:
            self._testbench.send_bytes(json.dumps(request).encode())
            return json.loads(self._testbench.recv_bytes())
        except (EOFError, OSError):
            raise DeviceError("The simulator has stopped.") from None

    def write(self, address: int, words: Sequence[int]) -> None:
        self._call("write", address, list(words))

    def read(self, address: int, count: int) -> list[int]:
        return list(self._call("read", address, count))

    def wait(self, cycles: int) -> None:
        if not self._call("wait", cycles):
            raise still_busy(cycles)


@contextmanager
def open_cocotb(
    simulator: str,
    sources: Sequence[Path],
    top: str,
    waves: Path | None = None,
    build_arguments: Sequence[str] = (),
) -> Iterator[Bus]:
    """The bus of any Verilog with the core's ports. `waves` takes a VCD file."""
    design = build(simulator, sources, top, waves is not None, build_arguments)
    with TemporaryDirectory(prefix="rbfhil-") as name, ThreadPoolExecutor(2) as background:
        scratch = Path(name)
        address = str(scratch / "bus")
        simulation = background.submit(
            design.test, "rbfhil.sim.testbench", scratch, {SOCKET_VARIABLE: address}
        )
        # In the background too, so that an interrupt still ends with a call and a goodbye.
        call = background.submit(_connect, address, simulation)
        try:
            try:
                yield _TestbenchBus(call.result())
            finally:
                call.result().close()
        except DeviceError:
            simulation.result()  # its log says more than a closed socket does
            raise
        simulation.result()
        if waves is not None:
            with replacing(waves) as target:
                shutil.move(scratch / _WAVE_FILE, target)


def _connect(address: str, simulation: Future[None]) -> Connection:
    while not simulation.done():
        with suppress(FileNotFoundError, ConnectionRefusedError):
            return Client(address)
        time.sleep(0.01)
    raise DeviceError("The simulator has stopped.")
