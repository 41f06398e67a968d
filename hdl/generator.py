"""Threefry-2x32-20 with the key (seed, 0), one round or key addition in each cycle.

Unfolded, it is a pipeline that takes a counter in every cycle. Folded, it is one stage closed into
a ring, which takes five counters in every 25 cycles. Either way the latency is 25 cycles.
"""

from typing import Any

from amaranth import Array, Module, Mux, Signal, Value
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from rbfhil.model.threefry import KEY_PARITY, ROTATIONS, STAGES

#: `tag` travels along unchanged.
WORDS = data.StructLayout({"first": 32, "second": 32, "tag": 1})


class Generator(wiring.Component):
    def __init__(self, folded: bool) -> None:
        self._folded = folded
        super().__init__(
            {
                "seed": In(32),
                # The first word comes with the seed already added, as it changes only once a trial.
                "counters": In(stream.Signature(WORDS)),
                "random": Out(stream.Signature(WORDS, always_ready=True)),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        counters, random = self.counters, self.random
        if not self._folded:
            valid, words = counters.valid, counters.payload
            for number in range(STAGES):
                valid, words, _ = self._stage(m, f"stage_{number}", valid, words, number)
            m.d.comb += [counters.ready.eq(1), random.valid.eq(valid), random.payload.eq(words)]
            return m

        entering, words, number = Signal(), Signal(WORDS), Signal(range(STAGES))
        valid, result, passed = self._stage(m, "ring", entering, words, number)
        again = valid & (passed != STAGES - 1)
        m.d.comb += [
            counters.ready.eq(~again),
            entering.eq(again | counters.valid),
            words.eq(Mux(again, result, counters.payload)),
            number.eq(Mux(again, passed + 1, 0)),
            random.valid.eq(valid & ~again),
            random.payload.eq(result),
        ]
        return m

    def _stage(
        self, m: Module, name: str, valid: Value, words: Any, number: Any
    ) -> tuple[Any, ...]:
        """Four rounds and a key addition. `number` is a signal in the ring, else a constant."""

        def pick(options: Any) -> Any:
            return options[number] if isinstance(number, int) else Array(options)[number]

        def advance(step: int, first: Value, second: Value) -> None:
            nonlocal valid, words, number
            later_valid = Signal(name=f"{name}_valid_{step}")
            later = Signal(WORDS, name=f"{name}_words_{step}", reset_less=True)
            m.d.sync += later_valid.eq(valid)
            with m.If(valid):  # so that a simulator skips an idle generator
                m.d.sync += [
                    later.first.eq(first),
                    later.second.eq(second),
                    later.tag.eq(words.tag),
                ]
            if not isinstance(number, int):
                later_number = Signal.like(number, name=f"{name}_number_{step}")
                m.d.sync += later_number.eq(number)
                number = later_number
            valid, words = later_valid, later

        for step, rotations in enumerate(zip(*ROTATIONS, strict=True)):
            even, odd = (words.second.rotate_left(rotation) for rotation in rotations)
            rotated = (
                (even, odd)[number % 2] if isinstance(number, int) else Mux(number[0], odd, even)
            )
            total = (words.first + words.second)[:32]
            advance(step, total, rotated ^ total)

        keys = (self.seed, 0, self.seed ^ KEY_PARITY)
        first_key, second_key = (
            pick([keys[(stage + offset) % len(keys)] for stage in range(STAGES)])
            for offset in (1, 2)
        )
        advance(
            len(ROTATIONS[0]), words.first + first_key, words.second + second_key + (number + 1)
        )
        return valid, words, number
