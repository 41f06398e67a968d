"""Weka's ARFF. SciPy's reader guesses the quoting from the first row, and cuts long rows."""

import re
from collections.abc import Iterator
from typing import IO

import polars as pl

from rbfhil.data.sheet import check_columns, joined, make_sheet
from rbfhil.data.wording import listed, quoted
from rbfhil.model.support.errors import InputError

_QUOTED = r"""'(?:\\.|[^\\'])*'|"(?:\\.|[^\\"])*\""""
_ATTRIBUTE = re.compile(rf"(?i)@attribute\s+({_QUOTED}|[^\s{{]+)\s*(.*)")
#: A value and what ends it: a delimiter, a comment or the end of the line.
_VALUE = re.compile(rf" *({_QUOTED}|[^,\t]*?) *(\s*,\s*|\t\s*|(?<![^\s'\"])%.*|$)")
_NEEDS_CARE = re.compile(r"""['"%\t{]""")


def read_arff(text: IO[str]) -> list[pl.Series]:
    lines = ((n, line) for n, line in enumerate(map(str.strip, text), 1) if line[:1] not in "%")
    attributes = list(_attributes(lines))
    check_columns(len(attributes))
    cells = make_sheet((_row(*line, len(attributes)) for line in lines), ",").cells.collect()
    cells = cells.filter(pl.any_horizontal(pl.all().is_not_null()))  # a sheet has a row at least
    return [
        _column(column.replace("?", None).alias(name), kind)
        for column, (name, kind) in zip(cells, attributes, strict=False)
    ]


def _refusal(cause: str) -> InputError:
    return InputError(f"It is not an ARFF file that can be read: {cause}.")


def _attributes(lines: Iterator[tuple[int, str]]) -> Iterator[tuple[str, str]]:
    """Each name with its type, up to the line that opens the data."""
    for number, line in lines:
        if line.lower().startswith("@data"):
            return
        if attribute := _ATTRIBUTE.match(line):
            yield _unquoted(attribute[1]), attribute[2]
        elif line.startswith("@") and not line.lower().startswith("@relation"):
            raise _refusal(f"line {number} declares {quoted(line)}")
    raise _refusal("it has no line @data")


def _unquoted(value: str) -> str:
    return re.sub(r"\\([\\'\"%])", r"\1", value[1:-1]) if re.fullmatch(_QUOTED, value) else value


def _values(line: str) -> Iterator[str]:
    for value, end in _VALUE.findall(line):
        yield _unquoted(value).strip()
        if end[:1] in "%":
            return


def _row(number: int, line: str, width: int) -> str:
    if line.startswith("{"):
        raise _refusal(f"line {number} is a sparse row")
    values = list(_values(line)) if _NEEDS_CARE.search(line) else line.split(",")
    if len(values) < width or any(values[width:]):
        raise _refusal(f"line {number} has {len(values)} values for {width} attributes")
    return joined([value or "?" for value in values[:width]])


def _column(cells: pl.Series, kind: str) -> pl.Series:
    if nominal := re.match(r"\{(.*)\}", kind):
        labels = list(_values(nominal[1]))
        if len(others := cells.filter(~cells.is_in(labels))):
            raise _refusal(f"{quoted(cells.name)} holds {quoted(others[0])}, not {listed(labels)}")
        return cells.cast(pl.Categorical)
    if kind.lower().startswith("date"):  # so that 20240105 is not taken for a number
        return cells.str.replace(r"^(\d{4})(\d\d)(\d\d)", "$1-$2-$3 ").str.strip_chars()
    return cells
