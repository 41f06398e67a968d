"""The host's end of the serial link: a `Bus` that sends requests until they are answered."""

import secrets
import struct
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, Protocol

from rbfhil.hdl.host.bus import RESET_MESSAGE
from rbfhil.hdl.link.protocol import (
    CYCLES_PER_TICK,
    FLAG,
    MOST_WRITTEN,
    PAGE_WORDS,
    PAUSE,
    REPLY,
    REPLY_BYTES,
    REQUEST,
    REQUEST_BYTES,
    SEQUENCE_BITS,
    TICK_BITS,
    WORD_BYTES,
    Operation,
    frame,
    unframe,
)
from rbfhil.model.support.errors import DeviceError

#: Seconds to await the reply to each try. A USB adapter may hold a reply back for 16 ms.
_PATIENCE = (0.15,) * 2 + (0.2,) * 4 + (0.3,) * 8
#: The requests that go at once. A stale one must never pass for the next in turn.
MOST_AT_ONCE = 1 << (SEQUENCE_BITS - 2)

#: While the core is busy, the host asks this often whether the board is still there.
_WAIT_SECONDS = 0.2


class Line(Protocol):
    """A stream of bytes in each direction, which may damage any of them."""

    def send(self, data: bytes) -> None: ...

    def receive(self, seconds: float) -> Iterator[bytes]:
        """Yield bytes as they arrive, for this long."""


class _Request(NamedTuple):
    body: bytes
    words_back: int

    def is_answered_by(self, reply: bytes) -> bool:
        same_tag = reply[0] == self.body[0]
        return same_tag and len(reply) == REPLY_BYTES + self.words_back * WORD_BYTES


class LinkBus:
    """The `Bus` of a board at the other end of `line`, which messages call `name`.

    A USB adapter delays each reply, so writes are held back to go with the next read or wait.
    `retries` counts the times that requests had to be sent again.
    """

    def __init__(self, line: Line, name: str) -> None:
        self._line, self._name = line, name
        self._sequence = secrets.randbits(SEQUENCE_BITS)
        self._unanswered: list[_Request] = []
        self._unparsed = self._reply = b""
        self._heard_bytes = False
        self.retries = 0
        # The board now knows our sequence number, and what it owed an earlier host has gone by.
        self._ask_status()

    def write(self, address: int, words: Sequence[int]) -> None:
        for start, count in _pages(address, len(words), MOST_WRITTEN):
            payload = struct.pack(f"<{count}I", *words[start - address : start - address + count])
            self._add(Operation.WRITE, start, count, payload)
            if len(self._unanswered) == MOST_AT_ONCE:
                self._deliver()

    def read(self, address: int, count: int) -> list[int]:
        words: list[int] = []
        for start, length in _pages(address, count, PAGE_WORDS):
            self._add(Operation.READ, start, length)
            self._deliver()
            words += struct.unpack(f"<{length}I", self._reply[REPLY_BYTES:])
        return words

    def wait(self, cycles: int) -> None:
        ticks_passed, last_ticks = 0, None
        # Only a write makes the core busy, and the reply to it says so.
        while self._unanswered or self._status.busy:
            self._add(Operation.WAIT)
            self._deliver(but_last=True)
            if self._hear_replies(_WAIT_SECONDS):
                return
            self._ask_status()
            if last_ticks is not None:
                ticks_passed += (self._status.ticks - last_ticks) % (1 << TICK_BITS)
            last_ticks = self._status.ticks
            if self._status.busy and (ticks_passed - 1) * CYCLES_PER_TICK > cycles:
                raise DeviceError(
                    f"The board on {self._name} is still busy after {cycles:,} cycles. "
                    "Load its bitstream again with `rbfhil flash`."
                )

    @property
    def _status(self) -> Any:
        return REPLY.from_bits(int.from_bytes(self._reply[:REPLY_BYTES], "little"))

    def _ask_status(self) -> None:
        self._unanswered.clear()
        self._add(Operation.READ)
        if not self._try():
            raise DeviceError(self._explain_silence())

    def _add(
        self, operation: Operation, address: int = 0, words: int = 0, payload: bytes = b""
    ) -> None:
        tag = {"sequence": (self._sequence + 1) % (1 << SEQUENCE_BITS), "operation": operation}
        if operation is not Operation.WAIT:
            self._sequence = tag["sequence"]
        header: int = REQUEST.const({"tag": tag, "words": words, "address": address}).as_bits()
        body = header.to_bytes(REQUEST_BYTES, "little") + payload
        self._unanswered.append(_Request(body, words if operation is Operation.READ else 0))

    def _deliver(self, but_last: bool = False) -> None:
        if not self._try(left=but_last):
            self._ask_status()
            # A board that answers only this has lost count of the requests.
            raise DeviceError(RESET_MESSAGE)

    def _try(self, left: int = 0) -> bool:
        """Send the requests until no more than `left` are unanswered, or the patience ends."""
        failures = 0
        while failures < len(_PATIENCE):
            count = len(self._unanswered)
            self._line.send(PAUSE.join(frame(request.body) for request in self._unanswered))
            if self._hear_replies(_PATIENCE[failures], left):
                return True
            failures = failures + 1 if len(self._unanswered) == count else 0
            self.retries += 1
        return False

    def _hear_replies(self, seconds: float, left: int = 0) -> bool:
        # A late reply to an earlier request restarts the wait: the board is slow, not deaf.
        while len(self._unanswered) > left and (reply := self._next_reply(seconds)):
            for count, request in enumerate(self._unanswered, 1):
                if request.is_answered_by(reply):
                    self._reply, self._unanswered = reply, self._unanswered[count:]
                    break
        return len(self._unanswered) <= left

    def _next_reply(self, seconds: float) -> bytes | None:
        arriving = self._line.receive(seconds)
        while True:
            while FLAG in self._unparsed:
                contents, _, self._unparsed = self._unparsed.partition(FLAG)
                if reply := unframe(contents):
                    return reply
            if (arrived := next(arriving, None)) is None:
                return None
            self._unparsed += arrived
            self._heard_bytes = True

    def _explain_silence(self) -> str:
        if self._reply:
            return f"The board on {self._name} has stopped answering. Check its cable and power."
        symptom = "is not an rbfhil bitstream" if self._heard_bytes else "does not answer"
        return (
            f"The device on {self._name} {symptom}. Check that this is the board's serial port, "
            "and load the bitstream with `rbfhil flash`: its heartbeat LED then blinks."
        )


def _pages(address: int, count: int, size: int) -> Iterator[tuple[int, int]]:
    """The first address and the length of each part of a transfer."""
    end = address + count
    while address < end:
        length = min(end - address, size - address % size)
        yield address, length
        address += length
