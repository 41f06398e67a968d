"""The multipliers of a lane: one for each product, or one on which they take turns."""

from enum import IntEnum
from typing import Any

from amaranth import Cat, Module, Signal, Value

from rbfhil.hdl.lib.arithmetic import MULTIPLY_CYCLES, gated, multiply
from rbfhil.hdl.lib.pipeline import delays, registered


class Watch(IntEnum):
    """How closely a lane checks its products.

    One fault can spoil the multipliers of two channels alike: they may share a DSP block or a
    branch of the clock, and place and route ties all their settings to the same constants.
    """

    NONE = 0
    #: Each product's lowest bit is worked out again, which soon finds a broken multiplier.
    LIGHT = 1
    #: Two bits are, and a weighted word must not vanish. A `tick` shows that the clock runs.
    CLOSE = 2


class Multipliers:
    """Each product comes `MULTIPLY_CYCLES` after its factors. `doubts` holds the `watch`'s checks.

    The `tick` changes in every cycle, if there is one.
    """

    def __init__(self, m: Module, watch: Watch = Watch.NONE, tick: Any = 0) -> None:
        self._m, self._watch, self._tick = m, watch, tick
        self.doubts: list[Value] = []

    def square(self, size: Value, column: int) -> Value:
        return self._multiply(size, size, f"square_{column}")

    def scale(self, distance: Value, factor: Value) -> Value:
        return self._multiply(distance, factor, "scaled")

    def weigh(self, hidden: Value, weight: Value, load_hidden: Value) -> Value:
        """Both are signed. `hidden` counts only with `load_hidden`, and is then kept."""
        product = multiply(self._m, hidden, weight, "weighted", load_hidden)
        if self._watch:
            is_known = self._later(load_hidden, "loaded")
            self.doubts.append(self._is_off(hidden, weight, product, "weighted") & is_known)
            # No hidden word is large enough to reach the top bit, but one from power-up may be.
            self.doubts.append((product[-1] ^ product[-2]) & is_known)
        if self._watch is Watch.CLOSE:
            # This product is so near the port that a check must not rely on luck.
            counts = self._later(load_hidden & hidden[1:].any() & weight.any(), "counts")
            self.doubts.append(counts & (product.all() | ~product.any()))
        return product

    def _multiply(self, a: Value, b: Value, name: str) -> Value:
        product = multiply(self._m, a, b, name)
        if self._watch:
            self.doubts.append(self._is_off(a, b, product, name))
        return product

    def _is_off(self, a: Value, b: Value, product: Value, name: str) -> Value:
        """Whether the lowest bits of `product` are not those that `a` and `b` gave."""
        low_bits = a[0] & b[0] ^ self._tick
        if self._watch is Watch.CLOSE:
            low_bits = Cat(low_bits, a[0] & b[1] ^ a[1] & b[0])
        return self._later(low_bits, f"{name}_low") ^ self._tick != product[: len(low_bits)]

    def _later(self, value: Value, name: str) -> Value:
        return delays(self._m, value, MULTIPLY_CYCLES, name)[-1]


class SharedMultiplier(Multipliers):
    """It squares the first column, but in the cycles that are for `scaling` or `weighing`.

    Ask for the products in that order. A hidden word must not be negative.
    """

    def __init__(self, m: Module, bits: int, scaling: Value, weighing: Value) -> None:
        super().__init__(m)
        self._scaling, self._weighing = scaling, weighing
        self._a, self._b = (Signal(bits, name=f"shared_{n}", reset_less=True) for n in "ab")
        self._product = registered(m, self._a * self._b, "shared")

    def square(self, size: Value, column: int) -> Value:
        if column:
            return super().square(size, column)
        self._take(size, size, 1)
        return self._product

    def scale(self, distance: Value, factor: Value) -> Value:
        return self._take(distance, factor, self._scaling)

    def weigh(self, hidden: Value, weight: Value, load_hidden: Value) -> Value:
        m, bits = self._m, len(self._b)
        self._take(self._a, weight, self._weighing)
        self._take(hidden, weight, load_hidden)
        # The multiplier has no signs, so it has taken a negative weight for 2^bits more.
        excess = registered(m, gated(self._a, self._b[-1]), "excess")
        return (self._product - (excess << bits))[: 2 * bits].as_signed()

    def _take(self, a: Value, b: Value, when: Any) -> Value:
        with self._m.If(when):
            self._m.d.sync += [self._a.eq(a), self._b.eq(b)]
        return self._product[: len(a) + len(b)]
