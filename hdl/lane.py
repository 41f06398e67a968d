"""A lane: one pipelined hidden unit, with the stored words of all the units that it serves.

It takes a beat of inputs and gives a weight times the hidden output in every cycle. `LaneTiming`
says how many cycles after a unit's last beat each port is used.
"""

from typing import Any, NamedTuple

from amaranth import Cat, Const, Module, Mux, Signal, Value, signed
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from rbfhil.hdl.geometry import Geometry
from rbfhil.hdl.layouts import STUCK_BITS, Role, beat_layout, store_layout
from rbfhil.hdl.parts import (
    MULTIPLY_CYCLES,
    adder_tree,
    counter_bits,
    delays,
    filled_memory,
    gated,
    multiply,
    read,
    registered,
    tree_levels,
    write,
)
from rbfhil.hdl.storage import Storage, StoredWords
from rbfhil.model.faults import STUCK_CODES
from rbfhil.model.formats import GAMMA_POWER_BITS, power_tables

#: From a finished distance: scale it, multiply, saturate, read the tables, subtract.
_GAUSSIAN_CYCLES = 1 + MULTIPLY_CYCLES + 3


class LaneTiming(NamedTuple):
    z: int
    columns: int
    restart: int
    unit_address: int
    idle: int
    weight_address: int
    load_hidden: int
    product: int


def lane_timing(geometry: Geometry) -> LaneTiming:
    """Cycle 0 is that of `center_address`."""
    summed = 2 + MULTIPLY_CYCLES + tree_levels(geometry.inputs_per_cycle)
    hidden = summed + 1 + _GAUSSIAN_CYCLES
    return LaneTiming(
        z=1,
        columns=2,
        restart=summed,
        unit_address=summed - 1,
        idle=summed,
        weight_address=hidden - 1,
        load_hidden=hidden,
        product=hidden + MULTIPLY_CYCLES,
    )


class Lane(wiring.Component):
    def __init__(self, geometry: Geometry, storage: Storage, words: StoredWords | None) -> None:
        self._geometry, self._storage, self._words = geometry, storage, words
        self._exported = words is not None
        super().__init__(
            {
                "store": In(store_layout(geometry)),
                "center_address": In(storage.address_bits(geometry.beats)),
                "z": In(beat_layout(geometry)),
                # Which of the beat's columns hold an input.
                "columns": In(geometry.inputs_per_cycle),
                # The beat is a unit's first.
                "restart": In(1),
                "unit_address": In(storage.address_bits(1)),
                # The lane has no unit in this slot.
                "idle": In(1),
                "weight_address": In(storage.address_bits(geometry.outputs)),
                "load_hidden": In(1),
                "product": Out(signed(2 * geometry.bits)),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        geometry, fmt, store = self._geometry, self._geometry.format, self.store
        words = self._words or StoredWords.blank(geometry)

        def stored(name: str, width: int, each: int, init: Any, enable: Any, address: Any) -> Value:
            depth = 2 ** self._storage.address_bits(each)
            contents = self._storage.contents(init, width)
            memory = filled_memory(m, name, width, depth, contents, self._exported)
            place = self._storage.address(store.bank, store.place.slot, store.place.index, each)
            write(m, memory, store.valid & enable, place, Cat(store.word, store.stuck))
            return read(m, memory, address)[:width]

        is_center, is_gamma, is_weight = (
            store.place.role == role for role in (Role.CENTER, Role.GAMMA, Role.WEIGHT)
        )
        centers = [
            stored(
                f"centers_{column}",
                fmt.bits,
                geometry.beats,
                words.centers[:, :, column],
                is_center & (store.place.column == column),
                self.center_address,
            ).as_signed()
            for column in range(geometry.inputs_per_cycle)
        ]
        unit = stored("gammas", fmt.bits + STUCK_BITS, 1, words.gammas, is_gamma, self.unit_address)
        weight = stored(
            "weights", fmt.bits, geometry.outputs, words.weights, is_weight, self.weight_address
        )

        gamma = registered(m, unit[: fmt.bits], "gamma")
        code = Mux(self.idle, STUCK_CODES[0], unit[fmt.bits :])
        stuck = delays(m, code, 1 + _GAUSSIAN_CYCLES, "stuck")[-1]
        sound = self._gaussian(m, self._exponent(m, self._distance(m, centers), gamma))
        hidden = gated(sound, ~stuck.any())
        for level, stuck_code in STUCK_CODES.items():
            hidden |= gated(Const(level * fmt.one, signed(fmt.bits)), stuck == stuck_code)
        hidden = hidden.as_signed()
        product = multiply(m, hidden, weight.as_signed(), "weighted", load_a=self.load_hidden)
        m.d.comb += self.product.eq(product)
        return m

    def _distance(self, m: Module, centers: list[Value]) -> Value:
        bits, squares = self._geometry.bits, []
        for column, center in enumerate(centers):
            difference = registered(m, self.z[column] - center, f"difference_{column}")
            # The size of a difference fits a word, so its square fits a 16-bit multiplier.
            size = abs(difference)[:bits]
            if column:
                size = gated(size, self.columns[column])
            squares.append(multiply(m, size, size, f"square_{column}"))
        if self._exported and len(squares) > 1:
            # Where two multipliers feed one adder, Yosys 0.71 otherwise drops one on the iCE40.
            for square in squares:
                square.attrs["keep"] = 1
        distance = Signal(2 * bits + (self._geometry.inputs - 1).bit_length(), reset_less=True)
        m.d.sync += distance.eq(Mux(self.restart, 0, distance) + adder_tree(m, squares, "squares"))
        return distance

    def _exponent(self, m: Module, distance: Value, gamma: Value) -> Value:
        """`exponent_word` of the model. The shift by gamma's power is split over two cycles."""
        fmt = self._geometry.format
        mantissa, power = gamma[: fmt.mantissa_bits], gamma[fmt.mantissa_bits :]
        fine_bits = GAMMA_POWER_BITS // 2
        slack = 2**fine_bits - 1

        coarse = (distance << (power[fine_bits:] << fine_bits))[fmt.distance_shift - slack :]
        window = registered(m, coarse[: fmt.bits + slack], "window")
        far = registered(m, coarse[fmt.bits + slack :].any(), "far")
        scaled = (window << registered(m, power[:fine_bits], "fine_power"))[slack:]

        factor = Cat(registered(m, mantissa, "mantissa"), 1)
        product = multiply(m, scaled[: fmt.bits], factor, "scaled")[fmt.mantissa_bits :]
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
            return read(m, memory, address)[:width]

        power = look_up("coarse", coarse, fraction[low_bits:]) - look_up(
            "correction", correction, Cat(fraction[:low_bits], fraction[-low_bits:])
        )
        whole = delays(m, exponent[fmt.exponent_fraction_bits :], 2, "whole")[-1]
        return registered(m, power[: fmt.bits - 1], "power") >> whole
