"""The cells of a file before anything is known of their meaning."""

import io
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice, repeat

import polars as pl

from rbfhil.model.support.errors import InputError

#: The layout and the decimal mark are found from this many rows.
HEAD_ROWS = 500
MAX_COLUMNS = 4096
_LINES_AT_ONCE = 1024
#: ASCII's unit separator. It joins a row's cells, so that they need no quotes.
SEPARATOR = "\x1f"
#: Spaces of all kinds, and the NULs that fixed-width exports leave behind.
_PADDING = " \t\r\xa0\u2009\u200b\u202f\u3000\ufeff\0"


@dataclass(frozen=True)
class Sheet:
    #: Text without the spaces around it, null if empty. Blank rows keep their place.
    cells: pl.LazyFrame
    #: None for a workbook, whose cells cannot slip into the next column.
    delimiter: str | None
    #: The cells in its longest row. Those past the limit of columns are not kept.
    width: int
    #: The rows with a quote that is not closed properly. They are split as if they had none.
    misquoted: Collection[int] = ()
    #: How many rows stand above the table's first numbers. They do not count towards HEAD_ROWS.
    preamble: int = 0

    @property
    def spaced(self) -> bool:
        return self.delimiter == " "

    def head(self, skip: int) -> list[tuple[str, ...]]:
        return self.cells.slice(skip, self.preamble + HEAD_ROWS).collect().fill_null("").rows()


def joined(cells: Sequence[str]) -> str:
    """One row as `make_sheet` takes it."""
    line = SEPARATOR.join(cells)
    if line.count(SEPARATOR) >= len(cells):
        line = SEPARATOR.join(cell.replace(SEPARATOR, " ") for cell in cells)
    return line.replace("\n", " ") + "\n"


def make_sheet(lines: Iterator[str], delimiter: str | None) -> Sheet:
    """A sheet of `lines`. Polars splits them, so that no cell becomes a Python object."""
    buffer, width, padded = io.BytesIO(), 1, False
    while block := list(islice(lines, _LINES_AT_ONCE)):
        buffer.write((text := "".join(block)).encode())
        padded = padded or any(space in text for space in _PADDING)  # stripping is slow
        if max(map(str.count, block, repeat(SEPARATOR))) >= width:
            trimmed = (line.rstrip(SEPARATOR + "\n") for line in block)
            width = max(width, 1 + max(line.count(SEPARATOR) for line in trimmed))
    cells = pl.scan_csv(
        buffer.getvalue() or b"\n",
        has_header=False,
        separator=SEPARATOR,
        quote_char=None,
        schema={str(column): pl.String for column in range(min(width, MAX_COLUMNS + 1))},
        missing_columns="insert",
        extra_columns="ignore",
        truncate_ragged_lines=True,
    )
    bare = pl.all().str.strip_chars(_PADDING)
    cells = cells.select(pl.when(bare != "").then(bare)) if padded else cells
    return Sheet(cells, delimiter, width)


def check_columns(count: int) -> None:
    if count > MAX_COLUMNS:
        raise InputError(f"{count:,} columns are more than the limit of {MAX_COLUMNS:,}.")
