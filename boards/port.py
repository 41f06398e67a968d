"""The serial port that leads to a board."""

import errno
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import serial
from serial.tools.list_ports import comports

from rbfhil.boards.board import DEFAULT_BAUD
from rbfhil.hdl.host.link import LinkBus
from rbfhil.model.support.arguments import argument
from rbfhil.model.support.errors import DeviceError, InputError

_POLL_SECONDS = 0.01
#: A virtual board on a busy machine may take this long to work through its backlog.
_SEND_SECONDS = 30.0

_REMEDIES: dict[int | None, str] = {
    errno.EACCES: "permission is denied. On Linux, join the group that owns the port (usually "
    "`sudo usermod -aG dialout $USER`) and log in again.",
    errno.EBUSY: "another program has it open.",
    errno.EAGAIN: "another program has it open.",
}


@contextmanager
def open_port(port: str | None) -> Iterator[LinkBus]:
    """The bus of the board on `port`, or on `port@baud`. No other port is ever opened."""
    if port is None:
        raise InputError(
            f"Name the serial port with {argument('port', of='On')}. {_describe_ports()}"
        )
    baud = DEFAULT_BAUD
    if with_baud := re.fullmatch(r"(.+)@([0-9]{1,8})", port):
        port, baud = with_baud[1], int(with_baud[2])
    try:
        device = serial.Serial(
            port, baud, timeout=_POLL_SECONDS, write_timeout=_SEND_SECONDS, exclusive=True
        )
    except (OSError, ValueError) as error:
        number = _error_number(error)
        cause = _REMEDIES.get(number) or (
            f"there is no such port. {_describe_ports()}"
            if number == errno.ENOENT
            else f"it is not a serial port that takes {baud:,} baud. {_describe_ports()}"
        )
        raise DeviceError(f"Cannot open {port}: {cause}") from None
    with device:
        # Only Linux has this, and only for USB adapters: it cuts their delay from 16 ms to 1 ms.
        with suppress(AttributeError, NotImplementedError, ValueError):
            device.set_low_latency_mode(True)
        yield LinkBus(_SerialLine(device), port)


def _error_number(error: Exception) -> int | None:
    """On Windows, pyserial gives only the `repr` of the system's error, in its message."""
    if quoted := re.search(r": \w+Error\((\d+), ", str(error)):
        # Windows denies access to a port that is in use; its ports have no permissions.
        return errno.EBUSY if int(quoted[1]) == errno.EACCES else int(quoted[1])
    return getattr(error, "errno", None)


def _describe_ports() -> str:
    usb = sorted((port.device, port.description) for port in comports() if port.vid)
    ports = ", ".join(f"{port} ({description})" for port, description in usb)
    if not ports:
        return (
            "No USB serial port is present: plug the board in, or try without one through "
            "`rbfhil virtual-board`."
        )
    return f"Likely ports: {ports}. Where a board shows two, the second is its UART."


class _SerialLine:
    def __init__(self, device: serial.Serial) -> None:
        self._device = device

    def send(self, data: bytes) -> None:
        with self._explaining_loss():
            self._device.write(data)

    def receive(self, seconds: float) -> Iterator[bytes]:
        deadline = time.monotonic() + seconds
        while time.monotonic() < deadline:
            with self._explaining_loss():
                arrived = self._device.read(self._device.in_waiting or 1)
            if arrived:
                yield arrived

    @contextmanager
    def _explaining_loss(self) -> Iterator[None]:
        try:
            yield
        except OSError:  # pyserial's own errors are among these
            raise DeviceError(
                f"The connection to {self._device.port} is lost. Check the board's cable."
            ) from None
