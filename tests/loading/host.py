"""An exported core under cocotb, driven by cocotbext-axi from nothing but the exported files."""

import ctypes
import json
import logging
import os
import re
from itertools import count
from pathlib import Path
from typing import NamedTuple

import numpy as np
from cocotb.clock import Clock
from cocotb.simtime import get_sim_time
from cocotb.task import resume
from cocotb.triggers import ClockCycles
from cocotbext.axi import (
    AxiLiteBus,
    AxiLiteMaster,
    AxiResp,
    AxiStreamBus,
    AxiStreamSink,
    AxiStreamSource,
)

from rbfhil import Network
from rbfhil.model.numbers.quantise import quantise

FOLDER = Path(os.environ["EXPORTS"])
SHEET = (FOLDER / "first/first.md").read_text()
REGISTERS = {name: int(at, 16) for at, name in re.findall(r"^\| `(0x\w+)` \| `(\w+)`", SHEET, re.M)}
LOADABLE = bool(REGISTERS)
FIRST_WORD = int(re.search(r"`(0x\w+) \+ 4 \* n`", SHEET)[1], 16) if LOADABLE else None
#: The lowest and the highest bit of each field of `m_axis_tuser` and of `status`.
FIELDS = {
    name: (int(low), int(high or low))
    for high, low, name in re.findall(r"^\| (?:(\d+):)?(\d+) \| `(\w+)` \|", SHEET, re.M)
}
COMMIT_CYCLES = int(re.search(r"takes at most (\d+) cycles", SHEET)[1]) if LOADABLE else None
START_CYCLES = int(re.search(r"For up to (\d+) cycles after one", SHEET)[1])
BEATS = int(re.search(r"A row is (\d+) transfer", SHEET)[1])
COLUMNS, FIELD_BITS = map(int, re.search(r"(\d+) signed field\(s\) of (\d+)", SHEET).groups())
PROTECT = re.search(r"\| Protection \| `(\w+)`", SHEET)[1]
SWEEP_CYCLES = int(re.search(r"once in (\d+) cycles", SHEET)[1]) if PROTECT == "correct" else 1
#: Longer than any of these small cores takes to answer a row.
SETTLE = 120


def field(value, name):
    low, high = FIELDS.get(name, (0, -1))
    return value >> low & (1 << high - low + 1) - 1


class Answer(NamedTuple):
    words: list[int]
    out_of_range: int
    bad_row: int = 0
    untrusted: int = 0


class Export:
    """The model's answers for one network, and its file of words if the core can load them."""

    def __init__(self, name):
        self.name = name
        kind = "words" if LOADABLE else "scales"
        document = json.loads((FOLDER / name / f"{name}_{kind}.json").read_text())
        if LOADABLE:
            self.words, self.checksum = document["words"], document["checksum"]
            self.shape = document["shape"]
        self.inputs = document["inputs"]
        self.network = Network.load(FOLDER / f"{name}.json")
        bits = self.shape["bits"] if LOADABLE else document["input_bits"]
        self.model = quantise(self.network, bits, max_rounding=1e9)

    def answers(self, rows):
        low, high = (
            [
                round((getattr(column, end) - scale["offset"]) / scale["step"])
                for column, scale in zip(self.network.inputs, self.inputs, strict=True)
            ]
            for end in ("min", "max")
        )
        beyond = ((rows < low) | (rows > high)).any(axis=1) & (PROTECT != "none")
        return list(map(Answer, self.model.infer(rows)[0].tolist(), beyond.tolist(), strict=True))


class Host:
    def __init__(self, dut):
        self.dut, self.random = dut, np.random.default_rng(0)
        logging.getLogger(f"cocotb.{dut._name}").setLevel(logging.ERROR)
        dut.aresetn.value = 0
        Clock(dut.aclk, 10, "ns").start(start_high=False)
        wires = dut.aclk, dut.aresetn, False
        if LOADABLE:
            self.bus = AxiLiteMaster(AxiLiteBus.from_prefix(dut, "s_axil"), *wires)
        streams = (AxiStreamBus.from_prefix(dut, side) for side in ("s_axis", "m_axis"))
        self.source = AxiStreamSource(next(streams), *wires, byte_lanes=1)
        self.sink = AxiStreamSink(next(streams), *wires, byte_lanes=1)

    async def cycles(self, number):
        await ClockCycles(self.dut.aclk, number)

    async def reset(self):
        self.dut.aresetn.value = 0
        await self.cycles(1)
        self.dut.aresetn.value = 1
        await self.cycles(START_CYCLES)

    def stall(self, *channels):
        for channel in channels:
            channel.set_pause_generator(self.random.random() < 0.5 for _ in count())

    def stall_the_bus(self):
        writes, reads = self.bus.write_if, self.bus.read_if
        self.stall(writes.aw_channel, writes.w_channel, writes.b_channel)
        self.stall(reads.ar_channel, reads.r_channel)

    async def write(self, address, *words, response=AxiResp.OKAY):
        reply = await self.bus.write(address, np.array(words, "<u4").tobytes())
        assert reply.resp == response

    async def read(self, address, words=1, response=AxiResp.OKAY):
        reply = await self.bus.read(address, 4 * words)
        assert reply.resp == response
        return np.frombuffer(reply.data, "<u4").tolist()

    def c_bus(self, flaw):
        """The two functions that a C loader needs. `flaw` inverts bits of writes, by offset."""

        @ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_uint32, ctypes.c_void_p)
        def read(context, offset, place):
            reply = resume(self.bus.read)(offset, 4)
            ctypes.memmove(place, reply.data, 4)
            return reply.resp

        @ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_uint32, ctypes.c_uint32)
        def write(context, offset, value):
            flawed = (value ^ flaw.get(offset, 0)).to_bytes(4, "little")
            return resume(self.bus.write)(offset, flawed).resp

        return read, write

    async def status(self, name):
        return field(*await self.read(REGISTERS["status"]), name)

    async def commit(self, checksum):
        """Whether the core is then whole. It gets only the time that its data sheet states."""
        await self.write(REGISTERS["commit"], checksum)
        limit = self.cycle + COMMIT_CYCLES
        while True:
            asked = self.cycle
            (status,) = await self.read(REGISTERS["status"])
            if not field(status, "busy"):
                return field(status, "whole")
            assert asked <= limit

    @property
    def cycle(self):
        return get_sim_time("ns") // 10

    async def load(self, export):
        await self.write(FIRST_WORD, *export.words)
        assert await self.commit(export.checksum)

    def rows(self, number, export):
        """Input words in and around the trained range."""
        low, high = export.model.trained_range
        return self.random.integers(low - 3, high + 4, (number, len(low)))

    def transfers(self, row):
        """The fields past the row's end hold a word far outside the trained range."""
        fields = np.pad(row, (0, BEATS * COLUMNS - len(row)), constant_values=127) % 2**FIELD_BITS
        return [
            sum(word << FIELD_BITS * column for column, word in enumerate(beat))
            for beat in fields.reshape(BEATS, COLUMNS).tolist()
        ]

    def send(self, rows):
        for row in rows:
            self.source.send_nowait(self.transfers(row))

    async def receive(self, rows):
        answers = []
        for _ in range(rows):
            frame = await self.sink.recv(compact=False)
            flags = (max(field(user, name) for user in frame.tuser) for name in Answer._fields[1:])
            answers.append(Answer(np.array(frame.tdata).astype(np.int32).tolist(), *flags))
        return answers

    async def assert_runs(self, export, rows=4):
        self.send(z := self.rows(rows, export))
        assert await self.receive(rows) == export.answers(z)

    async def assert_no_fault_was_seen(self):
        assert [await self.status("alarm"), await self.status("failed")] == [0, 0]
        assert await self.read(REGISTERS["corrections"]) == [0]
