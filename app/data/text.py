"""CSV, TSV and columns split by spaces."""

import csv
import io
import logging
import re
from collections.abc import Iterator
from itertools import chain, islice
from statistics import median_high

import charset_normalizer

from rbfhil.data.cells import numeric
from rbfhil.data.options import ReadOptions
from rbfhil.data.sheet import SEPARATOR, Sheet, check_columns, joined, make_sheet
from rbfhil.model.errors import InputError

log = logging.getLogger(__name__)

# A table of numbers holds too few letters to tell one code page from another.
_CODE_PAGE = "cp1252"
_UNICODE = ("ascii", "utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32")
_MESS_ALLOWED = 1.0  # tables are full of punctuation, which the default takes for damage
_DELIMITERS = "\t;|, "  # the first of equals wins
_LINES_SNIFFED = 100


def read_text(data: bytes, options: ReadOptions) -> Sheet:
    encoding = options.encoding or _find_encoding(data)
    try:
        with io.TextIOWrapper(io.BytesIO(data), encoding) as stream:
            lines = chain([stream.readline().removeprefix("\N{BYTE ORDER MARK}")], stream)
            head = list(islice(lines, _LINES_SNIFFED))
            delimiter = options.delimiter or _find_delimiter(head)
            return make_sheet(_split(chain(head, lines), delimiter), delimiter)
    except (UnicodeError, LookupError) as error:
        raise InputError(
            f"It cannot be read as {encoding} text ({getattr(error, 'reason', error)}). "
            "Name its encoding with --encoding."
        ) from None


def _find_encoding(data: bytes) -> str:
    found = charset_normalizer.from_bytes(
        data,
        cp_isolation=[*_UNICODE, _CODE_PAGE],
        threshold=_MESS_ALLOWED,
        preemptive_behaviour=False,
    ).best()
    if found is None:
        raise InputError(
            "It is not a text file, a workbook or a NumPy file. If it is text, give --encoding."
        )
    if found.encoding == _CODE_PAGE:
        log.info("Reading the text as Windows-1252; --encoding names another code page.")
    return found.encoding


def _split(lines: Iterator[str], delimiter: str) -> Iterator[str]:
    """Each row with SEPARATOR between its cells. Only rows with quotes need the CSV parser."""
    for row, line in enumerate(lines, 1):
        if '"' in line or SEPARATOR in line:
            yield joined(_parse(line, lines, delimiter, row))
        elif delimiter == " ":
            yield SEPARATOR.join(line.split()) + "\n"
        else:
            yield line.replace(delimiter, SEPARATOR)


def _parse(line: str, following: Iterator[str], delimiter: str, row: int) -> list[str]:
    # The second pattern is a space after a closing quote, which a strict parser refuses.
    line = line.expandtabs().strip() + "\n" if delimiter == " " else line
    line = re.sub(rf'" +(?={re.escape(delimiter)}|$)', '"', line) if '" ' in line else line
    reader = csv.reader(
        chain([line], following), delimiter=delimiter, skipinitialspace=True, strict=True
    )
    try:
        cells = next(reader)
    except csv.Error as error:
        raise InputError(f"Row {row} has a quote that is not closed properly ({error}).") from None
    if reader.line_num > 2 and any(cell.count(delimiter) >= len(cells) > 1 for cell in cells):
        log.info("A quoted cell in row %d runs over %d lines.", row, reader.line_num)
    return cells


def _find_delimiter(head: list[str]) -> str:
    """The delimiter that frees the most digits as numbers, in rows of one length.

    General sniffers go by how evenly a character recurs, so decimal commas mislead them.
    """
    lines = [line.rstrip() for line in head if line.strip()]
    scores = {}
    for delimiter in _DELIMITERS:
        if 2 * sum(delimiter in line.strip(" ") for line in lines) < max(len(lines), 1):
            continue
        rows = [_sniffed_cells(line, delimiter) for line in lines]
        width = median_high(map(len, rows))
        check_columns(width)
        even = [cell for row in rows if len(row) == width for cell in row]
        numbers = numeric(even)
        digits = sum(len(cell) for cell in even if cell in numbers)
        if width > 1:
            scores[delimiter] = (digits, sum(len(row) == width for row in rows))
    best = max(scores, key=scores.__getitem__, default=";")
    whole = [line for line in lines if "," not in line]
    if best == "," and whole and all(re.fullmatch(r"[^,]*|\s*-?\d+,\d+", line) for line in lines):
        raise InputError(
            "It may hold one column with decimal commas, or two of whole numbers. "
            "Pass --delimiter ';' for one, or --delimiter ',' for two."
        )
    return best


def _sniffed_cells(line: str, delimiter: str) -> list[str]:
    line = line.strip(" ")[: csv.field_size_limit()]
    cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
    return [cell.strip() for cell in cells]
