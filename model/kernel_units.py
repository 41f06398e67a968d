"""The kernel's inner loops: hidden units over one tile of rows.

Each loop is simple enough for the compiler to vectorise, and a tile stays in the first-level cache.
"""

from typing import Any, NamedTuple

import numpy as np

from rbfhil.model.arithmetic import exponent_word, gamma_factors
from rbfhil.model.faults import STUCK_LEVELS
from rbfhil.model.formats import Format
from rbfhil.model.jit import stage, step
from rbfhil.model.sites import Sites, center_site, gamma_site, weight_site

Array = Any
#: Not a power of two, or a tile's columns would all compete for the same cache sets.
TILE = 272


class Units(NamedTuple):
    """The inputs, shaped (tiles, columns, TILE), and room for the values between the steps."""

    fmt: Format
    sites: Sites
    table: Array
    z: Array
    z_squared: Array
    distance: Array
    exponent: Array
    hidden: Array
    #: (outputs, TILE): the sums of weights times hidden outputs.
    sums: Array


def new_units(fmt: Format, sites: Sites, table: Array, z: Array) -> Units:
    return Units(
        fmt,
        sites,
        table,
        z,
        z_squared=(z**2).sum(axis=1),
        distance=np.empty(TILE),
        exponent=np.empty(TILE, np.uint32),
        hidden=np.empty(TILE, table.dtype),
        sums=np.empty((sites.outputs, TILE)),
    )


@step
def find_distances(units: Units, words: Array, unit: int, tile: int, rows: int) -> None:
    """`|z|^2 + |c|^2 - 2 z.c`, which is exact here and takes one operation for each input."""
    inputs, z, distance = units.sites.inputs, units.z[tile], units.distance
    center = words[center_site(units.sites, unit, 0) :]
    c_squared = 0
    for i in range(inputs):
        c_squared += center[i] * center[i]
    z_squared, z0, c0 = units.z_squared[tile], z[0], -2.0 * center[0]
    for row in range(rows):
        distance[row] = z_squared[row] + c_squared + c0 * z0[row]
    fours_from = 1 + (inputs - 1) % 4
    for i in range(1, fours_from):
        z0, c0 = z[i], -2.0 * center[i]
        for row in range(rows):
            distance[row] += c0 * z0[row]
    for i in range(fours_from, inputs, 4):
        z0, z1, z2, z3 = z[i], z[i + 1], z[i + 2], z[i + 3]
        c0, c1 = -2.0 * center[i], -2.0 * center[i + 1]
        c2, c3 = -2.0 * center[i + 2], -2.0 * center[i + 3]
        for row in range(rows):
            distance[row] = (
                distance[row] + c0 * z0[row] + c1 * z1[row] + c2 * z2[row] + c3 * z3[row]
            )


@step
def find_hidden(units: Units, gamma: int, stuck: int, rows: int) -> None:
    fmt, table = units.fmt, units.table
    distance, exponent, hidden = units.distance, units.exponent, units.hidden
    if stuck:
        level = STUCK_LEVELS[stuck] * fmt.one
        for row in range(rows):
            hidden[row] = level
        return
    power, mantissa = gamma_factors(gamma, fmt)
    for row in range(rows):
        exponent[row] = exponent_word(distance[row], power, mantissa, fmt)
    for row in range(rows):
        hidden[row] = table[exponent[row]]


@step
def add_products(
    units: Units, words: Array, unit: int, sign: int, hidden: Array, rows: int
) -> None:
    for output in range(units.sites.outputs):
        weight = 1.0 * sign * words[weight_site(units.sites, unit, output)]
        sums = units.sums[output]
        for row in range(rows):
            sums[row] += weight * hidden[row]


@stage
def add_unit(
    units: Units, words: Array, stuck: int, unit: int, sign: int, tile: int, rows: int
) -> None:
    """Add a unit's products to the sums, or with `sign` -1 take them away."""
    silent = True
    for output in range(units.sites.outputs):
        silent &= words[weight_site(units.sites, unit, output)] == 0
    if silent:
        return
    if not stuck:
        find_distances(units, words, unit, tile, rows)
    find_hidden(units, words[gamma_site(units.sites, unit)], stuck, rows)
    add_products(units, words, unit, sign, units.hidden, rows)


@step
def copy_rows(source: Array, target: Array, rows: int) -> None:
    for row in range(rows):
        target[row] = source[row]
