"""The bus between the host driver and the gateware, as each side sees it."""

from collections.abc import Sequence
from typing import Protocol

from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

ADDRESS_BITS = 24
DATA_BITS = 32

#: Clock edges from a new address until `read_data` is valid. Reads have no side effects.
READ_LATENCY = 3

#: As the initiator sees it. A write takes one cycle, and `busy` rises at the very edge that
#: takes a command.
BUS = wiring.Signature(
    {
        "address": Out(ADDRESS_BITS),
        "write_data": Out(DATA_BITS),
        "write": Out(1),
        "read_data": In(DATA_BITS),
        "busy": In(1),
    }
)


class Bus(Protocol):
    """A transport to the gateware: a simulator or a serial link. Words are unsigned."""

    def write(self, address: int, words: Sequence[int]) -> None:
        """Write `words` to consecutive addresses."""

    def read(self, address: int, count: int) -> list[int]:
        """Read `count` words from consecutive addresses."""

    def wait(self, cycles: int) -> None:
        """Return once `busy` is low. Raise `DeviceError` if that takes more than `cycles`."""
