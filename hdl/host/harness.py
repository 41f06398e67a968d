"""The driver of an exported core in its harness, on any `Bus`."""

from collections.abc import Sequence
from math import ceil
from typing import NamedTuple

import numpy as np

from rbfhil.hdl.bench.harness import registers
from rbfhil.hdl.bench.harness.registers import DIGEST_DIGITS, JOB, SIGHTS, Badge, Order, Report
from rbfhil.hdl.bench.harness.sizes import Sizes
from rbfhil.hdl.host.bus import Bus
from rbfhil.hdl.ip.instance import Exported
from rbfhil.hdl.ip.loading.register_map import REGISTER_BYTES
from rbfhil.hdl.link.protocol import WORD_BYTES
from rbfhil.hdl.registers import HARNESS_MAGIC, MAGIC, Region, Register
from rbfhil.model.support.errors import DeviceError
from rbfhil.model.support.types import Ints

#: Of a job's cycles: one to fetch the first transfer, one to offer it, and one to see the end.
_OWN_CYCLES = 3
#: The sink's stalls leave it open for more than one cycle in so many.
_SLOWDOWN = 4
#: A transfer, or an access to the load port, takes no more.
_ACCESS_CYCLES = 8
_REBUILD = "Build and flash this core with `rbfhil build CORE`."


class CoreFaultError(DeviceError):
    """The harness answers, but the core in it has gone wrong."""


class Transfers(NamedTuple):
    """What has come out of a core, one entry for each word."""

    word: Ints
    tlast: Ints
    user: Ints


class HarnessDriver:
    """Resets the `core` at the other end of `bus`, once it has made sure that it is that core.

    `seen` names the `SIGHTS` since then. `cycles` lay between the last job's first transfer and its
    last word.
    """

    def __init__(self, bus: Bus, core: Exported) -> None:
        self._bus, self._spec, self.sizes = bus, core.spec, Sizes(core.spec)
        badge = self._read_all(registers.BADGE)
        _check_badge(badge, core.digest)
        self.simulated, self.cycles = bool(badge[Badge.simulated]), 0
        self.seen: list[str] = []
        self.reset()

    def reset(self) -> None:
        self._do("reset", "rest")

    def let_heal(self) -> None:
        """Give the core the time to heal, and then forget what it has shown."""
        self._do("rest")
        self._do("forget")

    def stream(self, fields: Ints, rows: int, stalls: bool = False) -> Transfers:
        """Send one packet, shaped (transfers, columns), and take the answers to so many `rows`."""
        layout = self.sizes.answer
        answers = self._stream(fields, rows, layout.size, *["stalls"] * stalls)
        tlast, user = (answers >> f.offset & 2**f.width - 1 for _, f in list(layout)[1:])
        return Transfers(self._word_in(answers), tlast, user)

    def outputs(self, z: Ints) -> Ints:
        """The output words for the input words `z`. Their flags stay on the chip, in `seen`."""
        bits, step = self.sizes.answer["word"].width, self.sizes.rows
        packets = (z[start : start + step] for start in range(0, len(z), step))
        answers = [self._stream(self._spec.transfers(rows), len(rows), bits) for rows in packets]
        return self._word_in(np.concatenate(answers)).reshape(len(z), -1)

    def write_registers(self, offset: int, words: Sequence[int]) -> None:
        """Those of the load port, from a byte's `offset` on."""
        for start in range(0, len(words), self.sizes.lines):
            some = words[start : start + self.sizes.lines]
            lines = np.zeros((len(some), self.sizes.line_words), np.int64)
            lines[:, 0] = some
            self._bus.write(registers.INPUTS.address, lines.ravel().tolist())
            self._access("write", offset // REGISTER_BYTES + start, len(some))

    def read_registers(self, offset: int, count: int) -> list[int]:
        words = []
        for start in range(0, count, self.sizes.lines):
            some = min(self.sizes.lines, count - start)
            self._access("read", offset // REGISTER_BYTES + start, some)
            words += self._answers(some, 8 * REGISTER_BYTES).tolist()
        return words

    def _access(self, job: str, register: int, count: int) -> None:
        # A long access also shows that the port holds its replies.
        self._do(job, *["stalls"] * (count > 1), transfers=count, words=count, register=register)
        if "refused" in self.seen:
            raise CoreFaultError(f"The core {SIGHTS['refused']}.")

    def _stream(self, fields: Ints, rows: int, bits: int, *more: str) -> Ints:
        sizes, words = self.sizes, rows * self._spec.geometry.outputs
        packed = np.ascontiguousarray(fields, f"<i{self._spec.input_field_bits // 8}").view(
            np.uint8
        )
        rest = -len(packed) % sizes.transfers_in_a_line, sizes.transfer_bytes - packed.shape[1]
        lines = np.pad(packed, [(0, each) for each in rest]).ravel().view("<u4")
        self._bus.write(registers.INPUTS.address, lines.tolist())
        self._do("rows", *more, transfers=len(fields), words=words)
        return self._answers(words, bits)

    def _answers(self, count: int, bits: int) -> Ints:
        """At least the lowest `bits` of each. Only those bytes cross the link."""
        answers, stride = np.zeros(count, np.int64), self.sizes.lines // WORD_BYTES
        for byte in range(ceil(bits / 8)):
            address = registers.ANSWERS.address + byte * stride
            words = np.array(self._bus.read(address, ceil(count / WORD_BYTES)), "<u4")
            answers |= words.view(np.uint8)[:count].astype(np.int64) << 8 * byte
        return answers

    def _word_in(self, answers: Ints) -> Ints:
        unused = 64 - self.sizes.answer["word"].width
        return np.asarray(answers << unused >> unused)

    def _do(self, *job: str, transfers: int = 0, words: int = 0, register: int = 0) -> None:
        values = transfers, words, register, JOB.const(dict.fromkeys(job, 1)).as_bits()
        self._bus.write(*registers.ORDER.pack(dict(zip(Order, values, strict=True))))
        rows = 1 + words // self._spec.geometry.outputs
        working = _SLOWDOWN * (
            rows * self._spec.slowest_row_cycles + _ACCESS_CYCLES * max(transfers, words)
        )
        try:
            self._bus.wait(2**self.sizes.cycle_bits + working)
        except DeviceError:
            if self._read_all(registers.REPORT)[Report.received] == words:
                raise
        report = self._read_all(registers.REPORT)
        self.seen = [name for bit, name in enumerate(SIGHTS) if report[Report.seen] >> bit & 1]
        self.cycles = report[Report.cycles] - _OWN_CYCLES
        if (received := report[Report.received]) != words:
            raise CoreFaultError(f"The core stopped answering after {received} of {words} words.")

    def _read_all(self, region: Region) -> dict[Register, int]:
        return region.unpack(self._bus.read(region.address, region.words))


def _check_badge(badge: dict[Register, int], digest: str) -> None:
    if badge[Badge.magic] != HARNESS_MAGIC:
        held = "the design for campaigns" if badge[Badge.magic] == MAGIC else "no rbfhil design"
        raise DeviceError(f"The device holds {held}, and not an exported core. {_REBUILD}")
    if badge[Badge.protocol] != registers.PROTOCOL_VERSION:
        raise DeviceError(f"The device's harness is of another release of rbfhil. {_REBUILD}")
    held, wanted = f"{badge[Badge.digest]:0{DIGEST_DIGITS}x}", digest[:DIGEST_DIGITS]
    if held != wanted:
        raise DeviceError(f"The device holds the core {held}, and this one is {wanted}. {_REBUILD}")
