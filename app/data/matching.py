"""Reading data for a network that exists: finding its columns in a file."""

import logging
from collections.abc import Sequence

import numpy as np
import polars as pl

from rbfhil.data.coding import coded, read_labels, usable_rows
from rbfhil.data.options import AUTOMATIC, ReadOptions
from rbfhil.data.reading import read_table
from rbfhil.data.roles import counts_rows
from rbfhil.data.table import Column, Mask, Table, naming, unnamed
from rbfhil.data.wording import listed, quoted
from rbfhil.model.network import Network, Output
from rbfhil.model.network.columns import named_inputs
from rbfhil.model.network.frames import find
from rbfhil.model.network.names import label_key
from rbfhil.model.support.errors import InputError
from rbfhil.model.support.files import StrPath
from rbfhil.model.support.types import Floats

log = logging.getLogger(__name__)

#: The name of each column that a network reads, with its position in the file trained on.
Positions = dict[str, int | None]


def read_samples(
    path: StrPath, network: Network, *, options: ReadOptions = AUTOMATIC, keep_far: bool = True
) -> tuple[Floats, Floats]:
    """Read the inputs and targets of `network` from the file `path`, as `x, y`.

    Columns are found by name, or else by position, and text is coded as it was in training.
    `options` settles what the file leaves open. With `keep_far=False`, values that lie far from
    the rest of their column are refused.
    """
    with naming(path):
        return _read(path, network, network.outputs, options, keep_far)[:2]


def read_inputs(path: StrPath, network: Network, *, options: ReadOptions = AUTOMATIC) -> Floats:
    """Read only the inputs of `network` from `path`, with `options` as in `read_samples`."""
    return read_inputs_in_place(path, network, options)[0]


def read_inputs_in_place(
    path: StrPath, network: Network, options: ReadOptions
) -> tuple[Floats, Mask]:
    """The inputs, and which of the table's rows they are; predictions leave the others empty."""
    with naming(path):
        x, _, table, used = _read(path, network, (), options, True)
    if not (options.drop_missing and table.start):
        return x, used
    return x, np.isin(np.arange(table.start, table.rows[-1] + 1), table.rows[used])


def _read(
    path: StrPath, network: Network, outputs: Sequence[Output], options: ReadOptions, keep_far: bool
) -> tuple[Floats, Floats, Table, Mask]:
    names = [each.name for each in network.inputs + network.outputs]
    labels = [source.category for source in network.inputs if source.category]
    table = read_table(path, options, names, [*labels, *(network.classes or ())])
    columns = _match(table, network, bool(outputs))
    values = {}
    for name, column in columns.items():
        known = [s.category for s in network.inputs if s.name == name and s.category is not None]
        if network.classes and name == network.outputs[0].name:
            known = list(network.classes)
        values[column] = _labels(table, column, known) if known else table.numbers(column)
    values, used = usable_rows(table, values, options.drop_missing, keep_far)
    named = {name: values[column] for name, column in columns.items()}
    return coded(network.inputs, named, None), coded(outputs, named, network.classes), table, used


def _labels(table: Table, column: Column, known: list[str]) -> pl.Series:
    """A column's labels, as `known` spells them."""
    found = read_labels(column.text(), known)
    names = found.drop_nulls().unique(maintain_order=True).to_list()
    spelt = {name: known[at] for name in names if (at := find(name, known, label_key)) is not None}
    if unknown := [name for name in names if name not in spelt]:
        raise InputError(
            f"Row {table.rows[found.index_of(unknown[0])]}, {column}: the network does not know "
            f"{listed(unknown)}. It knows {listed(known)}."
        )
    return found.replace(spelt)


def _match(table: Table, network: Network, with_targets: bool) -> dict[str, Column]:
    inputs = {source.name: source.position for source in network.inputs}
    targets = {output.name: output.position for output in network.outputs}
    wanted = inputs | targets if with_targets else inputs
    names = [source.name for source in network.inputs if source.category is None]
    names += targets if network.classes else [output.name for output in network.outputs]
    if names.count(shared := max(names, key=names.count)) > 1:
        raise InputError(f"The network has two columns called {quoted(shared)}. Rename one.")
    trained_without_header = all(at and name == unnamed(at) for name, at in wanted.items())
    by_name = table.has_header and not (trained_without_header and table.columns[0].is_index)
    named = {name: column for name in wanted if by_name and (column := table.named(name))}
    if not (absent := [name for name in wanted if name not in named]):
        return named
    # A network fitted to arrays has only made-up names, and a header of any others tells nothing.
    made_up = [source.name for source in named_inputs(None, len(inputs))]
    from_arrays = len(inputs) > 1 and list(inputs) == made_up and set(made_up) <= set(absent)
    if table.has_header and not (trained_without_header or from_arrays):
        raise table.lacks(absent)

    present = [column for column in table.columns if not column.is_index]
    order = _order(len(present), inputs, targets, wanted)
    columns = {name: present[order[name] - 1] for name in wanted}
    _check_ranges(network, columns, len(present) > len(inputs))
    log.info("Reading the inputs by position: %s.", listed([columns[n] for n in inputs], str))
    return columns


def _order(width: int, inputs: Positions, targets: Positions, wanted: Positions) -> dict[str, int]:
    """Where each column lies in a file of `width` columns that is matched by position."""
    trained = {name: at for name, at in (inputs | targets).items() if at}
    if len(trained) < len(inputs | targets):
        trained = {name: at for at, name in enumerate(inputs | targets, 1)}
    elif width >= max(trained.values()):
        return trained  # training may have ignored the columns at the end

    def closed_up(names: Positions) -> dict[str, int]:
        return {name: at for at, name in enumerate(sorted(names, key=trained.__getitem__), 1)}

    # The file lacks the columns that training ignored, or the targets, or both.
    before = {name: sum(trained[t] < trained[name] for t in targets) for name in inputs}
    untargeted = {name: trained[name] - before[name] for name in inputs}
    layouts = (closed_up(inputs | targets), closed_up(inputs), untargeted)
    fitting = [at for at in layouts if max(at.values()) == width and at.keys() >= wanted.keys()]
    if len({tuple(layout[name] for name in wanted) for layout in fitting}) == 1:
        return fitting[0]
    raise InputError(
        f"Its {width} column(s) cannot be matched by position. Keep just these, in this order, "
        f"or add a header that names them: {listed(list(closed_up(wanted)))}."
    )


def _check_ranges(network: Network, columns: dict[str, Column], has_spare: bool) -> None:
    """Refuse a match by position that looks shifted, as by an index in front of the inputs."""
    for source in network.inputs:
        column, margin = columns[source.name], (source.max - source.min) / 10
        middle = column.numbers.drop_nans().median()
        if source.category or not isinstance(middle, float):
            continue
        outside = not source.min - margin <= middle <= source.max + margin
        in_front = has_spare and column.position == 1 and len(column.numbers) > 2
        if outside or (in_front and (source.min % 1 or source.max % 1) and counts_rows(column)):
            flaw = "lies outside that input's range" if outside else "counts the rows"
            raise InputError(
                f"By position, {column} is the input {quoted(source.name)}, but it {flaw}. Remove "
                f"any extra columns, or add a header with the names {listed(list(columns))}."
            )
