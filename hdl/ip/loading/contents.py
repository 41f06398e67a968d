"""All of a core that depends on its network, as the list of words that a host loads."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from amaranth.lib.crc import Algorithm
from amaranth.lib.crc.catalog import CRC32_MPEG_2

from rbfhil.hdl.ip.loading.register_map import SHAPE, VERSION, PortRegister
from rbfhil.hdl.registers import DATA_BITS
from rbfhil.model.numbers.quantise import Quantised


@dataclass(frozen=True)
class Contents:
    """Neither the lanes nor the protection have a say, so every core of one shape takes these."""

    quantised: Quantised

    @property
    def shape(self) -> dict[PortRegister, int]:
        sites, classes = self.quantised.sites, len(self.quantised.network.classes or ())
        sizes = self.quantised.format.bits, sites.units, sites.inputs, sites.outputs, classes
        return dict(zip(SHAPE, (VERSION, *sizes), strict=True))

    @property
    def settings(self) -> list[int]:
        """The two ends of each input's trained range in turn, and then the bias shift."""
        return [*self.quantised.trained_range.T.ravel().tolist(), self.quantised.bias_shift]

    @cached_property
    def words(self) -> list[int]:
        """The settings and then the sites, as unsigned words."""
        signed = *self.settings, *self.quantised.words.tolist()
        return [word % 2**self.quantised.format.bits for word in signed]

    @property
    def crc(self) -> Any:
        """CRC-32/MPEG-2, carrying on from the shape, so that another shape's words fail it."""
        after_shape = CRC32_MPEG_2(DATA_BITS).compute(self.shape.values())
        plain = {"reflect_input": False, "reflect_output": False, "xor_output": 0}
        size = {"crc_width": CRC32_MPEG_2.crc_width, "polynomial": CRC32_MPEG_2.polynomial}
        return Algorithm(initial_crc=after_shape, **size, **plain)(self.quantised.format.bits)

    @cached_property
    def checksum(self) -> int:
        return int(self.crc.compute(self.words))

    @property
    def checksum_shifts(self) -> range:
        """A checksum is kept as several words, from the top down, and is filled up with zeros."""
        bits = self.quantised.format.bits
        return range(DATA_BITS - bits, -bits, -bits)

    @property
    def image(self) -> list[int]:
        """The words and then their checksum, after which the CRC of all is zero."""
        bits = self.quantised.format.bits
        parts = (self.checksum << bits >> bits + shift for shift in self.checksum_shifts)
        return self.words + [part % 2**bits for part in parts]
