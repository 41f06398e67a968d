"""The result file: a campaign's figures, with all that it takes to run the campaign again."""

import os
import platform
from dataclasses import asdict, dataclass, replace
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any, Literal

from numpy.typing import ArrayLike

from rbfhil import data as data_files
from rbfhil.data.options import AUTOMATIC, ReadOptions
from rbfhil.model.campaign import Campaign
from rbfhil.model.campaign.readings import block_table
from rbfhil.model.campaign.result import Result
from rbfhil.model.network import Network
from rbfhil.model.network.file import NetworkDocument
from rbfhil.model.support.errors import InputError
from rbfhil.model.support.files import StrPath, refuse_overwriting, write_text
from rbfhil.model.support.schema import Schema, parse_json
from rbfhil.running.backends import BackendKind, recorded_backend
from rbfhil.running.provenance import Settings, data_digest, to_json

RESULT_FORMAT = "rbfhil-result"


class _Data(Schema):
    #: From the result file's folder, so that the two can move together.
    path: str | None
    options: ReadOptions
    rows: int
    digest: str


class _Figures(Schema, extra="allow"):
    backend: str
    worst_trial: int | None = None
    tolerances: list[float | None] | None = None


class _Document(Schema):
    format: Literal["rbfhil-result"]
    version: Literal[1, 2, 3]
    versions: dict[str, str]
    result: _Figures
    settings: Settings
    data: _Data
    network: NetworkDocument
    every_trial: dict[str, list[Any]] | None = None
    repair: tuple[list[list[float]], list[list[float]]] | None = None


@dataclass(frozen=True, eq=False)
class SavedResult:
    """A result file's contents, as `load_result` returns them.

    Attributes:
        figures: The figures, as `Result.to_dict` gave them.
        network, settings: The campaign's network, and its other fields but for the rows.
        versions: The versions of the software that ran it.
        every_trial: Columns with one row for each trial, if they were kept.
        data_path, read_options: The file that the rows came from, and how it was read.
        data_digest: A hash of the rows, by which `campaign` knows them again.
        repair: The rows `(x, y)` that its trials were repaired from, if they were.
    """

    figures: dict[str, Any]
    network: Network
    settings: Settings
    versions: dict[str, str]
    every_trial: dict[str, list[Any]] | None
    data_path: Path | None
    read_options: ReadOptions
    data_digest: str
    repair: tuple[Any, Any] | None = None

    @property
    def backend(self) -> BackendKind:
        return recorded_backend(self.figures["backend"], in_version_1="ran_on" not in self.figures)

    @property
    def ran_on(self) -> str:
        """What ran the campaign, in plain words, as far as the file tells."""
        return self.backend.ran_on

    def campaign(self, data: StrPath | tuple[ArrayLike, ArrayLike] | None = None) -> Campaign:
        """Make the campaign again. If its rows have moved, `data` is their file or `(x, y)`."""
        if data is None:
            if self.data_path is None or not self.data_path.is_file():
                place = (
                    "names no data file" if self.data_path is None else f"needs {self.data_path}"
                )
                raise InputError(f"The result {place}. Give the data that it was made from.")
            data = self.data_path
        name = "These rows"
        if not isinstance(data, tuple):
            name = f"The rows of {data}"
            data = data_files.read_samples(data, self.network, options=self.read_options)
        # Early files may list a fault twice, which was injected once.
        settings = replace(self.settings, chosen=tuple(dict.fromkeys(self.settings.chosen)))
        given: dict[str, Any] = {**vars(settings), "repair": self.repair}
        given["anchor_repair"] |= self.repair is None
        rows: tuple[Any, Any] = data
        campaign = Campaign(self.network, *rows, **given)
        if data_digest(campaign.x, campaign.y) != self.data_digest:
            raise InputError(f"{name} differ from those that the result was made from.")
        # The result was judged by the tolerances that it records, whatever the default is now.
        recorded = self.figures.get("tolerances") or [None]
        if None in recorded or recorded == campaign.tolerances.tolist():
            return campaign
        return replace(campaign, tolerance=recorded)


def software_versions() -> dict[str, str]:
    packages = ("rbfhil", "numpy", "numba", "scipy", "amaranth")
    return {name: version(name) for name in packages} | {"python": platform.python_version()}


def save_result(
    result: Result,
    path: StrPath,
    *,
    data_path: StrPath | None = None,
    options: ReadOptions = AUTOMATIC,
) -> None:
    """Write `result` to the JSON file `path`, with all it takes to run the campaign again.

    The rows are not stored: `data_path` names their file, and `options` says how it was read.
    Only the rows that a campaign repairs from are written into the file.

    Example:
        >>> save_result(run(campaign), "result.json")
        >>> load_result("result.json").campaign((x, y)).trials
        10
    """
    campaign, folder = result.campaign, Path(path).resolve().parent
    refuse_overwriting([path], [data_path])
    relative = data_path and Path(os.path.relpath(Path(data_path).resolve(), folder)).as_posix()
    settings = Settings.of(campaign)
    # The lowest version whose releases replay these very trials.
    is_newer = campaign.is_conditioned or campaign.repair or campaign.protection.announces
    summary = {
        "format": RESULT_FORMAT,
        "version": 3 if settings.anchor_repair or options.grid else 2 if is_newer else 1,
        "written": datetime.now(UTC).isoformat(timespec="seconds"),
        "versions": software_versions(),
        "result": result.to_dict(),
        "settings": settings.to_dict() | {"precision": result.wanted_precision},
        "data": {
            "path": relative,
            "options": asdict(options),
            "rows": campaign.samples,
            "digest": data_digest(campaign.x, campaign.y),
        },
    }
    bulk = {
        "network": campaign.network.to_dict(),
        "blocks": result.tally and block_table(campaign, result.tally),
        "every_trial": result.every_trial,
        **({} if campaign.repair is None else {"repair": campaign.repair}),
    }
    # The summary is laid out for reading, and each of the long parts takes one line.
    lines = "".join(f',\n  "{key}": {to_json(value)}' for key, value in bulk.items())
    write_text(path, to_json(summary, indent=2).removesuffix("\n}") + lines + "\n}\n")


def load_result(path: StrPath) -> SavedResult:
    """Read the result file `path`, which `save_result` or `rbfhil campaign -o` wrote."""
    document = parse_json(_Document, Path(path), "result file")
    data = document.data
    return SavedResult(
        document.result.model_dump(exclude_unset=True),
        document.network.built(Network),
        document.settings,
        document.versions,
        document.every_trial,
        None if data.path is None else (Path(path).resolve().parent / data.path).resolve(),
        data.options,
        data.digest,
        document.repair,
    )


class _AnyFile(Schema):
    format: str | None = None


def is_result_file(path: Path) -> bool:
    return parse_json(_AnyFile, path, "result or network file").format == RESULT_FORMAT
