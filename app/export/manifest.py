"""The manifest, which makes an exported core's folder something that commands can take."""

from pathlib import Path
from typing import Literal, Self

from rbfhil.boards.fitting.core import Fit
from rbfhil.export import MANIFEST_FORMAT, MANIFEST_SUFFIX
from rbfhil.export.core import Core, CoreRecord, check_name, verilog_digest
from rbfhil.export.documents import MARK, SUFFIXES, mark
from rbfhil.hdl.ip.choice import core_spec
from rbfhil.model.network import Network
from rbfhil.model.network.file import NetworkDocument
from rbfhil.model.numbers.quantise import quantise
from rbfhil.model.support.errors import InputError
from rbfhil.model.support.files import StrPath
from rbfhil.model.support.schema import Schema, parse_json, sealed_json


class _Options(Schema):
    lanes: int
    inputs_per_cycle: int
    fault_registers: bool
    protect: str
    loadable: bool
    checked_ports: bool = False


class CoreDocument(Schema):
    """A `CoreRecord` in a file."""

    module: str
    verilog_sha256: str
    bits: int
    max_rounding: float | None = None
    options: _Options
    tools: dict[str, str]
    fit: Fit | None = None
    network: NetworkDocument

    @classmethod
    def of(cls, core: CoreRecord) -> Self:
        shared = {name: getattr(core, name) for name in ("module", "max_rounding", "tools", "fit")}
        sizes = {"bits": core.spec.geometry.bits, "options": core.spec.options}
        named = {"verilog_sha256": core.digest, "network": core.network.to_dict()}
        return cls.model_validate(shared | sizes | named)

    def record(self) -> CoreRecord:
        check_name(self.module)
        words = quantise(self.network.built(Network), self.bits, max_rounding=self.max_rounding)
        spec = core_spec(words, **dict(self.options))
        named = self.module, self.max_rounding, self.verilog_sha256
        return CoreRecord(spec, *named, self.tools, self.fit)


class _Manifest(Schema):
    origin: str
    format: Literal["rbfhil-core"]
    version: Literal[1]
    core: CoreDocument


def manifest_text(core: Core) -> str:
    document = CoreDocument.of(core)
    return sealed_json(_Manifest(origin=mark(), format=MANIFEST_FORMAT, version=1, core=document))


def core_files(path: StrPath) -> tuple[Path, Path]:
    """The manifest and the Verilog of the core at `path`, which is as for `load_core`."""
    suffix, path = MANIFEST_SUFFIX, Path(path)
    found = sorted(path.glob(f"[!.]*{suffix}")) if path.is_dir() else [path] * path.is_file()
    if not found or not found[0].name.endswith(suffix):
        raise InputError(
            f"{path} is no exported core: that is a folder with a file that ends in {suffix}. "
            "`rbfhil export` writes one. Export an older core again to give it one."
        )
    if len(found) > 1:
        names = ", ".join(map(str, found))
        raise InputError(f"{path} holds {len(found)} cores. Name one by its manifest: {names}.")
    return found[0], found[0].with_name(found[0].name.removesuffix(suffix) + SUFFIXES["verilog"])


def is_exported(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return MARK.encode() in file.read(200)


def exported_beside(path: StrPath) -> tuple[Path, ...]:
    """The files of the core at `path`, and those of any other in its folder."""
    manifest, verilog = core_files(path)
    return manifest, verilog, *filter(is_exported, manifest.parent.iterdir())


def load_core(path: StrPath) -> Core:
    """The core that `export_core` wrote, if its Verilog has not been changed since.

    `path` is its folder, or its manifest where the folder holds several cores.
    """
    manifest, source = core_files(path)
    record = parse_json(_Manifest, manifest, "manifest", sealed=True).core.record()
    if not source.is_file():
        raise InputError(f"{source}, the core's Verilog, is missing. Export the core again.")
    verilog = source.read_text(encoding="utf-8-sig", errors="replace")
    if verilog_digest(verilog) != record.digest:
        raise InputError(
            f"{source} has been changed since it was exported, so {manifest.name} no longer "
            "describes it. Put the exported file back, or export the core again."
        )
    return Core(**vars(record), verilog=verilog)
