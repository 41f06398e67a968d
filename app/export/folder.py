"""Putting a core's files in a folder."""

from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from numpy.typing import ArrayLike

from rbfhil.boards.board import Part
from rbfhil.boards.fitting.core import Fit
from rbfhil.export.core import DEFAULT_NAME, check_name, make_core
from rbfhil.export.documents import LOADING_SUFFIXES, SUFFIXES, document
from rbfhil.export.manifest import is_exported, manifest_text
from rbfhil.export.rows import rounding_errors
from rbfhil.export.vectors import make_vectors
from rbfhil.model.network import Network
from rbfhil.model.numbers.formats import DEFAULT_BITS
from rbfhil.model.support.arguments import argument, whole_number
from rbfhil.model.support.errors import InputError
from rbfhil.model.support.files import StrPath, replacing

MOST_ROWS = 100_000


@dataclass(frozen=True)
class ExportedCore:
    module: str
    protect: str
    bits: int
    lanes: int
    inputs_per_cycle: int
    #: From a row's last input transfer to its first output transfer. The testbench checks both.
    latency_cycles: int
    cycles_per_row: int
    test_rows: int
    fault_trials: int
    #: About the RMS error that the words add to each output, in the data's units.
    rounding_errors: tuple[float, ...]
    #: The SHA-256 of the Verilog.
    digest: str
    verilog: Path
    data_sheet: Path
    scales: Path
    testbench: Path
    stimulus: Path
    expected: Path
    fusesoc: Path
    manifest: Path
    #: Only a loadable core has these.
    port_header: Path | None = None
    words_header: Path | None = None
    words: Path | None = None
    #: With a board: its `resources`, `fmax_mhz`, `latency_us` and `rows_per_second` there.
    part: Fit | None = None

    def to_dict(self) -> dict[str, object]:
        entries = (vars(self) | {"part": self.part and self.part.to_dict()}).items()
        return {k: str(v) if isinstance(v, Path) else v for k, v in entries if v is not None}


def export_core(
    network: Network,
    folder: StrPath,
    x: ArrayLike | None = None,
    *,
    name: str = DEFAULT_NAME,
    board: Part | StrPath | None = None,
    protect: str = "none",
    fault_registers: bool = False,
    loadable: bool = False,
    checked_ports: bool = False,
    bits: int = DEFAULT_BITS,
    lanes: int | None = None,
    inputs_per_cycle: int = 1,
    rows: int = 64,
    max_rounding: float | None = None,
) -> ExportedCore:
    """Write a network as a Verilog core, with its data sheet, testbench and manifest.

    Args:
        network: The network, whose words the core holds from power-up.
        folder: Takes the files. Those of an earlier export with this `name` are replaced or
            removed, and no others.
        x: Rows of inputs to take the test vectors from; without it they are generated.
        name: The Verilog module's name, and the stem of the files' names.
        board: A board's name or file. The core is placed and routed for its FPGA, or refused if it
            does not fit.
        protect: With "detect" the core announces any single fault of its own, and with "correct"
            it outvotes it.
        fault_registers: Include the registers that inject faults.
        loadable: Include an AXI4-Lite port that loads any network of the same shape, and write
            this network's words and a C loader for it.
        checked_ports: Give a protected core's streams check signals, and add a heartbeat.
        bits, max_rounding: As in `Campaign`.
        lanes: How many units work in parallel; by default 4, or as many of those as fit `board`,
            and never more than the units.
        inputs_per_cycle: The input words in one transfer; never more than the inputs.
        rows: How many rows the test vectors hold, besides the extremes.
    """
    check_name(name)
    rows = whole_number("rows", rows, 1)
    if rows > MOST_ROWS:
        raise InputError(f"{rows:,} rows of test vectors are more than the limit of {MOST_ROWS:,}.")
    paths = {
        role: Path(folder, name + suffix) for role, suffix in (SUFFIXES | LOADING_SUFFIXES).items()
    }
    unwanted = [] if loadable else [paths.pop(role) for role in LOADING_SUFFIXES]
    for path in paths.values():
        _refuse_foreign(path)

    x = None if x is None else network.input_rows(x)
    core = make_core(
        network,
        board,
        name=name,
        bits=bits,
        max_rounding=max_rounding,
        lanes=lanes,
        inputs_per_cycle=inputs_per_cycle,
        fault_registers=fault_registers,
        protect=protect,
        loadable=loadable,
        checked_ports=checked_ports,
    )
    design = core.spec
    vectors, errors = make_vectors(design, x, rows), rounding_errors(design.quantised)
    texts = {"verilog": core.verilog, "manifest": manifest_text(core)}
    for role in paths.keys() - texts.keys():
        texts[role] = document(role, design, name, vectors, core=core, rounding_errors=errors)

    # No file takes its place until all have been written.
    with ExitStack() as stack:
        for role, path in paths.items():
            stack.enter_context(replacing(path)).write_text(texts[role], "utf-8", newline="\n")
        for path in filter(is_exported, unwanted):  # they would pass for this core's
            path.unlink()
    return ExportedCore(
        name,
        protect,
        bits,
        design.geometry.lanes,
        design.geometry.inputs_per_cycle,
        design.latency,
        design.row_cycles,
        vectors.sound_rows,
        len(vectors.trials),
        errors,
        core.digest,
        **paths,
        part=core.fit,
    )


def _refuse_foreign(path: Path) -> None:
    if path.exists() and not is_exported(path):
        raise InputError(
            f"{path} is in the way, and is not from an earlier export. "
            f"Move it, or choose another folder or {argument('name')}."
        )
