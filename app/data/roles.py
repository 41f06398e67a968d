"""What a column is to training: numbers, categories, or something to leave out."""

import re

import numpy as np
import polars as pl

from rbfhil.data.table import Column
from rbfhil.data.wording import option
from rbfhil.model.support.limits import LIMITS

#: A text column with more values than this is one-hot coded only on request.
MAX_CATEGORIES = 32

_ID_NAME = re.compile(
    r"(?i:(.*[\W_])?(id|idx|index|no|nr|record|row(id|[\W_]?(name|number))?s?)\.?)|#|.*[a-z]I[Dd]"
)
_DATE = r"^(\d{1,4}[-/.]\w{1,3}[-/.]\d{2,4}([ T].*)?|\d{1,2}:\d\d(:\d\d([.,]\d+)?)?( ?[AP]M)?)$"
#: A number with a unit, a currency, a bound or a slip of the finger.
_NEARLY_A_NUMBER = r"^[-+<>~(\p{Sc}\s']*[.,]?\d[\d.,'\s]*([eEdD][-+]?\d+)?[^\d]{0,8}$"


def holds_numbers(column: Column) -> bool:
    """Whether most cells, or most distinct ones, are numbers or nearly so.

    The other cells are then mistakes to name, and not a reason to make categories of all.
    """
    words, numbers = column.strays(), column.numbers.drop_nulls().drop_nans()
    if not len(words):
        return bool(len(numbers)) or column.words.drop_nulls().n_unique() < 2

    def mostly(numbers: pl.Series, words: pl.Series) -> bool:
        near = words.str.contains(_NEARLY_A_NUMBER).sum()
        return 2 * (len(numbers) + near) > len(numbers) + len(words)

    return mostly(numbers, words) or mostly(numbers.unique(), words.unique())


def are_dates(words: pl.Series, numbers: pl.Series) -> bool:
    """Whether most of a column's cells are dates or times."""
    return 2 * words.head(1000).str.contains(_DATE).sum() > min(len(words) + numbers.count(), 1000)


def reason_to_ignore(column: Column) -> str | None:
    """Why a column cannot be meant as an input, if so."""
    rows, words = len(column.numbers), column.strays()
    if not column.numbers.is_not_nan().any() and not len(words):
        return "it is empty"
    if are_dates(words, column.numbers):
        return "it holds dates or times"
    if column.is_index or (_ID_NAME.fullmatch(column.name) and counts_rows(column)):
        return "it identifies the rows (another name would keep it)"
    if holds_numbers(column):
        return None
    text = column.text().drop_nulls()
    distinct = text.n_unique()
    if 2 * len(text) < rows:
        return "it is text, and mostly empty"
    if distinct == 1:
        return "it has the same text in every row"
    if distinct > MAX_CATEGORIES or distinct == len(text) > 2 or distinct > max(rows / 2, 8):
        way = f" ({option('categorical')} would keep it)" if 2 * distinct < LIMITS["inputs"] else ""
        return f"it is text with {distinct:,} different values{way}"
    return None


def counts_rows(column: Column) -> bool:
    """Whether its values, in any order, are whole numbers that go up in steps of one."""
    numbers = column.numbers
    if column.words.count():
        numbers = column.text().str.extract(r"^(\d+)\D*$").cast(pl.Float64)
    values = numbers.to_numpy()
    spans_rows = len(values) > 1 and np.ptp(values) == len(values) - 1 and values[0] % 1 == 0
    return bool(spans_rows and (np.diff(np.sort(values)) == 1).all())
