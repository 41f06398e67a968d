"""Where a sheet's table starts: at the run of rows whose shape holds the most numbers."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from rbfhil.data.cells import STATISTIC, is_word
from rbfhil.data.header import find_header, names_in, refuse_doubtful
from rbfhil.data.shapes import NUMBER, Pattern, Row, main_shape, mentions
from rbfhil.data.sheet import Sheet
from rbfhil.data.wording import option
from rbfhil.model.support.errors import InputError


@dataclass(frozen=True)
class Layout:
    pattern: Pattern
    header: Row | None
    #: One for each column, and empty where the header has none.
    names: Sequence[str]
    #: The number of the first row of data.
    start: int
    #: The rows above that one, but for the header and the blank ones.
    above: Sequence[Row]


def find_layout(
    head: Sequence[Row], sheet: Sheet, headed: bool | None, keys: Collection[str]
) -> Layout:
    """`headed` is whether there is a header, if known, and `keys` are names that it should have."""
    pattern, first = _main_run(head, sheet.spaced, keys)
    header = None if headed is False else find_header(head, first.number, pattern, sheet.misquoted)
    header = header or (first if headed else None)
    start = _start_below(header, first, head, pattern) if header else first.number
    names = names_in(header, pattern) if header else []
    names += [""] * (len(pattern.shape) - len(names))
    above = [r for r in head if r.number < start and not (header and r.number == header.number)]
    return Layout(pattern, header, names, start, above)


def check_header(layout: Layout, head: Sequence[Row], sheet: Sheet, headed: bool | None) -> None:
    """Refuse a top row that may or may not be a header, and names that do not fit the columns."""
    header, pattern = layout.header, layout.pattern
    if headed is None and not (header and pattern.has_expected_name(header)):
        top = header or next(row for row in head if row.number == layout.start)
        refuse_doubtful(top, bool(header), pattern)
    if header and sheet.delimiter:
        count, width = len(names_in(header, pattern)), len(pattern.shape)
        if count < width or (sheet.spaced and count > width):
            raise InputError(
                f"Row {header.number} names {count} columns, but the rows below have {width}. "
                f"Name each column once, or pass {option(header=False)} and give them by number."
            )


def _main_run(head: Sequence[Row], spaced: bool, keys: Collection[str]) -> tuple[Pattern, Row]:
    """The table's pattern and its first row."""
    plain = [row for row in head if not row.is_comment] or head
    pattern = Pattern(main_shape(plain), spaced, keys)
    at = next(at for at, row in enumerate(plain) if row.shape == pattern.shape)
    while at and pattern.fits(plain[at - 1]):
        at -= 1
    # A shorter run above is the table if the expected names stand over it alone.
    upper = [row.number for row in plain[:at] if pattern.is_tabular(row)]
    named = [row for row in head if mentions(row.cells, keys)]
    over = [row.number for row in named if row.number < plain[at].number]
    if len(upper) > 1 and over and over[-1] < upper[0]:
        return _main_run([row for row in head if row.number <= upper[-1]], spaced, keys)
    # So is one below, if the longer run opens with labels as a list of settings does.
    if named and not over and NUMBER not in named[-1].shape and is_word(plain[at].cells[0]):
        lower = [row for row in plain if row.number > named[-1].number and NUMBER in row.shape]
        is_summary = any(re.fullmatch(STATISTIC, row.cells[0], re.IGNORECASE) for row in lower[:1])
        if len(lower) > 1 and lower[0].shape.count(NUMBER) > 1 and not is_summary:
            return _main_run([row for row in head if row.number >= named[-1].number], spaced, keys)
    return pattern, plain[at]


def _start_below(header: Row, first: Row, head: Sequence[Row], pattern: Pattern) -> int:
    """A row with numbers below the header is data, whatever slips it has."""
    between = (r for r in head if header.number < r.number < first.number and not r.is_comment)
    slips = (row.number for row in between if NUMBER in pattern.measures(row))
    return next(slips, max(first.number, header.number + 1))
