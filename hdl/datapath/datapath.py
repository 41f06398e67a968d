"""The network itself: the lanes, their schedule, the sum of their products and the voted bias."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal, Value, signed
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from rbfhil.hdl.datapath.lane import Lane, lane_timing
from rbfhil.hdl.datapath.multipliers import Watch
from rbfhil.hdl.datapath.storage import Storage, StoredWords, VotedWords, route, storage_plan
from rbfhil.hdl.geometry import Geometry
from rbfhil.hdl.layouts import (
    ROW,
    Role,
    answer_layout,
    feed_signature,
    output_layout,
    shape_layout,
    store_layout,
    table_store_layout,
)
from rbfhil.hdl.lib.arithmetic import adder_tree, saturate, tree_levels
from rbfhil.hdl.lib.memory import RegisterFile
from rbfhil.hdl.lib.pipeline import counter_bits, delays, registered
from rbfhil.model.numbers.quantise import Quantised
from rbfhil.model.numbers.sites import ByRole, by_role

#: From the sum over the lanes: accumulate, add the bias, saturate.
_OUTPUT_CYCLES = 3


def latency(geometry: Geometry) -> int:
    """The cycles from asking for an inference's last beat until its first output word."""
    return 1 + lane_timing(geometry).product + tree_levels(geometry.lanes) + _OUTPUT_CYCLES


def _step_layout(geometry: Geometry) -> data.StructLayout:
    """One cycle of a slot. `index` counts its beats, or its outputs."""
    slot = {"slot": counter_bits(geometry.slots), "first_slot": 1, "last_slot": 1}
    index = {"index": counter_bits(max(geometry.beats, geometry.outputs)), "first": 1, "last": 1}
    return data.StructLayout({"valid": 1, "row": ROW, **slot, **index})


def _address(storage: Storage, step: Any) -> Value:
    return storage.address(step.index, step.slot, step.row.bank)


class Datapath(wiring.Component):
    """Turns each row of `feed` into words on `output`, for a network of the given `shape`.

    It takes a row every `Geometry.inference_cycles`, answers after `latency`, and cannot be
    stalled. `network` gives the stored words at power-up, and `store` changes them. If it
    is `healed`, it may be written as it runs: each `store` and `table_store` then lasts two cycles.

    It is `reading` in the cycles in which it asks `feed` for a beat, and each word is `upcoming` a
    cycle before it is on `output`. `implausible` and `tick` are those of the lanes' `watch`.
    """

    def __init__(
        self,
        geometry: Geometry,
        banks: int = 2,
        network: Quantised | None = None,
        healed: bool = False,
        votes_on_bias: bool = True,
        watch: Watch = Watch.NONE,
    ) -> None:
        self._geometry, self._banks, self._healed, self._watch = geometry, banks, healed, watch
        self._plan = storage_plan(geometry, banks, votes_on_bias=votes_on_bias and not healed)
        self._words = by_role(network.sites, network.words) if network else None
        ports = {"shape": In(shape_layout(geometry)), "store": In(store_layout(geometry))}
        ports |= {"feed": In(feed_signature(geometry)), "output": Out(output_layout(geometry))}
        ports |= {"reading": Out(1), "upcoming": Out(answer_layout(geometry))}
        ports |= {"tick": In(1), "implausible": Out(1)}
        if healed:
            ports["table_store"] = In(table_store_layout(geometry))
        super().__init__(ports)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        geometry, timing = self._geometry, lane_timing(self._geometry)
        # The lanes start a cycle late, which leaves one to bring the inputs to all of them.
        beats = delays(m, self._count_beats(m), 1 + timing.load_hidden, "beat", reset=True)[1:]
        summed = timing.product - timing.weight_address + tree_levels(geometry.lanes)
        first_output = self._count_outputs(m, beats[timing.weight_address - 1])
        outputs = delays(m, first_output, summed + _OUTPUT_CYCLES - 1, "output", reset=True)

        # The vote on a bias takes a cycle, which a healed datapath can do without.
        store, bias_step = self.store, outputs[summed - 2 + self._healed]
        if self._healed:
            store = self._between_reads(m, beats, outputs[0], bias_step)
        products = self._lanes(m, store, beats, outputs)
        total = self._accumulate(m, adder_tree(m, products, "products"), outputs[summed])
        bias = self._bias(m, store, bias_step)
        rounded = registered(m, (total >> (geometry.bits - 1)) + bias, "rounded")
        word, saturated = saturate(rounded, geometry.format.output_bits)
        step, output = outputs[-1], self.output
        m.d.sync += [output.valid.eq(step.valid & step.last_slot), output.row.eq(step.row)]
        m.d.sync += [output.index.eq(step.index), output.last.eq(step.last)]
        m.d.sync += [output.word.eq(word), output.saturated.eq(saturated)]
        m.d.comb += [self.upcoming.word.eq(word), self.upcoming.saturated.eq(saturated)]
        return m

    def _count_beats(self, m: Module) -> Any:
        """Accept a row, and step through its beats once for each slot."""
        shape, rows = self.shape, self.feed.rows
        running, taking_inputs = Signal(), Signal(name="taking_inputs")
        phase, slot = Signal.like(shape.last_phase), Signal.like(shape.last_slot, name="slot")
        row, step = Signal(ROW), Signal(_step_layout(self._geometry), name="step")
        slot_ends = phase == shape.last_phase
        m.d.comb += [
            step.valid.eq(taking_inputs),
            step.row.eq(row),
            step.slot.eq(slot),
            step.first_slot.eq(slot == 0),
            step.last_slot.eq(slot == shape.last_slot),
            step.index.eq(phase),
            step.first.eq(phase == 0),
            step.last.eq(phase == shape.last_beat),
            self.feed.beat.eq(phase),
            self.reading.eq(taking_inputs),
            rows.ready.eq(~running | slot_ends & step.last_slot),
        ]
        with m.If(rows.ready):
            m.d.sync += [running.eq(rows.valid), taking_inputs.eq(rows.valid)]
            m.d.sync += [phase.eq(0), slot.eq(0), row.eq(rows.payload)]
        with m.Elif(slot_ends):
            m.d.sync += [taking_inputs.eq(1), phase.eq(0), slot.eq(slot + 1)]
        with m.Else():
            m.d.sync += [taking_inputs.eq(taking_inputs & ~step.last), phase.eq(phase + 1)]
        return step

    def _count_outputs(self, m: Module, beat: Any) -> Any:
        """After a unit's last beat, step through its outputs."""
        spacing, last_output = self._geometry.output_spacing, self.shape.last_output
        step = Signal(_step_layout(self._geometry), name="output_0")
        more = delays(m, step.valid & ~step.last, spacing - 1, "more", reset=True)[-1]
        m.d.sync += step.valid.eq(more)
        with m.If(beat.valid & beat.last):
            m.d.sync += [step.eq(beat), step.index.eq(0), step.last.eq(last_output == 0)]
        with m.Elif(more):
            m.d.sync += [step.index.eq(step.index + 1), step.last.eq(step.index + 1 == last_output)]
        return step

    def _between_reads(self, m: Module, beats: list[Any], weight: Any, bias: Any) -> Any:
        """`store`, but not as its word is being read for use, which a block RAM cannot do.

        No word is used in two cycles running, unless a row takes one cycle. Then each memory holds
        a single word, which `StoredWords` can read as it is written.
        """
        store, center = self.store, beats[0]
        gamma = beats[lane_timing(self._geometry).unit_address]
        needed = center.valid, gamma.valid & gamma.last, weight.valid, bias.valid & bias.last_slot
        reads = zip(Role, self._plan, (center, gamma, weight, bias), needed, strict=True)
        place, spaced = store.place, Signal.like(store, name="spaced_store")
        meets = Cat(
            (place.role == role)
            & used
            & (storage.address(place.index, place.slot, store.bank) == _address(storage, step))
            for role, storage, step, used in reads
        )
        several_cycles = self.shape.last_slot.any() | self.shape.last_phase.any()
        m.d.comb += spaced.eq(store)
        m.d.comb += spaced.valid.eq(store.valid & ~(meets.any() & several_cycles))
        return spaced

    def _lanes(self, m: Module, store: Any, beats: list[Any], outputs: list[Any]) -> list[Value]:
        geometry, shape = self._geometry, self.shape
        timing, plan, words = lane_timing(geometry), self._plan, self._words
        z = registered(m, self.feed.z, "z_held")
        before = beats[timing.columns - 1]
        columns = range(geometry.inputs_per_cycle)
        in_use = Cat(~before.last | (shape.last_column >= c) if c else 1 for c in columns)
        in_use = registered(m, in_use, "columns_in_use")
        unit_done = beats[timing.load_hidden]

        products, doubts = [], []
        for number in range(geometry.lanes):
            own = words and ByRole._make(each[number :: geometry.lanes] for each in words)
            lane = Lane(geometry, self._banks, own, self._healed, self._watch)
            m.submodules[f"lane_{number}"] = lane
            idle = beats[timing.idle].last_slot & (shape.last_lane < number) if number else 0
            m.d.comb += [
                route(store, lane, store.place.lane == number),
                lane.center_address.eq(_address(plan.centers, beats[0])),
                lane.z.eq(z),
                lane.columns.eq(in_use),
                lane.restart.eq(beats[timing.restart].first),
                lane.unit_address.eq(_address(plan.gammas, beats[timing.unit_address])),
                lane.idle.eq(idle),
                lane.weight_address.eq(_address(plan.weights, outputs[0])),
                lane.load_hidden.eq(unit_done.valid & unit_done.last),
            ]
            if self._healed:
                m.d.comb += lane.table_store.eq(self.table_store)
            if geometry.folded:
                scaled = beats[timing.scaling]
                m.d.comb += lane.scaling.eq(scaled.valid & scaled.last)
                m.d.comb += lane.weighing.eq(outputs[1].valid)
            if self._watch:
                doubts.append(self._doubt(m, lane, f"implausible_{number}"))
            products.append(lane.product)
        m.d.comb += self.implausible.eq(Cat(doubts).any())
        return products

    def _doubt(self, m: Module, lane: Lane, name: str) -> Value:
        """Whether `lane` was implausible a cycle ago. With a tick, a stopped clock says so too."""
        if self._watch is not Watch.CLOSE:
            return registered(m, lane.implausible, name)
        m.d.comb += lane.tick.eq(self.tick)
        return registered(m, lane.implausible ^ self.tick, name) == self.tick

    def _accumulate(self, m: Module, products: Value, step: Any) -> Value:
        """The sum over the slots, one cycle later. It starts at the half step that rounds it."""
        geometry = self._geometry
        shape = signed(2 * geometry.bits + tree_levels(geometry.units))
        earlier = half = 1 << (geometry.bits - 2)
        total = Signal(shape, name="running_sum")
        if geometry.slots > 1:
            m.submodules.sums = sums = RegisterFile(shape, geometry.outputs)
            m.d.comb += [sums.address.eq(step.index), sums.update(step.valid, total)]
            earlier = Mux(step.first_slot, half, sums.word)
        m.d.comb += total.eq(earlier + products)
        is_kept = geometry.slots > 1 and geometry.outputs == 1
        return sums.word if is_kept else registered(m, total, "total")

    def _bias(self, m: Module, store: Any, step: Any) -> Value:
        """The voted and shifted bias, three cycles after `step`, or two if it is healed."""
        geometry, storage = self._geometry, self._plan.biases
        words = self._words.biases[None, :, 0] if self._words else None
        memory = VotedWords if storage.count > 1 else StoredWords
        m.submodules.biases = biases = memory(geometry, storage, words)
        m.d.comb += route(store, biases, store.place.role == Role.BIAS)
        m.d.comb += biases.address.eq(_address(storage, step))
        word = biases.word.as_signed()
        voted = word if self._healed else registered(m, word, "voted_bias")
        shifted = voted << self.shape.bias_shift
        return registered(m, shifted, "shifted_bias", signed(geometry.format.output_bits))
