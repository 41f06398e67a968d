"""A lane: one pipelined hidden unit, with the stored words of all the units that it serves."""

from typing import Any, NamedTuple

from amaranth import Cat, Const, Module, Mux, Signal, Value, signed
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from rbfhil.hdl.datapath.multipliers import Multipliers, SharedMultiplier, Watch
from rbfhil.hdl.datapath.storage import Storage, StoredWords, route, storage_plan
from rbfhil.hdl.geometry import Geometry
from rbfhil.hdl.layouts import STUCK_BITS, Role, beat_layout, store_layout, table_store_layout
from rbfhil.hdl.lib.arithmetic import MULTIPLY_CYCLES, adder_tree, gated, tree_levels
from rbfhil.hdl.lib.memory import filled_memory, read, read_while_healing
from rbfhil.hdl.lib.pipeline import counter_bits, delays, mark_replica, registered
from rbfhil.model.numbers.fault_words import STUCK_CODES
from rbfhil.model.numbers.formats import GAMMA_POWER_BITS, power_tables
from rbfhil.model.numbers.sites import ByRole

#: From a finished distance: scale it, multiply, saturate, read the tables, subtract.
_GAUSSIAN_CYCLES = 1 + MULTIPLY_CYCLES + 3
#: Yosys 0.72 moves a sum of so many bits into an iCE40's DSP, and loses the highest.
_CUT_SHORT = 33


class LaneTiming(NamedTuple):
    """The cycle in which each port of a lane serves a beat, counted from its `center_address`."""

    restart: int
    unit_address: int
    idle: int
    weight_address: int
    load_hidden: int
    product: int
    scaling: int
    z: int = 1
    columns: int = 2


def lane_timing(geometry: Geometry) -> LaneTiming:
    summed = 2 + MULTIPLY_CYCLES + tree_levels(geometry.inputs_per_cycle)
    hidden = summed + 1 + _GAUSSIAN_CYCLES
    product = hidden + MULTIPLY_CYCLES
    return LaneTiming(summed, summed - 1, summed, hidden - 1, hidden, product, summed + 2)


class Lane(wiring.Component):
    """Computes `weight * exp(-gamma * |z - center|^2)` for one unit after another.

    It takes a beat of inputs and gives one output's `product` in every cycle. `lane_timing` has
    each port's latency. `words` holds its units' words at power-up, and `store` changes them.
    A `healed` lane takes its tables' words too, and has no stuck levels to inject.
    With a `watch`, it shows when a product is `implausible`.
    """

    def __init__(
        self,
        geometry: Geometry,
        banks: int = 2,
        words: ByRole | None = None,
        healed: bool = False,
        watch: Watch = Watch.NONE,
    ) -> None:
        self._geometry, self._words, self._exported = geometry, words, words is not None
        self._healed, self._watch = healed, watch
        self._plan = plan = storage_plan(geometry, banks, 0 if healed else STUCK_BITS)
        ports = {
            "store": In(store_layout(geometry)),
            "center_address": In(range(plan.centers.depth)),
            "z": In(beat_layout(geometry)),
            "columns": In(geometry.inputs_per_cycle),  # those of the beat that hold an input
            "restart": In(1),  # the beat is a unit's first
            "unit_address": In(range(plan.gammas.depth)),
            "idle": In(1),  # the lane has no unit in this slot
            "weight_address": In(range(plan.weights.depth)),
            "load_hidden": In(1),  # the beat is a unit's last
            "product": Out(signed(2 * geometry.bits)),
        }
        if healed:
            ports["table_store"] = In(table_store_layout(geometry))
        if geometry.folded:
            ports |= {"scaling": In(1), "weighing": In(1)}  # whose turn it is on the multiplier
        if watch:
            ports["implausible"] = Out(1)
        super().__init__(ports | ({"tick": In(1)} if watch is Watch.CLOSE else {}))

    def elaborate(self, platform: object) -> Module:
        m = Module()
        mark_replica(m)
        geometry, fmt, plan, words = self._geometry, self._geometry.format, self._plan, self._words
        place, columns = self.store.place, geometry.inputs_per_cycle

        def stored(name: str, storage: Storage, init: Any, wanted: Value, address: Value) -> Value:
            m.submodules[name] = memory = StoredWords(geometry, storage, init)
            m.d.comb += [route(self.store, memory, wanted), memory.address.eq(address)]
            return memory.word

        centers = []
        for column in range(columns):
            init, name = words and words.centers[:, column::columns], f"centers_{column}"
            mine = (place.role == Role.CENTER) & (place.column == column)
            centers.append(stored(name, plan.centers, init, mine, self.center_address).as_signed())
        init, mine = words and words.gammas[:, None], place.role == Role.GAMMA
        unit = stored("gammas", plan.gammas, init, mine, self.unit_address)
        init, mine = words and words.weights, place.role == Role.WEIGHT
        weight = stored("weights", plan.weights, init, mine, self.weight_address)

        gamma = registered(m, unit[: fmt.bits], "gamma")
        code = Mux(self.idle, STUCK_CODES[0], unit[fmt.bits :])
        stuck = delays(m, code, 1 + _GAUSSIAN_CYCLES, "stuck")[-1] if not self._healed else None
        multipliers = Multipliers(m, self._watch, getattr(self, "tick", 0))
        if geometry.folded:
            multipliers = SharedMultiplier(m, fmt.bits, self.scaling, self.weighing)
        sizes = self._sizes(m, centers)
        squares = [multipliers.square(size, column) for column, size in enumerate(sizes)]
        exponent = self._exponent(m, multipliers, self._distance(m, squares), gamma)
        sound = self._gaussian(m, exponent)
        hidden = (Cat(sound, 0) if stuck is None else self._stick(sound, stuck)).as_signed()
        product = multipliers.weigh(hidden, weight.as_signed(), self.load_hidden)
        m.d.comb += self.product.eq(product)
        if self._watch:
            m.d.comb += self.implausible.eq(Cat(multipliers.doubts).any())
        return m

    def _stick(self, sound: Value, stuck: Value) -> Value:
        """`sound`, or the level that the code `stuck` stands for."""
        fmt = self._geometry.format
        hidden = gated(sound, ~stuck.any())
        for level, stuck_code in STUCK_CODES.items():
            hidden |= gated(Const(level * fmt.one, signed(fmt.bits)), stuck == stuck_code)
        return hidden

    def _sizes(self, m: Module, centers: list[Value]) -> list[Value]:
        """How far each input of `z` lies from the centre."""
        sizes = []
        for column, center in enumerate(centers):
            difference = registered(m, self.z[column] - center, f"difference_{column}")
            # The size of a difference fits a word, so its square fits a 16-bit multiplier.
            size = abs(difference)[: self._geometry.bits]
            sizes.append(gated(size, self.columns[column]) if column else size)
        return sizes

    def _distance(self, m: Module, squares: list[Value]) -> Value:
        """The `squares`, summed over a unit's beats."""
        bits = self._geometry.bits
        if self._exported and len(squares) > 1:
            # Where two multipliers feed one adder, Yosys 0.71 otherwise drops one on the iCE40.
            for square in squares:
                square.attrs["keep"] = 1
        width = 2 * bits + (self._geometry.inputs - 1).bit_length()
        distance = Signal(width + (width == _CUT_SHORT), reset_less=True)
        m.d.sync += distance.eq(Mux(self.restart, 0, distance) + adder_tree(m, squares, "squares"))
        return distance

    def _exponent(
        self, m: Module, multipliers: Multipliers, distance: Value, gamma: Value
    ) -> Value:
        """`exponent_word` of the model. The shift by gamma's power is split over two cycles."""
        fmt = self._geometry.format
        mantissa, power = gamma[: fmt.mantissa_bits], gamma[fmt.mantissa_bits :]
        fine_bits = GAMMA_POWER_BITS // 2
        slack = 2**fine_bits - 1

        coarse = (distance << (power[fine_bits:] << fine_bits))[fmt.distance_shift - slack :]
        window = registered(m, coarse[: fmt.bits + slack], "window")
        far = coarse[fmt.bits + slack :].any()
        if self._healed:  # With no stuck level to silence it, an idle lane is far from every row.
            far |= registered(m, self.idle, "was_idle")
        far = registered(m, far, "far")
        scaled = (window << registered(m, power[:fine_bits], "fine_power"))[slack:]

        factor = Cat(registered(m, mantissa, "mantissa"), 1)
        product = multipliers.scale(scaled[: fmt.bits], factor)[fmt.mantissa_bits :]
        beyond = delays(m, far | scaled[fmt.bits :].any(), MULTIPLY_CYCLES, "beyond")[-1]
        largest = beyond | product[fmt.bits :].any()
        return registered(m, product[: fmt.bits] | largest.replicate(fmt.bits), "exponent")

    def _gaussian(self, m: Module, exponent: Value) -> Value:
        """`hidden_word` of the model, two cycles later."""
        fmt = self._geometry.format
        low_bits, coarse, correction = power_tables(fmt)
        fraction = exponent[: fmt.exponent_fraction_bits]

        def look_up(name: str, table: Any, address: Value) -> Value:
            width = counter_bits(int(table.max()) + 1)
            memory = filled_memory(m, name, width, len(table), table.tolist(), self._exported)
            if not self._healed:
                return read(m, memory, address)[:width]
            store = self.table_store
            offer = store[name], store.again, store.entry[: len(address)], store.word
            return read_while_healing(m, memory, address, *offer)[:width]

        power = look_up("coarse", coarse, fraction[low_bits:])
        power -= look_up("correction", correction, Cat(fraction[:low_bits], fraction[-low_bits:]))
        whole = delays(m, exponent[fmt.exponent_fraction_bits :], 2, "whole")[-1]
        return registered(m, power[: fmt.bits - 1], "power") >> whole
