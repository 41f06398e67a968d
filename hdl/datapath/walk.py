"""A walk through an image of a datapath's words, which knows where the datapath keeps each."""

from dataclasses import dataclass
from typing import Any

from amaranth import Const, Module, Mux, Value, unsigned
from amaranth.lib import data

from rbfhil.hdl.geometry import Geometry
from rbfhil.hdl.layouts import Role
from rbfhil.hdl.lib.arithmetic import below, stepped
from rbfhil.hdl.lib.memory import constant_at
from rbfhil.model.numbers.sites import BIAS_COPIES, Sites

#: A walk reads a word in one cycle, and is `writing` it in the next.
CYCLES_TO_A_WORD = 2


@dataclass(frozen=True)
class Walk:
    """The image has `length` words, and ends with the `sites` and so many of `tail`.

    The walk's registers are its user's, in the form of `layout`. It reads them as `now` and writes
    them as `own`, which differ only where several channels vote.
    """

    geometry: Geometry
    sites: Sites
    length: int
    tail: int = 0

    @property
    def first_site(self) -> int:
        return self.length - self.tail - self.sites.total

    @property
    def layout(self) -> data.StructLayout:
        sites = self.sites
        counts = {
            "address": self.length,
            "item": max(sites.per_unit, sites.total - sites.first_bias),  # of a unit, or the biases
            "lane": self.geometry.lanes,
            "slot": self.geometry.slots,
        }
        counters = {name: (count - 1).bit_length() for name, count in counts.items()}
        return data.StructLayout({"awake": 1, "writing": 1} | counters)

    def before(self, now: Any, address: int) -> Value:
        return below(now.address, Const(address, len(now.address)))

    def at_a_site(self, now: Any) -> Value:
        in_time = self.before(now, self.length - self.tail) if self.tail else 1
        return ~self.before(now, self.first_site) & in_time

    def leaves(self, now: Any, address: int) -> Value:
        """Whether this is the last cycle at `address`."""
        return now.writing & (now.address == address)

    def go_on(self, m: Module, now: Any, own: Any, start_over: Value) -> None:
        """Step to the next word after each that is written, or go back to the first."""
        sites = self.sites
        site_ends = now.writing & ~self.before(now, self.first_site)
        unit_ends = site_ends & (now.item == sites.per_unit - 1) & ~self._at_the_biases(now)
        slot_ends = unit_ends & (now.lane == self.geometry.lanes - 1)
        for name, step, restart in (
            ("address", now.writing, 0),
            ("item", site_ends, unit_ends),
            ("lane", unit_ends, slot_ends),
            ("slot", slot_ends, 0),
        ):
            m.d.sync += own[name].eq(Mux(start_over | restart, 0, stepped(now[name], step)))

    def aim(self, now: Any, place: Any, one_lane: bool = False) -> list[Any]:
        """The statements that set `place` to where the present site is kept.

        A datapath with just `one_lane` has a slot for each unit.
        """
        return [
            place.eq(self._within_unit(now, place.shape())),
            place.lane.eq(0 if one_lane else now.lane),
            place.slot.eq(self._unit(now) if one_lane else now.slot),
        ]

    def _at_the_biases(self, now: Any) -> Value:
        return ~self.before(now, self.first_site + self.sites.first_bias)

    def _unit(self, now: Any) -> Value:
        """Shifts and sums, since synthesis would spend a DSP on a product."""
        lanes = self.geometry.lanes
        return sum(
            (now.slot << bit for bit in range(lanes.bit_length()) if lanes >> bit & 1), now.lane
        )

    def _within_unit(self, now: Any, layout: data.StructLayout) -> Value:
        geometry = self.geometry
        outputs = range(geometry.outputs)
        centers = [divmod(number, geometry.inputs_per_cycle) for number in range(geometry.inputs)]
        of_unit = [(Role.CENTER, beat, column) for beat, column in centers] + [(Role.GAMMA, 0, 0)]
        of_unit += [(Role.WEIGHT, output, 0) for output in outputs]
        of_biases = [(Role.BIAS, output, copy) for output in outputs for copy in range(BIAS_COPIES)]

        def at_item(places: list[tuple[Role, int, int]]) -> Value:
            fields = [{"role": r, "index": index, "column": column} for r, index, column in places]
            numbers = [layout.const(each).as_bits() for each in fields]
            return constant_at(now.item, numbers, unsigned(layout.size))

        return Mux(self._at_the_biases(now), at_item(of_biases), at_item(of_unit))
