"""Parquet files."""

import io
import json
import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager

import polars as pl

from rbfhil.data.arrays import as_text, check_shape, failing_as
from rbfhil.data.options import ReadOptions
from rbfhil.data.wording import quoted

log = logging.getLogger(__name__)


@failing_as("a Parquet")
def read_parquet(data: bytes, options: ReadOptions) -> list[pl.Series]:
    with _any_time_zone():
        file = pl.scan_parquet(io.BytesIO(data)).select(pl.exclude(r"^__index_level_\d+__$"))
        schema = file.collect_schema()
        check_shape((rows := file.select(pl.len()).collect().item(), len(schema)))
        # Parquet stores categories that are numbers as plain numbers. Only pandas' notes tell.
        notes = json.loads(pl.read_parquet_metadata(io.BytesIO(data)).get("pandas", "{}"))
        types = {note.get("field_name"): note["pandas_type"] for note in notes.get("columns", ())}
        return [
            _column(file.select(pl.nth(at)), rows, types.get(name) == "categorical")
            for at, name in enumerate(schema)
        ]


@contextmanager
def _any_time_zone() -> Iterator[None]:
    """Polars gives up on a whole file for an offset such as +05:30, unless this is set."""
    switch = "POLARS_IGNORE_TIMEZONE_PARSE_ERROR"
    was_set = switch in os.environ
    os.environ.setdefault(switch, "1")
    try:
        yield
    finally:
        if not was_set:
            os.environ.pop(switch, None)


def _column(file: pl.LazyFrame, rows: int, is_nominal: bool) -> pl.Series:
    """One of a type that is neither numbers nor text is left empty, so that the others serve."""
    [(name, dtype)] = file.collect_schema().items()
    try:
        column = file.collect().to_series()
        if is_nominal or dtype in (pl.Categorical, pl.Enum):
            return column.cast(pl.String).cast(pl.Categorical)
        if isinstance(dtype, pl.Datetime):  # in UTC, which needs no known zone
            column = column.to_physical().cast(pl.Datetime(dtype.time_unit))
        return column if dtype.is_numeric() else as_text(column)
    except pl.exceptions.PolarsError, OverflowError:
        if dtype.is_integer() or dtype.is_float() or dtype == pl.String:
            raise  # the file is damaged
        log.info("Taking column %s as empty, since its type cannot be read.", quoted(name))
        return pl.repeat(None, rows, dtype=pl.String, eager=True).alias(name)
