"""Which rows, from the table's start on, are its data."""

import logging
from collections.abc import Callable
from functools import partial

import polars as pl

from rbfhil.data.cells import MISSING_NUMBER, is_word, plain_number
from rbfhil.data.layout import Layout
from rbfhil.data.options import ReadOptions
from rbfhil.data.shapes import COMMENT, MARK, mentions, takes_marks
from rbfhil.data.sheet import Sheet
from rbfhil.data.verdicts import judged, margin
from rbfhil.data.wording import option, quoted, rows_named
from rbfhil.model.support.errors import InputError

log = logging.getLogger(__name__)

#: The table's end is first sought among this many last rows.
_TAIL_ROWS = 400

Judge = Callable[[pl.DataFrame], pl.DataFrame]


def data_rows(
    sheet: Sheet, layout: Layout, decimal: str | None, options: ReadOptions
) -> pl.DataFrame:
    """The columns `row`, `number i` and `word i`, with i from 0."""
    frame, marks = _parse(sheet, layout, decimal), [str(mark) for mark in options.missing]
    judge = partial(judged, frame=frame, layout=layout, decimal=decimal, marks=marks)
    comments = _comments(frame, layout, judge).implode()
    frame = frame.with_columns(aside=pl.col("repeats") | pl.col("row").is_in(comments))
    last, below = _find_end(frame, judge)
    table = frame.head(frame["row"].search_sorted(last, "right"))
    odd = judge(_odd_rows(table, layout))
    _refuse_second_table(sheet, layout, table, odd["row"].filter(odd["title"]), below)
    _refuse_misquoted(sheet, layout, table)
    if len(foreign := odd["row"].filter(odd["foreign"])) and not options.drop_missing:
        raise interrupted(foreign)
    aside = table["aside"] | table["row"].is_in(foreign.implode())
    skipped = {
        "above": [row.number for row in layout.above],
        "within": table["row"].filter(aside).to_list(),
        "below": frame["row"][len(table) :].to_list(),
    }
    if places := [f"{rows_named(rows)} {place} it" for place, rows in skipped.items() if rows]:
        log.info("Reading one table, and skipping %s.", "; ".join(places))
    _check_widths(sheet, layout, table.select("row", "filled", "overlong").filter(~aside))
    return table.filter(~aside & (table["filled"] > 0))


def two_tables(cause: str, skip: int | None) -> InputError:
    """`skip` rows lie above the last table, or it is None where that one would be of no use."""
    other = f", or read the last one with {option(skip_rows=skip)}" if skip else ""
    return InputError(f"It seems to hold two tables: {cause}. Keep one in the file{other}.")


def interrupted(rows: pl.Series, other_remedy: str = "") -> InputError:
    return InputError(
        f"The data is interrupted in {rows_named(rows.to_numpy())}, as by summaries. Correct that, "
        f"or leave such rows out with {option(drop_missing=True)}.{other_remedy}"
    )


def _parse(sheet: Sheet, layout: Layout, decimal: str | None) -> pl.DataFrame:
    """In one pass: each cell as a number or a word, and what tells data from other rows."""
    cells, width = [pl.col(name) for name in sheet.cells.collect_schema()], len(layout.names)
    inside, beyond = cells[:width], cells[width:]
    header = layout.header.cells if layout.header else ()
    same = [cell.eq_missing(name) for cell, name in zip(cells, header, strict=False) if name]
    words = (pl.when(pl.col(f"number {i}").is_null()).then(cell) for i, cell in enumerate(inside))
    return (
        sheet.cells.with_row_index("row", 1)
        .filter(pl.col("row") >= layout.start)
        .with_columns(plain_number(c, decimal).alias(f"number {i}") for i, c in enumerate(inside))
        .select(
            "row",
            r"^number \d+$",
            *(word.cast(pl.Categorical).alias(f"word {i}") for i, word in enumerate(words)),
            filled=pl.sum_horizontal(cell.is_not_null().cast(pl.UInt16) for cell in inside),
            has_numbers=pl.any_horizontal(pl.col(r"^number \d+$").is_not_null()),
            overlong=pl.any_horizontal(False, *(cell.is_not_null() for cell in beyond)),
            repeats=pl.all_horizontal(any(map(is_word, header)), *same),
        )
        .filter((pl.col("filled") > 0) | pl.col("overlong"))
        .collect(engine="streaming")
        .with_columns(gap=pl.col("row").diff().fill_null(1) > 1)
    )


def _comments(frame: pl.DataFrame, layout: Layout, judge: Judge) -> pl.Series:
    """The rows that open with a mark and lack the table's shape."""
    width, label = len(layout.names), pl.col("word 0").cast(pl.String)
    fits = (pl.col("filled") == width) & pl.col("has_numbers")
    if layout.pattern.spaced:
        numbers = pl.sum_horizontal(pl.col(r"^number \d+$").is_not_null())
        fits &= (numbers == width - 1) & ~pl.col("overlong") & takes_marks(layout.pattern.shape)
    marked = frame.lazy().filter(label.str.contains(MARK) & ~fits).collect(engine="streaming")
    flags = judge(marked.filter(~label.str.contains(COMMENT))).filter(~pl.col("wordy"))["row"]
    return marked["row"].filter(~marked["row"].is_in(flags.implode()))


def _find_end(frame: pl.DataFrame, judge: Judge) -> tuple[int, pl.DataFrame]:
    """The table's last row, and the verdicts on those below.

    It ends above the first row past its readings that cannot be data, whatever follows that.
    """
    count = _TAIL_ROWS
    tail = judge(frame.tail(count).filter(~pl.col("aside")))
    while count < len(frame) and tail["reading"].sum() < _TAIL_ROWS // 2:
        count *= 8
        tail = judge(frame.tail(count).filter(~pl.col("aside")))
    row = pl.col("row")
    is_past = row > row.filter("reading").max().fill_null(row.min())
    tail = tail.with_columns(below=(is_past & pl.col("closing")).cum_max())
    # From a Total on, any label that is new marks one more summary.
    only_labels_follow = (pl.col("labelled") | pl.col("below")).cum_min(reverse=True)
    totals = (pl.col("total") & only_labels_follow & (row > row.min())).cum_max()
    is_below = tail.select(pl.col("below") | totals).to_series()
    return max(tail["row"].filter(~is_below).tail(1), default=0), tail.filter(is_below)


def _odd_rows(table: pl.DataFrame, layout: Layout) -> pl.DataFrame:
    """Those with text and no number where numbers belong, and those that open in the margin."""
    measured = layout.pattern.measured
    texts = (
        ~pl.col(f"word {i}").cast(pl.String).str.to_lowercase().is_in(MISSING_NUMBER)
        for i in measured
        if table[f"word {i}"].count()
    )
    numbers = pl.any_horizontal(False, *(pl.col(f"number {i}").is_not_null() for i in measured))
    indented = (pl.col(f"^(number|word) {i}$").is_not_null() for i in range(margin(layout)))
    sieve = pl.any_horizontal(pl.any_horizontal(False, *texts) & ~numbers, *indented)
    return table.lazy().filter(sieve & ~pl.col("aside")).collect(engine="streaming")


def _refuse_second_table(
    sheet: Sheet, layout: Layout, table: pl.DataFrame, titles: pl.Series, below: pl.DataFrame
) -> None:
    """One starts at a title, at an aside below a blank row, or at a new commented header."""
    pattern, header = layout.pattern, layout.header

    def is_wanted(skip: int) -> bool:
        return not pattern.keys or any(mentions(row, pattern.keys) for row in sheet.head(skip))

    if len(lower := below["row"].filter(below["tabular"])) > 1 and is_wanted(table["row"][-1]):
        cause = f"rows {lower[0]} to {lower[-1]} are one of their own"
        raise two_tables(cause, below["row"][0] - 1)
    renames = pl.lit(bool(header and header.is_comment)) & ~pl.col("repeats")
    renames &= pl.col("filled") == len(layout.names)
    is_title = pl.col("row").is_in(titles.implode())
    opens = is_title | (pl.col("aside") & (pl.col("gap") | renames))
    if len(breaks := table.select(pl.col("row").filter(opens)).to_series()):
        # The last table's titles, header and units stand together.
        data = table.select(pl.col("row").filter(~is_title & ~pl.col("aside"))).to_series()
        skip = max(data.filter(data < breaks[-1]).tail(1), default=breaks[0] - 1)
        cause = f"the data stops at {rows_named(breaks.to_numpy())}, yet more follows"
        raise two_tables(cause, skip if is_wanted(skip) else None)
    top = header.number if header else layout.start
    tabular = (row for row in layout.above if not row.is_comment and pattern.is_tabular(row))
    if len(upper := [row.number for row in tabular if row.number < top]) > 1:
        raise two_tables(f"rows {upper[0]} to {upper[-1]} are one of their own", upper[-1])


def _refuse_misquoted(sheet: Sheet, layout: Layout, table: pl.DataFrame) -> None:
    if sheet.misquoted:
        header = [layout.header.number] if layout.header else []
        rows = [*header, *table["row"].filter(~table["aside"])]
        if row := next((row for row in rows if row in sheet.misquoted), None):
            raise InputError(f"Row {row} has a quote that is not closed properly. Correct it.")


def _check_widths(sheet: Sheet, layout: Layout, table: pl.DataFrame) -> None:
    width = len(layout.names)
    if (uneven := table["overlong"] | (table["filled"] < (width if sheet.spaced else 0))).any():
        rows = rows_named(table["row"].filter(uneven).to_numpy())
        if sheet.delimiter:
            raise InputError(
                f"The table has {width} columns, but not in {rows}. "
                f"Look for a stray or a lost {quoted(sheet.delimiter)}, or a second table."
            )
        log.info("Ignoring the cells to the right of the table in %s.", rows)
