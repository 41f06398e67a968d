"""Summaries that have the shape of data, such as a row of means after each stage.

Any label with a summary's word marks one among numbers or dates. Among ids, or at the end of each
group of equal labels, the bare word does, or a unique total, or "A Total" below the rows of A.
Other labels there may get a question. A label is data where it is mixed in with other categories,
and always in a column that the user calls categorical.
"""

import logging
from collections.abc import Collection

import polars as pl

from rbfhil.data.cells import STATISTIC, TOTAL
from rbfhil.data.options import ReadOptions
from rbfhil.data.roles import are_dates, holds_numbers
from rbfhil.data.rows import interrupted
from rbfhil.data.table import Column, Table
from rbfhil.data.wording import listed, option, rows_named
from rbfhil.model.network.names import name_key
from rbfhil.model.support.arguments import argument
from rbfhil.model.support.errors import InputError

log = logging.getLogger(__name__)

_SUSPECT = rf"(?i)(^| ){STATISTIC}([ :]|$)"
_MINUTES = r"^[\d.,]+ min"
#: Rows stand in groups if more than this share of them repeat the label above.
_GROUPED = 0.6


def without_summaries(table: Table, options: ReadOptions, known: Collection[str] | None) -> Table:
    """`known` are a network's labels, which are data. None is for training, which alone asks."""
    literal, found = set(map(name_key, options.categorical)), list[int]()
    opens = pl.repeat(True, len(table.rows), eager=True)  # no cell to the left is filled
    for column in table.columns:
        is_literal = name_key(column.name) in literal or str(column.position) in literal
        if not is_literal and (labels := _suspect_labels(column, known or ())):
            suspect = column.words.is_in(labels).fill_null(False) & opens
            rows = pl.LazyFrame({"row": table.rows, "label": column.words, "suspect": suspect})
            found += _settled(_suspects(rows, column), column, options, known is None)
        if not (opens := opens & column.numbers.is_null() & column.words.is_null()).any():
            break
    return table.without_rows(found) if found else table


def _suspect_labels(column: Column, known: Collection[str]) -> list[str]:
    """Those with a summary's word. Among text, one in three successive rows is a category."""
    words, label = column.words.alias("label"), pl.col("label").cast(pl.String)
    named = words.to_frame().lazy().filter(label.str.contains(_SUSPECT)).select(label.unique())
    labels = named.filter(~label.str.contains(_MINUTES)).collect(engine="streaming").to_series()
    spared = set(map(name_key, known))
    if len(labels) and not column.numbers.count():
        runs = words.filter((words == words.shift()) & (words == words.shift(2)))
        spared |= set(map(name_key, runs.unique()))
    return [name for name in labels if name_key(name) not in spared]


def _suspects(rows: pl.LazyFrame, column: Column) -> pl.DataFrame:
    """The rows that stand where a summary would, and whether each is `sure` to be one."""
    label, suspect, above = pl.col("label").cast(pl.String), pl.col("suspect"), pl.col("above")
    other = pl.when(~suspect).then(label)
    follows_rows = pl.when(~suspect).then(~suspect.shift()).forward_fill().fill_null(False)
    rows = rows.with_columns(
        above=other.forward_fill(),
        ends_block=follows_rows & label.ne_missing(label.shift()),
        parts_labels=other.forward_fill().ne_missing(other.backward_fill()),
    )
    ends_block = pl.col("ends_block").all().over(label)
    grouped = (above == above.shift()).filter(~suspect).mean() > _GROUPED
    ends_group = grouped & ends_block & pl.col("parts_labels").all().over(label)
    among_ids = (2 * other.n_unique() > (~suspect).sum()) & (other.str.contains(r"\d").mean() > 0.5)

    bare = label.str.contains(rf"(?i)^{STATISTIC}:?$")
    total = label.str.contains(rf"(?i)(^| ){TOTAL}:?$")
    names_group = label.str.starts_with(above + " ") | label.str.ends_with(" " + above)
    sure = (bare | (total & label.is_unique())) & (ends_group | among_ids)
    sure |= names_group & label.is_unique() & (ends_group | total)
    sure |= holds_numbers(column) or are_dates(column.strays(), column.numbers)
    likely = total & (suspect.last() | label.str.contains("(?i)total"))
    likely |= among_ids & label.str.contains(rf"(?i)^{TOTAL} ")
    judged = rows.with_columns(label, sure=sure.fill_null(False), bare=bare)
    return judged.filter(suspect & (pl.col("sure") | ends_group | (ends_block & likely))).collect()


def _settled(
    rows: pl.DataFrame, column: Column, options: ReadOptions, is_training: bool
) -> list[int]:
    """Those of `rows` to leave out. A label that marks a gap is no longer in doubt."""
    is_sure = rows["sure"] | rows["label"].is_in(list(options.missing))
    sure, doubtful = rows.filter(is_sure), rows.filter(~is_sure)
    repeats = 2 * column.text().n_unique() < len(column.words)
    unused = "" if repeats else f" and to {argument('ignore')}"
    keeping = f" If they are data, pass {column} to {option('categorical')}{unused}."
    if len(doubtful) and is_training:
        labels = tuple(doubtful["label"].unique(maintain_order=True))
        raise InputError(
            f"There may be summaries in {rows_named(doubtful['row'].to_numpy())}. To leave them "
            f"out, pass {option(missing=labels, drop_missing=True)}.{keeping}"
        )
    if len(sure):
        if not options.drop_missing:
            raise interrupted(sure["row"], keeping if repeats and sure["bare"].all() else "")
        shown = listed(sure["label"].unique(maintain_order=True).to_list())
        log.info("Dropping the summaries in %s (%s).", rows_named(sure["row"].to_numpy()), shown)
    return sure["row"].to_list()
