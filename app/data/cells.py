"""What a cell holds: a number, a word or nothing."""

import re
from collections.abc import Iterable, Sequence

import polars as pl

from rbfhil.data.wording import option, quoted
from rbfhil.model.support.errors import InputError

#: These stand for a missing value in any column. All are in lower case.
MISSING = frozenset({"na", "n/a", "nan", "null", "?", "#n/a", "#na", "<na>", "n.a."})
#: These do so only among numbers: elsewhere they may well be a category.
MISSING_NUMBER = MISSING | {"-", "--", "\N{EN DASH}", "\N{EM DASH}", ".", "none", "missing"}
MISSING_NUMBER |= {"#div/0!", "#value!", "#num!", "#ref!", "#name?", "#null!"}

#: Text that opens as a number does is a slip, a date or an id.
NOT_A_WORD = "^([-+\N{MINUS SIGN}]?[.,]?\\d|[-+]?(?i:inf)$)"
#: The words that label summaries. Those of TOTAL seldom label anything else.
TOTAL = r"(grand |sub)?(totals?|sum|mean|average)"
STATISTIC = rf"({TOTAL}|avg|median|m(in|ax)(imum)?|count|std(ev)?|variance)"

_GROUP_SEPARATORS = {".": r"[,'\u2019\s]", ",": r"[.'\u2019\s]"}


def plain_number(cell: pl.Expr, decimal: str | None) -> pl.Expr:
    """The value of a cell that is written as programs write numbers, or null."""
    if decimal == ",":
        cell = pl.when(~cell.str.contains(".", literal=True)).then(cell)
        cell = cell.str.replace(",", ".", literal=True)
    return cell.cast(pl.Float64, strict=False)


def number(cell: pl.Expr, decimal: str | None) -> pl.Expr:
    """Slower, and also takes a typeset minus and, if the decimal mark is known, grouped digits."""
    cell = cell.str.replace_all("\N{MINUS SIGN}", "-", literal=True)
    if decimal is not None:
        separator = _GROUP_SEPARATORS[decimal]
        grouped = cell.str.contains(rf"^[-+]?[1-9]\d{{0,2}}({separator}\d{{3}})+([{decimal}]\d*)?$")
        cell = pl.when(grouped).then(cell.str.replace_all(separator, "")).otherwise(cell)
    return plain_number(cell, decimal)


def with_typeset_numbers(
    numbers: pl.Series, words: pl.Series, decimal: str | None, certain: bool
) -> tuple[pl.Series, pl.Series]:
    """A column's numbers and words, once the words that `number` takes have become numbers."""
    if not words.drop_nulls().unique().cast(pl.String).str.contains(r"\d").any():
        return numbers, words
    text = words.cast(pl.String)
    values = pl.select(number(pl.lit(text), decimal)).to_series()
    # Among fractions, and with no other digits grouped, 1,234 may be a slip for 1.234.
    doubtful = text.str.contains(r"^\D?\d{1,3}[.,]\d{3}$").fill_null(False)
    grouping_seen = (values.filter(~doubtful).abs() >= 1000).any()
    if not certain and not grouping_seen and (numbers.drop_nans() % 1 > 0).any():
        values = values.set(doubtful & (values.abs() >= 1000), None)
    return numbers.fill_null(values), pl.select(pl.when(values.is_null()).then(words)).to_series()


def _values(cells: Iterable[str]) -> pl.DataFrame:
    """Each cell with its value under a decimal point and under a decimal comma."""
    frame = pl.DataFrame({"cell": list(cells)}, schema={"cell": pl.String})
    return frame.with_columns(point=number(pl.col("cell"), "."), comma=number(pl.col("cell"), ","))


def numeric(cells: Iterable[str]) -> set[str]:
    """Those of `cells` that are numbers under either decimal mark."""
    values = _values(set(cells))
    return set(values.filter(pl.coalesce("point", "comma").is_not_null())["cell"])


def is_gap(cell: str) -> bool:
    return not cell or cell.casefold() in MISSING_NUMBER


def is_word(cell: str) -> bool:
    """Whether a cell that is no number could be a name, not a slip or a missing value."""
    return not is_gap(cell) and not re.match(NOT_A_WORD, cell)


def find_decimal(rows: Sequence[Sequence[str]], point_likely: bool) -> str | None:
    """The mark that most cells bear out, or None if no cell tells."""
    values = _values(cell for row in rows for cell in row)
    point, comma = values["point"], values["comma"]
    points = (point.is_not_null() & comma.is_null()).sum()
    commas = (comma.is_not_null() & point.is_null()).sum()
    if points or commas:
        return "." if points >= commas else ","
    for cell in values.filter(point.is_finite() & (point != comma))["cell"]:
        if "," in cell or not point_likely:
            raise InputError(
                f"The mark in {quoted(cell)} may start the decimals or group the thousands. "
                f"Name the decimal mark with {option(decimal='.')} or {option(decimal=',')}"
            )
    return None
