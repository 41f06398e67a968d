"""Whether an exported core fits a part, how fast it runs there, and what would fit instead."""

from collections.abc import Iterator
from contextlib import contextmanager
from math import floor
from typing import Any

from rbfhil.boards.board import Clock, Part, Resources, built_in_boards, largest_board, load_board
from rbfhil.boards.families.family import family_of, flow_of
from rbfhil.boards.fitting.estimate import estimate_core, fewest_dsps
from rbfhil.boards.fitting.room import room, shortages, utilisation
from rbfhil.boards.flow import Flow, check_multipliers
from rbfhil.boards.surround import surrounded
from rbfhil.boards.synthesis import AS_SHIPPED, synthesise
from rbfhil.hdl.ip.choice import SPECS, varied
from rbfhil.hdl.ip.spec import CoreSpec
from rbfhil.model.support.arguments import argument
from rbfhil.model.support.errors import InputError, ToolError
from rbfhil.model.support.schema import Schema

#: The estimates of cells and RAMs are within this factor of what synthesis gives.
_ESTIMATE_FACTOR = 2
#: The family to move up to. Every command takes its parts.
_ROOMIEST = "ecp5"


class MisfitError(InputError):
    """A design needs more than its part has. `need` says how much, in words."""

    def __init__(self, message: str, need: str = "") -> None:
        super().__init__(message)
        self.need = need


@contextmanager
def settled() -> Iterator[None]:
    """For a core that has been exported already, whose options no longer change."""
    try:
        yield
    except MisfitError as error:
        remedy = "To change its options, export the core again."
        raise MisfitError(f"{error} {remedy}", error.need) from None


class Fit(Schema):
    """A core on a part, from place and route."""

    part: Part
    resources: Resources
    #: No higher than the part's multipliers allow, which nextpnr does not time on every family.
    fmax_mhz: float
    #: At that clock, without faults.
    latency_us: float
    rows_per_second: float

    def to_dict(self) -> dict[str, object]:
        figures = self.model_dump(exclude={"part"})
        return {"board": self.part.name, **figures, "available": dict(self.part.resources)}

    @property
    def utilisation(self) -> list[tuple[str, str]]:
        return utilisation(self.resources, self.part.resources)

    def rows(self) -> list[tuple[str, str]]:
        """As the terminal, the data sheet and the report give it."""
        return [
            *self.utilisation,
            ("Fmax", f"{self.fmax_mhz:.1f} MHz"),
            ("latency at Fmax", f"{self.latency_us:.3g} us"),
            ("rows a second at Fmax", f"{self.rows_per_second:,.0f}"),
        ]


def flow_for(verilog: str, top: str, part: Part) -> tuple[Flow, int]:
    """For what a user's plain synthesis makes of `verilog`, and the cells that its ports add."""
    steps = flow_of(part)
    steps.place_and_route.tool.require()
    netlist = synthesise(verilog, top, part.family, AS_SHIPPED)
    design, added = surrounded(netlist, top, steps.flip_flop)
    return Flow(part, design, _clock(part).target_mhz), added * steps.flip_flop.cells_alone


def _clock(part: Part) -> Clock:
    return part.clock or largest_board(part.family).clock


def fit_core(spec: CoreSpec, verilog: str, top: str, part: Part) -> Fit:
    """Place and route a core."""
    flow, added = flow_for(verilog, top, part)
    counted = flow.count_resources()
    own_cells = counted.cells - added
    used = counted.model_copy(update={"cells": own_cells})
    check_multipliers(used, spec.multipliers, spec.geometry.bits)
    check_room(spec, part, used)
    try:
        _, reached = flow.place_and_route()
    except ToolError:
        if not shortages(counted, room(part)):
            raise
        why = f"{counted.cells:,} logic cells, its ports' flip-flops included, which nextpnr"
        raise _misfit(spec, part, f"{why} could not place and route") from None
    mhz = floor(10 * min(reached, _clock(part).max_mhz)) / 10
    speed = {"latency_us": spec.latency / mhz, "rows_per_second": 1e6 * mhz / spec.row_cycles}
    return Fit(part=part, resources=used, fmax_mhz=mhz, **speed)


def check_room(spec: CoreSpec, part: Part, used: Resources | None = None) -> None:
    """Raise `MisfitError` if what is `used` is too much, or without that, if it surely would be."""
    if lacking := shortages(used or surely_needed(spec, part), part.resources):
        raise _misfit(spec, part, lacking if used else f"at least {lacking}")


def surely_needed(spec: CoreSpec, part: Part) -> Resources:
    guess = estimate_core(spec, family_of(part))
    cells, rams = guess.cells // _ESTIMATE_FACTOR, guess.rams // _ESTIMATE_FACTOR
    return Resources(cells=cells, dsps=fewest_dsps(spec, family_of(part)), rams=rams)


def _misfit(spec: CoreSpec, part: Part, need: str) -> MisfitError:
    remedies = "; or ".join(_remedies(spec, part))
    return MisfitError(
        f"The core does not fit the {part.title}: with {spec.geometry.lanes} lane(s) it needs "
        f"{need}. By an estimate, what would fit is {remedies or 'only a smaller network'}.",
        need,
    )


def _remedies(spec: CoreSpec, part: Part) -> Iterator[str]:
    def fits(core: CoreSpec, on: Part = part) -> bool:
        return not shortages(estimate_core(core, family_of(on)), room(on))

    for change in _smaller(spec):
        if fits(varied(spec, **change)):
            yield argument(**change)
            break
    boards = {name: load_board(name) for name in built_in_boards()}
    boards.pop(part.name, None)
    others = [
        name
        for name, board in boards.items()
        if board.family in (part.family, _ROOMIEST) and fits(spec, board)
    ]
    if others:
        yield f"{argument('board')} {', '.join(others)}"


def _smaller(spec: CoreSpec) -> Iterator[dict[str, Any]]:
    """Changes of options, starting with those that give up least."""
    yield from ({"lanes": lanes} for lanes in range(spec.geometry.lanes - 1, 0, -1))
    slowest = {"lanes": 1}
    if spec.geometry.inputs_per_cycle > 1:
        slowest["inputs_per_cycle"] = 1
        yield slowest
    weaker = list(SPECS)[: list(SPECS).index(spec.protection)]
    yield from ({"protect": each.name, **slowest} for each in reversed(weaker))
