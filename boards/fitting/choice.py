"""Choosing the geometry that suits a network and a board."""

from bisect import bisect_left
from collections.abc import Callable, Iterator
from dataclasses import replace
from math import ceil

from rbfhil.boards.board import Board, built_in_boards, load_board
from rbfhil.boards.families.family import family_of
from rbfhil.boards.fitting.estimate import estimate
from rbfhil.boards.fitting.rate import trial_cycles
from rbfhil.boards.fitting.room import room, shortages
from rbfhil.hdl.geometry import MOST_LANES, Geometry
from rbfhil.model.network import Network
from rbfhil.model.numbers.formats import DEFAULT_BITS
from rbfhil.model.numbers.sites import Sites, site_layout, sites_of
from rbfhil.model.support.arguments import argument, whole_number
from rbfhil.model.support.errors import InputError

_SAMPLE_WORDS = (256, 512, 1024, 2048, 4096)
#: A design this much slower than the fastest is preferred if it is smaller: it builds sooner.
_CLOSE_ENOUGH = 1.15


def fit_geometry(
    network: Network,
    board: Board,
    bits: int = DEFAULT_BITS,
    lanes: int | None = None,
    protect: str = "none",
) -> Geometry:
    """Choose the size of the design that `build` would make, without running any tool.

    It is a fast design for `network` that fits `board`, with as much memory for rows as there is
    room for. `bits` is the word size, `lanes` fixes how many units work in parallel, and
    `protect` is as for `build`.
    """
    sites, family = sites_of(network), family_of(board)
    lanes = None if lanes is None else whole_number("lanes", lanes, 1)
    if whole_number("bits", bits) > family.multiplier_bits:
        raise InputError(
            f"The {board.title}'s multipliers take words of up to {family.multiplier_bits} bits."
        )
    fitting = [each for each in _candidates(sites, bits, lanes, protect) if _fits(each, board)]
    if not fitting:
        raise InputError(_explain_misfit(sites, board, bits, lanes, protect))
    cycles = {each: trial_cycles(_enlarged(each, board), sites) for each in fitting}
    limit = _CLOSE_ENOUGH * min(cycles.values())
    fast = (each for each in fitting if cycles[each] <= limit)
    return _enlarged(min(fast, key=lambda each: estimate(each, family).cells), board)


def _fits(geometry: Geometry, board: Board) -> bool:
    family = family_of(board)
    return (
        geometry.multipliers <= board.resources.dsps
        and (family.wide_lanes or geometry.inputs_per_cycle == 1)
        and not shortages(estimate(geometry, family), room(board))
    )


def useful_divisors(count: int) -> list[int]:
    """The fewest workers that finish `count` jobs in each possible number of rounds."""
    return sorted({ceil(count / rounds) for rounds in range(1, count + 1)})


def _candidates(sites: Sites, bits: int, lanes: int | None, protect: str) -> Iterator[Geometry]:
    """The geometries that could hold a network with these `sites`, starting with the smallest."""
    words = next(n for n in _SAMPLE_WORDS if n >= max(sites.inputs, sites.outputs))
    lane_counts = [lanes] if lanes else [n for n in useful_divisors(sites.units) if n <= MOST_LANES]
    for compact in (True, False):
        for count in lane_counts:
            slots = ceil(sites.units / count)
            for columns in useful_divisors(sites.inputs):
                sizes = count, columns, slots, sites.inputs, sites.outputs, words
                yield Geometry(bits, *sizes, compact, protect)


def _enlarged(geometry: Geometry, board: Board) -> Geometry:
    """Add the memory that still fits. Slots up to a power of two need no more address bits."""
    more_slots = 1 << (geometry.slots - 1).bit_length()
    for addition in ({"slots": more_slots}, {"queue": True}):
        roomier = replace(geometry, **addition)
        geometry = roomier if _fits(roomier, board) else geometry
    deeper = (replace(geometry, sample_words=n) for n in _SAMPLE_WORDS if n > geometry.sample_words)
    return [geometry, *(each for each in deeper if _fits(each, board))][-1]


def _explain_misfit(sites: Sites, board: Board, bits: int, lanes: int | None, protect: str) -> str:
    def smallest(sites: Sites = sites, lanes: int | None = None) -> Geometry:
        return next(_candidates(sites, bits, lanes or 1, protect))

    def holds(units: int = sites.units, outputs: int = sites.outputs) -> bool:
        return _fits(smallest(site_layout(units, sites.inputs, outputs)), board)

    lacking = shortages(estimate(smallest(lanes=lanes), family_of(board)), room(board))
    remedies = []
    if most := _most(lambda n: _fits(smallest(lanes=n), board), lanes or 1):
        remedies.append(argument(lanes=most))
    elif most := _most(lambda n: holds(units=n), sites.units):
        remedies.append(f"a network of up to {most:,} units")
    elif most := _most(lambda n: holds(outputs=n), sites.outputs):
        remedies.append(f"a network of up to {most} output(s)")
    others = [
        name
        for name in built_in_boards()
        if bits <= family_of(other := load_board(name)).multiplier_bits
        and _fits(smallest(lanes=lanes), other)
    ]
    if others:
        remedies.append(f"{argument('board')} {', '.join(others)}")
    return (
        f"The network does not fit the {board.title}: with {lanes or 1} lane(s) it needs about "
        f"{lacking}. What would fit: {'; or '.join(remedies) or 'a network with fewer inputs'}."
    )


def _most(fits: Callable[[int], bool], wanted: int) -> int:
    """The largest count up to `wanted` that fits, or zero."""
    return bisect_left(range(1, wanted + 1), True, key=lambda count: not fits(count))
