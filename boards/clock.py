"""Choosing the clock: a PLL setting that also divides down to the baud rate."""

from rbfhil.boards.board import Board
from rbfhil.boards.families.family import Pll, family_of
from rbfhil.hdl.link.uart import MIN_CYCLES_PER_BIT
from rbfhil.model.support.errors import InputError

#: A UART bears about 4%, of which the other end may need 2%.
_BAUD_TOLERANCE = 0.01


def cycles_per_bit(board: Board, mhz: float) -> int:
    return round(mhz * 1e6 / board.baud)


def fastest_pll(board: Board, at_most_mhz: float) -> Pll:
    if at_most_mhz > board.clock.max_mhz:
        raise InputError(
            f"{at_most_mhz:g} MHz is above the {board.clock.max_mhz:g} MHz that the "
            f"{board.title}'s multipliers allow."
        )
    family = family_of(board)
    usable = [
        pll for pll in family.plls(board) if pll.mhz <= at_most_mhz and _suits_uart(board, pll.mhz)
    ]
    if not usable:
        raise InputError(
            f"The {board.title}'s PLL makes no clock of at most {at_most_mhz:g} MHz from "
            f"{board.clock.oscillator_mhz:g} MHz that divides down to {board.baud:,} baud."
        )
    return max(usable, key=lambda pll: (round(pll.mhz, 6), -abs(pll.vco_mhz - family.best_vco_mhz)))


def slowest_clock(board: Board, at_least_mhz: float) -> float | None:
    """In MHz, of those that `fastest_pll` can give."""
    clocks = (pll.mhz for pll in family_of(board).plls(board) if _suits_uart(board, pll.mhz))
    return min((mhz for mhz in clocks if at_least_mhz <= mhz <= board.clock.max_mhz), default=None)


def _suits_uart(board: Board, mhz: float) -> bool:
    cycles = cycles_per_bit(board, mhz)
    return (
        cycles >= MIN_CYCLES_PER_BIT and abs(mhz * 1e6 / cycles / board.baud - 1) <= _BAUD_TOLERANCE
    )
