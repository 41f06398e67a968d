"""A board, or only its FPGA, as a TOML file describes it."""

from functools import cache
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, PositiveFloat, StringConstraints, model_validator

from rbfhil.model.support.errors import InputError
from rbfhil.model.support.files import StrPath
from rbfhil.model.support.schema import Handwritten, read_toml, validate

DEFAULT_BAUD = 1_000_000
#: Any slower, and the host would give up on a long frame before it had crossed the line.
SLOWEST_BAUD = 57_600

#: Goes into constraint files, scripts and command lines, where it must stay one plain word.
Word = Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9][A-Za-z0-9_/-]*$")]


class Clock(Handwritten):
    oscillator_mhz: PositiveFloat
    #: What a build tries first.
    target_mhz: PositiveFloat
    #: The data sheet's limit for the multipliers, which nextpnr does not time on every part.
    max_mhz: PositiveFloat

    @model_validator(mode="after")
    def _target_within_limit(self) -> Self:
        if self.target_mhz > self.max_mhz:
            raise ValueError("target_mhz is above max_mhz")
        return self


class Pins(Handwritten):
    """The package pin of each of the design's ports. `rx` and `tx` are as the FPGA sees them."""

    clock: Word
    rx: Word
    tx: Word
    heartbeat: Word | None = None
    activity: Word | None = None
    held_high: tuple[Word, ...] = ()
    leds_active_low: bool = False
    io_standard: Word = "LVCMOS33"
    led_io_standard: Word | None = None

    @property
    def leds(self) -> dict[str, str]:
        leds = {"heartbeat": self.heartbeat, "activity": self.activity}
        return {port: pin for port, pin in leds.items() if pin is not None}

    @property
    def ties(self) -> dict[str, str]:
        return {f"high_{number}": pin for number, pin in enumerate(self.held_high)}

    @property
    def by_port(self) -> dict[str, str]:
        """The pin of each of the design's ports."""
        return {"oscillator": self.clock, "rx": self.rx, "tx": self.tx} | self.leds | self.ties

    def standard_of(self, port: str) -> str:
        return (port in self.leds and self.led_io_standard) or self.io_standard

    @model_validator(mode="after")
    def _distinct(self) -> Self:
        if len(set(self.by_port.values())) < len(self.by_port):
            raise ValueError("one pin is used twice")
        return self


class Resources(Handwritten):
    """Logic cells of one look-up table each, multipliers and block RAMs."""

    cells: int
    dsps: int
    rams: int


class Programmer(Handwritten):
    """The names that openFPGALoader knows the board, or else its cable, by."""

    board: Word | None = None
    cable: Word | None = None
    sram: bool = True

    @model_validator(mode="after")
    def _named(self) -> Self:
        if not (self.board or self.cable):
            raise ValueError("give a board or a cable")
        return self


class Part(Handwritten):
    """An FPGA. That is enough to tell whether a core fits, and how fast it runs."""

    title: str
    family: Literal["ice40", "ecp5", "gowin", "xilinx"]
    device: Word
    package: Word
    baud: int = Field(DEFAULT_BAUD, ge=SLOWEST_BAUD)
    clock: Clock | None = None
    pins: Pins | None = None
    resources: Resources
    programmer: Programmer | None = None

    @property
    def name(self) -> str:
        """As `--board` takes it if it is built in, or else its title."""
        names = (name for name in built_in_boards() if dict(load_board(name)) == dict(self))
        return next(names, self.title)


class Board(Part):
    """A part with all that a bitstream needs."""

    clock: Clock
    pins: Pins
    programmer: Programmer


def built_in_boards() -> dict[str, Path]:
    return {
        path.stem: path for path in sorted(Path(__file__).with_name("definitions").glob("*.toml"))
    }


def load_board(name_or_path: StrPath) -> Board:
    """Describe a board. `name_or_path` is a built-in one, such as "icebreaker", or a TOML file."""
    path = _path_of(name_or_path)
    return validate(Board, _read(path), path, "board file")


def load_part(board: Part | StrPath) -> Part:
    """As `load_board`, but the file needs no clock, pins or programmer."""
    if isinstance(board, Part):
        return board
    path = _path_of(board)
    return validate(Part, _read(path), path, "board file")


@cache
def boards_of(family: str) -> tuple[Board, ...]:
    """The built-in ones, from the smallest up."""
    boards = (each for each in map(load_board, built_in_boards()) if each.family == family)
    return tuple(sorted(boards, key=lambda board: board.resources.cells))


def largest_board(family: str) -> Board:
    return boards_of(family)[-1]


def _path_of(name_or_path: StrPath) -> Path:
    path = built_in_boards().get(str(name_or_path).lower(), Path(name_or_path))
    if not path.is_file():
        raise InputError(
            f"There is no board '{name_or_path}'. Give the path of a board file, or one of "
            f"{', '.join(built_in_boards())}."
        )
    return path


def _read(path: Path) -> dict[str, Any]:
    contents = read_toml(path, "board file")
    if "extends" not in contents:
        return contents
    base_path = built_in_boards().get(str(contents.pop("extends")))
    if base_path is None:
        raise InputError(
            f"{path} is not a usable board file: extends: expected one of "
            f"{', '.join(built_in_boards())}."
        )
    base = _read(base_path)
    for key, value in contents.items():
        both_tables = isinstance(value, dict) and isinstance(base.get(key), dict)
        base[key] = base[key] | value if both_tables else value
    return base
