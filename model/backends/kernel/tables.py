"""The Gaussian's tables in vector registers, where one look-up serves `LANES` 16-bit lanes."""

from functools import cache

import numpy as np
from llvmlite import ir
from numpy.typing import NDArray

from rbfhil.model.backends.kernel.vectors import INT8, Memory, Vector
from rbfhil.model.numbers.formats import Format, power_tables
from rbfhil.model.support.types import Ints

LANES = 32
#: What AVX2 looks up with one instruction: so many bytes, by half a byte.
_NIBBLES = 16


class SmallTable:
    """Up to `ENTRIES` 16-bit words, for AVX-512."""

    ENTRIES = 256

    def __init__(self, words: Memory) -> None:
        self._parts = [words.load(at, LANES).value for at in range(0, self.ENTRIES, LANES)]

    def __getitem__(self, places: Vector) -> Vector:
        builder, parts = places.builder, self._parts
        found = [
            places.call("llvm.x86.avx512.vpermi2var.hi.512", low, places.value, high).value
            for low, high in zip(parts[::2], parts[1::2], strict=True)
        ]
        bit = 2 * LANES
        while len(found) > 1:
            is_low, pairs = (
                (places & bit).equals(0).value,
                zip(found[::2], found[1::2], strict=True),
            )
            found, bit = [builder.select(is_low, low, high) for low, high in pairs], 2 * bit
        return places.new(found[0])


@cache
def factored_tables(fmt: Format) -> NDArray[np.uint8]:
    """What `factored_power` reads, for words of up to 16 bits.

    Both tables become squares. Their row is a fraction's first nibble. The column is its second
    nibble in the coarse table, and its last in the correction.
    """
    low_bits, coarse, correction = power_tables(fmt)
    nibbles, side = np.arange(_NIBBLES), 2**low_bits
    squares = (
        coarse.repeat(_NIBBLES**2 // len(coarse)).reshape(_NIBBLES, _NIBBLES),
        correction.reshape(side, side)[np.ix_(nibbles * side // _NIBBLES, nibbles % side)],
    )
    words = np.array([each for square in squares for each in _factors(square)])
    return np.tile(np.stack([words & 0xFF, words >> 8], axis=1), 2).astype(np.uint8)


def _factors(square: Ints) -> list[Ints]:
    """A power of a sum is a product, so an entry is its row's factor times its column's.

    Rounding leaves that product one too low in places, which a bit in the row's word marks. The
    fourth list picks out each column's bit.
    """
    sums, bits = square.sum(axis=0), 1 << np.arange(_NIBBLES)
    columns = np.rint(sums / max(int(sums.max()), 1) * 0xFFFF).astype(np.int64)
    rows = np.rint(square.sum(axis=1) * 2**17 / max(int(columns.sum()), 1)).astype(np.int64)
    shortfall = square - (np.outer(rows, columns) >> 17)
    assert np.isin(shortfall, (0, 1)).all()
    return [rows, columns, shortfall @ bits, bits]


def factored_power(tables: Memory, fmt: Format, fraction: Vector) -> Vector:
    """`table_power` for AVX2, from the `factored_tables`."""
    first_two = _packed(fraction << (16 - fmt.exponent_fraction_bits) >> 8)
    row = first_two >> 4
    coarse, correction = (
        _entry(tables, number, row, column)
        for number, column in enumerate((first_two & 15, _packed(fraction & 15)))
    )
    difference: Vector = coarse - correction
    return difference


def _entry(tables: Memory, square: int, row: Vector, column: Vector) -> Vector:
    def look_up(part: int, places: Vector) -> list[Vector]:
        """The low bytes and the high bytes."""
        halves = (tables.load((8 * square + 2 * part + half) * LANES, LANES) for half in (0, 1))
        return [places.call("llvm.x86.avx2.pshuf.b", each.value, places.value) for each in halves]

    of_row, of_column, marks, bit = map(look_up, range(4), (row, column) * 2, strict=True)
    first, second = (_unpacked(*each).astype(np.int32) for each in (of_row, of_column))
    shortfall = np.fmin(marks[0] & bit[0] | marks[1] & bit[1], 1)
    product = (first * second >> 16).astype(np.uint16) >> 1
    entry: Vector = product + _unpacked(shortfall, shortfall & 0)
    return entry


def _packed(words: Vector) -> Vector:
    """Words below 256 as bytes, in an order that costs nothing and that `_unpacked` undoes."""
    halves = (words.pick(range(at, at + LANES // 2)).value for at in (0, LANES // 2))
    bytes_ = words.new(ir.VectorType(INT8, LANES)(ir.Undefined))
    return bytes_.call("llvm.x86.avx2.packuswb", *halves)


def _unpacked(low: Vector, high: Vector) -> Vector:
    places = np.arange(LANES).reshape(2, 2, -1).swapaxes(0, 1).ravel()
    return low.pick(np.c_[places, places + LANES].ravel().tolist(), high).viewed(np.uint16)
