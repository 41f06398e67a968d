"""The host's side of a core's load port, in Python as the exported header has it in C."""

from collections.abc import Sequence
from typing import Any, Protocol

import numpy as np

from rbfhil.hdl.host.harness import CoreFaultError
from rbfhil.hdl.ip.loading.contents import Contents
from rbfhil.hdl.ip.loading.register_map import (
    FIRST_STORED,
    HASH_WORDS,
    MAGIC,
    REGISTER_BYTES,
    STATUS,
    PortRegister,
)
from rbfhil.model.support.errors import DeviceError


class Registers(Protocol):
    """Consecutive registers of 32 bits, from a byte's offset on."""

    def read_registers(self, offset: int, count: int) -> list[int]: ...

    def write_registers(self, offset: int, words: Sequence[int]) -> None: ...


class LoadPort:
    def __init__(self, registers: Registers) -> None:
        self._registers = registers
        fixed = registers.read_registers(0, PortRegister.status.value)
        self._fixed = dict(zip(PortRegister, fixed, strict=False))
        if self._fixed[PortRegister.magic] != MAGIC:
            raise CoreFaultError("No load port answers at these registers.")
        if not self.settled().identified:
            raise DeviceError("This load port is of an earlier release. Export the core again.")
        #: The words that the image is known to hold.
        self._held: Sequence[int] | None = None

    def read(self, register: PortRegister) -> int:
        return self._registers.read_registers(REGISTER_BYTES * register.value, 1)[0]

    def write(self, register: PortRegister, value: int) -> None:
        self._registers.write_registers(REGISTER_BYTES * register.value, [value])

    def stored(self) -> list[int]:
        """As `Contents.stored` has it."""
        count = HASH_WORDS + self._fixed[PortRegister.word_count]
        return self._registers.read_registers(REGISTER_BYTES * FIRST_STORED, count)

    def runs(self, contents: Contents) -> bool:
        """Whether the core runs this very network, with its scales."""
        scales = self._registers.read_registers(REGISTER_BYTES * FIRST_STORED, HASH_WORDS)
        found = scales, self.read(PortRegister.identity)
        return found == (contents.scales_hash, contents.checksum)

    def settled(self) -> Any:
        """The status, once no commit is under way."""
        for _ in range(1 + self._fixed[PortRegister.commit_cycles]):
            status = STATUS.from_bits(self.read(PortRegister.status) % 2**STATUS.size)
            if not status.busy:
                return status
        raise CoreFaultError("The core's commit does not end.")

    def check_shape(self, contents: Contents) -> None:
        if any(self._fixed[register] != value for register, value in contents.shape.items()):
            raise DeviceError("The load port is that of a core with another shape.")

    def commit(self, words: Sequence[int], checksum: int) -> bool:
        """Store those of `words` that have changed. Returns whether the core is then whole."""
        held, self._held = self._held, None
        if held is None:
            self.settled()
        changed = (
            np.arange(len(words)) if held is None else np.flatnonzero(np.not_equal(words, held))
        )
        for run in filter(len, np.split(changed, 1 + np.flatnonzero(np.diff(changed) > 1))):
            first, last = int(run[0]), int(run[-1])
            offset = REGISTER_BYTES * (FIRST_STORED + first)
            self._registers.write_registers(offset, words[first : last + 1])
        self.write(PortRegister.commit, checksum)
        is_whole = bool(self.settled().whole)
        self._held = words if is_whole else None
        return is_whole

    def load(self, words: Sequence[int], checksum: int) -> None:
        if not self.commit(words, checksum):
            raise CoreFaultError("The core fails the commit of a sound network.")
