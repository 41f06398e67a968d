"""Which of the rows above a table names its columns.

A comment is the header only if it has one name for each column, and either holds the expected
names or stands right above the data. The same goes for names that are split otherwise than the
data.
"""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import replace

from rbfhil.data.cells import is_word
from rbfhil.data.shapes import CODE, GAP, MARK, NUMBER, WORD, Pattern, Row
from rbfhil.data.wording import listed, option
from rbfhil.model.network.names import name_key
from rbfhil.model.support.errors import InputError

_PROSE = {"the", "of", "at", "by", "from", "for", "with", "and", "is"}
_UNIT = r"[(\[].*|.{0,6}"
#: What may split names that one cell holds. Any but the first splits titles too.
_NAME_SEPARATORS = (r"\s{2,}|\t", r"\s*[,;|]\s*", r"\s+")


def find_header(
    rows: Sequence[Row], start: int, pattern: Pattern, misquoted: Collection[int]
) -> Row | None:
    """The row with expected names, or else the nearest that could be a header and not units."""
    # Without numbers, a header has the shape of the data.
    above = [row for row in rows if row.number < start + (not pattern.measured)]
    above = _with_remarks([row for row in above if not row.is_dashes], pattern, misquoted)
    fitting = [row for row in above if _could_name(row, pattern)]
    if named := _best_named(fitting, pattern):
        return named
    plain = {row.number: row for row in fitting if row.number < start and not row.is_comment}
    if plain:
        header = plain[max(plain)]
        while (upper := plain.get(header.number - 1)) and _holds_units(header, upper, pattern):
            header = upper
        return header
    split = [part for row in above for at in _NAME_SEPARATORS for part in _split(row, at, pattern)]
    if (named := _best_named(split, pattern)) or not above:
        return named
    last = above[-1]
    if not last.is_comment and _best_named([last], pattern):
        return last  # its names do not fit the columns, which is refused
    unasked = [last] if last in fitting else _split(last, _NAME_SEPARATORS[0], pattern)
    return unasked[0] if unasked and last.number < start and not pattern.keys else None


def names_in(row: Row, pattern: Pattern) -> list[str]:
    """A row as a header, without a lead-in such as those of `# x y` and `Columns: x y`."""
    names = list(row.cells[: len(row.shape)])
    if pattern.spaced and row.is_comment:
        del names[0]
    if pattern.spaced and len(names) > len(pattern.shape) and names[0].endswith(":"):
        del names[0]
    if names and name_key(names[0]) not in pattern.keys:  # "% fat" may be a name as it stands
        names[0] = re.sub(MARK, "", names[0]) or names[0]
    return names


def refuse_doubtful(row: Row, is_header: bool, pattern: Pattern) -> None:
    """Names may be numbers, as pandas writes them, and a first row of data may have a slip."""
    cells, measures = [cell for cell in row.cells if cell], pattern.measures(row)
    counting = len(cells) > 2 and cells == [str(column) for column in range(len(cells))]
    named = (WORD, CODE) in zip(row.shape, pattern.shape, strict=False)
    slip = NUMBER in measures if is_header else measures.strip(NUMBER + GAP)
    if slip or (not is_header and (counting or named or not pattern.measured)):
        skipping = f"{option(skip_rows=row.number)} to leave it out"
        other = skipping if slip else f"{option(header=False)} if not"
        remedy = f"Pass {option(header=True)} if it is, or {other}."
        raise InputError(f"Row {row.number} ({listed(cells)}) may be a header. {remedy}")


def _with_remarks(rows: Sequence[Row], pattern: Pattern, misquoted: Collection[int]) -> list[Row]:
    """Above a table, any mark opens a comment if it opens several rows or is one name too many."""
    openings = Counter(row.cells[0] for row in rows)

    def is_remark(row: Row) -> bool:
        marked = pattern.spaced and re.fullmatch(r"\W+", row.cells[0])
        spare = openings[row.cells[0]] > 1 or len(row.shape) != len(pattern.shape)
        misplaced = 0 in pattern.measured and re.match(MARK, row.cells[0])
        return bool((marked and spare) or misplaced) or row.number in misquoted

    return [replace(row, is_comment=True) if is_remark(row) else row for row in rows]


def _best_named(rows: Sequence[Row], pattern: Pattern) -> Row | None:
    """The lowest of the rows with the most of the expected names."""

    def known(row: Row) -> int:
        return sum(name_key(name) in pattern.keys for name in names_in(row, pattern))

    return max(filter(known, reversed(rows)), key=known, default=None)


def _name_each_column(names: Sequence[str], pattern: Pattern) -> bool:
    return len(set(names) - _PROSE) == len(names) == len(pattern.shape) and all(map(is_word, names))


def _could_name(row: Row, pattern: Pattern) -> bool:
    names, width, measures = names_in(row, pattern), len(pattern.shape), pattern.measures(row)
    if row.is_comment:
        return _name_each_column(names, pattern)
    if NUMBER in measures and not measures.strip(NUMBER + GAP):
        return False
    if pattern.spaced:  # spaces split a title into any number of cells
        return len(names) == width
    filled = 1 + sum(map(bool, names[1:]))  # an index has no name
    return len(names) >= width - 1 and 2 * filled > len(pattern.shape.strip(GAP))


def _split(row: Row, separator: str, pattern: Pattern) -> list[Row]:
    """A row of one cell as a header, if `separator` splits it into a name for each column."""
    cells = names_in(row, pattern)
    names = re.split(separator, cells[0]) if len(cells) == 1 else []
    fits = _name_each_column(names, pattern)
    return [Row(row.number, names, WORD * len(names), False)] if fits else []


def _holds_units(row: Row, upper: Row, pattern: Pattern) -> bool:
    """Units are bracketed or mostly short, and stand below a name for each of them."""
    short = sum(bool(re.fullmatch(_UNIT, row.cells[column])) for column in pattern.measured)
    named = all(is_word(upper.cells[column]) for column in pattern.measured)
    return named and 2 * short >= len(pattern.measured) and NUMBER not in upper.shape
