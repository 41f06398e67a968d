"""The scorer: it tallies a block's output words against the targets and the fault-free outputs."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal, Value, signed
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from rbfhil.hdl.bus import HOST, bind_reads, bind_writes, writes
from rbfhil.hdl.geometry import SQUARE_PRODUCTS, Geometry
from rbfhil.hdl.layouts import BLOCK, output_layout
from rbfhil.hdl.lib.arithmetic import MULTIPLY_CYCLES, multiply
from rbfhil.hdl.lib.memory import RegisterFile, block_memory, read, write
from rbfhil.hdl.lib.pipeline import counter_bits, delays, registered
from rbfhil.hdl.registers import RESULTS, SESSION_BITS, TARGETS, TOLERANCES, Control, Results
from rbfhil.model.campaign.tally import SIGNATURE_BITS

#: Cycles from an output word until the sizes of its error and deviation are known.
_SIZE_CYCLE = 4


def tallies_in_block_ram(geometry: Geometry, width: int) -> bool:
    """Whether a tally goes in block RAM, for which only a compact geometry leaves the time."""
    return geometry.compact and geometry.outputs > 1 and geometry.outputs * width > 64


class Scorer(wiring.Component):
    """Adds each word on `output` to the tally of the present `block`, within ten cycles.

    Words must be `Geometry.output_spacing` cycles apart or more. `word_saturated` counts a drifted
    word that saturated, and `flagged` marks all words of a row. Between blocks the `host`
    writes targets and tolerances, and finds the word at its address on `captured` one cycle later
    (`OUTPUTS`) or on `result` two (`RESULTS`).
    """

    def __init__(self, geometry: Geometry) -> None:
        self._geometry = geometry
        ports = {"host": In(HOST), "block": In(BLOCK), "output": In(output_layout(geometry))}
        ports |= {"captured": Out(signed(geometry.format.output_bits + 1)), "result": Out(32)}
        super().__init__(ports | {"word_saturated": In(1), "flagged": In(1)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        geometry, output = self._geometry, self.output
        session = Signal(SESSION_BITS)
        bind_writes(m, self.host, {Control.session: session})
        square_cycle = _SIZE_CYCLE + geometry.output_spacing - 1 + MULTIPLY_CYCLES + 1
        steps = self._steps(m, square_cycle + 1)
        m.d.comb += self.block.draining.eq(Cat(step.valid for step in steps).any())

        word, target, sound = self._fetch(m)
        flagged = delays(m, self.flagged, _SIZE_CYCLE + 1, "flagged")
        judged = Mux(flagged[2], sound, word)
        error, deviation = (
            registered(m, abs(registered(m, difference, f"{name}_signed"))[: len(word)], name)
            for difference, name in ((word - target, "error"), (judged - sound, "deviation"))
        )
        # The two can meet in one cycle only if the host asks for a drift beyond the word.
        saturated = output.valid & output.saturated | self.word_saturated
        verdicts = self._classify(m, word, target, sound, steps)
        square = self._square(m, error, steps[_SIZE_CYCLE].valid)
        tally = {
            Results.sse: self._sum_squares(m, square, steps),
            **self._track_worst(m, deviation, steps[: _SIZE_CYCLE + 1]),
            **self._count_outcomes(m, deviation, flagged[-1], verdicts, steps),
            Results.saturated: self._count(m, registered(m, saturated, "any_saturated")),
            Results.signature: self._count(m, output.valid, output.word, SIGNATURE_BITS),
            Results.session: session,
        }
        m.d.comb += self.result.eq(bind_reads(m, self.host, RESULTS, tally))
        return m

    def _steps(self, m: Module, cycles: int) -> list[Any]:
        """What is known of the word in each cycle. `fresh` marks a block's first inference."""
        output, fresh = self.output, Signal(name="fresh")
        flags = dict.fromkeys(("valid", "first", "last", "ends_trial", "fresh"), 1)
        step = Signal(data.StructLayout({**flags, "index": output.index.shape()}))
        m.d.comb += [
            step.valid.eq(output.valid),
            step.first.eq(output.index == 0),
            step.last.eq(output.last),
            step.ends_trial.eq(output.last & output.row.last_row),
            step.fresh.eq(fresh),
            step.index.eq(output.index),
        ]
        with m.If(self.block.start | output.valid & output.last):
            m.d.sync += fresh.eq(self.block.start)
        return delays(m, step, cycles, "step", reset=True)

    def _fetch(self, m: Module) -> tuple[Value, Value, Value]:
        """The word, its target and its fault-free value, two cycles later."""
        host, output, depth = self.host, self.output, self._geometry.sample_words
        position = Signal(counter_bits(depth))
        with m.If(output.valid):
            m.d.sync += position.eq(Mux(output.last & output.row.last_row, 0, position + 1))
        marked = Cat(output.word, [self.flagged] * self._geometry.protection.announces)
        targets = block_memory(m, "targets", output.word.shape(), depth)
        captured = block_memory(m, "captured", len(marked), depth)
        write(m, targets, writes(host, TARGETS), host.address, host.write_data)
        write(m, captured, output.valid & self.block.capture, position, marked)
        kept = read(m, captured, Mux(self.block.running, position, host.address))
        sound = kept[: len(output.word)].as_signed()
        m.d.comb += self.captured.eq(Cat(kept[len(sound) :].any(), sound))
        target = registered(m, read(m, targets, position), "target")
        return delays(m, output.word, 2, "word")[-1], target, registered(m, sound, "sound")

    def _square(self, m: Module, size: Value, valid: Value) -> Value:
        """The square of `size`, from three products of its halves that each fit a DSP block."""
        half = (len(size) + 1) // 2
        if self._geometry.compact:
            held = Signal.like(size, name="held_error")
            with m.If(valid):
                m.d.sync += held.eq(size)
            second = registered(m, valid, "second_product")
            a = Mux(valid, size[:half], held[half:])
            b = Mux(valid, size[:half], Mux(second, held[half:], held[:half]))
            products = delays(m, multiply(m, a, b, "part"), SQUARE_PRODUCTS - 1, "part")
            cross, high_square, low_square = products
        else:
            low, high = size[:half], size[half:]
            low_square, high_square = multiply(m, low, low, "low"), multiply(m, high, high, "high")
            cross = multiply(m, high, low, "cross")
        square = Cat(low_square, high_square) + (cross << (half + 1))
        return registered(m, square[: 2 * len(size)], "square")

    def _tallied(self, m: Module, name: str, width: int, steps: list[Any]) -> Any:
        """A word for each output: that of the last of `steps`, or else the one the host reads."""
        geometry, in_block_ram = self._geometry, tallies_in_block_ram(self._geometry, width)
        m.submodules[name] = file = RegisterFile(width, geometry.outputs, in_block_ram)
        asked = self.host.address[RESULTS.stride.bit_length() - 1 :]
        for address, step in ((file.next_address, steps[-2]), (file.address, steps[-1])):
            m.d.comb += address.eq(Mux(step.valid, step.index, asked))
        return file

    def _sum_squares(self, m: Module, square: Value, steps: list[Any]) -> Value:
        """Sum the squares. Carries out of their width are added a cycle later, for speed."""
        step, later = steps[-2:]
        low = self._tallied(m, "sums", len(square), steps[:-1])
        high = self._tallied(m, "carries", self._geometry.count_bits, steps)
        total = Mux(step.fresh, 0, low.word) + square
        carry = registered(m, total[-1], "carry")
        m.d.comb += low.update(step.valid, total)
        carries = Mux(later.fresh, 0, high.word + 1)
        m.d.comb += high.update(later.valid & (later.fresh | carry), carries)
        return Cat(low.word, high.word)

    def _track_worst(self, m: Module, deviation: Value, steps: list[Any]) -> dict[Results, Value]:
        step, bits = steps[-1], len(deviation)
        record = Cat(deviation, self._count(m, step.valid & step.ends_trial))
        records = self._tallied(m, "worst", len(record), steps)
        worst, trial = records.word[:bits], records.word[bits:]
        m.d.comb += records.update(step.valid & (step.fresh | (deviation > worst)), record)
        return {Results.worst: worst, Results.worst_trial: trial}

    def _classify(
        self, m: Module, word: Value, target: Value, sound: Value, steps: list[Any]
    ) -> tuple[Value, Value]:
        """Whether the class is right, and whether it changed, one cycle after the last word."""
        step = steps[2]
        right, changed, classifier = Signal(), Signal(), Signal(name="classifier")
        bind_writes(m, self.host, {Control.classifier: classifier})
        with m.If(step.valid & step.first):
            # A lone output picks its class by its sign. Otherwise the first leads so far.
            lone = step.last
            m.d.sync += right.eq(Mux(lone, (word > 0) == (target > 0), target > 0))
            m.d.sync += changed.eq(lone & ((word > 0) != (sound > 0)))
        if self._geometry.outputs > 1:
            leads, sound_leads = Signal(), Signal(name="sound_leads")
            for name, value, flag in (("best", word, leads), ("sound_best", sound, sound_leads)):
                best = Signal.like(value, name=name)
                m.d.comb += flag.eq(value > best)
                with m.If(step.valid & (step.first | flag)):
                    m.d.sync += best.eq(value)
            with m.If(step.valid & ~step.first):
                with m.If(leads):
                    m.d.sync += right.eq(target > 0)
                with m.If(leads | sound_leads):
                    m.d.sync += changed.eq(leads != sound_leads)
        return right & classifier, changed & classifier

    def _count_outcomes(
        self,
        m: Module,
        deviation: Value,
        flagged: Value,
        verdicts: tuple[Value, Value],
        steps: list[Any],
    ) -> dict[Results, Value]:
        right, class_changed = verdicts
        step, moved, critical = steps[_SIZE_CYCLE], Signal(), Signal(name="critical")
        m.submodules.tolerances = tolerances = RegisterFile(len(deviation), self._geometry.outputs)
        m.d.comb += tolerances.address.eq(Mux(self.block.running, step.index, self.host.address))
        m.d.comb += tolerances.update(writes(self.host, TOLERANCES), self.host.write_data)
        beyond = (deviation > tolerances.word) | step.last & registered(m, class_changed, "other")
        with m.If(step.valid):
            m.d.sync += moved.eq(deviation.any() | moved & ~step.first)
            m.d.sync += critical.eq(beyond | critical & ~step.first)
        ended = steps[_SIZE_CYCLE + 1].valid & steps[_SIZE_CYCLE + 1].last
        return {
            Results.masked: self._count(m, ended & ~flagged & ~moved),
            Results.critical: self._count(m, ended & ~flagged & critical),
            Results.flagged: self._count(m, ended & flagged),
            Results.correct: self._count(m, steps[3].valid & steps[3].last & right),
        }

    def _count(self, m: Module, event: Value, amount: Any = 1, bits: int | None = None) -> Value:
        """A total that starts at zero with each block, and grows by `amount` at each `event`."""
        total = Signal(bits or self._geometry.count_bits, name="count", reset_less=True)
        with m.If(self.block.start):
            m.d.sync += total.eq(0)
        with m.Elif(event):
            m.d.sync += total.eq(total + amount)
        return total
