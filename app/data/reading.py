"""From a file of any form to a table."""

import io
import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

from rbfhil.data.arff import read_arff
from rbfhil.data.arrays import read_numpy
from rbfhil.data.matlab import read_matlab
from rbfhil.data.options import ReadOptions
from rbfhil.data.parquet import read_parquet
from rbfhil.data.sheet import HEAD_ROWS, Sheet, check_columns
from rbfhil.data.summaries import without_summaries
from rbfhil.data.table import Column, Table, unnamed
from rbfhil.data.tabulating import sheet_table
from rbfhil.data.text import decoded, read_text
from rbfhil.data.wording import option
from rbfhil.data.workbook import read_workbook
from rbfhil.model.network.names import name_key
from rbfhil.model.support.errors import InputError
from rbfhil.model.support.files import StrPath
from rbfhil.model.support.limits import LIMITS, check_limit

#: How the files of each binary form begin.
_BINARY: dict[bytes, Callable[[bytes, ReadOptions], Sheet | list[pl.Series]]] = {
    rb"\x93NUMPY|PK\x03\x04.{26}[^/]{1,99}?\.npy": read_numpy,
    rb"MATLAB 5\.0 MAT": read_matlab,
    rb"PAR1\x15": read_parquet,
    rb"PK\x03\x04|\xd0\xcf\x11\xe0": read_workbook,
}
_ARFF = rb"(?i)(\xef\xbb\xbf)?(\s*+%[^\n]*+)*+\s*+@relation"
_NOT_READ = {
    rb"(#[^\n]*+\s++)*+[-+]?[\d.]+( +qid:\d+)?( +[1-9]\d*:[-+.\de]+)+ *[\r\n#]": "LIBSVM",
    rb"MATLAB 7\.3": "MATLAB 7.3 (save -v7 writes the older one)",
    rb"\x89HDF": "HDF5",
    rb"TDSm": "TDMS",
    rb"\x1f\x8b": "gzip",
}
#: These must end as they begin, since a few lines of either may stand above a table.
_MARKUP = {
    rb'(?s)\s*(\[\s*[\[{]|(\[\s*)?\{\s*").*[\]}]\s*$': "JSON",
    rb"(?is)\s*<(\?xml|!doctype|html|table).*>\s*$": "XML or HTML",
}


def read_table(
    path: StrPath,
    options: ReadOptions,
    expected: Sequence[str],
    labels: Sequence[str] | None = None,
) -> Table:
    """`expected` are names that help to find the header, and `labels` those of a network."""
    keys = set(map(name_key, expected))
    source = _read_source(Path(path), options, keys)
    if isinstance(source, Sheet):
        table = without_summaries(sheet_table(source, options, keys), options, labels)
    elif options.grid:
        raise InputError(f"Only text files and workbooks are read with {option('grid')}.")
    else:
        table = _array_table(source, options)
    if not len(table.rows):
        raise InputError("It holds no rows of data.")
    check_limit("rows", len(table.rows))
    return replace(table, columns=tuple(c.without(options.missing) for c in table.columns))


def _read_source(
    path: Path, options: ReadOptions, keys: Collection[str]
) -> Sheet | list[pl.Series]:
    contents, lines = io.BytesIO(), 0
    with path.open("rb") as stream:
        if not (top := stream.peek()):
            raise InputError("It is empty.")
        _refuse_forms(_NOT_READ, top)
        for start, read in _BINARY.items():
            if re.match(start, top, re.DOTALL):
                return read(stream.read(), options)
        while block := stream.read(1 << 22):
            contents.write(block)
            if (lines := lines + block.count(b"\n")) > LIMITS["rows"] + HEAD_ROWS:
                raise InputError(f"It has more rows than the limit of {LIMITS['rows']:,}.")
    data = contents.getvalue()
    if not options.skip_rows:
        _refuse_forms(_MARKUP, data)
    with decoded(data, options.encoding) as text:
        return read_arff(text) if re.match(_ARFF, data) else read_text(text, options, keys)


def _refuse_forms(forms: dict[bytes, str], data: bytes) -> None:
    if form := next((form for start, form in forms.items() if re.match(start, data)), None):
        raise InputError(f"Its form is {form}, which rbfhil does not read. Save it as CSV.")


def _array_table(arrays: list[pl.Series], options: ReadOptions) -> Table:
    check_columns(len(arrays))
    has_header = options.header is not False and any(array.name for array in arrays)
    columns = []
    for position, array in enumerate(arrays, 1):
        text = partial(array.cast, pl.String)
        numbers = (array if array.dtype.is_numeric() else text()).cast(pl.Float64, strict=False)
        words = pl.select(pl.when(numbers.is_null()).then(array).cast(pl.String)).to_series()
        name = (has_header and array.name) or unnamed(position)
        columns.append(Column(name, position, numbers, words, text, array.dtype == pl.Categorical))
    return Table(tuple(columns), np.arange(1, len(arrays[0]) + 1 if arrays else 1), has_header)
