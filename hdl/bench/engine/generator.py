"""The random generator: Threefry-2x32-20, with one round or key addition in each cycle."""

from typing import Any

from amaranth import Array, Module, Mux, Signal, Value
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from rbfhil.model.faults.generator import KEY_PARITY, ROTATIONS, STAGES

#: A counter going in, or random words coming out. `tag` travels along unchanged.
WORDS = data.StructLayout({"first": 32, "second": 32, "tag": 1})


class Generator(wiring.Component):
    """Turns each of `counters` into two `random` words 25 cycles later, with the key (`seed`, 0).

    A counter's first word must have the seed added already, which the caller need do only once a
    trial. The pipeline takes a counter in every cycle. If `folded`, it is one stage closed into a
    ring, which takes five counters in every 25 cycles.
    """

    def __init__(self, folded: bool) -> None:
        self._folded = folded
        counters, random = stream.Signature(WORDS), stream.Signature(WORDS, always_ready=True)
        super().__init__({"seed": In(32), "counters": In(counters), "random": Out(random)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        counters, random = self.counters, self.random
        if not self._folded:
            valid, words = counters.valid, counters.payload
            for number in range(STAGES):
                valid, words, _ = self._stage(m, f"stage_{number}", valid, words, number)
            m.d.comb += [counters.ready.eq(1), random.valid.eq(valid), random.payload.eq(words)]
            return m

        entering, words, number = Signal(), Signal(WORDS), Signal(range(STAGES), name="number")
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
                m.d.sync += [later.first.eq(first), later.second.eq(second)]
                m.d.sync += later.tag.eq(words.tag)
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
