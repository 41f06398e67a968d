"""The two innermost loops, written as vector code: a batch of units, and one unit's Gaussians."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from types import SimpleNamespace
from typing import Any

import numpy as np
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from rbfhil.model.backends.kernel.tables import SmallTable, factored_power
from rbfhil.model.backends.kernel.vectors import INT32, Memory, Total, Vector, pair_products
from rbfhil.model.numbers.arithmetic import exponent_word, fraction_power, hidden_word
from rbfhil.model.numbers.formats import table_power

#: The units and rows whose sums stay in registers together.
BATCH, ROWS = 4, 16
#: The columns of `Units.factors`. The last two are `POWER` and `MANTISSA` as integers.
SQUARED_LENGTH, POWER, MANTISSA, SHIFT, WHOLE_MANTISSA, FACTORS = range(6)
#: The span that says that every distance of a batch fits 32 bits.
SHORT = 0

#: From exponent words to hidden words.
Gaussian = Callable[[Vector], Vector]


def _unpacked(context: Any, builder: Any, kind: Any, value: Any) -> Any:
    """A value of Numba's as `Memory`, `Vector`s, and named tuples of those."""
    if isinstance(kind, types.Array):
        return Memory(builder, context.make_array(kind)(context, builder, value).data)
    if isinstance(kind, types.BaseNamedTuple):
        members = zip(kind.fields, kind.types, cgutils.unpack_tuple(builder, value), strict=True)
        return SimpleNamespace(**{name: _unpacked(context, builder, *m) for name, *m in members})
    if isinstance(kind, types.BaseTuple):
        return [Vector(builder, each) for each in cgutils.unpack_tuple(builder, value)]
    return Vector(builder, value)


@contextmanager
def _counting(stop: Vector, step: Vector | int = 1, start: Vector | int = 0) -> Iterator[Vector]:
    first, stride = (stop.alike(each)[1].value for each in (start, step))
    with cgutils.for_range_slice(stop.builder, first, stop.value, stride) as (index, _):
        yield stop.new(index)


def _either(condition: Vector, if_true: Any, if_false: Any) -> Iterator[Any]:
    """The code that a loop over this leaves behind runs for one of the two, as `condition` says."""
    with condition.builder.if_else(condition.value) as branches:
        for branch, choice in zip(branches, (if_true, if_false), strict=True):
            with branch:
                yield choice


def _hidden(units: Any, look_up: Gaussian, exponent: Vector) -> Vector:
    hidden: Vector = hidden_word(exponent, fraction_power(exponent, look_up, units.fmt), units.fmt)
    return hidden


def _gaussians(context: Any, units: Any) -> tuple[Gaussian, Gaussian]:
    """For 16-bit lanes, in the fastest way that this processor has, and for 32-bit lanes."""
    wide = partial(_hidden, units, units.table.__getitem__)
    features = context.codegen().magic_tuple()[2]
    if "+avx512bw" in features:
        low_bits, *tables = vars(units.small_tables).values()
        small: Any = low_bits, *map(SmallTable, tables)
        return partial(_hidden, units, partial(table_power, small, units.fmt)), wide
    if "+avx2" in features:
        look_up = partial(factored_power, units.factored_tables, units.fmt)
        return partial(_hidden, units, look_up), wide
    return lambda exponent: wide(exponent.astype(np.int32)).astype(np.uint16), wide


def _dots(units: Any, at: Vector, first: Vector | int, stop: Vector) -> list[Vector]:
    """Each unit's `z.c` over some of the pairs, modulo 2^32."""
    sums = [Total(at.new(INT32(0)).spread(ROWS)) for _ in range(BATCH)]
    with _counting(stop, start=first) as pair:
        z = units.z_pairs.load(at * units.pairs + pair * ROWS, ROWS)
        for unit, total in enumerate(sums):
            total.add(pair_products(z, units.centers.load(units.pairs * unit + pair)))
    return [total.value for total in sums]


def _exponents(units: Any, factors: Any, at: Vector, span: Vector) -> list[Vector]:
    """From `|z|^2 + |c|^2 - 2 z.c`, with `span` pairs of products summed in 32 bits at a time."""
    z_squared = units.z_squared.load(at, ROWS)
    distances = [Total(z_squared + own[SQUARED_LENGTH]) for own in factors]
    with _counting(units.pairs, span) as first:
        dots = _dots(units, at, first, np.fmin(first + span, units.pairs))
        for distance, dot in zip(distances, dots, strict=True):
            distance.add(dot * units.scales.load(first))
    return [
        exponent_word(distance.value, own[POWER], own[MANTISSA], units.fmt)
        for distance, own in zip(distances, factors, strict=True)
    ]


def _short_exponents(units: Any, factors: Any, at: Vector, span: Vector) -> list[Vector]:
    """The same where a distance fits 32 bits. It then takes a third of the instructions."""
    z_squared, largest = units.short_z_squared.load(at, ROWS), 2 * units.fmt.one + 1
    exponents = []
    for own, dot in zip(factors, _dots(units, at, 0, units.pairs), strict=True):
        whole = [each.astype(np.int64) for each in own]
        scaled = np.fmin((z_squared + whole[SQUARED_LENGTH] - 2 * dot) >> whole[SHIFT], largest)
        exponents.append(
            np.fmin(scaled * whole[WHOLE_MANTISSA] >> units.fmt.mantissa_bits, largest)
        )
    return exponents


def _narrow_pass(units: Any, gaussian: Gaussian, rows: Vector) -> None:
    """Two units come to share each lane, so that one instruction serves both."""
    with _counting(rows * BATCH, 2 * ROWS) as at:
        first, second = (units.words.load(at + half * ROWS, ROWS) for half in (0, 1))
        units.words.store(at, gaussian((first | second << 16).viewed(np.uint16)).viewed(np.int32))


def _wide_pass(units: Any, gaussian: Gaussian, rows: Vector) -> None:
    with _counting(rows * BATCH, ROWS) as at:
        units.words.store(at, gaussian(units.words.load(at, ROWS)))


def _narrow_products(words: list[Vector], weights: list[Vector]) -> list[Vector]:
    pairs = (
        low & 0xFFFF | high << 16 for low, high in zip(weights[::2], weights[1::2], strict=True)
    )
    return list(map(pair_products, words[::2], pairs, strict=True))


def _wide_products(words: list[Vector], weights: list[Vector]) -> list[Vector]:
    return [word.astype(np.float64) * weight for word, weight in zip(words, weights, strict=True)]


def _emit_batch(
    context: Any, units: Any, tile: Vector, rows: Vector, span: Vector, sign: Vector
) -> None:
    """In three passes, since a processor cannot look far enough ahead to overlap one long chain."""
    factors = [[units.factors.load(FACTORS * u + f) for f in range(FACTORS)] for u in range(BATCH)]
    for find in _either(span.equals(SHORT), _short_exponents, _exponents):
        with _counting(rows, ROWS) as row:
            for unit, exponent in enumerate(
                find(units, factors, tile * units.tile_rows + row, span)
            ):
                units.words.store(row * BATCH + unit * ROWS, exponent)

    narrow, wide = _gaussians(context, units)
    ways = (_narrow_pass, narrow, _narrow_products), (_wide_pass, wide, _wide_products)
    for find_hidden_words, gaussian, products in _either(units.is_narrow, *ways):
        find_hidden_words(units, gaussian, rows)
        with _counting(units.sites.outputs) as output:
            weights = [units.weights.load(output * BATCH + unit) for unit in range(BATCH)]
            with _counting(rows, ROWS) as row:
                words = [units.words.load(row * BATCH + unit * ROWS, ROWS) for unit in range(BATCH)]
                at, terms = output * units.tile_rows + row, products(words, weights)
                units.sums.store(at, sum((t * sign for t in terms), units.sums.load(at, ROWS)))


def _emit_hidden(
    context: Any, units: Any, distance: Memory, factors: list[Vector], hidden: Memory, rows: Vector
) -> None:
    (narrow, wide), (power, mantissa) = _gaussians(context, units), factors
    for gaussian, lane in _either(units.is_narrow, (narrow, np.uint16), (wide, np.int32)):
        with _counting(rows, 2 * ROWS) as row:
            exponent = exponent_word(distance.load(row, 2 * ROWS), power, mantissa, units.fmt)
            hidden.store(row, gaussian(exponent.astype(lane)).astype(np.int32).astype(np.float64))


def _compiled(emit: Callable[..., None], *arguments: Any) -> tuple[Any, Callable[..., None]]:
    def build(context: Any, builder: Any, signature: Any, values: Any) -> None:
        typed = zip(signature.args, values, strict=True)
        emit(context, *(_unpacked(context, builder, *each) for each in typed))

    return types.void(*arguments), build


def _add_batch(_: Any, units: Any, tile: Any, rows: Any, span: Any, sign: Any) -> Any:
    return _compiled(_emit_batch, units, *[types.int64] * 3, types.float64)


def _find_hidden(_: Any, units: Any, distance: Any, factors: Any, hidden: Any, rows: Any) -> Any:
    return _compiled(_emit_hidden, units, distance, factors, hidden, types.int64)


#: Adds the weighted Gaussians of the batch in `units` to its sums, on the first rows of a tile.
add_batch: Callable[..., None] = intrinsic(_add_batch)
#: Fills `hidden` with the Gaussians of `distance`, for a gamma's two factors.
find_hidden: Callable[..., None] = intrinsic(_find_hidden)
