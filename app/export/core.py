"""Choosing the design, and putting its files in a folder."""

import re
from contextlib import ExitStack
from dataclasses import asdict, dataclass
from pathlib import Path

from numpy.typing import ArrayLike

from rbfhil.export.documents import MARK, documents
from rbfhil.export.rows import rounding_errors
from rbfhil.export.vectors import make_vectors
from rbfhil.hdl.ip.choice import core_spec
from rbfhil.model.network import Network
from rbfhil.model.numbers.formats import DEFAULT_BITS
from rbfhil.model.numbers.quantise import quantise
from rbfhil.model.support.arguments import argument, whole_number
from rbfhil.model.support.errors import InputError
from rbfhil.model.support.files import StrPath, replacing

MOST_ROWS = 100_000
_NAME = re.compile(r"[A-Za-z][A-Za-z0-9_]{0,63}")
_SUFFIXES = {
    "verilog": ".v",
    "data_sheet": ".md",
    "scales": "_scales.json",
    "testbench": "_tb.v",
    "stimulus": "_stimulus.hex",
    "expected": "_expected.hex",
}
_LOADING_SUFFIXES = {"port_header": "_port.h", "words_header": "_words.h", "words": "_words.json"}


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
    verilog: Path
    data_sheet: Path
    scales: Path
    testbench: Path
    stimulus: Path
    expected: Path
    #: Only a loadable core has these.
    port_header: Path | None = None
    words_header: Path | None = None
    words: Path | None = None

    def to_dict(self) -> dict[str, object]:
        entries = asdict(self).items()
        return {k: str(v) if isinstance(v, Path) else v for k, v in entries if v is not None}


def export_core(
    network: Network,
    folder: StrPath,
    x: ArrayLike | None = None,
    *,
    name: str = "rbf_core",
    protect: str = "none",
    fault_registers: bool = False,
    loadable: bool = False,
    bits: int = DEFAULT_BITS,
    lanes: int | None = None,
    inputs_per_cycle: int = 1,
    rows: int = 64,
    max_rounding: float | None = None,
) -> ExportedCore:
    """Write a network as a Verilog core, with its data sheet, test vectors and testbench.

    Args:
        network: The network, whose words the core holds from power-up.
        folder: Takes the files. Those of an earlier export with this `name` are replaced or
            removed, and no others.
        x: Rows of inputs to take the test vectors from; without it they are generated.
        name: The Verilog module's name, and the stem of the files' names.
        protect: With "detect" the core announces any single fault of its own, and with "correct"
            it outvotes it.
        fault_registers: Include the registers that inject faults.
        loadable: Include an AXI4-Lite port that loads any network of the same shape, and write
            this network's words and a C loader for it.
        bits, max_rounding: As in `Campaign`.
        lanes: How many units work in parallel; by default 4, and never more than the units.
        inputs_per_cycle: The input words in one transfer; never more than the inputs.
        rows: How many rows the test vectors hold, besides the extremes.
    """
    if not _NAME.fullmatch(name):
        raise InputError(
            f"{name!r} cannot name a module. Use a letter, then up to 63 letters, digits and '_'."
        )
    rows = whole_number("rows", rows, 1)
    if rows > MOST_ROWS:
        raise InputError(f"{rows:,} rows of test vectors are more than the limit of {MOST_ROWS:,}.")
    paths = {
        role: Path(folder, name + suffix)
        for role, suffix in (_SUFFIXES | _LOADING_SUFFIXES).items()
    }
    unwanted = [] if loadable else [paths.pop(role) for role in _LOADING_SUFFIXES]
    for path in paths.values():
        _refuse_foreign(path)

    quantised = quantise(network, bits, max_rounding=max_rounding)
    design = core_spec(quantised, lanes, inputs_per_cycle, fault_registers, protect, loadable)
    vectors = make_vectors(design, x, rows)
    texts = documents(design, vectors, name, {role: path.name for role, path in paths.items()})

    # No file takes its place until all have been written.
    with ExitStack() as stack:
        for role, path in paths.items():
            stack.enter_context(replacing(path)).write_text(texts[role], encoding="utf-8")
        for path in filter(_is_exported, unwanted):  # they would pass for this core's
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
        rounding_errors(quantised),
        **paths,
    )


def _is_exported(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return MARK.encode() in file.read(200)


def _refuse_foreign(path: Path) -> None:
    if path.exists() and not _is_exported(path):
        raise InputError(
            f"{path} is in the way, and is not from an earlier export. "
            f"Move it, or choose another folder or {argument('name')}."
        )
