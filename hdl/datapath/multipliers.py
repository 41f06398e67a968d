"""The multipliers of a lane: one for each product, or one on which they take turns."""

from typing import Any

from amaranth import Cat, Module, Signal, Value

from rbfhil.hdl.lib.arithmetic import MULTIPLY_CYCLES, gated, multiply
from rbfhil.hdl.lib.pipeline import delays, registered


class Multipliers:
    """Each product comes `MULTIPLY_CYCLES` after its factors.

    One fault can spoil the multipliers of two channels alike: they may share a DSP block, and place
    and route ties all their settings to the same constants. If they are `watched`, each product's
    two lowest bits are worked out again, and `doubts` holds what does not add up.
    """

    def __init__(self, m: Module, watched: bool = False) -> None:
        self._m, self._watched = m, watched
        self.doubts: list[Value] = []

    def square(self, size: Value, column: int) -> Value:
        return self._multiply(size, size, f"square_{column}")

    def scale(self, distance: Value, factor: Value) -> Value:
        return self._multiply(distance, factor, "scaled")

    def weigh(self, hidden: Value, weight: Value, load_hidden: Value) -> Value:
        """Both are signed. `hidden` counts only with `load_hidden`, and is then kept."""
        product = self._multiply(hidden, weight, "weighted", load_hidden)
        self.doubts.append(product[-1] ^ product[-2])  # no hidden word is large enough for that
        return product

    def _multiply(self, a: Value, b: Value, name: str, load_a: Value | None = None) -> Value:
        m, product = self._m, multiply(self._m, a, b, name, 1 if load_a is None else load_a)
        if self._watched:
            low_bits = Cat(a[0] & b[0], a[0] & b[1] ^ a[1] & b[0])
            due = delays(m, low_bits, MULTIPLY_CYCLES, f"{name}_low")[-1]
            is_known = 1 if load_a is None else delays(m, load_a, MULTIPLY_CYCLES, "loaded")[-1]
            self.doubts.append((due != product[: len(due)]) & is_known)
        return product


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
        return super().square(size, column) if column else self._take(size, size, 1)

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
