"""Finding and running the outside programs that rbfhil uses."""

import shutil
import subprocess
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from rbfhil.model.errors import ToolError
from rbfhil.model.files import StrPath

_LINES_SHOWN = 12


@dataclass(frozen=True)
class Tool:
    program: str
    needed_for: str
    how_to_get: str

    def find(self) -> str | None:
        """Programs from pip lie beside Python, which need not be on the PATH."""
        beside_python = str(Path(sys.executable).parent)
        return shutil.which(self.program, path=beside_python) or shutil.which(self.program)

    def require(self) -> str:
        if (path := self.find()) is None:
            raise ToolError(
                f"{self.program} was not found, and {self.needed_for} needs it. {self.how_to_get}"
            )
        return path

    def run(
        self,
        arguments: Sequence[StrPath],
        folder: Path | None = None,
        environment: Mapping[str, str] | None = None,
    ) -> str:
        """Everything that the program prints. If it fails, the error holds the last lines."""
        finished = subprocess.run(
            [self.require(), *arguments],
            cwd=folder,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            errors="replace",
            check=False,
        )
        if finished.returncode:
            raise ToolError(f"{self.program} failed:\n{last_lines(finished.stdout)}")
        return finished.stdout


def last_lines(log: str) -> str:
    return "\n".join(log.strip().splitlines()[-_LINES_SHOWN:])
