"""Reading the data that a network is trained on."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import polars as pl

from rbfhil.data.coding import Values, coded, read_labels, usable_rows
from rbfhil.data.options import AUTOMATIC, ReadOptions
from rbfhil.data.reading import read_table
from rbfhil.data.roles import MAX_CATEGORIES, counts_rows, holds_numbers, reason_to_ignore
from rbfhil.data.table import Column, Table, naming
from rbfhil.data.wording import listed, option, quoted
from rbfhil.model.network import Input, Output
from rbfhil.model.network.names import label_key
from rbfhil.model.support.arguments import argument
from rbfhil.model.support.errors import InputError
from rbfhil.model.support.files import StrPath
from rbfhil.model.support.limits import LIMITS, check_limit
from rbfhil.model.support.types import Floats

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Dataset:
    """A file's rows, and its `inputs`, `outputs` and `classes` as `train` takes them."""

    x: Floats  # (rows, inputs)
    y: Floats  # (rows, outputs)
    inputs: tuple[Input, ...]
    outputs: tuple[Output, ...]
    classes: tuple[str, ...] | None = None


def read_training_data(
    path: StrPath,
    targets: Sequence[str],
    *,
    classify: bool = False,
    ignore: Sequence[str] = (),
    keep_far: bool = False,
    options: ReadOptions = AUTOMATIC,
) -> Dataset:
    """Read a data file to train on. Columns of text become one input for each category.

    Args:
        path: The file, in any of the forms that rbfhil reads.
        targets: The columns to predict, by name or by number from 1. A text target makes classes.
        classify: Take a target's numbers as classes too.
        ignore: Columns that are no inputs. Ids, dates and free text are left out unasked.
        keep_far: Accept values far from the rest of their column, instead of refusing them.
        options: Settles what the file leaves open.

    Example:
        >>> np.savetxt("sine.csv", np.c_[x, y], delimiter=",", header="angle,sine", comments="")
        >>> data = read_training_data("sine.csv", ["sine"])
        >>> train(data.x, data.y, units=4, inputs=data.inputs, outputs=data.outputs).inputs[0].name
        'angle'
    """
    targets, ignore = _as_list(targets), _as_list(ignore)
    if not targets:
        raise InputError("`targets` names no column to predict.")
    with naming(path):
        table = read_table(path, options, [n for n in targets if not n.strip().isdecimal()])
        outputs = [table.find(name) for name in targets]
        literal = {table.find(name) for name in options.categorical}
        literal |= {column for column in table.columns if column.is_nominal}
        inputs = _input_columns(table, outputs, {table.find(name) for name in ignore}, literal)

        values = {}
        for column in sorted(inputs + outputs, key=lambda column: column.position):
            table.named(column.name)  # refuses a name that two columns share
            is_target = column in outputs
            if column not in literal and holds_numbers(column):
                values[column] = table.numbers(column, _other_ways(column, inputs, outputs))
            if column not in values:
                values[column] = _labels(column, column.text(), is_target, column in literal)
            elif classify and is_target:
                text = column.text().set(values[column].is_null(), None)
                values[column] = _labels(column, text, is_target, False)
        values, _ = usable_rows(table, values, options.drop_missing, keep_far)
        described = tuple(part for column in inputs for part in _describe(column, values[column]))
        check_limit("inputs", len(described))
        classes = _classes(outputs, values)
    repeats = len(classes) if classes and len(classes) > 2 else 1
    predicted = tuple(Output(column.name, position=column.position) for column in outputs) * repeats
    named = {column.name: cells for column, cells in values.items()}
    x, y = coded(described, named, None), coded(predicted, named, classes)
    return Dataset(x, y, described, predicted, classes)


def _as_list(columns: Sequence[str]) -> list[str]:
    return [columns] if isinstance(columns, str) else [str(column) for column in columns]


def _input_columns(
    table: Table, targets: list[Column], ignored: set[Column], categorical: set[Column]
) -> list[Column]:
    check_limit("outputs", len(targets))
    for target in targets:
        if targets.count(target) > 1 or target in ignored:
            raise InputError(
                f"The target, {target}, is given twice, or to {argument('ignore')} as well."
            )
    inputs = []
    for column in (c for c in table.columns if c not in targets and c not in ignored):
        if column not in categorical and (reason := reason_to_ignore(column)):
            log.info("Ignoring %s: %s.", column, reason)
        else:
            inputs.append(column)
    if not inputs:
        raise InputError("No column is left to be an input.")
    for column in filter(counts_rows, inputs if len(inputs) > 1 and len(table.rows) > 9 else ()):
        log.info(
            "Taking %s as an input. If it is an id, pass it to %s.", column, argument("ignore")
        )
    return inputs


def _other_ways(column: Column, inputs: list[Column], targets: list[Column]) -> str:
    """What else would settle a word among the numbers of a column."""
    ways = ""
    if column in inputs and len(inputs) > 1:
        ways += f", or leave the column out with {argument('ignore')}"
    few = len(column.strays()) and column.text().n_unique() <= MAX_CATEGORIES
    if few and (column in inputs or len(targets) == 1):
        ways += f", or take its values as categories with {option('categorical')}"
    return ways


def _distinct(labels: pl.Series) -> list[str]:
    return sorted(labels.drop_nulls().unique(), key=lambda name: (label_key(name), name))


def _labels(column: Column, text: pl.Series, is_target: bool, literal: bool) -> pl.Series:
    what, limit = ("classes", LIMITS["outputs"]) if is_target else ("categories", LIMITS["inputs"])
    if (count := text.drop_nulls().n_unique()) > limit:
        raise InputError(f"The {count:,} values of {column} pass the limit of {limit} {what}.")
    labels = read_labels(text, None if literal else ())
    for first, second in pairwise(_distinct(labels)):
        if not literal and label_key(first) == label_key(second):
            raise InputError(
                f"In {column}, {quoted(first)} and {quoted(second)} may be one value or two. "
                f"Spell them alike, or keep them apart with {option('categorical')}."
            )
    return labels


def _describe(column: Column, cells: pl.Series) -> list[Input]:
    """One input for numbers, or one for each category."""
    if cells.dtype.is_float():
        low, high = float(cells.to_numpy().min()), float(cells.to_numpy().max())
        return [Input(column.name, 0.0, 1.0, low, high, None, column.position)]
    log.info("One-hot coding %s: %s.", column, listed(names := _distinct(cells)))
    low = float(len(names) == 1)
    return [Input(column.name, 0.0, 1.0, low, 1.0, name, column.position) for name in names]


def _classes(targets: list[Column], values: Values) -> tuple[str, ...] | None:
    if not (column := next((c for c in targets if not values[c].dtype.is_float()), None)):
        return None
    if len(targets) > 1:
        raise InputError(f"A classifier has one target, so {column} cannot be one of several.")
    if len(names := _distinct(values[column])) < 2:
        raise InputError(f"A classifier needs two classes, but {column} has {listed(names)} only.")
    sizes = listed(names, lambda name: f"{quoted(name)} ({(values[column] == name).sum():,})")
    log.info("Classes in %s, with their rows: %s.", column, sizes)
    return tuple(names)
