"""Hidden units over one tile of rows: their words laid out for the innermost loops.

A distance is mostly a dot product, and processors multiply pairs of 16-bit words fastest. Those
products are summed in 32 bits for as long as the lengths of the two vectors prove that safe.
"""

from math import isqrt
from typing import Any, NamedTuple

import numpy as np

from rbfhil.model.backends.kernel.jit import step
from rbfhil.model.backends.kernel.loops import (
    BATCH,
    FACTORS,
    MANTISSA,
    POWER,
    ROWS,
    SHIFT,
    SHORT,
    SQUARED_LENGTH,
    WHOLE_MANTISSA,
    add_batch,
)
from rbfhil.model.backends.kernel.tables import SmallTable, factored_tables
from rbfhil.model.numbers.arithmetic import gamma_factors, gamma_fields
from rbfhil.model.numbers.fault_words import STUCK_LEVELS
from rbfhil.model.numbers.formats import (
    GAMMA_POWER_BITS,
    Format,
    PowerTables,
    power_table,
    power_tables,
)
from rbfhil.model.numbers.sites import Sites, center_site, gamma_site, weight_site

Array = Any
#: Not a power of two, or a tile's columns would all compete for the same cache sets.
TILE = 34 * ROWS
_CACHE_LINE = 64
#: A word of more than 16 bits is multiplied as two parts, the lower of this many bits.
_LOW_PART_BITS = 10


class Units(NamedTuple):
    """The inputs of each tile, and room for the batch of units in hand."""

    fmt: Format
    sites: Sites
    tile_rows: int
    table: Array
    #: Whether words fit 16 bits. Only then do the tables for AVX-512 and for AVX2 serve.
    is_narrow: bool
    small_tables: PowerTables
    factored_tables: Array
    #: (tiles, inputs, TILE) and (tiles, TILE), as doubles.
    z: Array
    z_squared: Array
    #: The same modulo 2^32.
    short_z_squared: Array
    #: The factors of a dot product, two in each 32 bits: (blocks, pairs, ROWS) and (BATCH, pairs).
    pairs: int
    z_pairs: Array
    centers: Array
    #: What each pair's products add to a distance.
    scales: Array
    #: `spans[i]` pairs can be summed in 32 bits for a centre of squared length below `reaches[i]`.
    spans: Array
    reaches: Array
    #: (BATCH, FACTORS) and (outputs, BATCH).
    factors: Array
    weights: Array
    #: (blocks, BATCH, ROWS): the batch's exponents, and then its hidden outputs.
    words: Array
    #: (outputs, TILE): the sums of weights times hidden outputs. Stuck units give `constants`.
    sums: Array
    constants: Array


def aligned(shape: tuple[int, ...], dtype: Any = np.float64) -> Array:
    """Zeros that start on a cache line, so that no vector straddles two."""
    size = int(np.prod(shape)) * np.dtype(dtype).itemsize
    raw = np.zeros(size + _CACHE_LINE, np.uint8)
    return raw[-raw.ctypes.data % _CACHE_LINE :][:size].view(dtype).reshape(shape)


def tiled(rows: Array, dtype: Any, size: int = TILE) -> Array:
    """(rows, columns) as (tiles, columns, `size`), filled up with zeros to whole `TILE`s."""
    padded = np.zeros((len(rows) + -len(rows) % TILE, rows.shape[1]), dtype)
    padded[: len(rows)] = rows
    tiles = aligned((len(padded) // size, rows.shape[1], size), dtype)
    tiles[:] = padded.reshape(-1, size, rows.shape[1]).mT
    return tiles


def new_units(fmt: Format, sites: Sites, z: Array) -> Units:
    """For the input words `z`, shaped (rows, inputs)."""
    is_narrow, even = fmt.bits <= 16, np.zeros((len(z), sites.inputs + sites.inputs % 2), np.int64)
    even[:, : sites.inputs] = z
    parts, scales, (spans, reaches) = [even], [1], _safe_spans(even)
    if not is_narrow:
        high, low = np.divmod(even, 2**_LOW_PART_BITS)
        parts, scales = [high, high, low, low], [2 ** (_LOW_PART_BITS * n) for n in (2, 1, 1, 0)]
        spans, reaches = [even.shape[1] // 2], [np.inf]
    z_squared = (z * z).sum(axis=1, keepdims=True)
    if is_narrow and fmt.distance_shift >= 2**GAMMA_POWER_BITS:
        # A distance is at most (|z| + |c|)^2, and its gamma then only ever shifts it to the right.
        room = max(2**16 - isqrt(int(z_squared.max())) - 1, 0)
        spans, reaches = [SHORT, *spans], [room**2, *reaches]
    pairs = np.hstack(parts).astype(np.int16).view(np.int32)
    low_bits, *tables = power_tables(fmt)
    small: Any = (np.resize(table, SmallTable.ENTRIES).astype(np.int16) for table in tables)
    return Units(
        fmt,
        sites,
        TILE,
        power_table(fmt),
        is_narrow,
        PowerTables(low_bits, *small),
        factored_tables(fmt) if is_narrow else np.zeros((0, 0, 0), np.uint8),
        z=tiled(z, np.float64),
        z_squared=tiled(z_squared, np.float64),
        short_z_squared=tiled(z_squared.astype(np.int32), np.int32),
        pairs=pairs.shape[1],
        z_pairs=tiled(pairs, np.int32, ROWS),
        centers=aligned((BATCH, pairs.shape[1]), np.int32),
        scales=np.repeat(-2.0 * np.array(scales), even.shape[1] // 2),
        spans=np.array(spans, np.int64),
        reaches=np.array(reaches, np.float64),
        factors=np.zeros((BATCH, FACTORS)),
        weights=np.zeros((sites.outputs, BATCH), np.int32),
        words=aligned((TILE * BATCH,), np.int32),
        sums=aligned((sites.outputs, TILE)),
        constants=np.zeros(sites.outputs),
    )


def _safe_spans(z: Array) -> tuple[list[int], list[float]]:
    """By Cauchy and Schwarz, `|z.c| <= |z| |c|`. One pair of products always fits."""
    squares, spans, reaches = (z * z).reshape(len(z), -1, 2).sum(axis=2), [], []
    span = squares.shape[1]
    while span > 1:
        longest = np.add.reduceat(squares, range(0, squares.shape[1], span), axis=1).max()
        spans.append(span)
        reaches.append(float(2**62 // max(int(longest), 2**10)))
        span = (span + 1) // 2
    return [*spans, 1], [*reaches, np.inf]


@step
def whole_vectors(count: int) -> int:
    """Loops run over padding too, since what is left of a vector would go one by one."""
    return (count + ROWS - 1) // ROWS * ROWS


@step
def _pair(low: int, high: int) -> int:
    return low & 0xFFFF | high << 16


@step
def _take_unit(units: Units, words: Array, unit: int, place: int) -> float:
    """Put a unit in the batch, and give its centre's squared length."""
    sites, length = units.sites, 0
    center, packed = words[center_site(sites, unit, 0) :], units.centers[place]
    for i in range(sites.inputs):
        length += center[i] * center[i]
    # After an odd number of inputs comes the gamma, which meets an input of zero.
    each, low_mask = (sites.inputs + 1) // 2, 2**_LOW_PART_BITS - 1
    if units.is_narrow:
        for i in range(each):
            packed[i] = _pair(center[2 * i], center[2 * i + 1])
    else:
        for i in range(each):
            first, second = center[2 * i], center[2 * i + 1]
            high = _pair(first >> _LOW_PART_BITS, second >> _LOW_PART_BITS)
            packed[i] = packed[2 * each + i] = high
            packed[each + i] = packed[3 * each + i] = _pair(first & low_mask, second & low_mask)
    factors = units.factors[place]
    factors[SQUARED_LENGTH] = length
    gamma, fmt = words[gamma_site(sites, unit)], units.fmt
    factors[POWER], factors[MANTISSA] = gamma_factors(gamma, fmt)
    power, factors[WHOLE_MANTISSA] = gamma_fields(gamma, fmt)
    factors[SHIFT] = fmt.distance_shift - power
    for output in range(sites.outputs):
        units.weights[output, place] = words[weight_site(sites, unit, output)]
    return 1.0 * length


@step
def stuck_product(units: Units, words: Array, unit: int, stuck: int, output: int) -> float:
    weight: int = words[weight_site(units.sites, unit, output)]
    return 1.0 * STUCK_LEVELS[stuck] * units.fmt.one * weight


@step
def add_units(
    units: Units, words: Array, stuck: Array, chosen: Array, sign: int, tile: int, rows: int
) -> None:
    """Add the products of the `chosen` units to the sums, or with `sign` -1 take them away."""
    sites, unit = units.sites, 0
    while unit < sites.units:
        count, longest = 0, 0.0
        while unit < sites.units and count < BATCH:
            if chosen[unit] and stuck[unit]:
                for output in range(sites.outputs):
                    units.constants[output] += stuck_product(
                        units, words, unit, stuck[unit], output
                    )
            elif chosen[unit]:
                connected = False
                for output in range(sites.outputs):
                    connected |= words[weight_site(sites, unit, output)] != 0
                if connected:
                    longest = max(longest, _take_unit(units, words, unit, count))
                    count += 1
            unit += 1
        # A batch that is not full repeats earlier units at a weight of zero.
        for place in range(count, BATCH):
            longest = max(longest, units.factors[place, SQUARED_LENGTH])
            for output in range(sites.outputs):
                units.weights[output, place] = 0
        fitting = 0
        while longest >= units.reaches[fitting]:
            fitting += 1
        add_batch(units, tile, rows if count else 0, units.spans[fitting], sign)


@step
def find_distances(
    units: Units, words: Array, unit: int, tile: int, distance: Array, rows: int
) -> None:
    """One unit's squared distance from each row."""
    for row in range(rows):
        distance[row] = 0
    for i in range(units.sites.inputs):
        z, center = units.z[tile, i], 1.0 * words[center_site(units.sites, unit, i)]
        for row in range(rows):
            distance[row] += (z[row] - center) * (z[row] - center)
