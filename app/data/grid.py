"""Grids, such as calibration maps: one value for each row, one for each column, and the cells."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np
import polars as pl

from rbfhil.data.cells import number
from rbfhil.data.layout import Layout
from rbfhil.data.rows import two_tables
from rbfhil.data.shapes import GAP, NUMBER, Pattern, Row
from rbfhil.data.table import Column, Table, unnamed
from rbfhil.data.wording import listed, option
from rbfhil.model.support.errors import InputError
from rbfhil.model.support.limits import check_limit
from rbfhil.model.support.types import Floats, Ints

#: A row that is this many usual steps away from the next is not one of the same series.
_JUMP = 3


def grid_layout(head: Sequence[Row], spaced: bool) -> Layout:
    """The top row is the header, and the columns' values are the names."""
    plain = [row for row in head if not row.is_comment or (spaced and row.shape.count(NUMBER) > 1)]
    plain = [row for row in plain if not _holds_unit(row)]
    for at, (top, below) in enumerate(pairwise(plain)):
        if values := _column_values(top, below, spaced):
            first = below.shape.find(NUMBER)
            if at and top.shape[first:] == NUMBER * (1 + len(values)):
                _refuse_row_of_names(plain[at - 1], top)
            pattern = Pattern(GAP * first + NUMBER * (1 + len(values)), spaced, ())
            above = [row for row in head if row.number < below.number and row is not top]
            header = replace(top, cells=(), is_comment=False)
            return Layout(pattern, header, [""] * (first + 1) + values, below.number, above)
    raise InputError("It holds no grid: no row has a number above each column of cells.")


def refuse_grid(layout: Layout, head: Sequence[Row], spaced: bool) -> None:
    """Refuse what was taken for a table, if its top row and its first column are clearly axes."""
    pattern, header = layout.pattern, layout.header
    if (
        header
        and not _holds_unit(header)
        and (pattern.has_expected_name(header) or NUMBER not in pattern.measures(header))
    ):
        return
    head = [row for row in head if not _holds_unit(row)]
    at = sum(row.number < layout.start for row in head)
    for top, *rest in (head[begin:] for begin in (at, at - 1) if 0 <= begin < len(head) - 3):
        first, values = rest[0].shape.find(NUMBER), _column_values(top, rest[0], spaced)
        corner = top.shape[first : first + 1] == NUMBER
        # A number in the corner leaves nothing to tell a grid by, and two alone may be its size.
        if not values or (corner and not 2 < len(values) == top.shape.count(NUMBER)):
            continue
        rows = [top, *filter(pattern.fits, rest)]
        cells = _numbers([row.cells[first : first + 1 + len(values)] for row in rows])
        across, down = _numbers([values])[0], cells[1:, 0]
        if _are_axes(across, down) and (top == header or _stands_apart(cells)):
            # Names may be numbers too, beside one that is a word or above an index.
            may_name = not corner and (top == header or (np.diff(down) == 1).all())
            other = f" If that row holds names, pass {option(header=True)}." if may_name else ""
            raise InputError(
                f"It seems to be a grid, with its columns' values ({listed(values, str)}) in row "
                f"{top.number}. Pass {option(grid=True)} to read it as three columns: the row's "
                f"value, the column's value and the cell.{other}"
            )


def unfolded(table: Table, values: Column) -> Table:
    """One row for each cell of `table`, whose other columns have the `values`, row by row."""
    axis, *cells = table.columns[-1 - len(values.numbers) :]
    height, width = len(table.rows), len(cells)
    check_limit("rows", height * width)
    _refuse_second_grid(table, axis, cells, values)
    down, across = np.divmod(np.arange(height * width), width)

    def column(position: int, parts: Sequence[Column], order: Ints) -> Column:
        numbers = pl.concat(part.numbers for part in parts)[order]
        words = pl.concat(part.words for part in parts)[order]

        def read_text() -> pl.Series:
            return pl.concat(part.text() for part in parts)[order]

        return Column(unnamed(position), position, numbers, words, read_text)

    sources = (([axis], down), ([values], across), (cells, across * height + down))
    columns = tuple(column(position, *source) for position, source in enumerate(sources, 1))
    return Table(columns, table.rows[down], has_header=False)


def _column_values(top: Row, below: Row, spaced: bool) -> list[str]:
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


def _holds_unit(row: Row) -> bool:
    """The cells of a grid share one unit."""
    return NUMBER not in row.shape and len(set(filter(None, row.cells[1:]))) == 1


def _refuse_row_of_names(upper: Row, top: Row) -> None:
    """A row of numbers below one as wide is more likely the first row of cells."""
    if len(upper.shape) == len(top.shape) and 2 * upper.shape.count(GAP) <= len(upper.shape):
        other = f" or, if those are in row {top.number}, pass {option(skip_rows=upper.number)}"
        raise InputError(
            f"Row {upper.number} ({listed([cell for cell in upper.cells if cell])}) lacks a number "
            f"for each column of the grid. Correct it{'' if NUMBER in upper.shape else other}."
        )


def _refuse_second_grid(
    table: Table, axis: Column, cells: Sequence[Column], values: Column
) -> None:
    """Its top row repeats the columns' values, or has no value of its own below a blank row."""
    same = [cell.numbers.eq_missing(v) for cell, v in zip(cells, values.numbers, strict=True)]
    repeats, gap = np.all(same, axis=0), np.diff(table.rows, prepend=table.rows[:1]) > 1
    bare = axis.numbers.is_null().to_numpy()
    if len(tops := table.rows[(bare & (repeats | gap)) | (repeats & gap)]):
        raise two_tables(f"another grid starts in row {tops[-1]}", int(tops[-1]) - 1)


def _numbers(rows: Sequence[Sequence[str]]) -> Floats:
    """The cells under whichever decimal mark makes more numbers of them, and else NaN."""
    cells = pl.lit(pl.Series([cell for row in rows for cell in row]))
    readings = (pl.select(number(cells, mark)).to_series() for mark in ".,")
    values = max(readings, key=pl.Series.count).to_numpy().reshape(len(rows), -1)
    return np.where(np.isinf(values), np.nan, values)


def _are_axes(across: Floats, down: Floats) -> bool:
    """Both rise or fall throughout, and they are not the numbering that pandas gives a frame."""
    ordered = all(abs(np.sign(np.diff(axis)).sum()) == len(axis) - 1 for axis in (across, down))
    numbered = all((axis == np.arange(len(axis))).all() for axis in (across, down))
    return len(down) > 2 and ordered and not numbered


def _stands_apart(cells: Floats) -> bool:
    """Whether the top row alone goes in even steps, or jumps away from the rows below it."""
    spacing = np.diff(cells[:2, 1:])
    even = [np.allclose(row, row[0]) for row in spacing]
    if spacing.shape[1] > 2 and np.isfinite(spacing).all() and even == [True, False]:
        return True
    columns = (column[~np.isnan(column)] for column in cells.T if not np.isnan(column[0]))
    steps = [np.abs(np.diff(column)) for column in columns if len(column) > 2]
    return 2 * sum(step[0] > _JUMP * np.median(step[1:]) for step in steps) > len(steps)
