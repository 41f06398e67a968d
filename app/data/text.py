"""CSV, TSV and columns split by spaces."""

import csv
import io
import logging
import re
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import chain, islice, pairwise, tee
from typing import IO

import chardet

from rbfhil.data.cells import is_word, numeric
from rbfhil.data.options import ReadOptions
from rbfhil.data.shapes import COMMENT, mentions
from rbfhil.data.sheet import HEAD_ROWS, SEPARATOR, Sheet, joined, make_sheet
from rbfhil.data.wording import option
from rbfhil.model.support.errors import InputError

log = logging.getLogger(__name__)

# A table of numbers holds too few letters to tell one code page from another, so there is one.
_ENCODINGS = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")
_DELIMITERS = ";\t|, "  # the first of equals wins
_FREE_NUMBER = r'(^|[,;|\s"])[-+]?\.?\d[-+.\deE]*($|[,;|\s"])'
_LONGEST_PREAMBLE = 10_000


@contextmanager
def decoded(data: bytes, encoding: str | None) -> Iterator[IO[str]]:
    if encoding is None:
        found = chardet.detect(data, max_bytes=len(data), include_encodings=_ENCODINGS)
        if not (encoding := found["encoding"]):
            raise InputError(
                f"It is not a text file ({found['mime_type']}). "
                f"If it is, give {option('encoding')}."
            )
        if encoding == "Windows-1252":
            log.info("Reading the text as Windows-1252; %s names another.", option("encoding"))
    try:
        yield io.TextIOWrapper(io.BytesIO(data), encoding)
    except (UnicodeError, LookupError) as error:
        raise InputError(
            f"It cannot be read as {encoding} text ({getattr(error, 'reason', error)}). "
            f"Name its encoding with {option('encoding')}."
        ) from None


def read_text(stream: IO[str], options: ReadOptions, keys: Collection[str]) -> Sheet:
    """`keys` are names that the header should have."""
    lines = chain([stream.readline().removeprefix("\N{BYTE ORDER MARK}")], stream)
    blanks = ["\n" for _ in islice(lines, options.skip_rows)]
    top = list(islice(lines, _LONGEST_PREAMBLE))
    head = top[: (preamble := _preamble(top, keys)) + HEAD_ROWS]
    delimiter, misquoted = options.delimiter or _find_delimiter(head, keys), set[int]()
    sheet = make_sheet(_split(chain(blanks, top, lines), delimiter, misquoted), delimiter)
    return replace(sheet, misquoted=misquoted, preamble=preamble)


def _preamble(lines: list[str], keys: Collection[str]) -> int:
    """How many lines stand above the first two in succession with numbers, below any names."""
    named = next((at for at, line in enumerate(lines) if keys and _is_header(line, keys)), 0)
    numbers = (re.search(_FREE_NUMBER, x) and not re.match(COMMENT, x) for x in lines[named:])
    found = next((at for at, pair in enumerate(pairwise(numbers), named) if all(pair)), None)
    return _preamble(lines, ()) if found is None and named else found or 0


def _is_header(line: str, keys: Collection[str]) -> bool:
    """Whether some delimiter splits a line into words alone, with one of `keys` among them."""
    splits = (_sniffed_cells(line, d) for d in _DELIMITERS if d in line)
    return is_word(line) and any(
        all(map(is_word, filter(None, cells))) and mentions(cells, keys) for cells in splits
    )


def _split(lines: Iterator[str], delimiter: str, misquoted: set[int]) -> Iterator[str]:
    """Each row with SEPARATOR between its cells. Only rows with quotes need the CSV parser."""
    [lines] = tee(lines, 1)  # so that a copy can look ahead for a closing quote
    for row, line in enumerate(lines, 1):
        if '"' in line or SEPARATOR in line:
            try:
                cells, extra_lines = _parse(line, tee(lines)[1], delimiter, row)
            except csv.Error:  # this is a fault only if the row turns out to lie in the table
                misquoted.add(row)
                cells = line.replace('"', "").rstrip().split(delimiter.strip(" ") or None)
            else:
                for _ in range(extra_lines):
                    next(lines)
            yield joined(cells)
        elif delimiter == " ":
            yield SEPARATOR.join(line.split()) + "\n"
        else:
            yield line.replace(delimiter, SEPARATOR)


def _parse(line: str, following: Iterator[str], delimiter: str, row: int) -> tuple[list[str], int]:
    """A row's cells, and how many of the `following` lines they run over."""
    # The second pattern is a space after a closing quote, which a strict parser refuses.
    line = line.expandtabs().strip() + "\n" if delimiter == " " else line
    line = re.sub(rf'" +(?={re.escape(delimiter)}|$)', '"', line) if '" ' in line else line
    reader = csv.reader(
        chain([line], following), delimiter=delimiter, skipinitialspace=True, strict=True
    )
    cells = next(reader)
    if reader.line_num > 2 and any(cell.count(delimiter) >= len(cells) > 1 for cell in cells):
        log.info("A quoted cell in row %d runs over %d lines.", row, reader.line_num)
    return cells, reader.line_num - 1


def _find_delimiter(head: list[str], keys: Collection[str]) -> str:
    """The delimiter that frees an expected name and the most digits, in rows of one length.

    General sniffers go by how evenly a character recurs, so decimal commas mislead them.
    """
    lines = [line.rstrip() for line in head if line.strip() and not re.match(COMMENT, line)]
    scores = {(";", 1): (False, 0, False, 0)}
    for delimiter in (d for d in _DELIMITERS if d == ";" or any(d in line for line in lines)):
        rows = [_sniffed_cells(line, delimiter) for line in lines]
        numbers = numeric(cell for row in rows for cell in row)
        named = {len(row) for row in rows if numbers.isdisjoint(row) and mentions(row, keys)}
        for width, count in Counter(map(len, rows)).items():
            freed = "".join(c for row in rows if len(row) == width for c in row if c in numbers)
            digits = sum(map(freed.count, "0123456789")) if count > 1 or len(lines) < 3 else 0
            scores[delimiter, width] = (digits > 0 and width in named, digits, width > 1, count)
    best, _ = max(scores, key=scores.__getitem__)
    some_whole = 0 < sum("," in line for line in lines) < len(lines)
    if some_whole and best in ",;" and all(re.fullmatch(r"[^,]*|\s*-?\d+,\d+", x) for x in lines):
        raise InputError(
            "It may hold one column with decimal commas, or two of whole numbers. "
            f"Pass {option(delimiter=';')} for one, or {option(delimiter=',')} for two."
        )
    return best


def _sniffed_cells(line: str, delimiter: str) -> list[str]:
    line = line.strip(" ")[: csv.field_size_limit()]
    cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
    return [cell.strip() for cell in cells]
