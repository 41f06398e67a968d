"""What a column is to training: numbers, categories, or something to leave out."""

import re

import polars as pl

from rbfhil.data.table import Column, Table, unnamed

#: A text column with more values than this is one-hot coded only on request.
MAX_CATEGORIES = 32

_ID_NAME = re.compile(
    r"(?i:(.*[\W_])?(id|idx|index|no\.|nr\.?)|.+[\W_]no|row(id|[\W_]?(name|number))?s?)"
    r"|#|No|Unnamed: 0|.*[a-z]I[Dd]"
)
_DATE = r"^(\d{1,4}[-/.]\w{1,3}[-/.]\d{2,4}([ T].*)?|\d{1,2}:\d\d(:\d\d([.,]\d+)?)?( ?[AP]M)?)$"
#: A number with a unit, a currency, a bound or a slip of the finger.
_NEARLY_A_NUMBER = r"^[-+<>~(\p{Sc}\s']*[.,]?\d[\d.,'\s]*([eEdD][-+]?\d+)?[^\d]{0,8}$"


def holds_numbers(column: Column) -> bool:
    """Whether most cells, or most distinct ones, are numbers or nearly so.

    The other cells are then mistakes to name, and not a reason to make categories of all.
    """
    if not column.words.count():
        return True
    words = column.strays().drop_nulls()
    if not len(words):
        return column.has_numbers or column.words.drop_nulls().n_unique() < 2
    numbers = column.numbers.drop_nulls().drop_nans()

    def mostly(numbers: pl.Series, words: pl.Series) -> bool:
        near = words.str.contains(_NEARLY_A_NUMBER).sum()
        return 2 * (len(numbers) + near) > len(numbers) + len(words)

    return mostly(numbers, words) or mostly(numbers.unique(), words.unique())


def reason_to_ignore(column: Column, table: Table) -> str | None:
    """Why a column cannot be meant as an input, if so."""
    rows = len(table.rows)
    words = column.strays().drop_nulls()
    if not column.has_numbers and not len(words):
        return "it is empty"
    if 2 * words.head(1000).str.contains(_DATE).sum() > min(
        len(words) + column.numbers.count(), 1000
    ):
        return "it holds dates or times"
    if _is_id(column, table):
        return "it identifies the rows"
    if holds_numbers(column):
        return None
    text = column.text().drop_nulls()
    distinct = text.n_unique()
    if 2 * len(text) < rows:
        return "it is text, and mostly empty"
    if distinct == 1:
        return "it has the same text in every row"
    if distinct > MAX_CATEGORIES or distinct == len(text) > 2 or distinct > max(rows / 2, 8):
        return f"it is text with {distinct:,} different values (--categorical would keep it)"
    return None


def may_be_id(column: Column) -> bool:
    """Whether an input deserves a word of doubt: it counts the rows, or is named like an id."""
    counts = len(column.numbers) > 9 and bool((column.numbers.diff().drop_nulls() == 1).all())
    return (counts or bool(_ID_NAME.fullmatch(column.name))) and _is_whole(column)


def _is_whole(column: Column) -> bool:
    return bool((column.numbers % 1 == 0).all())


def _is_id(column: Column, table: Table) -> bool:
    """The name alone does not tell: Id is also a transistor's drain current."""
    is_index = table.has_header and column.name == unnamed(1)  # as pandas and R write it
    if not (is_index or _ID_NAME.fullmatch(column.name)) or not _is_whole(column):
        return False
    cells = column.text() if column.words.count() else column.numbers
    return cells.drop_nulls().n_unique() == cells.count()
