"""The fault injector, which writes the sound words into the datapath with a trial's faults."""

from typing import Any

from amaranth import Cat, Const, Module, Mux, Signal, Value, signed
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from rbfhil.hdl.geometry import Geometry
from rbfhil.hdl.layouts import (
    LOAD,
    Role,
    destination_layout,
    fault_layout,
    place_layout,
    shape_layout,
    store_layout,
)
from rbfhil.hdl.lib.arithmetic import MULTIPLY_CYCLES, multiply, saturate
from rbfhil.hdl.lib.memory import filled_memory, read, write
from rbfhil.hdl.lib.pipeline import counter_bits, delays, registered
from rbfhil.model.faults.kinds import ROLES, FaultKind
from rbfhil.model.faults.protection import REFEREE
from rbfhil.model.numbers.formats import DRIFT_FRACTION_BITS
from rbfhil.model.numbers.quantise import Quantised
from rbfhil.model.numbers.sites import BIAS_COPIES

#: Cycles after a site's `step` in which `fault.drift` is read, and the other fault registers.
DRIFT_CYCLE = 1
MASK_CYCLE = DRIFT_CYCLE + MULTIPLY_CYCLES + 1

#: Which sites a walk hits. `roles` has a bit for each `Role`, and `fault.target` counts only the
#: sites of those roles, or with `by_lane` the lanes. `everywhere` hits them all, and lets any unit
#: stick. `only_target` writes no other site, so that faults add up from walk to walk.
AIM = data.StructLayout({"roles": len(Role), "everywhere": 1, "by_lane": 1, "only_target": 1})


def aim_of(kind: FaultKind) -> data.Const:
    """The aim of every walk in a campaign of this kind."""
    roles = sum(1 << ROLES.index(role) for role in kind.roles)
    spread = {"everywhere": kind.is_random, "by_lane": kind.hits_lanes}
    return AIM.const({"roles": roles, **spread, "only_target": kind.takes_faults})


def walk_signature(geometry: Geometry) -> wiring.Signature:
    """Steers the injector. `step` takes the next site; hold it high to walk at full speed."""
    faults = {"aim": Out(AIM), "fault": Out(fault_layout(geometry))}
    return wiring.Signature({"load": Out(LOAD), **faults, "step": Out(1)})


class Injector(wiring.Component):
    """Walks the sites in order, and gives each one's word on `store`, faulted if the aim hits it.

    A site's store comes `MASK_CYCLE + 1` cycles after its step, with `saturated` if its drift left
    the word's range. The sound words have a memory of their own, so a walk without faults restores
    the datapath. `network` fills it at power-up. Between walks `sound` writes it, or reads it
    one cycle later. A protected design's walk goes through one channel after another, and each
    store comes with its `destination`.
    """

    def __init__(self, geometry: Geometry, network: Quantised | None = None) -> None:
        self._geometry, self._network = geometry, network
        site, bits = counter_bits(geometry.sites.total), geometry.bits
        sound = {"site": Out(site), "write": Out(1), "new_word": Out(bits), "word": In(bits)}
        ports = {"shape": In(shape_layout(geometry)), "sound": In(wiring.Signature(sound))}
        ports |= {"walk": In(walk_signature(geometry)), "store": Out(store_layout(geometry))}
        if geometry.protection.announces:
            ports["destination"] = Out(destination_layout(geometry))
        super().__init__(ports | {"saturated": Out(1)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        bits, store = self._geometry.bits, self.store
        load, aim, fault = self.walk.load, self.walk.aim, self.walk.fault

        fetching, site = Signal(), Signal.like(self.sound.site, name="site")
        fetch, last = fetching & self.walk.step, site == self.shape.last_site
        goes_on = self._goes_on(m, fetch & last)
        with m.If(load.start | goes_on):
            m.d.sync += [fetching.eq(1), site.eq(0)]
        with m.Elif(fetch):
            m.d.sync += [fetching.eq(~last), site.eq(site + 1)]
        here = delays(m, fetch, MASK_CYCLE, "fetched", reset=True)[-1]
        m.d.sync += load.done.eq(here & delays(m, last & ~goes_on, MASK_CYCLE, "last")[-1])
        next_channel = delays(m, goes_on, MASK_CYCLE, "next_channel", reset=True)[-1]

        init = [] if self._network is None else (self._network.words % 2**bits).tolist()
        words = filled_memory(m, "sound", bits, self._geometry.sites.total, init, bool(init))
        write(m, words, self.sound.write, self.sound.site, self.sound.new_word)
        word = read(m, words, Mux(fetching, site, self.sound.site))[:bits]
        m.d.comb += self.sound.word.eq(word)
        sound, drifted, saturated = self._drift(m, word.as_signed())

        place, counted = self._places(m, here, next_channel), Signal.like(fault.target)
        lane = self._follow_channels(m, place, here, next_channel)
        stored = self._geometry.protection.votes_on_bias | (place.role != Role.BIAS)
        stored |= place.column == 0
        exposed = aim.roles.bit_select(place.role, 1) & stored
        with m.If(load.start):
            m.d.sync += counted.eq(0)
        with m.Elif(here & exposed):
            m.d.sync += counted.eq(counted + 1)
        aimed_at = Mux(aim.by_lane, lane, counted) == fault.target
        hit = exposed & (aim.everywhere | aimed_at)

        m.d.sync += [store.valid.eq(0), self.saturated.eq(0)]
        with m.If(here):
            m.d.sync += [
                store.valid.eq(hit | stored & ~aim.only_target),
                store.bank.eq(load.bank),
                store.place.eq(place),
                store.word.eq(Mux(hit, drifted & ~fault.clear ^ fault.flip, sound)),
                store.stuck.eq(Mux(hit | aim.everywhere, fault.stuck, 0)),
                self.saturated.eq(hit & saturated),
            ]
        return m

    def _goes_on(self, m: Module, channel_ends: Value) -> Value:
        """Whether another channel follows the one that ends now."""
        if (last := self._geometry.protection.channels - 1) == 0:
            return Const(0)
        channel = Signal(range(last + 1))
        with m.If(self.walk.load.start):
            m.d.sync += channel.eq(0)
        with m.Elif(channel_ends):
            m.d.sync += channel.eq(channel + 1)
        return channel_ends & (channel != last)

    def _follow_channels(self, m: Module, place: Any, advance: Value, next_channel: Value) -> Value:
        """Keep `destination`. Returns the number of the place's lane among all channels' lanes."""
        geometry, shape = self._geometry, self.shape
        if not geometry.protection.announces:
            return place.lane
        now, first_lane = (
            Signal.like(self.destination),
            Signal(range(2 * geometry.lanes + 1), name="first_lane"),
        )
        in_use = Mux(shape.last_slot == 0, shape.last_lane + 1, geometry.lanes)
        with m.If(self.walk.load.start):
            m.d.sync += [now.eq(0), first_lane.eq(0)]
        with m.Elif(next_channel):
            m.d.sync += [now.channel.eq(now.channel + 1), now.unit.eq(0)]
            m.d.sync += first_lane.eq(first_lane + in_use)
        with m.Elif(advance & (place.role == Role.WEIGHT) & (place.index == shape.last_output)):
            m.d.sync += now.unit.eq(now.unit + 1)
        m.d.sync += self.destination.eq(now)
        return first_lane + Mux(now.channel == REFEREE, 0, place.lane)

    def _drift(self, m: Module, word: Value) -> tuple[Value, Value, Value]:
        """The sound word, the drifted word and whether it saturated, all in `MASK_CYCLE`."""
        bits = self._geometry.bits
        change = multiply(m, word, self.walk.fault.drift, "change")
        sound = delays(m, word, MULTIPLY_CYCLES + 1, "sound")
        # The half that rounds is a bit below the word. As a third term it would become a carry-in
        # from logic, which nextpnr 0.11.1 packs wrongly for Gowin's parts.
        halves = Cat(1, sound[-2]).as_signed() + (change >> (DRIFT_FRACTION_BITS - 1))
        drifted = registered(m, halves >> 1, "drifted", signed(bits + 2))
        return sound[-1], *saturate(drifted, bits)

    def _places(self, m: Module, advance: Value, again: Value) -> Any:
        """The place of each site in turn, in the order of `rbfhil.model.numbers.sites`."""
        geometry, shape = self._geometry, self.shape
        place = Signal(place_layout(geometry))

        def next_index(columns: int) -> None:
            with m.If(place.column == columns - 1):
                m.d.sync += [place.column.eq(0), place.index.eq(place.index + 1)]
            with m.Else():
                m.d.sync += place.column.eq(place.column + 1)

        def next_role(role: Role) -> None:
            m.d.sync += [place.role.eq(role), place.index.eq(0), place.column.eq(0)]

        with m.If(self.walk.load.start | again):
            m.d.sync += place.as_value().eq(0)
        with m.Elif(advance), m.Switch(place.role):
            with m.Case(Role.CENTER):
                next_index(geometry.inputs_per_cycle)
                with m.If((place.index == shape.last_beat) & (place.column == shape.last_column)):
                    next_role(Role.GAMMA)
            with m.Case(Role.GAMMA):
                next_role(Role.WEIGHT)
            with m.Case(Role.WEIGHT):
                with m.If(place.index != shape.last_output):
                    m.d.sync += place.index.eq(place.index + 1)
                with m.Elif((place.slot == shape.last_slot) & (place.lane == shape.last_lane)):
                    next_role(Role.BIAS)
                with m.Else():
                    next_role(Role.CENTER)
                    m.d.sync += place.lane.eq(place.lane + 1)
                    with m.If(place.lane == geometry.lanes - 1):
                        m.d.sync += [place.lane.eq(0), place.slot.eq(place.slot + 1)]
            with m.Case(Role.BIAS):
                next_index(BIAS_COPIES)
        return place
