"""The memories that hold a network's words, which the datapath builds and the estimates count."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from amaranth import Cat, Module, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from rbfhil.hdl.geometry import Geometry
from rbfhil.hdl.layouts import STUCK_BITS, store_layout
from rbfhil.hdl.lib.memory import filled_memory, keep_out_of_logic, read, write
from rbfhil.hdl.lib.pipeline import mark_replica
from rbfhil.model.numbers.arithmetic import vote
from rbfhil.model.numbers.formats import power_tables
from rbfhil.model.numbers.sites import BIAS_COPIES, ByRole
from rbfhil.model.support.types import Ints


@dataclass(frozen=True)
class Storage:
    """One role's memories. Each of the `count` holds `each` words for every slot of every bank."""

    count: int
    width: int
    each: int
    slots: int
    banks: int
    in_block_ram: bool = False

    @property
    def field_bits(self) -> list[int]:
        """The widths of an address's index, slot and bank, from the lowest bit up."""
        return [(count - 1).bit_length() for count in (self.each, self.slots, self.banks)]

    @property
    def depth(self) -> int:
        return 1 << max(sum(self.field_bits), 1)

    def address(self, index: Value, slot: Value, bank: Value) -> Value:
        fields = zip((index, slot, bank), self.field_bits, strict=True)
        return Cat(value[:bits] for value, bits in fields if bits)


def storage_plan(
    geometry: Geometry, banks: int = 2, stuck_bits: int = STUCK_BITS, votes_on_bias: bool = True
) -> ByRole:
    """Each role's `Storage`. With two banks, one trial loads while the one before it runs."""
    bits, lanes, slots = geometry.bits, geometry.lanes, geometry.slots
    copies = BIAS_COPIES if votes_on_bias else 1
    return ByRole(
        centers=Storage(lanes * geometry.inputs_per_cycle, bits, geometry.beats, slots, banks),
        gammas=Storage(lanes, bits + stuck_bits, 1, slots, banks),
        weights=Storage(lanes, bits, geometry.outputs, slots, banks),
        biases=Storage(copies, bits, geometry.outputs, 1, banks, geometry.compact),
    )


class Memories(NamedTuple):
    """Some equal memories, as the estimates count them."""

    copies: int
    depth: int
    width: int
    #: Some must be block RAM. Others are read without a clock, and so cannot be.
    in_blocks: bool | None = None


def datapath_memories(geometry: Geometry, **plan: Any) -> Iterator[Memories]:
    """The words of a `storage_plan` with these arguments, and each lane's Gaussian tables."""
    for stored in storage_plan(geometry, **plan):
        yield Memories(stored.count, stored.depth, stored.width, stored.in_block_ram or None)
    _, *tables = power_tables(geometry.format)
    for table in tables:
        yield Memories(geometry.lanes, len(table), int(table.max()).bit_length())


def route(store: Any, to: Any, wanted: Value) -> list[Any]:
    """The statements that pass a store on to the component `to`, but only if it is `wanted`."""
    return [to.store.eq(store), to.store.valid.eq(store.valid & wanted)]


class StoredWords(wiring.Component):
    """One memory of a `Storage`. It takes each valid `store`; `word` follows `address` by a cycle.

    `words`, shaped (slots, each) or smaller, are its contents at power-up. A `replica` is one of
    several equal memories, which synthesis must keep apart.
    """

    def __init__(
        self, geometry: Geometry, storage: Storage, words: Ints | None, replica: bool = False
    ) -> None:
        self._geometry, self._storage = geometry, storage
        self._words, self._replica = words, replica
        store, address = store_layout(geometry), range(storage.depth)
        super().__init__({"store": In(store), "address": In(address), "word": Out(storage.width)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        storage, store, init = self._storage, self.store, []
        if self._replica:
            mark_replica(m)
        if (words := self._words) is not None:
            padding = 2 ** storage.field_bits[0] - words.shape[1]
            init = np.pad(words % 2**self._geometry.bits, ((0, 0), (0, padding))).ravel().tolist()
        memory = filled_memory(m, "words", storage.width, storage.depth, init, exported=bool(init))
        if init and storage.each == storage.slots == 1:
            del memory.attrs["no_rw_check"]  # its one word may be in use in every cycle
        if storage.in_block_ram:
            keep_out_of_logic(memory)
        place = storage.address(store.place.index, store.place.slot, store.bank)
        write(m, memory, store.valid, place, Cat(store.word, store.stuck)[: storage.width])
        m.d.comb += self.word.eq(read(m, memory, self.address))
        return m


class VotedWords(StoredWords):
    """Three `StoredWords` behind the ports of one. Each bit of `word` is their majority.

    A store reaches only the copy that its place's column names, so each can be faulted alone.
    """

    def elaborate(self, platform: object) -> Module:
        m = Module()
        words = []
        for number in range(self._storage.count):
            copy = StoredWords(self._geometry, self._storage, self._words, replica=True)
            m.submodules[f"bias_{number}"] = copy
            m.d.comb += route(self.store, copy, self.store.place.column == number)
            m.d.comb += copy.address.eq(self.address)
            words.append(copy.word)
        m.d.comb += self.word.eq(vote(*words))
        return m
