"""The back ends, one record for each, and `On`, which names one with its settings.

This module imports no NumPy, so that `rbfhil --help` stays quick.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Literal

from rbfhil.model.support.arguments import argument, whole_number
from rbfhil.model.support.errors import InputError
from rbfhil.model.support.files import StrPath
from rbfhil.running import openers
from rbfhil.sim.tools import has_compiler, has_icarus

Opener = Callable[..., openers.Opened]


@dataclass(frozen=True)
class BackendKind:
    """All that the rest of rbfhil knows about a back end."""

    name: str
    #: What it is in plain words, which tell a simulation from a physical board.
    ran_on: str
    #: A formula has nothing to open.
    opener: Opener | None
    #: Where its design comes from. A model has none.
    design: Literal["simulated", "fitted", "flashed"] | None = None
    #: Clock cycles a second with four narrow lanes; for a model, its speed beside the kernel's.
    pace: float = 1.0
    #: A piece of work must outweigh the cost of handing it out, or of starting a simulator.
    shortest_piece_seconds: float = 0.0
    #: What a trial costs on top when the host starts it alone and reads its tally.
    turnaround_seconds: float = 0.001
    bit_exact: bool = True
    #: The settings of `On` that only some back ends take.
    takes: tuple[str, ...] = ()
    #: Threads serve a back end that lets go of Python's lock. A board takes one worker.
    workers: Literal["threads", "threads without BLAS's", "processes", "one"] = "threads"
    #: Whether `rtl` may pick it on this machine.
    stands_in: Callable[[], object] = lambda: False
    is_physical: bool = False
    #: Whether it can run an exported core, if it has a design at all.
    reads_verilog: bool = True


def _simulator(name: str, opener: Opener, pace: float, piece: float, **more: Any) -> BackendKind:
    settings = {"takes": ("waves",), **more}
    return BackendKind(
        name, f"simulated RTL ({name})", opener, "simulated", pace, piece, **settings
    )


FIXED = BackendKind("fixed", "the bit-exact model", openers.fixed)
FLOAT = BackendKind(
    "float",
    "the floating-point model",
    openers.floating,
    pace=0.1,
    bit_exact=False,
    workers="threads without BLAS's",
)
EXACT = BackendKind("exact", "the closed form", None, bit_exact=False)
#: Not a back end itself: it stands for the fastest simulator that this machine has.
RTL = BackendKind("rtl", "simulated RTL", None, "simulated", takes=("waves",))
BOARD = BackendKind(
    "board",
    "a physical board",
    openers.board,
    design="flashed",
    pace=2e7,
    shortest_piece_seconds=2,
    turnaround_seconds=0.01,
    takes=("port",),
    workers="one",
    is_physical=True,
)
#: What `board` turns out to be when the handshake says that the design is simulated.
VIRTUAL_BOARD = replace(
    BOARD,
    name="virtual-board",
    ran_on="a virtual board (simulated RTL behind a serial port)",
    pace=1e6,
    is_physical=False,
)
#: Files of version 1 say `board` for either. Their work goes by this name.
EITHER_BOARD = replace(
    VIRTUAL_BOARD,
    name="board-or-virtual-board",
    ran_on="a physical or a virtual board (the record does not say which)",
)
#: A core that a repair reaches through a user's own object.
OWN_SYSTEM = replace(EITHER_BOARD, name="own-system", ran_on="the system that was passed in")
#: What users choose from.
CHOICES = (
    *(FIXED, FLOAT, EXACT, RTL),
    _simulator("cxxrtl", openers.cxxrtl, 1.5e6, 0.1, takes=(), stands_in=has_compiler),
    _simulator("verilator", partial(openers.cocotb, "verilator"), 3e5, 1),
    _simulator("icarus", partial(openers.cocotb, "icarus"), 5e3, 2, stands_in=has_icarus),
    _simulator(
        "amaranth",
        openers.amaranth,
        1.5e3,
        10,
        workers="processes",
        stands_in=lambda: 1,
        reads_verilog=False,
    ),
    BackendKind(
        "netlist",
        "a simulated netlist",
        openers.netlist,
        design="fitted",
        pace=300,
        shortest_piece_seconds=10,
        takes=("board", "waves"),
    ),
    BOARD,
)
#: By every name that a result can record.
BACKENDS = {kind.name: kind for kind in (*CHOICES, VIRTUAL_BOARD, EITHER_BOARD, OWN_SYSTEM)}


def model_for(kind: BackendKind) -> BackendKind:
    """The model whose trials a back end's must equal."""
    return FLOAT if kind is FLOAT else FIXED


def recorded_backend(name: str, in_version_1: bool = False) -> BackendKind:
    """The back end that a saved file names."""
    if name not in BACKENDS:
        raise InputError(f"The file names the back end {name!r}, which this release does not know.")
    return EITHER_BOARD if in_version_1 and name == BOARD.name else BACKENDS[name]


@dataclass(frozen=True)
class On:
    """Where a campaign runs: a back end with its settings. A bare name will do wherever one goes.

    Args:
        backend: One of fixed, float, exact, rtl, cxxrtl, verilator, icarus, amaranth, netlist
            and board.
        port: The serial port, for `board`.
        board: A board's name or file, for `netlist`.
        waves: A VCD file to write, for a simulator.
        jobs: Local workers; by default one for each core, but for `amaranth` just one.
        scheduler: The address of a Dask scheduler, whose workers take the place of local ones.

    Example:
        >>> result = run(campaign, On("icarus", waves="campaign.vcd"))
    """

    backend: str = FIXED.name
    port: str | None = None
    board: str | None = None
    waves: StrPath | None = None
    jobs: int | None = None
    scheduler: str | None = None

    def __post_init__(self) -> None:
        if self.backend not in list(BACKENDS):
            names = ", ".join(kind.name for kind in CHOICES)
            raise InputError(f"A back end is one of {names}, not {self.backend!r}.")
        for option in self._options:
            if option not in self.kind.takes:
                takers = (argument(on=kind.name) for kind in CHOICES if option in kind.takes)
                raise InputError(f"{argument(option, of='On')} goes with {' or '.join(takers)}.")
        if self.kind.design == "fitted" and self.board is None:
            raise InputError(
                f"{argument(on=self.backend)} needs {argument('board', of='On')}, "
                "to know the part to synthesise for."
            )
        if self.jobs is not None:
            object.__setattr__(self, "jobs", whole_number("jobs", self.jobs, 1))
        if self.scheduler is not None and not self.is_divisible:
            raise InputError(
                f"{argument('scheduler', of='On')} cannot spread a board's work, or one waveform."
            )

    @property
    def _options(self) -> list[str]:
        return [name for name in ("port", "board", "waves") if getattr(self, name) is not None]

    @property
    def kind(self) -> BackendKind:
        return BACKENDS[self.backend]

    @property
    def is_divisible(self) -> bool:
        return self.kind.workers != "one" and self.waves is None

    def resolved(self) -> On:
        """With `rtl` replaced by the fastest simulator here that takes these settings."""
        if self.kind is not RTL:
            return self
        able = (k for k in CHOICES if set(self._options) <= set(k.takes) and k.stands_in())
        return replace(self, backend=max(able, key=lambda kind: kind.pace).name)


def as_on(on: str | On) -> On:
    return On(on) if isinstance(on, str) else on
