"""What the two ends of the serial link agree on: frames, requests and replies.

A frame is a flag, the body, the body's CRC-32 and a flag, with flags inside escaped as in HDLC.
Whatever the line did to one frame, the next flag starts afresh.

A request is a `REQUEST` and then the words to write. Its reply is a `REPLY` and then the words
read. A damaged request gets no reply, and nor does one whose sequence number is out of turn. So
the host can send several at once, and a reply vouches for all before it. One with the same number
as the last is a retry: it is answered again, but writes nothing.

Every number is little-endian.
"""

import re
import zlib
from enum import IntEnum

from amaranth.lib import data

from rbfhil.hdl.registers import ADDRESS_BITS, DATA_BITS

FLAG = b"\x7e"
ESCAPE = b"\x7d"
ESCAPED_BIT = 5
CRC_BYTES = 4

#: What a frame adds to its body, escapes aside.
FRAME_OVERHEAD = CRC_BYTES + 2 * len(FLAG)

WORD_BYTES = DATA_BITS // 8
SEQUENCE_BITS = 6

#: A request stays within one aligned page, so that only these bits of its address count up.
PAGE_BITS = 7
PAGE_WORDS = 1 << PAGE_BITS
#: A write must fit the board's buffer.
MOST_WRITTEN = PAGE_WORDS // 2
#: Goes between two requests that are sent at once. It outlasts a write and its reply, during which
#: the board is deaf.
PAUSE = FLAG * 20

#: Replies tell the time in ticks, so the host can count cycles without knowing the clock.
CYCLES_PER_TICK = 1 << 19
TICK_BITS = 7


class Operation(IntEnum):
    NONE = 0  # four zero bytes pass for an empty frame with its CRC, so this gets no reply
    WRITE = 1
    READ = 2  # without words it asks for the status, and any sequence number is in turn
    WAIT = 3  # the reply comes once the core is idle, unless another request takes its number


TAG = data.StructLayout({"sequence": SEQUENCE_BITS, "operation": Operation})
REQUEST = data.StructLayout({"tag": TAG, "words": 8, "address": ADDRESS_BITS})
REPLY = data.StructLayout({"tag": TAG, "ticks": TICK_BITS, "busy": 1})
REQUEST_BYTES: int = REQUEST.size // 8
REPLY_BYTES: int = REPLY.size // 8
#: On the line, both ways, for a request and its reply without their words.
EXCHANGE_BYTES = REQUEST_BYTES + REPLY_BYTES + 2 * FRAME_OVERHEAD
BUFFER_BYTES = 1 << (REQUEST_BYTES + MOST_WRITTEN * WORD_BYTES + FRAME_OVERHEAD).bit_length()


def frame(body: bytes) -> bytes:
    """The bytes that carry `body` on the line."""
    contents = body + _crc(body)
    for special in (ESCAPE, FLAG):
        contents = contents.replace(special, ESCAPE + _flipped(special))
    return FLAG + contents + FLAG


def unframe(between_flags: bytes) -> bytes | None:
    """The body, or None if the frame is damaged."""
    contents = re.sub(
        re.escape(ESCAPE) + b"(.)", lambda pair: _flipped(pair[1]), between_flags, flags=re.DOTALL
    )
    body, crc = contents[:-CRC_BYTES], contents[-CRC_BYTES:]
    return body if crc == _crc(body) else None


def _crc(body: bytes) -> bytes:
    return zlib.crc32(body).to_bytes(CRC_BYTES, "little")


def _flipped(byte: bytes) -> bytes:
    return bytes([byte[0] ^ 1 << ESCAPED_BIT])
