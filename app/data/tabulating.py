"""From the cells of a text file or a workbook to a table."""

from collections.abc import Collection, Sequence
from functools import partial

import numpy as np
import polars as pl

from rbfhil.data.cells import find_decimal, plain_number, with_typeset_numbers
from rbfhil.data.grid import grid_layout, refuse_grid, unfolded
from rbfhil.data.layout import Layout, check_header, find_layout
from rbfhil.data.options import ReadOptions
from rbfhil.data.rows import data_rows
from rbfhil.data.shapes import Row, shaped
from rbfhil.data.sheet import HEAD_ROWS, MAX_COLUMNS, Sheet, check_columns
from rbfhil.data.table import Column, Table, unnamed
from rbfhil.model.support.errors import InputError


def sheet_table(sheet: Sheet, options: ReadOptions, keys: Collection[str]) -> Table:
    if not (head := shaped(sheet.head(options.skip_rows), options.skip_rows + 1, sheet.spaced)):
        raise InputError(f"It holds no data in its first {HEAD_ROWS} rows.")
    if options.grid:
        layout = grid_layout(head, sheet.spaced)
    else:
        layout = find_layout(head, sheet, options.header, keys)
        if options.header is None:
            refuse_grid(layout, head, sheet.spaced)
        check_header(layout, head, sheet, options.header)
    if len(layout.names) > MAX_COLUMNS:
        check_columns(sheet.width)
    decimal = options.decimal or _decimal_mark(sheet, layout, head, options.grid)
    table = _table(sheet, layout, decimal, options)
    if not decimal and sheet.delimiter == ";":
        _refuse_late_points(table)
    return unfolded(table, _names_as_numbers(layout, decimal)) if options.grid else table


def _decimal_mark(sheet: Sheet, layout: Layout, head: Sequence[Row], is_grid: bool) -> str | None:
    """Only the table's own rows tell. A workbook's numbers have no mark."""
    if not sheet.delimiter:
        return None
    rows = [row.cells for row in head if row.number >= layout.start and layout.pattern.fits(row)]
    rows += [layout.names] if is_grid else []
    return find_decimal(rows, point_likely=sheet.delimiter != ";")


def _refuse_late_points(table: Table) -> None:
    """Far below the whole numbers at the top, 1.234 is as doubtful as it would be among them."""
    fractional = (column for column in table.columns if (column.numbers.drop_nans() % 1 > 0).any())
    find_decimal([column.text().drop_nulls().unique().to_list() for column in fractional], False)


def _names_as_numbers(layout: Layout, decimal: str | None) -> Column:
    text = pl.Series([name for name in layout.names if name])
    numbers = pl.select(plain_number(pl.lit(text), decimal)).to_series()
    parts = with_typeset_numbers(numbers, text.set(numbers.is_not_null(), None), decimal, True)
    return Column("", 0, *parts, lambda: text)


def _table(sheet: Sheet, layout: Layout, decimal: str | None, options: ReadOptions) -> Table:
    frame = data_rows(sheet, layout, decimal, options)
    rows, names = frame["row"], layout.names

    def read_cells(index: int) -> pl.Series:
        return sheet.cells.select(str(index)).collect(engine="streaming").to_series()[rows - 1]

    parts = [(frame[f"number {i}"], frame[f"word {i}"]) for i in range(len(names))]
    # The margin to the left of a table is not counted among its columns.
    first = next((i for i, (a, b) in enumerate(parts) if names[i] or a.count() or b.count()), 0)
    columns = []
    for position, i in enumerate(range(first, len(names)), 1):
        numbers, words = with_typeset_numbers(*parts[i], decimal, bool(options.decimal))
        is_index = bool(layout.header) and i == first and names[i] in ("", "Unnamed: 0")
        name, text = names[i] or unnamed(position), partial(read_cells, i)
        columns.append(Column(name, position, numbers, words, text, is_index=is_index))
    above = [*layout.above, *filter(None, [layout.header])]
    start = 1 + max((row.number for row in above), default=layout.start - 1)
    return Table(tuple(columns), rows.to_numpy().astype(np.int64), layout.header is not None, start)
