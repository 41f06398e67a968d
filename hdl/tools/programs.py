"""Finding and running the outside programs that rbfhil uses."""

import re
import shutil
import subprocess
import sys
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from rbfhil.hdl.tools.background import stop_if_abandoned
from rbfhil.model.support.errors import ToolError
from rbfhil.model.support.files import StrPath

_LINES_SHOWN = 12
_SECONDS_BETWEEN_CHECKS = 0.1
#: What Wasmtime says, which runs Yosys and nextpnr.
_OUT_OF_MEMORY = re.compile(r"mmap failed|memory allocation of \d+ bytes failed")


@dataclass(frozen=True)
class Tool:
    program: str
    needed_for: str
    how_to_get: str

    def find(self) -> str | None:
        """The program's path, if any. Those from pip lie beside Python, perhaps off the PATH."""
        beside_python = str(Path(sys.executable).parent)
        return shutil.which(self.program, path=beside_python) or shutil.which(self.program)

    def require(self) -> str:
        if (path := self.find()) is None:
            raise ToolError(
                f"{self.program} was not found, and {self.needed_for} needs it. {self.how_to_get}"
            )
        return path

    def run(self, arguments: Sequence[StrPath], folder: Path | None = None) -> str:
        """Everything that the program prints. If it fails, the error holds the last lines."""
        if (finished := self.attempt(arguments, folder)).returncode:
            raise failure(self.program, finished.stdout)
        return finished.stdout

    def attempt(
        self, arguments: Sequence[StrPath], folder: Path | None = None
    ) -> subprocess.CompletedProcess[str]:
        with subprocess.Popen(
            [self.require(), *arguments],
            cwd=folder,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            errors="replace",
        ) as program:
            try:
                log = _output_of(program)
            finally:
                program.kill()  # does nothing to one that has ended
        return subprocess.CompletedProcess(program.args, program.returncode, log)


def _output_of(program: subprocess.Popen[str]) -> str:
    while True:
        stop_if_abandoned()
        with suppress(subprocess.TimeoutExpired):
            return program.communicate(timeout=_SECONDS_BETWEEN_CHECKS)[0]


def failure(program: str, log: str) -> ToolError:
    """The error for a program that has failed after printing `log`."""
    if _OUT_OF_MEMORY.search(log):
        return ToolError(
            f"{program} could not get the memory that it asked for. It runs as WebAssembly, "
            "which reserves over 4 GB of address space and uses little of it. Lift the limit "
            "(`ulimit -v unlimited`), or have the job limited by resident memory instead."
        )
    return ToolError("\n".join([f"{program} failed:", *log.strip().splitlines()[-_LINES_SHOWN:]]))
