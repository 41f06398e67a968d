"""Where the table lies in a sheet: below any title, with or without a header."""

import re
import unicodedata
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from statistics import median_high

from rbfhil.data.cells import is_word, numeric
from rbfhil.data.wording import listed
from rbfhil.model.errors import InputError

Row = Sequence[str]


@dataclass(frozen=True)
class Layout:
    """Rows are counted from 0."""

    header: int | None
    start: int
    #: One for each column up to the table's last; empty where a column has no name.
    names: tuple[str, ...]


def name_key(name: str) -> str:
    """Names are the same if they differ only in spaces, letter case or how accents are coded."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def find_layout(
    head: Sequence[Row], delimiter: str | None, header: bool | None, expected: Collection[str]
) -> Layout:
    """`head` is the top of a sheet, and `expected` are names that a header should have."""
    rows = {index: row for index, row in enumerate(head) if any(row)}
    numbers = numeric(cell for row in rows.values() for cell in row)
    body = [row for row in rows.values() if not numbers.isdisjoint(row)] or list(rows.values())
    if not body:
        raise InputError("It holds no data.")
    width = median_high(map(_extent, body))
    measured = [c for c in range(width) if 2 * sum(row[c] in numbers for row in body) > len(body)]

    def is_full(row: Row) -> bool:
        return 2 * _filled(row) > median_high(map(_filled, body[-9:]))

    def is_data(row: Row) -> bool:
        """A title has words where the table has numbers, or leaves most of it empty."""
        cells = [row[column] for column in measured]
        opening = next(filter(None, row))
        if is_comment(opening):
            return False
        return (
            2 * sum(map(is_word, set(cells) - numbers)) < max(len(cells), 1)
            and not (delimiter == " " and _extent(row) > width and opening not in numbers)
            and (is_full(row) or not is_word(opening) or not numbers.isdisjoint(cells[1:]))
        )

    start = next((index for index, row in rows.items() if is_data(row)), len(head))
    if header is False:
        above = [i for i, row in rows.items() if i < start and _extent(row) == width]
        start = min((i for i in above if not is_comment(rows[i][0])), default=start)
        return Layout(None, start, ("",) * width)

    named = {i: _names(row, delimiter) for i, row in rows.items() if i <= start or not measured}
    top = _row_naming(named, expected)
    if top is None:
        above = [i for i in named if i < start and is_full(named[i])]
        fitting = [i for i in above if _extent(named[i]) >= width - 1 and _fits(named[i], width)]
        top = _first_of_last_run([i for i in fitting if _extent(named[i]) >= width] or fitting)
    if top is None and start in rows:
        if header:
            top = start
        else:
            _refuse_doubtful(start, rows[start], measured, numbers)
    if top is None:
        return Layout(None, start, ("",) * width)

    names = tuple(named[top][: _extent(named[top])])
    if delimiter and (len(names) < width or (delimiter == " " and len(names) > width)):
        raise InputError(
            f"Row {top + 1} names {len(names)} columns, but the rows below have {width}. "
            "Give each column one name, or check --delimiter."
        )
    units = top + 1 in rows and _are_units([rows[top + 1][c] for c in measured], numbers)
    return Layout(top, top + 1 + units, names + ("",) * (width - len(names)))


def is_comment(cell: str) -> bool:
    return cell.startswith(("#", "%", "//")) and not re.match(r"#\d|#[A-Z/0]+[!?]|#N/?A$", cell)


def _extent(row: Row) -> int:
    return max((column + 1 for column, cell in enumerate(row) if cell), default=0)


def _filled(row: Row) -> int:
    return sum(map(bool, row))


def _fits(names: Row, width: int) -> bool:
    """A remark in a comment seldom has as many parts as the table has columns."""
    return not is_comment(names[0]) or _extent(names) == width


def _names(row: Row, delimiter: str | None) -> Row:
    """NumPy and gnuplot write the header as a comment."""
    if delimiter == " " and row[0] in ("#", "%"):
        return [*row[1:], ""]
    return [re.sub(r"^#\s*(?=\S)", "", row[0]), *row[1:]]


def _row_naming(rows: dict[int, Row], expected: Collection[str]) -> int | None:
    """The fullest row that has all the expected names. A title may have them too."""
    keys = set(map(name_key, expected))
    found = [i for i, row in rows.items() if keys and keys <= set(map(name_key, row))]
    return max(found, key=lambda index: (_filled(rows[index]), -index), default=None)


def _first_of_last_run(indices: list[int]) -> int | None:
    """Of rows that could be the header, those further up are a title and the next holds units."""
    return next((index for index in reversed(indices) if index - 1 not in indices), None)


def _are_units(cells: Row, numbers: set[str]) -> bool:
    words = sum(map(is_word, cells))
    bracketed = any(cell.startswith(("(", "[")) for cell in cells)
    return numbers.isdisjoint(cells) and (words > 1 or bracketed)


def _refuse_doubtful(index: int, row: Row, measured: list[int], numbers: set[str]) -> None:
    """The first row of data may be a header whose names are numbers, as pandas writes them."""
    cells = [cell for cell in row if cell]
    counting = len(cells) > 2 and cells == [str(column) for column in range(len(cells))]
    worded = any(is_word(row[column]) and row[column] not in numbers for column in measured)
    if counting or worded or not measured:
        raise InputError(
            f"Row {index + 1} ({listed(cells)}) may be a header or data. "
            "Pass --header or --no-header."
        )
