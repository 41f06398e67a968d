"""Which row holds the values of a grid's columns.

If a line of settings also has a number for each column, the lower of the two is taken, provided
that it alone rises or falls throughout. Otherwise the file is refused.
"""

from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import polars as pl

from rbfhil.data.cells import number
from rbfhil.data.shapes import CODE, GAP, NUMBER, Row, main_shape
from rbfhil.data.wording import listed, option
from rbfhil.model.support.errors import InputError
from rbfhil.model.support.types import Floats

#: A row that is this many usual steps away from the next is not one of the same series.
_JUMP = 3


def find_top_row(rows: Sequence[Row], spaced: bool) -> tuple[Row, list[str], int]:
    """That row, its values, and the column of the rows' values."""
    units = {row.number for row in rows if holds_unit(row)}
    rows = [row for row in rows if row.number not in units]
    numeric = [row for row in rows if row.shape.count(NUMBER) > 1]
    full = _first_full_row(numeric) if numeric else Row(0, (), "", False)
    values = {row.number: column_values(row, full, spaced) for row in numeric}
    if not (tops := [r for r in numeric[:-1] if r.number <= full.number and values[r.number]]):
        raise InputError("It holds no grid: no row has a number above each column of cells.")
    first, filled = full.shape.find(NUMBER), {row.number for row in rows}

    def is_ordered(row: Row) -> bool:
        return bool(values[row.number]) and _is_ordered(as_numbers([values[row.number]])[0])

    def is_like_an_axis(row: Row) -> bool:
        cells = [r.cells[first : len(full.shape)] for r in numeric if r.number >= row.number]
        return is_ordered(row) and stands_apart(as_numbers(cells))

    # It is the last row without a value of its own, or else the first that has one in the corner.
    top = next((row for row in reversed(tops) if row.shape.find(NUMBER) != first), tops[0])
    below = numeric[numeric.index(top) + 1]
    for upper in tops[: tops.index(top)]:
        if is_ordered(upper) or not is_ordered(top):
            raise _in_doubt(upper, top)
    is_detached = set(range(top.number + 1, below.number)) - units and below.number + 1 in filled
    is_short = len(below.shape) < len(full.shape)
    if (is_detached or is_short or not is_ordered(top)) and is_like_an_axis(below):
        raise _in_doubt(top, below)
    opening = top if top.shape.find(NUMBER) == first else below
    if (at := rows.index(opening)) and rows[at - 1] != top:
        _refuse_names(rows[at - 1], opening, len(values[top.number]), is_like_an_axis(opening))
    return top, values[top.number], first


def _first_full_row(rows: Sequence[Row]) -> Row:
    """The first of the main shape that another row follows with its value in the same column."""
    weights = Counter[int]()
    for row in rows:
        weights[row.shape.find(NUMBER)] += row.shape.count(NUMBER) ** 2
    first = max(weights, key=weights.__getitem__)
    shape = main_shape(row for row in rows if row.shape.find(NUMBER) == first)
    followed = (row for row, below in pairwise(rows) if below.shape.find(NUMBER) == first)
    return next(row for row in (*followed, *rows) if row.shape == shape)


def _shown(row: Row) -> str:
    return f"{row.number} ({listed([cell for cell in row.cells if cell])})"


def _in_doubt(upper: Row, lower: Row) -> InputError:
    return InputError(
        f"The columns' values may be in row {_shown(upper)} or in row {_shown(lower)}. For the "
        f"lower, pass {option(skip_rows=lower.number - 1)}. For the upper, correct the lower."
    )


def _refuse_names(upper: Row, opening: Row, count: int, may_be_top: bool) -> None:
    """A row right above the numbers is the top row if it has a cell for each of `count` columns."""
    cause = f"Row {_shown(upper)} lacks a number for each column of the grid."
    with_digits = upper.shape.count(CODE) + upper.shape.count(NUMBER)
    if with_digits >= count and upper.shape[1:].strip(NUMBER + GAP):
        raise InputError(f"{cause} Write the columns' values without units or other text.")
    if len(upper.shape) >= len(opening.shape) and 2 * upper.shape.count(GAP) <= len(upper.shape):
        other = f" or, if those are in row {opening.number}, pass {option(skip_rows=upper.number)}"
        offered = may_be_top and NUMBER not in upper.shape
        raise InputError(f"{cause} Correct it{other if offered else ''}.")


def column_values(top: Row, below: Row, spaced: bool) -> list[str]:
    """The numbers in `top`, if it has one for each cell that follows the first number `below`."""
    first, last = below.shape.find(NUMBER), below.shape.rfind(NUMBER)
    end = top.shape.rfind(NUMBER) + 1
    begin = len(top.shape[:end].rstrip(NUMBER))
    count = len(below.shape) - first - 1
    # Spaces cannot show an empty corner, and some programs leave it out.
    if not (end - begin == count and (spaced or begin == first)):
        if begin not in (first, first + 1) or end <= last:
            return []
        begin = first + 1
    return list(top.cells[begin:end]) if first >= 0 and end - begin > 1 else []


def holds_unit(row: Row) -> bool:
    """The cells of a grid share one unit."""
    return NUMBER not in row.shape and len(set(filter(None, row.cells[1:]))) == 1


def as_numbers(rows: Sequence[Sequence[str]]) -> Floats:
    """The cells under whichever decimal mark makes more numbers of them, and else NaN."""
    cells = pl.lit(pl.Series([cell for row in rows for cell in row]))
    readings = (pl.select(number(cells, mark)).to_series() for mark in ".,")
    values = max(readings, key=pl.Series.count).to_numpy().reshape(len(rows), -1)
    return np.where(np.isinf(values), np.nan, values)


def _is_ordered(axis: Floats) -> bool:
    return bool(abs(np.sign(np.diff(axis)).sum()) == len(axis) - 1)


def are_axes(across: Floats, down: Floats) -> bool:
    """Both rise or fall throughout, and they are not the numbering that pandas gives a frame."""
    ordered = _is_ordered(across) and _is_ordered(down)
    numbered = all((axis == np.arange(len(axis))).all() for axis in (across, down))
    return len(down) > 2 and ordered and not numbered


def stands_apart(cells: Floats) -> bool:
    """Whether the top row alone goes in even steps, or jumps away from the rows below it."""
    spacing = np.diff(cells[:2, 1:])
    even = [np.allclose(row, row[0]) for row in spacing]
    if spacing.shape[1] > 2 and np.isfinite(spacing).all() and even == [True, False]:
        return True
    columns = (column[~np.isnan(column)] for column in cells.T if not np.isnan(column[0]))
    steps = [np.abs(np.diff(column)) for column in columns if len(column) > 2]
    return 2 * sum(step[0] > _JUMP * np.median(step[1:]) for step in steps) > len(steps)
