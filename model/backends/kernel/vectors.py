"""Values that turn Python's operators into the processor's vector instructions.

A function of the model that is called with a `Vector` while Numba compiles leaves its arithmetic
behind as LLVM code. So the kernel's innermost loop runs the very formulas of the NumPy reference.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils

DOUBLE = ir.DoubleType()
INT8, INT16, INT32 = map(ir.IntType, (8, 16, 32))
_TYPES = {np.uint16: INT16, np.int32: INT32, np.int64: ir.IntType(64), np.float64: DOUBLE}
# Nothing here ever rounds, so a multiplication may be fused with an addition.
_EXACT = ("contract", "nnan", "nsz")


def _operator(on_integers: str, on_doubles: str = "", swapped: bool = False) -> Any:
    def apply(self: Vector, other: Any) -> Vector:
        operands = self.alike(other)
        first, second = (each.value for each in operands[:: -1 if swapped else 1])
        if operands[0].kind == DOUBLE:
            return self.new(getattr(self.builder, on_doubles)(first, second, flags=_EXACT))
        return self.new(getattr(self.builder, on_integers)(first, second))

    return apply


@dataclass(frozen=True)
class Vector:
    """Several numbers, or a single one that stands for as many as it meets.

    Integers count as unsigned, but where they turn into doubles.
    """

    builder: Any
    value: Any

    __add__ = __radd__ = _operator("add", "fadd")
    __mul__ = __rmul__ = _operator("mul", "fmul")
    __sub__, __rsub__ = _operator("sub", "fsub"), _operator("sub", "fsub", swapped=True)
    __and__, __or__ = _operator("and_"), _operator("or_")
    __lshift__, __rlshift__ = _operator("shl"), _operator("shl", swapped=True)
    __rshift__ = _operator("lshr")

    @property
    def lanes(self) -> int:
        """0 for a single number."""
        return int(getattr(self.value.type, "count", 0))

    @property
    def kind(self) -> Any:
        return self.value.type.element if self.lanes else self.value.type

    def new(self, value: Any) -> Vector:
        return Vector(self.builder, value)

    def alike(self, other: Any) -> tuple[Vector, Vector]:
        """Both with one type and length: doubles if either is, and else the longer one's."""
        if not isinstance(other, Vector):
            other = self.new(DOUBLE(other) if isinstance(other, float) else INT32(other))
        longer = max(self, other, key=lambda each: each.lanes)
        kind = DOUBLE if DOUBLE in (self.kind, other.kind) else longer.kind
        first, second = (each._as(kind).spread(longer.lanes) for each in (self, other))
        return first, second

    def astype(self, dtype: Any) -> Vector:
        return self._as(_TYPES[dtype])

    def _as(self, kind: Any) -> Vector:
        builder, to = self.builder, ir.VectorType(kind, self.lanes) if self.lanes else kind
        if kind == self.kind:
            return self
        if DOUBLE in (kind, self.kind):
            return self.new((builder.sitofp if kind == DOUBLE else builder.fptosi)(self.value, to))
        convert = builder.zext if kind.width > self.kind.width else builder.trunc
        return self.new(convert(self.value, to))

    def spread(self, lanes: int) -> Vector:
        if self.lanes == lanes:
            return self
        empty = ir.VectorType(self.kind, 1)(ir.Undefined)
        return self.new(self.builder.insert_element(empty, self.value, INT32(0))).pick([0] * lanes)

    def pick(self, lanes: Sequence[int], further: Vector | None = None) -> Vector:
        """The lanes of a `further` vector are numbered on from this one's."""
        numbers = ir.VectorType(INT32, len(lanes))(list(lanes))
        return self.new(self.builder.shuffle_vector(self.value, (further or self).value, numbers))

    def viewed(self, dtype: Any) -> Vector:
        """The same bits, in lanes of another width."""
        kind = _TYPES[dtype]
        lanes = self.lanes * self.kind.width // kind.width
        return self.new(self.builder.bitcast(self.value, ir.VectorType(kind, lanes)))

    def equals(self, other: Any) -> Vector:
        return self.new(self.builder.icmp_unsigned("==", *(v.value for v in self.alike(other))))

    def call(self, name: str, *arguments: Any) -> Vector:
        """One of LLVM's functions, whose result has this one's type."""
        kind = ir.FunctionType(self.value.type, [each.type for each in arguments])
        function = cgutils.get_or_insert_function(self.builder.module, kind, name)
        return self.new(self.builder.call(function, arguments))

    def __array_ufunc__(self, ufunc: Any, method: str, *operands: Any) -> Vector:
        if ufunc is np.floor:
            return self.call(f"llvm.floor.v{self.lanes}f64", self.value)
        assert ufunc is np.fmin
        first, second = self.alike(operands[1])
        compare = self.builder.fcmp_ordered if first.kind == DOUBLE else self.builder.icmp_unsigned
        is_less = compare("<", first.value, second.value)
        return self.new(self.builder.select(is_less, first.value, second.value))


@dataclass(frozen=True)
class Memory:
    """A contiguous array, addressed by element whatever its shape."""

    builder: Any
    start: Any

    def _pointer(self, at: Vector | int, lanes: int) -> Any:
        pointer = self.builder.gep(self.start, [at.value if isinstance(at, Vector) else INT32(at)])
        many = ir.VectorType(self.start.type.pointee, lanes or 1)
        return self.builder.bitcast(pointer, many.as_pointer()) if lanes else pointer

    def load(self, at: Vector | int, lanes: int = 0) -> Vector:
        return Vector(self.builder, self.builder.load(self._pointer(at, lanes), align=2))

    def store(self, at: Vector | int, values: Vector) -> None:
        self.builder.store(values.value, self._pointer(at, values.lanes), align=2)

    def __getitem__(self, places: Vector) -> Vector:
        """One element for each lane, fetched one by one."""
        builder, found = self.builder, self.load(0).spread(places.lanes).value
        for lane in map(INT32, range(places.lanes)):
            place = places.new(builder.extract_element(places.value, lane))
            found = builder.insert_element(found, self.load(place).value, lane)
        return places.new(found)


class Total:
    """A sum that grows inside a loop."""

    def __init__(self, start: Vector) -> None:
        self._new, self._builder = start.new, start.builder
        self._slot = cgutils.alloca_once_value(start.builder, start.value)

    @property
    def value(self) -> Vector:
        return self._new(self._builder.load(self._slot))

    def add(self, term: Vector) -> None:
        self._builder.store((self.value + term).value, self._slot)


def pair_products(first: Vector, second: Vector) -> Vector:
    """Each 32-bit lane holds two signed 16-bit words. Gives the sum of their two products.

    x86 and Arm each have an instruction for this, which LLVM picks.
    """
    words = 2 * first.lanes
    wide = (
        first.builder.sext(each.viewed(np.uint16).value, ir.VectorType(INT32, words))
        for each in first.alike(second)
    )
    products = first.new(first.builder.mul(*wide))
    total: Vector = products.pick(range(0, words, 2)) + products.pick(range(1, words, 2))
    return total
