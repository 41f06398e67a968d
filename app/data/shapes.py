"""What kinds of cell a row holds, and how it compares with the rows of a table."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import dropwhile

from rbfhil.data.cells import is_gap, is_word, numeric
from rbfhil.model.network.names import name_key

#: The first cell of a comment. #1, #ff0000 and #N/A are none.
COMMENT = r"^(#+|%|//)(\s+|$)"
#: That of what may be one. "!" often flags a reading, so it opens a comment only before prose.
MARK = rf"{COMMENT}|^!(\s+|$)"
#: A row's shape has one of these for each cell. A code is text with a digit, such as a date.
NUMBER, CODE, WORD, GAP = "ncw-"
#: Written for "no unit", or as a rule below the header.
_DASHES = "-\N{EN DASH}\N{EM DASH}"


@dataclass(frozen=True)
class Row:
    number: int
    cells: Sequence[str]
    #: It ends at the last cell that is not empty.
    shape: str
    is_comment: bool

    @property
    def is_dashes(self) -> bool:
        return not "".join(self.cells).strip(_DASHES)


def shaped(rows: Sequence[Sequence[str]], first: int, spaced: bool) -> list[Row]:
    """Those of `rows` that are not blank, numbered from `first`."""
    cells = {cell for row in rows for cell in row}
    kinds = {cell: CODE if re.search(r"\d", cell) else WORD for cell in cells}
    kinds |= dict.fromkeys(numeric(cells), NUMBER) | dict.fromkeys(filter(is_gap, cells), GAP)
    found = []
    for number, row in enumerate(rows, first):
        if end := max((at for at, cell in enumerate(row, 1) if cell), default=0):
            shape = "".join(kinds[cell] for cell in row[:end])
            is_category = row[0] == "%" and not spaced and NUMBER in shape
            is_comment = bool(re.match(COMMENT, row[0])) and not is_category
            found.append(Row(number, row, shape, is_comment))
    return _with_marks_as_labels(found, spaced) if found else []


def _with_marks_as_labels(rows: list[Row], spaced: bool) -> list[Row]:
    """A table's top rows may be commented out, but not by a label that it has further down."""
    shape = main_shape([row for row in rows if not row.is_comment] or rows)
    if NUMBER not in shape or (spaced and not takes_marks(shape)):
        return rows
    body = dropwhile(lambda row: row.is_comment, (row for row in rows if row.shape == shape))
    data = {(row.cells[0], shape) for row in body}
    return [replace(r, is_comment=False) if (r.cells[0], r.shape) in data else r for r in rows]


def takes_marks(shape: str) -> bool:
    """Whether a row of this shape, split by spaces, can be told from a comment by its numbers."""
    return shape.rstrip(NUMBER) == WORD != shape


def main_shape(rows: Iterable[Row]) -> str:
    """The shape that holds the most numbers. Wide rows count extra, since settings are narrow."""
    counts = Counter(row.shape for row in rows)
    return max(counts, key=lambda shape: (counts[shape] * shape.count(NUMBER) ** 2, counts[shape]))


def mentions(cells: Iterable[str], keys: Collection[str]) -> bool:
    """Whether a cell is one of the names `keys`, with or without a comment's mark."""
    return any(name_key(name) in keys for c in cells for name in (c, re.sub(MARK, "", c)))


@dataclass(frozen=True)
class Pattern:
    """What is known of a table before its header is."""

    shape: str
    #: Whether spaces split the cells, so that none is empty and prose has many.
    spaced: bool
    #: The names that were asked for, as `name_key` gives them.
    keys: Collection[str]

    @cached_property
    def measured(self) -> list[int]:
        """The columns that hold numbers."""
        return [column for column, kind in enumerate(self.shape) if kind == NUMBER]

    def measures(self, row: Row) -> str:
        """What a row holds where the table has numbers."""
        return "".join(row.shape[column : column + 1] for column in self.measured)

    def has_expected_name(self, row: Row) -> bool:
        """Whether one stands above a column of numbers. The row's other names may be numbers."""
        cells = (row.cells[column] for column in self.measured)
        return any(is_word(cell) and name_key(cell) in self.keys for cell in cells)

    def fits(self, row: Row) -> bool:
        """Whether a row is data. One with text needs all the numbers, or full width and most."""
        measures = self.measures(row)
        numbers = measures.count(NUMBER)
        renamed = (WORD, CODE) in zip(row.shape, self.shape, strict=False)
        most = 2 * numbers > len(self.measured) or not (measures.strip(GAP) or renamed)
        full = 0 < numbers == len(self.measured) or (most and len(row.shape) == len(self.shape))
        bare = not (self.spaced or row.shape.strip(NUMBER + GAP))
        labelled = (0 in self.measured and is_word(row.cells[0])) or self.has_expected_name(row)
        return (full or bare) and not (labelled or row.is_dashes or row.is_comment)

    def is_tabular(self, row: Row) -> bool:
        """Whether a row could be data of this table or of another."""
        return row.shape.count(NUMBER) > 1 and (self.fits(row) or not row.shape.strip(NUMBER))
