"""All of a core that depends on its network, as the list of words that a host loads."""

import hashlib
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from amaranth.lib.crc import Algorithm
from amaranth.lib.crc.catalog import CRC32_MPEG_2

from rbfhil.hdl.ip.loading.register_map import HASH_WORDS, SHAPE, VERSION, PortRegister
from rbfhil.hdl.registers import DATA_BITS
from rbfhil.model.numbers.quantise import Quantised
from rbfhil.model.support.errors import InputError


@dataclass(frozen=True)
class Contents:
    """Neither the lanes nor the protection have a say, so every core of one shape takes these."""

    quantised: Quantised
    #: The core's units beyond the network's. Their words are zero, so they add nothing.
    spare_units: int = 0

    @property
    def shape(self) -> dict[PortRegister, int]:
        sites, classes = self.quantised.sites, len(self.quantised.network.classes or ())
        units = sites.units + self.spare_units
        sizes = self.quantised.format.bits, units, sites.inputs, sites.outputs, classes
        return dict(zip(SHAPE, (VERSION, *sizes), strict=True))

    def replaced_by(self, quantised: Quantised) -> Contents:
        """Another network as the same core takes it."""
        own = self.shape
        other = Contents(quantised, max(0, own[PortRegister.units] - quantised.sites.units))
        for register, value in other.shape.items():
            if value != own[register]:
                raise InputError(
                    f"The network does not fit the core: it has {value} {register.name}, "
                    f"and the core {own[register]}."
                )
        return other

    @property
    def settings(self) -> list[int]:
        """The two ends of each input's trained range in turn, and then the bias shift."""
        return [*self.quantised.trained_range.T.ravel().tolist(), self.quantised.bias_shift]

    @property
    def scales_hash(self) -> list[int]:
        """The same data in other units gives the same words and checksum, but not these."""
        quantised, network = self.quantised, self.quantised.network
        steps = [quantised.input_step * each.scale for each in network.inputs]
        steps += quantised.output_steps.tolist()
        offsets = [*(each.offset for each in network.inputs), *quantised.output_offsets]
        # The last digits may differ from one processor to another, but never by a step.
        scales = [f"{s:.8g} {offset / s:z.0f}" for offset, s in zip(offsets, steps, strict=True)]
        hashed = hashlib.sha256(ascii((scales, network.classes)).encode())
        number, bits = int.from_bytes(hashed.digest()), quantised.format.bits
        return [number >> n * bits & 2**bits - 1 for n in range(HASH_WORDS)]

    @property
    def stored(self) -> list[int]:
        """All that a host writes before a commit."""
        return self.scales_hash + self.words

    @cached_property
    def words(self) -> list[int]:
        """The settings and then the sites, as unsigned words."""
        sites = self.quantised.sites
        units, biases = np.split(self.quantised.words, [sites.first_bias])
        spare = [0] * (self.spare_units * sites.per_unit)
        signed = *self.settings, *units.tolist(), *spare, *biases.tolist()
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
        """What is `stored`, and then the checksum, after which the words' CRC is zero."""
        bits = self.quantised.format.bits
        parts = (self.checksum << bits >> bits + shift for shift in self.checksum_shifts)
        return self.stored + [part % 2**bits for part in parts]
