"""A protected core under cocotb, with its channels' registers and memories within reach."""

import re
from contextlib import contextmanager
from dataclasses import replace
from operator import attrgetter
from typing import NamedTuple

import cocotb
import numpy as np
from cocotb.triggers import FallingEdge
from loading.host import PROTECT, SETTLE, SHEET, Export, Host, field

from rbfhil.model.numbers.sites import by_role

FIRST = Export("first")
CHANNELS = range(3 if PROTECT == "correct" else 2)
HEALING_CYCLES = int(re.search(r"Healing time \| (\d+)", SHEET)[1]) if len(CHANNELS) == 3 else None
scenario = cocotb.test(timeout_time=500, timeout_unit="us")


class Word(NamedTuple):
    """What the ports show during one output transfer."""

    value: int
    user: int
    alarm: int
    even: bool


def values(words):
    return [word.value for word in words]


def flags(words, name):
    return [field(word.user, name) for word in words]


def model_words(rows, export=FIRST, flipped=0):
    """The model's words for the `rows`, with the `flipped` bits of the first weight inverted."""
    stored = export.model.words.copy()
    by_role(export.model.sites, stored).weights[0, 0] ^= flipped
    return replace(export.model, words=stored).infer(rows)[0].ravel()


def contents(image):
    """Without the bits that pad each word to fill a block RAM, which the first write changes."""
    return [int(image[at].value) % 2**FIRST.model.format.bits for at in range(len(image))]


class Bench(Host):
    @classmethod
    async def running(cls, dut):
        """A core that has been reset, and has powered up."""
        bench = cls(dut)
        await bench.reset()
        return bench

    def channel(self, number):
        return self.dut.body[f"channel_{number}"]

    def first_weight(self, channel):
        """Where a channel's datapath keeps the weight from unit 0 to output 0."""
        return self.channel(channel).datapath.lane_0.weights.words[0]

    async def upset(self, handle, bits):
        """Invert the `bits` between two clock edges, and wait for the second."""
        await FallingEdge(self.dut.aclk)
        handle.value = int(handle.value) ^ bits
        await self.cycles(1)

    @contextmanager
    def stuck(self, handle, bits):
        """Hold the `bits` at the opposite of their present values."""
        wrong = ~int(handle.value) & bits

        async def hold():
            while True:
                await FallingEdge(self.dut.aclk)
                handle.value = int(handle.value) & ~bits | wrong

        holding = cocotb.start_soon(hold())
        yield
        holding.cancel()

    def telling_rows(self, export=FIRST):
        """Rows at unit 0's centre, which its weight moves, between rows too far away for that."""
        centre = by_role(export.model.sites, export.model.words).centers[0]
        far = np.where(centre < 0, 1, -1) * export.model.format.one
        return np.array([far, centre, far, centre + 1, centre - 1, far])

    async def words(self, rows):
        """Those that answer so many `rows`, which must not keep the sink waiting for long."""
        dut, words, waited = self.dut, [], 0
        while len(words) < rows * FIRST.model.sites.outputs:
            await self.cycles(1)
            waited += 1
            assert waited < SETTLE, "a row is lost"
            if dut.m_axis_tvalid.value and dut.m_axis_tready.value:
                pins = dut.m_axis_tdata, dut.m_axis_tlast, dut.m_axis_tuser
                even = sum(int(pin.value).bit_count() for pin in pins) % 2 == 0
                value, user = dut.m_axis_tdata.value.to_signed(), int(dut.m_axis_tuser.value)
                words.append(Word(value, user, int(dut.alarm.value), even))
                waited = 0
        return words

    async def run(self, rows):
        self.send(rows)
        return await self.words(len(rows))

    async def assert_exact(self, rows, export=FIRST):
        """The core answers the `rows` as the model does, and casts no doubt on a word."""
        words = await self.run(rows)
        assert values(words) == model_words(rows, export).tolist()
        assert not any(flags(words, "untrusted"))
        assert all(word.even and not word.alarm for word in words)

    def health(self):
        """The outputs of a correcting core."""
        return {name: int(self.dut[name].value) for name in ("alarm", "failed", "corrections")}

    async def assert_each_bit_is_outvoted(self, path, blamed=True):
        """Upset a voted register bit by bit in each channel, while rows run."""
        registers = [attrgetter(path)(self.channel(channel)) for channel in CHANNELS]
        for channel, register in enumerate(registers):
            await self.reset()
            streaming = cocotb.start_soon(self.assert_exact(self.rows(len(register), FIRST)))
            for bit in range(len(register)):
                await self.upset(register, 1 << bit)
                await FallingEdge(self.dut.aclk)
                assert len({int(each.value) for each in registers}) == 1, (path, channel, bit)
                await self.cycles(4)
            seen = {"alarm": 0, "failed": blamed << channel, "corrections": blamed * len(register)}
            assert self.health() == seen, (path, channel)
            await streaming
