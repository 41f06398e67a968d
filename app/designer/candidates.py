"""Every core that a design could be, from the cheapest up, and what is likely to rule one out."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from itertools import product
from typing import Any, NamedTuple

from rbfhil.assessment.units import FIT_HOURS
from rbfhil.boards.board import Board, Resources, built_in_boards, load_board
from rbfhil.boards.families.family import family_of
from rbfhil.boards.fitting.choice import useful_divisors
from rbfhil.boards.fitting.core import surely_needed
from rbfhil.boards.fitting.estimate import estimate_core
from rbfhil.boards.fitting.room import room, shortages
from rbfhil.designer.file import DesignFile, Upsets
from rbfhil.hdl.geometry import MOST_LANES
from rbfhil.hdl.ip.choice import SPECS, core_spec
from rbfhil.hdl.ip.spec import CoreSpec
from rbfhil.model.numbers.quantise import Quantised
from rbfhil.model.support.notation import rough
from rbfhil.sim.gates.netlist import FAMILIES
from rbfhil.sim.gates.sites import CONFIGURATION

#: Each protection, and whether the ports are checked.
KINDS = [(each.name, checked) for each in SPECS for checked in (False, True)[: 1 + each.announces]]

#: Configuration bits whose upset fails a core: silently for each of a plain core's cells, silently
#: on the ports and the clock of a protected one, and with an alarm for each cell if it cannot heal.
_SILENT_A_CELL, _SILENT_ON_PORTS, _ALARMS_A_CELL = 12, 40, 40
#: Those depend on the tolerance and the rows, so they rule out only what misses by this factor.
_BENEFIT_OF_DOUBT = 8


class Fall(NamedTuple):
    """Why a candidate does not meet the design file."""

    #: The key that it misses, and the words for how.
    key: str
    why: str
    #: The value of that key that it reaches, and whether that is an estimate or was measured.
    would_do: float | str | None = None
    is_estimate: bool = False


@dataclass(frozen=True, eq=False)
class Candidate:
    spec: CoreSpec
    #: By an estimate.
    resources: Resources

    @property
    def kind(self) -> tuple[str, bool]:
        return self.spec.protection.name, self.spec.checked_ports

    @property
    def options(self) -> dict[str, Any]:
        """For `export_core`."""
        return {"bits": self.spec.geometry.bits, **self.spec.options}

    def mhz_for(self, rows_per_second: float | None) -> float:
        return (rows_per_second or 0) * self.spec.row_cycles / 1e6

    def __str__(self) -> str:
        geometry, (protect, checked) = self.spec.geometry, self.kind
        words = f"{self.spec.quantised.network.units} units, {geometry.bits} bits"
        columns = f", {geometry.inputs_per_cycle} inputs a cycle" * (geometry.inputs_per_cycle > 1)
        protection = f", {protect}" * self.spec.protection.announces + ", checked ports" * checked
        return f"{words}, {geometry.lanes} lane(s){columns}{protection}"


def candidates(
    choices: Iterable[tuple[Quantised, tuple[str, bool]]], board: Board
) -> list[Candidate]:
    """Of each network with its kind of core, in every size that is faster than a smaller one."""
    found, family = [], family_of(board)
    for words, (protect, checked) in choices:
        lane_counts = (n for n in useful_divisors(words.sites.units) if n <= MOST_LANES)
        widths = useful_divisors(words.sites.inputs) if family.wide_lanes else [1]
        for lanes, columns in product(lane_counts, widths):
            spec = core_spec(words, lanes, columns, protect=protect, checked_ports=checked)
            found.append(Candidate(spec, estimate_core(spec, family)))
    return sorted(found, key=lambda each: (each.resources.cells, each.spec.checked_ports))


def likely_falls(candidate: Candidate, needs: DesignFile, board: Board) -> Iterator[Fall]:
    """From estimates, which run no tool and lean to the candidate's side."""
    spec = candidate.spec
    if lacking := shortages(surely_needed(spec, board), board.resources):
        yield misfit(candidate, needs, board, f"needs at least {lacking}")
    clock = board.clock
    mhz = candidate.mhz_for(needs.rows_per_second)
    if mhz > clock.max_mhz:
        why = f"would need a clock of {rough(mhz)} MHz"
        yield Fall("rows_per_second", why, 1e6 * clock.target_mhz / spec.row_cycles, True)
    if needs.upsets is not None:
        yield from _likely_failures(candidate, needs.upsets)


def _likely_failures(candidate: Candidate, upsets: Upsets) -> Iterator[Fall]:
    spec, cells = candidate.spec, candidate.resources.cells
    silent, alarms = _SILENT_A_CELL * cells, 0
    if spec.protection.announces:
        silent = 0 if spec.checked_ports else _SILENT_ON_PORTS
        alarms = 0 if spec.healing_cycles else _ALARMS_A_CELL * cells
    fit_a_bit = upsets.environment.upsets_per_bit_hour[CONFIGURATION] * FIT_HOURS
    for key, bits, verb in (
        ("max_fit", silent, "fail silently"),
        ("max_alarm_fit", alarms, "alarm"),
    ):
        fit, limit = bits * fit_a_bit, getattr(upsets, key)
        if limit is not None and fit > _BENEFIT_OF_DOUBT * limit:
            yield Fall(key, f"would {verb} at about {rough(fit)} FIT", fit, True)


@cache
def _open_boards() -> list[Board]:
    return [each for each in map(load_board, built_in_boards()) if family_of(each).flow]


def misfit(candidate: Candidate, needs: DesignFile, board: Board, why: str) -> Fall:
    """With the smallest built-in board that has open tools, room for it, and would serve."""
    roomy = [
        other
        for other in _open_boards()
        if other.resources.cells > board.resources.cells
        and (needs.upsets is None or other.family in FAMILIES)
        and candidate.mhz_for(needs.rows_per_second) <= other.clock.target_mhz
        and not shortages(estimate_core(candidate.spec, family_of(other)), room(other))
    ]
    smallest = min(roomy, key=lambda other: other.resources.cells, default=None)
    return Fall("board", why, smallest.name if smallest else None, True)
