"""What a row is that departs from its table's shape: data, a title, a summary or a note."""

from collections.abc import Sequence

import polars as pl

from rbfhil.data.cells import MISSING_NUMBER, NOT_A_WORD, STATISTIC, TOTAL, number
from rbfhil.data.layout import Layout
from rbfhil.data.shapes import CODE, GAP, NUMBER

_CELLS_AT_ONCE = 100_000
#: More labelled rows than this, straight on from the table, are data whose ids have changed style.
_MOST_SUMMARIES = 20


def margin(layout: Layout) -> int:
    """How many columns at the left have neither a name in the header nor data."""
    used = (i for i, kind in enumerate(layout.pattern.shape) if kind != GAP or layout.names[i])
    return next(used, 0) if layout.header else 0


def judged(
    rows: pl.DataFrame,
    frame: pl.DataFrame,
    layout: Layout,
    decimal: str | None,
    marks: Sequence[str],
) -> pl.DataFrame:
    """Some `rows` of the parsed `frame`, each with these verdicts. `marks` are words for a gap.

    reading: It is surely data.
    alike: It differs from a reading in one cell at most, and follows no blank row.
    closing: It cannot be data, so that the table ends above it unless readings follow.
    title: It is a title or a header.
    foreign: It has another shape altogether, as a summary between the readings has.
    total: It opens with a label that no reading has, such as Total or Mean.
    labelled: It opens with a word that no other row with numbers opens with.
    tabular: It could be a row of some other table.
    wordy: It reads as a comment, if it opens with a mark.
    """
    blocks = rows.iter_slices(_CELLS_AT_ONCE // len(layout.names)) if len(rows) else [rows]
    counts = (_with_counts(block, layout, decimal, marks) for block in blocks)
    verdicts = pl.concat(_verdicts(each, _recurs(each, frame), layout) for each in counts)
    sure, run = pl.col("reading"), pl.col("alike").rle_id()
    restyled = pl.col("alike") & sure.any().over(run) & ((~sure).sum().over(run) > _MOST_SUMMARIES)
    return verdicts.with_columns(sure | restyled)


def _verdicts(counts: pl.DataFrame, recurs: pl.Expr, layout: Layout) -> pl.DataFrame:
    measured, width = len(layout.pattern.measured), len(layout.names)
    label, kind, filled = pl.col("label"), pl.col("kind"), pl.col("filled")
    numbers, texts, is_new = pl.col("numbers"), pl.col("texts"), ~recurs
    no_numbers, has_words = pl.col("all_numbers") == 0, label.str.contains(r"\s\pL")

    labelled = pl.col("opens_with_word") & is_new
    misplaced = (kind == NUMBER) | ((kind == CODE) & ~label.str.contains(r"\d"))
    summary = labelled & (misplaced | (label.str.contains(rf"(?i)^{STATISTIC}\b") & ~no_numbers))
    setting = labelled & (numbers == 1) & (measured > 1)
    note = (filled == 1) & (width > 1) & (labelled | (has_words & is_new))
    remark = no_numbers & (texts > 0) & ((pl.col("gap") & is_new) | (labelled & has_words))
    title = no_numbers & labelled & (pl.col("at") == 0) & pl.col("worded")
    prose = pl.col("worded") & (pl.col("different") > 1) & (texts > numbers) & is_new
    indented = (pl.col("at") < margin(layout)) & (2 * numbers <= measured)

    numeric = (numbers > texts) & ~(pl.col("opens_with_word") & (kind == NUMBER))
    reading = (numeric | (measured == 0)) & (filled >= min(width, 2))
    reading &= ~(summary | setting | indented)
    alike = (filled > 1) & (numbers + texts == measured) & (texts <= 1) & ~pl.col("gap")
    uneven = ((filled < width) | pl.col("overlong")) & layout.pattern.spaced
    return counts.select(
        "row",
        reading=reading,
        alike=alike,
        closing=summary | note | remark | title | prose | indented,
        title=title,
        foreign=(prose & (numbers == 0)) | indented,
        total=labelled & label.str.contains(rf"(?i)^{TOTAL}:?$"),
        labelled=labelled,
        tabular=~labelled & (filled > 1) & (2 * pl.col("all_numbers") >= filled),
        wordy=(texts > numbers) | ((numbers == 0) & (filled < width)) | (uneven & (texts > 0)),
    )


def _with_counts(
    rows: pl.DataFrame, layout: Layout, decimal: str | None, marks: Sequence[str]
) -> pl.DataFrame:
    """Each row's first cell, and how many numbers and texts it has where numbers belong."""
    kinds = dict(enumerate(layout.pattern.shape))
    cells = {
        str(i): pl.when(pl.col(f"number {i}").is_null())
        .then(pl.col(f"word {i}").cast(pl.String))
        .otherwise(pl.lit("0"))
        for i in range(len(layout.names))
    }
    cell, at = pl.col("value"), pl.col("variable").cast(pl.Int32)
    is_number = number(cell, decimal).is_not_null()
    is_gap = cell.str.to_lowercase().is_in(MISSING_NUMBER) | cell.is_in(list(marks))
    is_text, measured = ~is_number & ~is_gap, at.is_in(layout.pattern.measured)
    is_word = is_text & ~cell.str.contains(NOT_A_WORD)
    counts = (
        rows.lazy()
        .select("row", **cells)
        .unpivot(index="row")
        .drop_nulls()
        .group_by("row")
        .agg(
            at=at.min(),
            label=cell.get(at.arg_min()),
            opens_with_word=is_word.get(at.arg_min()),
            all_numbers=is_number.sum(),
            numbers=(is_number & measured).sum(),
            texts=(is_text & measured).sum(),
            different=cell.filter(is_text & measured).n_unique(),
            worded=(is_word & measured).any(),
        )
        .with_columns(kind=pl.col("at").replace_strict(kinds, default=GAP))
    )
    return rows.join(counts.collect(), "row", maintain_order="left")


def _recurs(rows: pl.DataFrame, frame: pl.DataFrame) -> pl.Expr:
    """Whether a row's label is one that several rows with numbers have in that column."""
    recurs = pl.lit(False)
    for (at,), group in rows.group_by("at"):
        words = frame[f"word {at}"]
        words = words.filter(words.is_in(group["label"].implode()) & frame["has_numbers"])
        common = words.filter(words.is_duplicated()).unique().cast(pl.String).implode()
        recurs |= (pl.col("at") == at) & pl.col("label").is_in(common)
    return recurs
