"""Between disputes the referee runs rows again, so that a fault in it does not lie hidden."""

from typing import Any

from amaranth import Cat, Const, Module, Mux, Signal, Value

from rbfhil.hdl.ip.correct.answers import Verdict
from rbfhil.hdl.ip.correct.schedule import Schedule
from rbfhil.hdl.lib.pipeline import counter_bits, flagged


class Audit:
    """Takes rows that were accepted in the buffer's first place, and checks each output in turn.

    That place has two sides. The audited row keeps one, and later rows get the other.
    """

    def __init__(self, design: Schedule) -> None:
        self._design = design
        self._side = Signal(name="audit_side")
        #: The cycles until the referee's last word has come, and one more.
        self._timer = Signal(range(design.audit_cycles + 1), name="audit_timer")

    def written_at(self, address: Value) -> Value:
        """Where the rows' buffer keeps the beat that is at `address` in the other channels."""
        return Cat(address, self._side & (address[-self._design.place_bits :] == 0))

    def read_at(self, address: Value) -> Value:
        bits = self._design.place_bits
        audited = Cat(address[:-bits], Const(0, bits), ~self._side)
        return Mux(self._timer.any(), audited, self.written_at(address))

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
        start = is_idle & verdict.accepted & ~now.refereed & (now.due[:-1] == 0) & ~cancel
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
        is_due = (timer + chosen == outputs) & ~is_idle & ~cancel
        return start, flagged(m, is_due & (answer != expected), "audit_failed")
