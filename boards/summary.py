"""The record that a build leaves in its folder."""

from pathlib import Path
from typing import Any

from rbfhil.boards.board import Board, Resources
from rbfhil.model.support.errors import InputError
from rbfhil.model.support.files import StrPath
from rbfhil.model.support.schema import Schema, parse_json

SUMMARY_FILE = "build.json"


class Summary(Schema):
    """What a build made. `fmax_mhz` and `used` are None if the vendor's tool has yet to run."""

    board: Board
    #: The fields of the core's `Geometry`.
    geometry: dict[str, Any]
    #: The file's name within the folder.
    bitstream: str
    lanes: int
    clock_mhz: float
    fmax_mhz: float | None
    used: Resources | None
    #: From a sample's first input to its last output.
    latency_cycles: int
    #: Of a `universal` campaign on the network built for, with the link's share of the time.
    #: An exported core's is its own, at full speed.
    inferences_per_second: float
    #: The SHA-256 of the exported core that the bitstream holds, if it holds one.
    core: str | None = None


def load_summary(folder: StrPath) -> Summary:
    path = Path(folder) / SUMMARY_FILE
    if not path.is_file():
        raise InputError(f"{folder} holds no build. Make one with `rbfhil build NET -o {folder}`.")
    return parse_json(Summary, path, "build summary")
