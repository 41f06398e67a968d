"""What the driver needs of a simulator or a serial link."""

from collections.abc import Sequence
from typing import Protocol

RESET_MESSAGE = (
    "The device was reset, or taken by another program, during the campaign. Run the command again."
)


class Bus(Protocol):
    """A transport to the gateware: a simulator or a serial link. Words are unsigned."""

    def write(self, address: int, words: Sequence[int]) -> None:
        """Write `words` to consecutive addresses, at the latest before the next read or wait."""

    def read(self, address: int, count: int) -> list[int]:
        """Read `count` words from consecutive addresses."""

    def wait(self, cycles: int) -> None:
        """Return once `busy` is low. Raise `DeviceError` if that takes more than `cycles`."""
