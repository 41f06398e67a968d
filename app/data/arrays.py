"""NumPy's npz and npy files. Arrays of objects are refused, since they need pickle."""

import io
import logging
import zipfile
import zlib
from collections.abc import Iterator
from typing import IO, Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from rbfhil.data.sheet import check_columns
from rbfhil.data.wording import listed, quoted
from rbfhil.model.errors import InputError
from rbfhil.model.limits import check_limit

log = logging.getLogger(__name__)

_NPY = np.lib.format.MAGIC_PREFIX


def holds_arrays(data: bytes) -> bool:
    # A zip file's first name follows a header of 30 bytes, which gives its length at 26.
    first_name = data[30 : 30 + int.from_bytes(data[26:28], "little")]
    return data.startswith(_NPY) or (data.startswith(b"PK\3\4") and first_name.endswith(b".npy"))


def read_arrays(data: bytes) -> list[pl.Series]:
    """The columns, as numbers or text. Those of an array without a name have none either."""
    try:
        if data.startswith(_NPY):
            arrays = {"": _load(io.BytesIO(data))}
        else:
            with zipfile.ZipFile(io.BytesIO(data)) as archive:
                names = archive.namelist()
                arrays = {name.removesuffix(".npy"): _load(archive.open(name)) for name in names}
    except InputError:
        raise
    except (ValueError, EOFError, MemoryError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(f"It is not a NumPy file that can be read ({error}).") from None
    if scalars := [name for name, array in arrays.items() if not array.ndim]:
        log.info("Ignoring the single values %s.", listed(scalars))
    arrays = {name: array for name, array in arrays.items() if array.ndim}
    if len({len(array) for array in arrays.values()}) > 1:
        lengths = listed(list(arrays), lambda name: f"{quoted(name)} has {len(arrays[name]):,}")
        raise InputError(f"Its arrays must have equally many rows, but {lengths}.")
    return [
        column
        for name, array in arrays.items()
        for column in _columns("" if name.startswith("arr_") else name, array)
    ]


def _load(stream: IO[bytes]) -> NDArray[Any]:
    """The header is checked first, so that an array past the limits is never unpacked."""
    npy = np.lib.format
    first_version = npy.read_magic(stream) == (1, 0)
    shape, _, dtype = (npy.read_array_header_1_0 if first_version else npy.read_array_header_2_0)(
        stream
    )
    if dtype.hasobject:
        raise InputError(
            "It holds Python objects, which only pickle could load. "
            "Save numbers with .astype(float) and text with .astype(str)."
        )
    if len(shape) > 2:
        raise InputError(f"It holds an array of shape {shape}, not rows and columns.")
    rows, columns = (*shape, 1, 1)[:2]
    check_limit("rows", rows)
    check_columns(columns)
    stream.seek(0)
    return npy.read_array(stream, allow_pickle=False)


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
        yield pl.Series(name, text.astype(str), pl.String).str.strip_chars().replace("", None)
    else:
        raise InputError(f"Its array {quoted(name)} holds {array.dtype}, not real numbers or text.")
