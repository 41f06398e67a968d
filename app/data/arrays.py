"""NumPy's files, and arrays as columns. No form that stores whole columns may run code."""

import io
import logging
import math
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import IO, Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from rbfhil.data.options import ReadOptions
from rbfhil.data.sheet import check_columns
from rbfhil.data.wording import listed, quoted
from rbfhil.model.support.errors import InputError
from rbfhil.model.support.limits import check_limit

log = logging.getLogger(__name__)


@contextmanager
def failing_as(form: str) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except (Exception, pl.exceptions.PanicException) as error:  # damage may raise anything
        raise InputError(f"It is not {form} file that can be read ({error}).") from None


@failing_as("a NumPy")
def read_numpy(data: bytes, options: ReadOptions) -> list[pl.Series]:
    if not data.startswith(b"PK"):
        return side_by_side({"": _load(io.BytesIO(data))})
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        names = archive.namelist()
        return side_by_side({n.removesuffix(".npy"): _load(archive.open(n)) for n in names})


def check_shape(shape: Sequence[int]) -> None:
    if len(shape) > 2:
        raise InputError(f"It holds an array of shape {shape}, not rows and columns.")
    check_limit("rows", math.prod(shape[:1]))
    check_columns(math.prod(shape[1:]))


def _load(stream: IO[bytes]) -> NDArray[Any]:
    """The header is checked first, so that an array past the limits is never unpacked."""
    npy = np.lib.format
    old = npy.read_magic(stream) == (1, 0)
    shape, _, dtype = (npy.read_array_header_1_0 if old else npy.read_array_header_2_0)(stream)
    if dtype.hasobject:
        raise InputError(
            "It holds Python objects, which only pickle could load. "
            "Save numbers with .astype(float) and text with .astype(str)."
        )
    check_shape(shape)
    stream.seek(0)
    return npy.read_array(stream, allow_pickle=False)


def side_by_side(arrays: dict[str, NDArray[Any]]) -> list[pl.Series]:
    """The columns, as numbers or text. Those of an array without a name have none either."""
    if scalars := [name for name, array in arrays.items() if not array.ndim]:
        log.info("Ignoring %s: only arrays are columns.", listed(scalars))
    arrays = {name: array for name, array in arrays.items() if array.ndim}
    if len({len(array) for array in arrays.values()}) > 1:
        lengths = listed(list(arrays), lambda name: f"{quoted(name)} has {len(arrays[name]):,}")
        raise InputError(f"Its arrays must have equally many rows, but {lengths}.")
    named = (("" if name.startswith("arr_") else name, array) for name, array in arrays.items())
    return [column for name, array in named for column in _columns(name, array)]


def _columns(name: str, array: NDArray[Any]) -> Iterator[pl.Series]:
    if array.dtype.names:
        for field in array.dtype.names:
            yield from _columns(field, array[field])
    elif array.ndim > 1:
        for index in range(array.shape[1]):
            numbered = name and array.shape[1] > 1
            yield from _columns(f"{name}{index + 1}" if numbered else name, array[:, index])
    elif array.dtype.kind in "iuf":
        yield pl.Series(name, array.astype(np.float64))
    elif array.dtype.kind in "USbM":
        text = np.char.decode(array, "utf-8", "replace") if array.dtype.kind == "S" else array
        yield as_text(pl.Series(name, text.astype(str), pl.String))
    else:
        raise InputError(f"Its array {quoted(name)} holds {array.dtype}, not real numbers or text.")


def as_text(column: pl.Series) -> pl.Series:
    if column.dtype.is_nested() or column.dtype in (pl.Duration, pl.Binary):  # Polars casts none
        cells = [None if cell is None else str(cell) for cell in column.to_list()]
        column = pl.Series(column.name, cells)
    return column.cast(pl.String).str.strip_chars().replace("", None)
