"""How the datapath's memories are addressed, and what they hold at power-up."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from amaranth import Cat, Value

from rbfhil.hdl.geometry import Geometry
from rbfhil.model.quantise import Quantised
from rbfhil.model.sites import by_role
from rbfhil.model.types import Ints


def _index_bits(count: int) -> int:
    return (count - 1).bit_length()


@dataclass(frozen=True)
class Storage:
    """An address is a bank, a slot, and an index among the `each` words of that slot.

    With two banks, one trial's faults are written while the trial before it runs.
    """

    slots: int
    banks: int

    def address_bits(self, each: int) -> int:
        return max(_index_bits(each) + _index_bits(self.slots) + _index_bits(self.banks), 1)

    def address(self, bank: Any, slot: Any, index: Any, each: int) -> Value:
        fields = (index, each), (slot, self.slots), (bank, self.banks)
        return Cat(*(value[: _index_bits(count)] for value, count in fields if count > 1))

    def contents(self, words: Ints, width: int) -> list[int]:
        """The first bank of a memory, from words shaped (slots, each)."""
        padding = 2 ** _index_bits(words.shape[1]) - words.shape[1]
        return [word % 2**width for word in np.pad(words, ((0, 0), (0, padding))).ravel().tolist()]


class StoredWords(NamedTuple):
    """One lane's words."""

    centers: Ints  # (slots, beats, columns)
    gammas: Ints  # (slots, 1), unsigned, so that the stuck code above them is zero
    weights: Ints  # (slots, outputs)

    @staticmethod
    def blank(geometry: Geometry) -> StoredWords:
        shapes = (geometry.beats, geometry.inputs_per_cycle), (1,), (geometry.outputs,)
        return StoredWords(*(np.zeros((0, *shape), np.int64) for shape in shapes))

    @staticmethod
    def of_lane(geometry: Geometry, quantised: Quantised, lane: int) -> StoredWords:
        centers, gammas, weights, _ = by_role(quantised.sites, quantised.words)
        mine, columns = slice(lane, None, geometry.lanes), geometry.inputs_per_cycle

        def widened(words: Ints, width: int) -> Ints:
            return np.pad(words[mine], ((0, 0), (0, width - words.shape[1])))

        return StoredWords(
            widened(centers, geometry.beats * columns).reshape(-1, geometry.beats, columns),
            gammas[mine, None] % 2**geometry.bits,
            widened(weights, geometry.outputs),
        )
