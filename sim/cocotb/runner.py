"""Builds Verilog for Icarus or Verilator, runs cocotb testbenches on it, and carries the bus."""

import json
import logging
import shutil
import subprocess
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.metadata import version
from multiprocessing.connection import Connection, Pipe
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from cocotb_tools.config import libs_dir

from rbfhil.hdl.bus import READ_LATENCY
from rbfhil.hdl.host.bus import Bus
from rbfhil.model.support.errors import DeviceError
from rbfhil.model.support.files import StrPath, cached, digest, replacing
from rbfhil.sim.cocotb.process import call_runner
from rbfhil.sim.tools import ICARUS, require_unix, verilator_version
from rbfhil.sim.transport import still_busy

logger = logging.getLogger(__name__)
_WAVE_FILE = "dump.vcd"
#: Icarus cuts the command that holds its temporary files' names short, so they go in its folder.
_SHORT_TMPDIR = dict.fromkeys(("TMP", "TMPDIR", "TEMP"), ".")


def _icarus_arguments(folder: Path, top: str, waves: bool) -> list[str]:
    # As SystemVerilog, Yosys's `always @*` blocks would stay unknown from time zero.
    if not waves:
        return ["-g2005"]
    dump = (
        f'module dump; initial begin $dumpfile("{_WAVE_FILE}"); $dumpvars(0, {top}); end endmodule'
    )
    (folder / "dump.v").write_text(dump + "\n")
    return ["-g2005", "-s", "dump", str(folder / "dump.v")]


def _verilator_arguments(folder: Path, top: str, waves: bool) -> list[str]:
    logger.info("Compiling the design with Verilator, once for this geometry.")
    # Only the ports are public, which lets Verilator optimise all the rest.
    ports = folder / "ports.vlt"
    ports.write_text(f'`verilator_config\npublic_flat_rw -module "{top}" -var "*"\n')
    return ["--no-public-flat-rw", str(ports), "-Wno-fatal", "-Wno-lint"]


class _Simulator(NamedTuple):
    version: Callable[[], str]
    build_arguments: Callable[[Path, str, bool], list[str]]
    #: Whether cocotb sets up the waveform. Its dump module for Icarus would need SystemVerilog.
    cocotb_dumps: bool = True
    test_arguments: tuple[str, ...] = ()
    last_argument: str = ""


_SIMULATORS = {
    # -n: Ctrl-C ends the simulation, where it would wait at a prompt. -vcd: cocotb asks for FST.
    "icarus": _Simulator(
        lambda: ICARUS.run(["-V"]).splitlines()[0], _icarus_arguments, False, ("-n",), "-vcd"
    ),
    "verilator": _Simulator(verilator_version, _verilator_arguments),
}


@dataclass(frozen=True)
class Build:
    """A design compiled for one simulator."""

    simulator: str
    top: str
    folder: Path
    waves: bool

    def test(
        self,
        module: str,
        scratch: Path,
        environment: Mapping[str, str],
        stdin: int = subprocess.DEVNULL,
    ) -> None:
        """Run the cocotb tests of `module`, and raise unless some ran and all passed."""
        own = _SIMULATORS[self.simulator]
        arguments = {
            "test_module": module,
            "hdl_toplevel": self.top,
            "hdl_toplevel_lang": "verilog",
            "build_dir": self.folder,
            "test_dir": scratch,
            "test_args": own.test_arguments,
            "waves": self.waves,
        }
        variables = {**environment, "SIM_CMD_SUFFIX": own.last_argument}
        call_runner(self.simulator, "test", arguments, scratch / "simulation.log", variables, stdin)


def build(
    simulator: str,
    sources: Sequence[Path],
    top: str,
    waves: bool = False,
    build_arguments: Sequence[str] = (),
) -> Build:
    own = _SIMULATORS[simulator]

    def compile_into(folder: Path) -> None:
        request = {
            "sources": sources,
            "hdl_toplevel": top,
            "build_dir": folder,
            "build_args": [*own.build_arguments(folder, top, waves), *build_arguments],
            "timescale": ("1ns", "1ps"),
            "waves": waves and own.cocotb_dumps,
        }
        call_runner(simulator, "build", request, folder / "build.log", _SHORT_TMPDIR)

    settings = repr((own.version(), version("cocotb"), str(libs_dir), top, waves, build_arguments))
    key = digest(settings, Path(__file__).read_bytes(), *(path.read_bytes() for path in sources))
    return Build(simulator, top, cached(simulator, key, compile_into), waves)


class _TestbenchBus:
    def __init__(self, testbench: Connection, read_latency: int) -> None:
        self._testbench, self._read_latency = testbench, read_latency

    def _call(self, *request: object) -> Any:
        try:
            self._testbench.send_bytes(json.dumps(request).encode())
            return json.loads(self._testbench.recv_bytes())
        except EOFError, OSError:
            raise DeviceError("The simulator has stopped.") from None

    def write(self, address: int, words: Sequence[int]) -> None:
        self._call("write", address, list(words))

    def read(self, address: int, count: int) -> list[int]:
        return list(self._call("read", address, count, self._read_latency))

    def wait(self, cycles: int) -> None:
        if not self._call("wait", cycles):
            raise still_busy(cycles)


@contextmanager
def open_cocotb(
    simulator: str,
    sources: Sequence[Path],
    top: str,
    waves: StrPath | None = None,
    build_arguments: Sequence[str] = (),
    read_latency: int = READ_LATENCY,
) -> Iterator[Bus]:
    """The bus of any Verilog with the core's ports. `waves` takes a VCD file."""
    require_unix(f"Simulating with {simulator}")
    design = build(simulator, sources, top, waves is not None, build_arguments)
    # A pair of sockets has no address, so no limit on a path's length applies and nobody else
    # can call. The testbench has its end as standard input.
    driver_end, testbench_end = Pipe()

    def simulate(scratch: Path) -> None:
        with testbench_end:
            design.test("rbfhil.sim.cocotb.testbench", scratch, {}, testbench_end.fileno())

    with TemporaryDirectory(prefix="rbfhil-") as scratch, ThreadPoolExecutor(1) as background:
        try:
            with driver_end:
                simulation = background.submit(simulate, Path(scratch))
                yield _TestbenchBus(driver_end, read_latency)
        except DeviceError:
            simulation.result()  # its log says more than a closed socket does
            raise
        simulation.result()
        if waves is not None:
            with replacing(waves) as target:
                shutil.move(Path(scratch, _WAVE_FILE), target)
