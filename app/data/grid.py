"""Grids, such as calibration maps: one value for each row, one for each column, and the cells."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from rbfhil.data.axes import (
    are_axes,
    as_numbers,
    column_values,
    find_top_row,
    holds_unit,
    stands_apart,
)
from rbfhil.data.layout import Layout
from rbfhil.data.rows import two_tables
from rbfhil.data.shapes import GAP, NUMBER, Pattern, Row
from rbfhil.data.table import Column, Table, unnamed
from rbfhil.data.wording import listed, option
from rbfhil.model.support.errors import InputError
from rbfhil.model.support.limits import check_limit
from rbfhil.model.support.types import Ints


def grid_layout(head: Sequence[Row], spaced: bool) -> Layout:
    """The top row is the header, and the columns' values are the names."""
    rows = [row for row in head if not row.is_comment or (spaced and row.shape.count(NUMBER) > 1)]
    top, values, first = find_top_row(rows, spaced)
    start = next(row.number for row in rows if row.number > top.number and NUMBER in row.shape)
    pattern = Pattern(GAP * first + NUMBER * (1 + len(values)), spaced, ())
    above = [row for row in head if row.number < start and row is not top]
    header = replace(top, cells=(), is_comment=False)
    return Layout(pattern, header, [""] * (first + 1) + values, start, above)


def refuse_grid(layout: Layout, head: Sequence[Row], spaced: bool) -> None:
    """Refuse what was taken for a table, if its top row and its first column are clearly axes."""
    pattern, header = layout.pattern, layout.header
    is_named = (
        header
        and not holds_unit(header)
        and (pattern.has_expected_name(header) or NUMBER not in pattern.measures(header))
    )
    if is_named or len(pattern.keys) > 3:  # a grid gives three columns
        return
    head = [row for row in head if not holds_unit(row)]
    at = sum(row.number < layout.start for row in head)
    for top, *rest in (head[begin:] for begin in (at, at - 1) if 0 <= begin < len(head) - 3):
        first, values = rest[0].shape.find(NUMBER), column_values(top, rest[0], spaced)
        corner = top.shape[first : first + 1] == NUMBER
        # A number in the corner leaves nothing to tell a grid by, and two alone may be its size.
        if not values or (corner and not 2 < len(values) == top.shape.count(NUMBER)):
            continue
        cells = as_numbers(
            [r.cells[first:][: 1 + len(values)] for r in (top, *filter(pattern.fits, rest))]
        )
        across, down = as_numbers([values])[0], cells[1:, 0]
        if are_axes(across, down) and (top == header or stands_apart(cells)):
            other = ""
            if top.number < layout.start and top != header:
                other = f" If that row is only a note, pass {option(skip_rows=top.number)}."
            elif top == header or (np.diff(down) == 1).all():  # as above an index
                other = f" If that row holds names, pass {option(header=True)}."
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


def _refuse_second_grid(
    table: Table, axis: Column, cells: Sequence[Column], values: Column
) -> None:
    """Its top row repeats the columns' values, or has no value of its own below a blank row."""
    same = [cell.numbers.eq_missing(v) for cell, v in zip(cells, values.numbers, strict=True)]
    repeats, gap = np.all(same, axis=0), np.diff(table.rows, prepend=table.rows[:1]) > 1
    bare = axis.numbers.is_null().to_numpy()
    if len(tops := table.rows[(bare & (repeats | gap)) | (repeats & gap)]):
        raise two_tables(f"another grid starts in row {tops[-1]}", int(tops[-1]) - 1)
