"""Checking training data, and describing its columns as a network's inputs and outputs."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from numpy.typing import ArrayLike

from rbfhil.model.errors import InputError
from rbfhil.model.limits import check_limit
from rbfhil.model.network import Input, Output, as_rows
from rbfhil.model.types import Floats


@dataclass(frozen=True, eq=False)
class Examples:
    """Finite rows in the data's units, with unscaled columns whose ranges cover them."""

    x: Floats
    y: Floats
    inputs: tuple[Input, ...]
    outputs: tuple[Output, ...]
    classes: tuple[str, ...] | None


def examples(
    x: ArrayLike,
    y: ArrayLike,
    inputs: Sequence[Input] | None,
    outputs: Sequence[Output] | None,
    classes: Sequence[str] | None,
) -> Examples:
    rows = as_rows(x, len(inputs) if inputs else None, "input")
    targets = as_rows(y, len(outputs) if outputs else None, "target")
    if len(rows) != len(targets):
        raise InputError(f"There are {len(rows):,} rows of inputs but {len(targets):,} of targets.")
    check_limit("inputs", rows.shape[1])
    check_limit("outputs", targets.shape[1])
    if not outputs:
        count = targets.shape[1]
        outputs = [Output(name) for name in (["class"] * count if classes else names("y", count))]
    return Examples(
        rows,
        targets,
        covering(inputs or named_inputs(names("x", rows.shape[1])), rows),
        tuple(replace(output, offset=0.0, scale=1.0) for output in outputs),
        tuple(classes) if classes else None,
    )


def names(letter: str, count: int) -> list[str]:
    """Names for columns that have none: `x`, or `x1`, `x2` and so on."""
    return [letter] if count == 1 else [f"{letter}{number + 1}" for number in range(count)]


def named_inputs(column_names: Sequence[str]) -> tuple[Input, ...]:
    return tuple(Input(str(name), 0.0, 1.0, 0.0, 0.0) for name in column_names)


def covering(inputs: Sequence[Input], rows: Floats) -> tuple[Input, ...]:
    """`inputs` unscaled, with the ranges of `rows`."""
    return tuple(
        replace(column, offset=0.0, scale=1.0, min=float(low), max=float(high))
        for column, low, high in zip(inputs, rows.min(axis=0), rows.max(axis=0), strict=True)
    )
