"""Between disputes the referee runs rows again, so that a fault in it does not lie hidden."""

from typing import Any

from amaranth import Cat, Const, Module, Mux, Signal, Value

from rbfhil.hdl.ip.correct.answers import Verdict
from rbfhil.hdl.ip.correct.schedule import Schedule
from rbfhil.hdl.lib.arithmetic import gated
from rbfhil.hdl.lib.pipeline import counter_bits, flagged

#: The audited place moves on by about this share of the buffer. A step that is no whole number of
#: places keeps it from always meeting the same one of several sources that take turns.
_STEP, _STEP_FRACTION_BITS = 0.382, 3


class Audit:
    """Takes rows that were accepted in one place of the buffer, and checks each output in turn.

    A spare place gives that one two sides. The audited row keeps one, and later rows get the other.
    After every second audit the spare is free again, and passes to another place.
    """

    def __init__(self, design: Schedule) -> None:
        self._design = design
        #: Whether the place's next row goes to the spare.
        self._side = Signal(name="audit_side")
        self._position = Signal(design.place_bits + _STEP_FRACTION_BITS, name="audit_position")
        self._place = self._position[_STEP_FRACTION_BITS:]
        #: The cycles until the referee's last word has come, and one more.
        self._timer = Signal(range(design.audit_cycles + 1), name="audit_timer")

    def written_at(self, address: Value) -> Value:
        """Where the rows' buffer keeps the beat that is at `address` in the other channels."""
        place = address[-self._design.place_bits :]
        return self._at(address, place, self._side & (place == self._place))

    def read_at(self, address: Value) -> Value:
        audited = self._at(address, self._place, ~self._side)
        return Mux(self._timer.any(), audited, self.written_at(address))

    def _at(self, address: Value, place: Value, in_spare: Value) -> Value:
        return Cat(address[: -len(place)], gated(place, ~in_spare), in_spare)

    def run(
        self, m: Module, now: Any, verdict: Verdict, answer: Value, cancel: Value, flush: Value
    ) -> tuple[Value, Value]:
        """Returns when the referee is to start, and whether its `answer` was wrong.

        No audit starts or counts during a `cancel`. Only a `flush` of the referee ends its reads.
        """
        design, timer, output = self._design, self._timer, verdict.output
        outputs = design.geometry.outputs
        chosen = Signal(counter_bits(outputs), name="audit_output") if outputs > 1 else Const(0)
        expected = Signal.like(answer, name="audit_word", reset_less=True)
        is_idle = timer == 0
        start = is_idle & verdict.accepted & ~now.refereed & (now.due[:-1] == self._place) & ~cancel
        if outputs > 1:
            # The row must have passed wholly since the last audit, or its word was missed.
            primed = Signal(name="audit_primed")
            m.d.sync += primed.eq(is_idle & (primed | output.valid & (output.index == 0)))
            start &= primed
            with m.If(timer == 1):
                m.d.sync += chosen.eq(Mux(chosen >= outputs - 1, 0, chosen + 1))
        with m.If(is_idle & (output.index == chosen)):
            m.d.sync += expected.eq(Cat(output.word, output.saturated))
        with m.If(start):
            m.d.sync += [timer.eq(design.audit_cycles), self._side.eq(~self._side)]
        with m.Elif(~is_idle):
            m.d.sync += timer.eq(Mux(flush, 0, timer - 1))
        with m.If((timer == 1) & ~self._side):
            step = int(_STEP * 2 ** len(self._position)) | 1
            m.d.sync += self._position.eq(self._position + step)
        is_due = (timer + chosen == outputs) & ~is_idle & ~cancel
        return start, flagged(m, is_due & (answer != expected), "audit_failed")
