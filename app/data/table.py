"""A file's data as columns, whatever form it was saved in."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace

import numpy as np
import polars as pl
from numpy.typing import NDArray

from rbfhil.data.cells import MISSING_NUMBER, number, numeric
from rbfhil.data.wording import listed, option, quoted
from rbfhil.model.network.names import name_key
from rbfhil.model.support.errors import InputError
from rbfhil.model.support.files import StrPath
from rbfhil.model.support.types import Ints

Mask = NDArray[np.bool_]


def unnamed(position: int) -> str:
    """The name of a column that the file gives none."""
    return f"column {position}"


@dataclass(frozen=True, eq=False)
class Column:
    name: str
    position: int  # from 1
    #: Null where a cell is no number.
    numbers: pl.Series
    #: The cells that are neither numbers nor empty.
    words: pl.Series
    #: Reads every cell as it is written. Numbers' text is seldom needed, so it is not kept.
    read_text: Callable[[], pl.Series]
    #: Whether the file declares the column to hold categories.
    is_nominal: bool = False
    #: Whether it labels the rows, as pandas and R do in a first column without a name.
    is_index: bool = False

    def __str__(self) -> str:
        return self.name if self.name == unnamed(self.position) else f"column {quoted(self.name)}"

    def without(self, marks: Sequence[str | float]) -> Column:
        """With a gap wherever a cell has the value or the text of one of `marks`."""
        if not marks:
            return self
        texts, words = pl.Series(map(str, marks), dtype=pl.String), self.words.cast(pl.String)
        values = pl.select(number(pl.lit(texts).str.replace(",", "."), None)).to_series().to_list()
        gap = (self.numbers.is_in(values) | words.is_in(texts.to_list())).fill_null(False)
        kept = replace(self, numbers=self.numbers.set(gap, None), words=words.set(gap, None))
        return replace(kept, read_text=lambda: self.text().set(gap, None))

    def only(self, kept: Mask) -> Column:
        part = replace(self, numbers=self.numbers.filter(kept), words=self.words.filter(kept))
        return replace(part, read_text=lambda: self.text().filter(kept))

    def text(self) -> pl.Series:
        return self.read_text() if self.numbers.count() else self.words.cast(pl.String)

    def strays(self) -> pl.Series:
        """Its words, but for those that stand for a missing number."""
        words = self.words.drop_nulls().cast(pl.String)
        return words.filter(~words.str.to_lowercase().is_in(MISSING_NUMBER))


@dataclass(frozen=True, eq=False)
class Table:
    columns: tuple[Column, ...]
    #: Each row's number, from 1, as a spreadsheet shows it.
    rows: Ints
    has_header: bool
    #: The number of the row below the header and its units, where rows may have been skipped.
    start: int | None = None

    def named(self, name: str) -> Column | None:
        """The column of that very name, or else of that name but for spaces and letter case."""
        found = [column for column in self.columns if column.name == name] or [
            column for column in self.columns if name_key(column.name) == name_key(name)
        ]
        if len(found) > 1:
            positions = listed([column.position for column in found], str)
            raise InputError(f"Columns {positions} share the name {quoted(name)}. Rename them.")
        return found[0] if found else None

    def find(self, wanted: str) -> Column:
        """The column that a user gave. A number means that column, whatever the header holds."""
        if wanted.strip().isdecimal() and 1 <= int(wanted) <= len(self.columns):
            return self.columns[int(wanted) - 1]
        if column := self.named(wanted):
            return column
        raise self.lacks([wanted])

    def without_rows(self, numbers: Sequence[int]) -> Table:
        kept = ~np.isin(self.rows, numbers)
        return replace(
            self, columns=tuple(c.only(kept) for c in self.columns), rows=self.rows[kept]
        )

    def lacks(self, names: Sequence[str]) -> InputError:
        present = f"Its columns are {listed([column.name for column in self.columns])}."
        if not self.has_header:
            present = f"It has no header, and its columns are numbered 1 to {len(self.columns)}."
        return InputError(f"There is no column {listed(names)}. {present}")

    def numbers(self, column: Column, remedy: str = "") -> pl.Series:
        """A column's finite numbers, with null for a gap. A word among them is refused."""
        if len(strays := column.strays()):
            cell, more = strays[0], len(strays) - 1
            others = f" (nor are {more:,} more of its cells)" if more else ""
            hint = f", name the decimal mark with {option('decimal')}" if numeric([cell]) else ""
            raise InputError(
                f"Row {self.rows[column.words.index_of(cell)]}, {column}: {quoted(cell)} is not "
                f"a number{others}. Correct it{hint}, drop its row with "
                f"{option(missing=(cell,), drop_missing=True)}{remedy}."
            )
        return column.numbers.set(~column.numbers.is_finite(), None)


@contextmanager
def naming(path: StrPath) -> Iterator[None]:
    """Open a refusal with the file's name."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
