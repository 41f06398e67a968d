"""MATLAB's files, up to version 7."""

import io
import logging
from collections.abc import Iterator
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from rbfhil.data.arrays import check_shape, failing_as, side_by_side
from rbfhil.data.options import ReadOptions
from rbfhil.data.wording import chosen, listed, option
from rbfhil.model.support.errors import InputError

log = logging.getLogger(__name__)

#: Stands for the variables that lie in no struct.
_WORKSPACE = "workspace"

Fields = dict[str, NDArray[Any]]


@failing_as("a MATLAB")
def read_matlab(data: bytes, options: ReadOptions) -> list[pl.Series]:
    from scipy.io import loadmat, whosmat

    for _, shape, _ in whosmat(io.BytesIO(data)):
        check_shape(sorted(shape, reverse=True))
    variables = loadmat(io.BytesIO(data), simplify_cells=True)
    fields = list(_fields("", {n: v for n, v in variables.items() if not n.startswith("__")}))
    structs: dict[str, Fields] = {}
    for struct, name, array in fields:
        if array.ndim:
            structs.setdefault(struct or _WORKSPACE, {})[name] = array
    used = [chosen(options.sheet, list(structs), "struct")] if options.sheet else _joined(structs)
    unused = (
        f"{struct}.{name}".lstrip(".")
        for struct, name, array in fields
        if not (array.ndim and (struct or _WORKSPACE) in used)
    )
    if names := list(unused):
        log.info("Ignoring %s: only the arrays of one table are columns.", listed(names))
    return side_by_side({name: array for each in used for name, array in structs[each].items()})


def _fields(struct: str, values: dict[str, Any]) -> Iterator[tuple[str, str, NDArray[Any]]]:
    """Each array or single value, after its struct as MATLAB writes that and its own name."""
    for name, value in values.items():
        path = f"{struct}.{name}".lstrip(".")
        if isinstance(value, dict):
            yield from _fields(path, value)
        elif isinstance(value, list) and all(isinstance(each, dict) for each in value):
            for number, each in enumerate(value, 1):
                yield from _fields(f"{path}({number})", each)
        else:
            yield struct, name, _array(value)


def _array(value: Any) -> NDArray[Any]:
    """MATLAB writes "nothing" as an empty array, be it a variable or one cell of a cell array."""
    array = np.asarray(value, object if isinstance(value, list) else None)
    if array.dtype == object and array.ndim:
        cells = [str(cell) if np.size(cell) else "" for cell in array.flat]
        array = np.array(cells).reshape(array.shape)
    return array if array.size else np.array("")


def _joined(structs: dict[str, Fields]) -> list[str]:
    """The outermost structs, if they make one table and no struct beside them holds another."""
    depth = min((name.count(".") for name in structs), default=0)
    outermost = [name for name in structs if name.count(".") == depth]
    fields = {field for name in outermost for field in structs[name]}
    # Deeper ones hold settings, unless they share a field's name.
    beside = (name for name in structs if not name.startswith(tuple(f"{o}." for o in outermost)))
    tables = [name for name in beside if fields & structs[name].keys()]
    lengths = [len(array) for name in tables for array in structs[name].values()]
    if len(tables) > 1 and (len(fields) < len(lengths) or len(set(lengths)) > 1):
        raise InputError(f"It has data in {listed(tables)}. Choose one with {option('sheet')}.")
    return tables
