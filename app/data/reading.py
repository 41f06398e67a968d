"""From a file to a table. Every row that is left out, unless blank, is named on the log."""

import io
import logging
import re
from collections.abc import Collection
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

from rbfhil.data.arrays import holds_arrays, read_arrays
from rbfhil.data.cells import find_decimal, is_word, plain_number, with_typeset_numbers
from rbfhil.data.layout import COMMENT, Layout, find_layout
from rbfhil.data.options import ReadOptions
from rbfhil.data.sheet import HEAD_ROWS, Sheet, check_columns, check_lines
from rbfhil.data.table import Column, Table, unnamed
from rbfhil.data.text import read_text
from rbfhil.data.wording import quoted, rows_named
from rbfhil.data.workbook import read_workbook
from rbfhil.model.errors import InputError
from rbfhil.model.files import StrPath
from rbfhil.model.limits import check_limit

log = logging.getLogger(__name__)

_WORKBOOK_MAGIC = (b"PK\3\4", b"\xd0\xcf\x11\xe0")
_TOTAL = re.compile(r"((grand )?totals?|sum|mean|average):?", re.IGNORECASE)


def read_table(path: StrPath, options: ReadOptions, expected: Collection[str]) -> Table:
    """The form is told from the contents. `expected` are names that help to find the header."""
    source = _read_source(Path(path), options)
    if isinstance(source, Sheet):
        table = _sheet_table(source, options, expected)
    else:
        table = _array_table(source, options)
    if not len(table.rows):
        raise InputError("It holds no rows of data.")
    check_limit("rows", len(table.rows))
    return table


def _read_source(path: Path, options: ReadOptions) -> Sheet | list[pl.Series]:
    contents, lines = io.BytesIO(), 0
    with path.open("rb") as stream:
        binary = stream.peek().startswith((*_WORKBOOK_MAGIC, np.lib.format.MAGIC_PREFIX))
        while block := stream.read(1 << 22):
            contents.write(block)
            lines += 0 if binary else block.count(b"\n")
            check_lines(lines)
    data = contents.getvalue()
    if not data:
        raise InputError("It is empty.")
    if holds_arrays(data):
        return read_arrays(data)
    return read_workbook(data, options) if binary else read_text(data, options)


def _array_table(arrays: list[pl.Series], options: ReadOptions) -> Table:
    check_columns(len(arrays))
    has_header = options.header is not False and any(array.name for array in arrays)
    columns = []
    for position, array in enumerate(arrays, 1):
        numbers = array.cast(pl.Float64, strict=False)
        words = pl.select(pl.when(numbers.is_null()).then(array).cast(pl.String)).to_series()
        name = (has_header and array.name) or unnamed(position)
        columns.append(Column(name, position, numbers, words, partial(array.cast, pl.String)))
    return Table(tuple(columns), np.arange(1, len(arrays[0]) + 1 if arrays else 1), has_header)


def _sheet_table(sheet: Sheet, options: ReadOptions, expected: Collection[str]) -> Table:
    head = sheet.cells.head(HEAD_ROWS).collect().fill_null("").rows()
    layout = find_layout(head, sheet.delimiter, options.header, expected)
    if above := [i + 1 for i in range(layout.start) if any(head[i]) and i != layout.header]:
        log.info("Skipping %s above the data.", rows_named(above))
    decimal = options.decimal
    if sheet.delimiter and not decimal:
        decimal = find_decimal(head[layout.start :], point_likely=sheet.delimiter != ";")

    frame = _data_rows(_parse(sheet, layout, decimal, head), layout, sheet.delimiter)
    rows = frame["row"]

    def read_cells(index: int) -> pl.Series:
        return sheet.cells.select(str(index)).collect(engine="streaming").to_series()[rows - 1]

    names = layout.names
    # The margin to the left of a table is not counted among its columns.
    first = next((i for i, name in enumerate(names) if name or _is_used(frame, i)), 0)
    columns = tuple(
        Column(
            names[index] or unnamed(position),
            position,
            *with_typeset_numbers(
                frame[f"number {index}"], frame[f"word {index}"], decimal, bool(options.decimal)
            ),
            partial(read_cells, index),
        )
        for position, index in enumerate(range(first, len(names)), 1)
    )
    return Table(columns, rows.to_numpy().astype(np.int64), layout.header is not None)


def _is_used(frame: pl.DataFrame, index: int) -> bool:
    return bool(frame[f"number {index}"].count() or frame[f"word {index}"].count())


def _parse(
    sheet: Sheet, layout: Layout, decimal: str | None, head: list[tuple[str, ...]]
) -> pl.DataFrame:
    """In one pass: each cell as a number or a word, and what tells data from other rows."""
    cells = [pl.col(name) for name in sheet.cells.collect_schema()]
    inside, beyond = cells[: len(layout.names)], cells[len(layout.names) :]
    repeats = pl.lit(False)
    if layout.header is not None and any(map(is_word, header := head[layout.header])):
        repeats = pl.all_horizontal(
            cell.eq_missing(name) for cell, name in zip(cells, header, strict=True) if name
        )
    return (
        sheet.cells.with_row_index("row", 1)
        .filter(pl.col("row") > layout.start)
        .with_columns(
            plain_number(cell, decimal).alias(f"number {i}") for i, cell in enumerate(inside)
        )
        .select(
            "row",
            r"^number \d+$",
            *(
                pl.when(pl.col(f"number {i}").is_null())
                .then(cell)
                .cast(pl.Categorical)
                .alias(f"word {i}")
                for i, cell in enumerate(inside)
            ),
            filled=pl.sum_horizontal(cell.is_not_null().cast(pl.UInt16) for cell in inside),
            overlong=pl.any_horizontal(False, *(cell.is_not_null() for cell in beyond)),
            repeats=repeats,
        )
        .collect(engine="streaming")
    )


def _data_rows(frame: pl.DataFrame, layout: Layout, delimiter: str | None) -> pl.DataFrame:
    """Leave out blank rows, comments, repeated headers and what stands below the table."""
    width = len(layout.names)
    frame = frame.filter((pl.col("filled") > 0) | pl.col("overlong"))
    frame = _skip(frame, frame["repeats"], "the header again")
    comments = frame["word 0"].cast(pl.String).str.contains(COMMENT).fill_null(False)
    # A full row with numbers is data, even if it opens with the category "%".
    has_numbers = pl.any_horizontal(pl.col(r"^number \d+$").is_not_null())
    comments &= ~frame.select(has_numbers & (pl.col("filled") == width)).to_series()
    frame = _skip(frame, comments, "a comment")
    footer = len(frame) - _footer_length(frame, width)
    frame = _skip(frame, pl.int_range(len(frame), eager=True) >= footer, "a total or a note")

    uneven = frame["overlong"] | (frame["filled"] < (width if delimiter == " " else 0))
    if uneven.any():
        rows = rows_named(frame["row"].filter(uneven).to_numpy())
        if delimiter:
            raise InputError(
                f"The table has {width} columns, but not in {rows}. "
                f"Look for a stray or a lost {quoted(delimiter)} there."
            )
        log.info("Ignoring the cells to the right of the table in %s.", rows)
    return frame.filter(pl.col("filled") > 0)


def _footer_length(frame: pl.DataFrame, width: int) -> int:
    """How many of the last rows are totals, or notes of one cell where a row has several."""
    length = 0
    for row in reversed(frame.tail(min(len(frame) // 2, 20)).rows(named=True)):
        index = next((i for i in range(width) if row[f"word {i}"]), None)
        if index is None:
            break
        word = row[f"word {index}"]
        is_note = row["filled"] == 1 < width and is_word(word)
        is_total = _TOTAL.fullmatch(word) and index == 0
        if not (is_note or is_total) or (frame[f"word {index}"] == word).sum() > 1:
            break
        length += 1
    return length


def _skip(frame: pl.DataFrame, unwanted: pl.Series, reason: str) -> pl.DataFrame:
    if not unwanted.any():
        return frame
    log.info("Skipping %s: %s.", rows_named(frame["row"].filter(unwanted).to_numpy()), reason)
    return frame.filter(~unwanted)
